//! Rows whose cells are named by a header: CSV, TSV and W3C logs.

mod cells;
mod headerless;

use cells::Dialect;
pub use headerless::Headerless;
use memchr::memchr;

use super::fault::Fault;
use super::fields::{Fields, Role};
use super::mapping::{Mapping, Name};
use super::settings::Layout;
use super::text::{Text, words};

const SEPARATORS: [u8; 4] = [b'\t', b',', b';', b'|'];

#[derive(Clone, Debug)]
pub struct Table {
    layout: Layout,
    dialect: Dialect,
    columns: Vec<Name>,
}

impl Table {
    /// The table of which `line` is the header, if it names a page and a time.
    pub fn from_header(line: &[u8], mapping: &Mapping, needs_time: bool) -> Option<Self> {
        if line.trim_ascii_start().starts_with(b"{") {
            return None;
        }
        SEPARATORS.into_iter().filter(|separator| line.contains(separator)).find_map(|separator| {
            let name = |cell: Text<'_>| cell.bytes(&mut Vec::new()).map_or(Name::NONE, |n| mapping.flat(n));
            let mut table = Self::delimited(separator, Vec::new());
            table.columns = table.dialect.cells(line).map(name).collect();
            let (page, time) = names_page_and_time(&table.columns, mapping);
            (page && (time || !needs_time)).then_some(table)
        })
    }

    /// The table that a W3C `#Fields:` directive announces.
    pub fn from_directive(line: &[u8], mapping: &Mapping) -> Option<Self> {
        let names = words(line.strip_prefix(b"#Fields:")?.trim_ascii());
        let is_cloudfront = names.clone().any(|name| name == b"x-edge-location");
        Some(Self {
            layout: if is_cloudfront { Layout::CloudFront } else { Layout::W3c },
            dialect: Dialect { separator: b' ', quotes: true },
            columns: names.map(|name| mapping.flat(name)).collect(),
        })
    }

    /// One table for each separator that rows under these columns may have, the likeliest first.
    pub fn from_columns(columns: &[String], mapping: &Mapping) -> Vec<Self> {
        let names = || columns.iter().map(|name| mapping.flat(name.as_bytes())).collect();
        let separators = SEPARATORS.into_iter().chain([b' ']).filter(|_| !columns.is_empty());
        separators.map(|separator| Self::delimited(separator, names())).collect()
    }

    fn delimited(separator: u8, columns: Vec<Name>) -> Self {
        let layout = if separator == b'\t' { Layout::Tsv } else { Layout::Csv };
        Self { layout, dialect: Dialect { separator, quotes: true }, columns }
    }

    pub(super) fn layout(&self) -> Layout {
        self.layout
    }

    /// Whether a row goes on in the next line.
    pub fn is_open(&self, row: &[u8]) -> bool {
        !self.is_w3c() && memchr(b'"', row).is_some() && self.dialect.is_open(row)
    }

    /// Whether a line only has empty cells, or is a rule under the header.
    pub fn is_decoration(&self, line: &[u8]) -> bool {
        line.iter().all(|&byte| byte == self.dialect.separator || b" \"-+=".contains(&byte))
    }

    pub fn fits(&self, row: &[u8]) -> bool {
        self.dialect.cells(row).count() == self.columns.len()
    }

    fn is_w3c(&self) -> bool {
        matches!(self.layout, Layout::W3c | Layout::CloudFront)
    }

    pub(super) fn read<'a>(
        &self,
        row: &'a [u8],
        mapping: &Mapping,
        fields: &mut Fields<'a>,
    ) -> Result<(), Fault> {
        fields.layout = self.layout;
        // The directive's own separator says nothing about the rows'.
        let tabs = self.is_w3c() && memchr(b'\t', row).is_some();
        let dialect = if tabs { Dialect { separator: b'\t', ..self.dialect } } else { self.dialect };
        let mut cells = dialect.cells(row);
        let mut count = 0;
        for (&name, cell) in self.columns.iter().zip(&mut cells) {
            mapping.offer(name, cell, fields);
            count += 1;
        }
        // Either way the cells may have shifted. Spreadsheets leave out empty cells at the end, though.
        if cells.any(|cell| !cell.raw.is_empty()) {
            Err(Fault::TooManyCells)
        } else if count < self.columns.len() && dialect.separator == b' ' {
            Err(Fault::TooFewCells)
        } else {
            Ok(())
        }
    }
}

/// Whether there is a page among these names, and whether there is a time.
pub fn names_page_and_time(names: &[Name], mapping: &Mapping) -> (bool, bool) {
    let mut fields = Fields::default();
    names.iter().for_each(|&name| mapping.offer(name, Text::plain(b"?"), &mut fields));
    let page = fields.has_page() || fields.has(Role::Request) || fields.has(Role::Message);
    (page, fields.has(Role::Time) || fields.has(Role::Date))
}
