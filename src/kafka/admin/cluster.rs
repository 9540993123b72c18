//! Asks a cluster about its topics and groups, and changes them. A change that is already made succeeds.

use std::collections::BTreeMap;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use rdkafka::Offset;
use rdkafka::admin::{
    AdminClient, AdminOptions, AlterConfig, ConfigEntry, ConfigSource, ResourceSpecifier, TopicResult,
};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};

use super::native::TIMEOUT;
use crate::kafka::client::{Connected, Context, Observer, error_code, is_refusal, partition_list};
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

pub struct Cluster<'a> {
    pub job: &'a Job,
    /// It watches the rankers' group.
    pub observer: Observer,
    pub(super) admin: Connected<AdminClient<Context>>,
}

impl<'a> Cluster<'a> {
    pub fn new(job: &'a Job) -> Result<Self> {
        let observer = Observer::new(&job.connection, &job.plan.rankers_group())?;
        Ok(Self { job, observer, admin: job.connection.admin()? })
    }

    /// Tells a topic from an earlier one of the same name, if the broker gives IDs.
    pub fn topic_id(&self, topic: &str) -> Result<Option<u32>> {
        Ok(if self.job.embedded { None } else { self.describe_topic(topic)?.id })
    }

    /// Whether the topic is gone, or the ACLs keep us from writing to it.
    pub fn forbids_writing(&self, topic: &str) -> bool {
        let is_final = |code| code == Code::UnknownTopicOrPartition || is_refusal(code);
        match self.describe_topic(topic) {
            Ok(found) => !found.rights.lacking(&["Write"]).is_empty(),
            Err(error) => error_code(&error).is_some_and(is_final),
        }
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
        let _ = answer(self.admin.alter_configs([&change], &options()));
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
        let broker = *self.brokers()?.first().context("the cluster names no broker")?;
        self.settings(ResourceSpecifier::Broker(broker))
    }

    /// The IDs of those that are up.
    pub(super) fn brokers(&self) -> Result<Vec<i32>> {
        let metadata = self.admin.inner().fetch_metadata(Some("__consumer_offsets"), TIMEOUT)?;
        Ok(metadata.brokers().iter().map(|broker| broker.id()).collect())
    }

    /// Deletes each partition's records before its offset, or all of them for -1.
    pub fn delete_records(&self, topic: &str, before: impl IntoIterator<Item = (u32, i64)>) -> Result<()> {
        let before =
            partition_list(before.into_iter().map(|(index, at)| (topic, index, Offset::from_raw(at))))?;
        request(&format!("delete records of topic {topic:?}"), &[], || {
            let trimmed = answer(self.admin.delete_records(&before, &options()))?;
            let refusal = trimmed.elements().iter().find_map(|it| it.error().err()?.rdkafka_error_code());
            refusal.map_or(Ok(()), |code| Err(KafkaError::AdminOp(code).into()))
        })
    }

    pub(super) fn topics(&self) -> Result<Vec<String>> {
        let metadata = self.admin.inner().fetch_metadata(None, TIMEOUT).context("cannot list the topics")?;
        Ok(metadata.topics().iter().map(|topic| topic.name().to_owned()).collect())
    }

    pub(super) fn delete_topic(&self, topic: &str) -> Result<()> {
        request(&format!("delete topic {topic:?}"), &[Code::UnknownTopicOrPartition], || {
            all_done(answer(self.admin.delete_topics(&[topic], &options()))?)
        })
    }

    pub(super) fn delete_group(&self, group: &str) -> Result<()> {
        request(&format!("delete group {group:?}"), &[Code::GroupIdNotFound], || {
            all_done(answer(self.admin.delete_groups(&[group], &options()))?)
        })
    }

    /// Whether the group has an offset in the topic.
    pub(super) fn has_offsets(&self, group: &str, topic: &str) -> Result<bool> {
        // Most groups that are asked about do not exist, which takes no further client to learn.
        if !self.describe_group(group)?.exists {
            return Ok(false);
        }
        let observer = Observer::new(&self.job.connection, group)?;
        let Some(count) = observer.topic(topic)? else { return Ok(false) };
        Ok(!patiently(|| observer.committed(topic, count))?.is_empty())
    }

    /// The topics of which the group's members have partitions, once a rebalance has ended.
    pub(super) fn assigned_topics(&self, group: &str) -> Result<Vec<String>> {
        request(&format!("tell what group {group:?} works on"), &[], || match self.describe_group(group)? {
            found if found.is_rebalancing => Err(KafkaError::AdminOp(Code::RebalanceInProgress).into()),
            found => Ok(found.assigned_topics),
        })
    }

    fn settings(&self, resource: ResourceSpecifier<'_>) -> Result<Settings> {
        let entries = self.entries(resource)?.into_iter();
        Ok(Settings(entries.filter_map(|it| Some((it.name, it.value?))).collect()))
    }

    fn entries(&self, resource: ResourceSpecifier<'_>) -> Result<Vec<ConfigEntry>> {
        match patiently(|| answer(self.admin.describe_configs([&resource], &options()))) {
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

/// `what` it does is for the error. One of the codes in `absent` means that there is nothing to do or to find.
pub(super) fn request<T: Default>(what: &str, absent: &[Code], send: impl FnMut() -> Result<T>) -> Result<T> {
    match patiently(send) {
        Err(error) if error_code(&error).is_some_and(|code| absent.contains(&code)) => Ok(T::default()),
        outcome => outcome.with_context(|| format!("cannot {what}")),
    }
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
