//! Reads stretches of topics, and what comes after them. It joins no group and commits nothing.

use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::client::{Connection, Event, Message, Reader, Stream};

/// Longer than an open transaction hides the records after it, under the defaults of Kafka's own producer.
const GIVE_UP_AFTER: Duration = Duration::from_secs(90);
const POLL: Duration = Duration::from_millis(20);

pub struct Tail {
    stream: Stream,
    /// What is left of each.
    unread: Vec<Stretch>,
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

impl Stretch {
    /// All that can be read of each partition now.
    pub fn all(reader: &Reader, topic: &str) -> Result<Vec<Self>> {
        let stretch = |(partition, offsets)| Self { topic: topic.into(), partition, offsets };
        Ok((0..).zip(reader.retained(topic)?).map(stretch).collect())
    }

    /// Cuts up to `length` offsets off the end, and returns them.
    pub fn split_off_end(&mut self, length: i64) -> Self {
        let offsets = self.offsets.start.max(self.offsets.end - length)..self.offsets.end;
        self.offsets.end = offsets.start;
        Self { offsets, ..self.clone() }
    }
}

impl Tail {
    /// A client that suits topics of results.
    pub fn reader(connection: &Connection, group: &str) -> Result<Reader> {
        // A record ends the broker's wait, so a longer one delays only `open`, and saves idle round trips.
        let connection = connection.with_default("fetch.wait.max.ms", "250");
        // Results unpack to over ten times their size.
        Reader::new(&connection.with_default("max.partition.fetch.bytes", "131072"), group)
    }

    /// Reads from the start of each stretch on. No other stream of `reader` may have their partitions.
    pub fn open(reader: &Reader, unread: Vec<Stretch>) -> Result<Self> {
        let starts =
            (0..).zip(&unread).map(|(number, it)| (number, &*it.topic, it.partition, it.offsets.start));
        Ok(Self { stream: reader.open(starts)?, unread, waited: Duration::ZERO })
    }

    /// One stretch, and nothing if that is empty.
    pub(super) fn over(reader: &Reader, topic: &str, partition: u32, offsets: Range<i64>) -> Result<Self> {
        let stretch = (!offsets.is_empty()).then(|| Stretch { topic: topic.into(), partition, offsets });
        Self::open(reader, Vec::from_iter(stretch))
    }

    pub fn offsets_left(&self) -> u64 {
        self.unread.iter().map(|left| (left.offsets.end - left.offsets.start).max(0) as u64).sum()
    }

    pub fn has_read_stretches(&self) -> bool {
        self.offsets_left() == 0
    }

    /// Waits up to `timeout` for committed records, which come with their topic. After an error, start afresh.
    pub fn poll(&mut self, timeout: Duration, mut handle: impl FnMut(&str, &Message<'_>)) -> Result<()> {
        self.drain(timeout, |stretch, message| {
            handle(&stretch.topic, message);
            Ok(())
        })
    }

    /// Like `poll`, but only within the stretches, and `take` may end the reading with an error.
    pub fn read(&mut self, mut take: impl FnMut(&Message<'_>) -> Result<()>) -> Result<()> {
        self.drain(POLL, |stretch, it| if it.offset < stretch.offsets.end { take(it) } else { Ok(()) })
    }

    fn drain(
        &mut self,
        timeout: Duration,
        mut handle: impl FnMut(&Stretch, &Message<'_>) -> Result<()>,
    ) -> Result<()> {
        let (before, began) = (self.offsets_left(), Instant::now());
        self.stream.drain(timeout, |number, event| {
            let left = &mut self.unread[number];
            match event {
                Event::Message(message) => {
                    left.offsets.start = message.offset + 1;
                    handle(left, &message)?;
                }
                Event::End(offset) => left.offsets.start = left.offsets.start.max(offset),
            }
            Ok(())
        })?;
        self.waited =
            if self.offsets_left() < before { Duration::ZERO } else { self.waited + began.elapsed() };
        match self.unread.iter().find(|left| self.waited > GIVE_UP_AFTER && !left.offsets.is_empty()) {
            Some(Stretch { topic, partition, offsets: Range { start, .. } }) => bail!(
                "partition {partition} of {topic:?} is stuck at offset {start}: its leader is down, or a \
                 transaction is still open"
            ),
            None => Ok(()),
        }
    }
}
