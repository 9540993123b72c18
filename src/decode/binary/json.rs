//! The JSON text that a binary record becomes, within limits on its size and depth.

use std::fmt::Display;
use std::io::Write;

use chrono::{DateTime, SecondsFormat};

use crate::decode::rejection::Rejection;
use crate::decode::text::lossless;

pub const MAX_DEPTH: usize = 32;
/// A record's JSON may be this many times `--max-record-bytes`, since names and escapes take room.
pub const MAX_EXPANSION: usize = 8;

pub type Written<T = ()> = Result<T, Rejection>;

/// Every value is followed by a comma, which closing its container takes back.
pub struct Json {
    pub text: Vec<u8>,
    depth: usize,
    pub max_bytes: usize,
    /// What the last record was written in, if not text.
    pub encoding: Option<&'static str>,
}

impl Json {
    pub fn new(max_record_bytes: usize) -> Self {
        Self { text: Vec::new(), depth: 0, max_bytes: max_record_bytes * MAX_EXPANSION, encoding: None }
    }

    /// The text of the one value that `fill` writes.
    pub fn write(&mut self, from: &'static str, fill: impl FnOnce(&mut Self) -> Written) -> Written<&[u8]> {
        self.text.clear();
        (self.depth, self.encoding) = (0, Some(from));
        fill(self).map(|()| &self.text[..self.text.len() - 1])
    }

    /// Puts these brackets around what `fill` writes.
    pub fn nest(&mut self, &[open, close]: &[u8; 2], fill: impl FnOnce(&mut Self) -> Written) -> Written {
        if self.depth == MAX_DEPTH {
            return Err(Rejection::too_large(format!("the record's nesting is over {MAX_DEPTH} levels")));
        }
        self.text.push(open);
        self.depth += 1;
        fill(self)?;
        self.depth -= 1;
        self.text.pop_if(|last| *last == b',');
        self.literal(char::from(close))
    }

    pub fn key(&mut self, key: &[u8]) -> &mut Self {
        let _ = serde_json::to_writer(&mut self.text, &lossless(key));
        self.text.push(b':');
        self
    }

    pub fn string(&mut self, bytes: &[u8]) -> Written {
        let _ = serde_json::to_writer(&mut self.text, &lossless(bytes));
        self.literal("")
    }

    /// Ends a value. A few bytes can stand for any number of empty ones, so the size is checked after each.
    pub fn literal(&mut self, value: impl Display) -> Written {
        let _ = write!(self.text, "{value},");
        if self.text.len() > self.max_bytes {
            return Err(Rejection::too_large(format!("the record expands to over {} bytes", self.max_bytes)));
        }
        Ok(())
    }

    /// In its own precision: widened, a float's 0.1 would be 0.10000000149011612.
    pub fn float(&mut self, value: impl Copy + Display + Into<f64>) -> Written {
        if value.into().is_finite() { self.literal(value) } else { self.literal("null") }
    }

    /// As text, so that nobody has to guess its unit.
    pub fn time(&mut self, seconds: i64, nanos: u32, is_local: bool) -> Written {
        let Some(time) = DateTime::from_timestamp(seconds, nanos) else { return self.literal("null") };
        let text = time.to_rfc3339_opts(SecondsFormat::Millis, true);
        self.string(if is_local { text.trim_end_matches('Z') } else { &text }.as_bytes())
    }
}
