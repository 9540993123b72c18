//! Which path does what, and what all responses have in common.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Router};
use include_dir::{Dir, include_dir};

use super::api::OpenTo::{Insiders, Public};
use super::api::{Api, admit};
use super::peer::{LONG_GRACE, Peer, SHORT_GRACE};
use super::refusal::{Answer, Refusal};
use super::{lists, pages, past, rankings, stream};
use crate::telemetry::Health;

type Shared = State<Arc<Api>>;

static FOLDERS: [Dir<'_>; 2] =
    [include_dir!("$CARGO_MANIFEST_DIR/src/http/page"), include_dir!("$CARGO_MANIFEST_DIR/src/http/widget")];
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";

/// For `--http`.
pub fn router(api: Arc<Api>) -> Router {
    let mut router = files().route("/api/v1/lists", get(lists::lists).with_state(api.clone()));
    let of_the_past = &["list", "group", "at", "from", "to", "limit", "format"];
    let of_a_stretch = &["list", "group", "search", "offset", "limit", "format"];
    for (path, handler, open_to, parameters) in [
        ("/api/v1/rankings/latest", get(rankings::latest), Public, &["list", "group", "top", "format"][..]),
        ("/api/v1/rankings/trend", get(rankings::trend), Public, &["list", "group"]),
        ("/api/v1/rankings/recent", get(rankings::recent), Public, &["list", "group", "limit", "format"]),
        ("/api/v1/rankings/stream", get(stream::follow), Public, &["list", "group", "recent"]),
        ("/api/v1/groups", get(rankings::groups), Public, &["list", "search"]),
        ("/api/v1/rankings", get(past::rankings), Insiders, of_the_past),
        ("/api/v1/page", get(pages::page), Insiders, &["list", "group", "url", "key"]),
        ("/api/v1/pages", get(pages::pages), Insiders, of_a_stretch),
    ] {
        let admission = from_fn_with_state((api.clone(), open_to, parameters), admit);
        router = router.route(path, handler.layer(admission));
    }
    with_metrics(router, api)
}

/// The files of the live page and the widget, embedded as they are.
fn files() -> Router {
    let for_any_site =
        [(header::CACHE_CONTROL, "public, max-age=3600"), (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*")];
    FOLDERS.iter().flat_map(Dir::files).fold(Router::new(), |router, file| {
        let name = file.path().to_string_lossy();
        let kind = match name.rsplit('.').next() {
            Some("html") => "text/html; charset=utf-8",
            Some("css") => "text/css; charset=utf-8",
            Some("js") => "text/javascript; charset=utf-8",
            Some("svg") => "image/svg+xml",
            _ => return router,
        };
        let content = ([(header::CONTENT_TYPE, kind)], file.contents());
        match &*name {
            "index.html" => router.route("/", get(content)),
            "example.html" => router.route("/example", get(content)),
            "widget.js" => router.route("/widget.js", get((for_any_site.clone(), content))),
            _ => router.route(&format!("/page/{name}"), get(content)),
        }
    })
}

/// All that `--metrics-http` has.
pub fn with_metrics(others: Router, api: Arc<Api>) -> Router {
    Router::new()
        .route("/metrics", get(scrape))
        .route("/healthz", get(async |api, sent| probe(api, sent, Health::live)))
        .route("/readyz", get(async |api, sent| probe(api, sent, Health::can_serve)))
        .with_state(api.clone())
        .merge(others)
        .fallback(async || Refusal::new(StatusCode::NOT_FOUND, "no such path"))
        .layer(from_fn_with_state(api, around_all))
}

async fn scrape(api: Shared, peer: Extension<Arc<Peer>>, sent: HeaderMap) -> Answer {
    if !api.access.admits_to_metrics(&sent) {
        return Err(api.access.refusal());
    }
    peer.grant(SHORT_GRACE);
    let service = &api.feed.service;
    service.metrics.ready.set(service.health.ready().is_ok().into());
    let text = api.scrapers.run(|| service.metrics.render()).await;
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text).into_response())
}

fn probe(api: Shared, sent: HeaderMap, check: fn(&Health) -> Result<(), String>) -> (StatusCode, String) {
    let Err(trouble) = check(&api.feed.service.health) else { return (StatusCode::OK, "ok\n".into()) };
    let cause = if api.access.admits_to_metrics(&sent) { &trouble } else { "the log names the cause" };
    (StatusCode::SERVICE_UNAVAILABLE, format!("{cause}\n"))
}

async fn around_all(api: Shared, peer: Extension<Arc<Peer>>, request: Request, next: Next) -> Response {
    if api.access.has_token(request.headers()) {
        peer.grant(LONG_GRACE);
    }
    let mut response = next.run(request).await;
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, const { HeaderValue::from_static(POLICY) }),
        (header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff")),
        (header::REFERRER_POLICY, HeaderValue::from_static("no-referrer")),
        (header::CACHE_CONTROL, HeaderValue::from_static("no-store")),
    ] {
        response.headers_mut().entry(name).or_insert(value);
    }
    response
}
