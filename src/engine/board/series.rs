//! One count per page and window, stored as a single table and the differences between windows.
//!
//! The table holds the newest fired window, the *cursor*. A count that spans a run of windows is `+n`
//! where the run starts and `-n` after it ends, so neither adding it nor sliding over it costs more for a
//! longer run. Later windows are the table plus what enters and leaves; earlier ones, minus the history.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use smallvec::{SmallVec, smallvec};

use super::changes::Changes;
use super::pages::PageId;
use super::tally::Tally;
use crate::engine::windows::{Run, WindowId};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Series {
    at_cursor: Vec<u64>,
    /// Counts whose run starts after the cursor.
    entering: BTreeMap<Run, Tally>,
    /// Counts in the table, by the first window that lacks them.
    leaving: BTreeMap<WindowId, Tally>,
    /// How each window up to the cursor differs from the one before it.
    history: BTreeMap<WindowId, Changes>,
}

impl Series {
    #[inline]
    pub fn add(&mut self, page: PageId, run: Run, count: u32, cursor: WindowId) {
        if run.first > cursor {
            return self.entering.entry(run).or_default().push(page, count);
        }
        self.history.entry(run.first).or_default().amend(page, count.into());
        if run.last < cursor {
            return self.history.entry(run.last + 1).or_default().amend(page, -i64::from(count));
        }
        adjust(&mut self.at_cursor, page, count.into());
        self.leaving.entry(run.last + 1).or_default().push_straggler(page, count);
    }

    #[inline]
    pub fn get(&self, page: PageId) -> u64 {
        self.at_cursor.get(page.index()).copied().unwrap_or(0)
    }

    /// The first window after the cursor in which any count may differ.
    pub fn next_change(&self) -> Option<WindowId> {
        let entering = self.entering.keys().next().map(|run| run.first);
        entering.into_iter().chain(self.leaving.keys().next().copied()).min()
    }

    /// Moves the cursor to `window`, which is no later than `next_change`.
    pub fn slide(&mut self, window: WindowId) {
        let mut changes = Vec::new();
        if let Some(leaving) = self.leaving.remove(&window) {
            changes.extend(leaving.iter().map(|(page, count)| (page, -count)));
        }
        while let Some(entry) = self.entering.first_entry().filter(|entry| entry.key().first == window) {
            let (run, mut tally) = entry.remove_entry();
            tally.compact();
            changes.extend(tally.iter());
            self.leaving.entry(run.last + 1).or_default().append(&tally);
        }
        // The stable sort merges the sorted stretches in linear time.
        changes.sort_by_key(|&(page, _)| page);
        changes.dedup_by(|next, kept| {
            let same_page = next.0 == kept.0;
            kept.1 += if same_page { next.1 } else { 0 };
            same_page
        });
        changes.retain(|&(_, change)| change != 0);
        for &(page, change) in &changes {
            adjust(&mut self.at_cursor, page, change);
        }
        if !changes.is_empty() {
            self.history.insert(window, Changes::new(changes));
        }
    }

    /// The pages whose count changed as the cursor moved to `window`, and by how much, in order of id.
    pub fn changes(&self, window: WindowId) -> &[(PageId, i64)] {
        self.history.get(&window).map_or(&[], Changes::at_firing)
    }

    /// One page's count in each window of a run that ends at or before the cursor.
    pub fn page_counts(&self, page: PageId, run: Run) -> SmallVec<[u64; 16]> {
        let mut counts = smallvec![0; (run.last.0 - run.first.0 + 1) as usize];
        let mut count = self.get(page);
        let mut history = self.history.range(run.first + 1..).rev().peekable();
        for (window, slot) in run.windows().rev().zip(counts.iter_mut().rev()) {
            while let Some((_, changes)) = history.next_if(|&(&later, _)| later > window) {
                count = count.wrapping_add_signed(-changes.get(page));
            }
            *slot = count;
        }
        counts
    }

    /// Every page's count in one window, before or after the cursor.
    pub fn window_counts(&self, window: WindowId) -> Vec<u64> {
        let mut counts = self.at_cursor.clone();
        for changes in self.history.range(window + 1..).map(|(_, changes)| changes) {
            changes.iter().for_each(|(page, change)| adjust(&mut counts, page, -change));
        }
        for tally in self.leaving.range(..=window).map(|(_, tally)| tally) {
            tally.iter().for_each(|(page, count)| adjust(&mut counts, page, -count));
        }
        let started = self.entering.iter().take_while(|(run, _)| run.first <= window);
        for (_, tally) in started.filter(|(run, _)| run.last >= window) {
            tally.iter().for_each(|(page, count)| adjust(&mut counts, page, count));
        }
        counts
    }

    /// Windows before `window` will not be asked for again.
    pub fn forget_before(&mut self, window: WindowId) {
        while let Some(entry) = self.history.first_entry().filter(|entry| *entry.key() <= window) {
            entry.remove();
        }
    }
}

/// Wraps, because differences applied in any order may dip below zero on the way.
#[inline]
fn adjust(counts: &mut Vec<u64>, page: PageId, change: i64) {
    if page.index() >= counts.len() {
        counts.resize(page.index() + 1, 0);
    }
    counts[page.index()] = counts[page.index()].wrapping_add_signed(change);
}
