//! Finds records in a partition that is in order of their contents, by bisecting its offsets.
//!
//! Kafka's time index cannot do that job. It also holds the transaction markers, which have the broker's time,
//! so among records with timestamps in the past every lookup ends at the first marker.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::client::{Connection, Reader};
use super::tail::{Stretch, Tail};

const POLL: Duration = Duration::from_millis(50);
const FETCH_TIMEOUT: Duration = Duration::from_secs(5);

/// A client for short reads all over a topic.
pub struct Searcher(Reader);

/// It only moves forwards, and ends where the partition did when it was opened.
pub struct SortedLog<'a> {
    reader: &'a Reader,
    /// What follows `fetched`.
    unread: Stretch,
    fetched: VecDeque<Vec<u8>>,
    /// The most offsets that one fetch has covered.
    reach: i64,
}

impl Searcher {
    pub fn new(connection: &Connection, group: &str) -> Result<Self> {
        // Each fetch waits for the one before, which librdkafka may have sent to read ahead.
        let settings = [
            ("fetch.wait.max.ms", "1"),
            ("queued.min.messages", "1"),
            ("max.partition.fetch.bytes", "16384"),
        ];
        let connection =
            settings.iter().fold(connection.clone(), |it, (name, value)| it.with_default(name, value));
        Reader::new(&connection, group).map(Self)
    }

    pub fn partitions(&self, topic: &str) -> Result<u32> {
        Ok(self.0.retained(topic)?.len() as u32)
    }

    pub fn open(&mut self, topic: &str, partition: u32) -> Result<SortedLog<'_>> {
        let offsets = self.0.retained(topic)?.into_iter().nth(partition as usize);
        let offsets = offsets.with_context(|| format!("topic {topic:?} has no partition {partition}"))?;
        let unread = Stretch { topic: topic.into(), partition, offsets };
        Ok(SortedLog { reader: &self.0, unread, fetched: VecDeque::new(), reach: 0 })
    }
}

impl SortedLog<'_> {
    /// Moves on to the first record that is not before the wanted place.
    pub fn seek(&mut self, is_before: impl Fn(&[u8]) -> bool) -> Result<Option<&[u8]>> {
        loop {
            self.fetched.drain(..self.fetched.partition_point(|record| is_before(record)));
            if !self.fetched.is_empty() || self.unread.offsets.is_empty() {
                return Ok(self.fetched.front().map(Vec::as_slice));
            }
            self.close_in(&is_before)?;
        }
    }

    /// Fetches records before which nothing is wanted. After the first search it starts with short steps,
    /// since the next place is usually near.
    fn close_in(&mut self, is_before: impl Fn(&[u8]) -> bool) -> Result<()> {
        let Range { start: mut low, end: mut high } = self.unread.offsets;
        let mut step = if self.reach == 0 { high - low } else { 0 };
        self.unread.offsets.start = high;
        while low < high {
            let from = if high - low <= self.reach { low } else { low + step.min((high - low) / 2) };
            let (records, next) = self.fetch(from)?;
            self.reach = self.reach.max(next - from);
            if records.back().is_some_and(|last| is_before(last)) {
                (low, step) = (next, step.saturating_mul(2).max(self.reach));
                continue;
            }
            high = if records.front().is_some_and(|first| is_before(first)) { low } else { from };
            (self.fetched, self.unread.offsets.start) = (records, next);
        }
        Ok(())
    }

    /// Some records from this offset on, and the offset after them. None only at the end.
    fn fetch(&self, from: i64) -> Result<(VecDeque<Vec<u8>>, i64)> {
        let (end, began, mut records) = (self.unread.offsets.end, Instant::now(), VecDeque::new());
        let mut tail = Tail::over(self.reader, vec![Stretch { offsets: from..end, ..self.unread.clone() }])?;
        while records.is_empty() && !tail.has_read_stretches() {
            ensure!(began.elapsed() < FETCH_TIMEOUT, "no answer in time from topic {:?}", self.unread.topic);
            tail.read(POLL, |message| {
                records.extend(message.value.map(Vec::from));
                Ok(())
            })?;
        }
        Ok((records, end - tail.offsets_left() as i64))
    }
}
