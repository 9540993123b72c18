//! A set of windows, kept as runs.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::windows::{Run, WindowId};

/// The runs ascend and never touch. Most sets are one run, which needs no allocation.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Vec<Run>")]
pub struct WindowSet(#[serde(serialize_with = "<[Run]>::serialize")] SmallVec<[Run; 1]>);

impl From<Vec<Run>> for WindowSet {
    fn from(runs: Vec<Run>) -> Self {
        let mut set = Self::default();
        runs.into_iter().for_each(|run| _ = set.insert(run));
        set
    }
}

impl WindowSet {
    /// Adds `run`, and returns the parts of it that were not in the set.
    pub fn insert(&mut self, run: Run) -> SmallVec<[Run; 2]> {
        let (run, mut added) = (run.from(WindowId::BEFORE_ALL), SmallVec::new());
        if run.is_empty() {
            return added;
        }
        let start = self.0.partition_point(|held| held.last + 1 < run.first);
        let end = self.0.partition_point(|held| held.first <= run.last + 1);
        let (mut rest, mut joined) = (run, run);
        for held in self.0.drain(start..end) {
            added.push(rest.through(held.first - 1));
            rest = rest.from(held.last + 1);
            joined = Run { first: joined.first.min(held.first), last: joined.last.max(held.last) };
        }
        self.0.insert(start, joined);
        added.push(rest);
        added.retain(|part: &mut Run| !part.is_empty());
        added
    }

    pub fn contains(&self, window: WindowId) -> bool {
        let index = self.0.partition_point(|held| held.last < window);
        self.0.get(index).is_some_and(|held| held.first <= window)
    }

    /// Drops the runs that end before `window`.
    pub fn forget_before(&mut self, window: WindowId) {
        let ended = self.0.partition_point(|held| held.last < window);
        self.0.drain(..ended);
    }

    pub fn runs(&self) -> &[Run] {
        &self.0
    }
}
