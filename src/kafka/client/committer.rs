//! Commits sessions' transactions, with one writer after another.
//!
//! A stage's committer has a thread of its own, so that the sessions work on meanwhile. What is waiting commits
//! as one Kafka transaction, so many quiet lists cost about as much as one.

use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use anyhow::{Result, anyhow};
use prometheus::Histogram;

use super::{Claim, Connection, Failure, Writer};
use crate::service::Transaction;

const EVENTS_POLL: Duration = Duration::from_secs(1);

pub struct Committer<'a> {
    pub connection: &'a Connection,
    pub transactional_id: String,
    /// Those that its first transactions write to.
    pub topics: &'a [&'a str],
    pub durations: Histogram,
    pub writer: Option<Writer<'a>>,
}

/// The transaction commits only while the claim holds.
pub type Submission<'a> = (Transaction<'a>, Claim, Sender<Receipt<'a>>);
/// The transaction comes back with its outcome.
pub type Receipt<'a> = (Transaction<'a>, Result<(), Failure>);

impl<'a> Committer<'a> {
    /// Succeeds once it has a writer that works.
    pub fn start(&mut self) -> Result<&Writer<'a>> {
        let start = || Writer::start(self.connection, &self.transactional_id, self.topics);
        let writer = self.writer.take().map_or_else(start, Ok)?;
        Ok(self.writer.insert(writer))
    }

    /// Commits all `parts` as one, if `claim` holds.
    pub fn commit(&mut self, parts: &[&Transaction<'_>], claim: &Claim) -> Result<(), Failure> {
        let (connection, durations) = (self.connection, self.durations.clone());
        let writer = self.start().map_err(|error| Failure::certain(connection, &error))?;
        let outcome = durations.observe_closure_duration(|| writer.commit(parts, claim));
        // Offsets and readers wait until a successor has settled a failed transaction. One that started after
        // the session had heard of the failure could fence the writer of the next session.
        if outcome.is_err() {
            self.writer = None;
            let _ = self.start();
        }
        outcome
    }

    /// Returns once nobody can submit any more.
    pub fn serve(mut self, submissions: &Receiver<Submission<'_>>) {
        loop {
            match submissions.recv_timeout(EVENTS_POLL) {
                Ok(first) => self.commit_waiting(vec![first], submissions),
                Err(RecvTimeoutError::Timeout) => self.writer.iter().for_each(Writer::serve_events),
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }

    fn commit_waiting<'t>(&mut self, mut batch: Vec<Submission<'t>>, waiting: &Receiver<Submission<'t>>) {
        while batch.iter().map(|(transaction, ..)| transaction.fullness()).sum::<f32>() < 1.0
            && let Ok(next) = waiting.try_recv()
        {
            batch.push(next);
        }
        // A claim that has ended must not take the others' transactions with it.
        for (transaction, _, reply) in batch.extract_if(.., |(_, claim, _)| !claim.holds()) {
            let error = anyhow!("the partitions have moved to another instance");
            let _ = reply.send((transaction, Err(Failure::certain(self.connection, &error))));
        }
        let Some(claim) = batch.iter().map(|(_, claim, _)| claim.clone()).reduce(Claim::union) else {
            return;
        };
        let outcome = self.commit(&Vec::from_iter(batch.iter().map(|(transaction, ..)| transaction)), &claim);
        for (transaction, _, reply) in batch {
            let _ = reply.send((transaction, outcome.clone()));
        }
    }
}
