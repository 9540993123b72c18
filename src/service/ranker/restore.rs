//! Finds the snapshot, and the decisions since, from which a ranker can replay to its position.
//!
//! The journal is read twice, first for its table of contents, so that only the ranker is ever in memory.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use anyhow::Result;

use super::snapshots::Kept;
use crate::engine::{Ranker, Timestamp, Windows};
use crate::service::deployment::{Deployment, RankerId};
use crate::service::logs::Logs;
use crate::service::newest_headers::NewestHeaders;
use crate::service::plan::{DEFAULT_LIST, List, StartFrom};
use crate::service::transaction::Committed;
use crate::stored::checkpoint::{Freshness, Origin, RankerCheckpoint, id_of};
use crate::stored::journal::Entry;
use crate::stored::{self, Decision, Unreadable};

pub struct Restored {
    pub ranker: Ranker,
    /// `None` for a ranker that is new.
    pub snapshot: Option<Kept>,
    /// Those since the snapshot, each with the offset of its partial and its number.
    pub decisions: VecDeque<(i64, u32, Decision)>,
    pub newest_headers: NewestHeaders,
    pub offset: i64,
    pub checkpoint: RankerCheckpoint,
}

/// `new_life` is used if the list has none yet. It is not 0.
pub fn restore(
    deployment: &Deployment<'_>,
    id: RankerId,
    committed: Option<Committed>,
    new_life: u32,
    logs: &dyn Logs,
    now: Timestamp,
) -> Result<Restored> {
    let (list, owner) = (&deployment.plan.lists[id.list], deployment.owner(Some(id.list)));
    let (journal, index) = (&list.topics.snapshots, id.index);
    let retained = |topic| anyhow::Ok(logs.retained(topic)?.get(index as usize).cloned().unwrap_or_default());
    let mut contents = Contents::default();
    logs.read(journal, index, retained(journal)?, &mut |offset, record| contents.add(offset, record))?;
    let partials = retained(&list.topics.partials)?;

    let copy = contents.position.take().map(|(offset, metadata)| Committed {
        topic: list.topics.partials.clone(),
        partition: index,
        offset,
        metadata,
    });
    let Some(committed) = committed.or(copy) else {
        // The first snapshot commits with the first offset.
        if contents.has_records {
            let cause = format!(
                "the offset of ranker {index} has expired or was deleted, and {journal:?} has no copy"
            );
            return Err(owner.refuse(cause).into());
        }
        return begin(deployment, id, new_life, partials, logs, now);
    };
    let checkpoint = deployment.ranker_checkpoint(id.list, &committed)?;
    let mut trouble = contents.trouble.take();
    for snapshot in contents.snapshots.iter().rev() {
        let decisions = (snapshot.epoch + 1..=checkpoint.epoch).map(|epoch| {
            let (offset, bytes) = contents.decisions.get(&epoch)?;
            Some((*offset, epoch, Decision::read(bytes).map_err(|cause| trouble = Some(cause)).ok()?))
        });
        let can_replay = snapshot.epoch <= checkpoint.epoch
            && (partials.start..=committed.offset).contains(&snapshot.kept.partials_offset)
            && committed.offset <= partials.end;
        let Some(decisions) = decisions.collect::<Option<_>>().filter(|_| can_replay) else { continue };
        match load(list, index, snapshot, &checkpoint.origin, logs)? {
            Ok(ranker) => {
                if let Some(trouble) = trouble {
                    tracing::warn!(
                        ranker = index,
                        "passed over a record in {journal:?}: {trouble}; restoring without it"
                    );
                }
                let (snapshot, newest_headers, offset) =
                    (Some(snapshot.kept), contents.newest_headers, committed.offset);
                return Ok(Restored { ranker, snapshot, decisions, newest_headers, offset, checkpoint });
            }
            Err(unreadable) => trouble = Some(unreadable),
        }
    }
    let what = format!("the snapshot of ranker {index} in {journal:?}");
    Err(match trouble {
        Some(Unreadable::Damaged) => owner.refuse(format!("{what} is damaged, and no earlier one is usable")),
        Some(newer) => deployment.unreadable(Some(id.list), what, &newer),
        None => owner
            .refuse(format!("{what} or the partials after it are gone; both topics need retention.ms=-1")),
    }
    .into())
}

fn load(
    list: &List,
    index: u32,
    snapshot: &Snapshot,
    origin: &Origin,
    logs: &dyn Logs,
) -> Result<Result<Ranker, Unreadable>> {
    let (mut restore, mut outcome) = (stored::snapshot::Restore::new(&list.engine.shape, origin), Ok(()));
    logs.read(&list.topics.snapshots, index, snapshot.kept.offset..snapshot.end, &mut |_, record| {
        if let (Ok(()), Ok(Entry::Chunk { bytes, .. })) = (&outcome, Entry::read(record)) {
            outcome = restore.push(bytes);
        }
    })?;
    Ok(outcome.and_then(|()| restore.finish()))
}

