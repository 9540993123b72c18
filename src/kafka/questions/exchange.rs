//! Reads and writes the two topics. The service runs without them, so no trouble here makes it unready.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};
use rdkafka::producer::{BaseRecord, Producer as _, ThreadedProducer};

use super::Questions;
use crate::kafka::admin::Cluster;
use crate::kafka::client::{Connected, Deliveries, Event, Message, REFUSED, Reader, SILENT, has_code};
use crate::kafka::stop::Stop;
use crate::question::Declined;
use crate::service::{Plan, StartFrom};
use crate::sync::lock;

const PRODUCER: &[(&str, &str)] = &[
    ("linger.ms", "0"),
    ("message.timeout.ms", "2000"),
    ("compression.type", "zstd"),
    ("compression.level", "1"),
    ("allow.auto.create.topics", "false"),
];
const POLL: Duration = Duration::from_millis(200);
const RETRY: Duration = Duration::from_millis(500);
/// The cluster may log each refusal.
const RETRY_REFUSED: Duration = Duration::from_secs(10);

pub struct Line {
    producer: Connected<ThreadedProducer<Deliveries>>,
    topics: [String; 2],
}

impl Line {
    pub const QUESTIONS: usize = 0;
    pub const ANSWERS: usize = 1;

    /// What is lost shows as a question without an answer.
    pub fn send(&self, topic: usize, record: &[u8]) {
        let _ = self.producer.send(BaseRecord::<(), _>::to(&self.topics[topic]).partition(0).payload(record));
    }
}

impl Questions {
    /// Gives `take` every instance's questions, until `stop`.
    pub(super) fn exchange(&self, cluster: &Cluster<'_>, stop: &Stop, take: impl Fn(&[u8])) {
        let mut has_warned = false;
        while !stop.is_requested() {
            let error = match cluster.provide_question_topics(false) {
                Err(error) => Some(error).filter(|error| !has_code(error, SILENT)),
                Ok(()) => (self.follow(cluster, stop, &take).err())
                    .inspect(|error| tracing::debug!("questions are interrupted: {error:#}"))
                    .filter(|error| has_code(error, REFUSED)),
            };
            let refusal = error.map(|error| cluster.explain_lack_of_questions(&error));
            if let Some(refusal) = refusal.as_ref().filter(|_| !std::mem::replace(&mut has_warned, true)) {
                tracing::warn!("{refusal}");
            }
            let pause = if refusal.is_some() { RETRY_REFUSED } else { RETRY };
            *lock(&self.line) = refusal.map(Declined::NoTopics).map(Err);
            stop.sleep(pause);
        }
    }

    fn follow(&self, cluster: &Cluster<'_>, stop: &Stop, take: impl Fn(&[u8])) -> Result<()> {
        let (job, topics) = (cluster.job, Plan::question_topics(&cluster.job.plan.group));
        let ends = |it: usize| cluster.observer.offsets(&topics[it], StartFrom::Latest);
        let end = |it: usize| ends(it).map(|ends| (it, &*topics[it], 0, ends[0]));
        // A record ends a real broker's wait, but not the embedded one's.
        let connection =
            job.connection.with_default("fetch.wait.max.ms", if job.embedded { "50" } else { "500" });
        // With a full queue, the rest of a long answer would wait for a fetch of questions to time out.
        let connection = connection.with_default("queued.max.messages.kbytes", "32768");
        let stream = Reader::new(&connection, &job.plan.group)?.open([end(0)?, end(1)?])?;
        let line = Arc::new(Line { producer: connection.plain_producer(PRODUCER)?, topics });
        *lock(&self.line) = Some(Ok(line.clone()));
        while !stop.is_requested() {
            stream.drain(POLL, |topic, event| {
                if let Event::Message(Message { value, .. }) = event {
                    if topic == Line::QUESTIONS { take(value) } else { self.take_piece(value) }
                }
                Ok(())
            })?;
            if let Some((topic, error)) = lock(&line.producer.context().own).take() {
                return Err(error).with_context(|| format!("cannot write to topic {topic:?}"));
            }
        }
        Ok(())
    }
}
