//! The server as a client sees it, over real sockets.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::server::Limits;
use super::{Feed, Server, Settings, Token};
use crate::engine::Timestamp;
use crate::telemetry::Health;

const PATIENCE: Duration = Duration::from_secs(20);
const LATEST: &str = "/api/v1/rankings/latest";
const STREAM: &str = "/api/v1/rankings/stream";

pub fn ranking(end_second: i64, status: &str, latest: bool, views: u64) -> Value {
    json!({
        "type": "ranking",
        "window_end": Timestamp(end_second * 1000).to_string(),
        "status": status,
        "latest": latest,
        "views": views,
        "top": [{ "rank": 1, "url": "/", "views": views }],
    })
}

struct Fixture {
    address: SocketAddr,
    feed: Arc<Feed>,
    health: Arc<Health>,
    _running: oneshot::Sender<()>,
}

struct Reply {
    status: u16,
    head: String,
    body: BufReader<TcpStream>,
}

impl Fixture {
    fn start(token: Option<&str>, adjust: impl FnOnce(&mut Limits)) -> Self {
        let token = token.map(|token| Token::new(token.as_bytes()).unwrap());
        let mut server = Server::bind(&Settings { address: ([127, 0, 0, 1], 0).into(), token }).unwrap();
        adjust(&mut server.limits);
        let (_running, stopped) = oneshot::channel();
        let (feed, health) = (Arc::default(), Arc::default());
        let fixture = Self { address: server.local_addr(), feed, health, _running };
        let serving = server.serve(Arc::default(), fixture.health.clone(), fixture.feed.clone());
        thread::spawn(|| {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
            runtime.spawn(serving);
            runtime.block_on(stopped)
        });
        fixture
    }

    fn publish(&self, ranking: Value) -> Value {
        self.feed.publish(format!("{ranking:#}").as_bytes());
        ranking
    }

    fn connect(&self) -> TcpStream {
        let socket = TcpStream::connect(self.address).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket
    }

    /// HTTP/1.0, so that the body comes without chunk framing.
    fn request(&self, method: &str, path: &str, headers: &str) -> Reply {
        let mut socket = self.connect();
        socket.write_all(format!("{method} {path} HTTP/1.0\r\n{headers}\r\n").as_bytes()).unwrap();
        let mut body = BufReader::new(socket);
        let lines = body.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
        let head = lines.collect::<Vec<_>>().join("\n");
        Reply { status: head[9..12].parse().unwrap(), head, body }
    }

    fn get(&self, path: &str) -> Reply {
        self.request("GET", path, "")
    }
}

impl Reply {
    fn text(self) -> String {
        std::io::read_to_string(self.body).unwrap()
    }

    fn json(self) -> Value {
        serde_json::from_str(&self.text()).unwrap()
    }

    fn events(&mut self) -> impl Iterator<Item = Value> {
        let lines = self.body.by_ref().lines().map(Result::unwrap);
        let deadline = Instant::now() + PATIENCE;
        lines
            .inspect(move |_| assert!(Instant::now() < deadline, "the stream has only heartbeats"))
            .filter_map(|line| Some(serde_json::from_str(line.strip_prefix("data: ")?).unwrap()))
    }
}

#[test]
fn a_correction_to_an_old_window_is_recent_but_not_latest() {
    let server = Fixture::start(None, |_| ());
    assert_eq!(server.get(LATEST).status, 503);

    server.publish(ranking(5, "on_time", true, 1));
    let newest = server.publish(ranking(10, "on_time", true, 2));
    let correction = server.publish(ranking(5, "corrected", false, 3));
    assert_eq!(server.get(LATEST).json(), newest);
    assert_eq!(server.get("/api/v1/rankings/recent").json(), json!({ "rankings": [newest, correction] }));
    assert_eq!(server.get("/api/v1/rankings/recent?limit=1").json(), json!({ "rankings": [newest] }));
    assert_eq!(server.get("/api/v1/rankings/recent?limit=all").status, 400);
    assert_eq!(server.request("POST", LATEST, "").status, 405);
}

#[test]
fn a_stream_starts_at_the_latest_ranking_or_with_the_recent_ones() {
    let server = Fixture::start(None, |_| ());
    let old = server.publish(ranking(5, "on_time", true, 1));
    let latest = server.publish(ranking(10, "on_time", true, 2));
    let (mut plain, mut recent) = (server.get(STREAM), server.get(&format!("{STREAM}?recent=true")));
    let correction = server.publish(ranking(5, "corrected", false, 3));
    assert_eq!(plain.events().take(2).collect::<Value>(), json!([latest, correction]));
    assert_eq!(recent.events().take(3).collect::<Value>(), json!([old, latest, correction]));
}

