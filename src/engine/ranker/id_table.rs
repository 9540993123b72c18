//! IDs that expire: a log in the order of their coming, and an index into it.
//!
//! Nearly every ID is new. It costs the end of the log and one cache line of the index, which is far smaller than a
//! table of whole IDs. A slot whose entry has left the log is free, so nothing has to sweep the index.

use std::collections::{BTreeMap, VecDeque};
use std::hash::BuildHasher;

use foldhash::fast::RandomState;

use crate::engine::prefetch::{LOOK_AHEAD, prefetch};

const SLOTS: usize = 15;
/// How many entries the log has room for, for each bucket. With more, too many buckets spill.
const LOAD: usize = 9;
const BUCKET_BYTES: usize = size_of::<Bucket>() + LOAD * size_of::<Entry>();
/// A slot tells its entry's place only to within so many, which leaves more bits for the hash.
const BLOCK: usize = 16;

#[derive(Clone, Copy, Debug)]
#[repr(C, packed(4))]
struct Entry {
    id: u64,
    /// Its last period, or 0 once a later entry has replaced it.
    last: u32,
}

/// The number of an entry's block, and below that some bits of its hash.
type Slot = u32;

/// One cache line.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
struct Bucket {
    /// Newest first, so it has room if the last is free.
    slots: [Slot; SLOTS],
    /// The newest slot that found this bucket full, and went on to the next.
    spilled: Slot,
}

/// Where an ID was found.
struct Found {
    last: u32,
    in_log: usize,
    bucket: usize,
    in_bucket: usize,
}

#[derive(Debug, Default)]
pub struct IdTable {
    log: VecDeque<Entry>,
    buckets: Vec<Bucket>,
    /// The least slot of the log's first block. All below it are free.
    first: Slot,
    hash_bits: u32,
    hasher: RandomState,
    /// The newest period that is over.
    expired: u32,
    /// Of the live entries: how many end with each period, and how many there are.
    lens: BTreeMap<u32, usize>,
    len: usize,
    /// What it may take in order to grow in fewer steps. With none, it shrinks sooner.
    pub spare_bytes: usize,
}

impl IdTable {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn bytes(&self) -> usize {
        BUCKET_BYTES * self.buckets.len()
    }

    pub fn entries(&self) -> impl Iterator<Item = (u64, u32)> {
        self.log.iter().map(|entry| (entry.id, entry.last)).filter(|&(_, last)| last > self.expired)
    }

    /// Half of the entries end with this period or before it.
    pub fn median(&self) -> Option<u32> {
        let mut before = 0;
        self.lens.iter().find_map(|(&last, len)| {
            before += len;
            (2 * before >= self.len).then_some(last)
        })
    }

    /// Ends all periods up to this one.
    pub fn expire(&mut self, period: u32) {
        self.expired = self.expired.max(period);
        while let Some(entry) = self.lens.first_entry().filter(|entry| *entry.key() <= period) {
            self.len -= entry.remove();
        }
        let blocks = self.log.iter().take_while(|entry| entry.last <= self.expired).count() / BLOCK;
        self.log.drain(..blocks * BLOCK);
        self.first += (blocks as Slot) << self.hash_bits;
        let slack = if self.spare_bytes == 0 { 2 } else { 7 };
        if slack * self.len < LOAD * self.buckets.len() {
            self.rebuild(self.len + self.len / 3);
        }
    }

    /// Makes the IDs live through `last`, which is not over. `found` is told the place of each that was there with
    /// a last period within `reach` of that.
    pub fn renew(
        &mut self,
        ids: impl ExactSizeIterator<Item = u64> + Clone,
        last: u32,
        reach: u32,
        mut found: impl FnMut(usize),
    ) {
        let entries = self.log.len() + ids.len();
        let has_numbers = entries / BLOCK < ((Slot::MAX - self.first) >> self.hash_bits) as usize;
        if entries > LOAD * self.buckets.len() || !has_numbers {
            self.rebuild(self.room_for(self.len + ids.len(), last, reach));
        }
        let (mut later, start) = (ids.clone().skip(LOOK_AHEAD), self.log.len());
        for (index, id) in ids.enumerate() {
            later.next().into_iter().for_each(|id| self.prefetch(id));
            let (entry, (home, slot)) = (Entry { id, last }, self.next_slot(id));
            let Bucket { slots, spilled } = &self.buckets[home];
            // All sixteen words are compared, since that takes whole vectors and no branch.
            let may_be_known = slots
                .iter()
                .chain([spilled])
                .fold(*spilled >= self.first, |any, &it| any | self.is_like(it, slot));
            if may_be_known && let Some(known) = self.latest(entry, home, slot, reach) {
                found(index);
                if known.last >= last {
                    continue;
                }
                self.remove(&known);
            }
            self.push(entry, home, slot);
        }
        *self.lens.entry(last).or_default() += self.log.len() - start;
        self.len += self.log.len() - start;
    }

    /// For how many entries to make room, if so many are needed now.
    fn room_for(&self, needed: usize, last: u32, reach: u32) -> usize {
        // At this pace, it will stop growing when it has the periods of one reach. That guess is rough.
        let held = self.lens.keys().next().map_or(0, |&oldest| last.saturating_sub(oldest)) as usize + 1;
        let in_the_end = needed.saturating_mul(reach as usize + 1) / held / 3 * 4;
        let most = (6 * needed).min(self.spare_bytes / BUCKET_BYTES * LOAD);
        // A step that ended just short of that would leave nearly all entries to be moved again.
        (if in_the_end <= most { in_the_end } else { most.min(in_the_end / 5) }).max(needed + needed / 3)
    }

