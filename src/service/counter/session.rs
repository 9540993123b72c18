//! Counts the partitions of one lease.

use std::sync::Arc;

use anyhow::Result;

use super::cursor::Floor;
use super::late_topic::{LateTopic, Place};
use super::partition::{COMMON, Partition, PartitionId, Sealing};
use super::start::Starter;
use super::unpublished::Unpublished;
use crate::counting::{self, Counts, Miss};
use crate::decode::{KafkaRecord, Record, Unavailable};
use crate::engine::{Sealer, Timestamp};
use crate::service::deployment::Deployment;
use crate::service::logs::Logs;
use crate::service::outlook::Outlook;
use crate::service::timer::Timer;
use crate::service::transaction::{Committed, Outlet, Transaction};
use crate::view::{Notes, Reader, Rows, Viewer};

/// With so many records to go, nobody is waiting for the next few, and fuller partials are cheaper.
const BACKLOG_RECORDS: i64 = 20_000;
/// With the longest URL on top, a partial stays below Kafka's default message limit of 1 MiB.
const PARTIAL_BYTES: usize = 640 << 10;
/// A batch stays in the processor's cache.
const BATCH_ROWS: usize = 1024;
const BATCH_BYTES: usize = 256 << 10;

pub struct InputRecord<'r> {
    pub partition: PartitionId,
    pub offset: i64,
    /// Empty for a tombstone.
    pub value: &'r [u8],
    pub kafka: KafkaRecord<'r>,
    pub arrival: Timestamp,
}

