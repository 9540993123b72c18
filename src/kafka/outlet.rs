//! Commits what a session hands out: together with the stage's other sessions, or alone after an abort.

use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail};

use super::client::{Committer, Receipt};
use super::worker::Worker;
use crate::service::{Outlet, Transaction};
use crate::stored::checkpoint::id_of;
use crate::sync::lock;

/// A session that commits at this age has got past whatever ended the ones before it.
const PROVEN_AFTER: Duration = Duration::from_secs(5);
const RETRIES: usize = 2;

pub struct KafkaOutlet<'w, 'a> {
    worker: &'w Worker<'a>,
    started: Instant,
    pending: Option<Receiver<Receipt<'a>>>,
    /// It works on the session's thread, and has a writer only while it is needed.
    own: Committer<'a>,
}

impl<'w, 'a> KafkaOutlet<'w, 'a> {
    pub fn new(worker: &'w Worker<'a>) -> Self {
        let own = worker.stage.committer(&format!(".{:08x}", id_of(&worker.claim.to_string())));
        Self { worker, started: Instant::now(), pending: None, own }
    }

    /// Returns once all that was submitted is committed.
    pub fn wait(&mut self) -> Result<()> {
        self.pending.take().map_or(Ok(()), |pending| self.settle(pending.recv().ok()))
    }

    pub fn is_pending(&self) -> bool {
        self.pending.is_some()
    }

    /// Sends an aborted transaction again. This saves a restore, and with it state whose snapshots were
    /// deleted under it.
    fn settle(&mut self, receipt: Option<Receipt<'a>>) -> Result<()> {
        let Worker { instance, claim, stop, pulse, failures, .. } = self.worker;
        let (transaction, mut outcome) = receipt.context("the transactional producer has stopped")?;
        for _ in 0..RETRIES {
            let Some(failure) = outcome.clone().err().filter(|it| !it.is_in_doubt) else { break };
            if stop.is_requested() || !claim.holds() {
                break;
            }
            self.worker.complain(&failure.into());
            lock(failures).must_commit_alone = true;
            // If a topic cannot be put back, the transaction fails again and names it.
            let _ = instance.cluster.provide_topics();
            pulse.beat();
            outcome = self.own.commit(&[&transaction], claim);
        }
        outcome.context("cannot commit a transaction")?;
        transaction.on_commit.into_iter().for_each(|on_commit| on_commit());
        transaction.offsets.iter().for_each(|at| instance.monitor.note_commit(at));
        instance.monitor.show_lag();
        pulse.ready();
        if self.started.elapsed() >= PROVEN_AFTER {
            (*lock(failures), self.own.writer) = Default::default();
        }
        Ok(())
    }
}

impl<'a> Outlet<'a> for KafkaOutlet<'_, 'a> {
    fn is_free(&mut self) -> Result<bool> {
        match self.pending.as_ref().map(Receiver::try_recv) {
            None => Ok(true),
            Some(Err(TryRecvError::Empty)) => Ok(false),
            Some(receipt) => {
                self.pending = None;
                self.settle(receipt.ok()).map(|()| true)
            }
        }
    }

    fn submit(&mut self, transaction: Transaction<'a>) -> Result<()> {
        self.wait()?;
        let Worker { claim, stop, pulse, failures, submissions, .. } = self.worker;
        let is_full = transaction.is_full();
        pulse.beat();
        if lock(failures).must_commit_alone {
            let outcome = self.own.commit(&[&transaction], claim);
            self.settle(Some((transaction, outcome)))?;
        } else {
            let (reply, receipt) = mpsc::channel();
            // If the thread is gone, so is the reply's sender.
            let _ = submissions.send((transaction, claim.clone(), reply));
            self.pending = Some(receipt);
        }
        // One record can cause full transactions for minutes, and the next session can go on from any.
        if is_full && stop.is_requested() {
            self.wait()?;
            bail!("stopped after a full transaction");
        }
        Ok(())
    }
}

impl Drop for KafkaOutlet<'_, '_> {
    /// The next session must not read the offsets while this one's last transaction has yet to begin.
    fn drop(&mut self) {
        if let Some(Ok((transaction, Ok(())))) = self.pending.take().map(|pending| pending.recv()) {
            transaction.on_commit.into_iter().for_each(|on_commit| on_commit());
        }
    }
}
