//! Questions about topics, offsets and groups.

use std::ops::Range;
use std::time::Duration;

use anyhow::{Context as _, Result};
use rdkafka::consumer::Consumer;
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode};
use rdkafka::{Offset, TopicPartitionList};

use super::{Connection, ConsumerWith};
use crate::service::{Committed, StartFrom};

/// For a request that a healthy cluster answers at once.
pub const QUERY_TIMEOUT: Duration = Duration::from_secs(5);

/// A client that joins no group and reads no records. It sees past open transactions, so an end is the
/// high watermark, and committed offsets come at once even if newer ones are pending.
pub struct Observer {
    pub(super) consumer: ConsumerWith<()>,
    pub(super) group: String,
    pub(super) offsets_timeout: Duration,
}

impl Observer {
    /// `group` is the one whose offsets `committed` returns.
    pub fn new(connection: &Connection, group: &str) -> Result<Self> {
        let consumer = connection.consumer(group, "read_uncommitted")?;
        Ok(Self { consumer, group: group.into(), offsets_timeout: QUERY_TIMEOUT })
    }

    /// Succeeds if the cluster lets us in, whatever our rights.
    pub fn ping(&self) -> Result<()> {
        self.served(self.consumer.fetch_metadata(Some("__consumer_offsets"), QUERY_TIMEOUT)).map(drop)
    }

    /// How many partitions it has, if it exists.
    pub fn topic(&self, topic: &str) -> Result<Option<u32>> {
        let asking = || format!("cannot look up topic {topic:?}");
        let metadata = self.served(self.consumer.fetch_metadata(Some(topic), QUERY_TIMEOUT));
        let metadata = metadata.with_context(asking)?;
        let found = metadata.topics().first().with_context(asking)?;
        match found.error().map(RDKafkaErrorCode::from) {
            None if !found.partitions().is_empty() => Ok(Some(found.partitions().len() as u32)),
            None | Some(RDKafkaErrorCode::UnknownTopicOrPartition) => Ok(None),
            Some(code) => Err(KafkaError::MetadataFetch(code)).with_context(asking),
        }
    }

    pub fn partitions(&self, topic: &str) -> Result<u32> {
        self.topic(topic)?.with_context(|| format!("topic {topic:?} does not exist"))
    }

    pub fn cluster_id(&self) -> Result<String> {
        self.consumer.client().fetch_cluster_id(QUERY_TIMEOUT).context("the cluster has no ID")
    }

    /// From each partition's first offset that is still kept to its end.
    pub fn retained(&self, topic: &str) -> Result<Vec<Range<i64>>> {
        let starts = self.offsets(topic, StartFrom::Earliest)?.into_iter();
        Ok(starts.zip(self.offsets(topic, StartFrom::Latest)?).map(|(start, end)| start..end).collect())
    }

    /// Each partition's start, its end, or its first offset with a Kafka timestamp from that time on.
    pub fn offsets(&self, topic: &str, from: StartFrom) -> Result<Vec<i64>> {
        let (at, ends) = match from {
            StartFrom::Earliest => (Offset::Beginning, Vec::new()),
            StartFrom::Latest => (Offset::End, Vec::new()),
            // The ends come first, so that a record that arrives in between is not skipped.
            StartFrom::Time(time) => (Offset::Offset(time.0.max(0)), self.offsets(topic, StartFrom::Latest)?),
        };
        let asking = || format!("cannot look up the offsets of topic {topic:?}");
        let query = partition_list((0..self.partitions(topic)?).map(|index| (topic, index, at)))?;
        let found =
            self.served(self.consumer.offsets_for_times(query, QUERY_TIMEOUT)).with_context(asking)?;
        found.elements().iter().try_for_each(|it| it.error()).with_context(asking)?;
        let offsets = known_offsets(&found).into_iter().enumerate();
        offsets.map(|(index, offset)| offset.or(ends.get(index).copied()).with_context(asking)).collect()
    }

    /// The high watermarks of many topics' partitions in one request. A missing topic has none.
    pub fn ends_where_known(&self, partitions: &[(&str, u32)]) -> Result<Vec<Option<i64>>> {
        let query = partition_list(partitions.iter().map(|&(topic, index)| (topic, index, Offset::End)))?;
        let found = self.served(self.consumer.offsets_for_times(query, QUERY_TIMEOUT));
        Ok(known_offsets(&found.context("cannot look up the ends of the internal topics")?))
    }

    /// None if the topic does not exist.
    pub fn committed(&self, topic: &str) -> Result<Vec<Committed>> {
        let in_all = |count| self.committed_in(&Vec::from_iter((0..count).map(|index| (topic, index))));
        self.topic(topic)?.map_or(Ok(Vec::new()), in_all)
    }

    /// Partitions without a committed offset are left out.
    pub fn committed_in(&self, partitions: &[(&str, u32)]) -> Result<Vec<Committed>> {
        let asking = || format!("cannot read the offsets of group {:?}", self.group);
        let query = partition_list(partitions.iter().map(|&(topic, index)| (topic, index, Offset::Invalid)))?;
        let found = self.served(self.consumer.committed_offsets(query, self.offsets_timeout));
        let mut committed = Vec::new();
        for element in found.with_context(asking)?.elements() {
            element.error().with_context(asking)?;
            if let Offset::Offset(offset) = element.offset() {
                let (topic, metadata) = (element.topic().into(), element.metadata().into());
                committed.push(Committed { topic, partition: element.partition() as u32, offset, metadata });
            }
        }
        Ok(committed)
    }

    /// Serves the client's events after a question, since they hold the reason for a failure.
    fn served<T>(&self, answer: KafkaResult<T>) -> Result<T> {
        let patience = if answer.is_err() { Duration::from_millis(10) } else { Duration::ZERO };
        while self.consumer.poll(patience).is_some() {}
        Ok(answer?)
    }
}

fn known_offsets(list: &TopicPartitionList) -> Vec<Option<i64>> {
    list.elements().iter().map(|it| it.error().ok().and(it.offset().to_raw()).filter(|&at| at >= 0)).collect()
}

pub fn partition_list<'t>(
    offsets: impl IntoIterator<Item = (&'t str, u32, Offset)>,
) -> Result<TopicPartitionList> {
    let mut list = TopicPartitionList::new();
    for (topic, partition, offset) in offsets {
        list.add_partition(topic, partition as i32).set_offset(offset)?;
    }
    Ok(list)
}
