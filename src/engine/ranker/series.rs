//! One count per id and window, kept as what enters and what leaves.
//!
//! A count that spans a run of windows enters at the first and leaves after the last, so neither adding it nor
//! sliding over it costs more for a longer run. Take windows of two slices, and these views:
//!
//! ```text
//! slice 1: a a b      slice 2: b c      slice 3: a b
//!
//! window   leaves      enters      difference    table
//! 1                    a+2 b+1     a+2 b+1       a=2 b=1
//! 2                    b+1 c+1     b+1 c+1       a=2 b=2 c=1
//! 3        a-2 b-1     a+1 b+1     a-1           a=1 b=2 c=1
//! ```
//!
//! There is one table, for the window at the *cursor*. In the last step `b` leaves and enters alike, so nothing
//! has to look at it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Excluded, Unbounded};

use serde::{Deserialize, Serialize};
use smallvec::{SmallVec, smallvec};

use super::difference::Difference;
use super::slice::Slice;
use super::tally::{Change, Tally, total_after};
use crate::engine::windows::{Run, WindowId};

/// What a slice and a difference take in their maps, without their counts.
const SLICE_BYTES: usize = 112;
const DIFFERENCE_BYTES: usize = 224;

/// Which end of its run a count is filed under.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Edge {
    First,
    Last,
}

/// The slices are all that is counted. The rest follows from them.
#[derive(Debug, Default)]
pub struct Series {
    /// By first window, and again by last.
    entering: BTreeMap<WindowId, Slice>,
    leaving: BTreeMap<WindowId, Slice>,
    /// Of `leaving`, those that have grown since they were tidied.
    untidy: BTreeSet<WindowId>,
    /// The counts at the cursor, by id. It may end before the highest id.
    pub table: Vec<u64>,
    /// For the windows up to the cursor.
    history: BTreeMap<WindowId, Difference>,
    /// Of `leaving`, so no window has more.
    pub total: u64,
    /// The sum of the `bytes` of all slices and differences.
    entry_bytes: usize,
}

impl Series {
    pub fn add(&mut self, run: Run, counts: &[Change], cursor: WindowId, tally: &mut Tally) {
        if counts.is_empty() {
            return;
        }
        self.file(Edge::First, run.first, counts, tally);
        self.file(Edge::Last, run.last, counts, tally);
        if run.first <= cursor {
            self.amend_history(run.first, counts.iter().copied());
            if run.last < cursor {
                self.amend_history(run.last + 1, counts.iter().map(|count| count.times(-1)));
            } else {
                counts.iter().for_each(|count| count.apply(&mut self.table));
            }
        }
    }

    /// Unless it is called by `add`, `derive` must follow.
    pub fn file(&mut self, edge: Edge, window: WindowId, counts: &[Change], tally: &mut Tally) {
        if edge == Edge::Last {
            self.total = total_after(self.total, counts);
            self.untidy.insert(window);
        }
        let slices = if edge == Edge::First { &mut self.entering } else { &mut self.leaving };
        let slice = slices.entry(window).or_default();
        self.entry_bytes -= slice.bytes();
        slice.add(counts, tally);
        self.entry_bytes += slice.bytes();
    }

    /// Packs what leaves before `window`.
    pub fn tidy_before(&mut self, window: WindowId, tally: &mut Tally) {
        for last in self.untidy.extract_if(..window, |_| true) {
            if let Some(slice) = self.leaving.get_mut(&last) {
                self.entry_bytes -= slice.bytes();
                slice.tidy(tally);
                self.entry_bytes += slice.bytes();
            }
        }
    }

    fn amend_history(&mut self, window: WindowId, changes: impl Iterator<Item = Change>) {
        let difference = self.history.entry(window).or_default();
        self.entry_bytes -= difference.bytes();
        changes.for_each(|change| difference.amend(change));
        self.entry_bytes += difference.bytes();
    }

    pub fn bytes(&self) -> usize {
        let slices = SLICE_BYTES * (self.entering.len() + self.leaving.len());
        slices + DIFFERENCE_BYTES * self.history.len() + self.entry_bytes + size_of_val(&*self.table)
    }

    pub fn slices(&self, edge: Edge) -> &BTreeMap<WindowId, Slice> {
        if edge == Edge::First { &self.entering } else { &self.leaving }
    }

    /// The first window after the cursor in which any count may differ.
    pub fn next_change(&self, cursor: WindowId) -> Option<WindowId> {
        let entering = self.entering.range(cursor + 1..).next().map(|(&first, _)| first);
        entering.into_iter().chain(self.leaving.range(cursor..).next().map(|(&last, _)| last + 1)).min()
    }

    /// Gives all that turns the counts of one window into those of another, earlier or later.
    pub fn between(&self, from: WindowId, to: WindowId, mut each: impl FnMut(Change)) {
        for (slice, sign) in self.slices_between(from, to) {
            slice.iter().for_each(|count| each(count.times(sign)));
        }
    }

    /// Each with 1 if it is to be added, and -1 if it is to be taken away.
    pub fn slices_between(&self, from: WindowId, to: WindowId) -> impl Iterator<Item = (&Slice, i64)> {
        let (low, high, sign) = if from < to { (from, to, 1) } else { (to, from, -1) };
        let entering = self.entering.range(low..=high).filter(move |&(&first, _)| first > low);
        let slices = entering.map(move |(_, slice)| (slice, sign));
        slices.chain(self.leaving.range(low..high).map(move |(_, slice)| (slice, -sign)))
    }

