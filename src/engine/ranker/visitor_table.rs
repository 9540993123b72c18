//! A hash table from a key to runs of windows, in 16 bytes a slot.
//!
//! The usual tables double, which leaves them less than half full. This one takes any size, and so stays
//! between 20 and 29 bytes an entry.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;

use crate::engine::prefetch::{CACHE_LINE_BYTES, prefetch};
use crate::engine::windows::{Run, WindowId};

const LENGTH_BITS: u32 = 20;
/// The most windows in one entry, and more than any view is in.
pub const LONGEST_RUN: i64 = 1 << LENGTH_BITS;
/// With a slide of a millisecond, this one is in the year 2527.
pub const LAST_WINDOW: WindowId = WindowId((1 << (64 - LENGTH_BITS)) - 2);

/// A key and a packed run, which is zero in a vacant slot.
type Slot = [u64; 2];
const SLOTS_PER_LINE: usize = CACHE_LINE_BYTES / size_of::<Slot>();

/// Probes linearly. A key may have several entries, and none is ever removed but by a rebuild.
#[derive(Clone, Debug, Default)]
pub struct VisitorTable {
    slots: Vec<Slot>,
    len: usize,
    hasher: RandomState,
}

impl VisitorTable {
    /// A table of just these entries. Given a table's own entries and `like` it, this writes to memory in order.
    pub fn of(entries: impl Iterator<Item = (u64, Run)> + Clone, like: &Self) -> Self {
        let mut table =
            Self { slots: vacant_slots(entries.clone().count()), len: 0, hasher: like.hasher.clone() };
        entries.for_each(|(key, run)| table.place([key, pack(run)]));
        table
    }

    /// Shows `found` each run of the key, with the slot that it is in. Returns the slot for another.
    #[inline]
    pub fn find(&self, key: u64, mut found: impl FnMut(usize, Run)) -> usize {
        let mut index = self.home(key);
        while let Some(&[held, run]) = self.slots.get(index).filter(|[_, run]| *run != 0) {
            if held == key {
                found(index, unpack(run));
            }
            index = self.after(index);
        }
        index
    }

    /// `run` is no longer than `LONGEST_RUN`, and ends from window 0 to `LAST_WINDOW`.
    #[inline]
    pub fn replace(&mut self, slot: usize, run: Run) {
        self.slots[slot][1] = pack(run);
    }

    /// Adds an entry, with a run as for `replace`.
    #[inline]
    pub fn add(&mut self, key: u64, run: Run) {
        self.add_at(self.find(key, |_, _| {}), key, run);
    }

    /// `slot` is what `find` has just returned for the key.
    #[inline]
    pub fn add_at(&mut self, slot: usize, key: u64, run: Run) {
        if 5 * (self.len + 1) > 4 * self.slots.len() {
            self.grow();
            return self.place([key, pack(run)]);
        }
        self.slots[slot] = [key, pack(run)];
        self.len += 1;
    }

    /// For a search, which mostly stays within two cache lines.
    #[inline]
    pub fn prefetch(&self, key: u64) {
        let home = self.slots.as_ptr().wrapping_add(self.home(key));
        (0..2).for_each(|line| prefetch(home.wrapping_add(line * SLOTS_PER_LINE)));
    }

    pub fn entries(&self) -> impl Iterator<Item = (u64, Run)> + Clone {
        self.slots.iter().filter(|[_, run]| *run != 0).map(|&[key, run]| (key, unpack(run)))
    }

    #[cfg(test)]
    pub fn bytes(&self) -> usize {
        size_of_val(&self.slots[..])
    }

    #[cold]
    fn grow(&mut self) {
        let before = std::mem::replace(&mut self.slots, vacant_slots(self.len + 1));
        self.len = 0;
        before.into_iter().filter(|[_, run]| *run != 0).for_each(|slot| self.place(slot));
    }

    #[inline]
    fn place(&mut self, slot: Slot) {
        let mut index = self.home(slot[0]);
        while self.slots[index][1] != 0 {
            index = self.after(index);
        }
        self.slots[index] = slot;
        self.len += 1;
    }

    #[inline]
    fn home(&self, key: u64) -> usize {
        ((u128::from(self.hasher.hash_one(key)) * self.slots.len() as u128) >> 64) as usize
    }

    #[inline]
    fn after(&self, index: usize) -> usize {
        if index + 1 == self.slots.len() { 0 } else { index + 1 }
    }
}

fn vacant_slots(entries: usize) -> Vec<Slot> {
    vec![[0; 2]; (entries * 9).div_ceil(5)]
}

#[inline]
fn pack(run: Run) -> u64 {
    (run.last.0 as u64 + 1) << LENGTH_BITS | (run.last.0 - run.first.0) as u64
}

#[inline]
fn unpack(packed: u64) -> Run {
    let last = WindowId((packed >> LENGTH_BITS) as i64 - 1);
    Run { first: last - (packed as i64 & (LONGEST_RUN - 1)), last }
}
