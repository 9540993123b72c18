//! How another thread gets a look at a ranker: between two partials, on the ranker's own thread.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use crate::engine::Ranker;
use crate::kafka::client::Waker;
use crate::service::RankerId;
use crate::sync::lock;

type Errand = Box<dyn FnOnce(&Ranker) + Send>;

/// One for each ranker that this instance runs.
#[derive(Default)]
pub struct Desks(Mutex<HashMap<RankerId, (Sender<Errand>, Waker)>>);

/// Closes when dropped.
pub struct Desk<'a> {
    desks: &'a Desks,
    id: RankerId,
    errands: Receiver<Errand>,
}

impl Desks {
    /// `waker` ends the ranker's wait for partials.
    pub fn open(&self, id: RankerId, waker: Waker) -> Desk<'_> {
        let (sender, errands) = mpsc::channel();
        lock(&self.0).insert(id, (sender, waker));
        Desk { desks: self, id, errands }
    }

    pub(super) fn has(&self, id: RankerId) -> bool {
        lock(&self.0).contains_key(&id)
    }

    /// `None` if the ranker has gone, is behind, or takes too long.
    pub(super) fn look<T: Send + 'static>(
        &self,
        id: RankerId,
        patience: Duration,
        look: impl FnOnce(&Ranker) -> T + Send + 'static,
    ) -> Option<T> {
        let (report, seen) = mpsc::channel();
        let desks = lock(&self.0);
        let (errands, waker) = desks.get(&id)?;
        errands.send(Box::new(move |ranker| drop(report.send(look(ranker))))).ok()?;
        waker.wake();
        drop(desks);
        seen.recv_timeout(patience).ok()
    }
}

impl Desk<'_> {
    /// Without a ranker, it turns the errands down.
    pub fn serve(&self, ranker: Option<&Ranker>) {
        // Those that come meanwhile wait for the partials that do.
        for errand in Vec::from_iter(self.errands.try_iter()) {
            if let Some(ranker) = ranker {
                errand(ranker);
            }
        }
    }
}

impl Drop for Desk<'_> {
    fn drop(&mut self) {
        lock(&self.desks.0).remove(&self.id);
    }
}
