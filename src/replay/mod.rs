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
use self::report::{ListReport, Report};
use self::set_asides::SetAsides;
use crate::config::{ProcessedList, Processing};
use crate::counting::SetAside;
use crate::engine::{Dictionary, RankerStage};
use crate::output::List;
use crate::scan::{Consumer, Counters, Fact, FoundBatch, Partition, Scan, Summary};

const MAX_THREADS: usize = 8;

pub struct Replay<'a> {
    lists: &'a [ProcessedList],
    partitions: Vec<Partition>,
    counters: Counters,
    set_asides: SetAsides,
    /// `None` once they have finished, and said what they have printed.
    rankers: Option<Rankers>,
    printed: Vec<Printed>,
    summary: Summary,
    /// One for each partition.
    jumps: Vec<JumpFinder>,
    started: Instant,
}

impl<'a> Replay<'a> {
    pub fn new(scan: &Scan, processing: &'a Processing, format: Format) -> io::Result<Self> {
        let (lists, partitions) = (&processing.lists, scan.partitions());
        let engine = |list: &ProcessedList| {
            let mut engine = list.engine.clone();
            engine.rules.updates = format.shown(engine.rules.updates);
            engine
        };
        let described: Vec<_> = lists.iter().map(|list| List::new(shown_name(list), &list.engine)).collect();
        // Which list gives way at the end of the budget would depend on the threads' timing.
        let threads = if lists[0].engine.memory.is_ample() { lists.len().min(MAX_THREADS) } else { 1 };
        let formatter = |_| Formatter::new(format, lists, described.clone(), partitions.to_vec());
        let formatters = Vec::from_iter((0..threads).map(formatter));
        let printer = Printer { format, header: formatters[0].header(), progress: scan.progress() };
        let rankers = lists.iter().map(|list| RankerStage::new(&engine(list))).collect();
        Ok(Self {
            lists,
            partitions: partitions.to_vec(),
            counters: Counters::new(lists.iter().map(engine), partitions.len()),
            set_asides: SetAsides::new(format, described),
            rankers: Some(Rankers::start(rankers, formatters, printer)?),
            printed: Vec::new(),
            summary: Summary::new(&processing.view),
            jumps: vec![JumpFinder::default(); partitions.len()],
            started: Instant::now(),
        })
    }

    /// Fires every remaining window, and says whether all results were written.
    pub fn finish(&mut self) -> io::Result<()> {
        // The scan's last flush has left no id to look up.
        let dictionary = Dictionary::default();
        (0..self.jumps.len() as u32).for_each(|partition| self.learn(partition, Fact::End, &dictionary));
        let _ = self.flush(&dictionary);
        self.printed = self.rankers.take().map_or(Ok(Vec::new()), Rankers::finish)?;
        Ok(())
    }

    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    pub fn report(&self) -> Report<'_> {
        let lists = self.printed.iter().enumerate().map(|(list, printed)| ListReport {
            name: shown_name(&self.lists[list]),
            views: self.counters.lists[list].views(),
            late: self.set_asides.late[list],
            printed,
        });
        let (late, mut jumps) = (self.summary.verdicts().late, self.jumps.iter().zip(&self.partitions));
        let jump = jumps.find_map(|(jumps, partition)| jumps.finding(partition, late));
        Report { summary: &self.summary, lists: lists.collect(), jump, took: self.started.elapsed() }
    }
}

fn shown_name(list: &ProcessedList) -> Option<&str> {
    list.is_named.then_some(&list.name)
}

impl Consumer for Replay<'_> {
    fn take(&mut self, batch: &FoundBatch<'_>) {
        if self.counters.must_be_sealed(batch.partition) || self.set_asides.holds_much() {
            let _ = self.flush(batch.items.dictionary);
        }
        let Self { counters, set_asides, summary, jumps, .. } = self;
        let first = counters.cover(batch);
        let hold =
            |row, set_aside: &SetAside<'_>| set_asides.hold(first + row as u32, set_aside, &batch.found(row));
        let (outcomes, jumps) =
            (summary.count(batch, counters.of(batch.partition), hold), &mut jumps[batch.partition as usize]);
        for row in batch.items.events().iter().map(|&row| row as usize) {
            jumps.see(|| batch.found(row).offset, batch.items.rows.times[row], outcomes[row]);
        }
    }

    fn learn(&mut self, partition: u32, fact: Fact, dictionary: &Dictionary) {
        let _ = self.flush(dictionary);
        self.counters.of(partition).for_each(|counter| fact.tell(counter));
    }

    fn flush(&mut self, dictionary: &Dictionary) -> ControlFlow<()> {
        let (sealed, set_asides) = (self.counters.seal(dictionary), self.set_asides.take());
        self.rankers.as_ref().map_or(ControlFlow::Break(()), |rankers| rankers.send(sealed, set_asides))
    }

    fn rest(&mut self) -> ControlFlow<()> {
        self.rankers.as_ref().map_or(ControlFlow::Break(()), |rankers| {
            rankers.send(self.lists.iter().map(|_| Vec::new()), Vec::new())
        })
    }
}
