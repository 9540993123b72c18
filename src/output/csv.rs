//! Results as one table for spreadsheets and databases, made from their JSON.

use std::io::Write;

use serde_json::Value;

use crate::engine::{RankBy, Settings};

/// Without it Excel reads UTF-8 in a legacy encoding.
const BYTE_ORDER_MARK: &str = "\u{feff}";

/// What a list's rows are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rows {
    Entries,
    Updates,
}

#[derive(Debug)]
pub struct CsvWriter {
    columns: Vec<(String, Source)>,
}

#[derive(Debug, PartialEq)]
enum Source {
    Record,
    /// Of the record, which leaves it out when it is false.
    Flag,
    Page,
    Label(String),
}

impl CsvWriter {
    /// With the columns that any of the lists fills. Each comes with whether its results carry its name.
    pub fn new<'a>(lists: impl IntoIterator<Item = (bool, &'a Settings, Rows)>) -> Self {
        use Source::{Flag, Label, Page, Record};
        let (mut fields, mut labels) = (Vec::new(), Vec::new());
        for (is_named, Settings { shape, rules, .. }, rows) in lists {
            let (is_ranked, has_visitors) = (rows == Rows::Entries, shape.visitor_field.is_some());
            let has_growth = is_ranked && rules.rank_by.is_growth();
            let all = [
                ("list", Record, is_named),
                ("group", Record, shape.group_by.is_some()),
                ("window_start", Record, true),
                ("window_end", Record, true),
                ("rank", Page, is_ranked),
                ("url", Page, shape.key.is_none()),
                ("key", Page, shape.key.is_some()),
                ("views", Page, true),
                ("visitors", Page, has_visitors),
                ("sum", Page, shape.sum_field.is_some()),
                ("previous_views", Page, has_growth),
                ("previous_visitors", Page, is_ranked && rules.rank_by == RankBy::VisitorGrowth),
                ("score", Page, has_growth),
                ("status", Record, true),
                ("revision", Record, is_ranked),
                ("incomplete", Flag, is_ranked),
                ("estimated", Flag, is_ranked && has_visitors),
            ];
            fields.extend(all.into_iter().enumerate().filter(|(_, (.., is_filled))| *is_filled));
            labels.extend(rules.labels.iter().filter(|_| is_ranked));
        }
        fields.sort_by_key(|&(place, _)| place);
        fields.dedup_by_key(|&mut (place, _)| place);
        let mut columns =
            Vec::from_iter(fields.into_iter().map(|(_, (name, from, _))| (name.to_owned(), from)));
        for label in labels {
            let (is_taken, source) = (columns.iter().any(|(name, _)| name == label), Label(label.clone()));
            if columns.iter().all(|(_, other)| *other != source) {
                columns.push((if is_taken { format!("labels.{label}") } else { label.clone() }, source));
            }
        }
        Self { columns }
    }

    /// The start of the file.
    pub fn header(&self) -> Vec<u8> {
        let mut out = BYTE_ORDER_MARK.into();
        self.line(&mut out, |out, name, _| {
            let is_word = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
            if is_word { out.extend(name.bytes()) } else { text(out, name) }
        });
        out
    }

    /// A record of another type has none.
    pub fn rows(&self, out: &mut Vec<u8>, record: &Value, rows: Rows) {
        let pages = match (rows, &record["top"]) {
            (Rows::Entries, Value::Array(top)) => &top[..],
            (Rows::Updates, _) if record["type"] == "update" => std::slice::from_ref(record),
            _ => &[],
        };
        for page in pages {
            self.line(out, |out, name, source| {
                let value = match source {
                    Source::Record => &record[name],
                    Source::Flag => record.get(name).unwrap_or(&Value::Bool(false)),
                    Source::Page => &page[name],
                    Source::Label(label) => &page["labels"][label],
                };
                match value {
                    Value::Null => {}
                    Value::String(value) => text(out, value),
                    value => drop(write!(out, "{value}")),
                }
            });
        }
    }

    fn line(&self, out: &mut Vec<u8>, cell: impl Fn(&mut Vec<u8>, &str, &Source)) {
        for (index, (name, source)) in self.columns.iter().enumerate() {
            out.extend((index > 0).then_some(b','));
            cell(out, name, source);
        }
        out.extend(b"\r\n");
    }
}

/// Always in quotes, since DuckDB learns from a file's first rows whether it has any.
fn text(out: &mut Vec<u8>, text: &str) {
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']);
    out.extend(if is_formula { "\"'" } else { "\"" }.bytes());
    for character in text.chars() {
        match character {
            '"' => out.extend(b"\"\""),
            // It may reach a terminal.
            control if control.is_control() && !"\t\r\n".contains(control) => {
                drop(write!(out, "{}", control.escape_default()));
            }
            other => out.extend(other.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    out.push(b'"');
}
