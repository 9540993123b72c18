//! Fills the feed from the rankings topics.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::archive::Archive;
use super::feed::Feed;
use crate::engine::Timestamp;
use crate::kafka::{Connection, Stop, Stretch, Tail, TailRecord};
use crate::service::List;
use crate::telemetry::Pulse;

/// Offsets of each partition that give the API and the live page their recent windows at the start.
const FIRST_STRETCH: i64 = 5000;
const OLDER_STRETCH: i64 = 50_000;
const POLL: Duration = Duration::from_millis(200);
const SEARCH_POLL: Duration = Duration::from_millis(20);
const RETRY: Duration = Duration::from_secs(1);

/// Returns on `stop`. `pulse` is ready once the topics' ends are reached. `on_ranking` hears of each ranking
/// that the feed takes, with the time when it was sent.
pub fn fill_feed(
    feed: &Feed,
    connection: &Connection,
    group: &str,
    pulse: &Pulse,
    stop: &Stop,
    on_ranking: impl Fn(&List, Timestamp),
) {
    feed.archive.get_or_init(|| Arc::new(Archive::new(connection, group).into()));
    let loader = Loader { feed, connection, group, on_ranking: &on_ranking };
    while let Err(error) = loader.follow(pulse, stop) {
        pulse.beat();
        pulse.complain(format!("cannot follow the rankings: {}", connection.explain(&error)));
        stop.sleep(RETRY);
        if stop.is_requested() {
            return;
        }
    }
}

struct Loader<'a> {
    feed: &'a Feed,
    connection: &'a Connection,
    group: &'a str,
    on_ranking: &'a dyn Fn(&List, Timestamp),
}

/// What is still unread of a topic's past.
struct Past {
    stretches: Vec<Stretch>,
    /// When the oldest record that has been read was sent.
    oldest: Timestamp,
}

/// Reads one topic backwards, a stretch at a time, with a client that lasts only as long as the search.
struct Search<'a> {
    tail: Tail,
    topic: &'a str,
    past: Past,
}

impl<'a> Loader<'a> {
    fn follow(&self, pulse: &Pulse, stop: &Stop) -> Result<()> {
        let mut tail = Tail::new(self.connection, self.group)?;
        let mut pasts = BTreeMap::new();
        for topic in
            self.feed.lists().iter().map(|list| list.topics.rankings.as_str()).collect::<BTreeSet<_>>()
        {
            pasts.insert(topic, Past { stretches: tail.stretches(topic)?, oldest: Timestamp::AFTER_ALL });
        }
        tail.start(pasts.values_mut().flat_map(|past| past.split_off_end(FIRST_STRETCH)).collect())?;
        self.feed.clear();
        pulse.unready("reading to the newest ranking");
        while !tail.has_read_stretches() && !stop.is_requested() {
            pulse.beat();
            tail.poll(POLL, |record| {
                pasts.get_mut(record.topic).into_iter().for_each(|past| past.note(record));
                self.report(self.feed.add(record), record);
            })?;
        }
        if stop.is_requested() {
            return Ok(());
        }
        pasts.retain(|topic, past| self.feed.finish_stretch(topic, past.oldest, past.has_more()));
        pulse.ready();

        let mut search = None;
        while !stop.is_requested() {
            pulse.beat();
            self.feed.review_hide_file();
            search = match search {
                Some(search) => self.go_on(search)?,
                None => pasts.pop_first().map(|(topic, past)| self.begin(topic, past)).transpose()?,
            };
            let patience = if search.is_some() { Duration::ZERO } else { POLL };
            tail.poll(patience, |record| self.report(self.feed.add(record), record))?;
        }
        Ok(())
    }

    fn begin(&self, topic: &'a str, mut past: Past) -> Result<Search<'a>> {
        let mut tail = Tail::new(self.connection, self.group)?;
        tail.start(past.split_off_end(OLDER_STRETCH))?;
        Ok(Search { tail, topic, past })
    }

    /// `None` once no list of the topic wants more.
    fn go_on(&self, mut search: Search<'a>) -> Result<Option<Search<'a>>> {
        let Search { tail, topic, past } = &mut search;
        tail.poll(SEARCH_POLL, |record| {
            if !record.is_past_end {
                past.note(record);
                self.report(self.feed.add_older(record), record);
            }
        })?;
        if tail.has_read_stretches() {
            if !self.feed.finish_stretch(topic, past.oldest, past.has_more()) {
                return Ok(None);
            }
            tail.start(past.split_off_end(OLDER_STRETCH))?;
        }
        Ok(Some(search))
    }

    fn report(&self, taken_by: Option<&List>, record: &TailRecord<'_>) {
        if let Some((list, sent)) = taken_by.zip(record.sent) {
            (self.on_ranking)(list, sent);
        }
    }
}

impl Past {
    fn split_off_end(&mut self, length: i64) -> Vec<Stretch> {
        self.stretches.iter_mut().map(|stretch| stretch.split_off_end(length)).collect()
    }

    fn note(&mut self, record: &TailRecord<'_>) {
        self.oldest = self.oldest.min(record.sent.unwrap_or(self.oldest));
    }

    fn has_more(&self) -> bool {
        self.stretches.iter().any(|stretch| !stretch.offsets.is_empty())
    }
}
