//! Tells the format of a text by its looks, and has that format's parser fill in its fields.

use std::cell::RefCell;

use bumpalo::Bump;
use memchr::memchr;

use super::fault::{Fault, Result};
use super::fields::Fields;
use super::layout::Layout;
use super::log::{self, Template, prefix};
use super::mapping::{Mapping, Name};
use super::role::{Priority, Role, Roles};
use super::settings::Settings;
use super::table::{Headerless, Table};
use super::text::without_hole;
use super::{ambiguous, json};

/// What a text holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contents {
    /// One record's fields, which have been filled in.
    Fields,
    Lines,
    JsonArray,
}

pub type Read = Result<Contents>;

pub struct Detector {
    pub settings: Settings,
    mapping: Mapping,
    /// Whether anything needs more of a log line than its time and URL.
    details: bool,
    /// The names of the template's variables.
    variables: Vec<Name>,
    columns: Vec<Table>,
    headerless: Headerless,
    skeletons: RefCell<json::Skeletons>,
    pub arena: Bump,
}

impl Detector {
    pub fn new(settings: &Settings) -> Self {
        let mapping = Mapping::new(settings);
        Self {
            settings: settings.clone(),
            details: settings.needs_details || mapping.root.as_path().is_some(),
            variables: mapping.columns(settings.template.iter().flat_map(Template::variables)),
            columns: Table::from_columns(&mapping.columns(settings.column_names())),
            headerless: Headerless::default(),
            skeletons: RefCell::default(),
            arena: Bump::new(),
            mapping,
        }
    }

