//! The second stage of one list, for a caller that hands it partials in memory.

use std::collections::VecDeque;

use super::ranker::Ranker;
use super::{Allowance, Output, Partial, Rules, Settings};

/// Partials, with the row that caused each of their steps.
pub type Sealed = Vec<(Partial, Vec<u32>)>;

/// A ranker that makes its own cuts, and stores nothing.
pub struct RankerStage {
    pub ranker: Ranker,
    pub allowance: Allowance,
    /// What it has taken, and not yet ranked.
    pub waiting: VecDeque<(Partial, Vec<u32>)>,
    /// The next of the first of them.
    step: u32,
}

impl RankerStage {
    pub fn new(settings: &Settings) -> Self {
        Self::of(Ranker::new(&settings.shape, &offline(&settings.rules)), settings)
    }

    /// With a ranker that has rules of its own.
    pub fn of(ranker: Ranker, settings: &Settings) -> Self {
        Self { ranker, allowance: Allowance::new(settings), waiting: VecDeque::new(), step: 0 }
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
