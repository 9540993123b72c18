//! Reads a ranker's journal, for the snapshot and the decisions from which it can replay to its position.
//!
//! The journal is read twice, first for its table of contents, so that only the ranker is ever in memory.

use std::collections::{BTreeMap, VecDeque};

use anyhow::Result;

use super::logs::Logs;
use super::newest_headers::NewestHeaders;
use crate::engine::{Ranker, Shape};
use crate::stored::checkpoint::RankerCheckpoint;
use crate::stored::journal::Entry;
use crate::stored::snapshot::Restore;
use crate::stored::{Decision, Unreadable};

/// Where a snapshot is kept. Nothing before either offset is needed to restore from it.
#[derive(Clone, Copy, Debug)]
pub struct Kept {
    /// In the journal, no later than its first chunk.
    pub offset: i64,
    pub partials_offset: i64,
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
    /// The complete ones, oldest first.
    snapshots: Vec<Snapshot>,
    begun: Option<Snapshot>,
    /// By number.
    decisions: BTreeMap<u32, (i64, Vec<u8>)>,
}

struct Snapshot {
    kept: Kept,
    epoch: u32,
    chunks: u32,
    /// The offset after its last chunk.
    end: i64,
}

impl<'a> Journal<'a> {
    pub fn read(logs: &dyn Logs, topic: &'a str, partition: u32) -> Result<Self> {
        let mut journal = Self { topic, partition, ..Self::default() };
        let kept = logs.retained_in(topic, partition)?;
        logs.read(topic, partition, kept, &mut |offset, record| journal.add(offset, record))?;
        Ok(journal)
    }

    fn add(&mut self, offset: i64, record: &[u8]) {
        self.has_records = true;
        if let Err(unreadable) = Entry::read(record).and_then(|entry| self.add_entry(offset, entry)) {
            (self.trouble, self.position) = (Some(unreadable), None);
        }
    }

    fn add_entry(&mut self, offset: i64, entry: Entry<'_>) -> Result<(), Unreadable> {
        match entry {
            Entry::Position { partials_offset: at, checkpoint } => {
                self.position = Some((at, checkpoint.into()))
            }
            Entry::NewestHeader { partial } => self.newest_headers.restore(partial)?,
            Entry::Decision { partials_offset, epoch, bytes } => {
                self.decisions.entry(epoch).or_insert((partials_offset, Vec::new())).1.extend(bytes);
            }
            Entry::Chunk { partials_offset, epoch, index, is_last, bytes } => {
                if index == 0 {
                    let kept = Kept { offset, partials_offset, bytes: 0 };
                    self.begun = Some(Snapshot { kept, epoch, chunks: 0, end: offset });
                }
                let follows =
                    |it: &Snapshot| (it.chunks, it.kept.partials_offset) == (index, partials_offset);
                if let Some(mut snapshot) = self.begun.take().filter(follows) {
                    (snapshot.chunks, snapshot.end) = (index + 1, offset + 1);
                    snapshot.kept.bytes += bytes.len();
                    if is_last { self.snapshots.push(snapshot) } else { self.begun = Some(snapshot) }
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
        for &Snapshot { kept, epoch, end, .. } in self.snapshots.iter().rev() {
            let decisions = (epoch + 1..=checkpoint.epoch).map(|epoch| {
                let (offset, bytes) = self.decisions.get(&epoch)?;
                Some((*offset, epoch, Decision::read(bytes).map_err(|it| self.trouble = Some(it)).ok()?))
            });
            let can_replay = can_replay_from(kept.partials_offset) && epoch <= checkpoint.epoch;
            let Some(decisions) = decisions.collect::<Option<_>>().filter(|_| can_replay) else { continue };
            let (mut restore, mut outcome) = (Restore::new(shape, &checkpoint.origin), Ok(()));
            logs.read(self.topic, self.partition, kept.offset..end, &mut |_, record| {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_abandoned_snapshot_is_passed_over_and_a_damaged_one_is_noticed() {
        let chunks = [(1, 0, false), (1, 1, true), (5, 0, false), (9, 0, true), (9, 0, true)];
        let found_with = |damaged_offset| {
            let mut journal = Journal::default();
            for (offset, (partials_offset, index, is_last)) in (0..).zip(chunks) {
                let mut record = Vec::new();
                Entry::Chunk { partials_offset, epoch: 0, index, is_last, bytes: b"a" }.write(&mut record);
                record[3] ^= u8::from(Some(offset) == damaged_offset);
                journal.add(offset, &record);
            }
            (Vec::from_iter(journal.snapshots.iter().map(|it| it.kept.offset..it.end)), journal.trouble)
        };
        assert_eq!(found_with(None), (vec![0..2, 3..4, 4..5], None));
        assert_eq!(found_with(Some(1)), (vec![3..4, 4..5], Some(Unreadable::Damaged)));
    }
}
