//! What a session asks of Kafka before it starts.

use std::ops::Range;

use anyhow::Result;

use crate::engine::Timestamp;

/// Takes a record's offset and value.
pub type EachRecord<'a> = &'a mut dyn FnMut(i64, &[u8]);

/// Topics as a `read_committed` reader sees them. Answers about a topic have one item per partition.
pub trait Logs {
    /// From the first offset that is still kept to the high watermark.
    fn retained(&self, topic: &str) -> Result<Vec<Range<i64>>>;

    /// The first offset with a Kafka timestamp from `time` on, or the end.
    fn offsets_at(&self, topic: &str, time: Timestamp) -> Result<Vec<i64>>;

    /// Changes when the topic is recreated. `None` if the brokers do not tell.
    fn topic_id(&self, topic: &str) -> Result<Option<u32>>;

    /// Hands over each committed record among `offsets`, waiting for open transactions to end.
    fn read(&self, topic: &str, partition: u32, offsets: Range<i64>, each: EachRecord<'_>) -> Result<()>;

    fn retained_in(&self, topic: &str, partition: u32) -> Result<Range<i64>> {
        Ok(self.retained(topic)?.get(partition as usize).cloned().unwrap_or_default())
    }
}
