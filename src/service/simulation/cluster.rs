//! Kafka in memory: logs with transaction markers, group offsets, and partitions that move.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::Result;

use super::scenario::Arrival;
use crate::engine::Timestamp;
use crate::service::journal::Journal;
use crate::service::{Committed, EachRecord, Logs, Transaction};
use crate::stored::journal::Entry;

/// A topic and a partition.
pub type Place = (String, u32);
/// It has only the input and the internal topics: the audit hears of the rest.
pub type Cluster = BTreeMap<Place, Log>;

#[derive(Default)]
pub struct Log {
    pub retained: Range<i64>,
    /// The committed ones, by offset. Markers and aborted records only take up offsets.
    pub records: BTreeMap<i64, Vec<u8>>,
    /// What the records of an input say, and their Kafka timestamps, which ascend.
    pub arrivals: BTreeMap<i64, (Arrival, Timestamp)>,
    /// By the one group that reads it.
    pub committed: Option<Committed>,
    /// Counts the times that it has moved. Only its newest owner may commit.
    pub grants: u64,
}

impl Log {
    pub fn append(&mut self, record: Option<&[u8]>) {
        self.records.extend(record.map(|record| (self.retained.end, record.to_vec())));
        self.retained.end += 1;
    }

    /// The first offset with a timestamp from `time` on, or the end.
    pub fn offset_at(&self, time: Timestamp) -> i64 {
        self.arrivals.iter().find(|(_, (_, stamp))| *stamp >= time).map_or(self.retained.end, |(&at, _)| at)
    }

    pub fn delete_before(&mut self, offset: i64) {
        assert!(offset <= self.retained.end);
        self.retained.start = self.retained.start.max(offset);
        self.records = self.records.split_off(&offset);
    }

    pub fn is_newest_snapshot_spoilt(&self) -> bool {
        let mut entries = self.records.values().rev().map(|record| Entry::read(record));
        let newest = entries.find(|entry| matches!(entry, Err(_) | Ok(Entry::Chunk { is_last: true, .. })));
        newest.is_some_and(|entry| entry.is_err())
    }
}

/// Only where the one before it can serve. Returns whether it did.
pub fn spoil_newest_snapshot(cluster: &mut Cluster, place: &Place, partials_start: i64) -> bool {
    let Journal { mut snapshots, trouble, .. } = Journal::read(cluster, &place.0, place.1).unwrap();
    let log = cluster.get_mut(place).unwrap();
    assert_eq!(trouble.is_some(), log.records.values().any(|record| Entry::read(record).is_err()));
    snapshots.retain(|(kept, _)| kept.partials_offset >= partials_start && trouble.is_none());
    let [.., _, (_, last_chunk)] = snapshots[..] else { return false };
    log.records.get_mut(&last_chunk).unwrap()[2] ^= 1;
    assert!(log.is_newest_snapshot_spoilt(), "the damage went unnoticed");
    true
}

pub fn write(cluster: &mut Cluster, transaction: &Transaction<'_>, commits: bool) {
    for ((topic, partition), log) in cluster {
        let end = log.retained.end;
        for (to, _, value) in transaction.records().filter(|(to, ..)| to.topic == topic) {
            if to.partition.expect("an internal topic's partition is chosen") == *partition {
                log.append(commits.then_some(value));
            }
        }
        // The marker.
        log.retained.end += i64::from(log.retained.end > end);
        let offset = transaction.offsets.iter().find(|it| (&it.topic, &it.partition) == (topic, partition));
        log.committed = offset.filter(|_| commits).cloned().or(log.committed.take());
    }
}

impl Logs for Cluster {
    fn retained(&self, topic: &str) -> Result<Vec<Range<i64>>> {
        Ok(self.iter().filter(|(place, _)| place.0 == topic).map(|(_, log)| log.retained.clone()).collect())
    }

    fn offsets_at(&self, topic: &str, time: Timestamp) -> Result<Vec<i64>> {
        Ok(self.iter().filter(|(place, _)| place.0 == topic).map(|(_, log)| log.offset_at(time)).collect())
    }

    fn topic_id(&self, _: &str) -> Result<Option<u32>> {
        Ok(Some(1))
    }

    fn read(&self, topic: &str, partition: u32, offsets: Range<i64>, each: EachRecord<'_>) -> Result<()> {
        self[&(topic.into(), partition)].records.range(offsets).for_each(|(&at, record)| each(at, record));
        Ok(())
    }
}
