//! The routes that answer from the feed.

use std::cmp::Reverse;
use std::sync::Arc;

use axum::Extension;
use axum::body::Bytes;
use axum::http::HeaderMap;
use futures_util::{StreamExt, stream};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::bodies::Form;
use super::history::History;
use super::ranking::{Ranking, entries, fields};
use super::reader::{Admitted, Reader};
use super::refusal::{Answer, Refusal, json_response};
use super::trend;
use crate::engine::Timestamp;
use crate::question::Declined;

const MAX_LISTED_GROUPS: usize = 1000;

pub async fn latest(Extension(reader): Admitted, sent: HeaderMap) -> Answer {
    let latest = reader.read(History::latest)?.ok_or(Declined::NoWindowYet)?;
    let top = reader.asked.top.map_or(usize::MAX, usize::from);
    let body = reader.ready_made(latest.sequence, Form::Top(top), |sieve| sieve.apply(&latest, top)).await?;
    if reader.wants_table() {
        return Ok(reader.audience().turns.run(|| reader.table_of(fields(&body.json))).await);
    }
    Ok(body.answer(&sent))
}

pub async fn trend(Extension(reader): Admitted, sent: HeaderMap) -> Answer {
    // From a copy, so that the feed is not locked meanwhile.
    let history = reader.read(History::clone)?;
    let body = reader.ready_made(history.last_sequence(), Form::Trend, |it| trend::render(&history, it));
    Ok(body.await?.answer(&sent))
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
async fn fetch(reader: Arc<Reader>, end: Timestamp) -> Result<Bytes, Refusal> {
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
