//! Answers a starting session's questions from the cluster.

use std::ops::Range;

use anyhow::{Result, ensure};

use super::client::Reader;
use super::tail::Tail;
use super::worker::Worker;
use crate::engine::Timestamp;
use crate::service::{EachRecord, Logs, StartFrom};

pub struct ClusterLogs<'l, 'a> {
    pub worker: &'l Worker<'a>,
    pub reader: &'l Reader,
}

impl Logs for ClusterLogs<'_, '_> {
    fn retained(&self, topic: &str) -> Result<Vec<Range<i64>>> {
        self.worker.instance.cluster.observer.retained(topic)
    }

    fn offsets_at(&self, topic: &str, time: Timestamp) -> Result<Vec<i64>> {
        self.worker.instance.cluster.observer.offsets(topic, StartFrom::Time(time))
    }

    fn topic_id(&self, topic: &str) -> Result<Option<u32>> {
        self.worker.instance.cluster.topic_id(topic)
    }

    fn read(&self, topic: &str, partition: u32, offsets: Range<i64>, each: EachRecord<'_>) -> Result<()> {
        let mut tail = Tail::over(self.reader, topic, partition, offsets)?;
        while !tail.has_read_stretches() {
            ensure!(!self.worker.stop.is_requested(), "stopped while restoring");
            self.worker.pulse.beat();
            tail.read(|message| {
                each(message.offset, message.value);
                Ok(())
            })?;
        }
        Ok(())
    }
}
