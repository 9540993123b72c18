//! Finds records in a partition that is in order of their contents, by bisecting its offsets.
//!
//! Kafka's time index cannot do that job. It also holds the transaction markers, which have the broker's time,
//! so among records with timestamps in the past every lookup ends at the first marker.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::client::{Connection, Reader};
use super::tail::Tail;

const FETCH_TIMEOUT: Duration = Duration::from_secs(5);

/// An offset and a value.
type Record = (i64, Vec<u8>);
type IsSorted = fn(&[u8]) -> bool;

/// It only moves forwards, and ends where the partition did when it was opened.
pub struct SortedLog<'a> {
    reader: &'a Reader,
    topic: &'a str,
    partition: u32,
    is_sorted: IsSorted,
    /// What follows `fetched`.
    unread: Range<i64>,
    fetched: VecDeque<Record>,
    /// The most offsets that one fetch has covered.
    reach: i64,
    last_found: Option<i64>,
    /// The next offset to be found, if the distance stays the same.
    expected: Option<i64>,
}

impl<'a> SortedLog<'a> {
    /// A client for short reads all over a topic.
    pub fn reader(connection: &Connection, group: &str) -> Result<Reader> {
        // Each fetch waits for the one before, which librdkafka may have sent to read ahead.
        let connection =
            connection.with_default("fetch.wait.max.ms", "1").with_default("queued.min.messages", "1");
        Reader::new(&connection.with_default("max.partition.fetch.bytes", "16384"), group)
    }

    /// A record for which `is_sorted` does not hold is a stray one. It would mislead a search, and is left out.
    pub fn open(reader: &'a Reader, topic: &'a str, partition: u32, is_sorted: IsSorted) -> Result<Self> {
        let unread = reader.retained(topic)?.into_iter().nth(partition as usize);
        let unread = unread.with_context(|| format!("topic {topic:?} has no partition {partition}"))?;
        let (fetched, reach, last_found, expected) = Default::default();
        Ok(Self { reader, topic, partition, is_sorted, unread, fetched, reach, last_found, expected })
    }

    /// Moves on to the first record that is not before the wanted place.
    pub fn seek(&mut self, is_before: impl Fn(&[u8]) -> bool) -> Result<Option<&[u8]>> {
        let is_before = |(_, value): &Record| is_before(value);
        self.fetched.drain(..self.fetched.partition_point(is_before));
        while self.fetched.is_empty() && !self.unread.is_empty() {
            self.close_in(is_before)?;
            self.fetched.drain(..self.fetched.partition_point(is_before));
        }
        let Some(&(offset, ref value)) = self.fetched.front() else { return Ok(None) };
        self.expected = Some(2 * offset - self.last_found.replace(offset).unwrap_or(offset));
        Ok(Some(value))
    }

    /// Fetches records before which nothing is wanted. Where the place is expected, it starts a little before
    /// that, and goes on in steps that double.
    fn close_in(&mut self, is_before: impl Fn(&Record) -> bool) -> Result<()> {
        let Range { start: mut low, end: mut high } = self.unread;
        let guess = self.expected.map(|offset| low.max(offset - self.reach / 16));
        self.unread.start = high;
        while low < high {
            let half = if high - low <= self.reach { 0 } else { (high - low) / 2 };
            let from = low + guess.map_or(half, |guess| half.min((guess - low).abs()));
            let (records, next) = self.fetch(from)?;
            self.reach = self.reach.max(next - from);
            if records.back().is_some_and(&is_before) {
                low = next;
            } else {
                high = if records.front().is_some_and(&is_before) { low } else { from };
                (self.fetched, self.unread.start) = (records, next);
            }
        }
        Ok(())
    }

    /// Some records from this offset on, and the offset after them. None only at the end.
    fn fetch(&self, from: i64) -> Result<(VecDeque<Record>, i64)> {
        let (end, began, mut records) = (self.unread.end, Instant::now(), VecDeque::new());
        let mut tail = Tail::over(self.reader, self.topic, self.partition, from..end)?;
        while records.is_empty() && !tail.has_read_stretches() {
            ensure!(began.elapsed() < FETCH_TIMEOUT, "no answer in time from topic {:?}", self.topic);
            tail.read(|message| {
                let value = Some(message.value).filter(|value| (self.is_sorted)(value));
                records.extend(value.map(|value| (message.offset, value.to_vec())));
                Ok(())
            })?;
        }
        Ok((records, end - tail.offsets_left() as i64))
    }
}
