//! Reads a stretch of some topics, always from the partition that is furthest behind in event time.
//!
//! The partitions then advance together, so the engine holds no more windows than it would live.

use std::io::{self, Write};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};

use super::Input;
use super::consumer::{Fact, Feed, Partition, VISITOR_KEY, furthest_time};
use super::origin::Stretch;
use crate::clock;
use crate::decode::{KafkaRecord, Record, Unavailable};
use crate::engine::Timestamp;
use crate::kafka::{StartFrom, TopicReader};
use crate::output::text::Printable;
use crate::view::Reader;

/// The service waits for a schema registry for ever; a person at a terminal does not.
const REGISTRY_PATIENCE: Duration = Duration::from_secs(20);
const REGISTRY_RETRY: Duration = Duration::from_millis(250);

struct Unfinished {
    time_reached: Timestamp,
    /// Among the partitions of all topics.
    number: u32,
    topic: String,
    reader: TopicReader,
}

pub(super) fn open(stretch: &Stretch) -> anyhow::Result<Input> {
    let Stretch { ref connection, ref topics, start, until } = *stretch;
    let end = until.map_or(StartFrom::Latest, StartFrom::Time);
    let (mut partitions, mut unfinished) = (Vec::new(), Vec::new());
    for topic in topics {
        let readers = TopicReader::open(connection, topic, start..end)
            .with_context(|| format!("cannot open kafka://{topic}"))?;
        for (partition, reader) in (0..).zip(readers) {
            let (time_reached, number) = (Timestamp::BEFORE_ALL, partitions.len() as u32);
            unfinished.push(Unfinished { time_reached, number, topic: topic.clone(), reader });
            partitions.push(Partition::Kafka { topic: topic.clone(), partition });
        }
    }
    Ok((partitions, Some(offsets_left(&unfinished)), Box::new(move |feed| scan(unfinished, start, feed))))
}

fn offsets_left(unfinished: &[Unfinished]) -> u64 {
    unfinished.iter().map(|next| next.reader.tail.offsets_left()).sum()
}

fn scan(mut unfinished: Vec<Unfinished>, start: StartFrom, feed: &mut Feed<'_>) -> anyhow::Result<()> {
    for &Unfinished { number, ref reader, .. } in &unfinished {
        if let StartFrom::Time(time) = start {
            feed.learn(number, Fact::StartsAt(time));
        }
        if reader.starts_after_deletion {
            feed.learn(number, Fact::Gap);
        }
    }
    let mut decoder = Reader::new(&feed.settings, VISITOR_KEY);
    let (offsets, mut result) = (offsets_left(&unfinished), Ok(()));
    while let Some(index) = (0..unfinished.len()).min_by_key(|&index| unfinished[index].time_reached) {
        result = read(&mut unfinished[index], &mut decoder, feed);
        if result.is_ok() && unfinished[index].reader.tail.offsets_left() == 0 {
            let Unfinished { number, reader, .. } = unfinished.remove(index);
            if reader.stops_early {
                feed.learn(number, Fact::Gap);
            }
            feed.learn(number, Fact::End);
        }
        if result.is_err() || feed.flush().is_break() {
            break;
        }
        feed.progress.set_position(offsets - offsets_left(&unfinished));
    }
    unfinished.iter().for_each(|unread| feed.learn(unread.number, Fact::Gap));
    result
}

fn read(next: &mut Unfinished, decoder: &mut Reader, feed: &mut Feed<'_>) -> anyhow::Result<()> {
    let Unfinished { time_reached: ref mut reached, number, ref topic, ref mut reader } = *next;
    let (now, mut rows, mut kept) = (clock::now(), decoder.empty_rows(), Vec::new());
    let read = reader.read(|message| {
        let (value, timestamp) = (message.value, message.timestamp);
        let (kafka, mut outage) =
            (KafkaRecord { topic, timestamp, schema_id: &|| message.schema_id() }, None);
        let record = (kept.len(), &Record::new(value));
        while let Err(Unavailable(cause)) = decoder.read(record, Some(kafka), message.arrival(now), &mut rows)
        {
            wait_for_registry(&mut outage, &cause, feed)?;
        }
        kept.push((message.offset, value.to_vec(), timestamp, message.schema_id().map(Vec::from)));
        Ok(())
    });
    *reached = furthest_time(&rows).max(*reached);
    feed.take(number, &rows, 0, |record| {
        let (offset, ref value, timestamp, ref schema) = kept[record];
        (Record { offset, ..Record::new(value) }, (timestamp, schema.as_deref()))
    });
    read.with_context(|| format!("cannot read kafka://{topic} to its end"))
}

fn wait_for_registry(outage: &mut Option<Instant>, cause: &str, feed: &Feed<'_>) -> anyhow::Result<()> {
    let since = outage.get_or_insert_with(|| {
        let (cause, seconds) = (Printable(cause), REGISTRY_PATIENCE.as_secs());
        let _ = feed.progress.suspend(|| writeln!(io::stderr(), "warning: {cause}; trying for {seconds} s"));
        Instant::now()
    });
    ensure!(since.elapsed() <= REGISTRY_PATIENCE, "{cause}");
    thread::sleep(REGISTRY_RETRY);
    Ok(())
}
