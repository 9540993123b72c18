//! Counts the partitions of one claim.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::cursor::{Floor, ListCounter};
use super::late_topic::{LateTopic, Place};
use super::partition::{COMMON, Partition};
use super::start::Starter;
use super::unpublished::Unpublished;
use crate::counting::{self, Miss};
use crate::decode::{KafkaRecord, Record, Unavailable};
use crate::engine::{Header, Link, Report, Sealer, Timestamp};
use crate::service::{Committed, Deployment, Destination, Logs, Outlet, Outlook, Timer, Transaction};
use crate::stored;
use crate::view::{Notes, Reader, Rows, Viewer};

/// With so many records to go, nobody is waiting for the next few, and fuller partials are cheaper.
const BACKLOG_RECORDS: i64 = 20_000;
/// With the longest URL on top, a partial stays below Kafka's default message limit of 1 MiB.
const PARTIAL_BYTES: usize = 640 << 10;
/// A batch stays in the processor's cache.
const BATCH_ROWS: usize = 1024;
const BATCH_BYTES: usize = 256 << 10;

pub struct InputRecord<'r> {
    /// Its partition's, among those of the session.
    pub place: usize,
    pub offset: i64,
    /// Empty for a tombstone.
    pub value: &'r [u8],
    pub kafka: KafkaRecord<'r>,
    pub arrival: Timestamp,
}

pub struct CounterSession<'a> {
    deployment: &'a Deployment<'a>,
    /// As it was at the start, and as it is.
    first_outlook: Arc<Outlook>,
    outlook: Arc<Outlook>,
    partitions: Vec<Partition>,
    has_whole_input: bool,
    /// By list.
    filters: Vec<u32>,
    /// What is sealed now is the first word of a new process.
    is_restarted: bool,
    reader: Reader,
    viewer: Viewer,
    sealer: Sealer,
    batch: Batch,
    late_topic: LateTopic<'a>,
    transaction: Transaction<'a>,
    unpublished: Unpublished,
    /// What was noted about the records, for the caller to take.
    pub notes: Notes,
    since_commit: Timer,
    since_report: Timer,
}

/// Consecutive records that have been read and not yet counted.
struct Batch {
    /// Their partition's place, and their cursor.
    of: (usize, usize),
    offsets: Vec<i64>,
    /// The next offset to read.
    end: i64,
    rows: Rows,
}

impl<'a> CounterSession<'a> {
    /// `committed` are the group's stable offsets of the `claimed` topics and partitions.
    pub fn resume(
        deployment: &'a Deployment<'a>,
        claimed: &[(&str, u32)],
        committed: &[Committed],
        outlook: Arc<Outlook>,
        logs: &dyn Logs,
        now: Timestamp,
    ) -> Result<Self> {
        let plan = deployment.plan;
        let mut starter = Starter::new(deployment, &outlook, logs, now)?;
        let partitions = claimed.iter().map(|&(topic, index)| starter.resume(topic, index, committed));
        let reader = Reader::new(&plan.view, deployment.visitor_key);
        Ok(Self {
            deployment,
            partitions: partitions.collect::<Result<_>>()?,
            has_whole_input: claimed.len() == starter.partitions(),
            first_outlook: outlook.clone(),
            outlook,
            is_restarted: false,
            filters: (0..plan.lists.len()).map(|list| plan.view.fingerprint(list)).collect(),
            batch: Batch { of: (0, COMMON), offsets: Vec::new(), end: 0, rows: reader.empty_rows() },
            reader,
            viewer: Viewer::new(&plan.view, deployment.visitor_key),
            sealer: Sealer::new(PARTIAL_BYTES),
            late_topic: LateTopic::new(deployment),
            transaction: Transaction::new(deployment.sizes.transaction_records),
            unpublished: Unpublished::new(deployment.metrics),
            notes: Notes::default(),
            since_commit: Timer { started: now },
            since_report: Timer { started: now },
        })
    }

    /// Where the reader of this cursor is: each partition's place, topic, index and offset. It is needless once
    /// there is no such partition.
    pub fn positions(&self, cursor: usize) -> impl Iterator<Item = (usize, &str, u32, i64)> {
        self.partitions.iter().enumerate().filter_map(move |(place, it)| {
            Some((place, &*it.topic, it.index, it.cursors.get(cursor)?.as_ref()?.position))
        })
    }

    /// The first word, before any record: the rankers wait for every partition's. With `restarted` it also
    /// tells them that this is a new process, which may bring a backlog.
    pub fn announce(&mut self, restarted: bool, now: Timestamp, outlet: &mut dyn Outlet<'a>) -> Result<()> {
        self.is_restarted = restarted;
        self.commit(true, now, outlet)
    }

