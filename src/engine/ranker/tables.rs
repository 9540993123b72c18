//! A ranker's series, which all groups share and which move together.

use std::ops::Index;

use serde::{Deserialize, Serialize};

use super::groups::GroupId;
use super::pages::PageId;
use super::series::{Edge, Series};
use super::tally::{Change, Tally, total_after};
use crate::engine::windows::{Run, WindowId};

/// What a series counts. One that a list does not use stays empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Measure {
    Views,
    Visitors,
    /// The views again, one window length later, for ranking by growth.
    PreviousViews,
    PreviousVisitors,
    Sum,
    /// The part of a page's views and sum that its group has counted under another key.
    RepeatedViews,
    RepeatedSum,
    /// The only one whose ids are groups. A group's other totals are sums over its pages.
    GroupVisitors,
}

impl Measure {
    pub const ALL: [Self; 8] = {
        use Measure::*;
        [Views, Visitors, PreviousViews, PreviousVisitors, Sum, RepeatedViews, RepeatedSum, GroupVisitors]
    };
    pub const OF_PAGES: &[Self] = Self::ALL.split_at(Self::GroupVisitors as usize).0;
}

pub struct Tables {
    series: [Series; Measure::ALL.len()],
    /// The window that the series' tables hold.
    pub cursor: WindowId,
    /// All the views in it.
    views_at_cursor: u64,
    tally: Tally,
}

/// Each series' counts, by id, in one window; or by window, for one page and its group.
#[derive(Clone, Copy)]
pub struct Counts<'a>(pub [&'a [u64]; Measure::ALL.len()]);

impl Counts<'_> {
    pub fn get(&self, measure: Measure, index: usize) -> u64 {
        self.0[measure as usize].get(index).copied().unwrap_or(0)
    }
}

impl Index<Measure> for Tables {
    type Output = Series;

    fn index(&self, measure: Measure) -> &Series {
        &self.series[measure as usize]
    }
}

impl Tables {
    pub fn new(cursor: WindowId) -> Self {
        Self { series: Default::default(), cursor, views_at_cursor: 0, tally: Tally::default() }
    }

    pub fn add(&mut self, measure: Measure, run: Run, counts: &[Change]) {
        self.series[measure as usize].add(run, counts, self.cursor, &mut self.tally);
        if measure == Measure::Views && (run.first..=run.last).contains(&self.cursor) {
            self.views_at_cursor = total_after(self.views_at_cursor, counts);
        }
    }

    /// For a restore, which ends with `derive`.
    pub fn file(&mut self, measure: Measure, edge: Edge, window: WindowId, counts: &[Change]) {
        let series = &mut self.series[measure as usize];
        series.file(edge, window, counts, &mut self.tally);
        series.tidy_before(WindowId::AFTER_ALL, &mut self.tally);
    }

    pub fn derive(&mut self) {
        self.series.iter_mut().for_each(|series| series.derive(self.cursor));
    }

    pub fn at_cursor(&self) -> Counts<'_> {
        Counts(self.series.each_ref().map(|series| &series.table[..]))
    }

    /// Shows `read` the counts of a window that is not the cursor's.
    pub fn with_window<T>(&self, window: WindowId, read: impl FnOnce(Counts<'_>) -> T) -> T {
        let tables = self.series.each_ref().map(|series| series.table_of(window, self.cursor));
        read(Counts(tables.each_ref().map(Vec::as_slice)))
    }

    /// Shows `read` the counts of one page and its group in each of a run of fired windows.
    pub fn with_page(&self, page: PageId, group: GroupId, run: Run, read: impl FnOnce(Counts<'_>)) {
        let id = |measure| if measure == Measure::GroupVisitors { group.0 } else { page.0 };
        let counts = Measure::ALL.map(|measure| self[measure].counts_of(id(measure), run));
        read(Counts(counts.each_ref().map(|counts| &counts[..])))
    }

    /// The next window that has views or differs from the one before it, so a gap of any length is one step.
    pub fn next_window(&self) -> WindowId {
        if self.views_at_cursor > 0 {
            return self.cursor + 1;
        }
        let changes = self.series.iter().filter_map(|series| series.next_change(self.cursor));
        changes.fold(WindowId::AFTER_ALL, Ord::min)
    }

    /// Moves the cursor to `next_window`. Views of this window and its `per_record - 1` successors are all in.
    pub fn slide(&mut self, window: WindowId, per_record: i64) {
        self.cursor = window;
        for series in &mut self.series {
            series.slide(window, &mut self.tally);
            series.tidy_before(window + per_record, &mut self.tally);
        }
        self.views_at_cursor = total_after(self.views_at_cursor, self[Measure::Views].changes(window));
    }

    pub fn rewind(&mut self, to: WindowId) {
        self.series.iter_mut().for_each(|series| series.rewind(self.cursor, to));
        self.cursor = to;
        self.views_at_cursor = self[Measure::Views].table.iter().copied().fold(0, u64::wrapping_add);
    }

    /// `left` is told of each page whose views are forgotten.
    pub fn forget_before(&mut self, window: WindowId, mut left: impl FnMut(PageId)) {
        for (measure, series) in Measure::ALL.into_iter().zip(&mut self.series) {
            match measure {
                Measure::Views | Measure::PreviousViews => {
                    series.forget_before(window, |id| left(PageId(id)))
                }
                _ => series.forget_before(window, |_| {}),
            }
        }
    }

    /// Gives these series' counts other ids, or drops them. A rewind must follow.
    pub fn rewrite(&mut self, measures: &[Measure], new_id: impl Fn(u32) -> Option<u32>) {
        self.tally = Tally::default();
        for &measure in measures {
            self.series[measure as usize].rewrite(&new_id, self.cursor, &mut self.tally);
        }
    }

    /// The last window that has views.
    pub fn newest_window(&self) -> WindowId {
        self[Measure::Views].slices(Edge::Last).keys().next_back().copied().unwrap_or(WindowId::BEFORE_ALL)
    }

    pub fn bytes(&self) -> usize {
        self.series.iter().map(Series::bytes).sum()
    }
}
