//! Joins the records of several partitions into one stream that loses no more to lateness than they do.
//!
//! Each record is placed by the newest event time that its own partition had reached with it. So a
//! straggler stays exactly as far behind as it was, and meets the same watermark as in its own partition.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Stdout, Write};
use std::ops::ControlFlow;

use crate::decode::Record;
use crate::engine::{Dictionary, Timestamp};
use crate::output::text::Plural;
use crate::scan::{Consumer, Fact, FoundBatch, time_reached};
use crate::view::Item;

pub struct Merge {
    /// How far each partition is: `AFTER_ALL` once it has ended.
    reached: Vec<Timestamp>,
    /// Lines, by their place and then in the order of reading.
    waiting: BTreeMap<(Timestamp, u64), Vec<u8>>,
    records: u64,
    has_readable: bool,
    rows: u64,
    oversized: u64,
    /// Or the first failure to write, after which nothing is written.
    out: io::Result<BufWriter<Stdout>>,
}

impl Merge {
    pub fn new(partitions: usize) -> Self {
        Self {
            reached: vec![Timestamp::BEFORE_ALL; partitions],
            waiting: BTreeMap::new(),
            records: 0,
            has_readable: false,
            rows: 0,
            oversized: 0,
            out: Ok(BufWriter::with_capacity(64 * 1024, io::stdout())),
        }
    }

    /// Writes the records that are left. There is no report if none had a time to order it by.
    pub fn finish(mut self) -> io::Result<Option<String>> {
        self.reached.fill(Timestamp::AFTER_ALL);
        self.write_ready(true);
        let (records, partitions) = (self.records - self.oversized, self.reached.len() as u64);
        let mut report =
            format!("Merged {} of {}.\n", Plural(records, "record"), Plural(partitions, "source"));
        if self.rows > 0 {
            let advice = "--columns names the cells for whoever reads them";
            report += &format!("warning: {} lost the header; {advice}\n", Plural(self.rows, "row"));
        }
        if self.oversized > 0 {
            let records = Plural(self.oversized, "record");
            report += &format!("warning: left out {records} beyond --max-record-bytes\n");
        }
        self.out.map(|_| (self.has_readable || self.records == 0).then_some(report))
    }

    fn place(&mut self, record: Record<'_>, reached: Timestamp) {
        self.records += 1;
        self.rows += u64::from(record.table.is_some());
        if record.size > record.bytes.len() {
            self.oversized += 1;
        } else {
            let line =
                record.bytes.iter().map(|&byte| if matches!(byte, b'\r' | b'\n') { b' ' } else { byte });
            self.waiting.insert((reached, self.records), line.chain([b'\n']).collect());
        }
    }

    /// Writes the records before which no partition can place another.
    fn write_ready(&mut self, flushes: bool) {
        let Ok(out) = &mut self.out else { return };
        let lowest = self.reached.iter().copied().min().unwrap_or(Timestamp::AFTER_ALL);
        let mut ready = self.waiting.extract_if(..=(lowest, u64::MAX), |_, _| true);
        let written = ready.try_for_each(|(_, line)| out.write_all(&line));
        if let Err(error) = written.and_then(|()| if flushes { out.flush() } else { Ok(()) }) {
            self.out = Err(error);
        }
    }
}

impl Consumer for Merge {
    fn take(&mut self, batch: &FoundBatch<'_>) {
        let (mut rows, mut reached) = (batch.each().peekable(), self.reached[batch.partition as usize]);
        while let Some((found, item)) = rows.next() {
            self.has_readable |= !matches!(item, Item::Rejected(..));
            if let Item::Event(event) = item {
                reached = reached.max(time_reached(event.time, found.arrival));
            }
            // A record may have several rows.
            if rows.peek().is_none_or(|(next, _)| next.starts_record) {
                self.place(found.record, reached);
            }
        }
        self.reached[batch.partition as usize] = reached;
        self.write_ready(false);
    }

    fn learn(&mut self, partition: u32, fact: Fact) {
        match fact {
            Fact::FirstEventAt(time) => self.reached[partition as usize] = time,
            Fact::End => self.reached[partition as usize] = Timestamp::AFTER_ALL,
            Fact::StartsAt(_) | Fact::Gap => {}
        }
    }

    fn flush(&mut self, _: &Dictionary) -> ControlFlow<()> {
        self.write_ready(true);
        if self.out.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }
}
