//! What an instance knows of the whole deployment. It is always a little out of date.

use std::collections::BTreeMap;

use super::RankerId;
use crate::engine::{Span, Timestamp};
use crate::stored::checkpoint::RankerCheckpoint;

/// An older end of a partition is no proof that nothing has come since.
const FRESH_FOR: Span = Span::seconds(2);
/// For each input partition. Live traffic adds this many in a minute or two.
const UNRANKED_OFFSETS_BEFORE_REST: i64 = 1000;

#[derive(Clone, Debug, Default)]
pub struct Outlook {
    /// When the ends were asked for.
    pub asked_at: Option<Timestamp>,
    /// The high watermarks, by input topic and partition.
    pub input_ends: BTreeMap<String, Vec<i64>>,
    /// Each input topic's ID, which is no older than its ends.
    pub input_ids: BTreeMap<String, Option<u32>>,
    /// By list and ranker.
    pub rankers: Vec<Vec<RankerOutlook>>,
    /// The lists whose partials this instance could not write, and when it will try again.
    pub unwritable_until: BTreeMap<usize, Timestamp>,
}

#[derive(Clone, Debug, Default)]
pub struct RankerOutlook {
    pub partials_end: Option<i64>,
    pub journal_end: Option<i64>,
    pub committed: Option<(i64, RankerCheckpoint)>,
    /// Where the partials ended when the ranker last moved on.
    end_at_last_move: i64,
}

impl Outlook {
    /// Knows nothing yet of lists with so many rankers.
    pub fn new(rankers: impl Iterator<Item = u32>) -> Self {
        let rankers = rankers.map(|count| vec![RankerOutlook::default(); count as usize]).collect();
        Self { rankers, ..Self::default() }
    }

    pub fn is_fresh(&self, now: Timestamp) -> bool {
        self.asked_at.is_some_and(|at| now - at < FRESH_FOR)
    }

    pub fn ranker(&self, id: RankerId) -> &RankerOutlook {
        &self.rankers[id.list][id.index as usize]
    }

    pub fn input_end(&self, topic: &str, partition: u32) -> Option<i64> {
        self.input_ends.get(topic)?.get(partition as usize).copied()
    }

    /// How many partitions the whole input has, and at least one.
    pub fn input_partitions(&self) -> usize {
        self.input_ends.values().map(Vec::len).sum::<usize>().max(1)
    }

    /// That of the list's first ranker, whose origin counts. `None` while the list is not to be counted:
    /// until it has begun, and while it rests or is unwritable.
    pub fn checkpoint(&self, list: usize) -> Option<&RankerCheckpoint> {
        let is_counted = !self.is_resting(list) && !self.unwritable_until.contains_key(&list);
        self.checkpoints(list).next().flatten().filter(|_| is_counted)
    }

    /// Whether a ranker of the list stands still while its partials pile up. It gets no more until it moves
    /// again, and then the list catches up from the input.
    pub fn is_resting(&self, list: usize) -> bool {
        let most = UNRANKED_OFFSETS_BEFORE_REST * self.input_partitions() as i64;
        let piled_up = |ranker: &RankerOutlook| ranker.partials_end.unwrap_or(0) - ranker.end_at_last_move;
        self.rankers[list].iter().any(|ranker| ranker.committed.is_some() && piled_up(ranker) > most)
    }

    /// That of each list, while it is to be counted.
    pub fn lives(&self) -> impl Iterator<Item = Option<u32>> {
        (0..self.rankers.len()).map(|list| Some(self.checkpoint(list)?.origin.life))
    }

    pub fn checkpoints(&self, list: usize) -> impl Iterator<Item = Option<&RankerCheckpoint>> + Clone {
        self.rankers[list].iter().map(|ranker| ranker.committed.as_ref().map(|(_, checkpoint)| checkpoint))
    }

    /// The lowest that the list's rankers have committed.
    pub fn watermark(&self, list: usize) -> Timestamp {
        let watermarks = self.checkpoints(list).map(|checkpoint| Some(checkpoint?.watermark));
        watermarks.min().flatten().unwrap_or(Timestamp::BEFORE_ALL)
    }

    /// News of one commit can overtake that of an earlier one.
    pub fn note_commit(&mut self, id: RankerId, offset: i64, checkpoint: RankerCheckpoint) {
        let (ranker, news) = (&mut self.rankers[id.list][id.index as usize], (offset, checkpoint));
        let position = |(offset, at): &(i64, RankerCheckpoint)| (*offset, at.epoch, at.sent);
        let is_stale = |known: &(_, RankerCheckpoint)| {
            *known == news || (known.1.origin.life == news.1.origin.life && position(known) > position(&news))
        };
        if !ranker.committed.as_ref().is_some_and(is_stale) {
            (ranker.committed, ranker.end_at_last_move) = (Some(news), ranker.partials_end.unwrap_or(offset));
        }
    }
}
