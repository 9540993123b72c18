//! Fills the feed from the rankings topics, and tries the hide file's new lines on it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Duration;

use anyhow::Result;

use super::feed::Feed;
use super::history::History;
use super::ranking::{entries, fields, texts};
use crate::engine::Timestamp;
use crate::kafka::{Stretch, Tail};
use crate::telemetry::Pulse;

/// Offsets of each partition that give the API and the live page their recent windows at the start.
const FIRST_STRETCH: i64 = 5000;
const OLDER_STRETCH: i64 = 50_000;
const POLL: Duration = Duration::from_millis(200);
const RETRY: Duration = Duration::from_secs(1);

/// What is still unread of a topic's past.
struct Past {
    stretches: Vec<Stretch>,
    /// When the oldest record that has been read was sent.
    oldest: Timestamp,
}

impl Feed {
    /// Returns when the service stops. It is unready until the topics' ends are reached.
    pub fn fill(&self) {
        let (stop, pulse) = (&self.service.stop, self.service.health.watch("HTTP"));
        while !stop.is_requested()
            && let Err(error) = self.follow(&pulse)
        {
            pulse.beat();
            pulse.complain(format!("cannot follow the rankings: {}", self.job.connection.explain(&error)));
            stop.sleep(RETRY);
        }
    }

    fn follow(&self, pulse: &Pulse) -> Result<()> {
        let (stop, connect) =
            (&self.service.stop, || Tail::reader(&self.job.connection, &self.job.plan.group));
        let (reader, mut pasts) = (connect()?, BTreeMap::new());
        for topic in BTreeSet::from_iter(self.lists().iter().map(|list| list.topics.rankings.as_str())) {
            let stretches = Stretch::all(&reader, topic)?;
            pasts.insert(topic, Past { stretches, oldest: Timestamp::AFTER_ALL });
        }
        let newest = pasts.values_mut().flat_map(|past| past.split_off_end(FIRST_STRETCH));
        let mut tail = Tail::open(&reader, newest.collect())?;
        self.clear();
        pulse.unready("reading to the newest ranking");
        while !tail.has_read_stretches() {
            if stop.is_requested() {
                return Ok(());
            }
            pulse.beat();
            tail.poll(POLL, |topic, record| {
                pasts.get_mut(topic).into_iter().for_each(|past| past.note(record.timestamp));
                self.add(topic, record.value, record.timestamp, false);
            })?;
        }
        pasts.retain(|topic, past| self.finish_stretch(topic, past.oldest, past.has_more()));
        pulse.ready();

        let mut keeps_up = |patience| {
            pulse.beat();
            self.review_hide_file();
            let polled = tail.poll(patience, |topic, it| _ = self.add(topic, it.value, it.timestamp, false));
            polled.map(|()| !stop.is_requested())
        };
        // Each topic is read backwards, a stretch at a time, with a client that lasts only as long as the search.
        for (topic, mut past) in pasts {
            let (reader, mut is_wanted) = (connect()?, true);
            while is_wanted && keeps_up(Duration::ZERO)? {
                let mut search = Tail::open(&reader, past.split_off_end(OLDER_STRETCH))?;
                while !search.has_read_stretches() && keeps_up(Duration::ZERO)? {
                    search.read(|record| {
                        past.note(record.timestamp);
                        self.add(topic, record.value, record.timestamp, true);
                        Ok(())
                    })?;
                }
                is_wanted =
                    search.has_read_stretches() && self.finish_stretch(topic, past.oldest, past.has_more());
            }
        }
        while keeps_up(POLL)? {}
        Ok(())
    }

    pub(super) fn review_hide_file(&self) {
        let Some(file) = &self.job.hide_file else { return };
        file.review(|| {
            let mut names = HashSet::new();
            for (index, list) in self.lists().iter().enumerate() {
                let histories =
                    self.look(index, |kept| Vec::from_iter(kept.groups.histories.values().cloned()));
                for ranking in histories.iter().flat_map(History::windows) {
                    let entry_texts = |text: &str| (text.to_owned(), "");
                    names.extend(entries(&fields(&ranking.json)).flat_map(texts).map(entry_texts));
                    names.extend(ranking.group.clone().zip(list.engine.shape.group_by.as_deref()));
                }
            }
            names
        });
    }
}

impl Past {
    fn split_off_end(&mut self, length: i64) -> Vec<Stretch> {
        self.stretches.iter_mut().map(|stretch| stretch.split_off_end(length)).collect()
    }

    fn note(&mut self, sent: Option<Timestamp>) {
        self.oldest = self.oldest.min(sent.unwrap_or(self.oldest));
    }

    fn has_more(&self) -> bool {
        self.stretches.iter().any(|stretch| !stretch.offsets.is_empty())
    }
}
