//! Reads one group's rankings from a list's history topic, where they are in order of window and group.

use std::time::{Duration, Instant};

use anyhow::Result;
use axum::body::Bytes;
use chrono::DateTime;
use serde::Deserialize;

use crate::engine::{Span, Timestamp, shard_of};
use crate::kafka::{Connection, Searcher};
use crate::service::List;

/// Past either, the rest is left for the next read.
const MAX_BYTES: usize = 4 << 20;
const MAX_TIME: Duration = Duration::from_secs(1);

pub struct Archive {
    connection: Connection,
    consumer_group: String,
    /// Made for the first read, and again after a failure.
    searcher: Option<Searcher>,
}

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
    /// Each with its window's end.
    pub rankings: Vec<(Timestamp, Bytes)>,
    /// The `from` of what has not been searched.
    pub next: Option<Timestamp>,
    /// History ends before `to`.
    pub is_at_end: bool,
}

impl Archive {
    pub fn new(connection: &Connection, consumer_group: &str) -> Self {
        Self { connection: connection.clone(), consumer_group: consumer_group.into(), searcher: None }
    }

    /// Waits for Kafka.
    pub fn read(&mut self, list: &List, wanted: &Wanted) -> Result<Found, String> {
        let searcher =
            self.searcher.take().map_or_else(|| Searcher::new(&self.connection, &self.consumer_group), Ok);
        let found = searcher.and_then(|searcher| search(self.searcher.insert(searcher), list, wanted));
        self.searcher.take_if(|_| found.is_err());
        found.map_err(|error| self.connection.explain(&error))
    }
}

fn search(searcher: &mut Searcher, list: &List, wanted: &Wanted) -> Result<Found> {
    let partition = match &wanted.group {
        Some(group) => shard_of(group, searcher.partitions(&list.topics.partials)?),
        None => 0,
    };
    let (mut log, windows) = (searcher.open(&list.topics.history, partition)?, list.engine.shape.windows);
    let (mut found, mut after, mut bytes, began) = (Found::default(), wanted.from, 0, Instant::now());
    loop {
        let place = (windows.end(windows.first_kept_after(after)), wanted.group.clone());
        if place.0 > wanted.to {
            return Ok(found);
        }
        if found.rankings.len() == wanted.limit || bytes > MAX_BYTES || began.elapsed() > MAX_TIME {
            return Ok(Found { next: Some(after), ..found });
        }
        // What is not a ranking is passed over.
        let Some(json) = log.seek(|json| place_of(json).is_none_or(|other| other < place))? else {
            return Ok(Found { is_at_end: true, ..found });
        };
        after = match place_of(json) {
            Some((end, _)) if end > place.0 => end - Span(1),
            other => {
                if other.as_ref() == Some(&place) {
                    bytes += json.len();
                    found.rankings.push((place.0, Bytes::copy_from_slice(json)));
                }
                place.0
            }
        };
    }
}

fn place_of(ranking: &[u8]) -> Option<(Timestamp, Option<String>)> {
    #[derive(Deserialize)]
    struct Place<'a> {
        window_end: &'a str,
        group: Option<String>,
    }
    let Place { window_end, group } = serde_json::from_slice(ranking).ok()?;
    Some((Timestamp(DateTime::parse_from_rfc3339(window_end).ok()?.timestamp_millis()), group))
}
