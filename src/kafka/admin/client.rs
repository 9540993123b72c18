//! Asks a cluster about its topics and groups, and changes them. A change that is already made succeeds.

use std::collections::BTreeMap;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use rdkafka::Offset;
use rdkafka::admin::{AdminOptions, AlterConfig, ConfigEntry, ConfigSource, ResourceSpecifier, TopicResult};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};

use super::native::{GroupDescription, NewTopic, Requests, TIMEOUT, TopicDescription};
use crate::kafka::client::{Connection, Observer, error_code, is_refusal, partition_list};
use crate::kafka::settings::Job;

const PATIENCE: Duration = Duration::from_secs(30);
/// Brokers hear of a change a moment after the controller has made it.
const PROPAGATION: Duration = Duration::from_secs(5);
const RETRY_AFTER: Duration = Duration::from_millis(100);

/// Empty if we may not see them.
#[derive(Default)]
pub struct Settings(pub BTreeMap<String, String>);

impl Settings {
    pub fn number(&self, key: &str) -> Option<i64> {
        self.0.get(key)?.parse().ok()
    }
}

pub struct Admin {
    requests: Requests,
    connection: Connection,
    is_embedded: bool,
}

impl Admin {
    pub fn new(job: &Job) -> Result<Self> {
        let (connection, is_embedded) = (job.connection.clone(), job.embedded);
        Ok(Self { requests: Requests(connection.admin()?), connection, is_embedded })
    }

    /// Tells a topic from an earlier one of the same name: as much of its ID as checkpoints hold, if the
    /// broker gives one.
    pub fn topic_id(&self, topic: &str) -> Result<Option<u32>> {
        Ok(if self.is_embedded { None } else { self.describe_topic(topic)?.id.map(|id| id as u32) })
    }

    pub fn topic_settings(&self, topic: &str) -> Result<Settings> {
        self.settings(ResourceSpecifier::Topic(topic))
            .with_context(|| format!("cannot read the settings of topic {topic:?}"))
    }

    /// Returns the settings as they are then, which is the only way to learn of a refusal.
    pub(super) fn change_settings(&self, topic: &str, wanted: &[(&str, String)]) -> Result<Settings> {
        // The request replaces all that is set on the topic.
        let entries = self.entries(ResourceSpecifier::Topic(topic))?;
        let own = entries.iter().filter(|entry| entry.source == ConfigSource::DynamicTopic);
        let all = own
            .filter_map(|entry| Some((&*entry.name, entry.value.as_deref()?)))
            .chain(wanted.iter().map(|(key, value)| (*key, &**value)));
        let change = AlterConfig { specifier: ResourceSpecifier::Topic(topic), entries: all.collect() };
        let _ = answer(self.requests.0.alter_configs([&change], &options()));
        let deadline = Instant::now() + PROPAGATION;
        loop {
            let settings = self.topic_settings(topic)?;
            let is_set = |(key, value): &(&str, String)| settings.0.get(*key).is_none_or(|set| set == value);
            if wanted.iter().all(is_set) || Instant::now() > deadline {
                return Ok(settings);
            }
            thread::sleep(RETRY_AFTER);
        }
    }

    /// Those of any one broker.
    pub fn broker_settings(&self) -> Result<Settings> {
        self.settings(ResourceSpecifier::Broker(
            *self.brokers()?.first().context("the cluster names no broker")?,
        ))
    }

    /// The IDs of those that are up.
    pub(super) fn brokers(&self) -> Result<Vec<i32>> {
        let metadata = self.requests.0.inner().fetch_metadata(Some("__consumer_offsets"), TIMEOUT)?;
        Ok(metadata.brokers().iter().map(|broker| broker.id()).collect())
    }

    pub fn describe_topic(&self, topic: &str) -> Result<TopicDescription> {
        patiently(|| self.requests.describe_topic(topic))
            .with_context(|| format!("cannot describe topic {topic:?}"))
    }

    /// A group that does not exist is one without members.
    pub fn describe_group(&self, group: &str) -> Result<GroupDescription> {
        let nobody = GroupDescription::default();
        or_if(Code::GroupIdNotFound, nobody, patiently(|| self.requests.describe_group(group)))
            .with_context(|| format!("cannot describe group {group:?}"))
    }

    /// Deletes each partition's records before its offset.
    pub fn delete_records(&self, topic: &str, before: &[(u32, i64)]) -> Result<()> {
        let offsets = before.iter().map(|&(partition, offset)| (partition, Offset::Offset(offset)));
        self.trim(topic, offsets)
    }

    pub(super) fn delete_all_records(&self, topic: &str, partitions: u32) -> Result<()> {
        self.trim(topic, (0..partitions).map(|partition| (partition, Offset::End)))
    }

    pub(super) fn topics(&self) -> Result<Vec<String>> {
        let metadata =
            self.requests.0.inner().fetch_metadata(None, TIMEOUT).context("cannot list the topics")?;
        Ok(metadata.topics().iter().map(|topic| topic.name().to_owned()).collect())
    }

