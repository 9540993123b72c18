//! Sends generated views to a topic.

use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use rdkafka::error::KafkaError;
use rdkafka::error::RDKafkaErrorCode::{QueueFull, UnknownTopic, UnknownTopicOrPartition};
use rdkafka::producer::{BaseRecord, Producer as _, ThreadedProducer};
use rdkafka::util::Timeout;

use crate::kafka::{Connected, Connection, Deliveries};
use crate::sync::lock;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const QUEUE_FULL_PAUSE: Duration = Duration::from_millis(5);
const DEFAULTS: [(&str, &str); 4] = [
    // Retries must neither reorder nor repeat views.
    ("enable.idempotence", "true"),
    ("message.timeout.ms", "60000"),
    ("partitioner", "murmur2_random"),
    // Long enough for a broker that creates topics on demand.
    ("topic.metadata.propagation.max.ms", "5000"),
];

pub struct Producer {
    producer: Connected<ThreadedProducer<Deliveries>>,
    connection: Connection,
    topic: String,
}

impl Producer {
    pub fn connect(connection: &Connection, topic: &str) -> Result<Self> {
        let explain = |error: KafkaError| anyhow!(connection.explain(&error.into()));
        let producer = connection.plain_producer(&DEFAULTS)?;
        producer.client().fetch_metadata(Some(topic), CONNECT_TIMEOUT).map_err(explain)?;
        Ok(Self { producer, connection: connection.clone(), topic: topic.to_owned() })
    }

    /// Keyed by visitor, as trackers do, which also keeps every partition busy.
    pub fn send(&self, visitor: u32, view: &[u8]) -> Result<()> {
        let mut key = itoa::Buffer::new();
        let key = key.format(visitor);
        loop {
            self.check_deliveries()?;
            match self.producer.send(BaseRecord::to(&self.topic).key(key).payload(view)) {
                Ok(()) => return Ok(()),
                Err((KafkaError::MessageProduction(QueueFull), _)) => sleep(QUEUE_FULL_PAUSE),
                Err((error, _)) => return self.fail(error),
            }
        }
    }

    /// Returns once the brokers have every view.
    pub fn finish(self) -> Result<()> {
        self.producer.flush(Timeout::Never).or_else(|error| self.fail(error))?;
        self.check_deliveries()
    }

    fn check_deliveries(&self) -> Result<()> {
        lock(&self.producer.context().own).clone().map_or(Ok(()), |(_, error)| self.fail(error))
    }

    fn fail(&self, error: KafkaError) -> Result<()> {
        if let Some(UnknownTopic | UnknownTopicOrPartition) = error.rdkafka_error_code() {
            bail!("topic {} does not exist; create it first", self.topic);
        }
        bail!("cannot send to topic {}: {}", self.topic, self.connection.explain(&error.into()))
    }
}
