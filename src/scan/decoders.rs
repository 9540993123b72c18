//! Threads that read and decode the next batch of whichever source they are asked for.

use std::io;
use std::num::NonZero;
use std::sync::mpsc::{Receiver, Sender, SyncSender, TryRecvError, channel, sync_channel};
use std::sync::{Arc, Mutex};
use std::thread;

use super::consumer::{Feed, Partition, Records, VISITOR_KEY, furthest_time};
use crate::clock;
use crate::decode::Record;
use crate::engine::Timestamp;
use crate::source::{Batch, Source};
use crate::view::{self, Reader, Rows};

/// The engine keeps up with no more than these.
const MAX_DECODERS: usize = 4;
pub const NO_REGISTRY: &str = "only a topic is read with a schema registry";

pub struct Decoders {
    jobs: Sender<Job>,
    queue: Arc<Mutex<Receiver<Job>>>,
    /// With which the consumer's thread takes jobs too, and which is lacking where a job may block.
    helper: Option<Reader>,
}

type Job = Arc<Mutex<Reading>>;

/// A source that the decoders share.
pub struct SharedSource {
    reading: Arc<Mutex<Reading>>,
    replies: Sender<Request>,
}

/// A decoder takes the next batch and the oldest request under one lock, so replies are in input order.
struct Reading {
    /// `None` after its end or an error.
    source: Option<Source>,
    replies: Receiver<Request>,
    skipped_lines: u64,
}

/// Where to reply, and the rows of an earlier batch to fill again.
type Request = (SyncSender<Reply>, Option<Rows>);
pub type Reply = io::Result<DecodedBatch>;

#[derive(Default)]
pub struct DecodedBatch {
    /// `None` marks the end of the source.
    batch: Option<Batch>,
    arrival: Timestamp,
    pub rows: Rows,
    skipped_lines: u64,
    pub time_reached: Timestamp,
    /// Of the source as stored, up to and including this batch.
    pub bytes_read: u64,
}

impl Decoders {
    /// Where no source can stall, the consumer's thread is one of them, so that there is one thread a core.
    ///
    /// The threads are not joined, since one may wait for input long after the consumer has had enough.
    pub fn start(settings: &view::Settings, may_stall: bool) -> io::Result<Self> {
        let (jobs, queue) = channel();
        let (queue, reader) = (Arc::new(Mutex::new(queue)), || Reader::new(settings, VISITOR_KEY));
        let cores = thread::available_parallelism().map_or(1, NonZero::get);
        for _ in 0..(cores - usize::from(!may_stall)).min(MAX_DECODERS) {
            let (queue, mut reader) = (Arc::clone(&queue), reader());
            let next = move || queue.lock().ok()?.recv().ok();
            thread::Builder::new().name("decoder".into()).spawn(move || {
                std::iter::from_fn(next).for_each(|job| decode(&job, &mut reader));
            })?;
        }
        Ok(Self { jobs, queue, helper: (!may_stall).then(reader) })
    }

    /// Decodes while it waits, if it may. `None` if the decoders have stopped.
    pub fn wait_for(&mut self, reply: &Receiver<Reply>) -> Option<Reply> {
        while let Some(reader) = &mut self.helper {
            match reply.try_recv() {
                Err(TryRecvError::Empty) => {}
                reply => return reply.ok(),
            }
            // A decoder holds the lock while it waits for a job.
            let Some(job) = self.queue.try_lock().ok().and_then(|queue| queue.try_recv().ok()) else { break };
            decode(&job, reader);
        }
        reply.recv().ok()
    }

    /// Asks for the source's next batch.
    pub fn request(&self, source: &SharedSource, spare: Option<Rows>) -> Receiver<Reply> {
        let (reply, decoded) = sync_channel(1);
        if self.jobs.send(Arc::clone(&source.reading)).is_ok() {
            let _ = source.replies.send((reply, spare));
        }
        decoded
    }
}

fn decode(job: &Job, reader: &mut Reader) {
    if let Some((batch, (reply, spare))) = job.lock().ok().and_then(|mut reading| reading.next()) {
        // Nobody waits for a request that was made in vain, after the source's end.
        let _ = reply.send(batch.map(|batch| batch.decoded(reader, spare)));
    }
}

impl SharedSource {
    pub fn new(source: Source) -> Self {
        let (sender, replies) = channel();
        let reading = Reading { source: Some(source), replies, skipped_lines: 0 };
        Self { reading: Arc::new(Mutex::new(reading)), replies: sender }
    }
}

impl Reading {
    fn next(&mut self) -> Option<(Reply, Request)> {
        Some((self.read(), self.replies.recv().ok()?))
    }

    fn read(&mut self) -> Reply {
        let Some(mut source) = self.source.take() else { return Ok(DecodedBatch::default()) };
        let batch = source.next_batch()?;
        let skipped_lines = source.skipped_lines() - self.skipped_lines;
        self.skipped_lines += skipped_lines;
        let bytes_read = source.bytes_read();
        self.source = batch.is_some().then_some(source);
        Ok(DecodedBatch {
            batch,
            arrival: clock::now(),
            skipped_lines,
            bytes_read,
            ..DecodedBatch::default()
        })
    }
}

impl DecodedBatch {
    fn decoded(mut self, reader: &mut Reader, spare: Option<Rows>) -> Self {
        let Some(batch) = &self.batch else { return self };
        self.rows = spare.unwrap_or_else(|| reader.empty_rows());
        self.rows.clear();
        for (number, record) in batch.records().enumerate() {
            reader.read((number, &record), None, self.arrival, &mut self.rows).expect(NO_REGISTRY);
        }
        Self { time_reached: furthest_time(&self.rows), ..self }
    }

    pub fn is_end(&self) -> bool {
        self.batch.is_none()
    }

    pub fn hand_to(&self, feed: &mut Feed<'_>, partition: (u32, &Partition)) {
        feed.take(&self.rows, &self.batch, partition, self.skipped_lines);
    }
}

impl Records for Option<Batch> {
    fn get(&self, number: usize) -> (Record<'_>, i64) {
        let record = self.as_ref().expect("a row has a record").record(number);
        (record, record.line)
    }
}
