//! A transactional producer.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Error, Result};
use rdkafka::consumer::ConsumerGroupMetadata;
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer, PurgeConfig};
use rdkafka::{Offset, TopicPartitionList};

use super::connection::Connection;
use super::context::Deliveries;
use super::diagnosis::is_too_large;
use super::membership::Claim;
use super::queries::QUERY_TIMEOUT;
use super::roster::Connected;
use crate::service::Transaction;
use crate::sync::lock;

/// For each step of a transaction. With the default transaction timeout, the broker has aborted it by then.
const STEP_TIMEOUT: Duration = Duration::from_secs(15);
const ABORT_TIMEOUT: Duration = Duration::from_secs(2);
const DELIVERY_POLL: Duration = Duration::from_millis(1);
/// A topic's `max.message.bytes` limits a whole batch, and 64 KiB is a common choice. Such batches make a
/// large transaction several times slower, so they are not the default.
const SMALL_BATCH_BYTES: &str = "60000";

type Client = Arc<Connected<BaseProducer<Deliveries>>>;

/// After a failure it must be replaced. A successor with its ID settles what it left open.
pub struct Writer {
    producer: Client,
    offsets: Sender<(Client, TopicPartitionList, Arc<ConsumerGroupMetadata>)>,
    offsets_sent: Receiver<KafkaResult<()>>,
}

/// Marks an error after which the transaction may have committed. After any other it never will.
#[derive(Debug, thiserror::Error)]
#[error("only Kafka knows whether it committed")]
pub(super) struct InDoubt;

#[derive(Debug, thiserror::Error)]
#[error("cannot write to topic {topic:?}{advice}")]
pub(super) struct Unwritable {
    pub topic: String,
    /// Empty unless the topic itself is the cause.
    pub advice: &'static str,
}

impl Writer {
    /// Succeeds only if the cluster lets this ID write. `topics` are those that it will write to at once.
    pub fn start(connection: &Connection, transactional_id: &str, topics: &[&str]) -> Result<Self> {
        let connection = match connection.shared.needs_small_batches.load(Ordering::Relaxed) {
            true => &connection.with_default("batch.size", SMALL_BATCH_BYTES),
            false => connection,
        };
        let producer = Arc::new(connection.producer(transactional_id)?);
        // Otherwise librdkafka finds the coordinator and the leaders on timers of up to a second.
        for topic in topics {
            producer.client().fetch_metadata(Some(topic), QUERY_TIMEOUT)?;
        }
        producer
            .init_transactions(STEP_TIMEOUT)
            .with_context(|| format!("cannot use transactional ID {transactional_id:?}"))?;

        // librdkafka ignores this call's timeout while the group's coordinator is down, and may not look for
        // the new one until the old one is back. So the call has a thread that can be left behind, which is
        // safe: nobody will commit its transaction, and the next writer with this ID aborts it.
        let ((offsets, requests), (report, offsets_sent)) =
            (mpsc::channel::<(Client, _, Arc<_>)>(), mpsc::channel());
        thread::Builder::new().name("offsets".into()).spawn(move || {
            for (producer, offsets, generation) in requests {
                let sent = producer.send_offsets_to_transaction(&offsets, &generation, STEP_TIMEOUT);
                // Before the report, so that the writer is not outlived by a client that it thinks gone.
                drop(producer);
                let _ = report.send(sent);
            }
        })?;
        Ok(Self { producer, offsets, offsets_sent })
    }

    /// Commits all `parts` as one, if `claim` holds.
    pub fn commit(&self, parts: &[&Transaction<'_>], claim: &Claim) -> Result<()> {
        loop {
            let generation = claim.generation()?;
            let commit = |()| self.producer.commit_transaction(STEP_TIMEOUT).context(InDoubt);
            let Err(error) = self.write(parts, &generation).and_then(commit) else { return Ok(()) };
            // Aborting also spares readers the wait for the broker to time the transaction out.
            let is_aborted = self.abort().is_ok() && !error.is::<InDoubt>();
            let undelivered = lock(&self.producer.context().own).take();
            // Any rebalance outdates the generation a moment before we hear of it.
            if !(is_aborted && is_outdated(&error) && claim.await_generation_after(&generation)) {
                // The commit waits for every delivery, so after a failed one it was never sent.
                return Err(undelivered.map_or(error, |(topic, error)| cannot_write(&topic, error)));
            }
        }
    }

    pub fn serve_events(&self) {
        self.producer.poll(DELIVERY_POLL);
    }

    fn write(&self, parts: &[&Transaction<'_>], generation: &Arc<ConsumerGroupMetadata>) -> Result<()> {
        self.producer.begin_transaction()?;
        for (destination, key, value) in parts.iter().flat_map(|part| part.records()) {
            let mut record = BaseRecord::to(destination.topic).payload(value);
            record.key = Some(key).filter(|key| !key.is_empty());
            record.partition = destination.partition.map(|partition| partition as i32);
            self.send(record).map_err(|error| cannot_write(destination.topic, error))?;
        }
        let mut offsets = TopicPartitionList::new();
        for committed in parts.iter().flat_map(|part| &part.offsets) {
            let mut element = offsets.add_partition(&committed.topic, committed.partition as i32);
            element.set_offset(Offset::Offset(committed.offset))?;
            element.set_metadata(&committed.metadata);
        }
        // If the thread is gone, the wait below fails.
        let _ = self.offsets.send((Arc::clone(&self.producer), offsets, Arc::clone(generation)));
        self.offsets_sent.recv_timeout(STEP_TIMEOUT).context("the group's coordinator does not answer")??;
        Ok(self.await_deliveries(STEP_TIMEOUT)?)
    }

    fn abort(&self) -> KafkaResult<()> {
        // Aborting waits for delivery reports, which nobody else would serve.
        self.producer.purge(PurgeConfig::default().queue());
        self.await_deliveries(ABORT_TIMEOUT)?;
        self.producer.abort_transaction(ABORT_TIMEOUT)
    }

    fn send(&self, mut record: BaseRecord<'_, [u8], [u8]>) -> KafkaResult<()> {
        loop {
            match self.producer.send(record) {
                Ok(()) => return Ok(()),
                Err((KafkaError::MessageProduction(Code::QueueFull), unsent)) => record = unsent,
                Err((error, _)) => return Err(error),
            }
            self.await_deliveries(STEP_TIMEOUT)?;
        }
    }

    /// `flush` with a timeout would do, but it checks only every 100 ms.
    fn await_deliveries(&self, timeout: Duration) -> KafkaResult<()> {
        let deadline = Instant::now() + timeout;
        loop {
            match self.producer.flush(Duration::ZERO) {
                Err(_) if Instant::now() < deadline => self.producer.poll(DELIVERY_POLL),
                outcome => return outcome,
            }
        }
    }
}

fn is_outdated(error: &Error) -> bool {
    let Some(KafkaError::Transaction(error)) = error.downcast_ref() else { return false };
    matches!(error.code(), Code::IllegalGeneration | Code::RebalanceInProgress)
}

fn cannot_write(topic: &str, error: KafkaError) -> Error {
    let advice = match error.rdkafka_error_code() {
        _ if is_too_large(&error) => " (raise its max.message.bytes to 1 MB)",
        Some(Code::UnknownTopic | Code::UnknownPartition | Code::UnknownTopicOrPartition) => {
            " (was it deleted?)"
        }
        Some(Code::InvalidRecord) => " (internal topics need cleanup.policy=delete)",
        _ => "",
    };
    Error::new(error).context(Unwritable { topic: topic.into(), advice })
}
