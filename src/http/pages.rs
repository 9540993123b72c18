//! Any page at any rank. These answers come from the list's ranker, on whichever instance it runs. That one may
//! not have read the hide file yet, so they pass the sieve here.

use axum::Extension;
use serde_json::Value;

use super::api::Parameters;
use super::ranking::fields;
use super::reader::{Admitted, Reader};
use super::refusal::{Answer, Refusal, json_response};
use crate::question::{Declined, Question, Wanted};

const DEFAULT_LIMIT: usize = 100;
const MAX_LIMIT: usize = 10_000;
const MAX_SEARCH_LETTERS: usize = 1000;

pub async fn page(Extension(reader): Admitted) -> Answer {
    let name = match (&reader.list().engine.shape.key, &reader.asked.url, &reader.asked.key) {
        (None, Some(name), None) | (Some(_), None, Some(name)) if !name.is_empty() => name,
        (None, ..) => return Err(Refusal::wrong_query("this list ranks pages; give `url`, and no `key`")),
        (Some(_), ..) => return Err(Refusal::wrong_query("this list has a key; give `key`, and no `url`")),
    };
    if reader.sieve().hidden.covers(name) {
        return Err(Declined::HiddenPage.into());
    }
    let (json, sieve) = (ask(&reader, Wanted::Page(name.clone())).await?, reader.sieve());
    let is_shown = sieve.hidden.is_empty()
        || reader.audience().turns.run(|| sieve.shows_entry(&fields(json.as_bytes()))).await;
    if is_shown { Ok(json_response(json)) } else { Err(Declined::HiddenPage.into()) }
}

pub async fn pages(Extension(reader): Admitted) -> Answer {
    let Parameters { ref search, offset, limit, .. } = reader.asked;
    let limit = limit.unwrap_or(DEFAULT_LIMIT);
    if !(1..=MAX_LIMIT).contains(&limit) {
        let problem = format!("`limit` must be from 1 to {MAX_LIMIT}; go on with `offset`");
        return Err(Refusal::wrong_query(problem));
    }
    if search.chars().count() > MAX_SEARCH_LETTERS {
        return Err(Refusal::wrong_query(format!("`search` may have {MAX_SEARCH_LETTERS} characters")));
    }
    let (json, sieve) =
        (ask(&reader, Wanted::Stretch { search: search.clone(), offset, limit }).await?, reader.sieve());
    if sieve.hidden.is_empty() && !reader.wants_table() {
        return Ok(json_response(json));
    }
    let render = || {
        let mut ranking = fields(json.as_bytes());
        if let Some(Value::Array(top)) = ranking.get_mut("top") {
            top.retain(|entry| sieve.shows_entry(entry));
        }
        if reader.wants_table() { reader.table_of(ranking) } else { json_response(ranking.to_string()) }
    };
    Ok(reader.audience().turns.run(render).await)
}

async fn ask(reader: &Reader, wanted: Wanted) -> Result<String, Refusal> {
    let (list, group) = (reader.list().name.clone(), reader.required_group()?.unwrap_or_default());
    Ok(reader.api.feed.service.questions.ask(&Question { list, group, wanted }).await?)
}
