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
    /// As the flags spell them, but for `growth of visitors`.
    pub updates: &'static str,
    pub rankings: &'static str,
    pub rank_by: &'static str,
    pub has_history: bool,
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
            has_history: false,
            hidden: Vec::new(),
            early_every: None,
        }
    }

    fn shows_open_windows(&self) -> bool {
        self.rankings != "final" || self.has_corrections()
    }

    fn has_corrections(&self) -> bool {
        !matches!(self.updates, "final" | "off")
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
    /// In thousandths.
    pub sum: u64,
    /// Empty for none. The model follows at most two values a page.
    pub label: &'static str,
    /// It counts under each of these too.
    pub more_urls: Vec<String>,
    pub more_groups: Vec<String>,
    /// Its copies have the same. The model never forgets one.
    pub id: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Output {
    Update {
        end: i64,
        group: String,
        url: String,
        views: u64,
        visitors: u64,
        sum: u64,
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
    /// Views that were lost at a limit.
    Evicted {
        views: u64,
    },
}

/// The part of a ranking that depends on the input alone.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize)]
#[serde(default)]
pub struct Table {
    pub views: u64,
    pub pages: u64,
    pub visitors: u64,
    pub sum: u64,
    pub top: Vec<Entry>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize)]
#[serde(default)]
pub struct Entry {
    pub url: String,
    pub views: u64,
    pub visitors: u64,
    pub sum: u64,
    /// Zero unless ranking by growth.
    pub previous_views: u64,
    /// Zero unless that is by visitors.
    pub previous_visitors: u64,
}

/// A window's end and its group.
pub type Key = (i64, String);
/// A page's group and URL.
pub type Name = (String, String);

/// What makes room at a limit, be it on pages, on groups or on memory.
#[derive(Clone, Debug)]
pub enum Eviction {
    Pages(Vec<Name>),
    Groups(Vec<String>),
}

#[derive(Debug, Default)]
struct Window {
    start: i64,
    pages: BTreeMap<String, Counts>,
    /// Those of evicted pages stay.
    visitors: BTreeSet<u64>,
    next_revision: u32,
    /// The last ranking, kept before an eviction takes pages out of the window.
    last_table: Option<Table>,
}

#[derive(Debug, Default)]
struct Counts {
    views: u64,
    visitors: BTreeSet<u64>,
    sum: u64,
    /// The views and the sum that count for the window's totals here, and not under another URL.
    share: (u64, u64),
}

/// A page of a group, for as long as a ranker holds it.
#[derive(Debug, Default)]
struct Page {
    /// For each view, the ends of its last window and of the last one that needs it for comparison.
    ends: Vec<(i64, i64)>,
    label: &'static str,
    votes: Vec<&'static str>,
    /// Who last voted for the label, and who against.
    voters: [Option<u64>; 2],
}

#[derive(Debug)]
pub struct Model {
    settings: Settings,
    follows_pages: bool,
    partition_watermarks: Vec<i64>,
    watermark: i64,
    windows: BTreeMap<Key, Window>,
    /// By group and URL. Only kept with `follows_pages`.
    pages: BTreeMap<Name, Page>,
    timers: BTreeSet<Key>,
    /// The windows that have yet to close.
    finals: BTreeSet<Key>,
    latest: BTreeMap<String, i64>,
    /// Groups that have had no view since their last early ranking, and that ranking's window.
    early_sent: BTreeMap<String, i64>,
    /// For each event's ID, the ends of the first and of the last window that count it.
    counted: BTreeMap<u64, (i64, i64)>,
    /// An evicted group may have rankings of windows that end by then, so later groups do not count in them.
    ranked_by_evicted: i64,
    /// What that was when each group came. Only kept with `follows_pages`.
    groups: BTreeMap<String, i64>,
}

const NEVER: i64 = i64::MIN / 4;

impl Model {
    pub fn new(settings: Settings, partitions: usize) -> Self {
        let (windows, pages, timers, finals, latest, early_sent, counted, groups) = Default::default();
        let (partition_watermarks, watermark) = (vec![NEVER; partitions], NEVER);
        Self {
            settings,
            follows_pages: false,
            partition_watermarks,
            watermark,
            windows,
            pages,
            timers,
            finals,
            latest,
            early_sent,
            counted,
            ranked_by_evicted: NEVER,
            groups,
        }
    }

    /// Also follows each page's life: its label, and its eviction.
    pub fn following_pages(self) -> Self {
        Self { follows_pages: true, ..self }
    }

    /// Returns what the view causes.
    pub fn push(&mut self, partition: usize, view: &View) -> Vec<Output> {
        self.push_evicting(partition, view, &Default::default())
    }

    /// These evictions happen once the view is counted: before the watermark moves, and after.
    pub fn push_evicting(
        &mut self,
        partition: usize,
        view: &View,
        [before, after]: &[Vec<Eviction>; 2],
    ) -> Vec<Output> {
        let Settings { lateness, delay, step, .. } = self.settings;
        let own_watermark = self.partition_watermarks[partition];
        let mut open = self.settings.windows.containing(view.time);
        open.retain(|&(_, end)| own_watermark < end + lateness);
        let mut out = Vec::new();
        let is_late = open.is_empty();
        out.extend(is_late.then_some(Output::Late { watermark: own_watermark }));
        if let Some((id, (&(_, first_end), &(_, last_end)))) = view.id.zip(open.first().zip(open.last())) {
            let (first, last) = self.counted.entry(id).or_insert((-NEVER, last_end));
            // A copy only counts in the windows that its original came too late for.
            open.retain(|&(_, end)| *last == last_end && end < *first);
            *first = open.first().map_or(*first, |_| first_end);
        }
        let urls = || [&view.url].into_iter().chain(&view.more_urls);
        let groups = [&view.group].into_iter().chain(&view.more_groups);
        let named = groups.flat_map(|group| {
            urls().map(|url| View { url: url.clone(), group: group.clone(), ..view.clone() })
        });
        let named = Vec::from_iter(named.filter(|_| !is_late));
        for named in named.iter().filter(|_| !open.is_empty()) {
            let refused = if self.follows_pages {
                *self.groups.entry(named.group.clone()).or_insert(self.ranked_by_evicted)
            } else {
                NEVER
            };
            let open = Vec::from_iter(open.iter().filter(|&&(_, end)| end > refused));
            match open.last() {
                Some(&&(_, last_end)) => self.hold_page(named, last_end),
                None => out.push(Output::Evicted { views: 1 }),
            }
            open.iter()
                .for_each(|&&(start, end)| self.count(start, end, named, named.url == view.url, &mut out));
        }
        before.iter().for_each(|eviction| self.evict(eviction, &mut out));
        self.forget_pages();
        named.iter().for_each(|named| self.vote(named));
        self.partition_watermarks[partition] = own_watermark.max((view.time - delay).div_euclid(step) * step);
        self.advance(*self.partition_watermarks.iter().min().unwrap(), &mut out);
        after.iter().for_each(|eviction| self.evict(eviction, &mut out));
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

    /// When an empty group goes is the ranker's own affair. Panics unless those with pages are among these.
    pub fn retain_groups(&mut self, held: &[String]) {
        self.forget_pages();
        assert!(self.pages.keys().all(|(group, _)| held.contains(group)), "{held:?} lacks a group");
        self.groups.retain(|group, _| held.contains(group));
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

    /// The label that the page had in the rankings of the last view, unless it has gone since. Needs `following_pages`.
    pub fn label(&self, group: &str, url: &str) -> Option<&'static str> {
        self.pages.get(&(group.into(), url.into())).map(|page| page.label)
    }

    fn hold_page(&mut self, view: &View, last_end: i64) {
        if self.follows_pages {
            self.forget_pages();
            let Settings { windows, rank_by, .. } = self.settings;
            let needed_until =
                if rank_by.starts_with("growth") { windows.end_of_window_from(last_end) } else { last_end };
            self.pages
                .entry((view.group.clone(), view.url.clone()))
                .or_default()
                .ends
                .push((last_end, needed_until));
        }
    }

    /// The newest window that has been shown keeps its pages even when it has closed.
    fn forget_pages(&mut self) {
        let (Settings { windows, lateness, .. }, watermark) = (self.settings.clone(), self.watermark);
        let shown_after = if self.settings.shows_open_windows() { 0 } else { lateness };
        let is_held =
            |end: i64| watermark < (end + lateness).max(windows.neighbours(end, end).1 + shown_after);
        self.pages.retain(|_, page| page.ends.iter().any(|&(_, end)| is_held(end)));
    }

    fn vote(&mut self, view: &View) {
        let page = self.pages.get_mut(&(view.group.clone(), view.url.clone()));
        let Some(page) = page.filter(|_| !view.label.is_empty()) else { return };
        if page.label.is_empty() {
            page.label = view.label;
        }
        let last = std::mem::replace(&mut page.voters[usize::from(view.label != page.label)], view.visitor);
        if last.is_none() || last != view.visitor {
            page.votes.push(view.label);
        }
        let votes = |value| page.votes.iter().rev().take(100).filter(|&&vote| vote == value).count();
        if votes(view.label) > votes(page.label).max(1) {
            page.label = view.label;
            page.voters.reverse();
        }
    }

    /// The page's highest count by the list's measure in a window that may still be ranked.
    fn heat(&self, (group, url): &Name) -> u64 {
        let Settings { windows, rank_by, .. } = self.settings;
        let measure = ["views", "visitors", "sum"].iter().position(|&it| rank_by.ends_with(it)).unwrap_or(0);
        let needed_until =
            |end| if rank_by.starts_with("growth") { windows.end_of_window_from(end) } else { end };
        let keys = self.windows.keys().filter(|key| key.1 == *group && !self.is_settled(needed_until(key.0)));
        keys.map(|key| self.counts(key, url)[measure]).max().unwrap_or(0)
    }

    /// Panics if what goes is hotter than something that stays.
    fn evict(&mut self, eviction: &Eviction, out: &mut Vec<Output>) {
        self.forget_pages();
        match eviction {
            Eviction::Pages(names) => self.evict_pages(names, out),
            Eviction::Groups(groups) => self.evict_groups(groups, out),
        }
    }

    /// Their rankings stand, and are the last of their windows.
    fn evict_groups(&mut self, groups: &[String], out: &mut Vec<Output>) {
        let heat = |group: &String| {
            self.pages.keys().filter(|name| name.0 == *group).map(|name| self.heat(name)).sum::<u64>()
        };
        let hottest = groups.iter().map(heat).max().unwrap();
        for kept in self.groups.keys().filter(|group| !groups.contains(group)) {
            assert!(heat(kept) >= hottest, "{groups:?} went before {kept:?}");
        }
        let (rankings, watermark) = (self.settings.rankings, self.watermark);
        let is_ranked = |end: i64| rankings != "final" && end < watermark;
        for key in Vec::from_iter(
            self.finals.iter().filter(|key| groups.contains(&key.1) && is_ranked(key.0)).cloned(),
        ) {
            self.ranked_by_evicted = watermark - 1;
            self.rank(key, if rankings.ends_with("final") { "final" } else { "corrected" }, out);
        }
        for name in Vec::from_iter(self.pages.keys().filter(|name| groups.contains(&name.0)).cloned()) {
            let ends = self.pages.remove(&name).unwrap().ends;
            let views =
                ends.iter().filter(|(end, _)| !self.is_settled(*end) && !is_ranked(*end)).count() as u64;
            out.push(Output::Evicted { views });
            self.take_out(&name.0, &name.1, out);
        }
        self.windows.retain(|key, _| !groups.contains(&key.1));
        [&mut self.timers, &mut self.finals]
            .into_iter()
            .for_each(|keys| keys.retain(|key| !groups.contains(&key.1)));
        [&mut self.latest, &mut self.early_sent, &mut self.groups]
            .into_iter()
            .for_each(|map| map.retain(|group, _| !groups.contains(group)));
    }

    fn evict_pages(&mut self, names: &[Name], out: &mut Vec<Output>) {
        let hottest = names.iter().map(|name| self.heat(name)).max().unwrap();
        for kept in self.pages.keys().filter(|name| !names.contains(name)) {
            assert!(self.heat(kept) >= hottest, "{names:?} went before {kept:?} with {:?}", self.settings);
        }
        let settled: Vec<_> = self.windows.keys().filter(|key| self.is_settled(key.0)).cloned().collect();
        for key in settled {
            self.windows.get_mut(&key).unwrap().last_table = Some(self.table(&key));
        }
        let mut views = 0;
        for name in names {
            views += self
                .pages
                .remove(name)
                .unwrap()
                .ends
                .iter()
                .filter(|(end, _)| !self.is_settled(*end))
                .count();
            self.take_out(&name.0, &name.1, out);
        }
        out.push(Output::Evicted { views: views as u64 });
    }

    fn take_out(&mut self, group: &str, url: &str, out: &mut Vec<Output>) {
        self.early_sent.remove(group);
        let has_shown = |end: i64| self.settings.shows_open_windows() && end <= self.watermark;
        for (key, window) in self.windows.iter_mut().filter(|(key, _)| key.1 == group) {
            if window.pages.remove(url).is_none() {
                continue;
            }
            let next = self.settings.windows.neighbours(window.start, key.0).1;
            if key.0 <= self.watermark && self.watermark < next && self.settings.updates == "changed" {
                let (group, url) = (group.into(), url.into());
                out.push(Output::Update {
                    end: next,
                    group,
                    url,
                    views: 0,
                    visitors: 0,
                    sum: 0,
                    status: "on_time",
                });
            }
            if !has_shown(key.0) && window.pages.is_empty() {
                self.timers.remove(key);
                self.finals.remove(key);
            } else if window.last_table.is_none() {
                self.timers.insert(key.clone());
            }
        }
    }

    /// Whether the window has had its last ranking.
    fn is_settled(&self, end: i64) -> bool {
        self.watermark >= end + self.settings.lateness.max(i64::from(self.settings.rankings != "final"))
    }

    fn count(&mut self, start: i64, end: i64, view: &View, is_first: bool, out: &mut Vec<Output>) {
        let key = (end, view.group.clone());
        let window = self.windows.entry(key.clone()).or_default();
        window.start = start;
        window.visitors.extend(view.visitor);
        let counts = window.pages.entry(view.url.clone()).or_default();
        counts.views += 1;
        counts.visitors.extend(view.visitor);
        counts.sum += view.sum;
        if is_first {
            counts.share = (counts.share.0 + 1, counts.share.1 + view.sum);
        }
        self.timers.insert(key.clone());
        self.finals.insert(key.clone());
        self.early_sent.remove(&view.group);
        if self.settings.rank_by.starts_with("growth") {
            let compared_with_it = (self.settings.windows.end_of_window_from(end), view.group.clone());
            if self.counts(&compared_with_it, &view.url)[0] > 0 {
                self.timers.insert(compared_with_it);
            }
        }
        if self.watermark >= end && self.settings.has_corrections() {
            out.push(self.update(&key, &view.url, "corrected"));
        }
    }

    fn advance(&mut self, watermark: i64, out: &mut Vec<Output>) {
        let before = self.watermark;
        if watermark <= before {
            return;
        }
        self.watermark = watermark;
        self.fire(before, out);

        let rung = self.timers.iter().take_while(|(end, _)| watermark > *end);
        let settled = self.finals.iter().take_while(|(end, _)| self.is_settled(*end));
        for key in rung.chain(settled).cloned().collect::<BTreeSet<_>>() {
            if self.timers.remove(&key) && self.settings.rankings != "final" {
                self.rank(key.clone(), if before <= key.0 { "on_time" } else { "corrected" }, out);
            }
            if self.is_settled(key.0) && self.finals.remove(&key) {
                self.close(key, out);
            }
        }

        let Some(every) = self.settings.early_every else { return };
        if watermark != -NEVER && (watermark - 1).div_euclid(every) > (before - 1).div_euclid(every) {
            let end = self.settings.windows.containing(watermark - 1)[0].1;
            let unfinished =
                self.windows.iter().filter(|(key, window)| key.0 == end && !window.pages.is_empty());
            for key in unfinished.map(|(key, _)| key.clone()).collect::<Vec<_>>() {
                if self.early_sent.insert(key.1.clone(), end) != Some(end) {
                    self.rank(key, "early", out);
                }
            }
        }
    }

    fn close(&mut self, key: Key, out: &mut Vec<Output>) {
        let (window, (end, group)) = (&self.windows[&key], key.clone());
        if self.settings.updates == "final" {
            out.extend(window.pages.keys().map(|url| self.update(&key, url, "final")));
        }
        let prior = self.settings.windows.neighbours(window.start, end).0;
        if self.settings.has_history && prior.div_euclid(60_000) < end.div_euclid(60_000) {
            let table = self.table(&key);
            out.push(Output::Ranking { end, group, status: "history", revision: None, latest: false, table });
        }
        if self.settings.rankings.ends_with("final") {
            self.rank(key, "final", out);
        }
    }

    fn fire(&self, before: i64, out: &mut Vec<Output>) {
        let (windows, mode) = (self.settings.windows, self.settings.updates);
        if mode != "all" && mode != "changed" {
            return;
        }
        let fires = |end: i64| before < end && end <= self.watermark;
        for (key, window) in &self.windows {
            let (prior, next) = windows.neighbours(window.start, key.0);
            let (prior, next) = ((prior, key.1.clone()), (next, key.1.clone()));
            for url in window.pages.keys().filter(|_| fires(key.0) || fires(next.0)) {
                if fires(key.0) && (mode == "all" || self.counts(&prior, url) != self.counts(key, url)) {
                    out.push(self.update(key, url, "on_time"));
                }
                if fires(next.0) && mode == "changed" && self.counts(&next, url)[0] == 0 {
                    out.push(self.update(&next, url, "on_time"));
                }
            }
        }
    }

    fn update(&self, key: &Key, url: &str, status: &'static str) -> Output {
        let [views, visitors, sum] = self.counts(key, url);
        Output::Update { end: key.0, group: key.1.clone(), url: url.into(), views, visitors, sum, status }
    }

    fn rank(&mut self, key: Key, status: &'static str, out: &mut Vec<Output>) {
        let newest = self.latest.entry(key.1.clone()).or_insert(NEVER);
        *newest = key.0.max(*newest);
        let latest = *newest == key.0;
        if !latest && self.settings.rankings.starts_with("latest") && status != "final" {
            return;
        }
        let table = self.table(&key);
        let window = self.windows.get_mut(&key).unwrap();
        let revision = (status != "early").then_some(window.next_revision);
        window.next_revision += u32::from(revision.is_some());
        out.push(Output::Ranking { end: key.0, group: key.1, status, revision, latest, table });
    }

    /// Views, visitors and sum.
    fn counts(&self, key: &Key, url: &str) -> [u64; 3] {
        let counts = self.windows.get(key).and_then(|window| window.pages.get(url));
        counts.map_or([0; 3], |counts| [counts.views, counts.visitors.len() as u64, counts.sum])
    }

    fn table(&self, key: &Key) -> Table {
        let (window, rank_by) = (&self.windows[key], self.settings.rank_by);
        if let Some(table) = &window.last_table {
            return table.clone();
        }
        // The window one full length earlier ends where this one starts.
        let earlier = (window.start, key.1.clone());
        let entry = |(url, counts): (&String, &Counts)| Entry {
            url: url.clone(),
            views: counts.views,
            visitors: counts.visitors.len() as u64,
            sum: counts.sum,
            previous_views: if rank_by.starts_with("growth") { self.counts(&earlier, url)[0] } else { 0 },
            previous_visitors: if rank_by == "growth of visitors" {
                self.counts(&earlier, url)[1]
            } else {
                0
            },
        };
        let growth = |entry: &Entry| {
            let (now, before) = match rank_by {
                "growth" => (entry.views as f64, entry.previous_views as f64),
                _ => (entry.visitors as f64, entry.previous_visitors as f64),
            };
            if now == before { 0.0 } else { (now - before) / (now + before).sqrt() }
        };
        let by_measure = |a: &Entry, b: &Entry| match rank_by {
            "visitors" => b.visitors.cmp(&a.visitors),
            "sum" => b.sum.cmp(&a.sum),
            "growth" | "growth of visitors" => growth(b).total_cmp(&growth(a)),
            _ => b.views.cmp(&a.views),
        };
        let mut top: Vec<Entry> = window.pages.iter().map(entry).collect();
        top.retain(|entry| !self.settings.hidden.contains(&entry.url));
        top.sort_by(|a, b| by_measure(a, b).then(a.url.as_bytes().cmp(b.url.as_bytes())));
        top.truncate(self.settings.top);
        Table {
            views: window.pages.values().map(|counts| counts.share.0).sum(),
            pages: window.pages.len() as u64,
            visitors: window.visitors.len() as u64,
            sum: window.pages.values().map(|counts| counts.share.1).sum(),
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
