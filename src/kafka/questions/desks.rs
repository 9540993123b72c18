//! How another thread gets a look at a ranker: between two partials, on the ranker's own thread.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use crate::engine::Ranker;
use crate::kafka::client::Stream;
use crate::service::RankerId;
use crate::sync::lock;

type Errand = Box<dyn FnOnce(&Ranker) + Send>;
/// With the stream of partials for which the ranker may be waiting.
type Inbox = (Vec<Errand>, Arc<Stream>);

/// One for each ranker that this instance runs.
#[derive(Default)]
pub struct Desks(Mutex<HashMap<RankerId, Inbox>>);

/// It closes when it is dropped.
pub struct Desk<'a>(&'a Desks, RankerId);

impl Desks {
    pub fn open(&self, id: RankerId, stream: Arc<Stream>) -> Desk<'_> {
        lock(&self.0).insert(id, (Vec::new(), stream));
        Desk(self, id)
    }

    pub(super) fn has(&self, id: RankerId) -> bool {
        lock(&self.0).contains_key(&id)
    }

    /// The errand is dropped if the ranker has gone, or is behind.
    pub(super) fn send(&self, id: RankerId, errand: Errand) {
        if let Some((errands, stream)) = lock(&self.0).get_mut(&id) {
            errands.push(errand);
            stream.wake();
        }
    }
}

impl Desk<'_> {
    /// Without a ranker, it turns the errands down. Those that come meanwhile wait for the partials that do.
    pub fn serve(&self, ranker: Option<&Ranker>) {
        let errands = lock(&self.0.0).get_mut(&self.1).map(|(errands, _)| std::mem::take(errands));
        ranker.inspect(|ranker| errands.into_iter().flatten().for_each(|errand| errand(ranker)));
    }
}

impl Drop for Desk<'_> {
    fn drop(&mut self) {
        lock(&self.0.0).remove(&self.1);
    }
}
