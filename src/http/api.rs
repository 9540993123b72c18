//! `/api/v1`, as `docs/openapi.yaml` describes it.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::extract::{Query, Request, State};
use axum::http::header::{AUTHORIZATION, ORIGIN};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Router};
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use serde_json::{Value, json};

use super::access::Access;
use super::bodies::Form;
use super::feed::Feed;
use super::history::History;
use super::list_settings;
use super::parameters::{Format, parameters};
use super::peer::Peer;
use super::reader::{Audience, Reader};
use super::refusal::{Refusal, json_response, truncated_if};
use super::stream::Follower;
use super::{pages, past};
use crate::telemetry::Health;

struct Api {
    feed: Arc<Feed>,
    health: Arc<Health>,
    access: Arc<Access>,
    insiders: Arc<Audience>,
    strangers: Arc<Audience>,
}

/// Those of all routes here.
#[derive(Deserialize)]
struct Parameters {
    group: Option<String>,
    top: Option<NonZeroUsize>,
    limit: Option<usize>,
    #[serde(default)]
    recent: bool,
    #[serde(default)]
    search: String,
    #[serde(default)]
    format: Format,
}

type Answer = Result<Response, Refusal>;

pub fn router(feed: Arc<Feed>, health: Arc<Health>, access: Arc<Access>) -> Router {
    let (insiders, strangers) = (Audience::new(None), Audience::new(Some(access.public_rules.clone())));
    let api = Arc::new(Api { feed, health, access, insiders, strangers });
    Router::new()
        .route("/api/v1/rankings", get(past::rankings))
        .route("/api/v1/page", get(pages::page))
        .route("/api/v1/pages", get(pages::pages))
        .route_layer(from_fn_with_state(api.clone(), insiders_only))
        .route("/api/v1/rankings/latest", get(latest))
        .route("/api/v1/rankings/trend", get(trend))
        .route("/api/v1/rankings/recent", get(recent))
        .route("/api/v1/rankings/stream", get(follow))
        .route("/api/v1/groups", get(groups))
        .route_layer(from_fn_with_state(api.clone(), admit))
        .route("/api/v1/lists", get(lists))
        .with_state(api)
}

#[derive(Deserialize)]
struct ListChoice {
    list: Option<String>,
}

/// To a reader without the token, a list that is not public is the same as one that does not exist.
async fn admit(State(api): State<Arc<Api>>, mut request: Request, next: Next) -> Answer {
    let (lists, Query(ListChoice { list })) = (api.feed.lists(), Query::try_from_uri(request.uri())?);
    let list = list.map_or(Some(0), |name| lists.iter().position(|list| list.name == name));
    let is_insider = api.access.admits_to_all(request.headers());
    if !is_insider && !list.is_some_and(|list| api.access.is_public(&lists[list].name)) {
        api.strangers.turns.take().await;
        return Err(api.access.refusal());
    }
    let list = list.ok_or_else(|| Refusal::new(StatusCode::NOT_FOUND, "no such list; see /api/v1/lists"))?;
    let audience = if is_insider { &api.insiders } else { &api.strangers }.clone();
    request.extensions_mut().insert(Reader { feed: api.feed.clone(), audience, list });
    if is_insider {
        return Ok(next.run(request).await);
    }
    let origin = request.headers().get(ORIGIN).cloned();
    let is_preflight = request.method() == Method::OPTIONS;
    let mut response =
        if is_preflight { StatusCode::NO_CONTENT.into_response() } else { next.run(request).await };
    api.access.share(origin, &mut response);
    Ok(response)
}

/// For what is never public, whichever the list.
async fn insiders_only(State(api): State<Arc<Api>>, request: Request, next: Next) -> Answer {
    if !api.access.admits_to_all(request.headers()) {
        api.strangers.turns.take().await;
        return Err(api.access.refusal());
    }
    Ok(next.run(request).await)
}

async fn latest(Extension(reader): Extension<Reader>, uri: Uri, headers: HeaderMap) -> Answer {
    let Parameters { group, top, format, .. } = parameters(&uri, &["list", "group", "top", "format"])?;
    let form = Form::Latest { top: top.map_or(usize::MAX, NonZeroUsize::get) };
    let latest = reader.answer(group.as_deref(), form).await?;
    Ok(match format {
        Format::Json => latest.answer(&headers),
        Format::Csv => reader.audience.turns.run(|| reader.csv([latest.json])).await,
    })
}

async fn trend(Extension(reader): Extension<Reader>, uri: Uri, headers: HeaderMap) -> Answer {
    let Parameters { group, .. } = parameters(&uri, &["list", "group"])?;
    Ok(reader.answer(group.as_deref(), Form::Trend).await?.answer(&headers))
}

