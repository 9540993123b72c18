//! Distinct visitors in overlapping windows.
//!
//! For each visitor of a page, this remembers the windows that already count them. A visit adds one to
//! the others, so visitors slide and are corrected just as views are, in whatever order visits come.
//!
//! Past a limit it follows only one pair in `n`, chosen by hash, and each new one adds `n`. What was counted
//! until then stands, so the estimates are unbiased for old and new pages alike. `n` belongs to the windows
//! that were open then, and later ones start exact again.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::visitor_table::{LAST_WINDOW, LONGEST_RUN, VisitorTable};
use crate::engine::windows::{Run, WindowId};

/// An entry, in a table that has just grown.
pub const VISITOR_BYTES: usize = 32;
/// A table is rebuilt to grow or shrink. With so many, no rebuild takes long or needs much memory.
const SHARDS: usize = 64;
/// How many entries are looked at to find the share that fits.
const SAMPLE: usize = 16 * 1024;

/// One number for a visitor and the page or group with this serial. A visitor is a 64-bit hash already, so
/// two of these are as unlikely to be equal as two visitors. Snapshots hold them.
pub fn visitor_key(visitor: u64, serial: u64) -> u64 {
    visitor ^ mix(serial)
}

/// The finaliser of SplitMix64.
fn mix(number: u64) -> u64 {
    let mixed = (number ^ number >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ mixed >> 31
}

/// The windows up to `through` follow one pair in so many.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sampling {
    pub through: WindowId,
    pub one_in: u32,
}

impl Sampling {
    /// The highest `one_in` that follows the key. Stored counts depend on this.
    fn reach(key: u64) -> u32 {
        u32::MAX / ((mix(key) >> 32) as u32).max(1)
    }

    pub fn follows(self, key: u64) -> bool {
        self.one_in <= 1 || self.one_in <= Self::reach(key)
    }
}

#[derive(Debug, Default)]
pub struct Visitors {
    /// None until the first visit.
    shards: Vec<Shard>,
    pub len: usize,
    /// Later windows follow more. Those after the last follow all.
    pub samplings: Vec<Sampling>,
}

#[derive(Debug, Default)]
struct Shard {
    own: VisitorTable,
    /// The table as a snapshot found it. Until that is written, new runs go to `own` and nothing is copied.
    shared: Option<Arc<VisitorTable>>,
}

impl Visitors {
    /// Whether a run can be stored.
    pub fn can_hold(run: Run) -> bool {
        (0..=LAST_WINDOW.0).contains(&run.last.0) && (0..LONGEST_RUN).contains(&(run.last.0 - run.first.0))
    }

    /// Takes a run of any length, and joins it with none. `None` if no ranker could have held it.
    pub fn add(&mut self, key: u64, mut run: Run) -> Option<()> {
        (run.last.0.checked_sub(run.first.0)? < 1024 * LONGEST_RUN).then_some(())?;
        while !run.is_empty() {
            let part = run.from(run.last - (LONGEST_RUN - 1));
            Self::can_hold(part).then_some(())?;
            self.shard_mut(key).own.add(key, part);
            self.len += 1;
            run = run.through(part.first - 1);
        }
        Some(())
    }

    /// The parts of `run` that are sampled alike.
    pub fn sampled(&self, mut run: Run) -> SmallVec<[(Run, Sampling); 2]> {
        let all = Sampling { through: WindowId::AFTER_ALL, one_in: 1 };
        let parts = self.samplings.iter().copied().chain([all]).map(|sampling| {
            let part = run.through(sampling.through);
            run = run.from(sampling.through + 1);
            (part, sampling)
        });
        parts.filter(|(part, _)| !part.is_empty()).collect()
    }

    pub fn is_estimated(&self, window: WindowId) -> bool {
        self.samplings.last().is_some_and(|sampling| window <= sampling.through)
    }

    /// Notes that the windows of `run` count the visitor, and tells `uncounted` of those that did not yet.
    /// Windows before `first_open` will not be asked for again.
    #[inline(always)]
    pub fn insert(&mut self, key: u64, run: Run, first_open: WindowId, mut uncounted: impl FnMut(Run)) {
        let shard = self.shard_mut(key);
        let (mut may_be_known, mut is_counted) = (shard.shared.is_some(), false);
        shard.own.find(key, |_, held| {
            may_be_known = true;
            is_counted |= held.first <= run.first && run.last <= held.last;
        });
        if !may_be_known {
            shard.own.add(key, run);
            self.len += 1;
            uncounted(run);
        } else if !is_counted {
            self.extend(key, run, first_open).into_iter().for_each(uncounted);
        }
    }

    #[inline(never)]
    fn extend(&mut self, key: u64, run: Run, first_open: WindowId) -> SmallVec<[Run; 2]> {
        let shard = self.shard_mut(key);
        let (mut uncounted, mut joinable) = (SmallVec::from_buf_and_len([run; 2], 1), None);
        if shard.shared.as_ref().is_some_and(|shared| Arc::strong_count(shared) == 1) {
            shard.reunite();
        }
        if let Some(shared) = &shard.shared {
            shared.find(key, |_, held| subtract(&mut uncounted, held));
        }
        shard.own.find(key, |slot, held| {
            subtract(&mut uncounted, held);
            joinable = join(held.from(first_open), run).map(|joined| (slot, joined)).or(joinable);
        });
        match joinable {
            _ if uncounted.is_empty() => {}
            Some((slot, joined)) => shard.own.replace(slot, joined),
            None => {
                shard.own.add(key, run);
                self.len += 1;
            }
        }
        uncounted
    }

    /// For `insert`.
    pub fn prefetch(&self, key: u64) {
        if let Some(shard) = self.shards.get(shard_index(key)) {
            shard.own.prefetch(key);
            shard.shared.iter().for_each(|shared| shared.prefetch(key));
        }
    }

