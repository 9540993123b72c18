//! Writes batches as transactions, in order, on a thread of its own so that reading goes on meanwhile.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, TryRecvError};
use std::thread::{self, Scope};
use std::time::Duration;

use anyhow::{Result, anyhow};
use prometheus::Histogram;

use super::{Batch, Lease, Writer};

/// After an error nobody knows whether the last batch committed, so the session must end.
pub struct Committer<'a> {
    batches: Sender<Batch<'a>>,
    outcomes: Receiver<Result<()>>,
    busy: bool,
}

impl<'a> Committer<'a> {
    /// Batches commit only while `lease` holds. `topics` are those that they will write to.
    pub fn start<'scope>(
        scope: &'scope Scope<'scope, '_>,
        writer: Writer,
        topics: Vec<&'a str>,
        lease: &'a Lease<'a>,
        durations: Histogram,
    ) -> Result<Self>
    where
        'a: 'scope,
    {
        let ((batches, queue), (report, outcomes)) = (mpsc::channel::<Batch<'a>>(), mpsc::channel());
        let name = format!("{}-commit", thread::current().name().unwrap_or_default());
        thread::Builder::new().name(name).spawn_scoped(scope, move || {
            let mut outcome = writer.init(&topics);
            // Reports each outcome, and stops at a failure or when the session has ended.
            while let (true, Ok(())) = (outcome.is_ok(), report.send(outcome)) {
                let batch = loop {
                    match queue.recv_timeout(Duration::from_secs(1)) {
                        Ok(batch) => break batch,
                        Err(RecvTimeoutError::Timeout) => writer.serve_events(),
                        Err(RecvTimeoutError::Disconnected) => return,
                    }
                };
                outcome = durations.observe_closure_duration(|| writer.commit(&batch, lease));
                if let (Ok(()), Some(on_commit)) = (&outcome, batch.on_commit) {
                    on_commit();
                }
            }
        })?;
        Ok(Self { batches, outcomes, busy: true })
    }

    /// Whether `submit` would return at once.
    pub fn is_free(&mut self) -> Result<bool> {
        match self.outcomes.try_recv() {
            Ok(outcome) => outcome.map(|()| self.busy = false)?,
            Err(TryRecvError::Empty) => {}
            Err(TryRecvError::Disconnected) => return Err(stopped()),
        }
        Ok(!self.busy)
    }

    /// Waits for the batch before, which is the back-pressure on reading and ranking.
    pub fn submit(&mut self, batch: Batch<'a>) -> Result<()> {
        self.wait()?;
        self.busy = true;
        self.batches.send(batch).map_err(|_| stopped())
    }

    /// Returns once all that was submitted is committed.
    pub fn wait(&mut self) -> Result<()> {
        if std::mem::take(&mut self.busy) { self.outcomes.recv().map_err(|_| stopped())? } else { Ok(()) }
    }
}

fn stopped() -> anyhow::Error {
    anyhow!("the transactional producer has stopped")
}
