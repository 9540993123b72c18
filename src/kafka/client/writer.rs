//! A transactional producer.

use std::sync::atomic::Ordering;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Error, Result};
use foldhash::HashMap;
use rdkafka::consumer::ConsumerGroupMetadata;
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer, PurgeConfig};
use rdkafka::{Offset, TopicPartitionList};

use super::context::Deliveries;
use super::diagnosis::{TOO_LARGE, has_code};
use super::queries::QUERY_TIMEOUT;
use super::{Claim, Connected, Connection};
use crate::service::Transaction;
use crate::sync::lock;

/// For each step of a transaction. With the default transaction timeout, the broker has aborted it by then.
const STEP_TIMEOUT: Duration = Duration::from_secs(15);
const ABORT_TIMEOUT: Duration = Duration::from_secs(2);
const DELIVERY_POLL: Duration = Duration::from_millis(1);
/// A topic's `max.message.bytes` limits a whole batch, and 64 KiB is a common choice. Such batches make a
/// large transaction several times slower, so they are not the default.
const SMALL_BATCH_BYTES: &str = "60000";
/// While a partition has so many records on their way, librdkafka holds back its next batch, and polls without
/// sleeping. So the writer waits for them itself, before it hands over more than a batch.
const RECORDS_IN_FLIGHT: usize = 5;
const BATCH_BYTES: usize = 900_000;
/// With this for each, a batch also stays below librdkafka's 10,000 records.
const RECORD_BYTES: usize = 90;
/// The causes for which a topic would refuse a transaction again.
const ADVICE: [(&[Code], &str); 3] = [
    (TOO_LARGE, " (raise its max.message.bytes to 1 MB)"),
    (&[Code::UnknownTopic, Code::UnknownPartition, Code::UnknownTopicOrPartition], " (was it deleted?)"),
    (&[Code::InvalidRecord], " (internal topics need cleanup.policy=delete)"),
];

/// After a failure it must be replaced. A successor with its ID settles what it left open.
pub struct Writer<'a> {
    connection: &'a Connection,
    producer: Arc<Connected<BaseProducer<Deliveries>>>,
    /// Of the topics that it started with.
    partitions: HashMap<String, usize>,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{explanation}")]
pub struct Failure {
    explanation: String,
    /// Otherwise the transaction has not committed and never will.
    pub is_in_doubt: bool,
    /// A topic that would refuse it again.
    pub refused_by: Option<String>,
}

impl Failure {
    pub(super) fn certain(connection: &Connection, error: &Error) -> Self {
        Self { explanation: connection.explain(error), is_in_doubt: false, refused_by: None }
    }
}

impl<'a> Writer<'a> {
    /// Succeeds only if the cluster lets this ID write. `topics` are those that it will write to at once.
    pub fn start(connection: &'a Connection, transactional_id: &str, topics: &[&str]) -> Result<Self> {
        let small = connection.shared.needs_small_batches.load(Ordering::Relaxed);
        let small = small.then(|| connection.with_default("batch.size", SMALL_BATCH_BYTES));
        let producer = Arc::new(small.as_ref().unwrap_or(connection).producer(transactional_id)?);
        let mut partitions = HashMap::default();
        // Otherwise librdkafka finds the coordinator and the leaders on timers of up to a second.
        for topic in topics {
            let metadata = producer.client().fetch_metadata(Some(topic), QUERY_TIMEOUT)?;
            partitions.extend(metadata.topics().iter().map(|it| (it.name().into(), it.partitions().len())));
        }
        let initialised = producer.init_transactions(STEP_TIMEOUT);
        initialised.with_context(|| format!("cannot use transactional ID {transactional_id:?}"))?;
        Ok(Self { connection, producer, partitions })
    }

