//! The two stages of one list, for a caller that joins them in memory.

use std::collections::VecDeque;
use std::ops::Range;

use super::budget::Allowance;
use super::counter::{Counter, Sealer};
use super::dictionary::Dictionary;
use super::partial::{CounterState, Header, Partial};
use super::ranker::Ranker;
use super::records::Output;
use super::settings::{Rules, Settings};

/// Partials, with the row that caused each of their steps.
pub type Sealed = Vec<(Partial, Vec<u32>)>;

/// One counter serves all partitions in turn, so each of thousands costs only its few bytes of state.
#[derive(Debug)]
pub struct CounterStage {
    pub counter: Counter,
    /// Of each partition, when its last turn ended.
    states: Vec<CounterState>,
    partition: u32,
    views: u64,
}

impl CounterStage {
    /// The partitions of all sources are numbered through, as if they were those of one nameless topic.
    pub fn new(settings: &Settings, partitions: usize) -> Self {
        let counter = Counter::new(settings, 1, CounterState::default());
        Self { counter, states: vec![CounterState::default(); partitions], partition: 0, views: 0 }
    }

    /// Makes the counter, which must be sealed, that of this partition.
    pub fn turn_to(&mut self, partition: u32) {
        self.states[std::mem::replace(&mut self.partition, partition) as usize] = self.counter.state();
        self.counter.resume(self.states[partition as usize]);
    }

    /// `offsets` are those of the rows since the last seal.
    pub fn seal(&mut self, offsets: Range<i64>, dictionary: &Dictionary, sealer: &mut Sealer) -> Sealed {
        let (partition, partitions, mut sealed) = (self.partition, self.states.len() as u32, Sealed::new());
        if !self.counter.is_empty() {
            let header = Header { partition, partitions, offsets, ..Header::default() };
            self.counter
                .seal(&header, dictionary, sealer, |_, partial, causes| sealed.push((partial, causes)));
        }
        self.views += sealed.iter().map(|(partial, _)| partial.views()).sum::<u64>();
        sealed
    }

    /// How many views have been counted and sealed.
    pub fn views(&self) -> u64 {
        self.views
    }
}

/// A ranker that makes its own cuts, and stores nothing.
#[derive(Debug)]
pub struct RankerStage {
    pub ranker: Ranker,
    pub allowance: Allowance,
    waiting: VecDeque<(Partial, Vec<u32>)>,
    /// The next of the first of them.
    step: u32,
}

impl RankerStage {
    pub fn new(settings: &Settings) -> Self {
        let ranker = Ranker::new(&settings.shape, &offline(&settings.rules));
        Self { ranker, allowance: Allowance::new(settings), waiting: VecDeque::new(), step: 0 }
    }

    pub fn take(&mut self, sealed: Sealed) {
        self.waiting.extend(sealed);
    }

    /// Gives the results of the rows that it has taken, up to and including this one.
    pub fn rank_through(&mut self, row: u32, mut read: impl FnMut(Output<'_>)) {
        while let Some((partial, causes)) = self.waiting.front() {
            while self.step < Ranker::steps(partial) {
                let cause = self.step.checked_sub(1).and_then(|index| causes.get(index as usize));
                if cause.is_some_and(|&cause| cause > row) {
                    return;
                }
                self.ranker.begin(partial, self.step);
                loop {
                    while let Some(results) = self.ranker.poll(partial) {
                        results.iter().for_each(&mut read);
                    }
                    let Some(cut) = self.ranker.choose_cut(&mut self.allowance, self.step == 0) else {
                        break;
                    };
                    self.ranker.cut(cut);
                }
                self.step += 1;
            }
            self.waiting.pop_front();
            self.step = 0;
        }
    }

    /// Once all that it has taken is ranked.
    pub fn change_rules(&mut self, rules: &Rules) {
        self.ranker.change_rules(&offline(rules));
    }
}

fn offline(rules: &Rules) -> Rules {
    Rules { topics: Vec::new(), skips_replaced: false, history: None, ..rules.clone() }
}
