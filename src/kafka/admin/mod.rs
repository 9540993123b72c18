//! Administration: creating, trimming and checking topics, and starting a group afresh.

mod check;
mod describe;
mod reset;
mod topics;

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context as _, Result};
use rdkafka::Offset;
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, ResourceSpecifier, TopicReplication};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use tokio::runtime::{self, Runtime};

pub use self::check::{check, requirements};
pub use self::reset::Reset;
use self::topics::Wanted;
pub use self::topics::provide_topics;
use super::Connection;
use super::client::{Context, partition_list};

const TIMEOUT: Duration = Duration::from_secs(20);

/// Blocking, and meant to be short-lived: nothing serves an admin client's logs, so they pile up.
pub struct Admin {
    client: AdminClient<Context>,
    options: AdminOptions,
    runtime: Runtime,
}

impl Admin {
    pub fn new(connection: &Connection) -> Result<Self> {
        Ok(Self {
            client: connection.client_config().create_with_context(connection.context())?,
            options: AdminOptions::new().request_timeout(Some(TIMEOUT)).operation_timeout(Some(TIMEOUT)),
            runtime: runtime::Builder::new_current_thread().build()?,
        })
    }

    /// Deletes each partition's records before its offset.
    pub fn delete_records(&self, topic: &str, before: &[(u32, i64)]) -> Result<()> {
        let offsets = partition_list(
            topic,
            before.iter().map(|&(partition, offset)| (partition, Offset::Offset(offset))),
        )?;
        let deleted = self.runtime.block_on(self.client.delete_records(&offsets, &self.options));
        deleted
            .and_then(|deleted| deleted.elements().iter().try_for_each(|partition| partition.error()))
            .with_context(|| format!("cannot delete records of topic {topic:?}"))
    }

    /// Succeeds if the topic exists afterwards, or with `dry_run` if it would.
    fn create(&self, wanted: &Wanted<'_>, dry_run: bool) -> Result<(), KafkaError> {
        // -1 leaves it to the broker.
        let partitions = wanted.partitions.map_or(-1, |partitions| partitions as i32);
        let topic = NewTopic::new(wanted.name, partitions, TopicReplication::Fixed(-1));
        let topic = wanted.settings.iter().fold(topic, |topic, (key, value)| topic.set(key, value));
        let options = AdminOptions::new().request_timeout(Some(TIMEOUT)).validate_only(dry_run);
        let results = self.runtime.block_on(self.client.create_topics([&topic], &options))?;
        all_or(results, RDKafkaErrorCode::TopicAlreadyExists)
    }

    fn delete_topic(&self, topic: &str) -> Result<()> {
        let results = self.runtime.block_on(self.client.delete_topics(&[topic], &self.options))?;
        all_or(results, RDKafkaErrorCode::UnknownTopicOrPartition)
            .with_context(|| format!("cannot delete topic {topic:?}"))
    }

    fn delete_group(&self, group: &str) -> Result<()> {
        let results = self.runtime.block_on(self.client.delete_groups(&[group], &self.options))?;
        all_or(results, RDKafkaErrorCode::GroupIdNotFound)
            .with_context(|| format!("cannot delete group {group:?}"))
    }

    /// Empty if we may not see them.
    fn settings(&self, topic: &str) -> Result<HashMap<String, String>> {
        let topic = ResourceSpecifier::Topic(topic);
        let described = self.client.describe_configs([&topic], &self.options);
        let entries =
            self.runtime.block_on(described)?.into_iter().flatten().flat_map(|resource| resource.entries);
        Ok(entries.filter_map(|entry| Some((entry.name, entry.value?))).collect())
    }
}

/// The first error among `results`, other than the one that means there was nothing to do.
fn all_or(
    results: Vec<Result<String, (String, RDKafkaErrorCode)>>,
    harmless: RDKafkaErrorCode,
) -> Result<(), KafkaError> {
    let mut errors = results.into_iter().filter_map(Result::err).map(|(_, code)| code);
    errors.find(|&code| code != harmless).map_or(Ok(()), |code| Err(KafkaError::AdminOp(code)))
}
