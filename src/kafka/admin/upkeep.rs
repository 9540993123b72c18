//! Creates the service's topics, with as many of their settings as the cluster allows, and keeps those right.

use anyhow::{Context as _, Error, Result, bail, ensure};
use rdkafka::error::RDKafkaErrorCode as Code;

use super::cluster::{Cluster, PROPAGATION, Settings, patiently, repeat};
use super::topics::{Topic, Wish};
use crate::kafka::client::error_code;
use crate::service::{List, Refusal};

const REPLICAS: u32 = 3;
/// The service writes no larger record.
const MAX_RECORD_BYTES: i64 = 1_000_000;

impl Cluster<'_> {
    /// Creates the missing topics of all lists, or says how to. It creates no input topic.
    pub fn provide_topics(&self) -> Result<()> {
        if self.job.embedded {
            return Ok(());
        }
        self.ensure_own_topics()?;
        let missing = self.missing(Topic::all(&self.job.plan).into_iter().filter(|it| !it.is_input()))?;
        let refused = self.create(missing.clone(), false)?;
        for topic in missing.iter().filter(|topic| refused.iter().all(|(it, _)| it.name != topic.name)) {
            tracing::info!(topic = topic.name, "created a topic");
        }
        let refusals = Vec::from_iter(refused.iter().map(|(topic, error)| self.refusal(topic, error)));
        ensure!(refusals.is_empty(), "{}", refusals.join("; "));
        for Topic { name, .. } in missing {
            let is_led = repeat(PROPAGATION, || self.observer.retained(&name), Result::is_ok);
            is_led.with_context(|| format!("the new topic {name:?} has no leader yet"))?;
        }
        Ok(())
    }

    /// The service runs without these, so they are provided apart from the others.
    pub fn provide_question_topics(&self, dry_run: bool) -> Result<()> {
        let mut refused = self.create(self.missing(Topic::for_questions(&self.job.plan))?, dry_run)?;
        refused.pop().map_or(Ok(()), |(_, error)| Err(error))
    }

    pub fn explain_lack_of_questions(&self, error: &Error) -> String {
        let [first, second] = Topic::for_questions(&self.job.plan).map(|topic| topic.arguments(Wish::Useful));
        format!(
            "/api/v1/page and /api/v1/pages are off, and all else works. They need two topics, with Read and Write \
             on both: `kafka-topics.sh {first}` and `kafka-topics.sh {second}`. The cause: {}",
            self.job.connection.explain(error)
        )
    }

    fn missing(&self, topics: impl IntoIterator<Item = Topic>) -> Result<Vec<Topic>> {
        let mut missing = Vec::new();
        for topic in topics {
            // One that another instance has just created may have no leader yet.
            missing.extend(patiently(|| self.observer.topic(&topic.name))?.is_none().then_some(topic));
        }
        Ok(missing)
    }

    /// Returns those that the cluster refuses even with only the settings that they need, and why.
    pub(super) fn create(&self, mut topics: Vec<Topic>, dry_run: bool) -> Result<Vec<(Topic, Error)>> {
        if topics.is_empty() {
            return Ok(Vec::new());
        }
        let (replicas, mut errors) = (self.better_replicas()?, Vec::new());
        topics.iter_mut().try_for_each(|topic| self.fit(topic, replicas))?;
        for wish in [Wish::SmallSegments, Wish::Useful, Wish::Needed] {
            let outcomes = self.create_topics(&topics, wish, dry_run)?;
            let is_refusal = |error: &Error| error_code(error) != Some(Code::TopicAlreadyExists);
            let refusal =
                |(topic, outcome): (_, Result<()>)| Some((topic, outcome.err().filter(is_refusal)?));
            (topics, errors) = topics.into_iter().zip(outcomes).filter_map(refusal).unzip();
            if topics.is_empty() {
                break;
            }
        }
        Ok(topics.into_iter().zip(errors).collect())
    }

    /// Gives a new topic what follows from those that exist.
    fn fit(&self, topic: &mut Topic, replicas: Option<u32>) -> Result<()> {
        topic.replicas = replicas;
        let (plan, name) = (&self.job.plan, Some(&topic.name));
        let is_its = |list: &&List| [Some(&list.topics.snapshots), list.history_topic()].contains(&name);
        if let Some(list) = plan.lists.iter().find(is_its) {
            // Each ranker needs a partition, and their number is that of the partials, whatever --rankers says now.
            topic.partitions = self.observer.topic(&list.topics.partials)?.or(topic.partitions);
        } else if name == plan.late_topic.as_ref() {
            let inputs: Result<Vec<_>> = plan.inputs.iter().map(|input| self.topic_settings(input)).collect();
            let retentions = inputs?.into_iter().filter_map(|settings| settings.number("retention.ms"));
            retentions.filter(|&millis| millis >= 0).min().inspect(|&millis| topic.expire_within(millis));
        }
        Ok(())
    }

    /// `None` unless we can ask for more than the brokers' default.
    fn better_replicas(&self) -> Result<Option<u32>> {
        let replicas = REPLICAS.min(self.brokers()?.len() as u32);
        let default = self.broker_settings()?.number("default.replication.factor");
        // A broker that is down is not listed, so beside a hidden default only the full number is a gain.
        Ok(default.map_or(replicas == REPLICAS, |default| default < replicas.into()).then_some(replicas))
    }

    /// Why the topic could not be created, in the broker's words, and what to do about it.
    pub(super) fn refusal(&self, topic: &Topic, error: &Error) -> String {
        let (arguments, brokers) = (topic.arguments(Wish::Needed), &self.job.connection.brokers);
        let advice = match error_code(error) {
            // The command would be refused just the same.
            Some(Code::PolicyViolation | Code::InvalidConfig) => {
                format!("ask the cluster's owner for the equivalent of `{arguments}`")
            }
            _ => format!("have it created with `kafka-topics.sh --bootstrap-server {brokers} {arguments}`"),
        };
        format!("cannot create topic {:?} ({}); {advice}", topic.name, self.job.connection.explain(error))
    }

    /// Sets the retention of the service's own topics, refuses one that still loses records, and warns of dangers.
    pub fn vet_topics(&self) -> Result<()> {
        const WAY_OUT: &str = "To run all the same, pass --allow-lossy-topics.";
        for topic in Topic::all(&self.job.plan) {
            let mut settings = self.topic_settings(&topic.name)?;
            let unmet = topic.unmet(&settings);
            if !unmet.is_empty() {
                self.change_settings(&topic.name, &unmet)?;
                let is_final = |read: &Result<_>| !read.as_ref().is_ok_and(|it| !topic.unmet(it).is_empty());
                settings = repeat(PROPAGATION, || self.topic_settings(&topic.name), is_final)?;
            }
            for setting @ (key, value) in &unmet {
                match topic.unmet(&settings).contains(setting) {
                    true => tracing::warn!("cannot set {key}={value} on topic {:?}", topic.name),
                    false => tracing::info!("repaired: topic {:?} now has {key}={value}", topic.name),
                }
            }
            match topic.loss(&settings) {
                Some(loss) if self.job.allows_lossy_topics => tracing::warn!("{loss}"),
                Some(loss) => bail!(Refusal::Settings(format!("{loss}.\n{WAY_OUT}"))),
                None => {}
            }
            self.dangers(&topic, &settings)?.iter().for_each(|danger| tracing::warn!("{danger}"));
        }
        Ok(())
    }

    /// The ways in which the topic may stall the service.
    pub(super) fn dangers(&self, topic: &Topic, settings: &Settings) -> Result<Vec<String>> {
        let (name, mut dangers) = (&topic.name, Vec::new());
        let number = |key| settings.number(key).filter(|_| !topic.is_input());
        if let Some(bytes) = number("max.message.bytes").filter(|&bytes| bytes < MAX_RECORD_BYTES) {
            dangers.push(format!(
                "topic {name:?} has max.message.bytes={bytes}, so a larger record would stall the service; \
                 raise it to {MAX_RECORD_BYTES}"
            ));
        }
        if let Some(in_sync) = number("min.insync.replicas").filter(|&in_sync| in_sync > 1)
            && let Some(replicas) = self.fewest_replicas(name)?.filter(|it| (1..in_sync).contains(it))
        {
            dangers.push(format!(
                "topic {name:?} has min.insync.replicas={in_sync} but only {replicas} replica(s), so writes may be \
                 refused"
            ));
        }
        Ok(dangers)
    }
}
