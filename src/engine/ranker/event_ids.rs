//! The events that a ranker has counted lately, so that it knows their copies, whichever partition they come from.
//!
//! Each is remembered for a run of periods, which a counter takes from its partition's watermark. A view is a copy
//! if its run meets that of an earlier one, so it does not matter which of the two is read first.

use foldhash::HashMap;

use super::id_table::IdTable;
use super::visitors::visitor_key;
use crate::engine::partial::{Identified, period_of};
use crate::engine::time::Timestamp;
use crate::engine::windows::{Run, WindowId};

const STRAGGLER_BYTES: usize = 40;
const ENTRIES_PER_PART: usize = 64 * 1024;

#[derive(Debug, Default)]
pub struct EventIds {
    table: IdTable,
    /// Of the views that came too late for some of their windows: their last period, and how many they missed.
    /// Such a one may be read before its punctual original.
    stragglers: HashMap<u64, (u32, u32)>,
    /// Earlier periods are over, or were given up to make room.
    kept_from: u32,
}

/// The periods of the years that 32 bits cannot hold are all one.
fn number(period: WindowId) -> u32 {
    period.0.clamp(0, u32::MAX.into()) as u32
}

impl EventIds {
    pub fn len(&self) -> usize {
        self.table.len()
    }

    pub fn bytes(&self) -> usize {
        self.table.bytes() + STRAGGLER_BYTES * self.stragglers.len()
    }

    /// Other rankers want the same room at the same time.
    pub fn note_room(&mut self, unused_bytes: usize) {
        self.table.spare_bytes = unused_bytes / 16;
    }

    pub fn kept_from(&self) -> WindowId {
        WindowId(self.kept_from.into())
    }

    /// Remembers views in `run` for `periods`, and returns the places of the copies. With each come the windows of
    /// `run` that still lack the view. `per_record` is how many a punctual view has.
    pub fn meet(
        &mut self,
        views: &[Identified],
        run: Run,
        per_record: i64,
        periods: Run,
    ) -> Vec<(usize, Run)> {
        let (last, mut copies) = (number(periods.last), Vec::new());
        if last < self.kept_from.max(1) {
            return copies;
        }
        let ids = views.iter().map(|view| view.id);
        self.table
            .renew(ids, last, last.saturating_sub(number(periods.first)), |index| copies.push((index, run)));
        let (missed, key) =
            (number(run.first - (run.last.0 - per_record + 1)), |id| visitor_key(id, run.last.0 as u64));
        for (index, view) in views.iter().enumerate().filter(|_| missed > 0) {
            if copies.binary_search_by_key(&index, |&(index, _)| index).is_err() {
                self.stragglers.insert(key(view.id), (last, missed));
            }
        }
        for (index, lacking) in &mut copies {
            let held =
                self.stragglers.get_mut(&key(views[*index].id)).filter(|(last, _)| *last >= self.kept_from);
            let before = held.map_or(0, |(_, held)| std::mem::replace(held, missed.min(*held)));
            *lacking = run.through(run.first + (i64::from(before) - i64::from(missed) - 1));
        }
        copies
    }

    pub fn follow(&mut self, watermark: Timestamp) {
        self.forget_before(period_of(watermark));
    }

    /// Returns how many it has forgotten.
    pub fn forget_before(&mut self, period: WindowId) -> usize {
        let (before, period) = (self.len(), number(period));
        if period > self.kept_from {
            self.kept_from = period;
            self.table.expire(period - 1);
            self.stragglers.retain(|_, (last, _)| *last >= period);
        }
        before - self.len()
    }

    /// `None` if there is nothing to forget.
    pub fn after_older_half(&self) -> Option<WindowId> {
        Some(WindowId(self.table.median().filter(|_| self.len() > 0)?.checked_add(1)?.into()))
    }

    /// For a snapshot. Each run ends with the last period. That of a straggler is longer by the windows missed.
    pub fn share(&self) -> impl Iterator<Item = Vec<(u64, Run)>> + Send + use<> {
        let stragglers =
            self.stragglers.iter().filter(|(_, (_, missed))| *missed > 0).map(|(&key, &held)| (key, held));
        let all = Vec::from_iter(self.table.entries().map(|(id, last)| (id, (last, 0))).chain(stragglers));
        let entry = |&(key, (last, missed)): &(u64, (u32, u32))| {
            (key, Run { first: WindowId(i64::from(last) - i64::from(missed)), last: WindowId(last.into()) })
        };
        (0..all.len())
            .step_by(ENTRIES_PER_PART)
            .map(move |at| all[at..].iter().take(ENTRIES_PER_PART).map(entry).collect())
    }

    pub fn restore(&mut self, key: u64, run: Run) {
        match (number(run.last), number(run.last - run.first.0)) {
            (last, _) if last < self.kept_from.max(1) => {}
            (last, 0) => self.table.renew([key].into_iter(), last, 0, |_| {}),
            held => drop(self.stragglers.insert(key, held)),
        }
    }
}
