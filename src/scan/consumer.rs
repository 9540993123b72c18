//! What a scan hands over, and to whom.

use std::ops::ControlFlow;

use indicatif::ProgressBar;

use crate::decode::{Decoded, Decoder, KafkaRecord, Record};
use crate::engine::{Dictionary, Span, Timestamp};
use crate::output::Source;
use crate::output::text::{excerpt, place};
use crate::view::{self, Item, Notes, Rows, Viewer};

/// Nothing is stored, so the visitors' hashes need no secret.
pub const VISITOR_KEY: [u8; 16] = [0; 16];

/// Takes every row of a scan, in its partition's order. The partitions of all sources are numbered through.
///
/// Ids in a batch are those of the dictionary that `flush` gets, until that has returned.
pub trait Consumer {
    /// It has records of one partition only.
    fn take(&mut self, batch: &FoundBatch<'_>);

    /// Follows a `flush`.
    fn learn(&mut self, partition: u32, fact: Fact);

    /// Called when the input makes the scan wait, every 256 MiB otherwise, and at the end.
    fn flush(&mut self, dictionary: &Dictionary) -> ControlFlow<()>;

    /// Follows a `flush` when the input makes the scan wait, which may be for ever.
    fn rest(&mut self) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }
}

/// A consumer, and what turns rows into its batches.
pub(super) struct Feed<'c> {
    pub partitions: Vec<Partition>,
    pub progress: ProgressBar,
    pub settings: view::Settings,
    pub viewer: Viewer,
    pub consumer: &'c mut dyn Consumer,
}

/// A record's Kafka timestamp, and the header that names its schema.
type Envelope<'a> = (Option<Timestamp>, Option<&'a [u8]>);

impl Feed<'_> {
    /// `records` gives those that the rows were read from, by number.
    pub fn take<'r>(
        &mut self,
        partition: u32,
        rows: &Rows,
        skipped_lines: u64,
        records: impl Fn(usize) -> (Record<'r>, Envelope<'r>),
    ) {
        if self.viewer.is_full() {
            let _ = self.flush();
            self.viewer.forget();
        }
        let ((items, notes), within) = (self.viewer.view(rows), &self.partitions[partition as usize]);
        let records = &|number| records(number);
        self.consumer.take(&FoundBatch { items, notes, skipped_lines, partition, records, within });
    }

    pub fn learn(&mut self, partition: u32, fact: Fact) {
        let _ = self.flush();
        self.consumer.learn(partition, fact);
    }

    pub fn flush(&mut self) -> ControlFlow<()> {
        self.consumer.flush(&self.viewer.dictionary)
    }
}

/// A part of the input with an order and a watermark of its own. A file or stream has line numbers for offsets,
/// and a name where there may be several.
#[derive(Clone, Debug)]
pub enum Partition {
    Lines { file: Option<String> },
    Kafka { topic: String, partition: u32 },
}

impl Partition {
    pub fn source(&self, offset: i64) -> Source<'_> {
        match self {
            Self::Lines { file } => Source::Line { file: file.as_deref(), line: offset as u64 },
            Self::Kafka { topic, partition } => Source::Kafka { topic, partition: *partition, offset },
        }
    }
}

/// A record and where it was found.
#[derive(Clone, Copy)]
pub struct Found<'a> {
    pub record: Record<'a>,
    pub arrival: Timestamp,
    /// Whether the row is its record's first. The offset cannot tell, since records may share a line.
    pub starts_record: bool,
    envelope: Envelope<'a>,
    within: &'a Partition,
}

impl<'a> Found<'a> {
    pub fn source(&self) -> Source<'a> {
        self.within.source(self.record.offset)
    }

    /// Where the record is, and how it starts.
    pub fn example(&self) -> String {
        format!("{}: {}", place(self.source()), excerpt(self.record.bytes))
    }

    /// Decodes the record again, for what rows do not keep.
    pub fn decode(&self, decoder: &mut Decoder, take: impl FnMut(Decoded<'_>)) {
        // The scan has just read it, so its schema is at hand.
        let _ = self.with_kafka(|kafka| decoder.read(&self.record, kafka, take));
    }

    pub fn with_kafka<T>(&self, read: impl FnOnce(Option<KafkaRecord<'_>>) -> T) -> T {
        let (Partition::Kafka { topic, .. }, (timestamp, schema)) = (self.within, self.envelope) else {
            return read(None);
        };
        read(Some(KafkaRecord { topic, timestamp, schema_id: &|| schema }))
    }
}

/// The items of consecutive records.
pub struct FoundBatch<'a> {
    pub items: view::Batch<'a>,
    pub notes: Notes,
    pub skipped_lines: u64,
    pub partition: u32,
    records: &'a dyn Fn(usize) -> (Record<'a>, Envelope<'a>),
    within: &'a Partition,
}

impl<'a> FoundBatch<'a> {
    pub fn found(&self, row: usize) -> Found<'a> {
        let rows = self.items.rows;
        let (record, envelope) = (self.records)(rows.record(row));
        let starts_record = row == 0 || rows.record(row - 1) != rows.record(row);
        Found { record, arrival: rows.arrivals[row], starts_record, envelope, within: self.within }
    }

    pub fn each(&self) -> impl Iterator<Item = (Found<'a>, Item<'a>)> {
        let found = (0..self.items.len()).map(|row| (row, self.found(row)));
        found.map(|(row, found)| (found, self.items.item(row, found.record.bytes)))
    }
}

/// What a scan knows about a partition besides its records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fact {
    /// Records from before this time are skipped.
    StartsAt(Timestamp),
    /// Its first event is at this time, so it need not hold back earlier windows while it waits its turn.
    FirstEventAt(Timestamp),
    /// Records that belong here were deleted, cannot be read, or are beyond `--until`.
    Gap,
    End,
}

/// How far in event time a row shows its partition to be. This only decides the order in which partitions are
/// read, where one wrong clock must not make a partition wait until all others have ended.
pub fn time_reached(time: Timestamp, arrival: Timestamp) -> Timestamp {
    if time <= arrival + Span::seconds(3600) { time.min(arrival) } else { Timestamp::BEFORE_ALL }
}

pub(super) fn furthest_time(rows: &Rows) -> Timestamp {
    let reached = rows.times.iter().zip(&rows.arrivals).map(|(&time, &arrival)| time_reached(time, arrival));
    reached.fold(Timestamp::BEFORE_ALL, Ord::max)
}
