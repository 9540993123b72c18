//! Reads committed records of chosen partitions, a whole queue at a time.
//!
//! `rdkafka`'s `poll` takes several locks and allocates for each record, and hides the offset of an
//! end-of-partition event, which is the only way to get past a trailing transaction marker. So records go
//! to queues of our own, which librdkafka's callback interface empties under one lock.

use std::any::Any;
use std::ffi::{CStr, CString, c_void};
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use rdkafka::consumer::Consumer;
use rdkafka::error::KafkaError;
use rdkafka::types::RDKafkaRespErr;
use rdkafka::{Offset, TopicPartitionList, bindings as sys};

use super::connection::Connection;
use super::message::{Event, Message};
use super::queries::{Observer, QUERY_TIMEOUT, partition_list};
use crate::service::Committed;

/// Offsets are pending for as long as a dead instance's transaction is open.
const STABLE_OFFSETS_TIMEOUT: Duration = Duration::from_secs(15);

/// A client that joins no group and commits nothing. Any number of threads may have streams from it.
#[derive(Clone)]
pub struct Reader(Arc<Observer>);

/// The records of some partitions, which no other stream of its reader may have.
pub struct Stream {
    /// Declared first, since librdkafka wants its queues gone before the client.
    queue: Arc<Queue>,
    reader: Reader,
    topics: Vec<CString>,
    assigned: TopicPartitionList,
}

/// Ends a stream's wait from another thread.
pub struct Waker {
    queue: Arc<Queue>,
    _reader: Reader,
}

impl Waker {
    /// If the stream is not waiting, its next wait ends at once.
    pub fn wake(&self) {
        // SAFETY: the queue and its client are alive.
        unsafe { sys::rd_kafka_queue_yield(self.queue.0.as_ptr()) }
    }
}

impl Reader {
    pub fn new(connection: &Connection, group: &str) -> Result<Self> {
        Ok(Self(Arc::new(Observer::with_isolation(
            connection,
            group,
            "read_committed",
            STABLE_OFFSETS_TIMEOUT,
        )?)))
    }

    /// Each partition's offsets, up to the first open transaction.
    pub fn retained(&self, topic: &str) -> Result<Vec<Range<i64>>> {
        self.0.retained(topic)
    }

    /// The group's offsets, once no transaction can change them any more.
    pub fn stable_offsets<'t>(
        &self,
        partitions: impl Iterator<Item = (&'t str, u32)>,
    ) -> Result<Vec<Committed>> {
        self.0.committed_in(partitions).context("a transaction with these offsets may still be open, or hang")
    }

    /// Each start is an index into `topics`, a partition and an offset.
    pub fn open(
        &self,
        topics: &[impl AsRef<str>],
        starts: impl IntoIterator<Item = (usize, u32, i64)>,
    ) -> Result<Stream> {
        let client = self.0.consumer.client().native_ptr();
        // SAFETY: the client is alive, and the stream keeps it so for longer than the queue.
        let queue = Queue::own(unsafe { sys::rd_kafka_queue_new(client) })?;
        let mut names = Vec::new();
        for topic in topics {
            names.push(CString::new(topic.as_ref())?);
            // Otherwise the first fetch waits for a periodic scan to find the partition leaders.
            self.0.consumer.fetch_metadata(Some(topic.as_ref()), QUERY_TIMEOUT)?;
        }
        let mut assigned = TopicPartitionList::new();
        for (topic, partition, offset) in starts {
            // SAFETY: the client and the name are alive. Forwarding outlasts the partition queue's handle.
            unsafe {
                let own = Queue::own(sys::rd_kafka_queue_get_partition(
                    client,
                    names[topic].as_ptr(),
                    partition as i32,
                ))?;
                sys::rd_kafka_queue_forward(own.0.as_ptr(), queue.0.as_ptr());
            }
            assigned.add_partition_offset(
                topics[topic].as_ref(),
                partition as i32,
                Offset::Offset(offset),
            )?;
        }
        self.0.consumer.incremental_assign(&assigned)?;
        Ok(Stream { queue: Arc::new(queue), reader: self.clone(), topics: names, assigned })
    }
}

impl Stream {
    pub fn waker(&self) -> Waker {
        Waker { queue: self.queue.clone(), _reader: self.reader.clone() }
    }

    /// Discards what was fetched of the partition. It resumes after the last record that was handed over.
    pub(super) fn set_paused(&self, topic: usize, partition: u32, is_paused: bool) -> Result<()> {
        let (consumer, list) = (
            &self.reader.0.consumer,
            partition_list([(self.topics[topic].to_str()?, partition, Offset::Invalid)])?,
        );
        Ok(if is_paused { consumer.pause(&list) } else { consumer.resume(&list) }?)
    }

