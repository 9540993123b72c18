//! The counts that enter or leave at one window. A long window is mostly these, so they are packed into a
//! byte or two a page.
//!
//! Each count is a varint of the distance from the id before it, doubled, plus one if the count follows as a
//! second varint; otherwise the count is 1.

use std::sync::Arc;

use super::tally::{Change, Tally};

/// A slice that is still filling is packed only when its loose counts outnumber this.
const LOOSE_WHILE_FILLING: usize = 16 * 1024;

/// Counts that are only ever read all together. An id may be listed several times.
#[derive(Clone, Debug, Default)]
pub struct Slice {
    /// Never changed in place, so that a snapshot can share it.
    packed: Arc<[u8]>,
    loose: Vec<Change>,
}

impl Slice {
    pub fn add(&mut self, counts: &[Change], tally: &mut Tally) {
        self.loose.extend_from_slice(counts);
        if self.loose.len() > LOOSE_WHILE_FILLING.max(self.packed.len() / 2) {
            self.rewrite(Some, tally);
        }
    }

    /// For a slice that will seldom grow again. A few stragglers are not worth packing all the rest anew.
    pub fn tidy(&mut self, tally: &mut Tally) {
        if size_of_val(&self.loose[..]) > self.packed.len() {
            self.rewrite(Some, tally);
        }
    }

    /// Packs the counts, each under another id or not at all.
    pub fn rewrite(&mut self, new_id: impl Fn(u32) -> Option<u32>, tally: &mut Tally) {
        self.iter()
            .for_each(|count| new_id(count.id).into_iter().for_each(|id| tally.add(Change { id, ..count })));
        let (mut bytes, mut before) = (Vec::with_capacity(self.packed.len() + 2 * self.loose.len()), 0);
        tally.drain(|Change { id, by }| {
            let distance = id - std::mem::replace(&mut before, id);
            write_varint(&mut bytes, u64::from(distance) << 1 | u64::from(by != 1));
            if by != 1 {
                write_varint(&mut bytes, by as u64);
            }
        });
        *self = Self { packed: bytes.into(), loose: Vec::new() };
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = Change> {
        let (mut bytes, mut id) = (&self.packed[..], 0);
        let packed = std::iter::from_fn(move || {
            let code = read_varint(&mut bytes)?;
            id += (code >> 1) as u32;
            Some(Change { id, by: if code & 1 == 1 { read_varint(&mut bytes)? as i64 } else { 1 } })
        });
        packed.chain(self.loose.iter().copied())
    }

    /// What grows with the counts.
    pub fn bytes(&self) -> usize {
        self.packed.len() + size_of::<Change>() * self.loose.capacity()
    }
}

fn write_varint(bytes: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
}

fn read_varint(bytes: &mut &[u8]) -> Option<u64> {
    let (mut value, mut shift) = (0, 0);
    loop {
        let byte = *bytes.split_off_first()?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
        shift += 7;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_count_is_lost_to_packing() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (ids, adds) in [(3, 2000), (5000, 6000), (300_000, 60_000)] {
            let (mut slice, mut tally, mut expected, mut actual) =
                <(Slice, Tally, Vec<_>, Vec<_>)>::default();
            for _ in 0..adds {
                let count = Change { id: rng.u32(..ids), by: 1 << (rng.u32(..3) * 20) };
                count.apply(&mut expected);
                slice.add(&[count], &mut tally);
                if rng.u16(..5000) == 0 {
                    slice.tidy(&mut tally);
                }
            }
            slice.iter().for_each(|count| count.apply(&mut actual));
            assert_eq!(actual, expected);
        }
    }
}