fn begin(
    deployment: &Deployment<'_>,
    id: RankerId,
    life: u32,
    partials: Range<i64>,
    logs: &dyn Logs,
    now: Timestamp,
) -> Result<Restored> {
    let (plan, is_added) = (deployment.plan, !deployment.is_new);
    let list = &plan.lists[id.list];
    let inputs = plan.inputs.iter().map(|topic| Ok((id_of(topic), logs.retained(topic)?.len() as u32)));
    let since = match list.start_from {
        Some(StartFrom::Earliest) => None,
        Some(StartFrom::Latest) => Some(now),
        Some(StartFrom::Time(time)) => Some(time),
        None => is_added.then(|| start_of_current_window(list, now)),
    };
    let origin = match &deployment.counters_origin {
        Some(counters) if list.name == DEFAULT_LIST && !partials.is_empty() => counters.origin.clone(),
        _ => Origin::new(
            life,
            since,
            list.start_from == Some(StartFrom::Latest),
            inputs.collect::<Result<_>>()?,
        ),
    };
    let checkpoint = RankerCheckpoint {
        settings: deployment.layouts[id.list].settings.clone(),
        sent: None,
        epoch: 0,
        watermark: Timestamp::BEFORE_ALL,
        origin,
        freshness: Freshness { is_behind_others: is_added, ..Freshness::default() },
    };
    let ranker = Ranker::new(&list.engine.shape, &list.engine.rules);
    Ok(Restored {
        ranker,
        snapshot: None,
        decisions: VecDeque::new(),
        newest_headers: NewestHeaders::default(),
        offset: partials.start,
        checkpoint,
    })
}

/// From where the window that readers are shown is whole, and so is the one that growth compares it with.
fn start_of_current_window(list: &List, now: Timestamp) -> Timestamp {
    let (windows, watermark) = (list.engine.shape.windows, now - list.engine.delay);
    let current = match windows {
        Windows::Sliding { .. } => windows.last_ended(watermark),
        Windows::Calendar { .. } => windows.last_started(watermark),
    };
    windows.start(current - if list.engine.rules.rank_by.is_growth() { windows.per_record() } else { 0 })
}

struct Snapshot {
    kept: Kept,
    epoch: u32,
    chunks: u32,
    /// The offset after its last chunk.
    end: i64,
}

/// A writer that died leaves the first chunks of a snapshot, which is no damage.
#[derive(Default)]
struct Contents {
    /// The complete ones, oldest first.
    snapshots: Vec<Snapshot>,
    begun: Option<Snapshot>,
    /// By number.
    decisions: BTreeMap<u32, (i64, Vec<u8>)>,
    /// The newest, unless a record that may have been a newer one is unreadable.
    position: Option<(i64, String)>,
    newest_headers: NewestHeaders,
    has_records: bool,
    trouble: Option<Unreadable>,
}

impl Contents {
    fn add(&mut self, offset: i64, record: &[u8]) {
        self.has_records = true;
        let added = Entry::read(record).and_then(|entry| self.add_entry(offset, entry));
        if let Err(unreadable) = added {
            (self.trouble, self.position) = (Some(unreadable), None);
        }
    }

    fn add_entry(&mut self, offset: i64, entry: Entry<'_>) -> Result<(), Unreadable> {
        match entry {
            Entry::Position { partials_offset, checkpoint } => {
                self.position = Some((partials_offset, checkpoint.into()))
            }
            Entry::NewestHeader { partial } => self.newest_headers.restore(partial)?,
            Entry::Decision { partials_offset, epoch, bytes } => {
                self.decisions
                    .entry(epoch)
                    .or_insert((partials_offset, Vec::new()))
                    .1
                    .extend_from_slice(bytes);
            }
            Entry::Chunk { partials_offset, epoch, index, is_last, bytes } => {
                if index == 0 {
                    let kept = Kept { offset, partials_offset, bytes: 0 };
                    self.begun = Some(Snapshot { kept, epoch, chunks: 0, end: offset });
                }
                let follows =
                    |begun: &Snapshot| (begun.chunks, begun.kept.partials_offset) == (index, partials_offset);
                if let Some(mut snapshot) = self.begun.take().filter(follows) {
                    (snapshot.chunks, snapshot.end) = (index + 1, offset + 1);
                    snapshot.kept.bytes += bytes.len();
                    if is_last { self.snapshots.push(snapshot) } else { self.begun = Some(snapshot) }
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chunk(partials_offset: i64, index: u32, is_last: bool) -> Vec<u8> {
        let mut record = Vec::new();
        Entry::Chunk { partials_offset, epoch: 0, index, is_last, bytes: b"a" }.write(&mut record);
        record
    }

    fn snapshots(records: &[Vec<u8>]) -> (Vec<Range<i64>>, Option<Unreadable>) {
        let mut contents = Contents::default();
        (0..).zip(records).for_each(|(offset, record)| contents.add(offset, record));
        (contents.snapshots.iter().map(|found| found.kept.offset..found.end).collect(), contents.trouble)
    }

    #[test]
    fn an_abandoned_snapshot_is_passed_over_and_a_damaged_one_is_noticed() {
        let mut records = vec![
            chunk(1, 0, false),
            chunk(1, 1, true),
            chunk(5, 0, false),
            chunk(9, 0, true),
            chunk(9, 0, true),
        ];
        assert_eq!(snapshots(&records), (vec![0..2, 3..4, 4..5], None));

        records[1][3] ^= 1;
        assert_eq!(snapshots(&records), (vec![3..4, 4..5], Some(Unreadable::Damaged)));
    }
}