async fn recent(
    Extension(reader): Extension<Reader>,
    Extension(peer): Extension<Arc<Peer>>,
    uri: Uri,
) -> Answer {
    let Parameters { group, limit, format, .. } = parameters(&uri, &["list", "group", "limit", "format"])?;
    reader.audience.turns.take().await;
    let group = reader.find_group(group.as_deref());
    let limit = limit.unwrap_or(usize::MAX);
    let (ends, has_forgotten) = reader.read(group.as_deref(), |history| {
        (Vec::from_iter(history.windows().take(limit).map(|it| it.window_end)), history.has_forgotten)
    })?;
    let lacks_older = (has_forgotten || reader.feed.began_midway(reader.list)) && ends.len() < limit;
    let own = reader.clone();
    // Each ranking is fetched when the reader is ready for it, so a slow one pins no history, and may miss some.
    let rankings = stream::iter(ends).then(move |end| {
        let (reader, group) = (own.clone(), group.clone());
        async move {
            let find = |history: &History| history.windows().find(|kept| kept.window_end == end).cloned();
            let fetch = || {
                let json = reader.shown(group.as_deref(), reader.read(group.as_deref(), find).ok()??);
                Some(if format == Format::Csv { reader.csv_rows([json]).into() } else { json })
            };
            reader.audience.turns.run(fetch).await
        }
    });
    if format == Format::Csv {
        let table = stream::iter([Some(reader.csv_writer().header().into())]).chain(rankings);
        let body = peer.fallible_body(table.map(|rows| rows.ok_or("a ranking has been forgotten")));
        return Ok(truncated_if(lacks_older, reader.download(body)));
    }
    let is_truncated = Arc::new(AtomicBool::new(lacks_older));
    let has_missed = is_truncated.clone();
    let rankings = rankings.inspect(move |it| _ = has_missed.fetch_or(it.is_none(), Ordering::Relaxed));
    let items = rankings.flat_map(stream::iter).flat_map(|it| stream::iter([",".into(), it])).skip(1);
    let end = async move {
        if is_truncated.load(Ordering::Relaxed) { r#"],"truncated":true}"# } else { "]}" }.into()
    };
    let chunks = stream::iter([r#"{"rankings":["#.into()]).chain(items).chain(stream::once(end));
    Ok(json_response(peer.body(chunks)))
}

async fn follow(
    Extension(reader): Extension<Reader>,
    Extension(peer): Extension<Arc<Peer>>,
    uri: Uri,
) -> Answer {
    let Parameters { group, recent, .. } = parameters(&uri, &["list", "group", "recent"])?;
    reader.audience.turns.take().await;
    let is_insider = reader.audience.public.is_none();
    let events = Follower::new(reader, group, recent).events()?;
    if !peer.start_streaming(is_insider) {
        let message = "this instance has as many streams as it takes; try again later";
        return Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, message));
    }
    // The last header stops nginx from holding events back.
    let headers =
        [("content-type", "text/event-stream"), ("cache-control", "no-store"), ("x-accel-buffering", "no")];
    Ok((headers, peer.body(events)).into_response())
}

async fn groups(Extension(reader): Extension<Reader>, uri: Uri) -> Answer {
    let Parameters { search, .. } = parameters(&uri, &["list", "search"])?;
    Ok(json_response(reader.audience.turns.run(|| reader.groups(&search).to_string()).await))
}

async fn lists(State(api): State<Arc<Api>>, uri: Uri, headers: HeaderMap) -> Answer {
    let reads_all = api.access.admits_to_all(&headers);
    if reads_all { &api.insiders } else { &api.strangers }.turns.take().await;
    if !reads_all && (api.access.public_lists.is_empty() || headers.contains_key(AUTHORIZATION)) {
        return Err(api.access.refusal());
    }
    parameters::<Parameters>(&uri, &[])?;
    let all = api.feed.lists();
    let readable = (0..all.len()).filter(|&list| reads_all || api.access.is_public(&all[list].name));
    let shows_counts = reads_all || api.access.public_rules.counts;
    let (trouble, hide_file) = (api.health.ready().err(), api.feed.hide_file().filter(|_| reads_all));
    let listing = json!({
        "lists": readable.map(|list| api.describe(list, shows_counts)).collect::<Value>(),
        "public_only": !reads_all,
        "takes_token": api.access.token.is_some(),
        "ready": trouble.is_none(),
        // It may name brokers, topics and other lists.
        "trouble": trouble.filter(|_| reads_all),
        // A line that is in force goes by its number, since its text names a hidden page.
        "hide_file": hide_file.map(|it| json!({ "problems": it.problems(), "unmatched_lines": it.unmatched_lines() })),
    });
    Ok(json_response(listing.to_string()))
}

impl Api {
    fn describe(&self, index: usize, shows_counts: bool) -> Value {
        let list = &self.feed.lists()[index];
        let status = self.health.list(&list.name).filter(|_| self.feed.has_newest(index));
        json!({
            "name": list.name,
            "public": self.access.is_public(&list.name),
            "state": status.map_or("starting", |status| status.state.name()),
            "unread_records": status.filter(|_| shows_counts).map(|status| status.unread_records),
            "seconds_left": status.and_then(|status| status.seconds_left),
            "last_ranking_at": self.feed.last_sent(index).map(|sent| sent.to_string()),
            "settings": list_settings::describe(list),
        })
    }
}
