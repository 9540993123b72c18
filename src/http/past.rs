//! `/api/v1/rankings`: the rankings that `--history` keeps.

use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::body::Bytes;
use axum::http::StatusCode;
use futures_util::{StreamExt, stream};
use tokio::time::timeout;

use super::api::Parameters;
use super::archive::{Found, Wanted};
use super::ranking::fields;
use super::reader::{Admitted, Reader};
use super::refusal::{Answer, Refusal, json_response};
use crate::config::moment_in;
use crate::engine::Timestamp;

const MAX_RANKINGS: usize = 2000;
/// For the requests ahead, since an instance reads for one at a time.
const PATIENCE: Duration = Duration::from_secs(5);

pub async fn rankings(Extension(reader): Admitted) -> Answer {
    let (engine, Parameters { at, from, to, limit, .. }) = (&reader.list().engine, &reader.asked);
    if engine.rules.history.is_none() {
        let message = "this list keeps no history; set --history, as in --history 30d";
        return Err(Refusal::new(StatusCode::NOT_FOUND, message));
    }
    let (windows, group) = (engine.shape.windows, reader.required_group()?);
    let time = |name, text: &Option<String>| {
        let time = text.as_ref().map(|text| moment_in(text, windows.zone())).transpose();
        time.map_err(|problem| Refusal::wrong_query(format!("`{name}`: {problem}; write a plus sign as %2B")))
    };
    let refuse = |problem: &str| Err(Refusal::wrong_query(problem));
    match (time("at", at)?, time("from", from)?, time("to", to)?, *limit) {
        (Some(from), None, None, None) => {
            let to = windows.end(windows.last_started(from));
            first(&reader, Wanted { group, from, to, limit: 1 }).await
        }
        (Some(_), ..) | (None, None, None, _) => refuse("give either `at`, or `from` and `to`"),
        (None, Some(from), Some(to), _) if to < from => {
            refuse(&format!("`to`, {to}, is before `from`, {from}"))
        }
        (.., Some(0)) => refuse("`limit` must be at least 1"),
        (None, from, to, limit) => {
            let (from, to) = (from.unwrap_or(Timestamp::EARLIEST), to.unwrap_or(Timestamp::LATEST));
            let wanted = Wanted { group, from, to, limit: limit.unwrap_or(usize::MAX) };
            if reader.wants_table() { table(&reader, wanted).await } else { page(&reader, wanted).await }
        }
    }
}

async fn first(reader: &Arc<Reader>, mut wanted: Wanted) -> Answer {
    let none = "no kept window holds that time; a window is kept once it has closed";
    loop {
        let mut found = read(reader.clone(), wanted.clone()).await?;
        match found.rankings.pop() {
            Some(ranking) if reader.wants_table() => return Ok(reader.table_of(fields(&ranking.json))),
            Some(ranking) => return Ok(json_response(ranking.json)),
            None => wanted.from = found.next.ok_or_else(|| Refusal::new(StatusCode::NOT_FOUND, none))?,
        }
    }
}

async fn page(reader: &Arc<Reader>, wanted: Wanted) -> Answer {
    // One more tells whether there are more.
    let limit = wanted.limit.min(MAX_RANKINGS);
    let Found { mut rankings, mut next, .. } =
        read(reader.clone(), Wanted { limit: limit + 1, ..wanted }).await?;
    if rankings.len() > limit {
        rankings.pop();
        next = rankings.last().map(|last| last.window_end);
    }
    let rankings = Vec::from_iter(rankings.iter().map(|ranking| &ranking.json[..])).join(&b',');
    let end = next.map_or("]}".into(), |next| format!(r#"],"next":"{next}"}}"#));
    Ok(json_response([br#"{"rankings":["#, &rankings[..], end.as_bytes()].concat()))
}

/// A table has no place for `next`, so it is sent whole. After a failure the download breaks off.
async fn table(reader: &Arc<Reader>, wanted: Wanted) -> Answer {
    let (start, rest) = rows(reader.clone(), wanted).await?;
    let rest = stream::try_unfold((reader.clone(), rest), async |(reader, wanted)| {
        let Some(wanted) = wanted else { return Ok(None) };
        rows(reader.clone(), wanted).await.map(|(rows, rest)| Some((rows, (reader, rest))))
    });
    Ok(reader.table(false, stream::iter([Ok(start)]).chain(rest)))
}

/// With what is wanted after them.
async fn rows(reader: Arc<Reader>, wanted: Wanted) -> Result<(Bytes, Option<Wanted>), Refusal> {
    let Found { rankings, next, .. } = read(reader.clone(), wanted.clone()).await?;
    let limit = wanted.limit - rankings.len();
    let rows = aside(move || reader.rows(rankings.iter().map(|ranking| fields(&ranking.json)))).await;
    Ok((rows, next.filter(|_| limit > 0).map(|from| Wanted { from, limit, ..wanted })))
}

/// What it finds has been through the sieve.
async fn read(reader: Arc<Reader>, wanted: Wanted) -> Result<Found, Refusal> {
    let status = StatusCode::SERVICE_UNAVAILABLE;
    let unavailable = move |cause: &str| Refusal::new(status, format!("cannot read the history: {cause}"));
    let archive = timeout(PATIENCE, reader.api.archive.clone().lock_owned()).await;
    let mut archive = archive.map_err(|_| unavailable("too many are waiting for it"))?;
    let read = move || {
        let job = &reader.api.feed.job;
        let found = archive.read(job, reader.list(), &wanted);
        let mut found = found.map_err(|error| unavailable(&job.connection.explain(&error)))?;
        if found.is_at_end {
            // The rest may be yet to come.
            reader.api.feed.check_currency(reader.index)?;
        }
        for ranking in &mut found.rankings {
            ranking.json = reader.sieve().apply(ranking, usize::MAX)?;
        }
        Ok(found)
    };
    aside(read).await
}

/// Off the one thread that serves all readers.
async fn aside<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work).await.expect("the work does not panic")
}
