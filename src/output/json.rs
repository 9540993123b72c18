//! Results as JSON, written by hand because a busy site causes millions of them a second.

use std::io::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;

use super::subject::{Decimals, List, Page, Source, late_page};
use crate::counting::{ListSet, SetAside};
use crate::decode::block::{Block, any};
use crate::decode::site::without_credentials;
use crate::engine::{Dropped, RankedPage, Ranking, Timestamp, Update, Window};

/// Escaping can make a record six times as long, and it must still fit a Kafka message.
const MAX_RECORD_BYTES: usize = 128 * 1024;
const MAX_DETAIL_BYTES: usize = 1024;

/// Appends one object, without a newline, per call.
pub struct JsonWriter {
    lists: Vec<List>,
    /// Leaves the input itself out of late and rejected records.
    omits_records: bool,
    /// What all results of a window start with. They come in long runs for one window, or in turn for the few
    /// that are open to corrections.
    window_fields: [Option<(ListWindow, Vec<u8>)>; 31],
}

/// A list, and the start and end of one of its windows.
type ListWindow = (usize, Timestamp, Timestamp);

impl JsonWriter {
    /// The other methods take an index into `lists`.
    pub fn new(lists: Vec<List>, omits_records: bool) -> Self {
        Self { lists, omits_records, window_fields: Default::default() }
    }

    pub fn ranking(&mut self, out: &mut Vec<u8>, list: usize, ranking: &Ranking<'_>) {
        self.stretch(out, list, ranking, 1..);
        raw(out, "}");
    }

