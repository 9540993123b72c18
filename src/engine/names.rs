//! Many strings in one allocation.

use std::ops::Range;

use super::prefetch::prefetch;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Names {
    text: String,
    ends: Vec<u32>,
}

impl Names {
    /// `None` unless `ends` cut `text` between characters.
    pub fn from_parts(text: String, ends: Vec<u32>) -> Option<Self> {
        let is_sound = ends.is_sorted() && ends.iter().all(|&end| text.is_char_boundary(end as usize));
        is_sound.then_some(Self { text, ends })
    }

    pub fn with_capacity(names: usize, bytes: usize) -> Self {
        Self { text: String::with_capacity(bytes), ends: Vec::with_capacity(names) }
    }

    #[inline]
    pub fn push(&mut self, name: &str) -> u32 {
        self.text.push_str(name);
        self.ends.push(self.text.len() as u32);
        self.ends.len() as u32 - 1
    }

    /// Adds empty names until there are `len`.
    pub fn pad(&mut self, len: usize) {
        if self.ends.len() < len {
            self.ends.resize(len, self.text.len() as u32);
        }
    }

    #[inline]
    pub fn get(&self, index: u32) -> &str {
        &self.text[self.range(index)]
    }

    pub fn prefetch(&self, index: u32) {
        let Range { start, end } = self.range(index);
        [start, end].into_iter().for_each(|at| prefetch(self.text.as_ptr().wrapping_add(at)));
    }

    /// Where a name is in `text`.
    pub fn range(&self, index: u32) -> Range<usize> {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        start as usize..self.ends[index as usize] as usize
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.len() as u32).map(|index| self.get(index))
    }

    /// All names, back to back.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn clear(&mut self) {
        self.text.clear();
        self.ends.clear();
    }
}
