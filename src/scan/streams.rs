//! Reads files and streams as partitions, always from the one that is furthest behind in event time.
//!
//! A file is not opened until the others reach the time of its first event. So a year of rotated logs needs
//! the descriptors and the memory of those few files that overlap.

use std::collections::VecDeque;
use std::io;
use std::time::Duration;

use anyhow::{Context, anyhow};

use super::consumer::{Fact, Feed, Partition, VISITOR_KEY};
use super::decoders::{DecodedBatch, Decoders, NO_REGISTRY, SharedSource};
use super::{Input, folders, progress_bar};
use crate::clock;
use crate::engine::{Span, Timestamp};
use crate::source::{Location, Source};
use crate::view::{self, Reader, Viewer};

/// Where more files overlap, the one with the least left is read to its end to make room. Its views then
/// wait in the ranker, summed, until the others have caught up.
const MAX_OPEN_FILES: usize = 64;
const QUEUED_BATCHES: usize = 12;
/// Not by the clock, so that the same files give the same output in the same order.
const BATCHES_PER_FLUSH: u64 = 1024;
/// A wait this long is for a stream's input, not for a decoder.
const PATIENCE: Duration = Duration::from_millis(2);

struct Streams {
    locations: Vec<Location>,
    /// The regular files that are not open yet, by the time of their first event, the earliest last.
    waiting: Vec<(Timestamp, u32)>,
    open: Vec<OpenStream>,
    max_open: usize,
    /// Why the first source that broke off did. The others are still read.
    failure: Option<anyhow::Error>,
}

struct OpenStream {
    partition: u32,
    source: SharedSource,
    size: Option<u64>,
    bytes_read: u64,
    time_reached: Timestamp,
    /// How far its last batch took it.
    stride: Span,
    /// Its batches that are with the decoders.
    requested: i64,
}

impl OpenStream {
    fn new(partition: u32, source: Source, time_reached: Timestamp) -> Self {
        let (size, source) = (source.size, SharedSource::new(source));
        Self { partition, source, size, bytes_read: 0, time_reached, stride: Span::LONGEST, requested: 0 }
    }

    /// Where it will probably be after the batches that were requested.
    fn expected_time(&self) -> Timestamp {
        self.time_reached + Span(self.stride.0 * self.requested)
    }

    fn bytes_left(&self) -> u64 {
        self.size.map_or(u64::MAX, |size| size.saturating_sub(self.bytes_read))
    }
}

pub(super) fn open(sources: &[Location], settings: &view::Settings) -> anyhow::Result<Input> {
    let locations = folders::expand(sources)?;
    let is_named = sources.len() > 1 || locations != sources;
    let partition = |location: &Location| Partition::Lines { file: is_named.then(|| location.to_string()) };
    let (mut waiting, mut open, mut size) = (Vec::new(), Vec::new(), Some(0));
    let mut viewer = (locations.len() > 1)
        .then(|| (Reader::new(settings, VISITOR_KEY), Viewer::new(settings, VISITOR_KEY)));
    let progress = progress_bar(viewer.is_some().then_some(locations.len() as u64));
    for (index, location) in progress.wrap_iter((0..).zip(&locations)) {
        let context = || format!("cannot open {location}");
        let source = Source::open(location, &settings.input).with_context(context)?;
        size = size.zip(source.size).map(|(others, this)| others + this);
        // Only a regular file can be read twice.
        match viewer.as_mut().filter(|_| source.size.is_some() && *location != Location::Stdin) {
            Some(viewer) => waiting.push((first_event(source, viewer).with_context(context)?, index)),
            None => open.push(OpenStream::new(index, source, Timestamp::BEFORE_ALL)),
        }
    }
    waiting.sort_by(|a, b| b.cmp(a));
    let partitions = locations.iter().map(partition).collect();
    let streams = Streams { locations, waiting, open, max_open: MAX_OPEN_FILES, failure: None };
    Ok((partitions, size, Box::new(move |feed| streams.scan(size.is_none(), feed))))
}

