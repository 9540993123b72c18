//! The thread that ranks and prints, while the next rows are counted.

use std::io;
use std::ops::ControlFlow;
use std::panic::resume_unwind;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread::{self, JoinHandle};

use super::printer::{Printed, Printer};
use super::set_asides::Lines;
use crate::engine::{RankerStage, Sealed};

pub struct Rankers {
    /// It has no buffer, so that only two seals are in memory.
    seals: SyncSender<(Vec<Sealed>, Lines)>,
    thread: JoinHandle<io::Result<Vec<Printed>>>,
}

impl Rankers {
    pub fn start(mut lists: Vec<RankerStage>, mut printer: Printer) -> io::Result<Self> {
        let (seals, received) = sync_channel::<(Vec<Sealed>, Lines)>(0);
        let thread = thread::Builder::new().name("ranker".into()).spawn(move || {
            for (sealed, set_asides) in received {
                lists.iter_mut().zip(sealed).for_each(|(list, sealed)| list.take(sealed));
                // A late or rejected record comes after the results of earlier ones.
                for (row, line) in set_asides.into_iter().chain([(u32::MAX, Vec::new())]) {
                    for (index, list) in lists.iter_mut().enumerate() {
                        list.rank_through(row, |output| printer.print(index, &output));
                    }
                    printer.print_line(&line);
                }
                printer.flush()?;
            }
            lists
                .iter_mut()
                .zip(&mut printer.printed)
                .for_each(|(list, it)| it.notes = list.ranker.take_notes());
            Ok(printer.printed)
        })?;
        Ok(Self { seals, thread })
    }

    /// Waits until the earlier ones are printed, and breaks if that has failed.
    pub fn send(&self, sealed: Vec<Sealed>, set_asides: Lines) -> ControlFlow<()> {
        self.seals.send((sealed, set_asides)).map_or(ControlFlow::Break(()), ControlFlow::Continue)
    }

    /// Waits until all is printed.
    pub fn finish(self) -> io::Result<Vec<Printed>> {
        drop(self.seals);
        self.thread.join().unwrap_or_else(|panic| resume_unwind(panic))
    }
}
