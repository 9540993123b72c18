//! Threads that read and decode the next batch of whichever source they are asked for.

use std::io;
use std::num::NonZero;
use std::sync::mpsc::{Receiver, Sender, SyncSender, TryRecvError, channel, sync_channel};
use std::sync::{Arc, Mutex};
use std::thread;

use super::consumer::{VISITOR_KEY, furthest_time};
use crate::clock;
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

/// A decoder takes the next batch and the oldest request under one lock, so replies are in input order.
type Job = Arc<Mutex<(Source, Receiver<Request>)>>;
/// Where to reply, and an earlier reply to fill again.
type Request = (SyncSender<Reply>, Option<DecodedBatch>);
pub type Reply = io::Result<DecodedBatch>;

/// A source that the decoders share.
pub struct SharedSource(Job, Sender<Request>);

pub struct DecodedBatch {
    pub batch: Batch,
    pub rows: Rows,
    pub time_reached: Timestamp,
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
    pub fn request(&self, source: &SharedSource, spare: Option<DecodedBatch>) -> Receiver<Reply> {
        let (SharedSource(job, requests), (reply, decoded)) = (source, sync_channel(1));
        let _ = requests.send((reply, spare));
        let _ = self.jobs.send(Arc::clone(job));
        decoded
    }
}

impl SharedSource {
    pub fn new(source: Source) -> Self {
        let (sender, requests) = channel();
        Self(Arc::new(Mutex::new((source, requests))), sender)
    }
}

fn decode(job: &Job, reader: &mut Reader) {
    let Ok(mut shared) = job.lock() else { return };
    let Ok((reply, spare)) = shared.1.recv() else { return };
    let (spare_batch, spare_rows) = spare.map(|spare| (spare.batch, spare.rows)).unzip();
    let (batch, arrival) = (shared.0.next_batch(spare_batch), clock::now());
    drop(shared);
    // Nobody waits for a request that was made in vain, after the source's end.
    let _ = reply.send(batch.map(|batch| {
        let mut rows = spare_rows.unwrap_or_else(|| reader.empty_rows());
        rows.clear();
        for (number, record) in batch.records().enumerate() {
            reader.read((number, &record), None, arrival, &mut rows).expect(NO_REGISTRY);
        }
        DecodedBatch { batch, time_reached: furthest_time(&rows), rows }
    }));
}
