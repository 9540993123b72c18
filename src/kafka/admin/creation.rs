//! Creates the service's topics, with as many of the settings it would like as the cluster allows.

use std::thread;
use std::time::Duration;

use anyhow::{Error, Result, anyhow, bail, ensure};
use rdkafka::error::RDKafkaErrorCode as Code;

use super::cluster::Cluster;
use super::native::NewTopic;
use super::stored_lists::ensure_own_topics;
use super::topics::{Role, ServiceTopic, service_topics};
use crate::kafka::client::error_code;
use crate::kafka::settings::Job;

const REPLICAS: u32 = 3;
const HOUR_MILLIS: i64 = 3_600_000;
const WEEK_MILLIS: i64 = 7 * 24 * HOUR_MILLIS;
/// Kafka deletes and compacts only whole segments, and never the newest. Its own are 1 GiB or a week long.
const SEGMENT_BYTES: i64 = 64 << 20;
const SEGMENT_MILLIS: i64 = 4 * HOUR_MILLIS;
const PROPAGATION_POLL: Duration = Duration::from_millis(50);

/// Each includes those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Wish {
    Needed,
    /// Replicas and compaction.
    Useful,
    SmallSegments,
}

/// The settings that depend on the cluster.
#[derive(Default)]
pub struct Creator {
    /// `None` leaves it to the broker.
    replicas: Option<u32>,
    /// Late records are copies of the input, and must not outlive it.
    late_retention_millis: Option<i64>,
}

impl Creator {
    pub fn new(cluster: &Cluster<'_>) -> Result<Self> {
        let brokers = cluster.brokers()?.len() as u32;
        let default = cluster.broker_settings()?.number("default.replication.factor");
        // A broker that is down is not listed, so beside a hidden default only the full number is a gain.
        let is_gain = |&replicas: &u32| default.map_or(replicas == REPLICAS, |it| it < replicas.into());
        let mut retentions = Vec::new();
        for input in &cluster.job.plan.inputs {
            retentions.extend(cluster.topic_settings(input)?.number("retention.ms").filter(|&it| it >= 0));
        }
        let late_retention_millis = retentions.into_iter().min().map(|millis| millis.min(WEEK_MILLIS));
        Ok(Self { replicas: Some(brokers.min(REPLICAS)).filter(is_gain), late_retention_millis })
    }

