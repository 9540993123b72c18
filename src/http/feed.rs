//! The newest rankings of every list, held in bounded memory for all readers.
//!
//! The feed is filled from shortly before the end of each topic. Busy lists may crowd a rarely ranked one out
//! of that stretch, so older stretches follow, newest first, for as long as a list wants them. A ranking is
//! served only once everything after it has been read.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use axum::body::Bytes;
use chrono::DateTime;
use serde::Deserialize;
use tokio::sync::watch;
use tracing::warn;

use super::archive::Archive;
use super::groups::{Groups, Missing};
use super::history::{History, Ranking};
use super::sieve::{entries, texts};
use crate::engine::{Hidden, Span, Timestamp};
use crate::hide_file::HideFile;
use crate::kafka::{Questions, TailRecord};
use crate::service::{DEFAULT_LIST, List};
use crate::telemetry::{Health, Throttle};

const MAX_BYTES: usize = 32 << 20;
/// The sequence numbers that an older stretch has to itself, below those of all that is newer.
const SEQUENCES_PER_STRETCH: i64 = 1 << 32;

pub struct Feed {
    /// Set once Kafka has the service's topics.
    pub(super) archive: OnceLock<Arc<tokio::sync::Mutex<Archive>>>,
    lists: Vec<List>,
    hide_file: Option<HideFile>,
    health: Arc<Health>,
    pub(super) questions: Arc<Questions>,
    state: Mutex<State>,
    changes: watch::Sender<()>,
}

#[derive(Debug, Default)]
struct State {
    /// In the order of the lists.
    kept: Vec<Kept>,
    /// Of the records read forwards.
    last_sequence: i64,
    complaints: Throttle,
}

#[derive(Debug, Default)]
struct Kept {
    groups: Groups,
    /// The sequence number from which everything has been read. `None` until the topic's end is reached.
    read_from: Option<i64>,
    /// Its rankings so far in the older stretch that is being read.
    found_in_stretch: i64,
    /// Nothing that it needs is further back.
    is_whole: bool,
    /// The topic had records before the first stretch.
    began_midway: bool,
    /// When its newest `latest` ranking was sent.
    last_sent: Option<Timestamp>,
}

/// The fields that the feed reads. Readers get the record as it came.
#[derive(Deserialize)]
struct Fields<'a> {
    list: Option<&'a str>,
    window_end: &'a str,
    #[serde(borrow)]
    group: Option<Cow<'a, str>>,
    status: &'a str,
    latest: bool,
    views: u64,
}

struct Parsed<'a> {
    text: &'a str,
    fields: Fields<'a>,
    window_end: Timestamp,
}

/// Filling.
impl Feed {
    pub fn new(
        lists: Vec<List>,
        hide_file: Option<HideFile>,
        health: Arc<Health>,
        questions: Arc<Questions>,
    ) -> Self {
        let (archive, state, changes) = Default::default();
        let feed = Self { archive, lists, hide_file, health, questions, state, changes };
        feed.clear();
        feed
    }

    pub(super) fn clear(&self) {
        self.lock().kept = self.lists.iter().map(|_| Kept::default()).collect();
    }

    /// Takes the next record of a rankings topic, and returns its list. It never waits for a reader.
    pub(super) fn add(&self, record: &TailRecord<'_>) -> Option<&List> {
        let (list, parsed) = self.identify(record)?;
        let mut state = self.lock();
        state.last_sequence += 1;
        let sequence = state.last_sequence;
        state.add(list, &parsed, record.sent, sequence);
        drop(state);
        self.changes.send_replace(());
        Some(&self.lists[list])
    }

    /// Takes the next record of an older stretch, and returns its list if that lacked it.
    pub(super) fn add_older(&self, record: &TailRecord<'_>) -> Option<&List> {
        let (list, parsed) = self.identify(record)?;
        let mut state = self.lock();
        let kept = &mut state.kept[list];
        kept.found_in_stretch += 1;
        let sequence = kept.read_from? - SEQUENCES_PER_STRETCH + kept.found_in_stretch;
        let is_wanted = !kept.is_whole
            && parsed.fields.latest
            && kept.groups.lacks(parsed.fields.group.as_deref(), sequence);
        is_wanted.then(|| {
            state.add(list, &parsed, record.sent, sequence);
            &self.lists[list]
        })
    }

    /// One more stretch of the topic has been read, which began with a record sent at `oldest`.
    /// Returns whether any list wants the one before it.
    pub(super) fn finish_stretch(&self, topic: &str, oldest: Timestamp, has_older: bool) -> bool {
        let mut wants_older = false;
        for (list, kept) in
            self.lists.iter().zip(&mut self.lock().kept).filter(|(list, _)| list.topics.rankings == topic)
        {
            kept.read_from = Some(kept.read_from.map_or(0, |from| from - SEQUENCES_PER_STRETCH));
            kept.found_in_stretch = 0;
            kept.began_midway |= has_older;
            let has_all = |last| !kept.groups.is_grouped() || oldest < last - round(list, last);
            kept.is_whole |= !has_older || kept.last_sent.is_some_and(has_all);
            wants_older |= !kept.is_whole;
        }
        self.changes.send_replace(());
        wants_older
    }

    /// Rankings of lists that this instance does not know are passed over.
    fn identify<'a>(&self, record: &TailRecord<'a>) -> Option<(usize, Parsed<'a>)> {
        let complain = |error: anyhow::Error| {
            if let Some(suppressed) = self.lock().complaints.pass() {
                let (topic, cause) = (record.topic, error.to_string());
                warn!(topic, cause, suppressed, "ignoring a record that is not a ranking");
            }
        };
        let parsed = parse(record.value).map_err(complain).ok()?;
        let name = parsed.fields.list.unwrap_or(DEFAULT_LIST);
        let list =
            self.lists.iter().position(|list| list.name == name && list.topics.rankings == record.topic)?;
        Some((list, parsed))
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        crate::sync::lock(&self.state)
    }
}