pub struct CounterSession<'a> {
    deployment: &'a Deployment<'a>,
    outlook: Arc<Outlook>,
    partitions: Vec<Partition>,
    /// Each partition's place in `partitions`, by topic and index.
    places: Vec<Vec<Option<usize>>>,
    has_whole_input: bool,
    /// The life of each list that is counted.
    lives: Vec<Option<u32>>,
    filters: Vec<u32>,
    reader: Reader,
    viewer: Viewer,
    sealer: Sealer,
    batch: Batch,
    late_topic: LateTopic<'a>,
    transaction: Transaction<'a>,
    unpublished: Unpublished,
    notes: Notes,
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
    /// `committed` are the group's stable offsets of the `leased` partitions.
    pub fn resume(
        deployment: &'a Deployment<'a>,
        leased: &[PartitionId],
        committed: &[Committed],
        outlook: Arc<Outlook>,
        logs: &dyn Logs,
        now: Timestamp,
    ) -> Result<Self> {
        let plan = deployment.plan;
        let mut starter = Starter::new(deployment, &outlook, logs, now)?;
        let (mut partitions, mut places) = (Vec::new(), vec![Vec::new(); plan.inputs.len()]);
        for &id in leased {
            let is_its = |committed: &&Committed| {
                committed.partition == id.index && committed.topic == plan.inputs[id.topic]
            };
            let places: &mut Vec<_> = &mut places[id.topic];
            places.resize(places.len().max(id.index as usize + 1), None);
            places[id.index as usize] = Some(partitions.len());
            partitions.push(starter.resume(id, committed.iter().find(is_its))?);
        }
        let has_whole_input = leased.len() == starter.partitions();
        let reader = Reader::new(&plan.view, deployment.visitor_key);
        Ok(Self {
            deployment,
            partitions,
            places,
            has_whole_input,
            lives: lives(&outlook).collect(),
            outlook,
            filters: (0..plan.lists.len()).map(|list| plan.view.fingerprint(list)).collect(),
            batch: Batch { of: (0, COMMON), offsets: Vec::new(), end: 0, rows: reader.rows_for(BATCH_ROWS) },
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

    /// Where the reader of this cursor is. It is needless once there is no such partition.
    pub fn positions(&self, cursor: usize) -> impl Iterator<Item = (PartitionId, i64)> {
        self.partitions.iter().filter_map(move |partition| {
            Some((partition.id, partition.cursors.get(cursor)?.as_ref()?.position))
        })
    }

    /// The first word, before any record: the rankers wait for every partition's. With `restarted` it also
    /// tells them that this is a new process, which may bring a backlog.
    pub fn announce(&mut self, restarted: bool, now: Timestamp, outlet: &mut dyn Outlet<'a>) -> Result<()> {
        self.commit(true, restarted, now, outlet)
    }

    /// Gives each view of the record exactly one outcome. After `Unavailable`, try the same record again.
    #[inline]
    pub fn take(
        &mut self,
        cursor: usize,
        record: &InputRecord<'_>,
        now: Timestamp,
        outlet: &mut dyn Outlet<'a>,
    ) -> Result<Result<(), Unavailable>> {
        let Some(place) = self.place(cursor, record.partition, record.offset) else { return Ok(Ok(())) };
        if self.batch.of != (place, cursor) {
            self.count_batch(now, outlet)?;
            self.batch.of = (place, cursor);
        }
        let Batch { offsets, end, rows, .. } = &mut self.batch;
        let read = self.reader.read(
            (offsets.len(), &Record::new(record.value)),
            Some(record.kafka),
            record.arrival,
            rows,
        );
        if read.is_ok() {
            offsets.push(record.offset);
            *end = record.offset + 1;
        }
        let room = self.partitions[place].cursor(cursor).map_or(0, |cursor| cursor.room());
        if rows.len() >= room.min(BATCH_ROWS) || rows.bytes_kept() >= BATCH_BYTES {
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
        let partition = &mut self.partitions[place];
        let (topic, index, is_reread) =
            (&plan.inputs[partition.id.topic], partition.id.index, number != COMMON);
        let cursor = partition.cursor(number).expect("a cursor merges only once its batch is counted");
        let ((batch, notes), mut counts) = (viewer.view(rows), Counts::default());
        // Records that the common cursor has read before must not show twice.
        if let Some(first) = cursor.lists.first().filter(|_| !is_reread) {
            unpublished.add_disorder(batch, first.counter.newest(), &plan.lists[0].engine);
        }
        let first_row = |offset: i64| rows.first_of(offsets.partition_point(|&other| other < offset));
        let lists =
            cursor.lists.iter_mut().map(|list| (list.list, &mut list.counter, first_row(list.from) as u32));
        counting::count(
            batch,
            lists,
            |_| &[],
            &mut counts,
            |row, _, miss| {
                if let Miss::SetAside(set_aside) = miss {
                    let (offset, among) = (offsets[rows.record(row)], row - rows.first_of(rows.record(row)));
                    let place = Place { topic, partition: index, offset, index: among, is_reread };
                    late_topic.write(&set_aside, place, transaction, unpublished);
                }
            },
        );
        if !is_reread {
            unpublished.counts += counts;
            unpublished.notes += notes;
        }
        cursor.unsealed += rows.len();
        cursor.move_to(end);
        let must_be_sealed = cursor.room() == 0;
        self.batch.rows.clear();
        self.batch.offsets.clear();

        if must_be_sealed {
            let Self { deployment, ref outlook, ref filters, ref viewer, ref mut sealer, .. } = *self;
            let mut sealing = Sealing {
                deployment,
                outlook,
                filters,
                dictionary: viewer.dictionary(),
                sealer,
                now,
                restarted: false,
            };
            self.partitions[place].seal(number, &mut sealing, &mut self.transaction);
        }
        self.move_to(place, number, end);
        if self.transaction.is_full() || self.viewer.is_full() {
            return self.commit(false, false, now, outlet);
        }
        if must_be_sealed {
            self.pace(now);
        }
        Ok(())
    }

    /// The cursor's reader has handed over all that is committed before `offset`.
    pub fn reach_end(&mut self, cursor: usize, partition: PartitionId, offset: i64) {
        match self.place(cursor, partition, offset) {
            Some(place) if self.batch.of == (place, cursor) && !self.batch.offsets.is_empty() => {
                self.batch.end = offset
            }
            Some(place) => self.move_to(place, cursor, offset),
            None => {}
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
            self.commit(reports_are_due, false, now, outlet)?;
        }
        Ok(())
    }

    /// Hands out the last transaction.
    pub fn finish(&mut self, now: Timestamp, outlet: &mut dyn Outlet<'a>) -> Result<()> {
        self.count_batch(now, outlet)?;
        self.commit(true, false, now, outlet)
    }

    /// What was noted about the records since the last call.
    pub fn take_notes(&mut self) -> Notes {
        std::mem::take(&mut self.notes)
    }

    /// Whether the cursor would take the partition's next record now. If not, the record must wait.
    #[inline]
    pub fn is_reading(&mut self, cursor: usize, partition: PartitionId) -> bool {
        self.place(cursor, partition, i64::MAX).is_some()
    }

    pub fn has_news(&self) -> bool {
        self.partitions.iter().any(Partition::has_news)
    }

    fn has_backlog(&self) -> bool {
        self.partitions.iter().any(|Partition { id, cursors, .. }| {
            let end = self.outlook.input_end(id.topic, id.index).unwrap_or(0);
            cursors[COMMON].as_ref().is_some_and(|it| !it.is_paused && end - it.position > BACKLOG_RECORDS)
        })
    }

    /// Whether a list has begun since the session did, so that only a new session would count it.
    pub fn is_outdated(&self) -> bool {
        !lives(&self.outlook).eq(self.lives.iter().copied())
    }

    pub fn paused_partitions(&self) -> usize {
        let is_paused =
            |partition: &&Partition| partition.cursors.iter().flatten().any(|cursor| cursor.is_paused);
        self.partitions.iter().filter(is_paused).count()
    }

    /// The partition's place, if this cursor is reading it and has not passed `offset`.
    #[inline]
    fn place(&mut self, cursor: usize, id: PartitionId, offset: i64) -> Option<usize> {
        let place = (*self.places[id.topic].get(id.index as usize)?)?;
        let cursor = self.partitions[place].cursor(cursor)?;
        (!cursor.is_paused && offset >= cursor.position).then_some(place)
    }

    #[inline]
    fn move_to(&mut self, place: usize, cursor: usize, offset: i64) {
        let partition = &mut self.partitions[place];
        partition.cursor(cursor).into_iter().for_each(|cursor| cursor.move_to(offset));
        if cursor != COMMON {
            partition.merge(cursor);
        }
    }

    /// Hands out all work so far. Partitions without news are left out unless `report_all`.
    fn commit(
        &mut self,
        report_all: bool,
        restarted: bool,
        now: Timestamp,
        outlet: &mut dyn Outlet<'a>,
    ) -> Result<()> {
        let Self { deployment, ref outlook, ref filters, ref viewer, ref mut sealer, .. } = *self;
        let mut sealing =
            Sealing { deployment, outlook, filters, dictionary: viewer.dictionary(), sealer, now, restarted };
        let mut transaction = self.transaction.take();
        let mut watermarks = Vec::new();
        for partition in self.partitions.iter_mut().filter(|partition| report_all || partition.has_news()) {
            for number in 0..partition.cursors.len() {
                let has_news =
                    partition.cursor(number).is_some_and(|cursor| std::mem::take(&mut cursor.has_news));
                if has_news || report_all {
                    partition.seal(number, &mut sealing, &mut transaction);
                }
            }
            transaction.offsets.push(partition.checkpoint(deployment));
            watermarks.extend(partition.lists().map(|list| (partition.id, list.lead.watermark())).max());
        }
        if self.viewer.is_full() {
            self.viewer.forget();
        }
        let unpublished = std::mem::replace(&mut self.unpublished, Unpublished::new(deployment.metrics));
        self.notes += unpublished.notes;
        transaction.on_commit = Some(Box::new(move || {
            unpublished.publish(deployment.metrics);
            for (id, watermark) in
                watermarks.into_iter().filter(|&(_, watermark)| watermark > Timestamp::BEFORE_ALL)
            {
                let labels =
                    [deployment.topic_label(&deployment.plan.inputs[id.topic]), &id.index.to_string()];
                deployment.metrics.partition_watermark.with_label_values(&labels).set(watermark.as_seconds());
            }
        }));
        self.since_commit.started = now;
        if report_all {
            self.since_report.started = now;
        }
        self.pace(now);
        outlet.submit(transaction)
    }

    /// Pauses the cursors that are far ahead of the other partitions, until those come near.
    fn pace(&mut self, now: Timestamp) {
        let sealed = if self.has_whole_input { Timestamp::AFTER_ALL } else { Timestamp::BEFORE_ALL };
        let mut floors: Vec<_> = (0..self.lives.len())
            .map(|list| Floor { ranked: self.outlook.watermark(list), sealed })
            .collect();
        for list in self.partitions.iter().flat_map(Partition::lists) {
            floors[list.list].sealed = floors[list.list].sealed.min(list.lead.watermark());
        }
        let cursors = self.partitions.iter_mut().flat_map(|partition| &mut partition.cursors).flatten();
        cursors.for_each(|cursor| cursor.pace(&floors, now));
    }
}

fn lives(outlook: &Outlook) -> impl Iterator<Item = Option<u32>> {
    (0..outlook.rankers.len()).map(|list| outlook.checkpoint(list).map(|checkpoint| checkpoint.origin.life))
}
