//! Reads committed records of chosen partitions, a whole queue at a time.
//!
//! `rdkafka`'s `poll` takes several locks and allocates for each record, and hides the offset of an
//! end-of-partition event, which is the only way to get past a trailing transaction marker. So records go
//! to queues of our own, which librdkafka's callback interface empties under one lock.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString, c_void};
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::ptr::NonNull;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use rdkafka::consumer::Consumer;
use rdkafka::error::KafkaError;
use rdkafka::types::RDKafkaRespErr;
use rdkafka::{Offset, TopicPartitionList, bindings as sys};

use super::queries::QUERY_TIMEOUT;
use super::{Connection, Event, Message, Observer, partition_list};
use crate::service::Committed;

/// Offsets are pending for as long as a dead instance's transaction is open.
const STABLE_OFFSETS_TIMEOUT: Duration = Duration::from_secs(15);
const NOT_ASKED_FOR: &str = "a record of a partition that was not asked for";

/// A client that joins no group and commits nothing. Any number of threads may have streams from it.
#[derive(Clone)]
pub struct Reader(Arc<Observer>);

/// The records of some partitions, which no other stream of its reader may have.
pub struct Stream {
    /// Declared first, since librdkafka wants its queues gone before the client.
    queue: Queue,
    reader: Reader,
    /// Each one's number, topic and index.
    partitions: Vec<(usize, CString, u32)>,
    assigned: TopicPartitionList,
}

impl Reader {
    pub fn new(connection: &Connection, group: &str) -> Result<Self> {
        let consumer = connection.consumer(group, "read_committed")?;
        let observer = Observer { consumer, group: group.into(), offsets_timeout: STABLE_OFFSETS_TIMEOUT };
        Ok(Self(Arc::new(observer)))
    }

    /// Each partition's offsets, up to the first open transaction.
    pub fn retained(&self, topic: &str) -> Result<Vec<Range<i64>>> {
        self.0.retained(topic)
    }

    /// The group's offsets, once no transaction can change them any more.
    pub fn stable_offsets(&self, partitions: &[(&str, u32)]) -> Result<Vec<Committed>> {
        self.0.committed_in(partitions).context("a transaction with these offsets may still be open, or hang")
    }

    /// Each start is the number that a partition's events will come with, its topic, its index and an offset.
    pub fn open<'t>(&self, starts: impl IntoIterator<Item = (usize, &'t str, u32, i64)>) -> Result<Stream> {
        let client = self.0.consumer.client().native_ptr();
        // SAFETY: the client is alive, and the stream keeps it so for longer than the queue.
        let queue = Queue::own(unsafe { sys::rd_kafka_queue_new(client) })?;
        let (mut partitions, mut offsets, mut topics) = (Vec::new(), Vec::new(), BTreeSet::new());
        for (number, topic, index, offset) in starts {
            let name = CString::new(topic)?;
            if topics.insert(topic) {
                // Otherwise the first fetch waits for a periodic scan to find the partition leaders.
                self.0.consumer.fetch_metadata(Some(topic), QUERY_TIMEOUT)?;
            }
            // SAFETY: the client and the name are alive. Forwarding outlasts the partition queue's handle.
            unsafe {
                let own = Queue::own(sys::rd_kafka_queue_get_partition(client, name.as_ptr(), index as i32))?;
                sys::rd_kafka_queue_forward(own.0.as_ptr(), queue.0.as_ptr());
            }
            offsets.push((topic, index, Offset::Offset(offset)));
            partitions.push((number, name, index));
        }
        let assigned = partition_list(offsets)?;
        self.0.consumer.incremental_assign(&assigned)?;
        Ok(Stream { queue, reader: self.clone(), partitions, assigned })
    }
}

impl Stream {
    /// Ends the wait of `drain` from another thread, or else the next one.
    pub fn wake(&self) {
        // SAFETY: the queue and its client are alive.
        unsafe { sys::rd_kafka_queue_yield(self.queue.0.as_ptr()) }
    }

    /// Discards what was fetched of the partition. It resumes after the last record that was handed over.
    pub(super) fn set_paused(&self, number: usize, is_paused: bool) -> Result<()> {
        let (_, topic, index) = self.partitions.iter().find(|it| it.0 == number).context(NOT_ASKED_FOR)?;
        let list = partition_list([(topic.to_str()?, *index, Offset::Invalid)])?;
        let consumer = &self.reader.0.consumer;
        Ok(if is_paused { consumer.pause(&list) } else { consumer.resume(&list) }?)
    }

    /// Waits up to `timeout` for events, and hands over all that are there. After an error the rest are
    /// lost, so the stream must be dropped.
    pub fn drain<F: FnMut(usize, Event<'_>) -> Result<()>>(
        &self,
        timeout: Duration,
        handle: F,
    ) -> Result<()> {
        let mut call = Call { handle, partitions: &self.partitions, last: None, outcome: Ok(Ok(())) };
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
    partitions: &'a [(usize, CString, u32)],
    /// Records come in long runs of one partition, so its number is seldom looked up.
    last: Option<((*mut sys::rd_kafka_topic_t, u32), usize)>,
    /// A panic must not unwind through librdkafka, so it waits here like an error.
    outcome: thread::Result<Result<()>>,
}

impl<F: FnMut(usize, Event<'_>) -> Result<()>> Call<'_, F> {
    #[inline]
    fn deliver(&mut self, message: &sys::rd_kafka_message_t) -> Result<()> {
        let place @ (native, index) = (message.rkt, message.partition as u32);
        // SAFETY: the message keeps its topic, and so the name, alive. Only an error may have none.
        let topic = || {
            if native.is_null() { c"" } else { unsafe { CStr::from_ptr(sys::rd_kafka_topic_name(native)) } }
        };
        let event = match message.err {
            // SAFETY: librdkafka made the message, and it is a record.
            RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR => Event::Message(unsafe { Message::new(message) }),
            RDKafkaRespErr::RD_KAFKA_RESP_ERR__PARTITION_EOF => Event::End(message.offset),
            error => Err(KafkaError::MessageConsumption(error.into()))
                .with_context(|| format!("cannot read partition {index} of topic {:?}", topic()))?,
        };
        let number = match self.last {
            Some((last, number)) if last == place => number,
            _ => {
                self.partitions.iter().find(|it| it.2 == index && *it.1 == *topic()).context(NOT_ASKED_FOR)?.0
            }
        };
        self.last = Some((place, number));
        (self.handle)(number, event)
    }
}

/// # Safety
/// `message` is valid, and `call` points to a `Call<F>` that nothing else is using.
unsafe extern "C" fn deliver<F>(message: *mut sys::rd_kafka_message_t, call: *mut c_void)
where
    F: FnMut(usize, Event<'_>) -> Result<()>,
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

#[test]
fn a_panic_in_the_handler_reaches_the_caller() {
    let cluster = rdkafka::mocking::MockCluster::new(1).unwrap();
    cluster.create_topic("empty", 1, 1).unwrap();
    let reader = Reader::new(&Connection::plain(cluster.bootstrap_servers()), "group").unwrap();
    let stream = reader.open([(0, "empty", 0, 0)]).unwrap();
    let drain = |_| stream.drain(Duration::from_millis(100), |_, _| panic!("at the end"));
    let payload = panic::catch_unwind(AssertUnwindSafe(|| (0..600).try_for_each(drain))).unwrap_err();
    assert_eq!(payload.downcast_ref(), Some(&"at the end"));
}