    /// An outcome for each topic, which is an error if it exists.
    pub(super) fn create_topics(&self, topics: &[NewTopic<'_>], dry_run: bool) -> Result<Vec<Result<()>>> {
        if topics.is_empty() {
            return Ok(Vec::new());
        }
        patiently(|| self.requests.create_topics(topics, dry_run)).context("cannot create topics")
    }

    pub(super) fn delete_topic(&self, topic: &str) -> Result<()> {
        let delete = || all_done(answer(self.requests.0.delete_topics(&[topic], &options()))?);
        or_if(Code::UnknownTopicOrPartition, (), patiently(delete))
            .with_context(|| format!("cannot delete topic {topic:?}"))
    }

    pub(super) fn delete_group(&self, group: &str) -> Result<()> {
        let delete = || all_done(answer(self.requests.0.delete_groups(&[group], &options()))?);
        or_if(Code::GroupIdNotFound, (), patiently(delete))
            .with_context(|| format!("cannot delete group {group:?}"))
    }

    pub(super) fn delete_offsets(&self, group: &str, topic: &str, partitions: u32) -> Result<()> {
        let partitions =
            partition_list(topic, (0..partitions).map(|partition| (partition, Offset::Invalid)))?;
        let deleted = patiently(|| self.requests.delete_offsets(group, &partitions));
        // Kafka deletes a topic's offsets along with it.
        or_if(Code::UnknownTopicOrPartition, (), or_if(Code::GroupIdNotFound, (), deleted))
            .with_context(|| format!("cannot delete the offsets of group {group:?} in topic {topic:?}"))
    }

    /// Whether the group has an offset in the topic.
    pub(super) fn has_offsets(&self, group: &str, topic: &str) -> Result<bool> {
        // Most groups that are asked about do not exist, which takes no further client to learn.
        if !self.describe_group(group)?.exists {
            return Ok(false);
        }
        let observer = Observer::new(&self.connection, group)?;
        let Some(count) = observer.topic(topic)? else { return Ok(false) };
        Ok(!patiently(|| observer.committed(topic, count))?.is_empty())
    }

    /// The topics of which the group's members have partitions, once a rebalance has ended.
    pub(super) fn assigned_topics(&self, group: &str) -> Result<Vec<String>> {
        patiently(|| {
            let rebalancing = KafkaError::AdminOp(Code::RebalanceInProgress);
            let topics = Some(self.describe_group(group)?)
                .filter(|it| !it.is_rebalancing)
                .map(|it| it.assigned_topics);
            topics.ok_or(rebalancing).with_context(|| format!("cannot tell what group {group:?} works on"))
        })
    }

    fn trim(&self, topic: &str, before: impl Iterator<Item = (u32, Offset)>) -> Result<()> {
        let before = partition_list(topic, before)?;
        let delete = || {
            let trimmed = answer(self.requests.0.delete_records(&before, &options()))?;
            let refusal = trimmed.elements().iter().find_map(|it| it.error().err()?.rdkafka_error_code());
            refusal.map_or(Ok(()), |code| Err(KafkaError::AdminOp(code).into()))
        };
        patiently(delete).with_context(|| format!("cannot delete records of topic {topic:?}"))
    }

    fn settings(&self, resource: ResourceSpecifier<'_>) -> Result<Settings> {
        Ok(Settings(
            self.entries(resource)?.into_iter().filter_map(|it| Some((it.name, it.value?))).collect(),
        ))
    }

    fn entries(&self, resource: ResourceSpecifier<'_>) -> Result<Vec<ConfigEntry>> {
        match patiently(|| answer(self.requests.0.describe_configs([&resource], &options()))) {
            Err(error) if error_code(&error).is_some_and(is_withheld) => Ok(Vec::new()),
            found => Ok(found?.into_iter().flatten().flat_map(|resource| resource.entries).collect()),
        }
    }
}

fn options() -> AdminOptions {
    AdminOptions::new().request_timeout(Some(TIMEOUT)).operation_timeout(Some(TIMEOUT / 2))
}

/// A request made of several, such as one per broker, may outlast its own timeout.
fn answer<T>(request: impl Future<Output = KafkaResult<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let answered = runtime.block_on(async { tokio::time::timeout(2 * TIMEOUT, request).await });
    Ok(answered.unwrap_or(Err(KafkaError::AdminOp(Code::OperationTimedOut)))?)
}

fn all_done(results: Vec<TopicResult>) -> Result<()> {
    results
        .into_iter()
        .try_for_each(|result| result.map(drop).map_err(|(_, code)| KafkaError::AdminOp(code).into()))
}

/// Repeats a request while the cluster says that it is not ready for it. A new cluster does so until it has
/// made and loaded its topics of offsets and transactions.
pub fn patiently<T>(mut request: impl FnMut() -> Result<T>) -> Result<T> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match request() {
            Err(error) if error_code(&error).is_some_and(is_passing) && Instant::now() < deadline => {
                thread::sleep(RETRY_AFTER);
            }
            outcome => return outcome,
        }
    }
}

/// Whether an error means that we lack the right to ask, or the broker the means to answer.
pub(super) fn is_withheld(code: Code) -> bool {
    is_refusal(code)
        || matches!(
            code,
            Code::UnsupportedFeature
                | Code::UnsupportedVersion
                | Code::InvalidRequest
                | Code::PolicyViolation
        )
}

fn is_passing(code: Code) -> bool {
    matches!(
        code,
        Code::NotCoordinator
            | Code::CoordinatorNotAvailable
            | Code::CoordinatorLoadInProgress
            | Code::RebalanceInProgress
            | Code::NotController
            | Code::LeaderNotAvailable
            | Code::NotLeaderForPartition
    )
}

/// Takes an error with this code to mean `value`.
pub(super) fn or_if<T>(code: Code, value: T, outcome: Result<T>) -> Result<T> {
    outcome.or_else(|error| if error_code(&error) == Some(code) { Ok(value) } else { Err(error) })
}
