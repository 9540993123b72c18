//! The latest ranking and how it came about, in one answer that is small enough to poll.

use std::collections::HashMap;

use axum::body::Bytes;
use serde_json::{Value, json};

use super::history::History;
use super::ranking::{entries, entry_name};
use super::sieve::Sieve;
use crate::question::Declined;

const MAX_ENTRIES: usize = 100;
/// The newest windows, in which each entry's course is followed.
const FOLLOWED_WINDOWS: usize = 24;

pub fn render(history: &History, sieve: &Sieve<'_>) -> Result<Bytes, Declined> {
    let newest = history.latest().ok_or(Declined::NoWindowYet)?;
    let latest = sieve.shown(&newest, MAX_ENTRIES)?.0;
    let measure = latest["ranked_by"].as_str().filter(|measure| matches!(*measure, "visitors" | "sum"));
    let mut windows = Vec::new();
    for ranking in history.windows() {
        let mut window = json!({ "window_end": ranking.window_end.to_string() });
        if sieve.shows_counts() {
            window["views"] = ranking.views.into();
            window["on_time_views"] = history.on_time(ranking.window_end).map(|first| first.views).into();
        }
        if windows.len() < FOLLOWED_WINDOWS {
            let then = sieve.shown(ranking, MAX_ENTRIES)?.0;
            let then: HashMap<_, _> = entries(&then).map(|entry| (entry_name(entry), entry)).collect();
            let column = |field: &str| -> Value {
                entries(&latest).map(|entry| Some(then.get(&entry_name(entry))?[field].clone())).collect()
            };
            window["ranks"] = column("rank");
            if sieve.shows_counts() {
                window["values"] = column(measure.unwrap_or("views"));
            }
        }
        windows.push(window);
    }
    let sent_at = newest.sent.map(|sent| sent.to_string());
    Ok(json!({ "ranking": latest, "sent_at": sent_at, "windows": windows }).to_string().into())
}
