//! Parsers of the kinds of value that several settings take.

use std::fmt::Display;
use std::ops::RangeInclusive;

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime};
use chrono_tz::{TZ_VARIANTS, Tz};

use crate::clock::now;
use crate::decode::Chosen;
use crate::engine::{Span, Timestamp};
use crate::service::StartFrom;
use crate::view::Field;

/// `None` for `off`. Clap would take a plain `Option` for a setting that may be left out.
pub type OrOff<T> = Option<T>;

pub fn positive_span(text: &str) -> Result<Span, String> {
    Some(text.parse()?).filter(|&span| span > Span::ZERO).ok_or_else(|| "must be longer than 0s".into())
}

/// Takes `2_000_000` too, and `2e+06`, which is how Helm writes large numbers.
pub fn number<T>(range: RangeInclusive<T>) -> impl Fn(&str) -> Result<T, String> + Clone
where
    T: Copy + Display + PartialOrd + TryFrom<u64>,
{
    move |text| {
        let (digits, (least, most)) = (text.trim().replace('_', ""), range.clone().into_inner());
        let is_exact = |number: &f64| number.fract() == 0.0 && (0.0..9e15).contains(number);
        let number = digits.parse().ok().or_else(|| Some(digits.parse().ok().filter(is_exact)? as u64));
        let number = number.and_then(|number| number.try_into().ok()).filter(|number| range.contains(number));
        number.ok_or_else(|| format!("{text:?} is not a whole number from {least} to {most}"))
    }
}

pub fn one_of<T: Copy, const N: usize>(
    choices: [(&str, T); N],
) -> impl Fn(&str) -> Result<T, String> + Clone {
    move |text| match choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text.trim())) {
        Some(&(_, value)) => Ok(value),
        None => Err(format!("{text:?} is not one of {}", choices.map(|(name, _)| name).join(", "))),
    }
}

/// The reverse of `one_of`.
pub fn name_in<T: PartialEq>(choices: &[(&'static str, T)], value: T) -> &'static str {
    choices.iter().find(|(_, choice)| *choice == value).expect("every value has a name").0
}

/// For the parts of a value with commas.
pub fn trimmed(text: &str) -> Result<String, String> {
    Ok(text.trim().to_owned())
}

/// It may have alternatives, but nothing derived: the URL and the time are what the rest is derived from.
pub fn field_path(text: &str) -> Result<String, String> {
    Field::parse(text).map(|field| field.as_str().to_owned())
}

/// Such a field, or the setting's word for none.
pub fn field_or(none: &'static str) -> impl Fn(&str) -> Result<Chosen, String> + Clone {
    move |text| field_path(text).map(|name| if name == none { Chosen::NoField } else { Chosen::Field(name) })
}

/// A name that Kafka takes for a topic.
pub fn topic_name(name: &str) -> Result<String, String> {
    let is_legal = |character: char| character.is_ascii_alphanumeric() || "._-".contains(character);
    if (1..=249).contains(&name.len()) && name.chars().all(is_legal) && name != "." && name != ".." {
        return Ok(name.to_owned());
    }
    Err(format!("{name:?} is not a name of 1 to 249 letters, digits, dots, dashes and underscores"))
}

pub fn time_zone(name: &str) -> Result<Tz, String> {
    let wanted = name.trim().to_lowercase();
    // People leave out the continent, so the city alone is compared too.
    let distance = |zone: &&Tz| {
        let known = zone.name().to_lowercase();
        let city = known.rsplit('/').next().unwrap_or_default();
        (strsim::levenshtein(&wanted, &known).min(strsim::levenshtein(&wanted, city) + 1), known.len())
    };
    match TZ_VARIANTS.iter().min_by_key(distance) {
        Some(zone) if distance(&zone).0 == 0 => Ok(*zone),
        Some(zone) if distance(&zone).0 <= 2 && wanted.len() > 4 && !wanted.contains(['+', '-']) => {
            Err(format!("{name:?} is not a time zone; did you mean {zone}?"))
        }
        _ => Err(format!("{name:?} is not an IANA time zone name such as Europe/Berlin")),
    }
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