/// Reading. A list is given by its index.
impl Feed {
    pub(super) fn lists(&self) -> &[List] {
        &self.lists
    }

    pub(super) fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    pub(super) fn read<T>(
        &self,
        list: usize,
        group: Option<&str>,
        read: impl FnOnce(&History) -> T,
    ) -> Result<T, Missing> {
        self.check_currency(list)?;
        let state = self.lock();
        let kept = &state.kept[list];
        let read_from = kept.read_from.ok_or(Missing::Starting)?;
        let is_newest =
            |history: &History| history.latest().is_some_and(|latest| latest.sequence >= read_from);
        match kept.groups.get(group) {
            Ok(history) if kept.is_whole || is_newest(history) => Ok(read(history)),
            Ok(_) | Err(Missing::NoRankingYet | Missing::UnknownGroup) if !kept.is_whole => {
                Err(Missing::Starting)
            }
            other => other.map(read),
        }
    }

    pub(super) fn read_groups<T>(&self, list: usize, read: impl FnOnce(&Groups) -> T) -> T {
        read(&self.lock().kept[list].groups)
    }

    /// Whether the feed knows the list's newest ranking, or that there is none.
    pub(super) fn has_newest(&self, list: usize) -> bool {
        let kept = &self.lock().kept[list];
        kept.is_whole || (kept.read_from.is_some() && kept.last_sent.is_some())
    }

    pub(super) fn began_midway(&self, list: usize) -> bool {
        self.lock().kept[list].began_midway
    }

    pub(super) fn last_sent(&self, list: usize) -> Option<Timestamp> {
        self.lock().kept[list].last_sent
    }

    pub(super) fn hidden(&self, list: usize) -> Hidden {
        let flags = &self.lists[list].engine.rules.hide;
        self.hide_file().map_or_else(|| flags.clone(), |file| file.current(flags))
    }

    pub(super) fn hide_file(&self) -> Option<&HideFile> {
        self.hide_file.as_ref()
    }

    /// Finds the new lines of the hide file that match nothing here.
    pub(super) fn review_hide_file(&self) {
        // Each with the fields that it joins.
        let names = || {
            let mut names = HashSet::new();
            for (index, list) in self.lists.iter().enumerate() {
                let copy = |(group, ranking): (&str, &Ranking)| (group.to_owned(), ranking.json.clone());
                for (group, json) in
                    self.read_groups(index, |groups| Vec::from_iter(groups.rankings().map(copy)))
                {
                    let ranking = serde_json::from_slice(&json).unwrap_or_default();
                    names.extend(entries(&ranking).flat_map(texts).map(|text| (text.to_owned(), "")));
                    names.extend(list.engine.shape.group_by.as_deref().map(|fields| (group, fields)));
                }
            }
            Vec::from_iter(names)
        };
        if let Some(file) = self.hide_file() {
            file.review(names, |hidden, (name, fields)| hidden.covers_group(name, fields));
        }
    }

    /// Changes whenever `hidden` may have.
    pub(super) fn hiding_version(&self) -> u64 {
        self.hide_file.as_ref().map_or(0, HideFile::version)
    }

    /// A list that is behind the others sends rankings of windows long past.
    pub(super) fn check_currency(&self, list: usize) -> Result<(), Missing> {
        match self.health.list(&self.lists[list].name) {
            Some(status) if status.is_behind_others => Err(Missing::Behind),
            None if self.lists.len() > 1 => Err(Missing::Starting),
            _ => Ok(()),
        }
    }
}

impl State {
    fn add(&mut self, list: usize, parsed: &Parsed<'_>, sent: Option<Timestamp>, sequence: i64) {
        let Parsed { text, fields, window_end } = parsed;
        let ranking = Ranking {
            sequence,
            sent,
            window_end: *window_end,
            on_time: fields.status == "on_time",
            latest: fields.latest,
            views: fields.views,
            // A line break would end a server-sent event. In valid JSON it can only be white space.
            json: Bytes::from(text.replace(['\r', '\n'], " ").into_bytes().into_boxed_slice()),
        };
        let kept = &mut self.kept[list];
        kept.last_sent = kept.last_sent.max(sent.filter(|_| fields.latest));
        kept.groups.add(fields.group.as_deref(), ranking);
        // The largest list pays, so that a flood of groups in one costs the others nothing.
        while self.kept.iter().map(|kept| kept.groups.bytes()).sum::<usize>() > MAX_BYTES
            && let Some(largest) = self.kept.iter_mut().max_by_key(|kept| kept.groups.bytes())
        {
            largest.groups.make_room();
        }
    }
}

/// The time within which each group that has views gets a ranking.
fn round(list: &List, at: Timestamp) -> Span {
    let windows = &list.engine.shape.windows;
    let window = windows.last_started(at);
    Span((windows.end(window) - windows.end(window - 1)).0 + list.engine.rules.idle_after.0)
}

fn parse(record: &[u8]) -> anyhow::Result<Parsed<'_>> {
    let text = str::from_utf8(record)?;
    anyhow::ensure!(text.trim_start().starts_with('{'), "not a JSON object");
    let fields: Fields<'_> = serde_json::from_str(text)?;
    let window_end = Timestamp(DateTime::parse_from_rfc3339(fields.window_end)?.timestamp_millis());
    Ok(Parsed { text, fields, window_end })
}
