//! Any page at any rank. These answers come from the list's ranker, on whichever instance it runs.

use axum::Extension;
use axum::http::{StatusCode, Uri};
use axum::response::Response;
use serde::Deserialize;
use serde_json::Value;

use super::groups::Missing;
use super::parameters::{Format, parameters};
use super::reader::Reader;
use super::refusal::{Refusal, json_response, truncated_if};
use crate::kafka::QUESTIONS_PER_SECOND;
use crate::question::{Answer, Declined, Question, Wanted};

const DEFAULT_LIMIT: usize = 100;
const MAX_LIMIT: usize = 10_000;
const MAX_SEARCH_LETTERS: usize = 1000;

#[derive(Deserialize)]
struct Parameters {
    group: Option<String>,
    #[serde(alias = "key")]
    url: Option<String>,
    #[serde(default)]
    search: String,
    #[serde(default)]
    offset: usize,
    limit: Option<usize>,
    #[serde(default)]
    format: Format,
}

pub async fn page(Extension(reader): Extension<Reader>, uri: Uri) -> Result<Response, Refusal> {
    let name = if reader.feed.lists()[reader.list].engine.shape.key.is_some() { "key" } else { "url" };
    let Parameters { group, url, .. } = parameters(&uri, &["list", "group", name])?;
    let url = url.filter(|url| !url.is_empty()).ok_or_else(|| bad_request(format!("add ?{name}=")))?;
    if reader.sieve().hidden.covers(&url) {
        return Err(Declined::HiddenPage.into());
    }
    let page = ask(&reader, group, Wanted::Page(url)).await?;
    if !reader.sieve().shows_entry(&page) {
        return Err(Declined::HiddenPage.into());
    }
    Ok(json_response(reader.audience.turns.run(|| page.to_string()).await))
}

pub async fn pages(Extension(reader): Extension<Reader>, uri: Uri) -> Result<Response, Refusal> {
    let Parameters { group, search, offset, limit, format, .. } =
        parameters(&uri, &["list", "group", "search", "offset", "limit", "format"])?;
    let limit = limit.unwrap_or(DEFAULT_LIMIT);
    if !(1..=MAX_LIMIT).contains(&limit) {
        return Err(bad_request(format!("`limit` must be from 1 to {MAX_LIMIT}; go on with `offset`")));
    }
    if search.chars().count() > MAX_SEARCH_LETTERS {
        return Err(bad_request(format!("`search` may have {MAX_SEARCH_LETTERS} characters")));
    }
    let mut ranking = ask(&reader, group, Wanted::Stretch { search, offset, limit }).await?;
    let render = || {
        // The ranker's instance may not have read the hide file yet.
        let sieve = reader.sieve();
        ranking["top"]
            .as_array_mut()
            .into_iter()
            .for_each(|top| top.retain(|entry| sieve.shows_entry(entry)));
        match format {
            Format::Json => json_response(ranking.to_string()),
            Format::Csv => truncated_if(ranking["next"].is_u64(), reader.csv([ranking.to_string().into()])),
        }
    };
    Ok(reader.audience.turns.run(render).await)
}

async fn ask(reader: &Reader, group: Option<String>, wanted: Wanted) -> Result<Value, Refusal> {
    let group = reader.required_group(group.as_deref())?.unwrap_or_default();
    let question = Question { list: reader.feed.lists()[reader.list].name.clone(), group, wanted };
    let text = reader.feed.questions.ask(&question).await?;
    let answer = reader.audience.turns.run(|| serde_json::from_slice::<Answer>(&text)).await;
    Ok(answer.unwrap_or(Err(Declined::Unanswered))?)
}

fn bad_request(message: String) -> Refusal {
    Refusal::new(StatusCode::BAD_REQUEST, message)
}

impl From<Declined> for Refusal {
    fn from(declined: Declined) -> Self {
        let (status, message) = match &declined {
            Declined::NoWindowYet => return Missing::NoRankingYet.into(),
            Declined::UnknownGroup => return Missing::UnknownGroup.into(),
            Declined::HiddenPage => (StatusCode::NOT_FOUND, "this page is hidden"),
            Declined::Behind => (
                StatusCode::SERVICE_UNAVAILABLE,
                "this list is behind its input, as in a failover, so its figures are old; see /api/v1/lists",
            ),
            Declined::Unanswered => {
                (StatusCode::SERVICE_UNAVAILABLE, "this list's ranker does not answer, as in a failover")
            }
            Declined::TooMany => (
                StatusCode::TOO_MANY_REQUESTS,
                &*format!("an instance takes {QUESTIONS_PER_SECOND} questions a second"),
            ),
            Declined::Busy => {
                (StatusCode::TOO_MANY_REQUESTS, "the ranker has as many questions as it can answer")
            }
            Declined::NoTopics(remedy) => (StatusCode::NOT_IMPLEMENTED, remedy.as_str()),
        };
        Self::new(status, message)
    }
}
