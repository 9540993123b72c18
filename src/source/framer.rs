//! Finds the records in a buffer and numbers their lines. It does no I/O.

use std::sync::Arc;

use memchr::{memchr, memchr_iter, memchr2};

use super::documents::Documents;
use super::line_ends;
use super::lines::Lines;
use super::piece::Piece;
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

pub struct Framed {
    /// The bytes before this are done with.
    pub consumed: usize,
    /// The bytes from here on are not needed: they are the middle of an oversized record.
    pub filled: usize,
    /// The header of the rows that were found.
    pub table: Option<Arc<Table>>,
}

pub struct Framer {
    decoder: Decoder,
    max_bytes: usize,
    /// Whether the input may stall, so that an oversized record cannot wait for its end.
    live: bool,
    may_be_documents: bool,
    started: bool,
    lines: Lines,
    documents: Option<Documents>,
    line: i64,
    oversized: Option<Oversized>,
    pub skipped_lines: u64,
}

/// What has been dropped of the unfinished record.
#[derive(Default)]
struct Oversized {
    bytes: usize,
    lines: i64,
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
            oversized: None,
            skipped_lines: 0,
        }
    }

    /// Adds the records to `extents`, up to the first header that follows one.
    pub fn frame(&mut self, buffer: &[u8], ended: bool, extents: &mut Vec<Extent>) -> Framed {
        let mut framed = Framed { consumed: 0, filled: buffer.len(), table: self.lines.table.clone() };
        while let text @ [_, ..] = without_hole(&buffer[framed.consumed..]) {
            let start = buffer.len() - text.len();
            framed.consumed = start;
            self.started = self.started || self.start(text, ended);
            if !self.started {
                break;
            }
            if self.documents.is_none() && self.oversized.is_none() && self.lines.is_surely_record(text) {
                framed.consumed = self.frame_plain_lines(buffer, start, extents);
                if framed.consumed > start {
                    continue;
                }
            }
            let piece = match &mut self.documents {
                Some(documents) => documents.next(text, ended),
                None => self.lines.next(text, ended, &mut self.decoder),
            };
            let (length, lines) = match piece {
                Piece::Line(end) | Piece::Remark(end) | Piece::Header(end) => (text.len().min(end + 1), 1),
                Piece::Record(end) | Piece::Gap(end) => (end, self.count_lines(&text[..end])),
                Piece::Unfinished => {
                    framed.filled = start + self.bound_unfinished(text, start, extents);
                    break;
                }
            };
            let dropped = self.oversized.take();
            match piece {
                Piece::Line(_) | Piece::Record(_) if self.live && dropped.is_some() => {}
                Piece::Line(end) | Piece::Record(end) => {
                    let kept = end - usize::from(text[..end].ends_with(b"\r"));
                    extents
                        .push(self.extent(start, kept + dropped.as_ref().map_or(0, |dropped| dropped.bytes)));
                }
                Piece::Remark(_) | Piece::Header(_) => self.skipped_lines += 1,
                Piece::Gap(_) | Piece::Unfinished => {}
            }
            framed.consumed += length;
            self.line += lines + dropped.map_or(0, |dropped| dropped.lines);
            if let Piece::Header(_) = piece {
                if !extents.is_empty() {
                    break;
                }
                framed.table = self.lines.table.clone();
            }
        }
        framed.consumed = buffer.len() - without_hole(&buffer[framed.consumed..]).len();
        framed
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

    #[inline]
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
        if self.live && self.oversized.is_none() {
            extents.push(self.extent(start, text.len()));
        }
        let lines = self.count_lines(&text[keep..]);
        let dropped = self.oversized.get_or_insert_default();
        dropped.bytes += text.len() - keep;
        dropped.lines += lines;
        if let Some(documents) = &mut self.documents {
            documents.shortened(keep);
        }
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
        if first_end.is_none() && !is_array && !ended && buffer.len() < OPENING_BYTES.min(self.max_bytes + 3)
        {
            return false;
        }
        if first_end.is_some() && memchr(b'\n', buffer).is_none() {
            self.lines.terminator = b'\r';
        }
        let (first, rest) = text.split_at(first_end.unwrap_or(text.len()));
        let first = first.trim_ascii_end();
        if !self.may_be_documents {
            return true;
        }
        if is_array || first == b"[" {
            self.documents = Some(Documents::new(false));
        } else if first.starts_with(b"{") && !self.decoder.is_view(first) {
            let wrapped = self.first_is_view(text, true) && !self.first_is_view(text, false);
            // A first line that was cut short is followed by the next record, and not by more members.
            let is_open = matches!(first.last(), Some(b',' | b'{' | b'['));
            let next_line = rest.strip_prefix(b"\r").unwrap_or(rest).get(1..).unwrap_or_default();
            if wrapped || (is_open && matches!(next_line, [b' ' | b'\t' | b'"', ..])) || first == b"{" {
                self.documents = Some(Documents::new(wrapped));
            }
        }
        true
    }

    fn first_is_view(&mut self, mut text: &[u8], wrapped: bool) -> bool {
        let mut documents = Documents::new(wrapped);
        while !text.is_empty() {
            match documents.next(text, true) {
                Piece::Gap(length) => text = &text[length..],
                Piece::Record(length) => return self.decoder.is_view(&text[..length]),
                _ => break,
            }
        }
        false
    }
}
