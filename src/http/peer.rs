//! A connection, as its requests see it.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use axum::body::{Body, Bytes};
use futures_util::{Stream, StreamExt};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;

use crate::sync::lock;

/// The head start of a connection that has yet to ask, or that has asked for metrics.
pub const SHORT_GRACE: Duration = Duration::from_secs(1);
/// The head start of one that has shown the token.
pub const LONG_GRACE: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub struct Peer {
    progress: Mutex<Progress>,
    places: StreamPlaces,
    stream_place: OnceLock<OwnedSemaphorePermit>,
}

#[derive(Debug)]
struct Progress {
    has_asked: bool,
    /// When it connected, last asked for something, or took a part of an answer.
    at: Instant,
    /// It lasts for one request, since a proxy sends many readers' over one connection.
    grace: Duration,
}

#[derive(Clone, Debug)]
pub struct StreamPlaces {
    pub for_anyone: Arc<Semaphore>,
    pub reserved: Arc<Semaphore>,
}

impl Peer {
    pub fn new(places: StreamPlaces) -> Self {
        let progress = Progress { has_asked: false, at: Instant::now(), grace: SHORT_GRACE };
        Self { progress: Mutex::new(progress), places, stream_place: OnceLock::new() }
    }

    pub fn asked(&self) {
        *lock(&self.progress) = Progress { has_asked: true, at: Instant::now(), grace: Duration::ZERO };
    }

    pub fn grant(&self, grace: Duration) {
        let mut progress = lock(&self.progress);
        progress.grace = grace.max(progress.grace);
    }

    pub fn has_asked(&self) -> bool {
        lock(&self.progress).has_asked
    }

    pub fn quiet_since(&self) -> Instant {
        lock(&self.progress).at
    }

    /// On a full server, the connection for which this is earliest makes way.
    pub fn claim(&self) -> Instant {
        let progress = lock(&self.progress);
        progress.at + progress.grace
    }

    /// Takes one of the places for streams, if there is one, until the connection closes.
    pub fn start_streaming(&self, may_take_reserved: bool) -> bool {
        let pools = [may_take_reserved.then_some(&self.places.reserved), Some(&self.places.for_anyone)];
        let place = || pools.into_iter().flatten().find_map(|pool| pool.clone().try_acquire_owned().ok());
        self.is_streaming() || place().is_some_and(|place| self.stream_place.set(place).is_ok())
    }

    pub fn is_streaming(&self) -> bool {
        self.stream_place.get().is_some()
    }

    /// A body whose every chunk counts as progress.
    pub fn body(self: Arc<Self>, chunks: impl Stream<Item = Bytes> + Send + 'static) -> Body {
        self.fallible_body(chunks.map(Ok))
    }

    /// An error breaks the answer off, so that the reader can tell.
    pub fn fallible_body(
        self: Arc<Self>,
        chunks: impl Stream<Item = Result<Bytes, &'static str>> + Send + 'static,
    ) -> Body {
        Body::from_stream(chunks.inspect(move |_| lock(&self.progress).at = Instant::now()))
    }
}
