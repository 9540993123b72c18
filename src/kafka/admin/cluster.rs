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

use crate::kafka::Job;
use crate::kafka::client::{Connected, Context, Observer, REFUSED, has_code, partition_list};

pub const TIMEOUT: Duration = Duration::from_secs(20);
/// Brokers hear of a change a moment after the controller has made it.
pub const PROPAGATION: Duration = Duration::from_secs(5);
const PATIENCE: Duration = Duration::from_secs(30);
const RETRY_AFTER: Duration = Duration::from_millis(50);
/// The cluster is not ready for a request. A new one is not until it has loaded its topics of offsets and transactions.
const PASSING: &[Code] = &[
    Code::NotCoordinator,
    Code::CoordinatorNotAvailable,
    Code::CoordinatorLoadInProgress,
    Code::RebalanceInProgress,
    Code::NotController,
    Code::LeaderNotAvailable,
    Code::NotLeaderForPartition,
];
const UNSUPPORTED: &[Code] =
    &[Code::UnsupportedFeature, Code::UnsupportedVersion, Code::InvalidRequest, Code::PolicyViolation];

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
        Ok(if self.job.embedded { None } else { self.describe_topic(topic)?.0 })
    }

    /// Whether the topic is gone, or the ACLs keep us from writing to it.
    pub fn forbids_writing(&self, topic: &str) -> bool {
        match self.describe_topic(topic) {
            Ok((_, rights)) => rights.lack("Write"),
            Err(error) => has_code(&error, &[REFUSED, &[Code::UnknownTopicOrPartition]].concat()),
        }
    }

    pub(super) fn topic_settings(&self, topic: &str) -> Result<Settings> {
        self.settings(ResourceSpecifier::Topic(topic))
            .with_context(|| format!("cannot read the settings of topic {topic:?}"))
    }

    /// Those of any one broker.
    pub(super) fn broker_settings(&self) -> Result<Settings> {
        let broker = *self.brokers()?.first().context("the cluster names no broker")?;
        self.settings(ResourceSpecifier::Broker(broker))
    }

    /// The only way to learn of a refusal is to read them again.
    pub(super) fn change_settings(&self, topic: &str, wanted: &[(&str, &str)]) -> Result<()> {
        // The request replaces all that is set on the topic.
        let entries = self.entries(ResourceSpecifier::Topic(topic))?;
        let own = entries.iter().filter(|entry| entry.source == ConfigSource::DynamicTopic);
        let all =
            own.filter_map(|entry| Some((&*entry.name, entry.value.as_deref()?))).chain(wanted.to_vec());
        let change = AlterConfig { specifier: ResourceSpecifier::Topic(topic), entries: all.collect() };
        let _ = answer(self.admin.alter_configs([&change], &options()));
        Ok(())
    }

    /// The IDs of those that are up.
    pub(super) fn brokers(&self) -> Result<Vec<i32>> {
        let metadata = self.admin.inner().fetch_metadata(Some("__consumer_offsets"), TIMEOUT)?;
        Ok(metadata.brokers().iter().map(|broker| broker.id()).collect())
    }

    pub(super) fn topics(&self) -> Result<Vec<String>> {
        let metadata = self.admin.inner().fetch_metadata(None, TIMEOUT).context("cannot list the topics")?;
        Ok(metadata.topics().iter().map(|topic| topic.name().to_owned()).collect())
    }

    /// Among the topic's partitions.
    pub(super) fn fewest_replicas(&self, topic: &str) -> Result<Option<i64>> {
        let metadata = self.admin.inner().fetch_metadata(Some(topic), TIMEOUT)?;
        let partitions = metadata.topics().iter().flat_map(|topic| topic.partitions());
        Ok(partitions.map(|partition| partition.replicas().len() as i64).min())
    }

    /// Deletes each partition's records before its offset, or all of them for -1.
    pub fn delete_records(&self, topic: &str, before: impl IntoIterator<Item = (u32, i64)>) -> Result<()> {
        let before =
            partition_list(before.into_iter().map(|(index, at)| (topic, index, Offset::from_raw(at))))?;
        request(&format!("delete records of topic {topic:?}"), &[], || {
            let trimmed = answer(self.admin.delete_records(&before, &options()))?;
            done_unless(trimmed.elements().iter().find_map(|it| it.error().err()?.rdkafka_error_code()))
        })
    }

    pub(super) fn delete_topic(&self, topic: &str) -> Result<()> {
        let delete = || all_done(answer(self.admin.delete_topics(&[topic], &options()))?);
        request(&format!("delete topic {topic:?}"), &[Code::UnknownTopicOrPartition], delete)
    }

    pub(super) fn delete_group(&self, group: &str) -> Result<()> {
        let delete = || all_done(answer(self.admin.delete_groups(&[group], &options()))?);
        request(&format!("delete group {group:?}"), &[Code::GroupIdNotFound], delete)
    }

    /// The topics of which the group's members have partitions, once a rebalance has ended.
    pub(super) fn assigned_topics(&self, group: &str) -> Result<Vec<String>> {
        request(&format!("tell what group {group:?} works on"), &[], || {
            let found = self.describe_group(group)?;
            done_unless(found.is_rebalancing.then_some(Code::RebalanceInProgress))?;
            Ok(found.assigned_topics)
        })
    }

    fn settings(&self, resource: ResourceSpecifier<'_>) -> Result<Settings> {
        let entries = self.entries(resource)?.into_iter();
        Ok(Settings(entries.filter_map(|it| Some((it.name, it.value?))).collect()))
    }

    fn entries(&self, resource: ResourceSpecifier<'_>) -> Result<Vec<ConfigEntry>> {
        let found =
            unless_withheld(patiently(|| answer(self.admin.describe_configs([&resource], &options()))))?;
        Ok(found.into_iter().flatten().flat_map(|resource| resource.entries).collect())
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
    done_unless(results.into_iter().find_map(|result| Some(result.err()?.1)))
}

fn done_unless(refusal: Option<Code>) -> Result<()> {
    refusal.map_or(Ok(()), |code| Err(KafkaError::AdminOp(code).into()))
}

/// `what` it does is for the error. One of the codes in `absent` means that there is nothing to do or to find.
pub fn request<T: Default>(what: &str, absent: &[Code], send: impl FnMut() -> Result<T>) -> Result<T> {
    or_nothing(absent, patiently(send)).with_context(|| format!("cannot {what}"))
}

/// An empty answer where we lack the right to ask, or the broker the means to answer.
pub fn unless_withheld<T: Default>(answer: Result<T>) -> Result<T> {
    or_nothing(&[REFUSED, UNSUPPORTED].concat(), answer)
}

fn or_nothing<T: Default>(codes: &[Code], answer: Result<T>) -> Result<T> {
    answer.or_else(|error| if has_code(&error, codes) { Ok(T::default()) } else { Err(error) })
}

/// Repeats a request while the cluster says that it is not ready for it.
pub fn patiently<T>(request: impl FnMut() -> Result<T>) -> Result<T> {
    repeat(PATIENCE, request, |outcome| !outcome.as_ref().is_err_and(|error| has_code(error, PASSING)))
}

/// Returns the first outcome that is final, or the last within `patience`.
pub fn repeat<T>(patience: Duration, mut attempt: impl FnMut() -> T, is_final: impl Fn(&T) -> bool) -> T {
    let (began, mut outcome) = (Instant::now(), attempt());
    while !is_final(&outcome) && began.elapsed() < patience {
        thread::sleep(RETRY_AFTER);
        outcome = attempt();
    }
    outcome
}
