//! How another thread gets a look at a ranker: between two partials, on the ranker's own thread.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak, mpsc};
use std::time::Duration;

use crate::engine::Ranker;
use crate::kafka::client::Waker;
use crate::service::RankerId;
use crate::sync::lock;

type Errand = Box<dyn FnOnce(&Ranker) + Send>;

/// One for each ranker that this instance runs.
#[derive(Default)]
pub struct Desks(Mutex<HashMap<RankerId, Weak<Desk>>>);

pub struct Desk {
    errands: Mutex<Vec<Errand>>,
    /// It ends the ranker's wait for partials.
    waker: Waker,
}

impl Desks {
    /// The desk closes when it is dropped.
    pub fn open(&self, id: RankerId, waker: Waker) -> Arc<Desk> {
        let desk = Arc::new(Desk { errands: Mutex::default(), waker });
        lock(&self.0).insert(id, Arc::downgrade(&desk));
        desk
    }

    pub(super) fn of(&self, id: RankerId) -> Option<Arc<Desk>> {
        lock(&self.0).get(&id)?.upgrade()
    }
}

impl Desk {
    /// `None` if the ranker has gone, is behind, or takes too long.
    pub(super) fn look<T: Send + 'static>(
        self: Arc<Self>,
        patience: Duration,
        look: impl FnOnce(&Ranker) -> T + Send + 'static,
    ) -> Option<T> {
        let (report, seen) = mpsc::channel();
        lock(&self.errands).push(Box::new(move |ranker| drop(report.send(look(ranker)))));
        self.waker.wake();
        drop(self);
        seen.recv_timeout(patience).ok()
    }

    /// Without a ranker, it turns the errands down. Those that come meanwhile wait for the partials that do.
    pub fn serve(&self, ranker: Option<&Ranker>) {
        let errands = std::mem::take(&mut *lock(&self.errands));
        ranker.inspect(|ranker| errands.into_iter().for_each(|errand| errand(ranker)));
    }
}