    /// Frees the entries that no window from `window` on follows.
    pub fn sweep(&mut self, window: WindowId) {
        let is_needed = |&(key, run): &(u64, Run)| {
            let sampling = self.samplings.iter().find(|sampling| run.last <= sampling.through);
            run.last >= window && sampling.is_none_or(|sampling| sampling.follows(key))
        };
        self.len = self.shards.iter_mut().map(|shard| shard.sweep(is_needed)).sum();
    }

    /// For all windows that have entries. It leaves about so many, and fewer than there are.
    pub fn sampling_for(&self, entries: usize) -> Sampling {
        let all = self.shards.iter().flat_map(Shard::tables).flat_map(VisitorTable::entries);
        let ends = all.clone().map(|(_, run)| run.last).chain(self.samplings.iter().map(|it| it.through));
        let mut reaches: Vec<_> = all.take(SAMPLE).map(|(key, _)| Sampling::reach(key)).collect();
        reaches.sort_unstable_by(|a, b| b.cmp(a));
        let kept = (reaches.len() * entries / self.len.max(1)).min(reaches.len().saturating_sub(1));
        let newest = self.samplings.last().map_or(1, |sampling| sampling.one_in);
        let one_in = reaches.get(kept).map_or(2, |reach| reach.saturating_add(1)).max(newest);
        Sampling { through: ends.fold(WindowId::BEFORE_ALL, Ord::max), one_in }
    }

    /// The entries at this instant, for a snapshot. It lets go of each table once it is through.
    pub fn share(&mut self) -> impl Iterator<Item = Vec<(u64, Run)>> + Send + use<> {
        let share = |shard: &mut Shard| {
            shard.reunite();
            Arc::clone(shard.shared.insert(Arc::new(std::mem::take(&mut shard.own))))
        };
        let tables: Vec<_> = self.shards.iter_mut().map(share).collect();
        tables.into_iter().map(|table| table.entries().collect())
    }

    fn shard_mut(&mut self, key: u64) -> &mut Shard {
        if self.shards.is_empty() {
            self.shards.resize_with(SHARDS, Shard::default);
        }
        &mut self.shards[shard_index(key)]
    }
}

fn shard_index(key: u64) -> usize {
    (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as usize % SHARDS
}

impl Shard {
    fn tables(&self) -> impl Iterator<Item = &VisitorTable> + Clone {
        self.shared.as_deref().into_iter().chain([&self.own])
    }

    /// Makes one table of the two again.
    #[cold]
    fn reunite(&mut self) {
        if let Some(shared) = self.shared.take() {
            let added = std::mem::replace(&mut self.own, Arc::unwrap_or_clone(shared));
            added.entries().for_each(|(key, run)| self.own.add(key, run));
        }
    }

    /// Returns how many entries are needed.
    fn sweep(&mut self, is_needed: impl Fn(&(u64, Run)) -> bool + Copy) -> usize {
        let needed = self.tables().flat_map(VisitorTable::entries).filter(is_needed);
        let len = needed.clone().count();
        // While a snapshot needs the old table, a new one would double the memory.
        if self.shared.as_ref().is_none_or(|shared| Arc::strong_count(shared) == 1) {
            self.own = self.shared.as_deref().unwrap_or(&self.own).successor(len, needed);
            self.shared = None;
        }
        len
    }
}

/// One run for both, if there is no window between them and it is not too long.
fn join(held: Run, run: Run) -> Option<Run> {
    if held.is_empty() {
        return Some(run);
    }
    let joined = Run { first: held.first.min(run.first), last: held.last.max(run.last) };
    (held.first <= run.last + 1 && run.first <= held.last + 1 && Visitors::can_hold(joined)).then_some(joined)
}

fn subtract(runs: &mut SmallVec<[Run; 2]>, held: Run) {
    for index in (0..runs.len()).rev() {
        let run = runs[index];
        let (before, after) = (run.through(held.first - 1), run.from(held.last + 1));
        match (before.is_empty(), after.is_empty()) {
            (true, true) => _ = runs.swap_remove(index),
            (true, false) => runs[index] = after,
            (false, true) => runs[index] = before,
            (false, false) => {
                runs[index] = before;
                runs.push(after);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn window(number: i64) -> Run {
        Run { first: WindowId(number), last: WindowId(number) }
    }

    fn bytes(visitors: &Visitors) -> usize {
        visitors.shards.iter().flat_map(Shard::tables).map(VisitorTable::bytes).sum()
    }

    #[test]
    fn an_entry_never_takes_more_than_its_price_and_a_snapshot_copies_none() {
        let mut visitors = Visitors::default();
        let key = |number: u64| visitor_key(number, number);
        for number in 0..100_000 {
            visitors.insert(key(number), window(number as i64 % 2), WindowId(0), |_| {});
            let price = VISITOR_BYTES * (visitors.len + 4 * SHARDS);
            assert!(number % 97 != 0 || bytes(&visitors) <= price, "with {number} keys");
        }
        let (snapshot, before) = (visitors.share(), bytes(&visitors));
        visitors.sweep(WindowId(1));
        for number in 0..2000 {
            let mut is_new = false;
            visitors.insert(key(number), window(1), WindowId(1), |_| is_new = true);
            assert_eq!(is_new, number % 2 == 0);
        }
        assert_eq!(visitors.len, 51_000);
        assert!(bytes(&visitors) <= before + VISITOR_BYTES * (1000 + 4 * SHARDS));
        assert_eq!(snapshot.flatten().count(), 100_000);

        visitors.sweep(WindowId(1));
        assert!(bytes(&visitors) <= VISITOR_BYTES * 51_000);
    }
}
