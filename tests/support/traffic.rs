//! Page views for tests. Event times count from the start of 2024, far behind the clock.

use std::collections::HashMap;

use chrono::{DateTime, SecondsFormat};
use serde_json::{Value, json};

/// Milliseconds since the epoch.
pub const ORIGIN: i64 = 1_704_067_200_000;

/// An input record, so many seconds after the origin.
pub fn view(seconds: i64, url: &str) -> String {
    json!({"timestamp": ORIGIN + seconds * 1000, "url": url}).to_string()
}

/// How results spell the time so many seconds after the origin.
pub fn at(seconds: i64) -> String {
    rfc3339(ORIGIN + seconds * 1000)
}

pub fn rfc3339(millis: i64) -> String {
    DateTime::from_timestamp_millis(millis).unwrap().to_rfc3339_opts(SecondsFormat::Millis, true)
}

#[derive(Clone, Debug)]
pub struct View {
    /// An index among the job's input topics.
    pub topic: usize,
    pub partition: i32,
    /// Milliseconds since the epoch.
    pub time: i64,
    pub url: String,
    pub user: u64,
}

impl View {
    /// The partition and the value.
    pub fn record(&self) -> (i32, String) {
        let user = format!("user-{}", self.user);
        (self.partition, json!({"timestamp": self.time, "url": self.url, "user": user}).to_string())
    }

    /// The reverse of `record`, for the first input topic.
    pub fn from_record(partition: i32, value: &[u8]) -> Self {
        let record: Value = serde_json::from_slice(value).unwrap();
        let text = |field: &str| record[field].as_str().unwrap();
        let user = text("user").trim_start_matches("user-").parse().unwrap();
        Self {
            topic: 0,
            partition,
            time: record["timestamp"].as_i64().unwrap(),
            url: text("url").into(),
            user,
        }
    }

    pub fn site(&self) -> &str {
        self.url.split('/').nth(2).unwrap()
    }
}

/// Endless seeded traffic, 100 views a second of event time. Under `Traffic::WINDOWS` some of it is
/// out of order, some corrects fired windows and some is late.
pub struct Traffic {
    random: fastrand::Rng,
    /// Each with the index of its topic.
    partitions: Vec<(usize, i32)>,
    sites: u32,
    unique_share: f64,
    copy_share: f64,
    /// Views that will be sent again.
    to_copy: Vec<View>,
    /// By time and URL. Views that share both count as copies, so they must not differ in their user.
    users: HashMap<(i64, String), u64>,
    now: i64,
}

impl Traffic {
    /// Nothing goes idle, so results depend on the input alone.
    pub const WINDOWS: &str = "--window 20s --slide 5s --delay 1s --lateness 10s --top 5 --idle-after 1h";

    pub fn new(seed: u64, partitions: i32) -> Self {
        let (random, partitions) =
            (fastrand::Rng::with_seed(seed), (0..partitions).map(|it| (0, it)).collect());
        Self {
            random,
            partitions,
            sites: 1,
            unique_share: 0.0,
            copy_share: 0.0,
            to_copy: Vec::new(),
            users: HashMap::new(),
            now: ORIGIN,
        }
    }

    pub fn with_second_topic(mut self, partitions: i32) -> Self {
        self.partitions.extend((0..partitions).map(|partition| (1, partition)));
        self
    }

    pub fn over_sites(self, sites: u32) -> Self {
        Self { sites, ..self }
    }

    /// This share of the views is of URLs that never come again.
    pub fn with_unique_urls(self, unique_share: f64) -> Self {
        Self { unique_share, ..self }
    }

    /// This share of the views comes again, some seconds later and in any partition.
    pub fn with_copies(self, copy_share: f64) -> Self {
        Self { copy_share, ..self }
    }

    /// Goes on where those views end.
    pub fn after(self, views: &[View]) -> Self {
        Self { now: views.iter().map(|view| view.time).max().unwrap_or(ORIGIN), ..self }
    }

    /// The event time of a view that is not delayed.
    pub fn now(&self) -> i64 {
        self.now
    }

    pub fn views(&mut self, count: usize) -> Vec<View> {
        (0..count).map(|_| self.view()).collect()
    }

    /// A view for each partition, an hour on, which closes every window before it.
    pub fn closing_views(&self) -> Vec<View> {
        self.view_in_each_partition(self.now + 3_600_000)
    }

    pub fn view_in_each_partition(&self, time: i64) -> Vec<View> {
        let view = |&(topic, partition)| View {
            topic,
            partition,
            time,
            url: "https://end.example/".into(),
            user: 0,
        };
        self.partitions.iter().map(view).collect()
    }

    fn view(&mut self) -> View {
        self.now += 10;
        let longest_delay = match self.random.u32(..100) {
            0..85 => 0,
            85..95 => 3_000,
            95..98 => 20_000,
            _ => 60_000,
        };
        let path = if self.random.f64() < self.unique_share {
            format!("once/{}", self.now - ORIGIN)
        } else {
            format!("pages/{}", (self.random.f64().powi(3) * 40.0) as u32)
        };
        let (topic, partition) = self.partitions[self.random.usize(..self.partitions.len())];
        if self.to_copy.len() > 40 {
            let original = self.to_copy.swap_remove(self.random.usize(..self.to_copy.len()));
            return View { topic, partition, ..original };
        }
        let mut view = View {
            topic,
            partition,
            time: self.now - self.random.i64(0..=longest_delay),
            url: format!("https://site-{}.example/{path}", self.random.u32(..self.sites)),
            user: self.random.u64(..300),
        };
        if self.copy_share > 0.0 {
            view.user = *self.users.entry((view.time, view.url.clone())).or_insert(view.user);
            self.to_copy.extend((self.random.f64() < self.copy_share).then(|| view.clone()));
        }
        view
    }
}