#[test]
fn grouped_rankings_are_asked_for_by_group() {
    let server = Fixture::start(None, |_| ());
    let (mut unaware, mut of_b) = (server.get(STREAM), server.get(&format!("{STREAM}?group=b%26c")));
    let [nameless, b] = [("", 1), ("b&c", 7)].map(|(group, views)| {
        let mut ranking = ranking(5, "on_time", true, views);
        ranking["group"] = group.into();
        server.publish(ranking)
    });
    assert_eq!(unaware.events().next(), None);
    assert_eq!(of_b.events().next(), Some(b));
    assert_eq!(server.get(&format!("{LATEST}?group=")).json(), nameless);
    assert_eq!(server.get(&format!("{LATEST}?group=x")).status, 404);
    assert_eq!([server.get(LATEST).status, server.get(STREAM).status], [400, 400]);
    let groups = json!([{ "group": "b&c", "views": 7 }, { "group": "", "views": 1 }]);
    assert_eq!(server.get("/api/v1/groups").json(), json!({ "total": 2, "groups": groups }));
}

#[test]
fn the_token_guards_every_route_of_the_api_and_nothing_else() {
    let server = Fixture::start(Some("sesame"), |_| ());
    server.publish(ranking(5, "on_time", true, 1));
    for path in [LATEST, STREAM, "/api/v1/rankings/recent", "/api/v1/groups"] {
        let status = |value| server.request("GET", path, &format!("Authorization: {value}\r\n")).status;
        assert!(server.get(path).head.contains("www-authenticate: Bearer"));
        assert_eq!(["Bearer sesam", "Bearer sesamee", "Basic sesame", "Bearer"].map(status), [401; 4]);
        assert_eq!(["Bearer sesame", "bearer sesame"].map(status), [200; 2]);
    }
    assert_eq!(["/healthz", "/metrics"].map(|path| server.get(path).status), [200; 2]);
}

#[test]
fn probes_and_metrics_follow_the_loops() {
    let server = Fixture::start(None, |_| ());
    let pulse = server.health.watch("counter");
    pulse.unready("no broker");
    assert_eq!([server.get("/healthz").status, server.get("/readyz").status], [200, 503]);
    assert_eq!(server.get("/readyz").text(), "counter: no broker\n");
    assert!(server.get("/metrics").text().contains("\nhotpages_ready 0\n"));
    pulse.ready();
    assert_eq!(server.get("/readyz").status, 200);
    assert!(server.get("/metrics").text().contains("\nhotpages_ready 1\n"));
}

fn publish_more_than_buffers_hold(server: &Fixture) {
    for second in 1..=500 {
        let mut ranking = ranking(second, "on_time", true, second as u64);
        ranking["top"][0]["url"] = "x".repeat(20_000).into();
        server.publish(ranking);
    }
}

#[test]
fn a_slow_reader_skips_ahead_instead_of_queueing() {
    let server = Fixture::start(None, |_| ());
    let mut slow = server.get(STREAM);
    publish_more_than_buffers_hold(&server);
    let before_the_last = slow.events().take_while(|ranking| ranking["views"] != 500).count();
    assert!(before_the_last < 250, "{before_the_last} rankings were queued");
}

#[test]
fn a_stalled_reader_loses_its_place() {
    let server = Fixture::start(None, |limits| {
        *limits = Limits { streams: 1, stall_timeout: Duration::from_secs(1), ..*limits };
    });
    let _stalled = server.get(STREAM);
    publish_more_than_buffers_hold(&server);
    let deadline = Instant::now() + PATIENCE;
    while server.get(STREAM).status != 200 {
        assert!(Instant::now() < deadline, "the stalled reader still holds the only place");
        thread::sleep(Duration::from_millis(50));
    }
}

#[test]
fn a_full_server_still_answers_probes_and_keeps_its_streams() {
    let server = Fixture::start(None, |limits| {
        *limits = Limits { connections: 4, streams: 2, header_timeout: 2 * PATIENCE, ..*limits };
    });
    let mut streams = [server.get(STREAM), server.get(STREAM)];
    assert_eq!(server.get(STREAM).status, 503);

    let mut idle: Vec<_> = (0..10).map(|_| server.connect()).collect();
    assert_eq!(server.get("/healthz").status, 200);
    assert_eq!(idle[0].read(&mut [0]).unwrap(), 0, "the oldest idle connection is closed");
    let ranking = server.publish(ranking(5, "on_time", true, 1));
    assert!(streams.iter_mut().all(|stream| stream.events().next().as_ref() == Some(&ranking)));
}

#[test]
fn a_request_that_never_ends_is_cut_off() {
    let server = Fixture::start(None, |limits| limits.header_timeout = Duration::from_millis(200));
    let mut socket = server.connect();
    socket.write_all(b"GET / HTTP/1.1\r\n").unwrap();
    socket.read_to_end(&mut Vec::new()).expect("the server closes the connection");
}
