//! A hash table from a key to runs of windows, in 17 bytes a slot.
//!
//! The usual tables double, which leaves them less than half full. This one takes any size, and so stays
//! between 19 and 31 bytes an entry. It can also prefetch.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;

use crate::engine::prefetch::prefetch;
use crate::engine::windows::{Run, WindowId};

const LENGTH_BITS: u32 = 20;
/// The most windows in one entry, and more than any view is in.
pub const LONGEST_RUN: i64 = 1 << LENGTH_BITS;
/// With a slide of a millisecond, this one is in the year 2527.
pub const LAST_WINDOW: WindowId = WindowId((1 << (64 - LENGTH_BITS)) - 2);
/// The slots whose tags are one word.
const GROUP: usize = 8;
const ONES: u64 = u64::MAX / 255;

/// A key and a packed run.
type Slot = [u64; 2];

/// Probes one group after another. A key may have several entries, and none is ever removed but by a rebuild.
#[derive(Clone, Debug, Default)]
pub struct VisitorTable {
    /// A byte of each slot's hash, or zero for a vacant one. A group fills from its lowest.
    tags: Vec<u64>,
    slots: Vec<Slot>,
    len: usize,
    hasher: RandomState,
}

impl VisitorTable {
    /// A table with room for so many entries and some more. Given this one's, it writes to memory in order.
    pub fn successor(&self, len: usize, entries: impl Iterator<Item = (u64, Run)>) -> Self {
        let groups = (len * 9).div_ceil(5 * GROUP);
        let (tags, slots) = (vec![0; groups], vec![[0; 2]; groups * GROUP]);
        let mut table = Self { tags, slots, len: 0, hasher: self.hasher.clone() };
        entries.for_each(|(key, run)| table.place(key, run));
        table
    }

    /// Shows `found` each run of the key, with the slot that it is in.
    #[inline]
    pub fn find(&self, key: u64, mut found: impl FnMut(usize, Run)) {
        let (mut group, tag) = self.home(key);
        while let Some(&tags) = self.tags.get(group) {
            let mut matches = zero_bytes(tags ^ (tag * ONES));
            while matches != 0 {
                let slot = group * GROUP + matches.trailing_zeros() as usize / 8;
                let [held, run] = self.slots[slot];
                if held == key {
                    found(slot, unpack(run));
                }
                matches &= matches - 1;
            }
            if filled(tags) < GROUP {
                break;
            }
            group = self.after(group);
        }
    }

    /// `run` is no longer than `LONGEST_RUN`, and ends from window 0 to `LAST_WINDOW`.
    pub fn replace(&mut self, slot: usize, run: Run) {
        self.slots[slot][1] = pack(run);
    }

    /// Adds an entry, with a run as for `replace`.
    #[inline(always)]
    pub fn add(&mut self, key: u64, run: Run) {
        if self.len == self.tags.len() * (GROUP - 1) {
            self.grow();
        }
        self.place(key, run);
    }

    pub fn prefetch(&self, key: u64) {
        let (group, _) = self.home(key);
        prefetch(self.tags.as_ptr().wrapping_add(group));
        let slots = self.slots.as_ptr().wrapping_add(group * GROUP);
        [0, GROUP / 2].into_iter().for_each(|slot| prefetch(slots.wrapping_add(slot)));
    }

    pub fn entries(&self) -> impl Iterator<Item = (u64, Run)> + Clone {
        let groups = self.slots.chunks(GROUP).zip(&self.tags);
        groups.flat_map(|(slots, &tags)| &slots[..filled(tags)]).map(|&[key, run]| (key, unpack(run)))
    }

    #[cfg(test)]
    pub fn bytes(&self) -> usize {
        size_of_val(&self.tags[..]) + size_of_val(&self.slots[..])
    }

    #[inline(never)]
    fn grow(&mut self) {
        *self = self.successor(self.len + 1, self.entries());
    }

    #[inline(always)]
    fn place(&mut self, key: u64, run: Run) {
        let (mut group, tag) = self.home(key);
        while filled(self.tags[group]) == GROUP {
            group = self.after(group);
        }
        let place = filled(self.tags[group]);
        self.tags[group] |= tag << (8 * place);
        self.slots[group * GROUP + place] = [key, pack(run)];
        self.len += 1;
    }

    /// The first group to look in, and the tag.
    fn home(&self, key: u64) -> (usize, u64) {
        let hash = self.hasher.hash_one(key);
        (((u128::from(hash) * self.tags.len() as u128) >> 64) as usize, (hash & 0xff).max(1))
    }

    fn after(&self, group: usize) -> usize {
        if group + 1 == self.tags.len() { 0 } else { group + 1 }
    }
}

fn pack(run: Run) -> u64 {
    (run.last.0 as u64) << LENGTH_BITS | (run.last.0 - run.first.0) as u64
}

fn unpack(packed: u64) -> Run {
    let last = WindowId((packed >> LENGTH_BITS) as i64);
    Run { first: last - (packed as i64 & (LONGEST_RUN - 1)), last }
}

fn filled(tags: u64) -> usize {
    GROUP - tags.leading_zeros() as usize / 8
}

/// The top bit of each.
fn zero_bytes(word: u64) -> u64 {
    const LOW_BITS: u64 = 0x7f * ONES;
    !(((word & LOW_BITS) + LOW_BITS) | word | LOW_BITS)
}
