//! The routes that answer from the feed.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use axum::Extension;
use axum::body::Bytes;
use axum::http::HeaderMap;
use futures_util::{StreamExt, stream};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::bodies::Form;
use super::history::History;
use super::ranking::{Ranking, entries, entry_name, fields};
use super::reader::{Admitted, Reader};
use super::refusal::{Answer, json_response};
use super::sieve::Sieve;
use crate::engine::Timestamp;
use crate::question::Declined;

const MAX_LISTED_GROUPS: usize = 1000;
const MAX_TREND_ENTRIES: usize = 100;
/// The newest windows, in which a trend follows each entry's course.
const FOLLOWED_WINDOWS: usize = 24;

pub async fn latest(Extension(reader): Admitted, sent: HeaderMap) -> Answer {
    let latest = reader.read(History::latest)?.ok_or(Declined::NoWindowYet)?;
    let top = reader.asked.top.map_or(usize::MAX, usize::from);
    let key = reader.key(latest.sequence, Form::Top(top));
    let body = reader.ready_made(key, || reader.sieve().apply(&latest, top)).await?;
    if reader.wants_table() {
        return Ok(reader.audience().turns.run(|| reader.table_of(fields(&body.json))).await);
    }
    Ok(body.answer(&sent))
}

pub async fn trend(Extension(reader): Admitted, sent: HeaderMap) -> Answer {
    // From a copy, so that the feed is not locked meanwhile.
    let history = reader.read(History::clone)?;
    let key = reader.key(history.last_sequence(), Form::Trend);
    Ok(reader.ready_made(key, || render_trend(&history, &reader.sieve())).await?.answer(&sent))
}

/// The latest ranking and how it came about, in one answer that is small enough to poll.
fn render_trend(history: &History, sieve: &Sieve<'_>) -> Answer<Bytes> {
    let newest = history.latest().ok_or(Declined::NoWindowYet)?;
    let latest = sieve.shown(&newest, MAX_TREND_ENTRIES)?.0;
    let measure = latest["ranked_by"].as_str().filter(|measure| matches!(*measure, "visitors" | "sum"));
    let mut windows = Vec::new();
    for ranking in history.windows() {
        let mut window = json!({ "window_end": ranking.window_end.to_string() });
        if sieve.shows_counts() {
            window["views"] = ranking.views.into();
            window["on_time_views"] = history.on_time(ranking.window_end).map(|first| first.views).into();
        }
        if windows.len() < FOLLOWED_WINDOWS {
            let then = sieve.shown(ranking, MAX_TREND_ENTRIES)?.0;
            let then: HashMap<_, _> = entries(&then).map(|entry| (entry_name(entry), entry)).collect();
            let column = |field: &str| -> Value {
                entries(&latest).map(|entry| Some(then.get(&entry_name(entry))?[field].clone())).collect()
            };
            window["ranks"] = column("rank");
            if sieve.shows_counts() {
                window["values"] = column(measure.unwrap_or("views"));
            }
        }
        windows.push(window);
    }
    let sent_at = newest.sent.map(|sent| sent.to_string());
    Ok(json!({ "ranking": latest, "sent_at": sent_at, "windows": windows }).to_string().into())
}

pub async fn recent(Extension(reader): Admitted) -> Answer {
    reader.audience().turns.take().await;
    let limit = reader.asked.limit.unwrap_or(usize::MAX);
    let (ends, has_forgotten) = reader.read(|history| {
        (Vec::from_iter(history.windows().take(limit).map(|it| it.window_end)), history.has_forgotten)
    })?;
    reader.sieve().check_group(reader.group().as_deref())?;
    let lacks_older = (has_forgotten || reader.look(|kept| kept.began_midway)) && ends.len() < limit;
    let own = reader.clone();
    let rankings = stream::iter(ends).then(move |end| fetch(own.clone(), end));
    if reader.wants_table() {
        return Ok(reader.table(lacks_older, rankings));
    }
    let rest = stream::unfold(Some((Box::pin(rankings), "")), move |state| async move {
        let (mut rankings, comma) = state?;
        Some(match rankings.next().await {
            Some(Ok(json)) => (vec![comma.into(), json], Some((rankings, ","))),
            None if !lacks_older => (vec!["]}".into()], None),
            _ => (vec![r#"],"truncated":true}"#.into()], None),
        })
    });
    let chunks = stream::iter([r#"{"rankings":["#.into()]).chain(rest.flat_map(stream::iter));
    Ok(json_response(reader.peer.clone().body(chunks.map(Ok))))
}

/// Only when the reader is ready for it, so a slow one pins no history, and may find the oldest forgotten.
async fn fetch(reader: Arc<Reader>, end: Timestamp) -> Answer<Bytes> {
    let fetch = || {
        let ranking = reader.read(|history| history.windows().find(|it| it.window_end == end).cloned())?;
        let json = reader.shown(&*ranking.ok_or(Declined::NoWindowYet)?)?;
        Ok(if reader.wants_table() { reader.rows([fields(&json)]) } else { json })
    };
    reader.audience().turns.run(fetch).await
}

pub async fn groups(Extension(reader): Admitted) -> Answer {
    Ok(json_response(reader.audience().turns.run(|| list_groups(&reader).to_string()).await))
}

/// The busiest first. In public, only those that have an entry to show: people may have typed their names.
fn list_groups(reader: &Reader) -> Value {
    let (wanted, sieve) = (reader.asked.search.to_lowercase(), reader.sieve());
    let has_text = |name: &str| name.to_lowercase().contains(&wanted);
    let is_found = |name: &str| {
        wanted.is_empty() || has_text(name) || has_text(&percent_decode_str(name).decode_utf8_lossy())
    };
    let mut found =
        reader.look(|it| Vec::from_iter(it.groups.histories.values().filter_map(History::latest)));
    found.retain(|latest| latest.group.as_deref().is_some_and(is_found));
    found.sort_unstable_by(|a, b| (Reverse(a.views), &a.group).cmp(&(Reverse(b.views), &b.group)));
    if sieve.public.is_some() {
        found.truncate(MAX_LISTED_GROUPS);
        found.retain(|latest| entries(&fields(&latest.json)).any(|entry| sieve.shows_entry(entry)));
    }
    found.retain(|latest| sieve.check_group(latest.group.as_deref()).is_ok());
    let describe = |latest: &Arc<Ranking>| match (sieve.shows_counts(), latest.visitors) {
        (false, _) => json!({ "group": latest.group }),
        (true, None) => json!({ "group": latest.group, "views": latest.views }),
        (true, visitors) => json!({ "group": latest.group, "views": latest.views, "visitors": visitors }),
    };
    json!({ "total": found.len(), "groups": Value::from_iter(found.iter().take(MAX_LISTED_GROUPS).map(describe)) })
}