    /// Waits up to `timeout` for events, and hands over all that are there. After an error the rest are
    /// lost, so the stream must be dropped.
    pub fn drain<F>(&self, timeout: Duration, handle: F) -> Result<()>
    where
        F: FnMut(Event<'_>) -> Result<()>,
    {
        let mut call =
            Call { handle, topics: &self.topics, last_topic: (ptr::null(), 0), outcome: Ok(Ok(())) };
        let (queue, timeout) = (self.queue.0.as_ptr(), timeout.as_millis() as i32);
        // SAFETY: `deliver` gets the `Call<F>` that it expects, and only during this call.
        unsafe {
            sys::rd_kafka_consume_callback_queue(queue, timeout, Some(deliver::<F>), (&raw mut call).cast())
        };
        call.outcome.unwrap_or_else(|payload| panic::resume_unwind(payload))?;
        // The client's own queue has logs and connection errors, from which librdkafka recovers by itself.
        match self.reader.0.consumer.poll(Duration::ZERO) {
            Some(Ok(_)) => bail!("a record bypassed its queue"),
            Some(Err(error @ KafkaError::MessageConsumptionFatal(_))) => Err(error.into()),
            Some(Err(_)) | None => Ok(()),
        }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if let Err(error) = self.reader.0.consumer.incremental_unassign(&self.assigned) {
            tracing::debug!(%error, "partitions not given up");
        }
    }
}

struct Call<'a, F> {
    handle: F,
    topics: &'a [CString],
    /// Records come in long runs of one topic, so its name is seldom compared.
    last_topic: (*const sys::rd_kafka_topic_t, usize),
    /// A panic must not unwind through librdkafka, so it waits here like an error.
    outcome: Result<Result<()>, Box<dyn Any + Send>>,
}

impl<F: FnMut(Event<'_>) -> Result<()>> Call<'_, F> {
    #[inline]
    fn deliver(&mut self, message: &sys::rd_kafka_message_t) -> Result<()> {
        if !message.rkt.is_null() && self.last_topic.0 != message.rkt {
            // SAFETY: the message keeps its topic, and so the name, alive.
            let name = unsafe { CStr::from_ptr(sys::rd_kafka_topic_name(message.rkt)) };
            let index = self.topics.iter().position(|topic| **topic == *name);
            self.last_topic = (message.rkt, index.context("a record of a topic that was not asked for")?);
        }
        let (topic, partition, offset) = (self.last_topic.1, message.partition as u32, message.offset);
        match message.err {
            // SAFETY: librdkafka made the message, and it is a record.
            RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR => {
                (self.handle)(Event::Message(unsafe { Message::new(topic, message) }))
            }
            RDKafkaRespErr::RD_KAFKA_RESP_ERR__PARTITION_EOF => {
                (self.handle)(Event::End { topic, partition, offset })
            }
            error => Err(KafkaError::MessageConsumption(error.into())).with_context(|| {
                format!("cannot read partition {partition} of topic {:?}", self.topics[topic])
            }),
        }
    }
}

/// # Safety
/// `message` is valid, and `call` points to a `Call<F>` that nothing else is using.
unsafe extern "C" fn deliver<F>(message: *mut sys::rd_kafka_message_t, call: *mut c_void)
where
    F: FnMut(Event<'_>) -> Result<()>,
{
    // SAFETY: as the caller promises.
    let (message, call) = unsafe { (&*message, &mut *call.cast::<Call<'_, F>>()) };
    if matches!(call.outcome, Ok(Ok(()))) {
        call.outcome = panic::catch_unwind(AssertUnwindSafe(|| call.deliver(message)));
    }
}

struct Queue(NonNull<sys::rd_kafka_queue_t>);

// SAFETY: librdkafka's queues may be used from any thread.
unsafe impl Send for Queue {}
// SAFETY: and from several at once.
unsafe impl Sync for Queue {}

impl Queue {
    fn own(queue: *mut sys::rd_kafka_queue_t) -> Result<Self> {
        NonNull::new(queue).map(Self).context("librdkafka gave no queue")
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // SAFETY: the handle is ours, and this is its last use.
        unsafe { sys::rd_kafka_queue_destroy(self.0.as_ptr()) }
    }
}

#[cfg(test)]
mod tests {
    use rdkafka::mocking::MockCluster;

    use super::*;

    #[test]
    fn a_panic_in_the_handler_reaches_the_caller() {
        let cluster = MockCluster::new(1).unwrap();
        cluster.create_topic("empty", 1, 1).unwrap();
        let reader = Reader::new(&Connection::plain(cluster.bootstrap_servers()), "group").unwrap();
        let stream = reader.open(&["empty"], [(0, 0, 0)]).unwrap();
        let read =
            || (0..600).try_for_each(|_| stream.drain(Duration::from_millis(100), |_| panic!("at the end")));
        let payload = panic::catch_unwind(AssertUnwindSafe(read)).unwrap_err();
        assert_eq!(payload.downcast_ref(), Some(&"at the end"));
    }
}
