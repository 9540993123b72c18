//! Takes snapshots a few chunks at a time, so that ranking goes on, and says what they make needless.
//!
//! The newest two are kept, with the partials since the older, so that a damaged one has a fallback.

use std::time::Duration;

use crate::engine::{Ranker, Timestamp};
use crate::service::Kept;
use crate::service::timer::Timer;
use crate::stored::journal::Entry;
use crate::stored::snapshot::Writer;

/// Replaying this much takes a fraction of a second, so a small state is not worth writing sooner.
const REPLAY_BYTES_AT_LEAST: usize = 32 << 20;
/// What reading a record costs, in bytes of replay.
const RECORD_OVERHEAD: usize = 512;

pub struct Snapshots {
    newest: Option<Kept>,
    underway: Option<Underway>,
    since_newest: Timer,
    replay_bytes: usize,
    /// The furthest that the journal's end was seen.
    journal_end: i64,
}

struct Underway {
    writer: Writer,
    kept: Kept,
    epoch: u32,
    chunks: u32,
    chunk: Vec<u8>,
}

impl Snapshots {
    pub fn new(newest: Option<Kept>, now: Timestamp) -> Self {
        Self { newest, underway: None, since_newest: Timer { started: now }, replay_bytes: 0, journal_end: 0 }
    }

    pub fn newest_bytes(&self) -> usize {
        self.newest.map_or(0, |newest| newest.bytes)
    }

    pub fn is_underway(&self) -> bool {
        self.underway.is_some()
    }

    /// Whether a restore would have partials to replay.
    pub fn is_outdated(&self) -> bool {
        self.replay_bytes > 0 || self.is_underway()
    }

    pub fn note_partial(&mut self, bytes: usize) {
        self.replay_bytes += bytes + RECORD_OVERHEAD;
    }

    /// Returns whether the journal has shrunk. Then its topic was recreated, and all snapshots are lost.
    pub fn note_journal_end(&mut self, end: i64) -> bool {
        let has_shrunk = end < std::mem::replace(&mut self.journal_end, end);
        if has_shrunk {
            (self.newest, self.underway) = (None, None);
        }
        has_shrunk
    }

    /// Keeps the log to replay in proportion to the state, and the cost of snapshots to that of the log.
    pub fn is_due(&self, every: Duration, now: Timestamp) -> bool {
        let is_old = self.replay_bytes > 0 && self.since_newest.has_run_for(every, now);
        self.newest.is_none()
            || is_old
            || self.replay_bytes >= REPLAY_BYTES_AT_LEAST.max(2 * self.newest_bytes())
    }

    /// `ranker` has applied the partials before `partials_offset`, and the decisions up to `epoch`.
    pub fn begin(&mut self, ranker: &mut Ranker, partials_offset: i64, epoch: u32, now: Timestamp) {
        let kept = Kept { offset: self.journal_end, partials_offset, bytes: 0 };
        let writer = Writer::begin(ranker);
        self.underway = Some(Underway { writer, kept, epoch, chunks: 0, chunk: Vec::new() });
        (self.since_newest, self.replay_bytes) = (Timer { started: now }, 0);
    }

    /// Hands over the next chunk, if a snapshot is underway. With the last, returns the new fallback.
    pub fn write_chunk(&mut self, bytes: usize, write: impl FnOnce(Entry<'_>)) -> Option<Kept> {
        let Underway { writer, kept, epoch, chunks, chunk } = self.underway.as_mut()?;
        chunk.clear();
        let is_last = writer.next_chunk(chunk, bytes);
        let partials_offset = kept.partials_offset;
        write(Entry::Chunk { partials_offset, epoch: *epoch, index: *chunks, is_last, bytes: chunk });
        *chunks += 1;
        kept.bytes += chunk.len();
        self.newest.replace(self.underway.take_if(|_| is_last)?.kept)
    }
}
