//! A connection, as its requests see it.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use axum::body::{Body, Bytes};
use futures_util::{Stream, StreamExt};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;

use super::refusal::Answer;
use crate::sync::lock;

/// The head start of a connection that has yet to ask, or that has asked for metrics.
pub const SHORT_GRACE: Duration = Duration::from_secs(1);
/// The head start of one that has shown the token.
pub const LONG_GRACE: Duration = Duration::from_secs(10);

pub struct Peer {
    progress: Mutex<Progress>,
    /// The reserved ones, and those for anyone.
    stream_places: [Arc<Semaphore>; 2],
    stream_place: OnceLock<OwnedSemaphorePermit>,
}

#[derive(Clone, Copy)]
pub struct Progress {
    pub has_asked: bool,
    /// When it connected, last asked for something, or took a part of an answer.
    pub at: Instant,
    /// It lasts for one request, since a proxy sends many readers' over one connection.
    grace: Duration,
}

impl Peer {
    pub fn new(stream_places: [Arc<Semaphore>; 2]) -> Self {
        let progress = Progress { has_asked: false, at: Instant::now(), grace: SHORT_GRACE };
        Self { progress: Mutex::new(progress), stream_places, stream_place: OnceLock::new() }
    }

    pub fn asked(&self) {
        *lock(&self.progress) = Progress { has_asked: true, at: Instant::now(), grace: Duration::ZERO };
    }

    pub fn grant(&self, grace: Duration) {
        let mut progress = lock(&self.progress);
        progress.grace = grace.max(progress.grace);
    }

    pub fn progress(&self) -> Progress {
        *lock(&self.progress)
    }

    /// On a full server, the connection for which this is earliest makes way.
    pub fn claim(&self) -> Instant {
        self.progress().at + self.progress().grace
    }

    /// Takes one of the places for streams, if there is one, until the connection closes.
    pub fn start_streaming(&self, may_take_reserved: bool) -> bool {
        let pools = &self.stream_places[usize::from(!may_take_reserved)..];
        let place = || pools.iter().find_map(|pool| pool.clone().try_acquire_owned().ok());
        self.is_streaming() || place().is_some_and(|place| self.stream_place.set(place).is_ok())
    }

    pub fn is_streaming(&self) -> bool {
        self.stream_place.get().is_some()
    }

    /// Every chunk counts as progress. An error breaks the answer off, so that the reader can tell.
    pub fn body(self: Arc<Self>, chunks: impl Stream<Item = Answer<Bytes>> + Send + 'static) -> Body {
        Body::from_stream(chunks.inspect(move |_| lock(&self.progress).at = Instant::now()))
    }
}
