//! The topics of questions and answers. The service runs without them.

use anyhow::{Error, Result};
use rdkafka::error::RDKafkaErrorCode as Code;

use super::client::{Admin, or_if};
use super::creation::{Creator, Wish};
use super::topics::{Role, ServiceTopic};
use crate::kafka::client::Observer;
use crate::kafka::settings::Job;
use crate::service::Plan;

pub struct QuestionTopics(pub [String; 2]);

impl QuestionTopics {
    pub fn of(plan: &Plan) -> Self {
        Self(Plan::question_topics(&plan.group))
    }

    /// Creates those that are missing.
    pub fn provide(&self, job: &Job, observer: &Observer, admin: &Admin, dry_run: bool) -> Result<()> {
        let mut missing = Vec::new();
        for topic in self.topics() {
            missing.extend(observer.topic(topic.name)?.is_none().then_some(topic));
        }
        if missing.is_empty() {
            return Ok(());
        }
        let outcomes = Creator::new(job, admin)?.create(admin, &missing, dry_run)?;
        outcomes.into_iter().try_for_each(|outcome| or_if(Code::TopicAlreadyExists, (), outcome))
    }

    /// For `validate`, which does not fail for them.
    pub fn check(&self, job: &Job, observer: &Observer, admin: &Admin) -> String {
        let [questions, answers] = &self.0;
        match self.provide(job, observer, admin, true) {
            Ok(()) => format!("topics {questions:?} and {answers:?} exist, or can be created"),
            Err(error) => self.remedy(job, &error),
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
