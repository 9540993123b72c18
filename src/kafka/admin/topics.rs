//! The topics that the service uses, and the settings they need.

use anyhow::Result;

use super::cluster::{Cluster, Settings};
use crate::engine::{Span, Timestamp};
use crate::service::{List, Plan, Refusal};

/// The service writes no larger record.
const MAX_RECORD_BYTES: i64 = 1_000_000;

#[derive(Clone, Copy)]
pub struct ServiceTopic<'a> {
    pub name: &'a str,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Input,
    Rankings {
        /// Set if its readers need only the last record of each key: the longest wait for a new `latest`.
        replaced_within: Option<Span>,
    },
    Updates,
    Late,
    /// Or their answers. These are no `service_topics`, since the service runs without them.
    Questions,
    Internal {
        rankers: u32,
    },
    History {
        rankers: u32,
        kept_for: Span,
    },
}

/// Each topic once, though lists may share it.
pub fn service_topics(plan: &Plan) -> Vec<ServiceTopic<'_>> {
    let inputs = plan.inputs.iter().map(|input| (input, Role::Input));
    let outputs = plan.lists.iter().flat_map(|list| {
        let writers = plan.lists.iter().filter(|other| other.topics.rankings == list.topics.rankings);
        let rankings = Role::Rankings { replaced_within: replaced_within(writers) };
        [(&list.topics.rankings, rankings), (&list.topics.updates, Role::Updates)]
    });
    let late = plan.late_topic.iter().map(|late| (late, Role::Late));
    let internal = plan.lists.iter().flat_map(|list| {
        [&list.topics.partials, &list.topics.snapshots]
            .map(|name| (name, Role::Internal { rankers: list.rankers }))
    });
    let histories = plan.lists.iter().filter_map(|list| {
        Some((
            &list.topics.history,
            Role::History { rankers: list.rankers, kept_for: list.engine.rules.history? },
        ))
    });
    let mut topics = Vec::<ServiceTopic<'_>>::new();
    for (name, role) in inputs.chain(outputs).chain(late).chain(internal).chain(histories) {
        if topics.iter().all(|known| known.name != name) {
            topics.push(ServiceTopic { name, role });
        }
    }
    topics
}

fn replaced_within<'a>(writers: impl Iterator<Item = &'a List>) -> Option<Span> {
    let mut longest = None;
    for list in writers.filter(|list| list.engine.rules.rankings.has_interim()) {
        if !list.engine.rules.rankings.is_latest_only() {
            return None;
        }
        let windows = list.engine.shape.windows;
        let any = windows.last_started(Timestamp::EARLIEST);
        longest = longest.max(Some(windows.end(any) - windows.start(any)));
    }
    longest
}

impl ServiceTopic<'_> {
    /// What the service does with it, as ACLs name it.
    pub fn operations(&self) -> &'static [&'static str] {
        match self.role {
            Role::Input => &["Read"],
            Role::Rankings { .. } | Role::History { .. } | Role::Questions => &["Read", "Write"],
            Role::Updates | Role::Late => &["Write"],
            Role::Internal { .. } => &["Read", "Write", "Delete"],
        }
    }

    /// The settings under which Kafka deletes nothing that is needed. The service trims its state itself.
    pub(super) fn keeping(&self) -> Vec<(&'static str, String)> {
        let millis = match self.role {
            Role::Internal { .. } => -1,
            Role::History { kept_for, .. } => kept_for.0,
            _ => return Vec::new(),
        };
        vec![
            ("cleanup.policy", "delete".into()),
            ("retention.ms", millis.to_string()),
            ("retention.bytes", "-1".into()),
        ]
    }

    /// Those of `keeping` that are set otherwise.
    fn unmet(&self, Settings(settings): &Settings) -> Vec<(&'static str, String)> {
        let mut wanted = self.keeping();
        wanted.retain(|(key, value)| settings.get(*key).is_some_and(|set| set != value));
        wanted
    }

    /// The ways in which the topic may stall the service.
    pub fn dangers(&self, settings: &Settings, cluster: &Cluster<'_>) -> Result<Vec<String>> {
        let (name, mut dangers) = (self.name, Vec::new());
        let number = |key| settings.number(key).filter(|_| self.role != Role::Input);
        if let Some(bytes) = number("max.message.bytes").filter(|&bytes| bytes < MAX_RECORD_BYTES) {
            dangers.push(format!(
                "topic {name:?} has max.message.bytes={bytes}, so a larger record would stall the service; \
                 raise it to {MAX_RECORD_BYTES}"
            ));
        }
        if let Some(in_sync) = number("min.insync.replicas").filter(|&in_sync| in_sync > 1) {
            let replicas = cluster.describe_topic(name)?.replicas as i64;
            if (1..in_sync).contains(&replicas) {
                dangers.push(format!(
                    "topic {name:?} has min.insync.replicas={in_sync} but only {replicas} replica(s), so writes \
                     may be refused"
                ));
            }
        }
        Ok(dangers)
    }

    /// How the topic's settings let Kafka delete records that are needed, if they do.
    pub fn loss(&self, settings: &Settings) -> Option<String> {
        let name = self.name;
        match self.role {
            Role::Input => settings.0.get("cleanup.policy").filter(|policy| policy.contains("compact")).map(|policy| {
                format!(
                    "topic {name:?} is compacted (cleanup.policy={policy}), so Kafka may delete views before they \
                     are counted; set cleanup.policy=delete"
                )
            }),
            role => {
                let outlasts = |millis| matches!(role, Role::History { kept_for, .. } if millis > kept_for.0 || millis < 0);
                let mut wrong = self.unmet(settings);
                wrong.retain(|&(key, _)| key != "retention.ms" || !settings.number(key).is_some_and(outlasts));
                let needed = Vec::from_iter(wrong.iter().map(|(key, value)| format!("{key}={value}"))).join(" and ");
                (!needed.is_empty())
                    .then(|| format!("topic {name:?} needs {needed}, or Kafka may delete state that is in use"))
            }
        }
    }
}

/// Sets the retention of the service's own topics, refuses one that still loses records, and warns of dangers.
pub fn vet_topics(cluster: &Cluster<'_>) -> Result<()> {
    for topic in service_topics(&cluster.job.plan) {
        let mut settings = cluster.topic_settings(topic.name)?;
        let unmet = topic.unmet(&settings);
        if !unmet.is_empty() {
            settings = cluster.change_settings(topic.name, &unmet)?;
            for setting @ (key, value) in &unmet {
                match topic.unmet(&settings).contains(setting) {
                    true => tracing::warn!("cannot set {key}={value} on topic {:?}", topic.name),
                    false => tracing::info!("repaired: topic {:?} now has {key}={value}", topic.name),
                }
            }
        }
        match topic.loss(&settings) {
            Some(loss) if cluster.job.allows_lossy_topics => tracing::warn!("{loss}"),
            Some(loss) => return Err(Refusal::LossyTopic(loss).into()),
            None => {}
        }
        topic.dangers(&settings, cluster)?.iter().for_each(|danger| tracing::warn!("{danger}"));
    }
    Ok(())
}
