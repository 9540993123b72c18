//! The records users read.

pub mod json;
pub mod text;

use crate::engine::Timestamp;

/// Where an input record came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source<'a> {
    /// Counted from 1.
    Line(u64),
    Kafka {
        topic: &'a str,
        partition: u32,
        offset: i64,
    },
}

/// A view whose windows were all closed.
#[derive(Clone, Copy, Debug)]
pub struct Late<'a> {
    pub event_time: Timestamp,
    pub url: &'a str,
    /// `None` without grouping.
    pub group: Option<&'a str>,
    pub watermark: Timestamp,
    pub source: Source<'a>,
    pub record: &'a [u8],
}

/// A record that could not be taken as a view.
#[derive(Clone, Copy, Debug)]
pub struct Rejected<'a> {
    /// `future`, `malformed` or `too_large`.
    pub reason: &'a str,
    pub detail: &'a str,
    pub source: Source<'a>,
    pub record: &'a [u8],
    /// The record's size as received: more than `record.len()` if only its start was kept.
    pub record_bytes: usize,
}

/// The `detail` of a record rejected as `future`.
pub fn future_detail(event_time: Timestamp, arrival: Timestamp) -> String {
    format!("event time {event_time} is more than --max-future ahead of its arrival at {arrival}")
}
