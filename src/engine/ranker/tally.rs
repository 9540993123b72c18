//! Sums changes by id, and gives them back in order of id without sorting.

/// To the count of a page or a group. Packed, as these are much of a ranker's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, packed(4))]
pub struct Change {
    pub id: u32,
    pub by: i64,
}

impl Change {
    /// Wraps, because changes applied in any order may dip below zero on the way.
    pub fn apply(self, table: &mut Vec<u64>) {
        let index = self.id as usize;
        if index >= table.len() {
            table.resize(index + 1, 0);
        }
        table[index] = table[index].wrapping_add_signed(self.by);
    }

    pub fn times(self, sign: i64) -> Self {
        Self { by: self.by.wrapping_mul(sign), ..self }
    }
}

pub fn total_after(total: u64, changes: &[Change]) -> u64 {
    changes.iter().fold(total, |total, change| total.wrapping_add_signed(change.by))
}

/// Its work follows the changes, not the ids: two levels of bits lead to those that were touched.
#[derive(Debug, Default)]
pub struct Tally {
    sums: Vec<i64>,
    /// A bit for each id, and one for each word of those.
    ids: Vec<u64>,
    words: Vec<u64>,
}

impl Tally {
    #[inline]
    pub fn add(&mut self, Change { id, by }: Change) {
        let id = id as usize;
        if id >= self.sums.len() {
            self.sums.resize((id + 1).next_multiple_of(64), 0);
            self.ids.resize(id / 64 + 1, 0);
            self.words.resize(id / 4096 + 1, 0);
        }
        self.sums[id] = self.sums[id].wrapping_add(by);
        self.ids[id / 64] |= 1 << (id % 64);
        self.words[id / 4096] |= 1 << (id / 64 % 64);
    }

    /// Gives each id's sum unless that is zero, and leaves the tally empty.
    #[inline]
    pub fn drain(&mut self, mut each: impl FnMut(Change)) {
        for (high, words) in self.words.iter_mut().enumerate() {
            for word in take_bits(words).map(|bit| high * 64 + bit) {
                for id in take_bits(&mut self.ids[word]).map(|bit| word * 64 + bit) {
                    let by = std::mem::take(&mut self.sums[id]);
                    if by != 0 {
                        each(Change { id: id as u32, by });
                    }
                }
            }
        }
    }
}

fn take_bits(word: &mut u64) -> impl Iterator<Item = usize> + use<> {
    let mut bits = std::mem::take(word);
    std::iter::from_fn(move || {
        let bit = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(bit)
    })
}
