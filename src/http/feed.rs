//! The tail of the rankings topic, held in bounded memory for all readers.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use axum::body::Bytes;
use chrono::DateTime;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tracing::warn;

use super::history::{History, Ranking};
use crate::telemetry::Throttle;

const MAX_BYTES: usize = 32 << 20;
const MAX_GROUPS: usize = 20_000;
const MAX_LISTED_GROUPS: usize = 1000;

#[derive(Debug, Default)]
pub struct Feed {
    state: Mutex<State>,
    changes: watch::Sender<()>,
}

#[derive(Debug, Default)]
struct State {
    /// Whether the newest ranking had a group. Without grouping there is one history, named "".
    grouped: bool,
    histories: HashMap<String, History>,
    bytes: usize,
    last_sequence: u64,
    complaints: Throttle,
}

/// Why there is nothing to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Missing {
    NoRankingYet,
    UnknownGroup,
    GroupRequired,
    NotGrouped,
}

#[derive(Debug, Serialize)]
pub struct Groups<'a> {
    total: usize,
    groups: Vec<Group<'a>>,
}

#[derive(Debug, Serialize)]
struct Group<'a> {
    group: &'a str,
    views: u64,
}

/// The fields that the feed reads. Readers get the record as it came.
#[derive(Deserialize)]
struct Fields<'a> {
    window_end: &'a str,
    #[serde(borrow)]
    group: Option<Cow<'a, str>>,
    status: &'a str,
    latest: bool,
    views: u64,
}

impl Feed {
    /// Takes the next record of the rankings topic. It never waits for a reader.
    pub fn publish(&self, ranking_json: &[u8]) {
        let parsed = parse(ranking_json);
        let mut state = self.lock();
        match parsed {
            Ok((group, ranking)) => state.add(group.as_deref(), ranking),
            Err(error) => {
                if let Some(suppressed) = state.complaints.pass() {
                    let cause = error.to_string();
                    warn!(cause, suppressed, "ignoring a record of the rankings topic that is not a ranking");
                }
            }
        }
        drop(state);
        self.changes.send_replace(());
    }

    pub(super) fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    pub(super) fn read<T>(
        &self,
        group: Option<&str>,
        read: impl FnOnce(&History) -> T,
    ) -> Result<T, Missing> {
        let state = self.lock();
        match (state.grouped, group) {
            _ if state.last_sequence == 0 => Err(Missing::NoRankingYet),
            (true, None) => Err(Missing::GroupRequired),
            (false, Some(_)) => Err(Missing::NotGrouped),
            _ => state.histories.get(group.unwrap_or_default()).map(read).ok_or(Missing::UnknownGroup),
        }
    }

