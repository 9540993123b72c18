//! A stream whose handler can put a partition's records off.
//!
//! Pausing a partition discards what was fetched of it, and resuming costs a round trip. Partitions that are
//! read in step take many turns per fetch, so their records wait here, and only a full line pauses fetching.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use anyhow::Result;

use super::message::{Event, OwnedEvent};
use super::reader::Stream;

pub struct PacedStream {
    stream: Stream,
    /// By number, for the partitions that have events waiting.
    lines: BTreeMap<usize, Line>,
    /// Fetching pauses at this size of a line, which one fetch may overshoot.
    full_bytes: usize,
}

#[derive(Default)]
struct Line {
    events: VecDeque<OwnedEvent>,
    bytes: usize,
    is_paused: bool,
}

impl PacedStream {
    pub fn new(stream: Stream, full_bytes: usize) -> Self {
        Self { stream, lines: BTreeMap::new(), full_bytes }
    }

    /// Like `Stream::drain`, but `take` says whether it took the event. One that it did not take is offered
    /// again by later calls, before any further event of its partition.
    pub fn drain(
        &mut self,
        mut timeout: Duration,
        mut take: impl FnMut(usize, &Event<'_>) -> Result<bool>,
    ) -> Result<()> {
        for (&number, line) in &mut self.lines {
            while let Some(event) = line.events.front()
                && take(number, &event.borrow())?
            {
                line.bytes -= event.bytes();
                line.events.pop_front();
                timeout = Duration::ZERO;
            }
        }
        self.lines.retain(|_, line| line.is_paused || !line.events.is_empty());
        self.stream.drain(timeout, |number, event| {
            if self.lines.contains_key(&number) || !take(number, &event)? {
                let (line, copy) = (self.lines.entry(number).or_default(), OwnedEvent::from(event));
                line.bytes += copy.bytes();
                line.events.push_back(copy);
            }
            Ok(())
        })?;
        for (&number, line) in &mut self.lines {
            let is_full = line.bytes > if line.is_paused { self.full_bytes / 2 } else { self.full_bytes };
            if std::mem::replace(&mut line.is_paused, is_full) != is_full {
                self.stream.set_paused(number, is_full)?;
            }
        }
        Ok(())
    }
}
