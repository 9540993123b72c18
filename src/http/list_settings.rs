//! A list's settings, as `/api/v1/lists` shows them.

use serde_json::{Value, json};

use crate::engine::{self, CalendarUnit, Rankings, Windows};
use crate::service::List;

/// As in the configuration, but for filters and hidden pages, which are nobody else's business.
pub fn describe(list: &List) -> Value {
    let engine::Settings { shape, rules, .. } = &list.engine;
    let (window, slide, time_zone) = match shape.windows {
        Windows::Sliding { length, slide } => (length.to_string(), Some(slide.to_string()), None),
        Windows::Calendar { unit, zone } => (calendar_name(unit).into(), None, Some(zone.name())),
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
        "rankings": rankings_name(rules.rankings),
        "history": rules.history.map(|span| span.to_string()),
        "group_by": shape.group_by,
        "key": shape.key,
        "visitor_field": shape.visitor_field,
        "sum_field": shape.sum_field,
        "labels": rules.labels,
    })
}

fn rankings_name(rankings: Rankings) -> &'static str {
    match rankings {
        Rankings::All => "all",
        Rankings::Latest => "latest",
        Rankings::Final => "final",
        Rankings::AllAndFinal => "all,final",
        Rankings::LatestAndFinal => "latest,final",
    }
}

fn calendar_name(unit: CalendarUnit) -> &'static str {
    match unit {
        CalendarUnit::Day => "day",
        CalendarUnit::Week => "week",
        CalendarUnit::Month => "month",
    }
}
