//! The server as a client sees it, over real sockets. Each test fills the feed by hand.

mod connections;
mod hiding;
mod lists;
mod public;
mod rankings;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::server::{LIMITS, Limits};
use super::{Feed, Server};
use crate::config::{Problems, ServiceArgs};
use crate::engine::Timestamp;
use crate::flags::from_flags;
use crate::telemetry::{ListState, ListStatus};

const PATIENCE: Duration = Duration::from_secs(20);
const LATEST: &str = "/api/v1/rankings/latest";
const RECENT: &str = "/api/v1/rankings/recent";
const STREAM: &str = "/api/v1/rankings/stream";
const TREND: &str = "/api/v1/rankings/trend";
const GROUPS: &str = "/api/v1/groups";
const LISTS: &str = "/api/v1/lists";
const TOKEN: &str = "Authorization: Bearer sesame\r\n";
const TOPIC: &str = "hotpages.rankings";
const PUBLIC: &str = "--http-token-file=./token --public-list=default";
const LIVE: ListStatus =
    ListStatus { state: ListState::Live, is_behind_others: false, unread_records: 0, seconds_left: None };

/// On time and the latest, unless `fields` say otherwise.
fn ranking(end_second: i64, views: u64, fields: Value) -> Value {
    let end = Timestamp(end_second * 1000).to_string();
    let top = json!([{ "rank": 1, "url": "/", "views": views }]);
    let usual = json!({ "window_end": end, "status": "on_time", "latest": true, "views": views, "top": top });
    with(usual, fields)
}

/// A ranking's `top`, whose entries have these names in this field.
fn entries(field: &str, names: &[&str]) -> Value {
    Value::from_iter((1..).zip(names).map(|(rank, name)| json!({ "rank": rank, field: name })))
}

/// The object with some fields replaced.
fn with(mut object: Value, fields: Value) -> Value {
    object.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    object
}

struct Fixture {
    address: SocketAddr,
    feed: Arc<Feed>,
    _runtime: tokio::sync::oneshot::Sender<()>,
    folder: tempfile::TempDir,
}

impl Fixture {
    /// The topic is empty and has been read, and every list is live.
    fn start(flags: &str) -> Self {
        Self::limited(flags, LIMITS)
    }

    fn limited(flags: &str, limits: Limits) -> Self {
        let fixture = Self::starting(flags, limits);
        fixture.feed.finish_stretch(TOPIC, Timestamp::AFTER_ALL, false);
        fixture.feed.lists().iter().for_each(|list| fixture.feed.service.health.set_list(&list.name, LIVE));
        fixture
    }

    /// `flags` are those of `run`, and may name the files `./token` and `./hide`.
    fn starting(flags: &str, limits: Limits) -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("token"), "sesame").unwrap();
        std::fs::write(folder.path().join("hide"), "").unwrap();
        let flags = format!(" --http=127.0.0.1:0 --idle-after=1s --public-min=0 {flags}");
        let flag =
            |it: &str| format!("--{}", it.trim().replace("=./", &format!("={}/", folder.path().display())));
        let flags = Vec::from_iter(flags.split(" --").skip(1).map(flag));
        let mut args: ServiceArgs = from_flags(&Vec::from_iter(flags.iter().map(String::as_str)));
        let feed = Arc::new(Feed::new(args.resolve(Problems::default()).unwrap(), Arc::default()));
        let (mut server, (_runtime, dropped)) =
            (Server::bind(&args.http).unwrap(), tokio::sync::oneshot::channel());
        server.limits = limits;
        let address = server.local_addr().unwrap();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.spawn(server.serve(feed.clone()));
        std::thread::spawn(move || runtime.block_on(dropped));
        Self { address, feed, _runtime, folder }
    }

    fn publish(&self, end_second: i64, views: u64, fields: Value) -> Value {
        let ranking = ranking(end_second, views, fields);
        self.take(format!("{ranking:#}").as_bytes(), end_second, false);
        ranking
    }

    /// Returns whether the feed keeps it.
    fn take(&self, value: &[u8], sent_second: i64, is_older: bool) -> bool {
        self.feed.add(TOPIC, value, Some(Timestamp(sent_second * 1000)), is_older).is_some()
    }

    fn send(&self, text: &str) -> TcpStream {
        let mut socket = TcpStream::connect(self.address).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket.write_all(text.as_bytes()).unwrap();
        socket
    }

    /// HTTP/1.0, so that the body comes without chunk framing.
    fn request(&self, method: &str, path: &str, headers: &str) -> Reply {
        let mut body = BufReader::new(self.send(&format!("{method} {path} HTTP/1.0\r\n{headers}\r\n")));
        let lines = body.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty());
        let head = lines.collect::<Vec<_>>().join("\n");
        Reply { status: head[9..12].parse().unwrap(), head, body }
    }

    fn get(&self, path: &str) -> Reply {
        self.request("GET", path, "")
    }

    fn statuses<const N: usize>(&self, paths: [&str; N], query: &str) -> [u16; N] {
        paths.map(|path| self.get(&[path, query].concat()).status)
    }

    fn get_with_token(&self, path: &str) -> Reply {
        self.request("GET", path, TOKEN)
    }
}

struct Reply {
    status: u16,
    head: String,
    body: BufReader<TcpStream>,
}

impl Reply {
    /// Empty if there is none.
    fn header(&self, name: &str) -> &str {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": ")).unwrap_or_default()
    }

    fn text(self) -> String {
        std::io::read_to_string(self.body).unwrap()
    }

    fn json(self) -> Value {
        serde_json::from_str(&self.text()).unwrap()
    }

    fn events(&mut self) -> impl Iterator<Item = Value> {
        let (lines, deadline) = (self.body.by_ref().lines().map(Result::unwrap), Instant::now() + PATIENCE);
        lines
            .inspect(move |_| assert!(Instant::now() < deadline, "the stream has only heartbeats"))
            .filter_map(|line| Some(serde_json::from_str(line.strip_prefix("data: ")?).unwrap()))
    }
}
