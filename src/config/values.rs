//! Parsers of the kinds of value that several settings take.

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime};
use chrono_tz::Tz;

use crate::clock::now;
use crate::engine::{Span, Timestamp};
use crate::service::StartFrom;

/// `None` for `off`. Clap would take a plain `Option` for a setting that may be left out.
pub type OrOff<T> = Option<T>;

pub fn positive_span(text: &str) -> Result<Span, String> {
    Some(text.parse()?).filter(|&span| span > Span::ZERO).ok_or_else(|| "must be longer than 0s".into())
}

/// A name that Kafka takes for a topic.
pub fn topic_name(name: &str) -> Result<String, String> {
    let is_legal = |character: char| character.is_ascii_alphanumeric() || "._-".contains(character);
    if (1..=249).contains(&name.len()) && name.chars().all(is_legal) && name != "." && name != ".." {
        return Ok(name.to_owned());
    }
    Err(format!("{name:?} is not a name of 1 to 249 letters, digits, dots, dashes and underscores"))
}

pub fn start_from(text: &str) -> Result<StartFrom, String> {
    match text.trim() {
        "earliest" => Ok(StartFrom::Earliest),
        "latest" => Ok(StartFrom::Latest),
        _ => moment(text).map(StartFrom::Time),
    }
}

/// A time, in UTC unless it has an offset; `now`; or a duration ago.
pub fn moment(text: &str) -> Result<Timestamp, String> {
    moment_in(text, Tz::UTC)
}

/// Likewise, but in `zone` unless it has an offset.
pub fn moment_in(text: &str, zone: Tz) -> Result<Timestamp, String> {
    moment_seen_from(text.trim(), now(), zone).ok_or_else(|| {
        format!("{text:?} is neither a time like 2025-01-31T12:00:00Z nor a duration ago like 2h")
    })
}

fn moment_seen_from(text: &str, now: Timestamp, zone: Tz) -> Option<Timestamp> {
    if text == "now" {
        return Some(now);
    }
    if let Ok(ago) = text.trim_end_matches("ago").parse::<Span>() {
        return Some((now - ago).max(Timestamp::EARLIEST));
    }
    let zoneless = text.trim_end_matches('Z').replace(' ', "T");
    let local = (zoneless.parse())
        .or_else(|_| NaiveDateTime::parse_from_str(&zoneless, "%Y-%m-%dT%H:%M"))
        .or_else(|_| text.parse().map(|day: NaiveDate| day.and_time(NaiveTime::MIN)));
    let time = match DateTime::parse_from_rfc3339(text) {
        Ok(time) => Timestamp(time.timestamp_millis()),
        Err(_) => Timestamp::of_local(local.ok()?, if text.ends_with('Z') { Tz::UTC } else { zone }),
    };
    (Timestamp::EARLIEST..=Timestamp::LATEST).contains(&time).then_some(time)
}
