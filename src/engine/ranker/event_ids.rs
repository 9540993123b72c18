//! The events that a ranker has counted lately, so that it knows their copies, whichever partition they come from.
//!
//! Each is remembered for a run of periods, which a counter takes from its partition's watermark. A view is a copy
//! if its run meets that of an earlier one, so it does not matter which of the two is read first.

use super::visitors::{VISITOR_BYTES, Visitors, visitor_key};
use crate::engine::partial::{Identified, period_of};
use crate::engine::prefetch::LOOK_AHEAD;
use crate::engine::time::Timestamp;
use crate::engine::windows::{Run, WindowId};

#[derive(Debug)]
pub struct EventIds {
    /// As for visitors, with periods in the place of windows.
    pub seen: Visitors,
    /// Earlier periods were given up to make room.
    pub kept_from: WindowId,
    /// No result depends on when a sweep runs.
    swept_at: WindowId,
    periods_per_sweep: i64,
}

impl EventIds {
    pub fn new(kept_from: WindowId) -> Self {
        Self { seen: Visitors::default(), kept_from, swept_at: WindowId::BEFORE_ALL, periods_per_sweep: 1 }
    }

    pub fn bytes(&self) -> usize {
        VISITOR_BYTES * self.seen.len()
    }

    /// Remembers views in `run` for `periods`, and tells `each` of the copies, with their places.
    ///
    /// A view that was late for some of its `per_record` windows may be read before its punctual original. So
    /// with a copy come the windows of `run` that still lack the view.
    pub fn meet(
        &mut self,
        views: &[Identified],
        (run, per_record): (Run, i64),
        periods: Run,
        watermark: Timestamp,
        mut each: impl FnMut(usize, Run),
    ) {
        self.periods_per_sweep = (periods.last.0 - periods.first.0) / 2 + 1;
        let first = self.first_needed(watermark);
        let periods = periods.from(first);
        let missed = run.first.0 - (run.last.0 - per_record + 1);
        for (index, view) in views.iter().enumerate().filter(|_| Visitors::can_hold(periods)) {
            if index.is_multiple_of(LOOK_AHEAD) {
                views[index..].iter().take(LOOK_AHEAD).for_each(|view| self.seen.prefetch(view.id));
            }
            let is_copy = self.seen.insert(view.id, periods, first)[..] != [periods];
            if is_copy || missed > 0 {
                // How many windows a view has missed is the length of a second entry.
                let (key, mut least) = (visitor_key(view.id, !run.last.0 as u64), None);
                self.seen.each_run(key, |held| {
                    least = least
                        .into_iter()
                        .chain((held.last >= periods.first).then_some(held.last.0 - held.first.0))
                        .min();
                });
                let lacking = run.through(run.first + (least.unwrap_or(0) - missed - 1));
                if !is_copy || !lacking.is_empty() {
                    self.seen.add(key, Run { first: periods.last - missed.max(0), last: periods.last });
                }
                if is_copy {
                    each(index, lacking);
                }
            }
        }
    }

    pub fn follow(&mut self, watermark: Timestamp) {
        if self.first_needed(watermark) >= self.swept_at + self.periods_per_sweep {
            self.sweep(watermark);
        }
    }

    /// Returns how many it has freed.
    pub fn sweep(&mut self, watermark: Timestamp) -> usize {
        let (before, first) = (self.seen.len(), self.first_needed(watermark));
        if std::mem::replace(&mut self.swept_at, first) < first {
            self.seen.sweep(first);
        }
        before - self.seen.len()
    }

    pub fn after_older_half(&self, watermark: Timestamp) -> WindowId {
        self.seen.median_last().into_iter().fold(self.first_needed(watermark), Ord::max) + 1
    }

    fn first_needed(&self, watermark: Timestamp) -> WindowId {
        period_of(watermark).max(self.kept_from)
    }
}
