//! Reads a ranker's journal, for the snapshot and the decisions from which it can replay to its position.
//!
//! The journal is read twice, first for its table of contents, so that only the ranker is ever in memory.

use std::collections::{BTreeMap, VecDeque};

use anyhow::Result;

use super::Logs;
use super::newest_headers::NewestHeaders;
use crate::engine::{Ranker, Shape};
use crate::mark::mark;
use crate::stored::checkpoint::RankerCheckpoint;
use crate::stored::journal::Entry;
use crate::stored::snapshot::Restore;
use crate::stored::{Decision, Unreadable, partial};

/// Where a snapshot is kept. Nothing before either offset is needed to restore from it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Kept {
    /// In the journal, no later than its first chunk.
    pub offset: i64,
    pub partials_offset: i64,
    /// How many decisions it reflects.
    pub epoch: u32,
    pub chunks: u32,
    pub bytes: usize,
}

/// Each with the offset of its partial and its number.
pub type Decisions = VecDeque<(i64, u32, Decision)>;

/// A table of contents. A writer that died leaves the first chunks of a snapshot, which is no damage.
#[derive(Default)]
pub struct Journal<'a> {
    topic: &'a str,
    partition: u32,
    pub has_records: bool,
    /// The newest offset and its metadata, unless a record that may have been a newer one is unreadable.
    pub position: Option<(i64, String)>,
    pub newest_headers: NewestHeaders,
    /// Why a record was passed over, if one was.
    pub trouble: Option<Unreadable>,
    /// The complete ones, oldest first, each with the offset of its last chunk.
    pub snapshots: Vec<(Kept, i64)>,
    begun: Option<Kept>,
    /// By number.
    decisions: BTreeMap<u32, (i64, Vec<u8>)>,
}

impl<'a> Journal<'a> {
    pub fn read(logs: &dyn Logs, topic: &'a str, partition: u32) -> Result<Self> {
        let mut journal = Self { topic, partition, ..Self::default() };
        let kept = logs.retained_in(topic, partition)?;
        logs.read(topic, partition, kept, &mut |offset, record| {
            journal.has_records = true;
            if let Err(unreadable) = journal.add(offset, record) {
                (journal.trouble, journal.position) = (Some(unreadable), None);
            }
        })?;
        Ok(journal)
    }

    fn add(&mut self, offset: i64, record: &[u8]) -> Result<(), Unreadable> {
        match Entry::read(record)? {
            Entry::Position { partials_offset: at, checkpoint } => {
                self.position = Some((at, checkpoint.into()))
            }
            Entry::NewestHeader { partial } => self.newest_headers.note(partial::read(partial)?.header),
            Entry::Decision { partials_offset, epoch, bytes } => {
                self.decisions.entry(epoch).or_insert((partials_offset, Vec::new())).1.extend(bytes);
            }
            Entry::Chunk { partials_offset, epoch, index, is_last, bytes } => {
                let first = Kept { offset, partials_offset, epoch, ..Kept::default() };
                if index == 0 && self.begun.replace(first).is_some() {
                    mark!("a snapshot was abandoned");
                }
                let follows = |it: &Kept| (it.chunks, it.partials_offset) == (index, partials_offset);
                if let Some(kept) = self.begun.take().filter(follows) {
                    let kept = Kept { chunks: index + 1, bytes: kept.bytes + bytes.len(), ..kept };
                    if is_last { self.snapshots.push((kept, offset)) } else { self.begun = Some(kept) }
                }
            }
        }
        Ok(())
    }

    /// From the newest snapshot that is intact, and that is of an offset of the partials which `can_replay_from`.
    pub fn restore(
        &mut self,
        logs: &dyn Logs,
        shape: &Shape,
        checkpoint: &RankerCheckpoint,
        can_replay_from: impl Fn(i64) -> bool,
    ) -> Result<Option<(Ranker, Kept, Decisions)>> {
        for &(kept @ Kept { epoch, .. }, last) in self.snapshots.iter().rev() {
            let decisions = (epoch + 1..=checkpoint.epoch).map(|epoch| {
                let (offset, bytes) = self.decisions.get(&epoch)?;
                Some((*offset, epoch, Decision::read(bytes).map_err(|it| self.trouble = Some(it)).ok()?))
            });
            let can_replay = can_replay_from(kept.partials_offset) && epoch <= checkpoint.epoch;
            let Some(decisions) = decisions.collect::<Option<_>>().filter(|_| can_replay) else { continue };
            let (mut restore, mut outcome) = (Restore::new(shape, &checkpoint.origin), Ok(()));
            logs.read(self.topic, self.partition, kept.offset..last + 1, &mut |_, record| {
                if let (Ok(()), Ok(Entry::Chunk { bytes, .. })) = (&outcome, Entry::read(record)) {
                    outcome = restore.push(bytes);
                }
            })?;
            match outcome.and_then(|()| restore.finish()) {
                Ok(ranker) => return Ok(Some((ranker, kept, decisions))),
                Err(unreadable) => self.trouble = Some(unreadable),
            }
        }
        Ok(None)
    }
}
