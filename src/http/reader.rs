//! One request's reader and list, and the answers that it may have.

use std::cmp::Reverse;
use std::sync::{Arc, Mutex};

use axum::body::{Body, Bytes};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::bodies::{Bodies, Form, Question, Rendered, Version};
use super::feed::Feed;
use super::groups::Missing;
use super::history::{History, Ranking};
use super::public::PublicRules;
use super::sieve::{Sieve, entries};
use super::trend::Trend;
use super::turns::Turns;
use crate::output::csv::{CsvWriter, Rows};
use crate::sync::lock;

const MAX_LISTED_GROUPS: usize = 1000;

/// All who may see the same. They share answers and a queue, so strangers cost the others neither.
pub struct Audience {
    /// `None` for those who may see all.
    pub public: Option<Arc<PublicRules>>,
    pub turns: Turns,
    bodies: Mutex<Bodies>,
}

#[derive(Clone)]
pub struct Reader {
    pub feed: Arc<Feed>,
    pub audience: Arc<Audience>,
    pub list: usize,
}

/// With the totals of its latest ranking.
#[derive(Default, Deserialize, Serialize)]
struct ListedGroup {
    group: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    views: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    visitors: Option<u64>,
}

impl Audience {
    pub fn new(public: Option<PublicRules>) -> Arc<Self> {
        Arc::new(Self { public: public.map(Arc::new), turns: Turns::new(), bodies: Mutex::default() })
    }
}

impl Reader {
    pub fn sieve(&self) -> Sieve {
        let group_by = self.feed.lists()[self.list].engine.shape.group_by.clone().unwrap_or_default();
        Sieve { hidden: self.feed.hidden(self.list), group_by, public: self.audience.public.clone() }
    }

    /// The name that the rankings have for a group, which a reader may write escaped or not.
    pub fn find_group(&self, group: Option<&str>) -> Option<String> {
        // One forged view in another spelling must not empty a section's box.
        let prefers_busiest = self.audience.public.is_some();
        group.map(|name| self.feed.read_groups(self.list, |groups| groups.spelling_of(name, prefers_busiest)))
    }

    /// For an answer that does not come from the feed.
    pub fn required_group(&self, group: Option<&str>) -> Result<Option<String>, Missing> {
        match (&self.feed.lists()[self.list].engine.shape.group_by, self.find_group(group)) {
            (Some(_), None) => Err(Missing::GroupRequired),
            (None, Some(_)) => Err(Missing::NotGrouped),
            (_, group) if self.sieve().shows_group(group.as_deref()) => Ok(group),
            _ => Err(Missing::UnknownGroup),
        }
    }

    /// To the reader, a group that it may not see does not exist.
    pub fn read<T>(&self, group: Option<&str>, read: impl FnOnce(&History) -> T) -> Result<T, Missing> {
        let found = self.feed.read(self.list, group, read)?;
        if self.sieve().shows_group(group) { Ok(found) } else { Err(Missing::UnknownGroup) }
    }

    pub async fn answer(&self, group: Option<&str>, form: Form) -> Result<Rendered, Missing> {
        let question = Question { list: self.list, group: self.find_group(group), form };
        let (group, hiding) = (question.group.as_deref(), self.feed.hiding_version());
        let sequence = self.feed.read(self.list, group, |history| match form {
            Form::Trend => Some(history.last_sequence()),
            _ => history.latest().map(|latest| latest.sequence),
        })?;
        let version = Version { sequence: sequence.ok_or(Missing::NoRankingYet)?, hiding };
        if let Some(ready) = lock(&self.audience.bodies).get(&question, version) {
            return Ok(ready);
        }
        let render = || {
            let json = match form {
                Form::Latest { top } => self
                    .read(group, |history| history.latest().cloned())?
                    .map(|latest| self.sieve().apply(latest.json, top)),
                _ => self.read(group, Trend::of)?.map(|trend| trend.render(&self.sieve()).into()),
            };
            json.ok_or(Missing::NoRankingYet)
        };
        self.audience.turns.run(|| self.once(&question, version, render)).await
    }

    /// A ranking that `read` gave, as the reader may see it.
    pub fn shown(&self, group: Option<&str>, ranking: Ranking) -> Bytes {
        if self.audience.public.is_none() && self.feed.hidden(self.list).is_empty() {
            return ranking.json;
        }
        let form = Form::Window { end: ranking.window_end.0 };
        let question = Question { list: self.list, group: group.map(String::from), form };
        let version = Version { sequence: ranking.sequence, hiding: self.feed.hiding_version() };
        let render = || Ok::<_, std::convert::Infallible>(self.sieve().apply(ranking.json, usize::MAX));
        let Ok(rendered) = self.once(&question, version, render);
        rendered.json
    }

    /// Rankings that have been through the sieve, as a download.
    pub fn csv(&self, rankings: impl IntoIterator<Item = Bytes>) -> Response {
        self.download([self.csv_writer().header(), self.csv_rows(rankings)].concat())
    }

    pub fn csv_writer(&self) -> CsvWriter {
        let list = &self.feed.lists()[self.list];
        CsvWriter::new([(list.is_named, &list.engine, Rows::Entries)])
    }

    pub fn csv_rows(&self, rankings: impl IntoIterator<Item = Bytes>) -> Vec<u8> {
        let (csv, mut out) = (self.csv_writer(), Vec::new());
        for json in rankings {
            csv.rows(&mut out, &serde_json::from_slice(&json).unwrap_or_default(), Rows::Entries);
        }
        out
    }

    pub fn download(&self, csv: impl Into<Body>) -> Response {
        let file = format!("attachment; filename=\"{}.csv\"", self.feed.lists()[self.list].name);
        ([(CONTENT_TYPE, "text/csv; charset=utf-8"), (CONTENT_DISPOSITION, &file)], csv.into())
            .into_response()
    }

    /// The busiest first. In public, only those that have an entry to show: people may have typed their names.
    pub fn groups(&self, search: &str) -> Value {
        let (wanted, sieve) = (search.to_lowercase(), self.sieve());
        let mut groups = self.feed.read_groups(self.list, |groups| groups.search(&wanted));
        groups
            .sort_unstable_by(|(a, of_a), (b, of_b)| (Reverse(of_a.views), a).cmp(&(Reverse(of_b.views), b)));
        if sieve.public.is_some() {
            groups.truncate(MAX_LISTED_GROUPS);
            let parse = |latest: &Ranking| serde_json::from_slice(&latest.json).unwrap_or_default();
            groups.retain(|(_, latest)| entries(&parse(latest)).any(|entry| sieve.shows_entry(entry)));
        }
        groups.retain(|(group, _)| sieve.shows_group(Some(group)));
        let describe = |(group, latest): &(String, Ranking)| {
            let totals = sieve.shows_counts().then(|| serde_json::from_slice(&latest.json).ok()).flatten();
            json!(ListedGroup { group: group.clone(), ..totals.unwrap_or_default() })
        };
        json!({ "total": groups.len(), "groups": groups.iter().take(MAX_LISTED_GROUPS).map(describe).collect::<Value>() })
    }

    fn once<E>(
        &self,
        question: &Question,
        version: Version,
        render: impl FnOnce() -> Result<Bytes, E>,
    ) -> Result<Rendered, E> {
        let mut bodies = lock(&self.audience.bodies);
        match bodies.get(question, version) {
            Some(ready) => Ok(ready),
            None => Ok(bodies.add(question.clone(), version, render()?)),
        }
    }
}