    /// Lists the busiest groups first, and none without grouping.
    pub(super) fn read_groups<T>(&self, read: impl FnOnce(&Groups<'_>) -> T) -> T {
        let state = self.lock();
        let histories = state.histories.iter().filter(|_| state.grouped);
        let mut groups: Vec<_> = histories
            .map(|(group, history)| Group { group, views: history.latest().map_or(0, |latest| latest.views) })
            .collect();
        let total = groups.len();
        if total > MAX_LISTED_GROUPS {
            groups.select_nth_unstable_by_key(MAX_LISTED_GROUPS, |group| (Reverse(group.views), group.group));
            groups.truncate(MAX_LISTED_GROUPS);
        }
        groups.sort_unstable_by_key(|group| (Reverse(group.views), group.group));
        read(&Groups { total, groups })
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn add(&mut self, group: Option<&str>, ranking: Ranking) {
        if self.grouped != group.is_some() {
            self.grouped = group.is_some();
            self.histories.clear();
            self.bytes = 0;
        }
        self.last_sequence += 1;
        let name = group.unwrap_or_default();
        let history = self.histories.entry(name.into()).or_insert_with(|| {
            self.bytes += name.len();
            History::default()
        });
        self.bytes -= history.bytes();
        history.add(Ranking { sequence: self.last_sequence, ..ranking });
        self.bytes += history.bytes();
        if self.bytes > MAX_BYTES || self.histories.len() > MAX_GROUPS {
            self.make_room();
        }
    }

    /// Gives up old windows first, then the groups that were ranked longest ago.
    /// It frees a quarter of each limit at least, so that it runs seldom.
    fn make_room(&mut self) {
        let share = MAX_BYTES / 2 / self.histories.len();
        let mut histories: Vec<_> = self.histories.drain().collect();
        histories.sort_by_cached_key(|(_, history)| Reverse(history.last_sequence()));
        if histories.len() > MAX_GROUPS {
            histories.truncate(MAX_GROUPS / 4 * 3);
        }
        self.bytes = 0;
        for (name, mut history) in histories {
            history.shrink_to(share);
            let bytes = name.len() + history.bytes();
            if self.bytes + bytes <= MAX_BYTES / 4 * 3 {
                self.bytes += bytes;
                self.histories.insert(name, history);
            }
        }
    }
}

fn parse(record: &[u8]) -> anyhow::Result<(Option<Cow<'_, str>>, Ranking)> {
    let text = str::from_utf8(record)?;
    anyhow::ensure!(text.trim_start().starts_with('{'), "not a JSON object");
    let fields: Fields<'_> = serde_json::from_str(text)?;
    let ranking = Ranking {
        sequence: 0,
        window_end_millis: DateTime::parse_from_rfc3339(fields.window_end)?.timestamp_millis(),
        on_time: fields.status == "on_time",
        latest: fields.latest,
        views: fields.views,
        // A line break would end a server-sent event. In valid JSON it can only be white space.
        json: Bytes::from(text.replace(['\r', '\n'], " ").into_bytes().into_boxed_slice()),
    };
    Ok((fields.group, ranking))
}

#[cfg(test)]
mod tests {
    use super::super::tests::ranking;
    use super::*;

    fn publish(feed: &Feed, group: &str, second: i64, url_bytes: usize) {
        let mut record = ranking(second, "on_time", true, 1);
        record["group"] = group.into();
        record["top"][0]["url"] = "x".repeat(url_bytes).into();
        feed.publish(record.to_string().as_bytes());
    }

    fn held_bytes(feed: &Feed) -> usize {
        feed.lock().histories.values().map(History::bytes).sum()
    }

    #[test]
    fn old_windows_give_way_before_a_quiet_group_does() {
        let feed = Feed::default();
        publish(&feed, "quiet", 1, 10);
        for second in 1..=50 {
            publish(&feed, "busy", second, 1 << 20);
            assert!(held_bytes(&feed) <= MAX_BYTES);
        }
        assert_eq!(feed.read(Some("quiet"), |history| history.windows().count()), Ok(1));
        assert_eq!(feed.read(Some("busy"), |history| history.latest().unwrap().sequence), Ok(51));
    }

    #[test]
    fn large_latest_rankings_displace_the_groups_ranked_longest_ago() {
        let feed = Feed::default();
        for group in 0..40 {
            publish(&feed, &group.to_string(), 1, 1 << 20);
            assert!(held_bytes(&feed) <= MAX_BYTES);
        }
        assert_eq!(feed.read(Some("0"), |_| ()), Err(Missing::UnknownGroup));
        assert_eq!(feed.read(Some("39"), |_| ()), Ok(()));
    }

    #[test]
    fn the_number_of_groups_is_limited() {
        let feed = Feed::default();
        (0..MAX_GROUPS).for_each(|group| publish(&feed, &group.to_string(), 1, 1));
        let listed = feed.read_groups(|listing| (listing.total, listing.groups.len()));
        assert_eq!(listed, (MAX_GROUPS, MAX_LISTED_GROUPS));

        publish(&feed, "one more", 1, 1);
        assert_eq!(feed.read(Some("0"), |_| ()), Err(Missing::UnknownGroup));
        assert_eq!(feed.read(Some("one more"), |_| ()), Ok(()));
    }

    #[test]
    fn foreign_records_are_ignored() {
        let feed = Feed::default();
        let as_array = br#"["2015-05-17T10:25:50.000Z",null,"on_time",true,1]"#;
        for record in [&b""[..], b"\xff", b"{}", br#"{"type":"update"}"#, as_array] {
            feed.publish(record);
        }
        assert_eq!(feed.read(None, |_| ()), Err(Missing::NoRankingYet));
    }

    #[test]
    fn a_change_of_grouping_forgets_what_came_before() {
        let feed = Feed::default();
        feed.publish(ranking(5, "on_time", true, 1).to_string().as_bytes());
        publish(&feed, "a", 10, 1);
        assert_eq!(feed.read(None, |_| ()), Err(Missing::GroupRequired));
        assert_eq!(feed.read(Some(""), |_| ()), Err(Missing::UnknownGroup));
    }
}
