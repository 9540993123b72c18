//! Which path does what, and what all responses have in common.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::{Next, from_fn_with_state, map_response};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use tokio::sync::Mutex;
use tokio::time::{Interval, MissedTickBehavior, interval};

use super::api::{self, Refusal};
use super::{Feed, Token, page};
use crate::telemetry::{Health, Metrics};

/// Requests take turns at this pace, which bounds the CPU that readers can take from processing.
const REQUEST_EVERY: Duration = Duration::from_millis(2);

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";

pub fn router(metrics: Arc<Metrics>, health: Arc<Health>, feed: Arc<Feed>, token: Option<Token>) -> Router {
    let mut turns = interval(REQUEST_EVERY);
    turns.set_missed_tick_behavior(MissedTickBehavior::Skip);
    let paced = api::router(feed, token)
        .merge(page::router())
        .route("/metrics", get(scrape).with_state((metrics, health.clone())))
        .fallback(async || Refusal::new(StatusCode::NOT_FOUND, "no such path"))
        .layer(from_fn_with_state(Arc::new(Mutex::new(turns)), take_turns));
    let probes = Router::new()
        .route("/healthz", get(async |health: State<Arc<Health>>| verdict(health.live())))
        .route("/readyz", get(async |health: State<Arc<Health>>| verdict(health.ready())))
        .with_state(health);
    paced.merge(probes).layer(map_response(add_common_headers))
}

async fn scrape(State((metrics, health)): State<(Arc<Metrics>, Arc<Health>)>) -> impl IntoResponse {
    metrics.ready.set(health.ready().is_ok().into());
    ([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], metrics.render())
}

fn verdict(health: Result<(), String>) -> (StatusCode, String) {
    match health {
        Ok(()) => (StatusCode::OK, "ok\n".into()),
        Err(trouble) => (StatusCode::SERVICE_UNAVAILABLE, trouble + "\n"),
    }
}

async fn take_turns(State(turns): State<Arc<Mutex<Interval>>>, request: Request, next: Next) -> Response {
    turns.lock().await.tick().await;
    next.run(request).await
}

async fn add_common_headers(mut response: Response) -> Response {
    for (name, value) in [
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (REFERRER_POLICY, "no-referrer"),
        (CACHE_CONTROL, "no-store"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