    /// A ranking whose entries have these ranks. It is left open for further fields.
    pub fn stretch(
        &mut self,
        out: &mut Vec<u8>,
        list: usize,
        ranking: &Ranking<'_>,
        ranks: impl IntoIterator<Item = usize>,
    ) {
        raw(out, r#"{"type":"ranking""#);
        self.window(out, list, &ranking.window);
        name(out, r#","status":"#, ranking.status.name());
        match ranking.revision {
            Some(revision) => number(out, r#","revision":"#, revision),
            None => raw(out, r#","revision":null"#),
        }
        raw(out, if ranking.latest { r#","latest":true"# } else { r#","latest":false"# });
        raw(out, if ranking.incomplete { r#","incomplete":true"# } else { "" });
        raw(out, if ranking.estimated { r#","estimated":true"# } else { "" });
        name(out, r#","ranked_by":"#, ranking.ranked_by.name());
        number(out, r#","views":"#, ranking.views);
        number(out, r#","pages":"#, ranking.pages);
        measures(out, ranking.visitors, ranking.sum);
        raw(out, r#","top":["#);
        for (index, (page, rank)) in ranking.top.iter().zip(ranks).enumerate() {
            number(out, if index == 0 { r#"{"rank":"# } else { r#",{"rank":"# }, rank);
            ranked_page(out, &self.lists[list], page);
        }
        raw(out, "]");
    }

    pub fn update(&mut self, out: &mut Vec<u8>, list: usize, update: &Update<'_>) {
        raw(out, r#"{"type":"update""#);
        self.window(out, list, &update.window);
        url(out, &self.lists[list], update.url);
        number(out, r#","views":"#, update.views);
        measures(out, update.visitors, update.sum);
        name(out, r#","status":"#, update.status.name());
        raw(out, "}");
    }

    pub fn dropped(&self, out: &mut Vec<u8>, list: usize, dropped: &Dropped<'_>) {
        let Dropped { topic, partition, ref offsets, .. } = *dropped;
        self.dropped_from(out, list, dropped, Source::Kafka { topic, partition, offset: offsets.start });
    }

    /// `first` is where its offsets start.
    pub fn dropped_from(&self, out: &mut Vec<u8>, list: usize, dropped: &Dropped<'_>, first: Source<'_>) {
        name(out, r#"{"type":"late","reason":"#, dropped.reason.name());
        self.names(out, ListSet::only(list));
        late_view(
            out,
            dropped.event_time,
            (&self.lists[list], dropped.url, dropped.group),
            dropped.watermark,
        );
        number(out, r#","views":"#, dropped.views);
        if dropped.pages > 1 {
            number(out, r#","pages":"#, dropped.pages);
        }
        let unit = if let Source::Line { .. } = first { "line" } else { "offset" };
        let (start, last) = (dropped.offsets.start, dropped.offsets.start.max(dropped.offsets.end - 1));
        open_source(out, first);
        let _ = write!(out, r#""first_{unit}":{start},"last_{unit}":{last}}}}}"#);
    }

    /// A `late` or a `rejected` record. Of an oversized one, the last `unread_bytes` were not kept.
    pub fn set_aside(
        &self,
        out: &mut Vec<u8>,
        set_aside: &SetAside<'_>,
        at: Source<'_>,
        unread_bytes: usize,
    ) {
        let (bytes, room) = match set_aside {
            SetAside::Late(late) => {
                raw(out, r#"{"type":"late","reason":"window_closed""#);
                self.names(out, late.lists);
                let page @ (_, url, _) = late_page(late, &self.lists);
                late_view(out, late.event.time, page, late.watermark);
                // The URL is written twice, so it comes out of the record's room.
                (late.event.record, MAX_RECORD_BYTES.saturating_sub(url.len()))
            }
            SetAside::Rejected(rejected) => {
                name(out, r#"{"type":"rejected","reason":"#, rejected.reason.name());
                self.names(out, rejected.lists);
                let detail = rejected.detail;
                text(out, r#","detail":"#, &detail[..detail.floor_char_boundary(MAX_DETAIL_BYTES)]);
                (rejected.record, MAX_RECORD_BYTES)
            }
        };
        open_source(out, at);
        match at {
            Source::Line { line, .. } => number(out, r#""line":"#, line),
            Source::Kafka { offset, .. } => number(out, r#""offset":"#, offset),
        }
        raw(out, "}");
        if self.omits_records {
            return raw(out, "}");
        }
        let bytes = without_credentials(bytes);
        record(out, &bytes[..bytes.len().min(room)], bytes.len() + unread_bytes);
    }

    fn names(&self, out: &mut Vec<u8>, lists: ListSet) {
        let mut prefix = r#","lists":["#;
        for list in lists.iter().filter_map(|list| self.lists[list].name.as_deref()) {
            text(out, std::mem::replace(&mut prefix, ","), list);
        }
        if prefix == "," {
            raw(out, "]");
        }
    }

    #[inline(always)]
    fn window(&mut self, out: &mut Vec<u8>, list: usize, window: &Window<'_>) {
        let of = (list, window.start, window.end);
        let (_, fields) = match &mut self.window_fields[window.end.0 as usize % 31] {
            Some(known) if known.0 == of => known,
            slot => slot.insert((of, window_fields(&self.lists[list], window))),
        };
        out.extend_from_slice(fields);
        window.group.inspect(|group| text(out, r#","group":"#, group));
    }
}

#[cold]
fn window_fields(list: &List, Window { start, end, .. }: &Window<'_>) -> Vec<u8> {
    let mut json = Vec::with_capacity(128);
    list.name.as_ref().inspect(|name| text(&mut json, r#","list":"#, name));
    let _ = write!(json, r#","window_start":"{start}","window_end":"{end}""#);
    json
}

fn ranked_page(out: &mut Vec<u8>, list: &List, page: &RankedPage<'_>) {
    url(out, list, page.url);
    number(out, r#","views":"#, page.views);
    measures(out, page.visitors, page.sum);
    if let Some(growth) = page.growth {
        number(out, r#","previous_views":"#, growth.previous_views);
        growth.previous_visitors.inspect(|&visitors| number(out, r#","previous_visitors":"#, visitors));
        // Adding zero turns a rounded -0 into 0.
        let score = (growth.score * 1000.0).round() / 1000.0 + 0.0;
        let _ = write!(out, r#","score":{score:?}"#);
    }
    if let Some(labels) = page.labels {
        raw(out, r#","labels":{"#);
        for (index, (name, value)) in labels.iter().enumerate() {
            text(out, if index == 0 { "" } else { "," }, name);
            text(out, ":", value);
        }
        raw(out, "}");
    }
    raw(out, "}");
}

fn late_view(out: &mut Vec<u8>, time: Timestamp, (list, page, group): Page<'_>, watermark: Timestamp) {
    let _ = write!(out, r#","event_time":"{time}""#);
    group.inspect(|group| text(out, r#","group":"#, group));
    url(out, list, page);
    let _ = match watermark {
        Timestamp::BEFORE_ALL | Timestamp::AFTER_ALL => write!(out, r#","watermark":null"#),
        watermark => write!(out, r#","watermark":"{watermark}""#),
    };
}

/// Writes `source` up to its line or offset.
fn open_source(out: &mut Vec<u8>, source: Source<'_>) {
    raw(out, r#","source":{"#);
    match source {
        Source::Line { file: None, .. } => return,
        Source::Line { file: Some(file), .. } => text(out, r#""file":"#, file),
        Source::Kafka { topic, partition, .. } => {
            text(out, r#""topic":"#, topic);
            number(out, r#","partition":"#, partition);
        }
    }
    raw(out, ",");
}

/// Writes the last fields of a late or rejected record, and closes it.
fn record(out: &mut Vec<u8>, kept: &[u8], record_bytes: usize) {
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

fn url(out: &mut Vec<u8>, list: &List, url: &str) {
    text(out, if list.shape.key.is_some() { r#","key":"# } else { r#","url":"# }, url);
}

fn measures(out: &mut Vec<u8>, visitors: Option<u64>, sum: Option<u64>) {
    visitors.inspect(|&visitors| number(out, r#","visitors":"#, visitors));
    if let Some(sum) = sum {
        number(out, r#","sum":"#, sum / 1000);
        if sum % 1000 != 0 {
            let _ = write!(out, "{}", Decimals(sum));
        }
    }
}

fn raw(out: &mut Vec<u8>, json: &str) {
    out.extend_from_slice(json.as_bytes());
}

#[inline(always)]
fn number(out: &mut Vec<u8>, prefix: &str, number: impl itoa::Integer) {
    raw(out, prefix);
    raw(out, itoa::Buffer::new().format(number));
}

/// A string that needs no escaping.
#[inline(always)]
fn name(out: &mut Vec<u8>, prefix: &str, name: &str) {
    raw(out, prefix);
    out.push(b'"');
    raw(out, name);
    out.push(b'"');
}

/// Users' text. DEL and the C1 controls are escaped too, since this may reach a terminal.
#[inline(always)]
fn text(out: &mut Vec<u8>, prefix: &str, text: &str) {
    let special = |block: Block| !block.within(0x20, 0x7e) | block.equal_to(b'"') | block.equal_to(b'\\');
    if any(text.as_bytes(), special) { escaped(out, prefix, text) } else { name(out, prefix, text) }
}

fn escaped(out: &mut Vec<u8>, prefix: &str, text: &str) {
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
