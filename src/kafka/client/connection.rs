//! Client configuration: our defaults, the user's `-X` over them, and what exactness needs over both.

use std::fmt;
use std::sync::{Arc, Mutex};

use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::ConsumerContext;
use rdkafka::error::KafkaError;
use rdkafka::producer::{DeliveryResult, ProducerContext};
use rdkafka::{ClientConfig, ClientContext};

use super::diagnosis::Diagnosis;
use super::lock;
use crate::telemetry::Throttle;

type Properties<'a> = &'a [(&'a str, &'a str)];

/// Properties that the guarantees depend on, with the one value that `-X` may repeat.
const RESERVED: [(&str, Option<&str>, &str); 11] = [
    ("group.id", None, "use --group"),
    ("transactional.id", None, "it is derived from --group"),
    ("auto.offset.reset", None, "use --start-from"),
    ("enable.partition.eof", Some("true"), "it tells when a partition is read to its end"),
    ("enable.auto.commit", Some("false"), "offsets commit in transactions"),
    ("enable.idempotence", Some("true"), "transactions need it"),
    ("acks", Some("all"), "transactions need it"),
    ("isolation.level", Some("read_committed"), "aborted records must not count"),
    ("group.protocol", Some("classic"), "zombies are fenced by the group's generation"),
    ("partition.assignment.strategy", Some("cooperative-sticky"), "rebalancing is cooperative"),
    ("allow.auto.create.topics", Some("false"), "topics need settings of their own"),
];

const CONSUMER_DEFAULTS: Properties<'static> = &[
    ("session.timeout.ms", "20000"),
    // Members learn of a rebalance from a heartbeat, and of new partitions from a refresh.
    ("heartbeat.interval.ms", "1000"),
    ("topic.metadata.refresh.interval.ms", "5000"),
    ("fetch.wait.max.ms", "100"),
    // A short queue that is refilled at once is as fast as the default of 64 MB, which waits a second.
    ("queued.max.messages.kbytes", "1024"),
    ("fetch.queue.backoff.ms", "1"),
    ("fetch.max.bytes", "2097152"),
];

const PRODUCER_DEFAULTS: Properties<'static> = &[
    // A dead instance's open transaction blocks readers for this long.
    ("transaction.timeout.ms", "10000"),
    // Keys land where Java clients would put them.
    ("partitioner", "murmur2_random"),
    // A transaction is handed over whole, so there is nothing to wait for.
    ("linger.ms", "1"),
    ("retry.backoff.ms", "10"),
];

#[derive(Clone)]
pub struct Connection {
    brokers: String,
    options: Vec<(String, String)>,
    context: Context,
}

/// Without the options, which may hold secrets.
impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connection").field("brokers", &self.brokers).finish_non_exhaustive()
    }
}

impl Connection {
    pub fn new(brokers: String, options: Vec<(String, String)>) -> Self {
        Self { brokers, options, context: Context::default() }
    }

    /// Why librdkafka or the service cannot take this property. The answer never quotes a secret.
    pub fn check_option(key: &str, value: &str) -> Result<(), String> {
        if let Some((_, _, reason)) =
            RESERVED.iter().find(|&&(name, fixed, _)| name == key && fixed != Some(value))
        {
            return Err(format!("{key} cannot be changed: {reason}"));
        }
        match ClientConfig::new().set(key, value).create_native_config() {
            Ok(_) => Ok(()),
            Err(KafkaError::ClientConfig(_, description, ..)) => Err(description),
            Err(_) => Err(format!("{key} has a NUL character")),
        }
    }

    pub fn brokers(&self) -> &str {
        &self.brokers
    }

    pub fn context(&self) -> Context {
        self.context.clone()
    }

    /// Puts the error in words that name the cause and the cure, where the clients have seen one.
    pub fn explain(&self, error: &anyhow::Error) -> String {
        lock(&self.context.0).diagnosis.explain(&self.brokers, error)
    }

    pub fn client_config(&self) -> ClientConfig {
        self.config(&[], &[])
    }

    pub(super) fn consumer_config(&self, group: &str, isolation: &str) -> ClientConfig {
        let required = [
            ("group.id", group),
            ("isolation.level", isolation),
            ("enable.auto.commit", "false"),
            ("enable.auto.offset.store", "false"),
            ("enable.partition.eof", "true"),
            ("auto.offset.reset", "error"),
            ("partition.assignment.strategy", "cooperative-sticky"),
        ];
        self.config(CONSUMER_DEFAULTS, &required)
    }

    pub(super) fn producer_config(&self, transactional_id: &str) -> ClientConfig {
        let required = [("transactional.id", transactional_id), ("allow.auto.create.topics", "false")];
        self.config(PRODUCER_DEFAULTS, &required)
    }

    fn config(&self, defaults: Properties<'_>, required: Properties<'_>) -> ClientConfig {
        let common = [
            ("bootstrap.servers", self.brokers.as_str()),
            ("client.id", "hotpages"),
            ("reconnect.backoff.max.ms", "2000"),
            ("socket.keepalive.enable", "true"),
            ("socket.nagle.disable", "true"),
        ];
        let options = self.options.iter().map(|(key, value)| (key.as_str(), value.as_str()));
        let mut config = ClientConfig::new();
        for (key, value) in
            common.iter().chain(defaults).copied().chain(options).chain(required.iter().copied())
        {
            config.set(key, value);
        }
        config.set_log_level(RDKafkaLogLevel::Debug);
        config
    }
}

/// Takes librdkafka's logs and errors, from all clients of one connection.
#[derive(Clone, Default)]
pub struct Context(Arc<Mutex<Seen>>);

#[derive(Default)]
struct Seen {
    diagnosis: Diagnosis,
    warnings: Throttle,
}

impl ClientContext for Context {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        // Failed connections and transactions are reported once, by whoever needed them. `-X` goes to
        // consumers and producers alike, so each ignores some of it.
        let is_news = (level as i32) <= RDKafkaLogLevel::Warning as i32
            && !matches!(facility, "FAIL" | "TXNERR" | "CONFWARN");
        match is_news.then(|| lock(&self.0).warnings.pass()).flatten() {
            Some(suppressed) => tracing::warn!(facility, suppressed, "librdkafka: {message}"),
            None => tracing::debug!(facility, "librdkafka: {message}"),
        }
    }

    fn error(&self, error: KafkaError, reason: &str) {
        lock(&self.0).diagnosis.note(&error, reason);
    }
}

impl ConsumerContext for Context {}

/// A failed delivery fails its transaction, so reports need no handling.
impl ProducerContext for Context {
    type DeliveryOpaque = ();

    fn delivery(&self, _: &DeliveryResult<'_>, (): ()) {}
}
