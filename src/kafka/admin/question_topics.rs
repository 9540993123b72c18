//! The topics of questions and answers. The service runs without them.

use anyhow::{Error, Result};

use super::cluster::Cluster;
use super::creation::{Creator, Wish};
use super::topics::{Role, ServiceTopic};
use crate::kafka::settings::Job;
use crate::service::Plan;

pub struct QuestionTopics(pub [String; 2]);

impl QuestionTopics {
    pub fn of(plan: &Plan) -> Self {
        Self(Plan::question_topics(&plan.group))
    }

    /// Creates those that are missing.
    pub fn provide(&self, cluster: &Cluster<'_>, dry_run: bool) -> Result<()> {
        let mut missing = Vec::new();
        for topic in self.topics() {
            missing.extend(cluster.observer.topic(topic.name)?.is_none().then_some(topic));
        }
        if missing.is_empty() {
            return Ok(());
        }
        let refusals = Creator::new(cluster)?.create(cluster, &missing, dry_run)?;
        refusals.into_iter().flatten().next().map_or(Ok(()), Err)
    }

    /// For `validate`, which does not fail for them.
    pub fn check(&self, cluster: &Cluster<'_>) -> String {
        let [questions, answers] = &self.0;
        match self.provide(cluster, true) {
            Ok(()) => format!("topics {questions:?} and {answers:?} exist, or can be created"),
            Err(error) => self.remedy(cluster.job, &error),
        }
    }

    pub fn remedy(&self, job: &Job, error: &Error) -> String {
        format!(
            "/api/v1/page and /api/v1/pages are off, and all else works. They need two topics, with Read and Write \
             on both: `{}`. The cause: {}",
            self.commands(Wish::Useful).join("` and `"),
            job.connection.explain(error)
        )
    }

    pub(super) fn commands(&self, wish: Wish) -> [String; 2] {
        self.topics().map(|topic| format!("kafka-topics.sh {}", Creator::default().arguments(&topic, wish)))
    }

    fn topics(&self) -> [ServiceTopic<'_>; 2] {
        self.0.each_ref().map(|name| ServiceTopic { name, role: Role::Questions })
    }
}