    #[inline(never)]
    fn latest(&self, wanted: Entry, home: usize, slot: Slot, reach: u32) -> Option<Found> {
        let (mut bucket, mut latest) = (home, None::<Found>);
        loop {
            let Bucket { slots, spilled } = &self.buckets[bucket];
            let is_like = |&(_, &held): &(usize, &Slot)| self.is_like(held, slot) && held >= self.first;
            for (in_bucket, held) in slots.iter().enumerate().filter(is_like) {
                let start = ((held - self.first) >> self.hash_bits) as usize * BLOCK;
                for (in_log, &Entry { id, last }) in (start..).zip(self.log.range(start..).take(BLOCK)) {
                    // Of two equal slots the first goes: the ID that owns the other may have its home after it.
                    let to_beat = latest.as_ref().map_or(self.expired, |found| found.last);
                    if id == { wanted.id } && last > to_beat && last.abs_diff(wanted.last) <= reach {
                        latest = Some(Found { last, in_log, bucket, in_bucket });
                    }
                }
            }
            bucket = self.after(bucket);
            if *spilled < self.first || bucket == home {
                return latest;
            }
        }
    }

    fn remove(&mut self, &Found { last, in_log, bucket, in_bucket }: &Found) {
        self.log[in_log].last = 0;
        self.buckets[bucket].slots[in_bucket] = 0;
        self.buckets[bucket].slots[in_bucket..].rotate_left(1);
        self.lens.entry(last).and_modify(|len| *len -= 1);
        self.len -= 1;
    }

    #[inline(always)]
    fn push(&mut self, entry: Entry, mut bucket: usize, slot: Slot) {
        while self.buckets[bucket].slots[SLOTS - 1] >= self.first {
            self.buckets[bucket].spilled = slot;
            bucket = self.after(bucket);
        }
        let slots = &mut self.buckets[bucket].slots;
        slots.copy_within(..SLOTS - 1, 1);
        slots[0] = slot;
        self.log.push_back(entry);
    }

    fn rebuild(&mut self, room: usize) {
        let buckets = room.div_ceil(LOAD);
        self.buckets = vec![Bucket::default(); buckets];
        let before = std::mem::replace(&mut self.log, VecDeque::with_capacity(LOAD * buckets));
        // The blocks' numbers begin again at 1, and last for four turns of the log or more.
        self.hash_bits = Slot::try_from(4 * (LOAD * buckets / BLOCK + 1)).map_or(0, Slot::leading_zeros);
        self.first = 1 << self.hash_bits;
        for (index, &entry) in before.iter().enumerate() {
            before.get(index + LOOK_AHEAD).into_iter().for_each(|later| self.prefetch(later.id));
            if entry.last > self.expired {
                let (home, slot) = self.next_slot(entry.id);
                self.push(entry, home, slot);
            }
        }
    }

    /// The ID's own bucket, and its slot if it is the next to be pushed.
    fn next_slot(&self, id: u64) -> (usize, Slot) {
        let (hash, block) = (self.hasher.hash_one(id), (self.log.len() / BLOCK) as Slot);
        let home = ((u128::from(hash) * self.buckets.len() as u128) >> 64) as usize;
        (home, (self.first + (block << self.hash_bits)) | (hash as Slot & self.hash_mask()))
    }

    fn is_like(&self, one: Slot, other: Slot) -> bool {
        (one ^ other) & self.hash_mask() == 0
    }

    fn hash_mask(&self) -> Slot {
        (1 << self.hash_bits) - 1
    }

    fn after(&self, bucket: usize) -> usize {
        if bucket + 1 == self.buckets.len() { 0 } else { bucket + 1 }
    }

    fn prefetch(&self, id: u64) {
        prefetch(self.buckets.as_ptr().wrapping_add(self.next_slot(id).0));
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::engine::tests::for_each_seed;

    #[test]
    fn ids_are_found_for_as_long_as_they_live() {
        for_each_seed(30, |rng| {
            let (mut table, mut model) = (IdTable::default(), BTreeMap::<u64, Vec<u32>>::new());
            let (reach, lead, pace) = (rng.u32(..5), [1, 3, 40][rng.usize(..3)], rng.u64(1..60));
            table.spare_bytes = rng.usize(..2) << 20;
            for now in 1..200 {
                table.expire(now - 1);
                model.values_mut().for_each(|lasts| lasts.retain(|&last| last >= now));
                // Partitions differ in their periods, and some IDs keep coming.
                let (last, newest) = (now + rng.u32(..lead), pace * u64::from(now));
                let id = |_| if rng.bool() { rng.u64(..5) } else { newest + rng.u64(..4 * pace) };
                let (ids, mut found) = (Vec::from_iter((0..pace).map(id)), Vec::new());
                table.renew(ids.iter().copied(), last, reach, |index| found.push(index));
                let is_copy = |&index: &usize| {
                    let lasts = model.entry(ids[index]).or_default();
                    let near = lasts.iter_mut().filter(|held| held.abs_diff(last) <= reach).max();
                    let is_copy = near.map(|held| *held = last.max(*held)).is_some();
                    lasts.extend((!is_copy).then_some(last));
                    is_copy
                };
                assert_eq!(found, Vec::from_iter((0..ids.len()).filter(is_copy)));
                model.retain(|_, lasts| !lasts.is_empty());
                let all = model.iter().flat_map(|(&id, lasts)| lasts.iter().map(move |&last| (id, last)));
                assert_eq!(table.len(), all.clone().count());
                assert_eq!(BTreeSet::from_iter(table.entries()), all.collect());
            }
        });
    }
}
