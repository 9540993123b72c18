//! How a fired window's counts differ from those of the window before it, in a form that finds one page's.

use std::cell::OnceCell;

use foldhash::HashMap;

use super::tally::Change;

const IDS_PER_BUCKET: usize = 4;

#[derive(Debug, Default)]
pub struct Difference {
    /// In order of id.
    pub at_firing: Box<[Change]>,
    /// What corrections have added.
    since: HashMap<u32, i64>,
    /// Made for the first correction.
    directory: OnceCell<Directory>,
}

/// Where the ids with the same high bits start. A binary search of the whole list would miss the cache
/// at nearly every step, in every window that a correction touches.
#[derive(Debug)]
struct Directory {
    shift: u32,
    starts: Vec<u32>,
}

impl Difference {
    pub fn amend(&mut self, Change { id, by }: Change) {
        let since = self.since.entry(id).or_default();
        *since = since.wrapping_add(by);
    }

    pub fn get(&self, id: u32) -> i64 {
        let directory = self.directory.get_or_init(|| Directory::of(&self.at_firing));
        let bucket = match directory.starts.get(id as usize >> directory.shift..) {
            Some(&[start, end, ..]) => &self.at_firing[start as usize..end as usize],
            _ => &[],
        };
        let found = bucket.binary_search_by_key(&id, |change| change.id);
        found.map_or(0, |index| bucket[index].by).wrapping_add(self.since.get(&id).copied().unwrap_or(0))
    }

    /// What grows with the changes, their directory included.
    pub fn bytes(&self) -> usize {
        14 * self.at_firing.len() + 32 * self.since.len()
    }
}

impl Directory {
    fn of(sorted: &[Change]) -> Self {
        let highest = sorted.last().map_or(0, |change| change.id as usize);
        let shift = (highest * IDS_PER_BUCKET / sorted.len().max(1)).max(1).ilog2();
        let mut starts = vec![0; (highest >> shift) + 2];
        for change in sorted {
            starts[(change.id as usize >> shift) + 1] += 1;
        }
        for bucket in 1..starts.len() {
            starts[bucket] += starts[bucket - 1];
        }
        Self { shift, starts }
    }
}