impl Streams {
    fn scan(mut self, may_stall: bool, feed: &mut Feed<'_>) -> anyhow::Result<()> {
        let mut decoders = Decoders::start(&feed.settings, may_stall).context("cannot start a thread")?;
        for &(time, partition) in self.waiting.iter().filter(|(time, _)| *time > Timestamp::BEFORE_ALL) {
            feed.learn(partition, Fact::FirstEventAt(time));
        }
        let (mut requests, mut spare) = (VecDeque::new(), None);
        for batches in 1_u64.. {
            while requests.len() < QUEUED_BATCHES
                && let Some(index) = self.choose(feed)
            {
                let stream = &mut self.open[index];
                stream.requested += 1;
                requests.push_back((stream.partition, decoders.request(&stream.source, spare.take())));
            }
            let Some((partition, reply)) = requests.pop_front() else { break };
            let reply = match may_stall.then(|| reply.recv_timeout(PATIENCE)) {
                Some(Ok(reply)) => Some(reply),
                Some(Err(_)) if feed.flush().is_break() || feed.consumer.rest().is_break() => break,
                _ => decoders.wait_for(&reply),
            };
            let has_ended = match reply.context("a decoder stopped")? {
                Ok(decoded) => {
                    let DecodedBatch { batch, rows, time_reached } = &*spare.insert(decoded);
                    let record = |number| (batch.record(number), (None, None));
                    feed.take(partition, rows, batch.skipped_lines, record);
                    if let Some(stream) = self.open.iter_mut().find(|stream| stream.partition == partition) {
                        feed.progress.inc(batch.bytes_read - stream.bytes_read);
                        stream.stride =
                            (*time_reached - stream.time_reached).clamp(Span::ZERO, Span::LONGEST);
                        stream.time_reached = stream.time_reached.max(*time_reached);
                        (stream.bytes_read, stream.requested) = (batch.bytes_read, stream.requested - 1);
                    }
                    batch.is_end()
                }
                Err(error) => {
                    self.break_off(partition, error, feed);
                    true
                }
            };
            if has_ended {
                self.open.retain(|stream| stream.partition != partition);
                requests.retain(|&(other, _)| other != partition);
                feed.learn(partition, Fact::End);
            }
            if batches % BATCHES_PER_FLUSH == 0 && feed.flush().is_break() {
                break;
            }
        }
        self.failure.map_or(Ok(()), Err)
    }

    /// The index in `open` of the stream to read next, which this may have opened.
    fn choose(&mut self, feed: &mut Feed<'_>) -> Option<usize> {
        loop {
            let behind = (0..self.open.len()).min_by_key(|&index| self.open[index].expected_time());
            let is_due = |time| behind.is_none_or(|index| time < self.open[index].expected_time());
            let Some(&(time, partition)) = self.waiting.last().filter(|(time, _)| is_due(*time)) else {
                return behind;
            };
            if self.open.len() >= self.max_open {
                let shortest = (0..self.open.len()).min_by_key(|&index| self.open[index].bytes_left());
                return shortest
                    .filter(|&index| self.open[index].bytes_left() > 0 || self.open[index].requested == 0);
            }
            match Source::open(&self.locations[partition as usize], &feed.settings.input) {
                Ok(source) => self.open.push(OpenStream::new(partition, source, time)),
                Err(error) if error.raw_os_error() == Some(libc::EMFILE) && !self.open.is_empty() => {
                    self.max_open = self.open.len();
                    continue;
                }
                Err(error) => {
                    self.break_off(partition, error, feed);
                    feed.learn(partition, Fact::End);
                }
            }
            self.waiting.pop();
        }
    }

    fn break_off(&mut self, partition: u32, error: io::Error, feed: &mut Feed<'_>) {
        let name = &self.locations[partition as usize];
        self.failure.get_or_insert_with(|| anyhow!(error).context(format!("cannot read {name} to its end")));
        feed.learn(partition, Fact::Gap);
    }
}

/// The time of the first event that is not ahead of the clock, or `BEFORE_ALL`.
///
/// Once that event is read, the file's watermark is at least where this time puts it, and no record before
/// it is any older. So putting the watermark there at once changes no verdict.
fn first_event(mut source: Source, (reader, viewer): &mut (Reader, Viewer)) -> io::Result<Timestamp> {
    let (now, mut rows) = (clock::now(), reader.empty_rows());
    while let batch = source.next_batch(None)?
        && !batch.is_end()
    {
        for record in batch.records() {
            rows.clear();
            viewer.forget();
            reader.read((0, &record), None, now, &mut rows).expect(NO_REGISTRY);
            let mut times = viewer.view(&rows).0.columns.events.iter().map(|&row| rows.times[row as usize]);
            if let Some(time) = times.find(|&time| time <= now) {
                return Ok(time);
            }
        }
    }
    Ok(Timestamp::BEFORE_ALL)
}