    /// For each topic, why it could not be created. Those that the cluster refuses are asked for again with
    /// fewer wishes.
    pub fn create(
        &self,
        cluster: &Cluster<'_>,
        topics: &[ServiceTopic<'_>],
        dry_run: bool,
    ) -> Result<Vec<Option<Error>>> {
        let mut refusals = Vec::from_iter(topics.iter().map(|_| Some(anyhow!("no answer"))));
        for wish in [Wish::SmallSegments, Wish::Useful, Wish::Needed] {
            let refused =
                Vec::from_iter(topics.iter().zip(&mut refusals).filter(|(_, refusal)| refusal.is_some()));
            let requests = Vec::from_iter(refused.iter().map(|(topic, _)| self.request(topic, wish)));
            if requests.is_empty() {
                break;
            }
            for ((_, refusal), outcome) in refused.into_iter().zip(cluster.create_topics(&requests, dry_run)?)
            {
                *refusal = outcome.err().filter(|error| error_code(error) != Some(Code::TopicAlreadyExists));
            }
        }
        Ok(refusals)
    }

    /// The arguments of `kafka-topics.sh` that create the topic.
    pub fn arguments(&self, topic: &ServiceTopic<'_>, wish: Wish) -> String {
        let NewTopic { name, partitions, settings, .. } = self.request(topic, wish);
        let partitions = partitions.map(|count| format!(" --partitions {count}")).unwrap_or_default();
        let settings: String =
            settings.iter().map(|(key, value)| format!(" --config {key}={value}")).collect();
        format!("--create --topic {name}{partitions}{settings}")
    }

    /// Why the topic could not be created, in the broker's words, and what to do about it.
    pub fn refusal(&self, topic: &ServiceTopic<'_>, job: &Job, error: &Error) -> String {
        let (arguments, brokers) = (self.arguments(topic, Wish::Needed), job.connection.brokers());
        let advice = match error_code(error) {
            // The command would be refused just the same.
            Some(Code::PolicyViolation | Code::InvalidConfig) => {
                format!("ask the cluster's owner for the equivalent of `{arguments}`")
            }
            _ => format!("have it created with `kafka-topics.sh --bootstrap-server {brokers} {arguments}`"),
        };
        format!("cannot create topic {:?} ({}); {advice}", topic.name, job.connection.explain(error))
    }

    fn request<'a>(&self, topic: &ServiceTopic<'a>, wish: Wish) -> NewTopic<'a> {
        let mut settings = topic.keeping();
        let mut set = |from: Wish, key, value: &dyn ToString| {
            settings.extend((wish >= from).then(|| (key, value.to_string())));
        };
        match (topic.role, self.late_retention_millis) {
            (Role::Internal { .. }, _) => set(Wish::SmallSegments, "segment.bytes", &SEGMENT_BYTES),
            (Role::History { .. }, _) => set(Wish::SmallSegments, "segment.ms", &SEGMENT_MILLIS),
            // Compaction alone would keep the last ranking of every group that there ever was.
            (Role::Rankings { replaced_within: Some(span) }, _) => {
                set(Wish::Useful, "cleanup.policy", &"compact,delete");
                set(Wish::Useful, "retention.ms", &WEEK_MILLIS.max(2 * span.0));
                set(Wish::SmallSegments, "segment.bytes", &SEGMENT_BYTES);
                set(Wish::SmallSegments, "segment.ms", &SEGMENT_MILLIS);
            }
            (Role::Late, Some(millis)) => {
                set(Wish::Needed, "retention.ms", &millis);
                set(Wish::SmallSegments, "segment.ms", &millis.min(SEGMENT_MILLIS));
            }
            (Role::Questions, _) => {
                set(Wish::Useful, "retention.ms", &HOUR_MILLIS);
                set(Wish::SmallSegments, "segment.bytes", &SEGMENT_BYTES);
                set(Wish::SmallSegments, "segment.ms", &HOUR_MILLIS);
            }
            _ => {}
        }
        let partitions = match topic.role {
            Role::Rankings { .. } | Role::Questions => Some(1),
            Role::Internal { rankers } | Role::History { rankers, .. } => Some(rankers),
            Role::Input | Role::Updates | Role::Late => None,
        };
        NewTopic {
            name: topic.name,
            partitions,
            replicas: self.replicas.filter(|_| wish >= Wish::Useful),
            settings,
        }
    }
}

/// Creates the missing topics of all lists, or says how to. It creates no input topic.
pub fn provide_topics(cluster: &Cluster<'_>) -> Result<()> {
    let Cluster { job, observer, .. } = cluster;
    if job.embedded {
        return Ok(());
    }
    ensure_own_topics(cluster)?;
    let mut missing = Vec::new();
    for topic in service_topics(&job.plan).into_iter().filter(|topic| topic.role != Role::Input) {
        missing.extend(observer.topic(topic.name)?.is_none().then_some(topic));
    }
    if missing.is_empty() {
        return Ok(());
    }
    let (creator, mut refusals) = (Creator::new(cluster)?, Vec::new());
    for (topic, refusal) in missing.iter().zip(creator.create(cluster, &missing, false)?) {
        match refusal {
            None => tracing::info!(topic = topic.name, "created a topic"),
            Some(error) => refusals.push(creator.refusal(topic, job, &error)),
        }
    }
    ensure!(refusals.is_empty(), "{}", refusals.join("; "));
    // Brokers hear of a new topic a moment after the controller has made it.
    for _ in 0..100 {
        missing.retain(|topic| observer.retained(topic.name).is_err());
        if missing.is_empty() {
            return Ok(());
        }
        thread::sleep(PROPAGATION_POLL);
    }
    bail!("the new topic {:?} has no leader yet", missing[0].name)
}
