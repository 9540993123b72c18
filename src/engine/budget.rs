//! How much the rankers of one process may hold.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use super::settings::Settings;
use crate::sync::lock;

/// A ranker tells the others of its size when that has changed by one part in so many of the budget.
const PARTS_UNREPORTED: usize = 1024;

/// Caps for each ranker of a list, besides the budget.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub pages: usize,
    pub groups: usize,
    /// Pairs of a visitor and a page or group.
    pub visitors: usize,
}

impl Limits {
    /// Pages and groups are numbered in 32 bits.
    pub const MOST: usize = 1_000_000_000;
}

/// Bytes of state for all rankers together. A clone is the same budget.
#[derive(Clone, Debug)]
pub struct Budget {
    pub bytes: usize,
    /// What each ranker holds, by a number of its own.
    held: Arc<Mutex<BTreeMap<u64, usize>>>,
}

impl Budget {
    pub fn new(bytes: usize) -> Self {
        Self { bytes, held: Arc::default() }
    }

    /// Whether some tens of megabytes may go on speed.
    pub fn is_ample(&self) -> bool {
        self.bytes >= 512 << 20
    }

    /// For the rows that one thread's counters hold. The more there are, the less often a partial names a page.
    pub fn unsealed_bytes(&self) -> usize {
        if self.is_ample() { 16 << 20 } else { 8 << 20 }
    }
}

/// One ranker's limits, and its part in the budget.
pub struct Allowance {
    pub limits: Limits,
    budget: Budget,
    number: u64,
    reported: usize,
    room: usize,
}

impl Allowance {
    pub fn new(settings: &Settings) -> Self {
        let (budget, mut held) = (settings.memory.clone(), lock(&settings.memory.held));
        let number = held.keys().next_back().map_or(0, |last| last + 1);
        held.insert(number, 0);
        Self { limits: settings.limits, room: budget.bytes, budget, number, reported: 0 }
    }

    /// The most that a ranker which holds `bytes` may keep. It is less only if the total is over the budget,
    /// and then for the largest rankers: they are cut back to one size, at which all fit.
    ///
    /// The answer may be an earlier one, unless `is_news_wanted`.
    pub fn room(&mut self, bytes: usize, is_news_wanted: bool) -> usize {
        let is_known = bytes.abs_diff(self.reported) < self.budget.bytes / PARTS_UNREPORTED;
        if is_news_wanted || !is_known || bytes > self.room {
            let mut held = lock(&self.budget.held);
            held.insert(self.number, bytes);
            let mut sizes: Vec<_> = held.values().copied().collect();
            let unused = self.budget.bytes.saturating_sub(sizes.iter().sum::<usize>() - bytes);
            sizes.sort_unstable();
            let (mut left, mut level) = (self.budget.bytes, 0);
            for (smaller, &size) in sizes.iter().enumerate() {
                level = left / (sizes.len() - smaller);
                left -= size.min(level);
            }
            (self.reported, self.room) = (bytes, if bytes <= unused { unused } else { level });
        }
        self.room
    }
}

impl Drop for Allowance {
    fn drop(&mut self) {
        lock(&self.budget.held).remove(&self.number);
    }
}
