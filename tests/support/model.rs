//! The rules of time, followed naively: every window has its own table, and every ranking is a full sort.
//! It shares no code with the engine. Times are epoch milliseconds.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{Datelike, TimeZone};

#[derive(Clone, Debug)]
pub struct Settings {
    pub windows: Windows,
    pub delay: i64,
    pub lateness: i64,
    pub step: i64,
    pub top: usize,
    /// As the flags spell them.
    pub updates: &'static str,
    pub rankings: &'static str,
    pub rank_by: &'static str,
    pub hidden: Vec<String>,
    /// In event time, as in a replay.
    pub early_every: Option<i64>,
}

impl Settings {
    /// The product's defaults, with this window.
    pub fn sliding(length: i64, slide: i64) -> Self {
        Self {
            windows: Windows::Sliding { length, slide },
            delay: 1000,
            lateness: 60_000,
            step: 100,
            top: 10,
            updates: "all",
            rankings: "all",
            rank_by: "views",
            hidden: Vec::new(),
            early_every: None,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Windows {
    Sliding { length: i64, slide: i64 },
    Calendar { unit: &'static str, zone: chrono_tz::Tz },
}

#[derive(Clone, Debug, Default)]
pub struct View {
    pub time: i64,
    pub url: String,
    pub group: String,
    pub visitor: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Output {
    Update {
        end: i64,
        group: String,
        url: String,
        views: u64,
        status: &'static str,
    },
    Ranking {
        end: i64,
        group: String,
        status: &'static str,
        revision: Option<u32>,
        latest: bool,
        table: Table,
    },
    Late {
        watermark: i64,
    },
}

/// The part of a ranking that depends on the input alone.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Table {
    pub views: u64,
    pub pages: u64,
    pub visitors: u64,
    pub top: Vec<Entry>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    pub url: String,
    pub views: u64,
    pub visitors: u64,
    /// Zero unless ranking by growth.
    pub previous_views: u64,
}

/// A window's end and its group.
pub type Key = (i64, String);

#[derive(Debug, Default)]
struct Window {
    start: i64,
    pages: BTreeMap<String, (u64, BTreeSet<u64>)>,
    next_revision: u32,
}

#[derive(Debug)]
pub struct Model {
    settings: Settings,
    partition_watermarks: Vec<i64>,
    watermark: i64,
    windows: BTreeMap<Key, Window>,
    timers: BTreeSet<Key>,
    on_screen: BTreeMap<String, i64>,
    /// Groups that have had no view since their last early ranking, and that ranking's window.
    early_sent: BTreeMap<String, i64>,
}

const NEVER: i64 = i64::MIN / 4;

impl Model {
    pub fn new(settings: Settings, partitions: usize) -> Self {
        let (windows, timers, on_screen, early_sent) = Default::default();
        let partition_watermarks = vec![NEVER; partitions];
        Self { settings, partition_watermarks, watermark: NEVER, windows, timers, on_screen, early_sent }
    }

    /// Returns what the view causes.
    pub fn push(&mut self, partition: usize, view: &View) -> Vec<Output> {
        let Settings { lateness, delay, step, .. } = self.settings;
        let own_watermark = self.partition_watermarks[partition];
        let mut open = self.settings.windows.containing(view.time);
        open.retain(|&(_, end)| own_watermark < end + lateness);
        let mut out = Vec::new();
        if open.is_empty() {
            out.push(Output::Late { watermark: own_watermark });
        }
        for (start, end) in open {
            self.count(start, end, view, &mut out);
        }
        self.partition_watermarks[partition] = own_watermark.max((view.time - delay).div_euclid(step) * step);
        self.advance(*self.partition_watermarks.iter().min().unwrap(), &mut out);
        out
    }

    /// Returns what the end of the input causes.
    pub fn finish(&mut self) -> Vec<Output> {
        let mut out = Vec::new();
        for partition in 0..self.partition_watermarks.len() {
            self.partition_watermarks[partition] = -NEVER;
            self.advance(*self.partition_watermarks.iter().min().unwrap(), &mut out);
        }
        out
    }

    /// The lowest partition watermark.
    pub fn watermark(&self) -> i64 {
        self.watermark
    }

    /// The table of every window that is closed and ranked once the global watermark is at `watermark`.
    pub fn closed_by(&self, watermark: i64) -> BTreeMap<Key, Table> {
        let closed = self.windows.keys().filter(|(end, _)| watermark >= end + self.settings.lateness.max(1));
        closed.map(|key| (key.clone(), self.table(key))).collect()
    }

    fn count(&mut self, start: i64, end: i64, view: &View, out: &mut Vec<Output>) {
        let (group, url) = (view.group.clone(), view.url.clone());
        let window = self.windows.entry((end, group.clone())).or_default();
        window.start = start;
        let (views, visitors) = window.pages.entry(url.clone()).or_default();
        *views += 1;
        visitors.extend(view.visitor);
        let views = *views;
        self.timers.insert((end, group.clone()));
        self.early_sent.remove(&group);
        if self.settings.rank_by == "growth" {
            let compared_with_it = (self.settings.windows.end_of_window_from(end), group.clone());
            if self.views(&compared_with_it, &url) > 0 {
                self.timers.insert(compared_with_it);
            }
        }
        if self.watermark >= end && self.settings.updates != "off" {
            out.push(Output::Update { end, group, url, views, status: "corrected" });
        }
    }

    fn advance(&mut self, watermark: i64, out: &mut Vec<Output>) {
        let before = self.watermark;
        if watermark <= before {
            return;
        }
        self.watermark = watermark;
        self.fire(before, out);

        let wait = if self.settings.rankings == "final" { self.settings.lateness } else { 1 };
        let ringing: Vec<Key> =
            self.timers.iter().take_while(|(end, _)| watermark >= end + wait).cloned().collect();
        for key in ringing {
            self.timers.remove(&key);
            let status = match self.settings.rankings {
                "final" => "final",
                _ if before <= key.0 => "on_time",
                _ => "corrected",
            };
            self.rank(key, status, out);
        }

        let Some(every) = self.settings.early_every else { return };
        if watermark != -NEVER && (watermark - 1).div_euclid(every) > (before - 1).div_euclid(every) {
            let end = self.settings.windows.containing(watermark - 1)[0].1;
            for key in self.windows.keys().filter(|key| key.0 == end).cloned().collect::<Vec<_>>() {
                if self.early_sent.insert(key.1.clone(), end) != Some(end) {
                    self.rank(key, "early", out);
                }
            }
        }
    }

    fn fire(&self, before: i64, out: &mut Vec<Output>) {
        let (windows, mode) = (self.settings.windows, self.settings.updates);
        if mode != "all" && mode != "changed" {
            return;
        }
        let fires = |end: i64| before < end && end <= self.watermark;
        let mut send = |key: &Key, url: &String, views| {
            out.push(Output::Update {
                end: key.0,
                group: key.1.clone(),
                url: url.clone(),
                views,
                status: "on_time",
            });
        };
        for (key, window) in &self.windows {
            let (prior, next) = windows.neighbours(window.start, key.0);
            let (prior, next) = ((prior, key.1.clone()), (next, key.1.clone()));
            for (url, &(views, _)) in window.pages.iter().filter(|_| fires(key.0) || fires(next.0)) {
                if fires(key.0) && (mode == "all" || self.views(&prior, url) != views) {
                    send(key, url, views);
                }
                if fires(next.0) && mode == "changed" && self.views(&next, url) == 0 {
                    send(&next, url, 0);
                }
            }
        }
    }

    fn rank(&mut self, key: Key, status: &'static str, out: &mut Vec<Output>) {
        let on_screen = self.on_screen.entry(key.1.clone()).or_insert(NEVER);
        *on_screen = key.0.max(*on_screen);
        let latest = *on_screen == key.0;
        if !latest && self.settings.rankings == "latest" {
            return;
        }
        let table = self.table(&key);
        let window = self.windows.get_mut(&key).unwrap();
        let revision = (status != "early").then_some(window.next_revision);
        window.next_revision += u32::from(revision.is_some());
        out.push(Output::Ranking { end: key.0, group: key.1, status, revision, latest, table });
    }

    fn views(&self, key: &Key, url: &str) -> u64 {
        self.windows.get(key).and_then(|window| window.pages.get(url)).map_or(0, |page| page.0)
    }

    fn table(&self, key: &Key) -> Table {
        let (window, rank_by) = (&self.windows[key], self.settings.rank_by);
        // The window one full length earlier ends where this one starts.
        let earlier = (window.start, key.1.clone());
        let entry = |(url, (views, visitors)): (&String, &(u64, BTreeSet<u64>))| Entry {
            url: url.clone(),
            views: *views,
            visitors: visitors.len() as u64,
            previous_views: if rank_by == "growth" { self.views(&earlier, url) } else { 0 },
        };
        let score = |entry: &Entry| match (rank_by, entry.views as f64, entry.previous_views as f64) {
            ("visitors", ..) => entry.visitors as f64,
            ("growth", now, before) => (now - before) / (now + before).sqrt(),
            (_, now, _) => now,
        };
        let mut top: Vec<Entry> = window.pages.iter().map(entry).collect();
        top.retain(|entry| !self.settings.hidden.contains(&entry.url));
        top.sort_by(|a, b| score(b).total_cmp(&score(a)).then(a.url.as_bytes().cmp(b.url.as_bytes())));
        top.truncate(self.settings.top);
        Table {
            views: window.pages.values().map(|page| page.0).sum(),
            pages: window.pages.len() as u64,
            visitors: window.pages.values().flat_map(|page| &page.1).collect::<BTreeSet<_>>().len() as u64,
            top,
        }
    }
}

impl Windows {
    /// Start and end of each window that holds `time`, oldest first.
    fn containing(self, time: i64) -> Vec<(i64, i64)> {
        match self {
            Self::Sliding { length, slide } => {
                let starts = ((time - length).div_euclid(slide)..=time.div_euclid(slide)).map(|n| n * slide);
                starts.map(|start| (start, start + length)).filter(|&(_, end)| time < end).collect()
            }
            Self::Calendar { unit, zone } => {
                let period = |time: i64| {
                    let day = zone.timestamp_millis_opt(time).unwrap().date_naive();
                    match unit {
                        "day" => (day.year(), day.ordinal()),
                        "week" => (day.iso_week().year(), day.iso_week().week()),
                        _ => (day.year(), day.month()),
                    }
                };
                // Every zone's offset is a multiple of this today. Walk outwards until the period changes.
                const QUARTER_HOUR: i64 = 15 * 60_000;
                let (origin, own) = (time.div_euclid(QUARTER_HOUR) * QUARTER_HOUR, period(time));
                let edge = |step: i64| {
                    let days =
                        (0..).map(|days| origin + days * 96 * step).take_while(|&at| period(at) == own);
                    let from = days.last().unwrap();
                    (1..).map(|steps| from + steps * step).find(|&at| period(at) != own).unwrap()
                };
                vec![(edge(-QUARTER_HOUR) + QUARTER_HOUR, edge(QUARTER_HOUR))]
            }
        }
    }

    /// The ends of the windows just before and after this one.
    fn neighbours(self, start: i64, end: i64) -> (i64, i64) {
        match self {
            Self::Sliding { slide, .. } => (end - slide, end + slide),
            Self::Calendar { .. } => (start, self.end_of_window_from(end)),
        }
    }

    fn end_of_window_from(self, start: i64) -> i64 {
        self.containing(start).last().unwrap().1
    }
}