    #[inline(always)]
    pub fn fields(&self) -> Fields<'_> {
        Fields::new(&self.arena)
    }

    /// `fields` must be empty. A text that `is_line` is not searched for line ends.
    #[inline(always)]
    pub fn read<'a>(
        &self,
        text: &'a [u8],
        table: Option<&Table>,
        is_line: bool,
        fields: &mut Fields<'a>,
    ) -> Read {
        match table {
            Some(table) => table.read(text, &self.mapping, fields)?,
            None if text.starts_with(b"{") && self.settings.template.is_none() => {
                if let Err(fault) = self.read_json(text, fields) {
                    return if !is_line && self.has_lines(text) { Ok(Contents::Lines) } else { Err(fault) };
                }
            }
            None if !is_line && self.has_lines(text) => return Ok(Contents::Lines),
            None if json::is_array_of_records(text) && self.settings.template.is_none() => {
                return Ok(Contents::JsonArray);
            }
            None => self.read_line(text, fields)?,
        }
        ambiguous::resolve(fields);
        Ok(Contents::Fields)
    }

    /// Reads an object that lies inside a record.
    pub fn read_object<'a>(&self, object: &'a [u8], fields: &mut Fields<'a>) -> Result<()> {
        self.read_json(object, fields).map(|()| ambiguous::resolve(fields))
    }

    /// The table that `line` heads, as a W3C directive or by naming what an entry needs.
    pub fn header(&self, line: &[u8]) -> Option<Table> {
        let mapping = &self.mapping;
        let suffices = |names: &[_]| {
            let (page, time) = mapping.finds_page_and_time(names);
            let has_key = !self.settings.needs_url && names.iter().any(|&name| mapping.is_named(name));
            (page || has_key) && (time || self.settings.takes_kafka_time())
        };
        let table =
            Table::from_directive(line, mapping).or_else(|| Table::from_header(line, mapping, suffices));
        table.filter(|table| self.settings.template.is_none() && self.settings.format.admits(table.layout))
    }

    /// Whether a second line follows, and the first is not the start of one JSON value or of one row.
    fn has_lines(&self, text: &[u8]) -> bool {
        let text = text.trim_ascii();
        let Some(end) = memchr(b'\n', text) else { return false };
        let first = text[..end].trim_ascii_end();
        if text.starts_with(b"{") || json::is_array_of_records(text) {
            matches!(first.last(), Some(b'}' | b']')) && !json::is_valid(text)
        } else {
            !self.columns.iter().any(|table| table.is_open(first) && table.fits(text))
        }
    }

    fn read_line<'a>(&self, record: &'a [u8], fields: &mut Fields<'a>) -> Result<()> {
        let record = without_hole(record);
        let record = record.strip_prefix("\u{feff}".as_bytes()).unwrap_or(record);
        let whole = record.trim_ascii();
        let line = prefix::strip(whole);
        let prefix = &whole[..whole.len() - line.len()];
        // A tab at either end separates an empty cell.
        let row = if prefix.is_empty() { record } else { line };

        if let Some(template) = &self.settings.template {
            fields.layout = Layout::Template;
            let read =
                template.read(line, |index, text| self.mapping.offer(self.variables[index], text, fields));
            if read.is_ok() || !line.starts_with(b"{") {
                return read;
            }
            fields.clear();
        }
        let prefix = if line.starts_with(b"{") {
            self.read_json(line, fields).map(|()| prefix)?
        } else if !self.columns.is_empty() {
            let table = self.columns.iter().find(|table| table.fits(row)).ok_or(Fault::ColumnsMismatch)?;
            return table.read(row, &self.mapping, fields);
        } else if matches!(line, [.., b'}'] | [.., b'}', b']'])
            && !log::is_error_line(line)
            && self.headerless.table_of(row, &self.mapping).is_none()
            && let Some(prefix) = self.read_json_after_prefix(whole, fields)
        {
            prefix
        } else if let Some(message) = json::whole_string(line) {
            fields.offer(Role::Message, Priority::POSITIONAL, message);
            return Ok(());
        } else if log::read_pairs(line, &self.mapping, fields) {
            prefix
        } else if self.read_log(line, row, fields)? {
            return Ok(());
        } else {
            // A logger may put its time before the pairs.
            let pairs = prefix::time(line).and_then(|time| line.strip_prefix(time)).unwrap_or_default();
            let is_read = log::read_pairs(pairs.trim_ascii_start(), &self.mapping, fields);
            is_read.then_some(line).ok_or_else(|| log::diagnose(line))?
        };
        if !fields.has_any(Roles::TIME) && self.settings.time_name().is_none() {
            fields.found(Role::Time, prefix::time(prefix).unwrap_or_default());
        }
        Ok(())
    }

    #[inline(always)]
    fn read_json<'a>(&self, object: &'a [u8], fields: &mut Fields<'a>) -> Result<()> {
        self.skeletons.borrow_mut().read(object, &self.mapping, fields)
    }

    /// Gives what a logger or shipper put before the JSON. A quote there belongs to an access log.
    fn read_json_after_prefix<'a>(&self, line: &'a [u8], fields: &mut Fields<'a>) -> Option<&'a [u8]> {
        let (prefix, rest) = line.split_at(memchr(b'{', line)?);
        let object = rest.strip_suffix(b"]").unwrap_or(rest);
        // Braces may also end a URL. What lists name must not decide this, or one would change another's records.
        let is_record = |fields: &Fields<'_>| prefix.ends_with(b" ") || fields.has_any(Roles::SUBSTANCE);
        if prefix.contains(&b'"') || self.read_json(object, fields).is_err() || !is_record(fields) {
            fields.clear();
            return None;
        }
        Some(prefix)
    }

    /// Whether the line is one whose fields are known by their places.
    fn read_log<'a>(&self, line: &'a [u8], row: &'a [u8], fields: &mut Fields<'a>) -> Result<bool> {
        let is_quoted = log::read_quoted(line, self.details, fields)?;
        if !is_quoted && let Some(table) = self.headerless.table_of(row, &self.mapping) {
            // Only the number of cells can be wrong, and vendors and their users add columns at the end.
            let _ = table.read(row, &self.mapping, fields);
            return Ok(true);
        }
        let is_read = is_quoted || log::read_plain(line, self.details, fields);
        if is_read && self.details {
            self.mapping.apply_aliases(fields);
        }
        Ok(is_read)
    }
}
