//! `/api/v1`, as `docs/openapi.yaml` describes it.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, Request, State};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Router};
use futures_util::{Stream, StreamExt, stream};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout_at};

use super::feed::Missing;
use super::history::{History, MAX_WINDOWS};
use super::server::Peer;
use super::{Feed, Token};

/// Tells a reader, and any proxy on the way, that a quiet stream is alive.
const HEARTBEAT_EVERY: Duration = Duration::from_secs(10);
/// A stream looks at the feed no more often than this, however fast rankings come.
const LOOK_EVERY: Duration = Duration::from_millis(50);

pub fn router(feed: Arc<Feed>, token: Option<Token>) -> Router {
    let api = Router::new()
        .route("/api/v1/rankings/latest", get(latest))
        .route("/api/v1/rankings/recent", get(recent))
        .route("/api/v1/rankings/stream", get(follow))
        .route("/api/v1/groups", get(groups))
        .with_state(feed);
    match token {
        Some(token) => api.route_layer(from_fn_with_state(token, require_token)),
        None => api,
    }
}

#[derive(Deserialize)]
struct LatestQuery {
    group: Option<String>,
}

#[derive(Deserialize)]
struct RecentQuery {
    group: Option<String>,
    limit: Option<usize>,
}

#[derive(Deserialize)]
struct StreamQuery {
    group: Option<String>,
    #[serde(default)]
    recent: bool,
}

type Parsed<T> = Result<Query<T>, QueryRejection>;

async fn latest(State(feed): State<Arc<Feed>>, query: Parsed<LatestQuery>) -> Result<Response, Refusal> {
    let latest = feed.read(query?.group.as_deref(), |history| history.latest().cloned())?;
    Ok(json_response(latest.ok_or(Missing::NoRankingYet)?.json))
}

async fn recent(
    State(feed): State<Arc<Feed>>,
    Extension(peer): Extension<Arc<Peer>>,
    query: Parsed<RecentQuery>,
) -> Result<Response, Refusal> {
    let Query(RecentQuery { group, limit }) = query?;
    let ends: Vec<_> = feed.read(group.as_deref(), |history| {
        history
            .windows()
            .take(limit.unwrap_or(MAX_WINDOWS))
            .map(|ranking| ranking.window_end_millis)
            .collect()
    })?;
    // Each ranking is fetched when the reader is ready for it, so a slow one pins no history.
    let rankings = ends.into_iter().filter_map(move |end| {
        let find = |history: &History| history.windows().find(|kept| kept.window_end_millis == end).cloned();
        feed.read(group.as_deref(), find).ok().flatten()
    });
    let items = rankings.flat_map(|ranking| [",".into(), ranking.json]).skip(1);
    let chunks = [r#"{"rankings":["#.into()].into_iter().chain(items).chain(["]}".into()]);
    Ok(json_response(body(stream::iter(chunks), peer)))
}

async fn groups(State(feed): State<Arc<Feed>>) -> Response {
    json_response(feed.read_groups(|groups| json!(groups)).to_string())
}

async fn follow(
    State(feed): State<Arc<Feed>>,
    Extension(peer): Extension<Arc<Peer>>,
    query: Parsed<StreamQuery>,
) -> Result<Response, Refusal> {
    let Query(StreamQuery { group, recent }) = query?;
    let changes = feed.changes();
    let start = feed.read(group.as_deref(), |history| (history.latest().cloned(), history.last_sequence()));
    let (latest, sent_sequence) = match start {
        Err(missing @ (Missing::GroupRequired | Missing::NotGrouped)) => return Err(missing.into()),
        Ok(start) if !recent => start,
        _ => (None, 0),
    };
    if !peer.start_streaming() {
        let message = "this instance has as many streams as it takes; try again later";
        return Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, message));
    }
    let follower = Follower { feed, group, changes, sent_sequence };
    let following = stream::unfold(follower, async |mut follower| Some((follower.next().await?, follower)));
    let opening = [heartbeat()].into_iter().chain(latest.map(|ranking| event(ranking.json)));
    let events = stream::iter(opening).chain(following);
    // The second header stops nginx from holding events back.
    let headers = [("content-type", "text/event-stream"), ("x-accel-buffering", "no")];
    Ok((headers, body(events.flat_map(stream::iter), peer)).into_response())
}

