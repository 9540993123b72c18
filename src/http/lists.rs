//! `/api/v1/lists`: each list's settings, and how it is doing.

use std::sync::Arc;

use axum::extract::State;
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, Uri};
use serde_json::{Value, json};

use super::api::{Api, parameters};
use super::refusal::{Answer, json_response};
use crate::config::{CALENDAR_UNITS, RANKINGS};
use crate::engine::{self, Windows};
use crate::flags::name_in;
use crate::service::List;

pub async fn lists(State(api): State<Arc<Api>>, uri: Uri, sent: HeaderMap) -> Answer {
    let (Api { feed, access, .. }, health) = (&*api, &api.feed.service.health);
    let reads_all = access.admits_to_all(&sent);
    if reads_all { &api.insiders } else { &api.strangers }.turns.take().await;
    if !reads_all && (access.public_lists.is_empty() || sent.contains_key(AUTHORIZATION)) {
        return Err(access.refusal());
    }
    parameters(&uri, &[])?;
    let describe = |(index, list): (usize, &List)| {
        let (has_newest, last_sent) = feed.look(index, |kept| (kept.has_newest(), kept.last_sent));
        let status = health.list(&list.name).filter(|_| has_newest);
        json!({
            "name": list.name,
            "public": access.is_public(&list.name),
            "state": status.map_or("starting", |status| status.state.name()),
            "unread_records": status.filter(|_| reads_all || access.public_rules.counts).map(|it| it.unread_records),
            "seconds_left": status.and_then(|status| status.seconds_left),
            "last_ranking_at": last_sent.map(|sent| sent.to_string()),
            "settings": settings(list),
        })
    };
    let readable = feed.lists().iter().enumerate().filter(|(_, it)| reads_all || access.is_public(&it.name));
    let (trouble, hide_file) = (health.ready().err(), feed.job.hide_file.as_ref().filter(|_| reads_all));
    let listing = json!({
        "lists": Value::from_iter(readable.map(describe)),
        "public_only": !reads_all,
        "takes_token": access.token.is_some(),
        "ready": trouble.is_none(),
        // It may name brokers, topics and other lists.
        "trouble": trouble.filter(|_| reads_all),
        // A line that is in force goes by its number, since its text names a hidden page.
        "hide_file": hide_file.map(|it| json!({ "problems": it.problems(), "unmatched_lines": it.unmatched_lines() })),
    });
    Ok(json_response(listing.to_string()))
}

/// As in the configuration, but for filters and hidden pages, which are nobody else's business.
fn settings(list: &List) -> Value {
    let engine::Settings { shape, rules, .. } = &list.engine;
    let (window, slide, time_zone) = match shape.windows {
        Windows::Sliding { length, slide } => (length.to_string(), Some(slide.to_string()), None),
        Windows::Calendar { unit, zone } => (name_in(&CALENDAR_UNITS, unit).into(), None, Some(zone.name())),
    };
    json!({
        "title": list.title,
        "window": window,
        "slide": slide,
        "time_zone": time_zone,
        "lateness": rules.lateness.to_string(),
        "early_every": rules.early_every.map(|every| every.to_string()),
        "top": rules.top,
        "rank_by": rules.rank_by.name(),
        "rankings": name_in(&RANKINGS, rules.rankings),
        "history": rules.history.map(|span| span.to_string()),
        "group_by": shape.group_by,
        "key": shape.key,
        "visitor_field": shape.visitor_field,
        "sum_field": shape.sum_field,
        "labels": rules.labels,
    })
}
