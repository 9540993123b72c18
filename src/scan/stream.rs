//! Decodes a file or stream on several threads, and hands the records over in order on one.
//!
//! A decoder takes the next batch and a place in the queue under one lock. The queue's order is
//! then the input's, and its length bounds the memory in use.

use std::io;
use std::num::NonZero;
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Context;
use indicatif::ProgressBar;

use super::{Consumer, Found, VISITOR_KEY};
use crate::clock;
use crate::decode::{self, Decoded, Decoder, Filter, Notes, Rejection};
use crate::engine::{Timestamp, View};
use crate::source::{Batch, Source};

/// The engine keeps up with no more than these.
const MAX_DECODERS: usize = 4;
const QUEUED_BATCHES: usize = 8;
/// A wait this long is for the input, not for a decoder.
const PATIENCE: Duration = Duration::from_millis(2);
const FLUSH_EVERY: Duration = Duration::from_millis(50);

/// A place in the queue, which a decoder fills when it is done.
struct Ticket {
    batch: io::Result<Receiver<DecodedBatch>>,
    bytes_read: u64,
}

struct Reader {
    source: Source,
    queue: SyncSender<Ticket>,
    skipped_lines: u64,
}

struct DecodedBatch {
    /// `None` marks the end of the input.
    batch: Option<Batch>,
    arrival: Timestamp,
    /// One for each record of `batch`.
    outcomes: Vec<Outcome>,
    /// The URL and group of each view, back to back.
    text: String,
    notes: Notes,
    skipped_lines: u64,
}

enum Outcome {
    View { time: Timestamp, visitor: Option<u64>, url_bytes: u32, group_bytes: u32 },
    Filtered(Filter),
    Rejected(Box<Rejection>),
}

pub fn scan(
    source: Source,
    settings: &decode::Settings,
    progress: &ProgressBar,
    consumer: &mut impl Consumer,
) -> anyhow::Result<()> {
    let tickets = start_decoders(source, settings).context("cannot start a thread")?;
    let mut flushed = Instant::now();
    loop {
        let ticket = match tickets.recv_timeout(PATIENCE) {
            Err(RecvTimeoutError::Timeout) if consumer.flush().is_break() => return Ok(()),
            Err(RecvTimeoutError::Timeout) => tickets.recv().ok(),
            ticket => ticket.ok(),
        };
        let ticket = ticket.context("a decoder stopped")?;
        let decoded = ticket.batch?.recv().context("a decoder stopped")?;
        decoded.hand_to(consumer);
        if decoded.batch.is_none() {
            return Ok(());
        }
        if flushed.elapsed() >= FLUSH_EVERY {
            if consumer.flush().is_break() {
                return Ok(());
            }
            progress.set_position(ticket.bytes_read);
            flushed = Instant::now();
        }
    }
}

/// The threads are not joined, since one may wait for input long after the consumer has had enough.
fn start_decoders(source: Source, settings: &decode::Settings) -> io::Result<Receiver<Ticket>> {
    let (queue, tickets) = sync_channel(QUEUED_BATCHES);
    let reader = Arc::new(Mutex::new(Some(Reader { source, queue, skipped_lines: 0 })));
    for _ in 0..thread::available_parallelism().map_or(1, NonZero::get).min(MAX_DECODERS) {
        let (reader, mut decoder) = (Arc::clone(&reader), Decoder::new(settings, VISITOR_KEY));
        thread::Builder::new().name("decoder".into()).spawn(move || {
            while let Some((mut batch, done)) = take_batch(&reader) {
                batch.decode(&mut decoder);
                let _ = done.send(batch);
            }
        })?;
    }
    Ok(tickets)
}

/// Leaves no reader behind at the end of the input, which stops the other decoders.
fn take_batch(shared: &Mutex<Option<Reader>>) -> Option<(DecodedBatch, SyncSender<DecodedBatch>)> {
    let mut shared = shared.lock().ok()?;
    let mut reader = shared.take()?;
    let (batch, bytes_read) = (reader.source.next_batch(), reader.source.bytes_read());
    let batch = batch.map_err(|error| reader.queue.send(Ticket { batch: Err(error), bytes_read })).ok()?;
    let (done, decoded) = sync_channel(1);
    reader.queue.send(Ticket { batch: Ok(decoded), bytes_read }).ok()?;

    let skipped_lines = reader.source.skipped_lines() - reader.skipped_lines;
    reader.skipped_lines += skipped_lines;
    *shared = batch.is_some().then_some(reader);
    let (outcomes, text, notes) = Default::default();
    Some((DecodedBatch { batch, arrival: clock::now(), outcomes, text, notes, skipped_lines }, done))
}

impl DecodedBatch {
    fn decode(&mut self, decoder: &mut Decoder) {
        let Self { batch: Some(batch), outcomes, text, .. } = self else { return };
        text.reserve(batch.records().len() * 48);
        outcomes.extend(batch.records().map(|record| match decoder.decode_framed(&record) {
            Decoded::View(View { time, url, group, visitor }) => {
                text.push_str(url);
                text.push_str(group);
                Outcome::View { time, visitor, url_bytes: url.len() as u32, group_bytes: group.len() as u32 }
            }
            Decoded::Filtered(filter) => Outcome::Filtered(filter),
            Decoded::Rejected(rejection) => Outcome::Rejected(Box::new(rejection)),
            Decoded::Unavailable(_) => unreachable!("only a topic is read with a schema registry"),
        }));
        self.notes = decoder.take_notes();
    }

    fn hand_to(&self, consumer: &mut impl Consumer) {
        consumer.noted(self.notes, self.skipped_lines);
        let Some(batch) = &self.batch else { return };
        let mut text = self.text.as_str();
        for (record, outcome) in batch.records().zip(&self.outcomes) {
            let found =
                Found { record, topic: None, partition: 0, offset: record.line, arrival: self.arrival };
            match *outcome {
                Outcome::View { time, visitor, url_bytes, group_bytes } => {
                    let (url, group);
                    (url, text) = text.split_at(url_bytes as usize);
                    (group, text) = text.split_at(group_bytes as usize);
                    consumer.view(&found, &View { time, url, group, visitor });
                }
                Outcome::Filtered(filter) => consumer.filtered(filter),
                Outcome::Rejected(ref rejection) => consumer.rejected(&found, rejection),
            }
        }
    }
}
