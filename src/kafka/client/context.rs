//! Takes librdkafka's logs and errors, from all clients of one connection.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::ConsumerContext;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::producer::{DeliveryResult, ProducerContext};
use rdkafka::{ClientContext, Message as _};

use super::diagnosis::{Diagnosis, TOO_LARGE};
use crate::sync::lock;
use crate::telemetry::Throttle;

#[derive(Default)]
pub struct Context<T = ()> {
    pub(super) shared: Arc<Shared>,
    /// What only this client is told.
    pub own: T,
}

#[derive(Default)]
pub(super) struct Shared {
    pub diagnosis: Mutex<Diagnosis>,
    /// Set once a topic has refused a batch of records for its size.
    pub needs_small_batches: AtomicBool,
    warnings: Mutex<Throttle>,
}

/// Keeps the topic and the cause of the first failed delivery. The error of a failed transaction names neither.
pub type Deliveries = Context<Mutex<Option<(String, KafkaError)>>>;

impl<T: Send + Sync> ClientContext for Context<T> {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        // Failed connections and transactions are reported once, by whoever needed them. `-X` goes to
        // consumers and producers alike, so each ignores some of it.
        let is_news = (level as i32) <= RDKafkaLogLevel::Warning as i32
            && !matches!(facility, "FAIL" | "TXNERR" | "CONFWARN");
        match is_news.then(|| lock(&self.shared.warnings).pass()).flatten() {
            Some(suppressed) => tracing::warn!(facility, suppressed, "librdkafka: {message}"),
            None => tracing::debug!(facility, "librdkafka: {message}"),
        }
    }

    fn error(&self, error: KafkaError, reason: &str) {
        lock(&self.shared.diagnosis).note(&error, reason);
    }
}

impl ConsumerContext for Context {}

impl Deliveries {
    pub(super) fn note_undelivered(&self, topic: &str, error: &KafkaError) {
        let code = error.rdkafka_error_code().unwrap_or(Code::Unknown);
        self.shared.needs_small_batches.fetch_or(TOO_LARGE.contains(&code), Ordering::Relaxed);
        if !matches!(code, Code::PurgeQueue | Code::PurgeInflight) {
            lock(&self.own).get_or_insert_with(|| (topic.into(), error.clone()));
        }
    }
}

impl ProducerContext for Deliveries {
    type DeliveryOpaque = ();

    fn delivery(&self, result: &DeliveryResult<'_>, (): ()) {
        let _ = result.as_ref().inspect_err(|(error, record)| self.note_undelivered(record.topic(), error));
    }
}
