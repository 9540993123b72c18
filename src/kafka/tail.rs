//! Reads stretches of topics, and what comes after them. It joins no group and commits nothing.

use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::client::{Connection, Event, Message, Reader, Stream};
use crate::engine::Timestamp;

/// Longer than an open transaction hides the records after it, under the defaults of Kafka's own producer.
const GIVE_UP_AFTER: Duration = Duration::from_secs(90);
const POLL: Duration = Duration::from_millis(100);

pub struct Tail {
    reader: Reader,
    stream: Option<Stream>,
    topics: Vec<String>,
    /// What is left of each stretch, with its place in `topics` and its partition.
    unread: Vec<((usize, u32), Range<i64>)>,
    /// Spent in polls since a stretch last got shorter.
    waited: Duration,
}

/// Offsets of one partition. Transaction markers and aborted records have offsets too.
#[derive(Clone, Debug)]
pub struct Stretch {
    pub topic: String,
    pub partition: u32,
    pub offsets: Range<i64>,
}

pub struct TailRecord<'a> {
    pub topic: &'a str,
    pub value: &'a [u8],
    /// The Kafka timestamp.
    pub sent: Option<Timestamp>,
    /// It comes after the end of its stretch.
    pub is_past_end: bool,
}

impl Stretch {
    /// Cuts up to `length` offsets off the end, and returns them.
    pub fn split_off_end(&mut self, length: i64) -> Self {
        let offsets = self.offsets.start.max(self.offsets.end - length)..self.offsets.end;
        self.offsets.end = offsets.start;
        Self { offsets, ..self.clone() }
    }
}

impl Tail {
    /// With a client of its own.
    pub fn new(connection: &Connection, group: &str) -> Result<Self> {
        // A record ends the broker's wait, so a longer one delays only `start`, and saves idle round trips.
        let connection = connection.with_default("fetch.wait.max.ms", "250");
        // Results unpack to over ten times their size.
        let connection = connection.with_default("max.partition.fetch.bytes", "131072");
        let (stream, topics, unread, waited) = Default::default();
        Ok(Self { reader: Reader::new(&connection, group)?, stream, topics, unread, waited })
    }

    /// One stretch, of a partition that no other stream of `reader` has.
    pub(super) fn over(reader: &Reader, topic: &str, partition: u32, offsets: Range<i64>) -> Result<Self> {
        let stream = (!offsets.is_empty()).then(|| reader.open(&[topic], [(0, partition, offsets.start)]));
        let (stream, topics) = (stream.transpose()?, vec![topic.into()]);
        let unread = vec![((0, partition), offsets)];
        Ok(Self { reader: reader.clone(), stream, topics, unread, waited: Duration::ZERO })
    }

    /// All that can be read of each partition now.
    pub fn stretches(&self, topic: &str) -> Result<Vec<Stretch>> {
        let stretch = |(partition, offsets)| Stretch { topic: topic.into(), partition, offsets };
        Ok((0..).zip(self.reader.retained(topic)?).map(stretch).collect())
    }

    /// Reads from the start of each stretch on, and nothing else any more.
    pub fn start(&mut self, mut stretches: Vec<Stretch>) -> Result<()> {
        (self.stream, self.topics, self.unread, self.waited) = Default::default();
        stretches.sort_by(|a, b| a.topic.cmp(&b.topic));
        for Stretch { topic, partition, offsets } in stretches {
            self.topics.push(topic);
            self.topics.dedup();
            self.unread.push(((self.topics.len() - 1, partition), offsets));
        }
        let starts = self.unread.iter().map(|&((topic, partition), ref left)| (topic, partition, left.start));
        self.stream =
            (!self.topics.is_empty()).then(|| self.reader.open(&self.topics, starts)).transpose()?;
        Ok(())
    }

    pub fn offsets_left(&self) -> u64 {
        self.unread.iter().map(|(_, left)| (left.end - left.start).max(0) as u64).sum()
    }

    pub fn has_read_stretches(&self) -> bool {
        self.offsets_left() == 0
    }

    /// Waits up to `timeout` for committed records. After an error, start afresh.
    pub fn poll(&mut self, timeout: Duration, mut handle: impl FnMut(&TailRecord<'_>)) -> Result<()> {
        self.drain(timeout, |topic, &Message { value, timestamp: sent, .. }, is_past_end| {
            handle(&TailRecord { topic, value: value.unwrap_or_default(), sent, is_past_end });
            Ok(())
        })
    }

    /// Like `poll`, but only within the stretches, and `handle` may end the reading with an error.
    pub(super) fn read(&mut self, mut handle: impl FnMut(&Message<'_>) -> Result<()>) -> Result<()> {
        self.drain(POLL, |_, message, is_past_end| if is_past_end { Ok(()) } else { handle(message) })
    }

    fn drain(
        &mut self,
        timeout: Duration,
        mut handle: impl FnMut(&str, &Message<'_>, bool) -> Result<()>,
    ) -> Result<()> {
        let (before, began) = (self.offsets_left(), Instant::now());
        let Some(stream) = &self.stream else { return Ok(()) };
        stream.drain(timeout, |event| {
            match (self.unread.iter_mut().find(|(place, _)| *place == event.place()), event) {
                (Some((_, left)), Event::Message(message)) => {
                    left.start = message.offset + 1;
                    handle(&self.topics[message.topic], &message, message.offset >= left.end)?;
                }
                (Some((_, left)), Event::End { offset, .. }) => left.start = left.start.max(offset),
                (None, _) => {}
            }
            Ok(())
        })?;
        self.waited =
            if self.offsets_left() < before { Duration::ZERO } else { self.waited + began.elapsed() };
        match self.unread.iter().find(|(_, left)| self.waited > GIVE_UP_AFTER && !left.is_empty()) {
            Some(&((topic, partition), Range { start, .. })) => bail!(
                "partition {partition} of {:?} is stuck at offset {start}: its leader is down, or a transaction \
                 is still open",
                self.topics[topic]
            ),
            None => Ok(()),
        }
    }
}