    /// Commits all `parts` as one, if `claim` holds.
    pub fn commit(&self, parts: &[&Transaction<'_>], claim: &Claim) -> Result<(), Failure> {
        let failure = |error| Failure::certain(self.connection, &error);
        loop {
            let generation = claim.generation().map_err(failure)?;
            let (error, is_in_doubt) = match self.write(parts, &generation) {
                Ok(()) => match self.producer.commit_transaction(STEP_TIMEOUT) {
                    Ok(()) => return Ok(()),
                    Err(error) => (Error::new(error).context("only Kafka knows whether it committed"), true),
                },
                Err(error) => (error, false),
            };
            // Aborting also spares readers the wait for the broker to time the transaction out.
            let is_aborted = self.abort().is_ok() && !is_in_doubt;
            let undelivered = lock(&self.producer.context().own).take();
            // Any rebalance outdates the generation a moment before we hear of it.
            let is_outdated = has_code(&error, &[Code::IllegalGeneration, Code::RebalanceInProgress]);
            if is_aborted && is_outdated && claim.await_generation_after(&generation) {
                continue;
            }
            let Some((topic, error)) = undelivered else {
                return Err(Failure { is_in_doubt, ..failure(error) });
            };
            // The commit waits for every delivery, so after a failed one it was never sent.
            let error = Error::new(error);
            let advice = ADVICE.iter().find(|(codes, _)| has_code(&error, codes)).map(|&(_, advice)| advice);
            let error =
                error.context(format!("cannot write to topic {topic:?}{}", advice.unwrap_or_default()));
            return Err(Failure { refused_by: advice.and(Some(topic)), ..failure(error) });
        }
    }

    pub fn serve_events(&self) {
        self.producer.poll(DELIVERY_POLL);
    }

    fn write(&self, parts: &[&Transaction<'_>], generation: &Arc<ConsumerGroupMetadata>) -> Result<()> {
        self.producer.begin_transaction()?;
        let mut undelivered = HashMap::default();
        for (destination, key, value) in parts.iter().flat_map(|part| part.records()) {
            let spread = self.partitions.get(destination.topic).filter(|_| destination.partition.is_none());
            let share = (RECORD_BYTES + key.len() + value.len()) / spread.map_or(1, |&count| count.max(1));
            let (records, bytes) = undelivered.entry(destination).or_insert((0, 0));
            (*records, *bytes) = (*records + 1, *bytes + share);
            if *records > RECORDS_IN_FLIGHT && *bytes > BATCH_BYTES {
                self.await_deliveries(STEP_TIMEOUT)?;
                undelivered = [(destination, (1, share))].into_iter().collect();
            }
            let mut record = BaseRecord::to(destination.topic).payload(value);
            record.key = Some(key).filter(|key| !key.is_empty());
            record.partition = destination.partition.map(|partition| partition as i32);
            let note =
                |error: &KafkaError| self.producer.context().note_undelivered(destination.topic, error);
            self.send(record).inspect_err(note)?;
        }
        let mut offsets = TopicPartitionList::new();
        for committed in parts.iter().flat_map(|part| &part.offsets) {
            let mut element = offsets.add_partition(&committed.topic, committed.partition as i32);
            element.set_offset(Offset::Offset(committed.offset))?;
            element.set_metadata(&committed.metadata);
        }
        // librdkafka ignores this call's timeout while the group's coordinator is down, and may not look for
        // the new one until the old one is back. So the call has a thread that can be left behind, which is
        // safe: nobody will commit its transaction, and the next writer with this ID aborts it.
        let (producer, generation) = (self.producer.clone(), generation.clone());
        let (report, sent) = mpsc::channel();
        thread::Builder::new().name("offsets".into()).spawn(move || {
            let outcome = producer.send_offsets_to_transaction(&offsets, &generation, STEP_TIMEOUT);
            // Before the report, so that the writer is not outlived by a client that it thinks gone.
            drop(producer);
            report.send(outcome)
        })?;
        sent.recv_timeout(STEP_TIMEOUT).context("the group's coordinator does not answer")??;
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
                Err((KafkaError::MessageProduction(Code::QueueFull), unsent)) => record = unsent,
                sent => return sent.map_err(|(error, _)| error),
            }
            self.await_deliveries(STEP_TIMEOUT)?;
        }
    }

    /// `flush` would do, but it checks only every 100 ms, and wakes the thread of every broker to do so.
    fn await_deliveries(&self, timeout: Duration) -> KafkaResult<()> {
        let started = Instant::now();
        while self.producer.in_flight_count() > 0 {
            if started.elapsed() > timeout {
                return self.producer.flush(Duration::ZERO);
            }
            self.producer.poll((started.elapsed() / 8).clamp(DELIVERY_POLL, 50 * DELIVERY_POLL));
        }
        Ok(())
    }
}
