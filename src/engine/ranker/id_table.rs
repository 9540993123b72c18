//! A hash table of IDs that expire. An expired entry is a free slot, so nothing ever has to sweep it.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use foldhash::fast::RandomState;

use crate::engine::prefetch::{KEYS_AHEAD, prefetch};

const SLOTS: usize = 5;
/// Blocks of one size can be used again by the next table that grows.
const SEGMENT: usize = 1024;

/// One cache line.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
struct Bucket {
    ids: [u64; SLOTS],
    /// The last period of each.
    lasts: [u32; SLOTS],
    /// The last period of any entry that found this bucket full, and went on to the next.
    spilled: u32,
}

#[derive(Debug, Default)]
pub struct IdTable {
    segments: Vec<Vec<Bucket>>,
    buckets: usize,
    hasher: RandomState,
    /// The newest period that is over.
    expired: u32,
    /// Of the live entries: how many end with each period, and how many there are.
    lens: BTreeMap<u32, usize>,
    len: usize,
    /// What it may take in order to grow in fewer steps.
    pub spare_bytes: usize,
}

impl IdTable {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn bytes(&self) -> usize {
        size_of::<Bucket>() * self.buckets
    }

    pub fn entries(&self) -> impl Iterator<Item = (u64, u32)> {
        let all = self.segments.iter().flatten().flat_map(|bucket| bucket.ids.into_iter().zip(bucket.lasts));
        all.filter(|&(_, last)| last > self.expired)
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
        if 7 * self.len < SLOTS * self.buckets {
            self.rebuild(2 * self.len);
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
        if 4 * (self.len + ids.len()) > 3 * SLOTS * self.buckets {
            // At this pace, it will stop growing when it has the periods of one reach.
            let needed = self.len + ids.len();
            let held = self.lens.keys().next().map_or(0, |&oldest| last.saturating_sub(oldest)) as usize + 1;
            let expected = needed.saturating_mul(reach as usize + 1) / held;
            let most = (6 * needed).min(self.spare_bytes / size_of::<Bucket>() * SLOTS);
            // A step that ended just short of that would leave nearly all entries to be moved again.
            let last_size = expected / 3 * 5;
            let size = if last_size <= most { last_size } else { most.min(last_size / 4) };
            self.rebuild(size.max(5 * needed / 3));
        }
        let (mut later, mut added) = (ids.clone().skip(KEYS_AHEAD), 0);
        for (index, id) in ids.enumerate() {
            if let Some(bucket) = later.next().map(|id| std::ptr::from_ref(self.bucket(self.home(id)))) {
                (0..3).for_each(|next| prefetch(bucket.wrapping_add(next)));
            }
            let home = self.home(id);
            if let Some((before, at, slot)) = self.latest(home, id, |held| held.abs_diff(last) <= reach) {
                found(index);
                if before >= last {
                    continue;
                }
                // It is placed anew, so that the buckets on its way stay marked for as long as it lives.
                self.segments[at / SEGMENT][at % SEGMENT].lasts[slot] = 0;
                self.lens.entry(before).and_modify(|len| *len -= 1);
                self.len -= 1;
            }
            self.place(home, id, last);
            added += 1;
        }
        *self.lens.entry(last).or_default() += added;
        self.len += added;
    }

    /// An entry's last period, bucket and slot.
    fn latest(&self, home: usize, id: u64, is_near: impl Fn(u32) -> bool) -> Option<(u32, usize, usize)> {
        let (mut at, mut latest) = (home, None);
        loop {
            let Bucket { ids, lasts, spilled } = self.bucket(at);
            if ids.contains(&id) {
                let is_it =
                    |&slot: &usize| ids[slot] == id && lasts[slot] > self.expired && is_near(lasts[slot]);
                latest = latest.max((0..SLOTS).filter(is_it).map(|slot| (lasts[slot], at, slot)).max());
            }
            at = self.after(at);
            if *spilled <= self.expired || at == home {
                return latest;
            }
        }
    }

    fn place(&mut self, mut at: usize, id: u64, last: u32) {
        loop {
            let bucket = &mut self.segments[at / SEGMENT][at % SEGMENT];
            let free = (0..SLOTS)
                .fold(0_u32, |free, slot| free | u32::from(bucket.lasts[slot] <= self.expired) << slot);
            if let slot @ ..SLOTS = free.trailing_zeros() as usize {
                return (bucket.ids[slot], bucket.lasts[slot]) = (id, last);
            }
            bucket.spilled = bucket.spilled.max(last);
            at = self.after(at);
        }
    }

    fn rebuild(&mut self, slots: usize) {
        self.buckets = slots.div_ceil(SLOTS);
        let segment = |start| vec![Bucket::default(); SEGMENT.min(self.buckets - start)];
        let segments = (0..self.buckets).step_by(SEGMENT).map(segment).collect();
        let before = std::mem::replace(&mut self.segments, segments);
        if self.len == 0 {
            return;
        }
        for Bucket { ids, lasts, .. } in before.into_iter().flatten() {
            for (id, last) in ids.into_iter().zip(lasts) {
                if last > self.expired {
                    self.place(self.home(id), id, last);
                }
            }
        }
    }

    fn bucket(&self, at: usize) -> &Bucket {
        &self.segments[at / SEGMENT][at % SEGMENT]
    }

    fn after(&self, at: usize) -> usize {
        if at + 1 == self.buckets { 0 } else { at + 1 }
    }

    fn home(&self, id: u64) -> usize {
        ((u128::from(self.hasher.hash_one(id)) * self.buckets as u128) >> 64) as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn renewed_ids_are_found_for_as_long_as_they_live() {
        let (mut table, mut model) = (IdTable::default(), BTreeMap::<u64, u32>::new());
        for now in 1..200_u32 {
            table.expire(now - 1);
            model.retain(|_, last| *last >= now);
            // Each comes in five periods in a row, and lives for two.
            let ids = Vec::from_iter(100 * u64::from(now)..100 * u64::from(now + 5));
            let mut found = Vec::new();
            table.renew(ids.iter().copied(), now + 1, 1, |index| found.push(ids[index]));
            let held = ids.iter().copied().filter(|&id| model.insert(id, now + 1).is_some());
            assert_eq!(found, Vec::from_iter(held));
            assert_eq!(BTreeMap::from_iter(table.entries()), model);
            assert_eq!(table.len(), model.len());
        }
    }
}
