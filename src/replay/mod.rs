//! The service's engine on files, streams or topics, with its results on standard output.

mod formatter;
mod jump;
mod printer;
mod rankers;
mod report;
mod set_asides;

use std::io;
use std::ops::ControlFlow;
use std::time::Instant;

pub use self::formatter::Format;
use self::formatter::{Formatter, Printed};
use self::jump::JumpFinder;
use self::printer::Printer;
use self::rankers::Rankers;
use self::set_asides::SetAsides;
use crate::config::{ProcessedList, Processing};
use crate::engine::{Dictionary, RankerStage};
use crate::scan::{Consumer, Counters, Fact, FoundBatch, Partition, Scan};

const MAX_THREADS: usize = 8;

/// Its `Display` is the report.
pub struct Replay<'a> {
    lists: &'a [ProcessedList],
    partitions: Vec<Partition>,
    pub counters: Counters,
    set_asides: SetAsides,
    /// `None` once they have finished, and said what they have printed.
    rankers: Option<Rankers>,
    printed: Vec<Printed>,
    /// One for each partition.
    jumps: Vec<JumpFinder>,
    started: Instant,
}

impl<'a> Replay<'a> {
    pub fn new(scan: &Scan, processing: &'a Processing, format: Format) -> io::Result<Self> {
        let (lists, partitions) = (&processing.lists, &scan.partitions);
        let engine = |list: &ProcessedList| {
            let mut engine = list.engine.clone();
            engine.rules.updates = format.shown(engine.rules.updates);
            engine
        };
        let engines = Vec::from_iter(lists.iter().map(engine));
        // Which list gives way at the end of the budget would depend on the threads' timing.
        let threads = if lists[0].engine.memory.is_ample() { lists.len().min(MAX_THREADS) } else { 1 };
        let formatter = |_| Formatter::new(format, lists, partitions.to_vec());
        let formatters = Vec::from_iter((0..threads).map(formatter));
        let (header, progress) = (formatters[0].header(), scan.progress.clone());
        let printer = Printer { format, header, progress, lists: lists.len() };
        let rankers = engines.iter().map(RankerStage::new).collect();
        Ok(Self {
            lists,
            partitions: partitions.to_vec(),
            counters: Counters::new(&processing.view, &engines, partitions.len()),
            set_asides: SetAsides::new(format, lists),
            rankers: Some(Rankers::start(rankers, formatters, printer)?),
            printed: Vec::new(),
            jumps: vec![JumpFinder::default(); partitions.len()],
            started: Instant::now(),
        })
    }

    /// Fires every remaining window, and says whether all results were written.
    pub fn finish(&mut self) -> io::Result<()> {
        for partition in 0..self.partitions.len() as u32 {
            self.learn(partition, Fact::End);
            // The scan's last flush has left no id to look up.
            let _ = self.flush(&Dictionary::default());
        }
        self.printed = self.rankers.take().map_or(Ok(Vec::new()), Rankers::finish)?;
        Ok(())
    }
}

impl Consumer for Replay<'_> {
    fn take(&mut self, batch: &FoundBatch<'_>) {
        if self.counters.must_be_sealed(batch.partition) || self.set_asides.holds_much() {
            let _ = self.flush(batch.items.dictionary);
        }
        let (first, jumps) = (self.counters.lists[0].rows(), &mut self.jumps[batch.partition as usize]);
        let outcomes = self.counters.count(batch, |row, set_aside| {
            self.set_asides.hold(first + row as u32, set_aside, &batch.found(row));
        });
        for row in batch.items.columns.events.iter().map(|&row| row as usize) {
            jumps.see(|| batch.found(row).record.offset, batch.items.rows.times[row], outcomes[row]);
        }
    }

    fn learn(&mut self, partition: u32, fact: Fact) {
        self.counters.learn(partition, fact);
    }

    fn flush(&mut self, dictionary: &Dictionary) -> ControlFlow<()> {
        let (sealed, set_asides) = (self.counters.seal(dictionary), self.set_asides.take());
        self.rankers.as_ref().map_or(ControlFlow::Break(()), |rankers| rankers.send(sealed, set_asides))
    }

    fn rest(&mut self) -> ControlFlow<()> {
        let Some(rankers) = &self.rankers else { return ControlFlow::Break(()) };
        rankers.send(self.lists.iter().map(|_| Vec::new()), Vec::new())
    }
}