    /// Gives each view of the record exactly one outcome. After `Unavailable`, try the same record again.
    #[inline]
    pub fn take(
        &mut self,
        cursor: usize,
        &InputRecord { place, offset, value, kafka, arrival }: &InputRecord<'_>,
        now: Timestamp,
        outlet: &mut dyn Outlet<'a>,
    ) -> Result<Result<(), Unavailable>> {
        if !self.wants(cursor, place, offset) {
            return Ok(Ok(()));
        }
        if self.batch.of != (place, cursor) {
            self.count_batch(now, outlet)?;
            self.batch.of = (place, cursor);
        }
        let Batch { offsets, end, rows, .. } = &mut self.batch;
        let read = self.reader.read((offsets.len(), &Record::new(value)), Some(kafka), arrival, rows);
        if read.is_ok() {
            offsets.push(offset);
            *end = offset + 1;
        }
        let room = self.partitions[place].cursor(cursor).map_or(0, |cursor| cursor.room());
        if rows.len() >= room.min(BATCH_ROWS) || rows.parts.len() >= BATCH_BYTES {
            self.count_batch(now, outlet)?;
        }
        Ok(read)
    }

    fn count_batch(&mut self, now: Timestamp, outlet: &mut dyn Outlet<'a>) -> Result<()> {
        let Self { deployment, viewer, late_topic, transaction, unpublished, .. } = self;
        let (&Batch { of: (place, number), ref offsets, end, ref rows }, plan) =
            (&self.batch, deployment.plan);
        if offsets.is_empty() {
            return Ok(());
        }
        let (&mut Partition { ref topic, index, ref mut cursors, .. }, is_reread) =
            (&mut self.partitions[place], number != COMMON);
        let cursor = cursors[number].as_mut().expect("a cursor merges only once its batch is counted");
        let ((batch, notes), mut counts) = (viewer.view(rows), unpublished.counts);
        // Records that the common cursor has read before must not show twice.
        if let Some(first) = cursor.lists.first().filter(|_| !is_reread) {
            unpublished.add_disorder(batch, first.counter.newest(), &plan.lists[0].engine);
        }
        let first_row = |offset: i64| rows.first_of(offsets.partition_point(|&other| other < offset));
        let lists =
            cursor.lists.iter_mut().map(|list| (list.list, &mut list.counter, first_row(list.from) as u32));
        let on_miss = |row, _, miss: Miss<'_>| {
            if let Miss::SetAside(set_aside) = miss {
                let (offset, among) = (offsets[rows.record(row)], row - rows.first_of(rows.record(row)));
                let place = Place { topic, partition: index, offset, index: among, is_reread };
                late_topic.write(&set_aside, place, transaction, unpublished);
            }
        };
        counting::count(batch, lists, |_| &[], &mut counts, on_miss);
        if !is_reread {
            unpublished.counts = counts;
            unpublished.notes += notes;
        }
        cursor.unsealed += rows.len();
        cursor.move_to(end);
        let must_be_sealed = cursor.room() == 0;
        self.batch.rows.clear();
        self.batch.offsets.clear();

