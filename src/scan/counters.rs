//! Every list's counter, and the account of what they were given.

use std::ops::Range;

use super::consumer::{Fact, FoundBatch};
use super::summary::Summary;
use crate::counting::{self, Miss, Outcome, SetAside};
use crate::engine::{Counter, CounterState, Dictionary, Header, Sealed, Sealer, Settings};
use crate::view;

/// More would hardly sum better.
const UNSEALED_ROWS: u32 = 192 << 10;

/// All counters get the same rows, and are sealed together. One serves all partitions in turn, so each of thousands
/// costs only its few bytes of state. To a ranker they are the partitions of one nameless topic.
pub struct Counters {
    pub lists: Vec<Counter>,
    pub summary: Summary,
    /// By partition and list, when its last turn ended.
    states: Vec<Vec<CounterState>>,
    sealer: Sealer,
    unsealed_bytes: usize,
    partition: u32,
    /// Of the rows since the last seal.
    offsets: Range<i64>,
}

impl Counters {
    pub fn new(view: &view::Settings, lists: &[Settings], partitions: usize) -> Self {
        let unsealed_bytes = lists[0].memory.unsealed_bytes();
        Self {
            lists: lists.iter().map(|list| Counter::new(list, 1, CounterState::default())).collect(),
            summary: Summary::new(view),
            states: vec![vec![CounterState::default(); lists.len()]; partitions],
            sealer: Sealer::new(unsealed_bytes / 2),
            unsealed_bytes,
            partition: 0,
            offsets: 0..0,
        }
    }

    /// Whether they must be sealed before they get anything of this partition.
    pub fn must_be_sealed(&self, partition: u32) -> bool {
        partition != self.partition
            || self.lists[0].rows() >= UNSEALED_ROWS
            || self.lists.iter().map(Counter::bytes_held).sum::<usize>() >= self.unsealed_bytes
    }

    /// The counters, as those of this partition.
    pub fn of(&mut self, partition: u32) -> &mut [Counter] {
        let before = std::mem::replace(&mut self.partition, partition);
        for (list, counter) in self.lists.iter_mut().enumerate().filter(|_| before != partition) {
            self.states[before as usize][list] = counter.state();
            counter.resume(self.states[partition as usize][list]);
        }
        &mut self.lists
    }

    /// Counts the batch as the service would, takes note of it, and returns each row's outcome.
    pub fn count(
        &mut self,
        batch: &FoundBatch<'_>,
        mut set_aside: impl FnMut(usize, &SetAside<'_>),
    ) -> Vec<Outcome> {
        if let Some(last) = batch.items.len().checked_sub(1) {
            let start =
                if self.offsets.is_empty() { batch.found(0).record.offset } else { self.offsets.start };
            self.offsets = start..batch.found(last).record.offset + 1;
        }
        self.of(batch.partition);
        self.summary.notes += batch.notes;
        self.summary.skipped_lines += batch.skipped_lines;
        let lists = self.lists.iter_mut().enumerate().map(|(list, counter)| (list, counter, 0));
        let (record, mut counts) = (|row| batch.found(row).record.bytes, self.summary.counts);
        let outcomes = counting::count(batch.items, lists, record, &mut counts, |row, outcome, miss| {
            self.summary.explain(&batch.found(row), outcome, &miss);
            if let Miss::SetAside(aside) = miss {
                set_aside(row, &aside);
            }
        });
        self.summary.counts = counts;
        outcomes
    }

    /// They must be sealed.
    pub fn learn(&mut self, partition: u32, fact: Fact) {
        self.of(partition).iter_mut().for_each(|counter| match fact {
            Fact::StartsAt(time) => counter.start_at(time),
            Fact::FirstEventAt(time) => counter.pass(time),
            Fact::Gap => counter.note_gap(),
            Fact::End => counter.finish(),
        });
    }

    /// By list. Each is sealed as it is taken, and all must be.
    pub fn seal(&mut self, dictionary: &Dictionary) -> impl Iterator<Item = Sealed> {
        let (partition, partitions, sealer) = (self.partition, self.states.len() as u32, &mut self.sealer);
        let header = Header { partition, partitions, offsets: self.offsets.clone(), ..Header::default() };
        self.offsets.start = self.offsets.end;
        self.lists.iter_mut().map(move |counter| {
            let mut sealed = Sealed::new();
            if !counter.is_empty() {
                counter
                    .seal(&header, dictionary, sealer, |_, partial, causes| sealed.push((partial, causes)));
            }
            sealed
        })
    }
}
