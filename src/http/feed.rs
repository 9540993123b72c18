//! The newest rankings of every list, held in bounded memory for all readers.
//!
//! The feed is filled from shortly before the end of each topic. Busy lists may crowd a rarely ranked one out
//! of that stretch, so older stretches follow, newest first, for as long as a list wants them. A ranking is
//! served only once everything after it has been read.

use std::sync::{Arc, Mutex};

use tokio::sync::watch;

use super::groups::Groups;
use super::history::History;
use super::ranking::Ranking;
use super::refusal::Refusal;
use crate::engine::{Span, Timestamp};
use crate::kafka::{Job, Service};
use crate::question::Declined;
use crate::service::{DEFAULT_LIST, List};
use crate::sync::lock;
use crate::telemetry::Throttle;

const MAX_BYTES: usize = 32 << 20;

/// A list is given by its index.
pub struct Feed {
    pub job: Job,
    pub service: Arc<Service>,
    pub(super) changes: watch::Sender<()>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// In the order of the lists.
    kept: Vec<Kept>,
    rankings_read: u64,
    complaints: Throttle,
}

#[derive(Default)]
pub(super) struct Kept {
    pub groups: Groups,
    /// The topic had records before the first stretch.
    pub began_midway: bool,
    /// When its newest `latest` ranking was sent.
    pub last_sent: Option<Timestamp>,
    /// The first of them reaches the topic's end.
    stretches_read: i64,
    /// Nothing that it needs is further back.
    is_whole: bool,
}

impl Feed {
    pub fn new(job: Job, service: Arc<Service>) -> Self {
        let feed = Self { job, service, changes: watch::Sender::default(), state: Mutex::default() };
        feed.clear();
        feed
    }

    pub(super) fn lists(&self) -> &[List] {
        &self.job.plan.lists
    }

    pub(super) fn clear(&self) {
        lock(&self.state).kept = self.lists().iter().map(|_| Kept::default()).collect();
    }

    /// Takes the next record of a rankings topic, or of an older stretch of it. It never waits for a reader.
    /// `None` if it is of no list of this instance, or if its list has a newer one.
    pub(super) fn add(
        &self,
        topic: &str,
        value: &[u8],
        sent: Option<Timestamp>,
        is_older: bool,
    ) -> Option<()> {
        let (parsed, state) = (Ranking::parse(value), &mut *lock(&self.state));
        if let Err(cause) = &parsed {
            let suppressed = state.complaints.pass()?;
            tracing::warn!(topic, %cause, suppressed, "ignoring a record that is not a ranking");
        }
        let mut ranking = parsed.ok()?;
        let name = ranking.list.take().unwrap_or_else(|| DEFAULT_LIST.into());
        let list = self.lists().iter().position(|it| it.name == name && it.topics.rankings == topic)?;
        let kept = &mut state.kept[list];
        state.rankings_read += 1;
        ranking.sequence = (if is_older { -kept.stretches_read } else { 0 }, state.rankings_read);
        if is_older && (kept.is_whole || !ranking.latest || !kept.groups.lacks(&ranking)) {
            return None;
        }
        if let Some(sent) = sent {
            let gauge = self.service.metrics.last_ranking.with_label_values(&[self.lists()[list].label()]);
            gauge.set(sent.as_seconds().max(gauge.get()));
        }
        kept.last_sent = kept.last_sent.max(sent.filter(|_| ranking.latest));
        kept.groups.add(Ranking { sent, ..ranking });
        // The largest list pays, so that a flood of groups in one costs the others nothing.
        while state.kept.iter().map(|kept| kept.groups.bytes).sum::<usize>() > MAX_BYTES {
            state.kept.iter_mut().max_by_key(|kept| kept.groups.bytes)?.groups.make_room();
        }
        self.changes.send_replace(());
        Some(())
    }

    /// One more stretch of the topic has been read, which began with a record sent at `oldest`.
    /// Returns whether any list wants the one before it.
    pub(super) fn finish_stretch(&self, topic: &str, oldest: Timestamp, has_older: bool) -> bool {
        let (mut state, mut wants_older) = (lock(&self.state), false);
        let lists = self.lists().iter().zip(&mut state.kept);
        for (list, kept) in lists.filter(|(list, _)| list.topics.rankings == topic) {
            kept.stretches_read += 1;
            kept.began_midway |= has_older;
            let has_all = |last| !kept.groups.is_grouped || oldest < last - round(list, last);
            kept.is_whole |= !has_older || kept.last_sent.is_some_and(has_all);
            wants_older |= !kept.is_whole;
        }
        self.changes.send_replace(());
        wants_older
    }

    /// Whether or not it is current.
    pub(super) fn look<T>(&self, list: usize, look: impl FnOnce(&Kept) -> T) -> T {
        look(&lock(&self.state).kept[list])
    }

    /// A list that is behind the others sends rankings of windows long past.
    pub(super) fn check_currency(&self, list: usize) -> Result<(), Refusal> {
        match self.service.health.list(&self.lists()[list].name) {
            Some(status) if status.is_behind_others => Err(Declined::Behind.into()),
            None if self.lists().len() > 1 => Err(Refusal::Starting),
            _ => Ok(()),
        }
    }
}

impl Kept {
    pub fn history(&self, group: Option<&str>) -> Result<&History, Refusal> {
        let is_settled = |latest: Arc<Ranking>| latest.sequence.0 > -self.stretches_read;
        match self.groups.get(group) {
            found if self.is_whole => found,
            Ok(history) if history.latest().is_some_and(is_settled) => Ok(history),
            Err(refusal) if self.stretches_read > 0 && !refusal.lacks_ranking() => Err(refusal),
            _ => Err(Refusal::Starting),
        }
    }

    /// Whether the feed knows the list's newest ranking, or that there is none.
    pub fn has_newest(&self) -> bool {
        self.is_whole || (self.stretches_read > 0 && self.last_sent.is_some())
    }
}

/// The time within which each group that has views gets a ranking.
fn round(list: &List, at: Timestamp) -> Span {
    let windows = &list.engine.shape.windows;
    let window = windows.last_started(at);
    Span((windows.end(window) - windows.end(window - 1)).0 + list.engine.rules.idle_after.0)
}
