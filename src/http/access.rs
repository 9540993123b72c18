//! Who may read which list, and who may keep a copy.

use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri, header};
use axum::response::Response;

use super::public::PublicRules;
use super::refusal::Refusal;
use super::token::Token;
use crate::flags::trimmed;

/// A cache may show a hidden page for 8 s more, or for 35 s while the service fails.
const PUBLIC_CACHING: &str = "public, max-age=5, stale-while-revalidate=3, stale-if-error=30";

/// With neither a token nor a public list, anyone reads all. Probes and the page's own files are always open.
#[derive(Clone, Default, clap::Args)]
pub struct Access {
    #[arg(skip)]
    pub token: Option<Token>,

    /// A list that anyone may read, without its counts; other lists and metrics then need the token. Repeatable
    #[arg(long = "public-list", value_name = "NAME", value_delimiter = ',', value_parser = trimmed)]
    pub public_lists: Vec<String>,

    #[command(flatten)]
    pub public_rules: PublicRules,

    /// A site whose scripts may read the public lists, such as https://www.example.com, or *; repeatable
    #[arg(long = "http-allow-origin", value_name = "ORIGIN", value_delimiter = ',', value_parser = origin)]
    origins: Vec<HeaderValue>,
}

impl Access {
    pub(super) fn is_public(&self, list: &str) -> bool {
        self.public_lists.iter().any(|public| public == list)
    }

    pub(super) fn has_token(&self, request: &HeaderMap) -> bool {
        let sent = request.get(header::AUTHORIZATION);
        self.token.as_ref().zip(sent).is_some_and(|(token, sent)| token.admits(sent.as_bytes()))
    }

    pub(super) fn admits_to_all(&self, request: &HeaderMap) -> bool {
        (self.token.is_none() && self.public_lists.is_empty()) || self.has_token(request)
    }

    /// Metrics and a probe's complaint name lists, topics and brokers, and a public list invites strangers.
    pub(super) fn admits_to_metrics(&self, request: &HeaderMap) -> bool {
        self.public_lists.is_empty() || self.has_token(request)
    }

    pub(super) fn refusal(&self) -> Refusal {
        let message = match self.token {
            Some(_) => "send the token as `Authorization: Bearer TOKEN`",
            None => "only the public lists are open here; the rest needs --http-token-file or --metrics-http",
        };
        Refusal::new(StatusCode::UNAUTHORIZED, message)
    }

    /// Of settings that probably do not do what was meant.
    pub(super) fn warn(&self) {
        if self.public_lists.is_empty() && !self.origins.is_empty() {
            tracing::warn!("--http-allow-origin applies only to public lists; name one with --public-list");
        } else if !self.public_lists.is_empty() && self.token.is_none() {
            tracing::warn!(
                "beside a public list, other lists and /metrics are closed on --http; \
                 open them with --http-token-file, or serve metrics on --metrics-http"
            );
        }
    }

    /// Opens a public answer to caches, and to scripts of `origin` if that is allowed.
    pub(super) fn share(&self, origin: Option<HeaderValue>, response: &mut Response) {
        let (status, headers) = (response.status(), response.headers_mut());
        let any = self.origins.iter().find(|allowed| *allowed == "*");
        let names_sites = any.is_none() && !self.origins.is_empty();
        // Some caches ignore `Vary`, and hand one request's answer to all. So an answer to a request without an
        // origin suits the first site, and one to a foreign site is not kept.
        let allowed = any.or(self.origins.iter().find(|it| origin.as_ref().is_none_or(|sent| sent == *it)));
        let is_foreign = names_sites && allowed.is_none();
        if matches!(status, StatusCode::OK | StatusCode::NOT_MODIFIED) && !is_foreign {
            headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static(PUBLIC_CACHING));
        }
        let mut set = |name, value| headers.insert(name, HeaderValue::from_static(value));
        // The token gives another answer at the same address.
        match (names_sites, self.token.is_some()) {
            (true, true) => set(header::VARY, "Origin, Authorization"),
            (true, false) => set(header::VARY, "Origin"),
            (false, true) => set(header::VARY, "Authorization"),
            (false, false) => None,
        };
        let Some(allowed) = allowed else { return };
        set(header::ACCESS_CONTROL_EXPOSE_HEADERS, "ETag");
        // The answer to a preflight request.
        if status == StatusCode::NO_CONTENT {
            set(header::ACCESS_CONTROL_ALLOW_HEADERS, "If-None-Match");
            set(header::ACCESS_CONTROL_MAX_AGE, "3600");
        }
        headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, allowed.clone());
    }
}

/// `*`, or as a browser's `Origin` header spells it.
fn origin(text: &str) -> Result<HeaderValue, String> {
    let spell = |uri: Uri| {
        let (scheme, authority) = (uri.scheme_str()?, uri.authority()?.as_str());
        let default_port = if scheme == "https" { ":443" } else { ":80" };
        let is_origin =
            uri.path_and_query().is_none_or(|rest| rest == "/") && !authority.contains(['*', '@', ',']);
        is_origin.then(|| format!("{scheme}://{}", authority.trim_end_matches(default_port)))
    };
    let spelled = match text.trim() {
        "*" => Some("*".into()),
        site => site.to_ascii_lowercase().parse().ok().and_then(spell),
    };
    let problem = "is neither * nor an origin like https://www.example.com, which has no path or wildcard";
    spelled.and_then(|it| it.parse().ok()).ok_or_else(|| format!("{text:?} {problem}"))
}

#[test]
fn an_origin_is_spelled_as_browsers_send_it() {
    assert_eq!(origin("HTTPS://News.Example.com:443/").unwrap(), "https://news.example.com");
    assert_eq!(origin("http://localhost:8080").unwrap(), "http://localhost:8080");
    for wrong in ["", "null", "example.com", "https://*.example.com", "https://example.com/news"] {
        assert!(origin(wrong).is_err(), "{wrong}");
    }
}
