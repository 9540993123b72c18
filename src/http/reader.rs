//! One request to the API: who asks for what of which list, and the answers that they may have.

use std::sync::Arc;

use axum::Extension;
use axum::body::Bytes;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{AppendHeaders, IntoResponse, Response};
use futures_util::{Stream, StreamExt, stream};
use serde_json::Value;

use super::api::{Api, Audience, Format, Parameters};
use super::bodies::{Form, Key, Rendered};
use super::feed::Kept;
use super::history::History;
use super::peer::Peer;
use super::ranking::{Ranking, Sequence};
use super::refusal::{Answer, Refusal};
use super::sieve::Sieve;
use crate::hide_file::HideFile;
use crate::output::csv::{CsvWriter, Rows};
use crate::service::List;
use crate::sync::lock;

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
        Some(self.look(|kept| kept.groups.spelling_of(name, prefers_busiest)))
    }

    /// For an answer that does not come from the feed.
    pub fn required_group(&self) -> Result<Option<String>, Refusal> {
        match (&self.list().engine.shape.group_by, self.group()) {
            (Some(_), None) => Err(Refusal::GroupRequired),
            (None, Some(_)) => Err(Refusal::NotGrouped),
            (_, group) => Ok(self.sieve().check_group(group.as_deref()).map(|()| group)?),
        }
    }

    /// What `look` gets has not been through the sieve.
    pub fn look<T>(&self, look: impl FnOnce(&Kept) -> T) -> T {
        self.api.feed.look(self.index, look)
    }

    /// Likewise its group's rankings, if they are current.
    pub fn read<T>(&self, read: impl FnOnce(&History) -> T) -> Result<T, Refusal> {
        self.api.feed.check_currency(self.index)?;
        let group = self.group();
        self.look(|kept| kept.history(group.as_deref()).map(read))
    }

    pub fn key(&self, newest: Sequence, form: Form) -> Key {
        (newest, form, self.api.feed.job.hide_file.as_ref().map_or(0, HideFile::version))
    }

    /// Rendered once for the whole audience. It waits for a turn only if that has yet to be done.
    pub async fn ready_made(&self, key: Key, render: impl FnOnce() -> Answer<Bytes>) -> Answer<Rendered> {
        let Audience { turns, bodies } = self.audience();
        let get = || lock(bodies).get(key, render);
        if lock(bodies).has(&key) { get() } else { turns.run(get).await }
    }

    /// Likewise, but at once.
    pub fn shown(&self, ranking: &Ranking) -> Answer<Bytes> {
        let key = self.key(ranking.sequence, Form::Top(usize::MAX));
        Ok(lock(&self.audience().bodies).get(key, || self.sieve().apply(ranking, usize::MAX))?.json)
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
    pub fn table(&self, is_cut: bool, rows: impl Stream<Item = Answer<Bytes>> + Send + 'static) -> Response {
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
