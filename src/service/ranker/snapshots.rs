//! Takes snapshots a few chunks at a time, so that ranking goes on, and says what they make needless.
//!
//! The newest two are kept, with the partials since the older, so that a damaged one has a fallback.

use std::time::Duration;

use super::outbox::Outbox;
use crate::engine::{Ranker, Timestamp};
use crate::service::{Kept, Timer};
use crate::stored::journal::Entry;
use crate::stored::snapshot::Writer;

/// Replaying this much takes a fraction of a second, so a small state is not worth writing sooner.
const REPLAY_BYTES_AT_LEAST: usize = 32 << 20;
/// Other lists' results wait for a transaction, and it is in memory several times over.
const CHUNKS_PER_TRANSACTION: usize = 2;
/// What reading a record costs, in bytes of replay.
const RECORD_OVERHEAD: usize = 512;

pub struct Snapshots {
    newest: Option<Kept>,
    underway: Option<(Writer, Kept)>,
    since_newest: Timer,
    replay_bytes: usize,
    /// The furthest that the journal's end was seen.
    journal_end: i64,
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
        let is_far_behind = self.replay_bytes >= REPLAY_BYTES_AT_LEAST.max(2 * self.newest_bytes());
        self.newest.is_none() || is_old || is_far_behind
    }

    /// `ranker` has reached the position of `outbox`.
    pub fn begin(&mut self, ranker: &mut Ranker, outbox: &mut Outbox<'_>, now: Timestamp) {
        let (partials_offset, epoch) = (outbox.offset, outbox.checkpoint.epoch);
        let kept = Kept { offset: self.journal_end, partials_offset, epoch, ..Kept::default() };
        self.underway = Some((Writer::begin(ranker), kept));
        (self.since_newest, self.replay_bytes) = (Timer { started: now }, 0);
        for partial in &outbox.newest_headers.to_partials() {
            outbox.add_to_journal(Entry::NewestHeader { partial });
        }
    }

    /// As many as suit one transaction. With the last, returns the new fallback.
    pub fn write_chunks(&mut self, outbox: &mut Outbox<'_>) -> Option<Kept> {
        let write = |_| if outbox.transaction.is_full() { None } else { self.write_chunk(outbox) };
        (0..CHUNKS_PER_TRANSACTION).find_map(write)
    }

    pub fn write_chunk(&mut self, outbox: &mut Outbox<'_>) -> Option<Kept> {
        let ((writer, kept), bytes) = (self.underway.as_mut()?, &mut Vec::new());
        let is_last = writer.next_chunk(bytes, outbox.deployment.sizes.chunk_bytes);
        let Kept { partials_offset, epoch, chunks: index, .. } = *kept;
        outbox.add_to_journal(Entry::Chunk { partials_offset, epoch, index, is_last, bytes });
        (kept.chunks, kept.bytes) = (index + 1, kept.bytes + bytes.len());
        self.newest.replace(self.underway.take_if(|_| is_last)?.1)
    }
}
