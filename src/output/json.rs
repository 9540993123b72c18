//! Results as JSON, written by hand because a busy site causes millions of them a second.

use std::io::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;

use super::{Late, Rejected, Source};
use crate::engine::{Dropped, RankedPage, Ranking, Timestamp, Update, Window};

/// Escaping can make a record six times as long, and it must still fit a Kafka message.
const MAX_RECORD_BYTES: usize = 128 * 1024;
const MAX_DETAIL_BYTES: usize = 1024;

/// Appends one object, without a newline, per call.
#[derive(Debug, Default)]
pub struct JsonWriter {
    /// Results come in long runs for one window, or in turn for the few that are open to corrections.
    window_fields: [Option<WindowFields>; 31],
}

#[derive(Debug)]
struct WindowFields {
    bounds: (Timestamp, Timestamp),
    json: String,
}

impl JsonWriter {
    pub fn ranking(&mut self, out: &mut Vec<u8>, ranking: &Ranking<'_>) {
        raw(out, r#"{"type":"ranking""#);
        self.window(out, &ranking.window);
        name(out, r#","status":"#, ranking.status.name());
        match ranking.revision {
            Some(revision) => number(out, r#","revision":"#, revision),
            None => raw(out, r#","revision":null"#),
        }
        raw(out, if ranking.latest { r#","latest":true"# } else { r#","latest":false"# });
        if ranking.incomplete {
            raw(out, r#","incomplete":true"#);
        }
        number(out, r#","views":"#, ranking.views);
        number(out, r#","pages":"#, ranking.pages);
        visitors(out, ranking.visitors);
        raw(out, r#","top":["#);
        for (index, page) in ranking.top.iter().enumerate() {
            number(out, if index == 0 { r#"{"rank":"# } else { r#",{"rank":"# }, index + 1);
            ranked_page(out, page);
        }
        raw(out, "]}");
    }

    pub fn update(&mut self, out: &mut Vec<u8>, update: &Update<'_>) {
        raw(out, r#"{"type":"update""#);
        self.window(out, &update.window);
        text(out, r#","url":"#, update.url);
        number(out, r#","views":"#, update.views);
        name(out, r#","status":"#, update.status.name());
        raw(out, "}");
    }

    /// `topic` is `None` when the offsets are line numbers.
    pub fn dropped(&mut self, out: &mut Vec<u8>, dropped: &Dropped<'_>, topic: Option<&str>) {
        name(out, r#"{"type":"late","reason":"#, dropped.reason.name());
        late_view(out, dropped.event_time, dropped.group, dropped.url, dropped.watermark);
        number(out, r#","views":"#, dropped.views);
        let (first, last) = (dropped.offsets.start, dropped.offsets.end - 1);
        if let Some(topic) = topic {
            partition(out, topic, dropped.partition);
            number(out, r#","first_offset":"#, first);
            number(out, r#","last_offset":"#, last);
        } else {
            number(out, r#","source":{"first_line":"#, first);
            number(out, r#","last_line":"#, last);
        }
        raw(out, "}}");
    }

    pub fn late(&mut self, out: &mut Vec<u8>, late: &Late<'_>) {
        raw(out, r#"{"type":"late","reason":"window_closed""#);
        late_view(out, late.event_time, late.group, late.url, late.watermark);
        source(out, late.source);
        // The URL is written twice, so it comes out of the record's room.
        let room = MAX_RECORD_BYTES.saturating_sub(late.url.len());
        record(out, &late.record[..late.record.len().min(room)], late.record.len());
    }

    pub fn rejected(&mut self, out: &mut Vec<u8>, rejected: &Rejected<'_>) {
        name(out, r#"{"type":"rejected","reason":"#, rejected.reason);
        text(out, r#","detail":"#, &rejected.detail[..rejected.detail.floor_char_boundary(MAX_DETAIL_BYTES)]);
        source(out, rejected.source);
        record(out, rejected.record, rejected.record_bytes);
    }

    fn window(&mut self, out: &mut Vec<u8>, window: &Window<'_>) {
        let bounds = (window.start, window.end);
        let slot = &mut self.window_fields[window.end.0 as usize % 31];
        slot.take_if(|fields| fields.bounds != bounds);
        let fields = slot.get_or_insert_with(|| WindowFields {
            bounds,
            json: format!(r#","window_start":"{}","window_end":"{}""#, window.start, window.end),
        });
        raw(out, &fields.json);
        group(out, window.group);
    }
}

fn ranked_page(out: &mut Vec<u8>, page: &RankedPage<'_>) {
    text(out, r#","url":"#, page.url);
    number(out, r#","views":"#, page.views);
    visitors(out, page.visitors);
    if let Some(growth) = page.growth {
        number(out, r#","previous_views":"#, growth.previous_views);
        // Adding zero turns a rounded -0 into 0.
        let score = (growth.score * 1000.0).round() / 1000.0 + 0.0;
        let _ = write!(out, r#","score":{score:?}"#);
    }
    raw(out, "}");
}

fn late_view(out: &mut Vec<u8>, time: Timestamp, group_name: Option<&str>, url: &str, watermark: Timestamp) {
    let _ = write!(out, r#","event_time":"{time}""#);
    group(out, group_name);
    text(out, r#","url":"#, url);
    let _ = match watermark {
        Timestamp::BEFORE_ALL | Timestamp::AFTER_ALL => write!(out, r#","watermark":null"#),
        watermark => write!(out, r#","watermark":"{watermark}""#),
    };
}

fn source(out: &mut Vec<u8>, source: Source<'_>) {
    match source {
        Source::Line(line) => number(out, r#","source":{"line":"#, line),
        Source::Kafka { topic, partition: index, offset } => {
            partition(out, topic, index);
            number(out, r#","offset":"#, offset);
        }
    }
    raw(out, "}");
}

fn partition(out: &mut Vec<u8>, topic: &str, partition: u32) {
    text(out, r#","source":{"topic":"#, topic);
    number(out, r#","partition":"#, partition);
}

/// Writes the last fields of a late or rejected record, and closes it.
fn record(out: &mut Vec<u8>, record: &[u8], record_bytes: usize) {
    let kept = &record[..record.len().min(MAX_RECORD_BYTES)];
    let truncated = kept.len() < record_bytes;
    let as_text = match str::from_utf8(kept) {
        // The cut went through a character; the record itself may be fine.
        Err(error) if truncated && error.error_len().is_none() => {
            str::from_utf8(&kept[..error.valid_up_to()])
        }
        whole => whole,
    };
    match as_text {
        Ok(record) => text(out, r#","record":"#, record),
        Err(_) => name(out, r#","record_base64":"#, &BASE64.encode(kept)),
    }
    if truncated {
        number(out, r#","truncated":true,"record_bytes":"#, record_bytes);
    }
    raw(out, "}");
}

fn group(out: &mut Vec<u8>, group: Option<&str>) {
    if let Some(group) = group {
        text(out, r#","group":"#, group);
    }
}

fn visitors(out: &mut Vec<u8>, visitors: Option<u64>) {
    if let Some(visitors) = visitors {
        number(out, r#","visitors":"#, visitors);
    }
}

#[inline]
fn raw(out: &mut Vec<u8>, json: &str) {
    out.extend_from_slice(json.as_bytes());
}

#[inline]
fn number(out: &mut Vec<u8>, prefix: &str, number: impl itoa::Integer) {
    raw(out, prefix);
    raw(out, itoa::Buffer::new().format(number));
}

/// A string that needs no escaping.
#[inline]
fn name(out: &mut Vec<u8>, prefix: &str, name: &str) {
    raw(out, prefix);
    out.push(b'"');
    raw(out, name);
    out.push(b'"');
}

/// Users' text. DEL and the C1 controls are escaped too, since this may reach a terminal.
#[inline]
fn text(out: &mut Vec<u8>, prefix: &str, text: &str) {
    // Without an early exit, so that the compiler vectorises it.
    let plain = |all, byte| all & (0x20..0x7f).contains(&byte) & (byte != b'"') & (byte != b'\\');
    if text.bytes().fold(true, plain) {
        return name(out, prefix, text);
    }
    raw(out, prefix);
    out.push(b'"');
    for character in text.chars() {
        match character {
            '"' => raw(out, "\\\""),
            '\\' => raw(out, "\\\\"),
            '\n' => raw(out, "\\n"),
            control if control.is_control() => drop(write!(out, "\\u{:04x}", control as u32)),
            other => raw(out, other.encode_utf8(&mut [0; 4])),
        }
    }
    out.push(b'"');
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn rejected(record: &[u8]) -> (Value, Vec<u8>) {
        let source = Source::Kafka { topic: "views", partition: 2, offset: 41 };
        let rejected =
            Rejected { reason: "malformed", detail: "why", source, record, record_bytes: record.len() };
        let mut out = Vec::new();
        JsonWriter::default().rejected(&mut out, &rejected);
        (serde_json::from_slice(&out).unwrap(), out)
    }

    #[test]
    fn any_text_reads_back_and_no_control_character_is_raw() {
        let every_kind: String = ('\0'..'\u{200}').chain(['\u{2028}', '🔥']).collect();
        let (value, bytes) = rejected(every_kind.as_bytes());
        assert_eq!(value["record"], every_kind);
        assert_eq!(value["source"], json!({"topic": "views", "partition": 2, "offset": 41}));
        assert!(!String::from_utf8(bytes).unwrap().contains(char::is_control));
    }

    #[test]
    fn bytes_that_are_not_text_go_in_base64() {
        let (value, _) = rejected(b"\xff\x00");
        assert_eq!((&value["record_base64"], &value["record"]), (&json!("/wA="), &Value::Null));
    }

    #[test]
    fn an_oversized_record_is_cut_between_characters_and_says_so() {
        let (value, _) = rejected("€".repeat(MAX_RECORD_BYTES).as_bytes());
        assert_eq!(value["record"], "€".repeat(MAX_RECORD_BYTES / 3));
        assert_eq!(
            (&value["truncated"], &value["record_bytes"]),
            (&json!(true), &json!(3 * MAX_RECORD_BYTES))
        );

        let (value, bytes) = rejected(&[0; MAX_RECORD_BYTES]);
        assert_eq!(value["truncated"], Value::Null);
        assert!(bytes.len() < 900_000, "the worst case fits a Kafka message");
    }

    #[test]
    fn the_worst_late_record_fits_a_kafka_message() {
        let (url, time) = ("\u{1}".repeat(65_536), Timestamp(0));
        let (source, record) = (Source::Line(1), &[1; MAX_RECORD_BYTES]);
        let mut out = Vec::new();
        JsonWriter::default().late(
            &mut out,
            &Late { event_time: time, url: &url, group: None, watermark: time, source, record },
        );
        assert_eq!(serde_json::from_slice::<Value>(&out).unwrap()["truncated"], true);
        assert!(out.len() < 900_000);
    }
}
