//! Searches sixteen bytes at a time.
//!
//! The texts here are so short that a call to `memchr` takes longer than the search, so these are inlined.

use wide::u8x16;

/// Each method gives a bit for each of the block's bytes, the first byte's lowest.
#[derive(Clone, Copy)]
pub struct Block(u8x16);

impl Block {
    #[inline(always)]
    pub fn new(bytes: &[u8; 16]) -> Self {
        Self(u8x16::from_array(*bytes))
    }

    #[inline(always)]
    pub fn same_as(self, other: Self) -> u16 {
        self.0.simd_eq(other.0).to_bitmask() as u16
    }

    #[inline(always)]
    pub fn equal_to(self, byte: u8) -> u16 {
        self.same_as(Self(u8x16::splat(byte)))
    }

    #[inline(always)]
    pub fn within(self, low: u8, high: u8) -> u16 {
        let above = self.0 - u8x16::splat(low);
        Self(above).same_as(Self(above.min(u8x16::splat(high - low))))
    }
}

/// The first byte from `at` on that `marks` sets a bit for.
#[inline(always)]
pub fn find_by(bytes: &[u8], mut at: usize, marks: impl Fn(Block) -> u16) -> Option<usize> {
    let Some(last) = bytes.last_chunk() else { return find_in_short(bytes, at, &marks) };
    let last_start = bytes.len() - 16;
    while at < last_start {
        match marks(Block::new(bytes[at..].first_chunk()?)) {
            0 => at += 16,
            found => return Some(at + found.trailing_zeros() as usize),
        }
    }
    // The last block overlaps bytes that have been seen.
    let found = u32::from(marks(Block::new(last))) >> (at - last_start).min(16);
    (found != 0).then(|| at + found.trailing_zeros() as usize)
}

/// Whether `marks` sets a bit for any byte. Texts of a URL's usual length all take the same branches.
#[inline(always)]
pub fn any(bytes: &[u8], marks: impl Fn(Block) -> u16) -> bool {
    let Some(last) = bytes.len().checked_sub(16) else { return find_in_short(bytes, 0, &marks).is_some() };
    let found = |at: usize| bytes[at.min(last)..].first_chunk().map_or(0, |block| marks(Block::new(block)));
    (0..bytes.len()).step_by(48).any(|at| found(at) | found(at + 16) | found(at + 32) != 0)
}

#[inline(always)]
fn find_in_short(bytes: &[u8], at: usize, marks: impl Fn(Block) -> u16) -> Option<usize> {
    let found = marks(Block::new(&padded(bytes.get(at..)?)));
    Some(at + found.trailing_zeros() as usize).filter(|&found| found < bytes.len())
}

/// Two words that overlap spare a loop, whose end would be mispredicted.
#[inline(always)]
fn padded(bytes: &[u8]) -> [u8; 16] {
    let (number, length) = (|word: &[u8; 8]| u128::from(u64::from_le_bytes(*word)), bytes.len());
    u128::to_le_bytes(match bytes.first_chunk().zip(bytes.last_chunk()) {
        Some((first, last)) => number(first) | number(last) << (8 * (length - 8)),
        None => bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)).into(),
    })
}

#[inline(always)]
pub fn find(bytes: &[u8], byte: u8) -> Option<usize> {
    if bytes.len() < 16 {
        return bytes.iter().position(|&other| other == byte);
    }
    find_by(bytes, 0, |block| block.equal_to(byte))
}

#[inline(always)]
pub fn find_last(mut bytes: &[u8], byte: u8) -> Option<usize> {
    while let Some((before, last)) = bytes.split_last_chunk() {
        match Block::new(last).equal_to(byte) {
            0 => bytes = before,
            found => return Some(before.len() + found.ilog2() as usize),
        }
    }
    bytes.iter().rposition(|&other| other == byte)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_find_what_a_loop_finds() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..10_000 {
            let bytes: Vec<u8> = (0..rng.usize(..120)).map(|_| rng.u8(..) & 0x8f).collect();
            let (low, at) = (rng.u8(..) & 0x8f, rng.usize(..=bytes.len()));
            let is_within = |byte: &u8| (low..=low + 1).contains(byte);
            let expected = bytes[at..].iter().position(is_within).map(|found| at + found);
            assert_eq!(find_by(&bytes, at, |block| block.within(low, low + 1)), expected);
            assert_eq!(any(&bytes[at..], |block| block.within(low, low + 1)), expected.is_some());
            assert_eq!(find(&bytes, low), memchr::memchr(low, &bytes));
            assert_eq!(find_last(&bytes, low), memchr::memrchr(low, &bytes));
        }
    }
}
