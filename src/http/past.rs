//! `/api/v1/rankings`: the rankings that `--history` keeps.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::body::Bytes;
use axum::http::{StatusCode, Uri};
use axum::response::Response;
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use tokio::time::timeout;

use super::archive::{Found, Wanted};
use super::groups::Missing;
use super::parameters::{Format, parameters};
use super::peer::Peer;
use super::reader::Reader;
use super::refusal::{Refusal, json_response};
use crate::config::moment_in;
use crate::engine::Timestamp;

const MAX_RANKINGS: usize = 2000;
/// For the requests ahead, since an instance reads for one at a time.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Deserialize)]
struct Parameters {
    group: Option<String>,
    at: Option<String>,
    from: Option<String>,
    to: Option<String>,
    limit: Option<NonZeroUsize>,
    #[serde(default)]
    format: Format,
}

pub async fn rankings(
    Extension(reader): Extension<Reader>,
    Extension(peer): Extension<Arc<Peer>>,
    uri: Uri,
) -> Result<Response, Refusal> {
    let Parameters { group, at, from, to, limit, format } =
        parameters(&uri, &["list", "group", "at", "from", "to", "limit", "format"])?;
    let engine = &reader.feed.lists()[reader.list].engine;
    if engine.rules.history.is_none() {
        return Err(Refusal::new(
            StatusCode::NOT_FOUND,
            "this list keeps no history; set --history, as in --history 30d",
        ));
    }
    let (windows, group) = (engine.shape.windows, reader.required_group(group.as_deref())?);
    let wrong = |problem: String| Refusal::new(StatusCode::BAD_REQUEST, problem);
    let time = |name, text: Option<String>| {
        let time = text.map(|text| moment_in(&text, windows.zone()));
        time.transpose().map_err(|problem| wrong(format!("`{name}`: {problem}; write a plus sign as %2B")))
    };
    match (time("at", at)?, time("from", from)?, time("to", to)?, limit.map(NonZeroUsize::get)) {
        (Some(from), None, None, None) => {
            let ranking =
                first(&reader, Wanted { group, from, to: windows.end(windows.last_started(from)), limit: 1 })
                    .await?;
            Ok(if format == Format::Csv { reader.csv([ranking]) } else { json_response(ranking) })
        }
        (Some(_), ..) | (None, None, None, _) => Err(wrong("give either `at`, or `from` and `to`".into())),
        (None, Some(from), Some(to), _) if to < from => {
            Err(wrong(format!("`to`, {to}, is before `from`, {from}")))
        }
        (None, from, to, limit) => {
            let (from, to) = (from.unwrap_or(Timestamp::EARLIEST), to.unwrap_or(Timestamp::LATEST));
            let wanted = Wanted { group, from, to, limit: limit.unwrap_or(usize::MAX) };
            if format == Format::Csv {
                table(reader, peer, wanted).await
            } else {
                page(&reader, wanted).await
            }
        }
    }
}

async fn first(reader: &Reader, mut wanted: Wanted) -> Result<Bytes, Refusal> {
    let none = || {
        Refusal::new(
            StatusCode::NOT_FOUND,
            "no kept window holds that time; a window is kept once it has closed",
        )
    };
    loop {
        let mut found = read(reader, &wanted).await?;
        match found.rankings.pop() {
            Some((_, ranking)) => return Ok(ranking),
            None => wanted.from = found.next.ok_or_else(none)?,
        }
    }
}

async fn page(reader: &Reader, wanted: Wanted) -> Result<Response, Refusal> {
    // One more tells whether there are more.
    let limit = wanted.limit.min(MAX_RANKINGS);
    let Found { mut rankings, mut next, .. } = read(reader, &Wanted { limit: limit + 1, ..wanted }).await?;
    if rankings.len() > limit {
        rankings.pop();
        next = rankings.last().map(|&(end, _)| end);
    }
    let rankings = Vec::from_iter(rankings.iter().map(|(_, json)| &json[..])).join(&b',');
    let end = next.map_or("]}".into(), |next| format!(r#"],"next":"{next}"}}"#));
    Ok(json_response([br#"{"rankings":["#, &rankings[..], end.as_bytes()].concat()))
}

/// A table has no place for `next`, so it is sent whole. After a failure the download breaks off.
async fn table(reader: Reader, peer: Arc<Peer>, wanted: Wanted) -> Result<Response, Refusal> {
    let (start, rest) = rows(&reader, wanted).await?;
    let rest = stream::try_unfold((reader.clone(), rest), async |(reader, wanted)| {
        let Some(wanted) = wanted else { return Ok(None) };
        let (rows, rest) = rows(&reader, wanted).await.map_err(|_| "history cannot be read")?;
        Ok::<_, &str>(Some((rows, (reader, rest))))
    });
    let chunks = stream::iter([Ok(reader.csv_writer().header().into()), Ok(start)]).chain(rest);
    Ok(reader.download(peer.fallible_body(chunks)))
}

/// With what is wanted after them.
async fn rows(reader: &Reader, wanted: Wanted) -> Result<(Bytes, Option<Wanted>), Refusal> {
    let Found { rankings, next, .. } = read(reader, &wanted).await?;
    let limit = wanted.limit - rankings.len();
    let reader = reader.clone();
    let rows = aside(move || reader.csv_rows(rankings.into_iter().map(|(_, json)| json))).await;
    Ok((rows.into(), next.filter(|_| limit > 0).map(|from| Wanted { from, limit, ..wanted })))
}

async fn read(reader: &Reader, wanted: &Wanted) -> Result<Found, Refusal> {
    let unavailable =
        |cause| Refusal::new(StatusCode::SERVICE_UNAVAILABLE, format!("cannot read the history: {cause}"));
    let archive = reader.feed.archive.get().ok_or(Missing::Starting)?.clone();
    let archive = timeout(PATIENCE, archive.lock_owned()).await;
    let mut archive = archive.map_err(|_| unavailable("too many are waiting for it".to_owned()))?;
    let (own, wanted) = (reader.clone(), wanted.clone());
    let found = aside(move || {
        let (mut found, sieve) = (archive.read(&own.feed.lists()[own.list], &wanted)?, own.sieve());
        found.rankings.iter_mut().for_each(|(_, json)| *json = sieve.apply(json.clone(), usize::MAX));
        Ok(found)
    });
    let found: Found = found.await.map_err(unavailable)?;
    if found.is_at_end {
        // The rest may be yet to come.
        reader.feed.check_currency(reader.list)?;
    }
    Ok(found)
}

/// Off the one thread that serves all readers.
async fn aside<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work).await.expect("the work does not panic")
}
