//! The topics that the service uses, and the settings that each should have.

use std::collections::BTreeSet;

use super::cluster::Settings;
use crate::engine::Span;
use crate::service::{List, Plan};

const HOUR_MILLIS: i64 = 3_600_000;
const WEEK_MILLIS: i64 = 7 * 24 * HOUR_MILLIS;
/// Kafka deletes and compacts only whole segments, and never the newest. Its own are 1 GiB or a week long.
const SEGMENT_BYTES: i64 = 64 << 20;
const SEGMENT_MILLIS: i64 = 4 * HOUR_MILLIS;

/// Why a topic should have a setting, from the weightiest reason.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Wish {
    /// Otherwise Kafka deletes records that are needed.
    Keeping,
    Needed,
    /// Replicas and compaction.
    Useful,
    SmallSegments,
}

#[derive(Clone)]
pub struct Topic {
    pub name: String,
    /// What the service does with it, as ACLs name it.
    pub operations: &'static [&'static str],
    /// `None` leaves these two to the broker.
    pub partitions: Option<u32>,
    pub replicas: Option<u32>,
    settings: Vec<(Wish, &'static str, String)>,
}

impl Topic {
    /// All that the service cannot run without. Each comes once, though lists may share it.
    pub fn all(plan: &Plan) -> Vec<Self> {
        let mut topics = Vec::from_iter(plan.inputs.iter().map(|name| Self::new(name, &["Read"], None)));
        for List { topics: names, .. } in &plan.lists {
            topics.push(Self::rankings(&names.rankings, plan));
            topics.push(Self::new(&names.updates, &["Write"], None));
        }
        topics.extend(plan.late_topic.iter().map(|name| Self::new(name, &["Write"], None)));
        for &List { topics: ref names, rankers, ref engine, .. } in &plan.lists {
            topics.extend([&names.partials, &names.snapshots].map(|name| Self::internal(name, rankers)));
            topics.extend(engine.rules.history.map(|Span(millis)| {
                let topic = Self::new(&names.history, &["Read", "Write"], Some(rankers));
                topic.keeping_for(millis).with(Wish::SmallSegments, "segment.ms", SEGMENT_MILLIS)
            }));
        }
        let mut seen = BTreeSet::new();
        topics.retain(|topic| seen.insert(topic.name.clone()));
        topics
    }

    /// And for their answers.
    pub fn for_questions(plan: &Plan) -> [Self; 2] {
        Plan::question_topics(&plan.group).map(|name| {
            Self::new(&name, &["Read", "Write"], Some(1))
                .with(Wish::Useful, "retention.ms", HOUR_MILLIS)
                .with(Wish::SmallSegments, "segment.bytes", SEGMENT_BYTES)
                .with(Wish::SmallSegments, "segment.ms", HOUR_MILLIS)
        })
    }

    /// The service trims it itself.
    pub fn internal(name: &str, rankers: u32) -> Self {
        let topic = Self::new(name, &["Read", "Write", "Delete"], Some(rankers));
        topic.keeping_for(-1).with(Wish::SmallSegments, "segment.bytes", SEGMENT_BYTES)
    }

    /// For the late topic, whose records are copies of the input and must not outlive it.
    pub fn expire_within(&mut self, millis: i64) {
        self.settings.push((Wish::Needed, "retention.ms", millis.min(WEEK_MILLIS).to_string()));
        self.settings.push((Wish::SmallSegments, "segment.ms", millis.min(SEGMENT_MILLIS).to_string()));
    }

    /// It is compacted if its readers need only the last record of each key.
    fn rankings(name: &str, plan: &Plan) -> Self {
        let topic = Self::new(name, &["Read", "Write"], Some(1));
        let writers = plan.lists.iter().filter(|list| list.topics.rankings == name);
        let mut interim = writers.filter(|list| list.engine.rules.rankings.has_interim());
        let longest_wait = interim.clone().map(List::window_length).max();
        match longest_wait.filter(|_| interim.all(|list| list.engine.rules.rankings.is_latest_only())) {
            // Compaction alone would keep the last ranking of every group that there ever was.
            Some(Span(millis)) => topic
                .with(Wish::Useful, "cleanup.policy", "compact,delete")
                .with(Wish::Useful, "retention.ms", WEEK_MILLIS.max(2 * millis))
                .with(Wish::SmallSegments, "segment.bytes", SEGMENT_BYTES)
                .with(Wish::SmallSegments, "segment.ms", SEGMENT_MILLIS),
            None => topic,
        }
    }

    fn new(name: &str, operations: &'static [&'static str], partitions: Option<u32>) -> Self {
        Self { name: name.into(), operations, partitions, replicas: None, settings: Vec::new() }
    }

    fn with(mut self, wish: Wish, key: &'static str, value: impl ToString) -> Self {
        self.settings.push((wish, key, value.to_string()));
        self
    }

    fn keeping_for(self, millis: i64) -> Self {
        let topic = self.with(Wish::Keeping, "cleanup.policy", "delete");
        topic.with(Wish::Keeping, "retention.ms", millis).with(Wish::Keeping, "retention.bytes", -1)
    }

    pub fn is_input(&self) -> bool {
        !self.operations.contains(&"Write")
    }

    /// Those for this reason or a weightier one.
    pub fn settings(&self, wish: Wish) -> impl Iterator<Item = (&str, &str)> {
        self.settings.iter().filter(move |it| it.0 <= wish).map(|(_, key, value)| (*key, value.as_str()))
    }

    /// The arguments of `kafka-topics.sh` that create it.
    pub fn arguments(&self, wish: Wish) -> String {
        let partitions = self.partitions.map(|count| format!(" --partitions {count}"));
        let settings = self.settings(wish).map(|(key, value)| format!(" --config {key}={value}"));
        format!("--create --topic {}{}", self.name, String::from_iter(partitions.into_iter().chain(settings)))
    }

    /// The settings that it needs to keep its records, and that are known to be otherwise.
    pub fn unmet(&self, Settings(actual): &Settings) -> Vec<(&str, &str)> {
        let is_unmet = |&(key, value): &(&str, &str)| actual.get(key).is_some_and(|set| set != value);
        self.settings(Wish::Keeping).filter(is_unmet).collect()
    }

    /// How its settings let Kafka delete records that are needed, if they do.
    pub fn loss(&self, actual: &Settings) -> Option<String> {
        let name = &self.name;
        if self.is_input() {
            let policy = actual.0.get("cleanup.policy").filter(|policy| policy.contains("compact"))?;
            return Some(format!(
                "topic {name:?} is compacted (cleanup.policy={policy}), so Kafka may delete views before they \
                 are counted; set cleanup.policy=delete"
            ));
        }
        // Without its sign, -1 for "unlimited" is the longest.
        let length = |millis: Option<i64>| millis.map(i64::cast_unsigned);
        let mut unmet = self.unmet(actual);
        unmet.retain(|&(key, value)| {
            key != "retention.ms" || length(actual.number(key)) < length(value.parse().ok())
        });
        let needed =
            unmet.iter().map(|(key, value)| format!("{key}={value}")).reduce(|a, b| a + " and " + &b)?;
        Some(format!("topic {name:?} needs {needed}, or Kafka may delete state that is in use"))
    }
}
