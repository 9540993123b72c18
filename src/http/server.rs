//! Connections, and the limits that keep readers from costing much or locking the probes out.

use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, Weak};
use std::time::Duration;

use anyhow::{Result, anyhow};
use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use socket2::SockRef;
use tokio::net::TcpStream;
use tokio::sync::Semaphore;
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep};
use tracing::{info, warn};

use super::access::Access;
use super::api::Api;
use super::feed::Feed;
use super::peer::Peer;
use super::routes;
use crate::config::HttpArgs;
use crate::telemetry::Throttle;

#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    pub connections: usize,
    /// With `reserved_streams` below `connections`, so that there is always a connection that can make way.
    pub streams: usize,
    /// Further ones, for readers who may see all.
    pub reserved_streams: usize,
    pub first_request_timeout: Duration,
    /// How long a stream's reader may go without taking anything.
    pub stream_timeout: Duration,
    /// How long any other connection may be quiet.
    pub keep_alive: Duration,
}

pub(super) const LIMITS: Limits = Limits {
    connections: 576,
    streams: 384,
    reserved_streams: 64,
    first_request_timeout: Duration::from_secs(10),
    stream_timeout: Duration::from_secs(30),
    // A load balancer must be the one to close, or it sends requests into a closing connection.
    // Most wait 60 s, and Google's 600 s.
    keep_alive: Duration::from_secs(620),
};

/// In a burst of newcomers, one must ask before it is known who has the token. The others wait in the backlog.
const TIME_TO_ASK: Duration = Duration::from_millis(250);
const BACKLOG: i32 = 2048;

/// For each of a connection's buffers, in this process and in the kernel.
const BUFFER_BYTES: usize = 32 << 10;

pub struct Server {
    listener: Option<TcpListener>,
    metrics_listener: Option<TcpListener>,
    access: Access,
    pub(super) limits: Limits,
}

impl Server {
    pub fn bind(args: &HttpArgs) -> Result<Self> {
        let bind = |address: Option<SocketAddr>, flag: &str| {
            let Some(address) = address else { return Ok(None) };
            let advice = format!("choose another address with {flag}, or {flag} off");
            let listener = TcpListener::bind(address)
                .map_err(|error| anyhow!("cannot listen on {address}: {error}; {advice}"))?;
            SockRef::from(&listener).listen(BACKLOG)?;
            listener.set_nonblocking(true)?;
            anyhow::Ok(Some(listener))
        };
        let listener = bind(args.http, "--http")?;
        let metrics_listener = bind(args.metrics_http, "--metrics-http")?;
        Ok(Self { listener, metrics_listener, access: args.access.clone(), limits: LIMITS })
    }

    pub fn is_off(&self) -> bool {
        self.listener.is_none() && self.metrics_listener.is_none()
    }

    /// That of `--http`.
    pub fn local_addr(&self) -> Option<SocketAddr> {
        self.listener.as_ref()?.local_addr().ok()
    }

    /// Returns only if it fails.
    pub async fn serve(self, feed: Arc<Feed>) -> Result<()> {
        self.access.warn();
        let router = routes::router(Api::new(&feed, self.access));
        let metrics = routes::with_metrics(Router::new(), Api::new(&feed, Access::default()));
        let few = Limits { connections: 64, ..self.limits };
        tokio::select! {
            biased;
            outcome = accept(self.listener, "HTTP", router, self.limits) => outcome,
            outcome = accept(self.metrics_listener, "metrics and probes", metrics, few) => outcome,
        }
    }
}

async fn accept(listener: Option<TcpListener>, what: &str, router: Router, limits: Limits) -> Result<()> {
    let Some(listener) = listener else { return std::future::pending().await };
    info!(address = %listener.local_addr()?, "serving {what}");
    let listener = tokio::net::TcpListener::from_std(listener)?;
    let stream_places = [limits.reserved_streams, limits.streams].map(Semaphore::new).map(Arc::new);
    let (mut connections, mut complaints) = (Vec::new(), Throttle::default());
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
        make_room(&mut connections, limits.connections).await;
        let peer = Arc::new(Peer::new(stream_places.clone()));
        let task = tokio::spawn(converse(socket, peer.clone(), router.clone(), limits));
        connections.push((Arc::downgrade(&peer), task.abort_handle()));
        // Lets the newcomer be served before a burst of others can displace it.
        tokio::task::yield_now().await;
    }
}

async fn converse(socket: TcpStream, peer: Arc<Peer>, router: Router, limits: Limits) {
    // Both fail only on a socket that is already closed, which the first read then reports.
    let _ = socket.set_nodelay(true);
    let _ = SockRef::from(&socket).set_send_buffer_size(BUFFER_BYTES);
    let router = TowerToHyperService::new(router);
    let service = service_fn(|mut request| {
        peer.asked();
        request.extensions_mut().insert(peer.clone());
        router.call(request)
    });
    let conversation = http1::Builder::new()
        .header_read_timeout(None)
        .max_buf_size(BUFFER_BYTES)
        .serve_connection(TokioIo::new(socket), service);
    tokio::select! {
        _ = conversation => {}
        () = too_quiet(&peer, limits) => {}
    }
}

async fn too_quiet(peer: &Peer, limits: Limits) {
    loop {
        let patience = match (peer.progress().has_asked, peer.is_streaming()) {
            (false, _) => limits.first_request_timeout,
            (true, true) => limits.stream_timeout,
            (true, false) => limits.keep_alive,
        };
        let left = (peer.progress().at + patience).saturating_duration_since(Instant::now());
        if left.is_zero() {
            return;
        }
        // It may become a stream meanwhile.
        sleep(left.min(limits.stream_timeout)).await;
    }
}

/// The connection with the weakest claim makes way, streams apart. Refusing the newest would let idle sockets
/// fail a probe.
async fn make_room(connections: &mut Vec<(Weak<Peer>, AbortHandle)>, most: usize) {
    loop {
        connections.retain(|(_, task)| !task.is_finished());
        if connections.len() < most {
            return;
        }
        let peers =
            connections.iter().enumerate().filter_map(|(index, (old, _))| Some((index, old.upgrade()?)));
        let weakest = peers.filter(|(_, peer)| !peer.is_streaming()).min_by_key(|(_, peer)| peer.claim());
        let Some((index, peer)) = weakest else { return };
        if peer.progress().has_asked || peer.progress().at.elapsed() > TIME_TO_ASK {
            return connections.swap_remove(index).1.abort();
        }
        sleep(Duration::from_millis(5)).await;
    }
}
