//! Every list's counter, for a consumer that runs the engine.

use std::ops::Range;

use super::consumer::FoundBatch;
use crate::engine::{Counter, CounterStage, Dictionary, Sealed, Sealer, Settings};

/// More would hardly sum better.
const UNSEALED_ROWS: u32 = 192 << 10;

/// All counters get the same rows, and are sealed together.
pub struct Counters {
    pub lists: Vec<CounterStage>,
    sealer: Sealer,
    unsealed_bytes: usize,
    partition: u32,
    /// Of the rows since the last seal.
    offsets: Range<i64>,
}

impl Counters {
    pub fn new(lists: impl Iterator<Item = Settings>, partitions: usize) -> Self {
        let stage =
            |settings: Settings| (CounterStage::new(&settings, partitions), settings.memory.unsealed_bytes());
        let (lists, sizes): (_, Vec<_>) = lists.map(stage).unzip();
        Self {
            lists,
            sealer: Sealer::new(sizes[0] / 2),
            unsealed_bytes: sizes[0],
            partition: 0,
            offsets: 0..0,
        }
    }

    /// Whether they must be sealed before they get anything of this partition.
    pub fn must_be_sealed(&self, partition: u32) -> bool {
        partition != self.partition
            || self.lists[0].counter.rows() >= UNSEALED_ROWS
            || self.lists.iter().map(|list| list.counter.bytes_held()).sum::<usize>() >= self.unsealed_bytes
    }

    /// The counters, as those of this partition.
    pub fn of(&mut self, partition: u32) -> impl Iterator<Item = &mut Counter> {
        if std::mem::replace(&mut self.partition, partition) != partition {
            self.lists.iter_mut().for_each(|list| list.turn_to(partition));
        }
        self.lists.iter_mut().map(|list| &mut list.counter)
    }

    /// To be called before the counters get the batch. Returns the number that its first row will have.
    pub fn cover(&mut self, batch: &FoundBatch<'_>) -> u32 {
        if let Some(last) = batch.items.len().checked_sub(1) {
            let start = if self.offsets.is_empty() { batch.found(0).offset } else { self.offsets.start };
            self.offsets = start..batch.found(last).offset + 1;
        }
        self.lists[0].counter.rows()
    }

    /// By list. Each is sealed as it is taken, and all must be.
    pub fn seal(&mut self, dictionary: &Dictionary) -> impl Iterator<Item = Sealed> {
        let (offsets, sealer) = (self.offsets.clone(), &mut self.sealer);
        self.offsets.start = offsets.end;
        self.lists.iter_mut().map(move |list| list.seal(offsets.clone(), dictionary, sealer))
    }
}