        if must_be_sealed {
            self.seal(place, number, now);
        }
        self.partitions[place].move_cursor(number, end);
        if self.transaction.is_full() || self.viewer.is_full() {
            return self.commit(false, now, outlet);
        }
        if must_be_sealed {
            self.pace(now);
        }
        Ok(())
    }

    /// The cursor's reader has handed over all that is committed before `offset`.
    pub fn reach_end(&mut self, cursor: usize, place: usize, offset: i64) {
        let is_batched = self.batch.of == (place, cursor) && !self.batch.offsets.is_empty();
        match self.wants(cursor, place, offset) {
            true if is_batched => self.batch.end = offset,
            true => self.partitions[place].move_cursor(cursor, offset),
            false => {}
        }
    }

    /// Commits if it is time to. To be called whenever the readers have run dry, and every few milliseconds.
    pub fn tick(&mut self, outlook: Arc<Outlook>, now: Timestamp, outlet: &mut dyn Outlet<'a>) -> Result<()> {
        self.count_batch(now, outlet)?;
        if !Arc::ptr_eq(&self.outlook, &outlook) {
            self.outlook = outlook;
            self.pace(now);
        }
        let plan = self.deployment.plan;
        let reports_are_due = self.since_report.has_run_for(plan.heartbeat(), now);
        let news_is_due =
            self.since_commit.has_run_for(plan.commit_every, now) && self.has_news() && !self.has_backlog();
        let unsealed =
            self.partitions.iter().flat_map(Partition::lists).map(|list| list.counter.bytes_held());
        let is_large =
            unsealed.sum::<usize>() >= plan.lists[0].engine.memory.unsealed_bytes() && self.has_news();
        if (outlet.is_free()? && (reports_are_due || news_is_due)) || is_large {
            self.commit(reports_are_due, now, outlet)?;
        }
        Ok(())
    }

    /// Whether records that wait so long are still in time for the next commit.
    pub fn can_wait(&self, time: Duration, now: Timestamp) -> bool {
        !self.since_commit.has_run_for(self.deployment.plan.commit_every.saturating_sub(time), now)
            && !self.has_backlog()
    }

    /// Hands out the last transaction.
    pub fn finish(&mut self, now: Timestamp, outlet: &mut dyn Outlet<'a>) -> Result<()> {
        self.count_batch(now, outlet)?;
        self.commit(true, now, outlet)
    }

    /// Whether the cursor would take the partition's next record now. If not, the record must wait.
    pub fn is_reading(&mut self, cursor: usize, place: usize) -> bool {
        self.wants(cursor, place, i64::MAX)
    }

    pub fn has_news(&self) -> bool {
        self.partitions.iter().flat_map(|partition| &partition.cursors).flatten().any(|it| it.has_news)
    }

    fn has_backlog(&self) -> bool {
        self.partitions.iter().any(|Partition { topic, index, cursors, .. }| {
            let end = self.outlook.input_end(topic, *index).unwrap_or(0);
            cursors[COMMON].as_ref().is_some_and(|it| !it.is_paused && end - it.position > BACKLOG_RECORDS)
        })
    }

    /// Whether a list has begun or an input topic was made anew since the session began, which takes a new one.
    pub fn is_outdated(&self, outlook: &Outlook) -> bool {
        !outlook.lives().eq(self.first_outlook.lives()) || outlook.input_ids != self.first_outlook.input_ids
    }

    pub fn paused_partitions(&self) -> usize {
        let is_paused = |it: &&Partition| it.cursors.iter().flatten().any(|cursor| cursor.is_paused);
        self.partitions.iter().filter(is_paused).count()
    }

    /// Whether the cursor is reading the partition, and has not passed `offset`.
    fn wants(&mut self, cursor: usize, place: usize, offset: i64) -> bool {
        self.partitions[place].cursor(cursor).is_some_and(|it| !it.is_paused && offset >= it.position)
    }

    /// Adds a partial for each ranker of each of the cursor's lists.
    fn seal(&mut self, place: usize, number: usize, now: Timestamp) {
        let Partition { topic, index, count, cursors, carried } = &mut self.partitions[place];
        let Some(cursor) = &mut cursors[number] else { return };
        let end = self.outlook.input_end(topic, *index);
        cursor.unsealed = 0;
        for ListCounter { list, counter, from, sealed, lead } in &mut cursor.lists {
            let position = cursor.position.max(*from);
            let report = Report {
                life: sealed.life,
                filters: self.filters[*list],
                topic_id: carried.topic_id,
                unread: end.map_or(0, |end| (end - position).max(0) as u64),
                is_catching_up: number != COMMON,
                counter: counter.state(),
            };
            let header = Header {
                identity: sealed.identity,
                topic: topic.clone(),
                partition: *index,
                partitions: *count,
                offsets: std::mem::replace(&mut sealed.offset, position)..position,
                link: Link::Follows,
                clock: Some(now),
                at_end: self.outlook.is_fresh(now) && end.is_some_and(|end| position >= end),
                restarted: self.is_restarted,
                report: Some(report),
            };
            let (topic, mut steps) = (&self.deployment.plan.lists[*list].topics.partials, 0);
            counter.seal(&header, &self.viewer.dictionary, &mut self.sealer, |ranker, partial, _| {
                steps += partial.weight();
                let destination = Destination { topic, partition: Some(ranker) };
                self.transaction.push(destination, &[], |out| stored::partial::write(&partial, out));
            });
            lead.add(counter.state().watermark, steps);
        }
    }

    /// Hands out all work so far. Partitions without news are left out unless `report_all`.
    fn commit(&mut self, report_all: bool, now: Timestamp, outlet: &mut dyn Outlet<'a>) -> Result<()> {
        for place in 0..self.partitions.len() {
            let cursors = self.partitions[place].cursors.iter_mut().enumerate();
            let due = Vec::from_iter(cursors.filter_map(|(number, cursor)| {
                (std::mem::take(&mut cursor.as_mut()?.has_news) || report_all).then_some(number)
            }));
            due.iter().for_each(|&number| self.seal(place, number, now));
            self.transaction.offsets.extend((!due.is_empty()).then(|| self.partitions[place].checkpoint()));
        }
        if self.viewer.is_full() {
            self.viewer.forget();
        }
        let metrics = self.deployment.metrics;
        let unpublished = std::mem::replace(&mut self.unpublished, Unpublished::new(metrics));
        self.notes += unpublished.notes;
        self.transaction.on_commit = Some(Box::new(|| unpublished.publish(metrics)));
        self.is_restarted = false;
        self.since_commit.started = now;
        if report_all {
            self.since_report.started = now;
        }
        self.pace(now);
        outlet.submit(self.transaction.take())
    }

    /// Pauses the cursors that are far ahead of the other partitions, until those come near.
    fn pace(&mut self, now: Timestamp) {
        let sealed = if self.has_whole_input { Timestamp::AFTER_ALL } else { Timestamp::BEFORE_ALL };
        let floor = |list| Floor { ranked: self.outlook.watermark(list), sealed };
        let mut floors = Vec::from_iter((0..self.filters.len()).map(floor));
        for list in self.partitions.iter().flat_map(Partition::lists) {
            floors[list.list].sealed = floors[list.list].sealed.min(list.lead.watermark);
        }
        let cursors = self.partitions.iter_mut().flat_map(|partition| &mut partition.cursors).flatten();
        cursors.for_each(|cursor| cursor.pace(&floors, now));
    }
}
