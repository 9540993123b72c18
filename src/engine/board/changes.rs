//! How a fired window's counts differ from those of the window before it.

use std::cell::OnceCell;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::pages::PageId;

const PAGES_PER_BUCKET: usize = 4;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Changes {
    /// Sorted by page.
    at_firing: Vec<(PageId, i64)>,
    /// What corrections have added.
    since: HashMap<PageId, i64>,
    /// Made for the first correction.
    #[serde(skip)]
    directory: OnceCell<Directory>,
}

/// Where the ids with the same high bits start. A binary search of the whole list would miss the cache
/// at nearly every step, in every window that a correction touches.
#[derive(Debug)]
struct Directory {
    shift: u32,
    starts: Vec<u32>,
}

impl Changes {
    pub fn new(at_firing: Vec<(PageId, i64)>) -> Self {
        Self { at_firing, ..Self::default() }
    }

    pub fn at_firing(&self) -> &[(PageId, i64)] {
        &self.at_firing
    }

    pub fn amend(&mut self, page: PageId, change: i64) {
        *self.since.entry(page).or_default() += change;
    }

    pub fn get(&self, page: PageId) -> i64 {
        let directory = self.directory.get_or_init(|| Directory::of(&self.at_firing));
        let bucket = match directory.starts.get(page.index() >> directory.shift..) {
            Some(&[start, end, ..]) => &self.at_firing[start as usize..end as usize],
            _ => &[],
        };
        let at_firing =
            bucket.binary_search_by_key(&page, |&(page, _)| page).map_or(0, |index| bucket[index].1);
        at_firing + self.since.get(&page).unwrap_or(&0)
    }

    pub fn iter(&self) -> impl Iterator<Item = (PageId, i64)> {
        self.at_firing.iter().copied().chain(self.since.iter().map(|(&page, &change)| (page, change)))
    }
}

impl Directory {
    fn of(sorted: &[(PageId, i64)]) -> Self {
        let highest = sorted.last().map_or(0, |(page, _)| page.index());
        let shift = (highest * PAGES_PER_BUCKET / sorted.len().max(1)).max(1).ilog2();
        let mut starts = vec![0; (highest >> shift) + 2];
        for (page, _) in sorted {
            starts[(page.index() >> shift) + 1] += 1;
        }
        for bucket in 1..starts.len() {
            starts[bucket] += starts[bucket - 1];
        }
        Self { shift, starts }
    }
}
