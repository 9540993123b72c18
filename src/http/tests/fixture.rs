//! A server whose feed the test fills by hand.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::engine::Timestamp;
use crate::hide_file::HideFile;
use crate::http::access::Access;
use crate::http::feed::Feed;
use crate::http::server::{LIMITS, Limits, Server, Settings};
use crate::kafka::TailRecord;
use crate::service::{List, ListTopics};
use crate::telemetry::{Health, ListState, ListStatus};

pub const PATIENCE: Duration = Duration::from_secs(20);
pub const LATEST: &str = "/api/v1/rankings/latest";
pub const RECENT: &str = "/api/v1/rankings/recent";
pub const STREAM: &str = "/api/v1/rankings/stream";
pub const TREND: &str = "/api/v1/rankings/trend";
pub const GROUPS: &str = "/api/v1/groups";
pub const LISTS: &str = "/api/v1/lists";
pub const TOKEN: &str = "Authorization: Bearer sesame\r\n";
pub const TOPIC: &str = "test.rankings";
pub const LIVE: ListStatus =
    ListStatus { state: ListState::Live, is_behind_others: false, unread_records: 0, seconds_left: None };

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

/// The ranking with some fields replaced.
pub fn with(mut ranking: Value, fields: Value) -> Value {
    ranking.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    ranking
}

/// It was sent when its window ended.
pub fn as_record<T>(ranking: &Value, take: impl FnOnce(&TailRecord<'_>) -> T) -> T {
    let end = chrono::DateTime::parse_from_rfc3339(ranking["window_end"].as_str().unwrap()).unwrap();
    let (value, sent) = (format!("{ranking:#}"), Some(Timestamp(end.timestamp_millis())));
    take(&TailRecord { topic: TOPIC, value: value.as_bytes(), sent, is_past_end: false })
}

fn list(name: &str, group_by: Option<&str>) -> List {
    let mut engine = crate::engine::tests::settings("--window 1m --updates off --idle-after 1s");
    engine.shape.group_by = group_by.map(String::from);
    let topics = ListTopics::of("test", name);
    List { name: name.into(), is_named: true, title: None, engine, start_from: None, rankers: 1, topics }
}

pub struct Setup {
    /// Each list's name and grouping.
    pub lists: &'static [(&'static str, Option<&'static str>)],
    pub access: Access,
    pub hide_file: Option<HideFile>,
    pub limits: Limits,
}

impl Default for Setup {
    fn default() -> Self {
        Self { lists: &[("default", None)], access: Access::default(), hide_file: None, limits: LIMITS }
    }
}

pub struct Fixture {
    address: SocketAddr,
    pub feed: Arc<Feed>,
    pub health: Arc<Health>,
    _running: oneshot::Sender<()>,
}

impl Fixture {
    /// The topic is empty and has been read, and every list is live.
    pub fn start(setup: Setup) -> Self {
        let lists = setup.lists;
        let fixture = Self::starting(setup);
        fixture.feed.finish_stretch(TOPIC, Timestamp::AFTER_ALL, false);
        lists.iter().for_each(|(name, _)| fixture.health.set_list(name, LIVE));
        fixture
    }

    pub fn starting(Setup { lists, access, hide_file, limits }: Setup) -> Self {
        let mut server = Server::bind(&Settings {
            address: Some(([127, 0, 0, 1], 0).into()),
            metrics_address: None,
            access,
        })
        .unwrap();
        server.limits = limits;
        let (_running, stopped) = oneshot::channel();
        let (lists, health) =
            (lists.iter().map(|&(name, group_by)| list(name, group_by)), Arc::<Health>::default());
        let feed = Arc::new(Feed::new(lists.collect(), hide_file, health.clone(), Arc::default()));
        let fixture = Self { address: server.local_addr().unwrap(), feed, health, _running };
        let serving = server.serve(Arc::default(), fixture.health.clone(), fixture.feed.clone());
        thread::spawn(|| {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
            runtime.spawn(serving);
            runtime.block_on(stopped)
        });
        fixture
    }

    pub fn publish(&self, ranking: Value) -> Value {
        as_record(&ranking, |record| self.feed.add(record));
        ranking
    }

    pub fn connect(&self) -> TcpStream {
        let socket = TcpStream::connect(self.address).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket
    }

    /// HTTP/1.0, so that the body comes without chunk framing.
    pub fn request(&self, method: &str, path: &str, headers: &str) -> Reply {
        let mut socket = self.connect();
        socket.write_all(format!("{method} {path} HTTP/1.0\r\n{headers}\r\n").as_bytes()).unwrap();
        let mut body = BufReader::new(socket);
        let lines = body.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
        let head = lines.collect::<Vec<_>>().join("\n");
        Reply { status: head[9..12].parse().unwrap(), head, body }
    }

    pub fn get(&self, path: &str) -> Reply {
        self.request("GET", path, "")
    }
}

pub struct Reply {
    pub status: u16,
    pub head: String,
    body: BufReader<TcpStream>,
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    pub fn text(self) -> String {
        std::io::read_to_string(self.body).unwrap()
    }

    pub fn json(self) -> Value {
        serde_json::from_str(&self.text()).unwrap()
    }

    pub fn events(&mut self) -> impl Iterator<Item = Value> {
        let lines = self.body.by_ref().lines().map(Result::unwrap);
        let deadline = Instant::now() + PATIENCE;
        lines
            .inspect(move |_| assert!(Instant::now() < deadline, "the stream has only heartbeats"))
            .filter_map(|line| Some(serde_json::from_str(line.strip_prefix("data: ")?).unwrap()))
    }
}
