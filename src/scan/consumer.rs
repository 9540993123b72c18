//! What a scan hands over, and to whom.

use std::ops::ControlFlow;

use crate::decode::{Decoded, Decoder, KafkaRecord, Record};
use crate::engine::{Counter, Dictionary, Span, Timestamp};
use crate::output::Source;
use crate::output::text::{excerpt, place};
use crate::view::{self, Item, Notes, Rows, Viewer};

/// Nothing is stored, so the visitors' hashes need no secret.
pub const VISITOR_KEY: [u8; 16] = [0; 16];

/// Takes every row of a scan, in its partition's order. The partitions of all sources are numbered through.
///
/// Ids in a batch are those of the dictionary that the other methods get, until a `flush` has returned.
pub trait Consumer {
    /// It has records of one partition only.
    fn take(&mut self, batch: &FoundBatch<'_>);

    fn learn(&mut self, _partition: u32, _fact: Fact, _dictionary: &Dictionary) {}

    /// Called when the input makes the scan wait, every 256 MiB otherwise, and at the end.
    fn flush(&mut self, _dictionary: &Dictionary) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    /// Follows a `flush` when the input makes the scan wait, which may be for ever.
    fn rest(&mut self) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }
}

/// A consumer, and what turns rows into its batches.
pub(super) struct Feed<'c> {
    viewer: Viewer,
    consumer: &'c mut dyn Consumer,
}

impl<'c> Feed<'c> {
    pub fn new(settings: &view::Settings, consumer: &'c mut dyn Consumer) -> Self {
        Self { viewer: Viewer::new(settings, VISITOR_KEY), consumer }
    }

    pub fn take(
        &mut self,
        rows: &Rows,
        records: &dyn Records,
        (partition, within): (u32, &Partition),
        skipped_lines: u64,
    ) {
        if self.viewer.is_full() {
            let _ = self.flush();
            self.viewer.forget();
        }
        let (items, notes) = self.viewer.view(rows);
        self.consumer.take(&FoundBatch { items, notes, skipped_lines, partition, records, within });
    }

    pub fn learn(&mut self, partition: u32, fact: Fact) {
        self.consumer.learn(partition, fact, self.viewer.dictionary());
    }

    pub fn flush(&mut self) -> ControlFlow<()> {
        self.consumer.flush(self.viewer.dictionary())
    }

    pub fn rest(&mut self) -> ControlFlow<()> {
        self.flush()?;
        self.consumer.rest()
    }
}

/// The records that some rows were read from, by number.
pub(super) trait Records {
    /// With its offset.
    fn get(&self, number: usize) -> (Record<'_>, i64);

    /// Its Kafka timestamp, and the header that names its schema.
    fn kafka(&self, _number: usize) -> (Option<Timestamp>, Option<&[u8]>) {
        (None, None)
    }
}

/// A part of the input with an order and a watermark of its own.
#[derive(Clone, Debug)]
pub enum Partition {
    /// A file or stream, with line numbers for offsets. It has a name where there may be several.
    Lines {
        file: Option<String>,
    },
    Kafka {
        topic: String,
        partition: u32,
    },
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
    pub kafka: Option<KafkaRecord<'a>>,
    pub partition: u32,
    pub offset: i64,
    pub arrival: Timestamp,
    /// Whether the row is its record's first. The offset cannot tell, since records may share a line.
    pub starts_record: bool,
    pub(super) within: &'a Partition,
}

impl<'a> Found<'a> {
    pub fn source(&self) -> Source<'a> {
        self.within.source(self.offset)
    }

    /// Where the record is, and how it starts.
    pub fn example(&self) -> String {
        format!("{}: {}", place(self.source()), excerpt(self.record.bytes))
    }

    /// Decodes the record again, for what rows do not keep.
    pub fn decode(&self, decoder: &mut Decoder, take: impl FnMut(Decoded<'_>)) {
        // The scan has just read it, so its schema is at hand.
        let _ = decoder.read(&self.record, self.kafka, take);
    }
}

/// The items of consecutive records.
pub struct FoundBatch<'a> {
    pub items: view::Batch<'a>,
    pub notes: Notes,
    pub skipped_lines: u64,
    pub partition: u32,
    records: &'a dyn Records,
    within: &'a Partition,
}

impl<'a> FoundBatch<'a> {
    /// Where this row was found. It lacks what only Kafka knows of a record.
    pub fn found(&self, row: usize) -> Found<'a> {
        let (&Self { partition, within, .. }, rows) = (self, self.items.rows);
        let (record, offset) = self.records.get(rows.record(row));
        let starts_record = row == 0 || rows.record(row - 1) != rows.record(row);
        Found { record, kafka: None, partition, offset, arrival: rows.arrivals[row], starts_record, within }
    }

    pub fn each(&self, mut take: impl FnMut(&Found<'_>, Item<'_>)) {
        for row in 0..self.items.len() {
            let (found, (timestamp, schema)) =
                (self.found(row), self.records.kafka(self.items.rows.record(row)));
            let schema_id = &|| schema;
            let kafka = match self.within {
                Partition::Kafka { topic, .. } => Some(KafkaRecord { topic, timestamp, schema_id }),
                Partition::Lines { .. } => None,
            };
            take(&Found { kafka, ..found }, self.items.item(row, found.record.bytes));
        }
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

impl Fact {
    /// Tells the partition's counter.
    pub fn tell(self, counter: &mut Counter) {
        match self {
            Self::StartsAt(time) => counter.start_at(time),
            Self::FirstEventAt(time) => counter.pass(time),
            Self::Gap => counter.note_gap(),
            Self::End => counter.finish(),
        }
    }
}

/// How far in event time a row shows its partition to be. This only decides the order in which partitions are
/// read, where one wrong clock must not make a partition wait until all others have ended.
#[inline]
pub fn time_reached(time: Timestamp, arrival: Timestamp) -> Timestamp {
    if time <= arrival + Span::seconds(3600) { time.min(arrival) } else { Timestamp::BEFORE_ALL }
}

pub(super) fn furthest_time(rows: &Rows) -> Timestamp {
    let reached = rows.times.iter().zip(&rows.arrivals).map(|(&time, &arrival)| time_reached(time, arrival));
    reached.fold(Timestamp::BEFORE_ALL, Ord::max)
}
