//! Connections, and the limits that keep readers from costing much or locking the probes out.

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use socket2::SockRef;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};
use tracing::{info, warn};

use super::{Feed, Settings, Token, routes};
use crate::telemetry::{Health, Metrics, Throttle};

#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    pub connections: usize,
    /// Below `connections`, so that there is always a connection that can make way.
    pub streams: usize,
    pub header_timeout: Duration,
    /// How long a connection may go without asking or taking anything.
    pub stall_timeout: Duration,
}

const LIMITS: Limits = Limits {
    connections: 512,
    streams: 384,
    header_timeout: Duration::from_secs(10),
    stall_timeout: Duration::from_secs(30),
};

/// For each of a connection's buffers, in this process and in the kernel.
const BUFFER_BYTES: usize = 32 << 10;

#[derive(Debug)]
pub struct Server {
    listener: std::net::TcpListener,
    address: SocketAddr,
    token: Option<Token>,
    pub(super) limits: Limits,
}

/// A connection, as its requests see it.
#[derive(Debug)]
pub(super) struct Peer {
    progress: Notify,
    stream_places: Arc<Semaphore>,
    stream_place: OnceLock<OwnedSemaphorePermit>,
}

/// Closes when dropped.
struct Connection {
    peer: Weak<Peer>,
    task: JoinHandle<()>,
}

impl Server {
    pub fn bind(settings: &Settings) -> io::Result<Self> {
        let listener = std::net::TcpListener::bind(settings.address).map_err(|error| {
            let advice = "choose another address with --http, or --http off";
            io::Error::new(error.kind(), format!("cannot listen on {}: {error}; {advice}", settings.address))
        })?;
        listener.set_nonblocking(true)?;
        Ok(Self { address: listener.local_addr()?, listener, token: settings.token.clone(), limits: LIMITS })
    }

    pub fn local_addr(&self) -> SocketAddr {
        self.address
    }

    /// Serves until it is dropped, which closes every connection.
    pub async fn serve(self, metrics: Arc<Metrics>, health: Arc<Health>, feed: Arc<Feed>) -> io::Result<()> {
        info!(address = %self.local_addr(), "serving HTTP");
        let listener = TcpListener::from_std(self.listener)?;
        let router = routes::router(metrics, health, feed, self.token);
        let stream_places = Arc::new(Semaphore::new(self.limits.streams));
        let mut connections = VecDeque::<Connection>::new();
        let mut complaints = Throttle::default();
        loop {
            let socket = match listener.accept().await {
                Ok((socket, _)) => socket,
                Err(error) => {
                    if let Some(suppressed) = complaints.pass() {
                        warn!(%error, suppressed, "cannot accept an HTTP connection");
                    }
                    sleep(Duration::from_millis(100)).await;
                    continue;
                }
            };
            connections.retain(|connection| !connection.task.is_finished());
            // The oldest makes way. Refusing the newest would let idle sockets fail a probe.
            if connections.len() >= self.limits.connections
                && let Some(oldest) = connections.iter().position(|old| !old.is_streaming())
            {
                connections.remove(oldest);
            }
            let stream_places = stream_places.clone();
            let peer =
                Arc::new(Peer { progress: Notify::new(), stream_places, stream_place: OnceLock::new() });
            let task = tokio::spawn(converse(socket, peer.clone(), router.clone(), self.limits));
            connections.push_back(Connection { peer: Arc::downgrade(&peer), task });
            // Lets the newcomer be served before a burst of others can displace it.
            tokio::task::yield_now().await;
        }
    }
}

async fn converse(socket: TcpStream, peer: Arc<Peer>, router: Router, limits: Limits) {
    // Both fail only on a socket that is already closed, which the first read then reports.
    let _ = socket.set_nodelay(true);
    let _ = SockRef::from(&socket).set_send_buffer_size(BUFFER_BYTES);
    let router = TowerToHyperService::new(router);
    let service = service_fn(|mut request| {
        peer.made_progress();
        request.extensions_mut().insert(peer.clone());
        router.call(request)
    });
    let conversation = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(limits.header_timeout)
        .max_buf_size(BUFFER_BYTES)
        .serve_connection(TokioIo::new(socket), service);
    let stalled = async { while timeout(limits.stall_timeout, peer.progress.notified()).await.is_ok() {} };
    tokio::select! {
        _ = conversation => {}
        () = stalled => {}
    }
}

impl Peer {
    pub fn made_progress(&self) {
        self.progress.notify_one();
    }

    /// Takes one of the places for streams, if there is one, until the connection closes.
    pub fn start_streaming(&self) -> bool {
        self.is_streaming()
            || self
                .stream_places
                .clone()
                .try_acquire_owned()
                .is_ok_and(|place| self.stream_place.set(place).is_ok())
    }

    fn is_streaming(&self) -> bool {
        self.stream_place.get().is_some()
    }
}

impl Connection {
    fn is_streaming(&self) -> bool {
        self.peer.upgrade().is_some_and(|peer| peer.is_streaming())
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.task.abort();
    }
}
