//! What all requests to the API share, and how one is let in.

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};

use axum::Extension;
use axum::extract::{Query, Request, State};
use axum::http::header::ORIGIN;
use axum::http::{Method, StatusCode, Uri};
use axum::middleware::Next;
use axum::response::IntoResponse;
use serde::Deserialize;

use super::access::Access;
use super::archive::Archive;
use super::bodies::Bodies;
use super::feed::Feed;
use super::peer::Peer;
use super::reader::Reader;
use super::refusal::{Answer, Refusal};
use super::turns::Turns;

/// One for each address.
pub struct Api {
    pub feed: Arc<Feed>,
    pub access: Access,
    pub archive: Arc<tokio::sync::Mutex<Archive>>,
    pub scrapers: Turns,
    pub insiders: Audience,
    pub strangers: Audience,
}

/// All who may see the same. They share answers and a queue, so strangers cost the others neither.
#[derive(Default)]
pub struct Audience {
    pub turns: Turns,
    pub bodies: Mutex<Bodies>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OpenTo {
    /// If the list is.
    Public,
    Insiders,
}

/// Those of all routes but `list`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Parameters {
    pub group: Option<String>,
    pub format: Format,
    pub top: Option<NonZeroUsize>,
    pub offset: usize,
    pub limit: Option<usize>,
    pub recent: bool,
    pub search: String,
    pub url: Option<String>,
    pub key: Option<String>,
    pub at: Option<String>,
    pub from: Option<String>,
    pub to: Option<String>,
}

#[derive(Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    #[default]
    Json,
    Csv,
}

impl Api {
    pub fn new(feed: &Arc<Feed>, access: Access) -> Arc<Self> {
        let (archive, scrapers, insiders, strangers) = Default::default();
        Arc::new(Self { feed: feed.clone(), access, archive, scrapers, insiders, strangers })
    }
}

/// To a reader without the token, a list that is not public is the same as one that does not exist.
pub async fn admit(
    State((api, open_to, known)): State<(Arc<Api>, OpenTo, &'static [&'static str])>,
    Extension(peer): Extension<Arc<Peer>>,
    mut request: Request,
    next: Next,
) -> Answer {
    #[derive(Deserialize)]
    struct Choice {
        list: Option<String>,
    }
    let (lists, Query(Choice { list })) = (api.feed.lists(), Query::try_from_uri(request.uri())?);
    let index = list.map_or(Some(0), |name| lists.iter().position(|list| list.name == name));
    let is_public =
        open_to == OpenTo::Public && index.is_some_and(|it| api.access.is_public(&lists[it].name));
    let is_insider = api.access.admits_to_all(request.headers());
    if !is_insider && !is_public {
        api.strangers.turns.take().await;
        return Err(api.access.refusal());
    }
    let index =
        index.ok_or_else(|| Refusal::new(StatusCode::NOT_FOUND, "no such list; see /api/v1/lists"))?;
    let origin = request.headers().get(ORIGIN).cloned();
    let mut response = match parameters(request.uri(), known) {
        _ if !is_insider && request.method() == Method::OPTIONS => StatusCode::NO_CONTENT.into_response(),
        Err(refusal) => refusal.into_response(),
        Ok(asked) => {
            let reader = Reader { api: api.clone(), peer, is_insider, index, asked };
            request.extensions_mut().insert(Arc::new(reader));
            next.run(request).await
        }
    };
    if !is_insider {
        api.access.share(origin, &mut response);
    }
    Ok(response)
}

/// Refuses all but the `known` ones, since a misspelt one would give another answer in silence. `_` is for
/// defeating caches.
pub fn parameters(uri: &Uri, known: &[&str]) -> Result<Parameters, Refusal> {
    let Query::<Vec<(String, String)>>(given) = Query::try_from_uri(uri)?;
    if let Some((name, _)) = given.iter().find(|(name, _)| name != "_" && !known.contains(&name.as_str())) {
        let known = if known.is_empty() { "none".into() } else { known.join(", ") };
        let problem = format!("there is no parameter `{name}` here; this route takes {known}");
        return Err(Refusal::wrong_query(problem));
    }
    Ok(Query::try_from_uri(uri)?.0)
}
