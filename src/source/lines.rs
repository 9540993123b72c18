//! Cuts text into lines, and follows the headers that make rows of them.

use std::sync::Arc;

use memchr::{memchr, memchr_iter};

use super::framer::Piece;
use crate::decode::{Decoder, Table, is_comment};

/// How many lines may come before a header.
pub const MAX_TITLE_LINES: usize = 32;
/// How many lines a row with quoted line ends may have. After that the quote is taken for a stray one.
pub const MAX_ROW_LINES: usize = 64;

pub struct Lines {
    /// `\n`, or `\r` in files of old Macs and some spreadsheets.
    pub terminator: u8,
    pub table: Option<Arc<Table>>,
    header: Vec<u8>,
    /// For how many more lines a header may still come.
    seeking: usize,
    max_bytes: usize,
}

impl Lines {
    pub fn new(max_bytes: usize) -> Self {
        Self { terminator: b'\n', table: None, header: Vec::new(), seeking: MAX_TITLE_LINES + 1, max_bytes }
    }

    /// Whether the line that `text` starts with is a record, whatever follows its first byte.
    pub fn is_surely_record(&self, text: &[u8]) -> bool {
        let is_ordinary = |byte: &u8| byte.is_ascii_graphic() && !matches!(byte, b'#' | b'/' | b'`');
        self.seeking == 0 && self.table.is_none() && text.first().is_some_and(is_ordinary)
    }

    pub fn next(&mut self, text: &[u8], ended: bool, decoder: &mut Decoder) -> Option<Piece> {
        let end = memchr(self.terminator, text).or(ended.then_some(text.len()))?;
        let line = trim(&text[..end]);
        let may_be_header = self.seeking > 0 || line.starts_with(b"#Fields:");
        Some(match &self.table {
            _ if end > self.max_bytes + 1 => Piece::Line(end),
            _ if line.is_empty() => Piece::Gap(text.len().min(end + 1)),
            _ if may_be_header && let Some(table) = decoder.header(line) => {
                (self.table, self.header, self.seeking) = (Some(Arc::new(table)), line.to_vec(), 0);
                Piece::Header(end)
            }
            _ if is_comment(line) => Piece::Remark(end),
            None if self.seeking > 0 => {
                self.seeking -= 1;
                if self.is_title(text, decoder) { Piece::Remark(end) } else { Piece::Line(end) }
            }
            Some(table) if line == self.header || table.is_decoration(line) => Piece::Remark(end),
            Some(table) if table.is_open(&text[..end]) => self.long_row(table, text, end, ended)?,
            _ => Piece::Line(end),
        })
    }

    /// Whether a header follows before any view. It looks only at what has arrived, so as not to wait.
    fn is_title(&mut self, text: &[u8], decoder: &mut Decoder) -> bool {
        let lines = text.split(|&byte| byte == self.terminator).map(trim);
        for (index, line) in lines.filter(|line| !line.is_empty()).take(self.seeking + 1).enumerate() {
            if decoder.header(line).is_some() {
                return true;
            }
            if decoder.is_view(line) {
                self.seeking = self.seeking.min(index);
                break;
            }
        }
        false
    }

    fn long_row(&self, table: &Table, text: &[u8], first_end: usize, ended: bool) -> Option<Piece> {
        let ends = memchr_iter(self.terminator, text).chain(ended.then_some(text.len()));
        for (lines, row) in (1..).zip(ends.map(|end| &text[..end])) {
            let is_within = lines <= MAX_ROW_LINES && row.len() <= self.max_bytes;
            if !is_within || !table.is_open(row) {
                let is_row = is_within && table.fits(row);
                return Some(if is_row { Piece::Record(row.len()) } else { Piece::Line(first_end) });
            }
        }
        (ended || text.len() > self.max_bytes).then_some(Piece::Line(first_end))
    }
}

/// Files that were joined have a byte order mark each.
fn trim(line: &[u8]) -> &[u8] {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    // A leading tab may end an empty cell.
    if line.trim_ascii().is_empty() { &[] } else { line.trim_ascii_end() }
}
