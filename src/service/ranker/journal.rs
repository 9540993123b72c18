//! Finds the snapshot, and the decisions since, from which a ranker can replay to its position.
//!
//! The journal is read twice, first for its table of contents, so that only the ranker is ever in memory.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use anyhow::Result;

use super::snapshots::Kept;
use crate::engine::Ranker;
use crate::service::newest_headers::NewestHeaders;
use crate::service::{Deployment, List, Logs, RankerId};
use crate::stored::checkpoint::RankerCheckpoint;
use crate::stored::journal::Entry;
use crate::stored::snapshot::Restore;
use crate::stored::{Decision, Unreadable};

/// Each with the offset of its partial and its number.
pub type Decisions = VecDeque<(i64, u32, Decision)>;

/// A table of contents. A writer that died leaves the first chunks of a snapshot, which is no damage.
#[derive(Default)]
pub struct Journal {
    pub has_records: bool,
    /// The newest offset and its metadata, unless a record that may have been a newer one is unreadable.
    pub position: Option<(i64, String)>,
    pub newest_headers: NewestHeaders,
    /// The complete ones, oldest first.
    snapshots: Vec<Snapshot>,
    begun: Option<Snapshot>,
    /// By number.
    decisions: BTreeMap<u32, (i64, Vec<u8>)>,
    trouble: Option<Unreadable>,
}

struct Snapshot {
    kept: Kept,
    epoch: u32,
    chunks: u32,
    /// The offset after its last chunk.
    end: i64,
}

impl Journal {
    pub fn add(&mut self, offset: i64, record: &[u8]) {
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

    /// The newest snapshot that is intact and from which the kept `partials` lead to the committed `offset`.
    pub fn restore(
        &mut self,
        deployment: &Deployment<'_>,
        RankerId { list, index }: RankerId,
        (offset, checkpoint): (i64, &RankerCheckpoint),
        partials: Range<i64>,
        logs: &dyn Logs,
    ) -> Result<(Ranker, Kept, Decisions)> {
        let List { topics, engine, .. } = &deployment.plan.lists[list];
        let (journal, trouble) = (&topics.snapshots, &mut self.trouble);
        for &Snapshot { kept, epoch, end, .. } in self.snapshots.iter().rev() {
            let decisions = (epoch + 1..=checkpoint.epoch).map(|epoch| {
                let (offset, bytes) = self.decisions.get(&epoch)?;
                Some((*offset, epoch, Decision::read(bytes).map_err(|cause| *trouble = Some(cause)).ok()?))
            });
            let leads_there = [partials.start, kept.partials_offset, offset, partials.end].is_sorted();
            let can_replay = leads_there && epoch <= checkpoint.epoch;
            let Some(decisions) = decisions.collect::<Option<_>>().filter(|_| can_replay) else { continue };
            let (mut restore, mut outcome) = (Restore::new(&engine.shape, &checkpoint.origin), Ok(()));
            logs.read(journal, index, kept.offset..end, &mut |_, record| {
                if let (Ok(()), Ok(Entry::Chunk { bytes, .. })) = (&outcome, Entry::read(record)) {
                    outcome = restore.push(bytes);
                }
            })?;
            if let Ok(ranker) =
                outcome.and_then(|()| restore.finish()).map_err(|cause| *trouble = Some(cause))
            {
                if let Some(trouble) = trouble {
                    tracing::warn!(
                        ranker = index,
                        "passed over a record in {journal:?}: {trouble}; restoring without it"
                    );
                }
                return Ok((ranker, kept, decisions));
            }
        }
        let (list, what) = (Some(list), format!("the snapshot of ranker {index} in {journal:?}"));
        Err(anyhow::Error::new(match trouble {
            Some(cause) => {
                deployment.refuse_unreadable(list, &what, cause, "is damaged, and no earlier one is usable")
            }
            None => deployment
                .refuse(list, what + " or the partials after it are gone; both topics need retention.ms=-1"),
        }))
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
