//! Rows whose cells are named by a header: CSV, TSV and W3C logs.

mod cells;
mod headerless;

use memchr::memchr;

use self::cells::Dialect;
pub use self::headerless::Headerless;
use crate::decode::fault::{Fault, Result};
use crate::decode::fields::Fields;
use crate::decode::layout::Layout;
use crate::decode::mapping::{Mapping, Name};
use crate::decode::text::{Text, words};
use crate::decode::value::is_null;

const SEPARATORS: [u8; 4] = [b'\t', b',', b';', b'|'];

#[derive(Clone, Debug)]
pub struct Table {
    pub layout: Layout,
    dialect: Dialect,
    columns: Vec<Name>,
}

impl Table {
    /// The table of which `line` is the header, if its names suffice.
    pub fn from_header(line: &[u8], mapping: &Mapping, suffices: impl Fn(&[Name]) -> bool) -> Option<Self> {
        if line.trim_ascii_start().starts_with(b"{") {
            return None;
        }
        SEPARATORS.into_iter().filter(|separator| line.contains(separator)).find_map(|separator| {
            let name = |cell: Text<'_>| cell.bytes(&mut Vec::new()).map_or(Name::NONE, |n| mapping.flat(n));
            let mut table = Self::delimited(separator, Vec::new());
            table.columns = table.dialect.cells(line).map(name).collect();
            suffices(&table.columns).then_some(table)
        })
    }

    /// The table that a W3C `#Fields:` directive announces.
    pub fn from_directive(line: &[u8], mapping: &Mapping) -> Option<Self> {
        let names = words(line.strip_prefix(b"#Fields:")?.trim_ascii());
        let has = |wanted: &[u8]| names.clone().any(|name| name.eq_ignore_ascii_case(wanted));
        let layout = if has(b"x-edge-location") {
            Layout::CloudFront
        } else if has(b"time-local") && !(has(b"date") && has(b"time")) {
            Layout::LocalW3c
        } else {
            Layout::W3c
        };
        // A date and a time must be in the same zone.
        let unused: [&[u8]; 2] =
            if layout == Layout::LocalW3c { [b"date", b"time"] } else { [b"date-local", b"time-local"] };
        let is_unused = |name: &[u8]| unused.iter().any(|unused| name.eq_ignore_ascii_case(unused));
        let columns = names.map(|name| if is_unused(name) { Name::NONE } else { mapping.flat(name) });
        Some(Self { layout, dialect: Dialect { separator: b' ', quotes: true }, columns: columns.collect() })
    }

    /// One table for each separator that rows under these columns may have, the likeliest first.
    pub fn from_columns(columns: &[Name]) -> Vec<Self> {
        let separators = SEPARATORS.into_iter().chain([b' ']).filter(|_| !columns.is_empty());
        separators.map(|separator| Self::delimited(separator, columns.to_vec())).collect()
    }

    fn delimited(separator: u8, columns: Vec<Name>) -> Self {
        let layout = match separator {
            b'\t' => Layout::Tsv,
            b';' => Layout::SemicolonCsv,
            _ => Layout::Csv,
        };
        Self { layout, dialect: Dialect { separator, quotes: true }, columns }
    }

    /// Whether a row goes on in the next line.
    pub fn is_open(&self, row: &[u8]) -> bool {
        !self.layout.is_w3c() && memchr(b'"', row).is_some() && self.dialect.is_open(row)
    }

    /// Whether a line only has empty cells, or is a rule under the header.
    pub fn is_decoration(&self, line: &[u8]) -> bool {
        line.iter().all(|&byte| byte == self.dialect.separator || b" \"-+=".contains(&byte))
    }

    pub fn fits(&self, row: &[u8]) -> bool {
        self.dialect.cells(row).count() == self.columns.len()
    }

    pub fn read<'a>(&self, row: &'a [u8], mapping: &Mapping, fields: &mut Fields<'a>) -> Result<()> {
        fields.layout = self.layout;
        // The directive's own separator says nothing about the rows'.
        let tabs = self.layout.is_w3c() && memchr(b'\t', row).is_some();
        let dialect = if tabs { Dialect { separator: b'\t', ..self.dialect } } else { self.dialect };
        let mut cells = dialect.cells(row);
        let mut count = 0;
        for (&name, cell) in self.columns.iter().zip(&mut cells) {
            mapping.offer(name, if is_null(cell.raw) { Text::plain(b"") } else { cell }, fields);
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
