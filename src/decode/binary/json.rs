//! The JSON text that a binary record becomes, within limits on its size and depth.

use std::fmt::Display;
use std::io::{self, Read, Write};
use std::ops::Range;

use chrono::{DateTime, SecondsFormat};

use crate::decode::rejection::Rejection;
use crate::decode::text::lossless;

pub const MAX_DEPTH: usize = 32;
/// A record's JSON may be this many times `--max-record-bytes`, since names and escapes take room.
pub const MAX_EXPANSION: usize = 8;

/// Every value is followed by a comma, which closing its container takes back.
#[derive(Debug)]
pub struct Json {
    text: Vec<u8>,
    depth: usize,
    max_bytes: usize,
    /// What the record was written in.
    pub encoding: Option<&'static str>,
}

impl Json {
    pub fn new(max_record_bytes: usize) -> Self {
        Self { text: Vec::new(), depth: 0, max_bytes: max_record_bytes * MAX_EXPANSION, encoding: None }
    }

    pub fn start(&mut self, encoding: &'static str) {
        self.text.clear();
        (self.depth, self.encoding) = (0, Some(encoding));
    }

    pub fn text(&self) -> &[u8] {
        self.text.strip_suffix(b",").unwrap_or(&self.text)
    }

    /// A few bytes can stand for any number of empty values, so each value is checked.
    pub fn check_size(&self) -> Result<(), Rejection> {
        if self.text.len() > self.max_bytes {
            return Err(Rejection::too_large(format!("the record expands to over {} bytes", self.max_bytes)));
        }
        Ok(())
    }

    /// Puts these brackets around what `fill` writes.
    pub fn nest(
        &mut self,
        &[open, close]: &[u8; 2],
        fill: impl FnOnce(&mut Self) -> Result<(), Rejection>,
    ) -> Result<(), Rejection> {
        if self.depth == MAX_DEPTH {
            return Err(Rejection::too_large(format!("the record's nesting is over {MAX_DEPTH} levels")));
        }
        self.text.push(open);
        self.depth += 1;
        fill(self)?;
        self.depth -= 1;
        self.text.pop_if(|last| *last == b',');
        self.text.extend([close, b',']);
        Ok(())
    }

    /// Takes lines that are JSON already.
    pub fn read(&mut self, lines: impl Read) -> io::Result<usize> {
        lines.take(self.max_bytes as u64 + 1).read_to_end(&mut self.text)
    }

    pub fn key(&mut self, key: &[u8]) {
        self.quoted(key, b':');
    }

    pub fn string(&mut self, bytes: &[u8]) {
        self.quoted(bytes, b',');
    }

    /// A number, a boolean or `null`.
    pub fn literal(&mut self, value: impl Display) {
        let _ = write!(self.text, "{value},");
    }

    pub fn float(&mut self, value: f64) {
        if value.is_finite() { self.literal(value) } else { self.literal("null") }
    }

    /// As text, so that nobody has to guess its unit.
    pub fn time(&mut self, seconds: i64, nanos: u32, is_local: bool) {
        let Some(time) = DateTime::from_timestamp(seconds, nanos) else { return self.literal("null") };
        let text = time.to_rfc3339_opts(SecondsFormat::Millis, true);
        self.string(if is_local { text.trim_end_matches('Z') } else { &text }.as_bytes());
    }

    pub fn position(&self) -> usize {
        self.text.len()
    }

    /// Writes again the value between two positions.
    pub fn repeat(&mut self, value: Range<usize>) {
        self.text.extend_from_within(value);
    }

    fn quoted(&mut self, bytes: &[u8], after: u8) {
        let _ = serde_json::to_writer(&mut self.text, &lossless(bytes));
        self.text.push(after);
    }
}
