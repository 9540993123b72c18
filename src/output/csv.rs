//! Results as one table for spreadsheets and databases, made from their JSON.

use std::collections::BTreeSet;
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

pub struct CsvWriter {
    fields: Vec<&'static str>,
    labels: Vec<String>,
}

impl CsvWriter {
    /// With the columns that any of the lists fills. Each comes with whether its results carry its name.
    pub fn new<'a>(lists: impl IntoIterator<Item = (bool, &'a Settings, Rows)>) -> Self {
        let (mut fields, mut labels) = (BTreeSet::new(), Vec::new());
        for (is_named, Settings { shape, rules, .. }, rows) in lists {
            let (is_ranked, has_visitors) = (rows == Rows::Entries, shape.visitor_field.is_some());
            let has_growth = is_ranked && rules.rank_by.is_growth();
            let all = [
                ("list", is_named),
                ("group", shape.group_by.is_some()),
                ("window_start", true),
                ("window_end", true),
                ("rank", is_ranked),
                ("url", shape.key.is_none()),
                ("key", shape.key.is_some()),
                ("views", true),
                ("visitors", has_visitors),
                ("sum", shape.sum_field.is_some()),
                ("previous_views", has_growth),
                ("previous_visitors", is_ranked && rules.rank_by == RankBy::VisitorGrowth),
                ("score", has_growth),
                ("status", true),
                ("revision", is_ranked),
                ("incomplete", is_ranked),
                ("estimated", is_ranked && has_visitors),
            ];
            fields.extend((0..).zip(all).filter(|(_, (_, is_filled))| *is_filled));
            let is_new = |label: &&String| is_ranked && !labels.contains(*label);
            labels.extend(Vec::from_iter(rules.labels.iter().filter(is_new).cloned()));
        }
        Self { fields: fields.into_iter().map(|(_, (name, _))| name).collect(), labels }
    }

    /// The start of the file.
    pub fn header(&self) -> Vec<u8> {
        let mut out = (BYTE_ORDER_MARK.to_owned() + &self.fields.join(",")).into_bytes();
        for label in &self.labels {
            out.push(b',');
            if self.fields.contains(&label.as_str()) {
                text(&mut out, &format!("labels.{label}"));
            } else if label.contains('-') {
                text(&mut out, label);
            } else {
                out.extend(label.bytes());
            }
        }
        [out, b"\r\n".into()].concat()
    }

    /// A record of another type has none.
    pub fn rows(&self, out: &mut Vec<u8>, record: &Value, rows: Rows) {
        let pages = match (rows, &record["top"]) {
            (Rows::Entries, Value::Array(top)) => &top[..],
            (Rows::Updates, _) if record["type"] == "update" => std::slice::from_ref(record),
            _ => &[],
        };
        for page in pages {
            // An entry has every measure that its ranking has, and the page's goes first.
            let fields = self.fields.iter().map(|&name| match page.get(name).or(record.get(name)) {
                None if matches!(name, "incomplete" | "estimated") => &Value::Bool(false),
                value => value.unwrap_or(&Value::Null),
            });
            for (index, cell) in fields.chain(self.labels.iter().map(|it| &page["labels"][it])).enumerate() {
                out.extend((index > 0).then_some(b','));
                match cell {
                    Value::Null => {}
                    Value::String(cell) => text(out, cell),
                    other => drop(write!(out, "{other}")),
                }
            }
            out.extend(b"\r\n");
        }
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
