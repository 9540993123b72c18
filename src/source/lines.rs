//! Cuts text into lines, and follows the headers that make rows of them.

use std::sync::Arc;

use memchr::{memchr, memchr_iter};

use super::piece::Piece;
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
    #[inline]
    pub fn is_surely_record(&self, text: &[u8]) -> bool {
        let is_ordinary = |byte: &u8| byte.is_ascii_graphic() && !matches!(byte, b'#' | b'/' | b'`');
        self.seeking == 0 && self.table.is_none() && text.first().is_some_and(is_ordinary)
    }

    pub fn next(&mut self, text: &[u8], ended: bool, decoder: &mut Decoder) -> Piece {
        let Some(end) = memchr(self.terminator, text).or(ended.then_some(text.len())) else {
            return Piece::Unfinished;
        };
        let line = trim(&text[..end]);
        if end > self.max_bytes + 1 {
            return Piece::Line(end);
        }
        if line.is_empty() {
            return Piece::Gap(text.len().min(end + 1));
        }
        if (self.seeking > 0 || line.starts_with(b"#Fields:"))
            && let Some(table) = decoder.header(line)
        {
            (self.table, self.header, self.seeking) = (Some(Arc::new(table)), line.to_vec(), 0);
            return Piece::Header(end);
        }
        if is_comment(line) {
            return Piece::Remark(end);
        }
        if self.seeking > 0 {
            self.seeking -= 1;
            return if self.is_title(text, decoder) { Piece::Remark(end) } else { Piece::Line(end) };
        }
        match &self.table {
            Some(table) if line == self.header || table.is_decoration(line) => Piece::Remark(end),
            Some(table) if table.is_open(&text[..end]) => self.long_row(table, text, end, ended),
            _ => Piece::Line(end),
        }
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

    fn long_row(&self, table: &Table, text: &[u8], first_end: usize, ended: bool) -> Piece {
        let ends = memchr_iter(self.terminator, text).chain(ended.then_some(text.len()));
        for (lines, end) in (1..).zip(ends) {
            let row = &text[..end];
            if lines > MAX_ROW_LINES || end > self.max_bytes {
                return Piece::Line(first_end);
            }
            if !table.is_open(row) {
                return if table.fits(row) { Piece::Record(end) } else { Piece::Line(first_end) };
            }
        }
        if ended || text.len() > self.max_bytes { Piece::Line(first_end) } else { Piece::Unfinished }
    }
}

/// Files that were joined have a byte order mark each.
fn trim(line: &[u8]) -> &[u8] {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    // A leading tab may end an empty cell.
    if line.trim_ascii().is_empty() { &[] } else { line.trim_ascii_end() }
}
