//! Page views for tests. Event times count from the start of 2024, far behind the clock.

use chrono::{DateTime, SecondsFormat};
use serde_json::json;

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
    pub partition: i32,
    /// Milliseconds since the epoch.
    pub time: i64,
    pub site: String,
    pub url: String,
}

impl View {
    pub fn record(&self) -> (i32, String) {
        (self.partition, json!({"timestamp": self.time, "url": self.url}).to_string())
    }
}

/// Endless seeded traffic, 100 views a second of event time. Under `Traffic::WINDOWS` some of it is
/// out of order, some corrects fired windows and some is late.
pub struct Traffic {
    random: fastrand::Rng,
    partitions: i32,
    sites: u32,
    now: i64,
}

impl Traffic {
    /// Nothing goes idle, so results depend on the input alone.
    pub const WINDOWS: &str = "--window 20s --slide 5s --delay 1s --lateness 10s --top 5 --idle-after 1h";

    pub fn new(seed: u64, partitions: i32) -> Self {
        Self { random: fastrand::Rng::with_seed(seed), partitions, sites: 1, now: ORIGIN }
    }

    pub fn over_sites(self, sites: u32) -> Self {
        Self { sites, ..self }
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
        let (time, site) = (self.now + 3_600_000, "end.example");
        let view = |partition| View { partition, time, site: site.into(), url: format!("https://{site}/") };
        (0..self.partitions).map(view).collect()
    }

    fn view(&mut self) -> View {
        self.now += 10;
        let longest_delay = match self.random.u32(..100) {
            0..85 => 0,
            85..95 => 3_000,
            95..98 => 20_000,
            _ => 60_000,
        };
        let site = format!("site-{}.example", self.random.u32(..self.sites));
        let page = (self.random.f64().powi(3) * 40.0) as u32;
        View {
            partition: self.random.i32(0..self.partitions),
            time: self.now - self.random.i64(0..=longest_delay),
            url: format!("https://{site}/pages/{page}"),
            site,
        }
    }
}
