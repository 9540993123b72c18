//! Bytes to a page view. How a record is read never depends on the records before it.

mod outcome;

pub use outcome::*;

use crate::engine::{Timestamp, View};
use crate::source::Record;

#[derive(Clone, Debug)]
pub struct Settings {
    pub group_by: Option<String>,
    pub visitor_field: Option<String>,
    pub max_record_bytes: usize,
}

/// Reads records. Use one per thread.
pub struct Decoder {
    settings: Settings,
    url: String,
    notes: Notes,
}

impl Decoder {
    pub fn new(settings: &Settings, _visitor_key: [u8; 16]) -> Self {
        Self { settings: settings.clone(), url: String::new(), notes: Notes::default() }
    }

    /// Reads the value of a Kafka record. Pass an empty slice for a tombstone.
    pub fn decode<'a>(&'a mut self, record: &'a [u8], _kafka_time: Option<Timestamp>) -> Decoded<'a> {
        if record.is_empty() {
            return Decoded::Filtered(Filter::Tombstone);
        }
        if record.len() > self.settings.max_record_bytes {
            return Decoded::Rejected(Rejection::too_large("longer than --max-record-bytes"));
        }
        match json(record).or_else(|| log(record)) {
            Some((time, url)) => {
                self.url = url;
                Decoded::View(View { time: Timestamp(time), url: &self.url, group: "", visitor: None })
            }
            None => Decoded::Rejected(Rejection::malformed("not a known format")),
        }
    }

    /// Reads a record of a file or stream, which may be a row under a header.
    pub fn decode_framed<'a>(&'a mut self, record: &Record<'a>) -> Decoded<'a> {
        self.decode(record.bytes, None)
    }

    /// The counts since the last call.
    pub fn take_notes(&mut self) -> Notes {
        std::mem::take(&mut self.notes)
    }

    /// The format and fields of a record that can be read.
    pub fn describe(&mut self, record: &Record<'_>) -> Option<Description> {
        let format =
            json(record.bytes).map(|_| "JSON").or_else(|| log(record.bytes).map(|_| "access log"))?;
        Some(Description { format: format.into(), fields: Vec::new() })
    }

    /// For a record that was rejected: what was tried, and which flag would help. Safe for a terminal.
    pub fn advice(&mut self, _record: &Record<'_>) -> String {
        "Tried JSON and access logs.".into()
    }
}

fn json(record: &[u8]) -> Option<(i64, String)> {
    let value: serde_json::Value = serde_json::from_slice(record).ok()?;
    let time = &value["timestamp"];
    let text = || Some(chrono::DateTime::parse_from_rfc3339(time.as_str()?).ok()?.timestamp_millis());
    Some((time.as_i64().or_else(text)?, value["url"].as_str()?.into()))
}

fn log(record: &[u8]) -> Option<(i64, String)> {
    let words: Vec<_> = std::str::from_utf8(record).ok()?.split(' ').collect();
    let time = words.get(3..5)?.join(" ");
    let time = ["[%d/%b/%Y:%T %z]", "%d/%m/%Y:%T %z"]
        .iter()
        .find_map(|format| chrono::DateTime::parse_from_str(&time, format).ok())?;
    Some((time.timestamp_millis(), words.get(6)?.to_string()))
}