/// A stream's whole state is a position in the feed. Nothing queues up for a slow reader:
/// it skips whatever the feed has replaced or forgotten in the meantime.
struct Follower {
    feed: Arc<Feed>,
    group: Option<String>,
    changes: watch::Receiver<()>,
    sent_sequence: u64,
}

impl Follower {
    async fn next(&mut self) -> Option<Event> {
        let heartbeat_due = Instant::now() + HEARTBEAT_EVERY;
        while Instant::now() < heartbeat_due {
            match self.feed.read(self.group.as_deref(), |history| history.after(self.sent_sequence).cloned())
            {
                Ok(Some(ranking)) => {
                    self.sent_sequence = ranking.sequence;
                    return Some(event(ranking.json));
                }
                Ok(None) | Err(Missing::NoRankingYet | Missing::UnknownGroup) => {}
                // Reconnecting tells the reader what is wrong.
                Err(Missing::GroupRequired | Missing::NotGrouped) => return None,
            }
            sleep(LOOK_EVERY).await;
            let _ = timeout_at(heartbeat_due, self.changes.changed()).await;
        }
        Some(heartbeat())
    }
}

/// In pieces, so that the ranking is not copied for each reader.
type Event = Vec<Bytes>;

fn event(json: Bytes) -> Event {
    vec!["data: ".into(), json, "\n\n".into()]
}

fn heartbeat() -> Event {
    vec![":\n\n".into()]
}

fn body(chunks: impl Stream<Item = Bytes> + Send + 'static, peer: Arc<Peer>) -> Body {
    Body::from_stream(chunks.inspect(move |_| peer.made_progress()).map(Ok::<_, Infallible>))
}

fn json_response(json: impl Into<Body>) -> Response {
    ([(CONTENT_TYPE, "application/json")], json.into()).into_response()
}

async fn require_token(
    State(token): State<Token>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    if request.headers().get(AUTHORIZATION).is_some_and(|value| token.admits(value.as_bytes())) {
        Ok(next.run(request).await)
    } else {
        Err(Refusal::new(StatusCode::UNAUTHORIZED, "send the token as `Authorization: Bearer TOKEN`"))
    }
}

/// An error, as `{"error": message}`.
pub struct Refusal {
    status: StatusCode,
    message: String,
}

impl Refusal {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }
}

impl From<Missing> for Refusal {
    fn from(missing: Missing) -> Self {
        let (status, message) = match missing {
            Missing::NoRankingYet => (StatusCode::SERVICE_UNAVAILABLE, "no window has been ranked yet"),
            Missing::UnknownGroup => (StatusCode::NOT_FOUND, "no ranking of this group; see /api/v1/groups"),
            Missing::GroupRequired => {
                (StatusCode::BAD_REQUEST, "rankings are grouped; add ?group= with one of /api/v1/groups")
            }
            Missing::NotGrouped => (StatusCode::BAD_REQUEST, "rankings are not grouped; leave ?group= out"),
        };
        Self::new(status, message)
    }
}

impl From<QueryRejection> for Refusal {
    fn from(rejection: QueryRejection) -> Self {
        Self::new(StatusCode::BAD_REQUEST, rejection.body_text())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut response = json_response(json!({ "error": self.message }).to_string());
        *response.status_mut() = self.status;
        let headers = response.headers_mut();
        if self.status == StatusCode::UNAUTHORIZED {
            headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        } else if self.status == StatusCode::SERVICE_UNAVAILABLE {
            headers.insert(RETRY_AFTER, HeaderValue::from_static("5"));
        }
        response
    }
}
