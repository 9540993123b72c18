//! Reads one group's rankings from a list's history topic, where they are in order of window and group.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::ranking::Ranking;
use crate::engine::hidden::spellings;
use crate::engine::{Span, Timestamp, shard_of};
use crate::kafka::{Job, Reader, SortedLog};
use crate::service::List;

/// Past either, the rest is left for the next read.
const MAX_BYTES: usize = 4 << 20;
const MAX_TIME: Duration = Duration::from_secs(1);

/// Its client is made for the first read, and again after a failure.
#[derive(Default)]
pub struct Archive(Option<Reader>);

/// At most `limit` of a group's kept windows that end in `(from, to]`.
#[derive(Clone)]
pub struct Wanted {
    pub group: Option<String>,
    pub from: Timestamp,
    pub to: Timestamp,
    pub limit: usize,
}

#[derive(Default)]
pub struct Found {
    pub rankings: Vec<Ranking>,
    /// The `from` of what has not been searched.
    pub next: Option<Timestamp>,
    /// History ends before `to`.
    pub is_at_end: bool,
}

impl Archive {
    /// Waits for Kafka. A group that the feed has forgotten may be kept under any spelling of its name.
    pub fn read(&mut self, job: &Job, list: &List, wanted: &Wanted) -> Result<Found> {
        let searcher =
            self.0.take().map_or_else(|| SortedLog::reader(&job.connection, &job.plan.group), Ok)?;
        let others = wanted.group.iter().flat_map(|name| spellings(name)).map(Some);
        let others = BTreeSet::from_iter(others.filter(|other| *other != wanted.group));
        let time = MAX_TIME / (1 + others.len() as u32);
        let mut found = search(&searcher, list, wanted, time)?;
        for group in others {
            if found.rankings.is_empty() {
                // It must not get ahead of the searches before it.
                let to = found.next.unwrap_or(wanted.to);
                let other = search(&searcher, list, &Wanted { group, to, ..*wanted }, time)?;
                let is_at_end = found.is_at_end || other.is_at_end;
                found = Found { next: other.next.or(found.next), is_at_end, ..other };
            }
        }
        self.0 = Some(searcher);
        Ok(found)
    }
}

fn search(searcher: &Reader, list: &List, wanted: &Wanted, time: Duration) -> Result<Found> {
    let partition = match &wanted.group {
        Some(group) => shard_of(group, searcher.retained(&list.topics.partials)?.len() as u32),
        None => 0,
    };
    // Parsing all that is fetched would take longer than the search.
    let has_window = |json: &[u8]| memchr::memmem::find(json, br#""window_end""#).is_some();
    let mut log = SortedLog::open(searcher, &list.topics.history, partition, has_window)?;
    let windows = list.engine.shape.windows;
    let (mut found, mut after, mut bytes, began) = (Found::default(), wanted.from, 0, Instant::now());
    loop {
        let end = windows.end(windows.first_kept_after(after));
        if end > wanted.to {
            return Ok(found);
        }
        if found.rankings.len() == wanted.limit || bytes > MAX_BYTES || began.elapsed() > time {
            return Ok(Found { next: Some(after), ..found });
        }
        let is_before = |it: Ranking| (it.window_end, &it.group) < (end, &wanted.group);
        let Some(json) = log.seek(|json| Ranking::parse(json).ok().is_none_or(is_before))? else {
            return Ok(Found { is_at_end: true, ..found });
        };
        after = end;
        match Ranking::parse(json) {
            Ok(later) if later.window_end > end => after = later.window_end - Span(1),
            Ok(ranking) if (ranking.window_end, &ranking.group) == (end, &wanted.group) => {
                bytes += json.len();
                found.rankings.push(ranking);
            }
            _ => {}
        }
    }
}
