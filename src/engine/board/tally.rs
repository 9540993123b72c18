//! Counts per page that are only ever read all together.

use serde::{Deserialize, Serialize};

use super::pages::PageId;

/// Adding appends; duplicates are merged whenever the list has doubled.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    counts: Vec<(PageId, u32)>,
    compacted_len: usize,
}

impl Tally {
    #[inline]
    pub fn push(&mut self, page: PageId, count: u32) {
        self.counts.push((page, count));
        self.compact_if_doubled();
    }

    /// These lists are most of a ranker's memory and seldom grow, so they get little spare room.
    pub fn push_straggler(&mut self, page: PageId, count: u32) {
        if self.counts.len() == self.counts.capacity() {
            self.counts.reserve_exact(self.counts.len() / 16 + 4);
        }
        self.push(page, count);
    }

    pub fn append(&mut self, other: &Self) {
        if self.counts.is_empty() {
            self.compacted_len = other.counts.len();
        }
        self.counts.extend_from_slice(&other.counts);
        self.compact_if_doubled();
    }

    pub fn iter(&self) -> impl Iterator<Item = (PageId, i64)> {
        self.counts.iter().map(|&(page, count)| (page, count.into()))
    }

    #[inline]
    fn compact_if_doubled(&mut self) {
        if self.counts.len() > 2 * self.compacted_len + 256 {
            self.compact();
        }
    }

    pub fn compact(&mut self) {
        self.counts.sort_by_key(|&(page, _)| page);
        self.counts.dedup_by(|next, kept| match kept.1.checked_add(next.1) {
            Some(sum) if next.0 == kept.0 => {
                kept.1 = sum;
                true
            }
            _ => false,
        });
        self.compacted_len = self.counts.len();
    }
}
