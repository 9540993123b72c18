//! The threads that rank and format while the next rows are counted.
//!
//! Each list has a turn before each late or rejected record, for the results of the rows up to that. So the output
//! is in the same order however many threads there are.

use std::io;
use std::ops::ControlFlow;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread::{self, JoinHandle};

use super::formatter::{Formatter, Printed};
use super::printer::Printer;
use super::set_asides::Lines;
use crate::engine::{RankerStage, Sealed};

/// How far a thread may be ahead of the printer.
const QUEUED_CHUNKS: usize = 64;

/// One list's partials, and the last row of each of its turns.
type Work = (Sealed, Arc<[u32]>);

/// No channel to a thread has a buffer, so one seal is in memory.
pub struct Rankers {
    lines: SyncSender<Lines>,
    printer: JoinHandle<io::Result<()>>,
    /// List `n` has thread `n % len`.
    threads: Vec<(SyncSender<Work>, JoinHandle<Vec<Printed>>)>,
}

impl Rankers {
    pub fn start(lists: Vec<RankerStage>, formatters: Vec<Formatter>, printer: Printer) -> io::Result<Self> {
        let mut shares = Vec::from_iter(formatters.iter().map(|_| Vec::new()));
        for (list, ranker) in lists.into_iter().enumerate() {
            shares[list % formatters.len()].push((ranker, Printed { list, ..Printed::default() }));
        }
        let (mut threads, mut outputs) = (Vec::new(), Vec::new());
        for (lists, formatter) in shares.into_iter().zip(formatters) {
            let ((work, received), (chunks, output)) = (sync_channel(0), sync_channel(QUEUED_CHUNKS));
            let thread = thread::Builder::new().name("ranker".into());
            threads.push((work, thread.spawn(move || rank(lists, formatter, &received, &chunks))?));
            outputs.push(output);
        }
        let (lines, received) = sync_channel(0);
        let thread = thread::Builder::new().name("printer".into());
        let printer = thread.spawn(move || printer.run(outputs, &received))?;
        Ok(Self { lines, printer, threads })
    }

    /// Waits until the earlier ones are printed, and breaks if that has failed. `sealed` is by list.
    pub fn send(&self, sealed: impl Iterator<Item = Sealed>, mut set_asides: Lines) -> ControlFlow<()> {
        set_asides.push((u32::MAX, Vec::new()));
        let rows: Arc<[_]> = set_asides.iter().map(|&(row, _)| row).collect();
        let is_printing = self.lines.send(set_asides).is_ok();
        for (sealed, (work, _)) in sealed.zip(self.threads.iter().cycle()) {
            let _ = is_printing.then(|| work.send((sealed, Arc::clone(&rows))));
        }
        if is_printing { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }

    /// Waits until all is printed. After an error it does not wait for results that nobody would see.
    pub fn finish(self) -> io::Result<Vec<Printed>> {
        drop(self.lines);
        join(self.printer)?;
        let threads = Vec::from_iter(self.threads.into_iter().map(|(_, thread)| thread));
        let mut printed = Vec::from_iter(threads.into_iter().flat_map(join));
        printed.sort_by_key(|printed| printed.list);
        Ok(printed)
    }
}

fn join<T>(thread: JoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|panic| resume_unwind(panic))
}

fn rank(
    mut lists: Vec<(RankerStage, Printed)>,
    mut formatter: Formatter,
    work: &Receiver<Work>,
    chunks: &SyncSender<Vec<u8>>,
) -> Vec<Printed> {
    let send = |chunk| drop(chunks.send(chunk));
    for (index, (sealed, rows)) in (0..lists.len()).cycle().zip(work) {
        lists[index].0.waiting.extend(sealed);
        if index + 1 == lists.len() {
            for &row in &*rows {
                for (list, printed) in &mut lists {
                    list.rank_through(row, |output| formatter.format(&output, printed, send));
                    formatter.end_turn();
                }
            }
            send(formatter.take_chunk());
        }
    }
    lists.into_iter().map(|(list, printed)| Printed { notes: list.ranker.notes, ..printed }).collect()
}
