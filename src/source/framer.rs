//! Finds the records in a buffer and numbers their lines. It does no I/O.

use std::ops::Range;
use std::sync::Arc;

use memchr::{memchr, memchr_iter, memchr2};

use super::documents::Documents;
use super::line_ends;
use super::lines::Lines;
use crate::decode::text::without_hole;
use crate::decode::{self, Decoder, Table, is_comment};

/// How much of a first line is enough to tell whether it holds many records.
const OPENING_BYTES: usize = 1 << 16;

/// Where a record is in its buffer.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub line: i64,
    pub start: u32,
    pub end: u32,
    pub size: usize,
}

/// What a text starts with, and its length. Those that are lines do not count their terminator.
#[derive(Clone, Copy)]
pub enum Piece {
    Line(usize),
    /// A line that is a title, a comment or a repeated header.
    Remark(usize),
    /// A line that changes how the next ones are read.
    Header(usize),
    /// A record that may span lines or share one.
    Record(usize),
    /// White space or punctuation.
    Gap(usize),
}

pub type Header = Option<Arc<Table>>;

pub struct Framer {
    decoder: Decoder,
    pub max_bytes: usize,
    /// Whether the input may stall, so that an oversized record cannot wait for its end.
    live: bool,
    may_be_documents: bool,
    started: bool,
    lines: Lines,
    documents: Option<Documents>,
    line: i64,
    /// The bytes and lines that have been dropped from the middle of the unfinished record.
    dropped: Option<(usize, i64)>,
    pub skipped_lines: u64,
}

impl Framer {
    pub fn new(settings: &decode::Settings, live: bool) -> Self {
        Self {
            decoder: Decoder::new(settings),
            max_bytes: settings.max_record_bytes,
            live,
            may_be_documents: !settings.format.is_delimited(),
            started: false,
            lines: Lines::new(settings.max_record_bytes),
            documents: None,
            line: 1,
            dropped: None,
            skipped_lines: 0,
        }
    }

    /// Adds the records to `extents`, up to the first header that follows one. Returns the part of the buffer that
    /// is still needed, and the header of the rows that were found.
    pub fn frame(&mut self, buffer: &[u8], ended: bool, extents: &mut Vec<Extent>) -> (Range<usize>, Header) {
        let (mut start, mut table) = (0, self.lines.table.clone());
        while let text @ [_, ..] = without_hole(&buffer[start..]) {
            start = buffer.len() - text.len();
            self.started = self.started || self.start(text, ended);
            if self.documents.is_none() && self.dropped.is_none() && self.lines.is_surely_record(text) {
                let end = self.frame_plain_lines(buffer, start, extents);
                if std::mem::replace(&mut start, end) < end {
                    continue;
                }
            }
            let piece = match &mut self.documents {
                _ if !self.started => return (start..buffer.len(), table),
                Some(documents) => documents.next(text, ended),
                None => self.lines.next(text, ended, &mut self.decoder),
            };
            let Some(piece) = piece else {
                return (start..start + self.bound_unfinished(text, start, extents), table);
            };
            let (dropped_bytes, dropped_lines) = self.dropped.take().unwrap_or_default();
            match piece {
                Piece::Line(end) | Piece::Record(end) if !self.live || dropped_bytes == 0 => {
                    let kept = end - usize::from(text[..end].ends_with(b"\r"));
                    extents.push(self.extent(start, kept + dropped_bytes));
                }
                Piece::Remark(_) | Piece::Header(_) => self.skipped_lines += 1,
                _ => {}
            }
            let (length, lines) = match piece {
                Piece::Line(end) | Piece::Remark(end) | Piece::Header(end) => (text.len().min(end + 1), 1),
                Piece::Record(end) | Piece::Gap(end) => (end, self.count_lines(&text[..end])),
            };
            (start, self.line) = (start + length, self.line + lines + dropped_lines);
            match piece {
                Piece::Header(_) if extents.is_empty() => table.clone_from(&self.lines.table),
                Piece::Header(_) => return (start..buffer.len(), table),
                _ => {}
            }
        }
        (0..0, table)
    }

    /// The usual case: adds whole lines for as long as each is surely a record. Returns where it stopped.
    fn frame_plain_lines(&mut self, buffer: &[u8], from: usize, extents: &mut Vec<Extent>) -> usize {
        let mut start = from;
        line_ends::for_each(
            &buffer[from..],
            self.lines.terminator,
            #[inline(always)]
            |found| {
                let line = &buffer[start..from + found];
                extents.push(self.extent(start, line.len() - usize::from(line.ends_with(b"\r"))));
                (self.line, start) = (self.line + 1, from + found + 1);
                self.lines.is_surely_record(&buffer[start..])
            },
        );
        start
    }

    fn extent(&self, start: usize, size: usize) -> Extent {
        Extent { line: self.line, start: start as u32, end: (start + size.min(self.max_bytes)) as u32, size }
    }

    fn count_lines(&self, text: &[u8]) -> i64 {
        memchr_iter(self.lines.terminator, text).count() as i64
    }

    /// How much of an unfinished record to keep.
    fn bound_unfinished(&mut self, text: &[u8], start: usize, extents: &mut Vec<Extent>) -> usize {
        // This much is over the limit even if it ends with the CR of a CRLF.
        let keep = self.max_bytes + 2;
        if text.len() <= keep {
            return text.len();
        }
        if self.live && self.dropped.is_none() {
            extents.push(self.extent(start, text.len()));
        }
        let (bytes, lines) = self.dropped.unwrap_or_default();
        self.dropped = Some((bytes + text.len() - keep, lines + self.count_lines(&text[keep..])));
        self.documents.iter_mut().for_each(|documents| documents.shortened(keep));
        keep
    }

    /// Chooses between lines and documents, unless too little has arrived. Then no record has either.
    fn start(&mut self, buffer: &[u8], ended: bool) -> bool {
        let mut text = buffer.trim_ascii_start();
        while let Some(end) = memchr(b'\n', text).filter(|&end| is_comment(&text[..end])) {
            text = text[end..].trim_ascii_start();
        }
        let first_end = memchr2(b'\n', b'\r', text).filter(|&end| text[end..] != *b"\r");
        let is_array = text.starts_with(b"[") && matches!(text[1..].trim_ascii_start(), [b'{' | b']', ..]);
        let may_wait = !ended && buffer.len() < OPENING_BYTES.min(self.max_bytes + 3);
        if first_end.is_none() && !is_array && may_wait {
            return false;
        }
        if first_end.is_some() && memchr(b'\n', buffer).is_none() {
            self.lines.terminator = b'\r';
        }
        let (first, rest) = text.split_at(first_end.unwrap_or(text.len()));
        let first = first.trim_ascii_end();
        if self.may_be_documents && (is_array || first == b"[") {
            self.documents = Some(Documents::new(false));
        } else if self.may_be_documents && first.starts_with(b"{") && !self.decoder.is_view(first) {
            let mut is_view =
                |wrapped| Documents::new(wrapped).first(text).is_some_and(|it| self.decoder.is_view(it));
            let wrapped = is_view(true) && !is_view(false);
            // A first line that was cut short is followed by the next record, and not by more members.
            let next_line = rest.strip_prefix(b"\r").unwrap_or(rest).get(1..).unwrap_or_default();
            let goes_on = matches!((first, next_line), ([.., b',' | b'{' | b'['], [b' ' | b'\t' | b'"', ..]));
            self.documents = (wrapped || goes_on || first == b"{").then(|| Documents::new(wrapped));
        }
        true
    }
}
