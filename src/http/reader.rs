//! One request to the API: who asks for what of which list, and the answers that they may have.

use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex};

use axum::Extension;
use axum::body::Bytes;
use axum::extract::{Query, Request, State};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE, ORIGIN};
use axum::http::{Method, StatusCode, Uri};
use axum::middleware::Next;
use axum::response::{AppendHeaders, IntoResponse, Response};
use futures_util::{Stream, StreamExt, stream};
use serde::Deserialize;
use serde_json::Value;

use super::access::Access;
use super::archive::Archive;
use super::bodies::{Bodies, Form, Rendered};
use super::feed::Feed;
use super::history::History;
use super::peer::Peer;
use super::ranking::{Ranking, Sequence};
use super::refusal::{Answer, Refusal};
use super::sieve::Sieve;
use super::turns::Turns;
use crate::hide_file::HideFile;
use crate::output::csv::{CsvWriter, Rows};
use crate::service::List;
use crate::sync::lock;

/// What the requests to one address share.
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
    bodies: Mutex<Bodies>,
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
    group: Option<String>,
    format: Format,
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
enum Format {
    #[default]
    Json,
    Csv,
}

pub struct Reader {
    pub api: Arc<Api>,
    pub peer: Arc<Peer>,
    pub is_insider: bool,
    /// Of its list.
    pub index: usize,
    pub asked: Parameters,
}

/// How a handler gets its reader.
pub type Admitted = Extension<Arc<Reader>>;

impl Api {
    pub fn new(feed: &Arc<Feed>, access: Access) -> Arc<Self> {
        let (archive, scrapers, insiders, strangers) = Default::default();
        Arc::new(Self { feed: feed.clone(), access, archive, scrapers, insiders, strangers })
    }
}

/// To a reader without the token, a list that is not public is the same as one that does not exist.
pub async fn admit(
    State((api, open_to, known)): State<(Arc<Api>, OpenTo, &'static str)>,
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
            request.extensions_mut().insert(Arc::new(Reader {
                api: api.clone(),
                peer,
                is_insider,
                index,
                asked,
            }));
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
pub fn parameters(uri: &Uri, known: &str) -> Result<Parameters, Refusal> {
    let Query::<Vec<(String, String)>>(given) = Query::try_from_uri(uri)?;
    match given.iter().find(|(name, _)| name != "_" && !known.split(", ").any(|it| it == name)) {
        Some((name, _)) => Err(Refusal::wrong_query(format!(
            "there is no parameter `{name}` here; this route takes {known}"
        ))),
        None => Ok(Query::try_from_uri(uri)?.0),
    }
}

impl Reader {
    pub fn list(&self) -> &List {
        &self.api.feed.lists()[self.index]
    }

    pub fn audience(&self) -> &Audience {
        if self.is_insider { &self.api.insiders } else { &self.api.strangers }
    }

    pub fn sieve(&self) -> Sieve<'_> {
        let (engine, file) = (&self.list().engine, self.api.feed.job.hide_file.as_ref());
        Sieve {
            hidden: file.map_or_else(|| engine.rules.hide.clone(), |file| file.current(&engine.rules.hide)),
            group_by: engine.shape.group_by.as_deref().unwrap_or_default(),
            public: (!self.is_insider).then_some(&self.api.access.public_rules),
        }
    }

    /// The name that the rankings have for its group, which it may write escaped or not.
    pub fn group(&self) -> Option<String> {
        // One forged view in another spelling must not empty a section's box.
        let (name, prefers_busiest) = (self.asked.group.as_deref()?, !self.is_insider);
        Some(self.api.feed.look(self.index, |kept| kept.groups.spelling_of(name, prefers_busiest)))
    }

    /// For an answer that does not come from the feed.
    pub fn required_group(&self) -> Result<Option<String>, Refusal> {
        match (&self.list().engine.shape.group_by, self.group()) {
            (Some(_), None) => Err(Refusal::GroupRequired),
            (None, Some(_)) => Err(Refusal::NotGrouped),
            (_, group) => Ok(self.sieve().check_group(group.as_deref()).map(|()| group)?),
        }
    }

    /// What `read` gets has not been through the sieve.
    pub fn read<T>(&self, read: impl FnOnce(&History) -> T) -> Result<T, Refusal> {
        self.api.feed.check_currency(self.index)?;
        let group = self.group();
        self.api.feed.look(self.index, |kept| kept.history(group.as_deref()).map(read))
    }

    /// Rendered once for the whole audience. It waits for a turn only if that has yet to be done.
    pub async fn ready_made(
        &self,
        newest: Sequence,
        form: Form,
        render: impl FnOnce() -> Result<Bytes, Refusal>,
    ) -> Result<Rendered, Refusal> {
        let (key, Audience { turns, bodies }) = ((newest, form, self.hiding()), self.audience());
        let (is_ready, get) = (lock(bodies).has(&key), || lock(bodies).get(key, render));
        if is_ready { get() } else { turns.run(get).await }
    }

    /// Likewise, but at once.
    pub fn shown(&self, ranking: &Ranking) -> Result<Bytes, Refusal> {
        let key = (ranking.sequence, Form::Top(usize::MAX), self.hiding());
        Ok(lock(&self.audience().bodies).get(key, || Ok(self.sieve().apply(ranking, usize::MAX)?))?.json)
    }

    fn hiding(&self) -> u64 {
        self.api.feed.job.hide_file.as_ref().map_or(0, HideFile::version)
    }

    pub fn wants_table(&self) -> bool {
        self.asked.format == Format::Csv
    }

    /// Of rankings that have been through the sieve.
    pub fn rows(&self, rankings: impl IntoIterator<Item = Value>) -> Bytes {
        let (csv, mut rows) = (self.csv(), Vec::new());
        rankings.into_iter().for_each(|ranking| csv.rows(&mut rows, &ranking, Rows::Entries));
        rows.into()
    }

    /// A table has no place to say that it is cut short, so a header does.
    pub fn table(
        &self,
        is_cut: bool,
        rows: impl Stream<Item = Result<Bytes, Refusal>> + Send + 'static,
    ) -> Response {
        let file = format!("attachment; filename=\"{}.csv\"", self.list().name);
        let headers = [(CONTENT_TYPE, "text/csv; charset=utf-8"), (CONTENT_DISPOSITION, &file)];
        let body = self.peer.clone().body(stream::iter([Ok(self.csv().header().into())]).chain(rows));
        (headers, AppendHeaders(is_cut.then_some(("hotpages-truncated", "true"))), body).into_response()
    }

    /// It is cut short if the ranking has a `next`.
    pub fn table_of(&self, ranking: Value) -> Response {
        self.table(ranking.get("next").is_some(), stream::iter([Ok(self.rows([ranking]))]))
    }

    fn csv(&self) -> CsvWriter {
        CsvWriter::new([(self.list().is_named, &self.list().engine, Rows::Entries)])
    }
}
