//! The names of the service's topics. No topic may play two roles.

use super::lists::Definition;
use super::problems::Problems;
use super::values::topic_name;
use crate::service::{ListTopics, Plan};

const MAX_INPUTS: usize = 64;

pub struct TopicRoles<'a> {
    group: &'a str,
    roles: Vec<(String, &'static str)>,
}

impl<'a> TopicRoles<'a> {
    /// With the internal topics, whose names cannot be chosen. The group's name must make them all valid.
    pub fn new(group: &'a str, lists: &[Definition], problems: &mut Problems) -> Self {
        let mut roles = Vec::from(Plan::question_topics(group).map(|topic| (topic, "an internal topic")));
        for ListTopics { partials, snapshots, .. } in
            lists.iter().map(|list| ListTopics::of(group, list.name()))
        {
            // A list's name that is wrong has its own message.
            if snapshots.len() > 249 {
                problems.check("group", topic_name(&snapshots));
            }
            roles.extend([partials, snapshots].map(|topic| (topic, "an internal topic")));
        }
        Self { group, roles }
    }

    /// Each topic once.
    pub fn inputs(&mut self, topics: &[String], problems: &mut Problems) -> Vec<String> {
        let mut inputs = Vec::new();
        for topic in topics {
            if !inputs.contains(topic) {
                self.assign("input-topic", topic, "an input topic", problems);
                inputs.push(topic.clone());
            }
        }
        if inputs.len() > MAX_INPUTS {
            problems
                .add("input-topic", format!("names {} topics, and the limit is {MAX_INPUTS}", inputs.len()));
        }
        inputs
    }

    /// Lists may share their rankings topic, and their updates topic.
    pub fn of_list(&mut self, list: &Definition, problems: &mut Problems) -> ListTopics {
        let mut topics = ListTopics::of(self.group, list.name());
        topics.rankings = list.service.rankings_topic.clone().unwrap_or(topics.rankings);
        topics.updates = list.service.updates_topic.clone().unwrap_or(topics.updates);
        if list.engine.has_history() {
            self.assign("history", &topics.history, "an internal topic", problems);
        }
        self.assign("rankings-topic", &topics.rankings, "a rankings topic", problems);
        self.assign("updates-topic", &topics.updates, "an updates topic", problems);
        topics
    }

    pub fn assign(&mut self, flag: &str, topic: &str, role: &'static str, problems: &mut Problems) {
        match self.roles.iter().find(|(taken, _)| taken == topic) {
            Some(&(_, other)) if other != role => problems.add(flag, format!("{topic:?} is already {other}")),
            Some(_) => {}
            None => self.roles.push((topic.to_owned(), role)),
        }
    }
}