    /// Moves the cursor on to `window`, which is no later than `next_change`.
    pub fn slide(&mut self, window: WindowId, tally: &mut Tally) {
        self.between(window - 1, window, |change| tally.add(change));
        let mut changes = Vec::new();
        tally.drain(|change| {
            change.apply(&mut self.table);
            changes.push(change);
        });
        if !changes.is_empty() {
            let difference = self.history.entry(window).or_default();
            difference.at_firing = changes.into();
            self.entry_bytes += difference.bytes();
        }
    }

    /// Moves the cursor back, to slide over the same windows again.
    pub fn rewind(&mut self, cursor: WindowId, to: WindowId) {
        self.table = self.table_of(to, cursor);
        self.entry_bytes -= std::mem::take(&mut self.history).values().map(Difference::bytes).sum::<usize>();
    }

    /// The changes that moved the cursor to `window`, in order of id.
    pub fn changes(&self, window: WindowId) -> &[Change] {
        self.history.get(&window).map_or(&[], |difference| &difference.at_firing)
    }

    /// One id's count in each window of a run that ends at or before the cursor, or nothing for zeros.
    pub fn counts_of(&self, id: u32, run: Run) -> SmallVec<[u64; 16]> {
        if self.leaving.is_empty() {
            return SmallVec::new();
        }
        let mut counts = smallvec![0; (run.last.0 - run.first.0 + 1) as usize];
        let mut count = self.table.get(id as usize).copied().unwrap_or(0);
        let mut history = self.history.range(run.first + 1..).rev().peekable();
        for (window, slot) in run.windows().rev().zip(counts.iter_mut().rev()) {
            while let Some((_, difference)) = history.next_if(|&(&later, _)| later > window) {
                count = count.wrapping_sub(difference.get(id) as u64);
            }
            *slot = count;
        }
        counts
    }

    /// Every id's count in one window, before or after the cursor.
    pub fn table_of(&self, window: WindowId, cursor: WindowId) -> Vec<u64> {
        let mut table = self.table.clone();
        self.between(cursor, window, |change| change.apply(&mut table));
        table
    }

    /// For each id, the counts that are in any window from `first` on, each taken once.
    pub fn totals_from(&self, first: WindowId, cursor: WindowId) -> Vec<u64> {
        let mut table = self.table_of(first, cursor);
        let later = self.entering_after(first).flat_map(|(_, slice)| slice.iter());
        later.for_each(|count| count.apply(&mut table));
        table
    }

    /// For each id, its highest count in any window from `first` on.
    pub fn peaks_from(&self, mut first: WindowId, cursor: WindowId) -> Vec<u64> {
        let mut table = self.table_of(first, cursor);
        let mut peaks = table.clone();
        for (&window, entering) in self.entering_after(first) {
            self.between(std::mem::replace(&mut first, window), window, |change| change.apply(&mut table));
            peaks.resize(table.len(), 0);
            let ids = entering.iter().map(|count| count.id as usize);
            ids.for_each(|id| peaks[id] = peaks[id].max(table[id]));
        }
        peaks
    }

    pub fn entering_after(&self, window: WindowId) -> impl DoubleEndedIterator<Item = (&WindowId, &Slice)> {
        self.entering.range((Excluded(window), Unbounded))
    }

    /// Windows before `window` will not be asked for again. `left` is told each id whose count is forgotten.
    pub fn forget_before(&mut self, window: WindowId, mut left: impl FnMut(u32)) {
        self.history.extract_if(..=window, |_, _| true).for_each(|(_, it)| self.entry_bytes -= it.bytes());
        self.entering.extract_if(..=window, |_, _| true).for_each(|(_, it)| self.entry_bytes -= it.bytes());
        for (_, slice) in self.leaving.extract_if(..window, |_, _| true) {
            self.entry_bytes -= slice.bytes();
            slice.iter().for_each(|count| {
                self.total = self.total.wrapping_sub(count.by as u64);
                left(count.id);
            });
        }
    }

    /// Gives each count another id, or drops it. The history is gone, so the cursor must slide over it again.
    pub fn rewrite(&mut self, new_id: impl Fn(u32) -> Option<u32>, cursor: WindowId, tally: &mut Tally) {
        for slices in [&mut self.entering, &mut self.leaving] {
            slices.retain(|_, slice| {
                slice.rewrite(&new_id, tally);
                slice.bytes() > 0
            });
        }
        self.derive(cursor);
    }

    /// Works out from the slices all that follows from them, but the history.
    pub fn derive(&mut self, cursor: WindowId) {
        let (mut table, slices) = (Vec::new(), || self.entering.values().chain(self.leaving.values()));
        self.between(WindowId::AFTER_ALL + 1, cursor, |change| change.apply(&mut table));
        self.entry_bytes = slices().map(Slice::bytes).sum();
        let counts = self.leaving.values().flat_map(Slice::iter);
        self.total = counts.fold(0, |total, count| total.wrapping_add_signed(count.by));
        (self.table, self.history) = (table, BTreeMap::new());
    }
}
