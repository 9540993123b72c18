//! Instants and durations, in whole milliseconds.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;
use std::time::Duration;

use chrono::{DateTime, NaiveDateTime, SecondsFormat, TimeZone};
use chrono_tz::{GapInfo, Tz};
use serde::{Deserialize, Serialize};

/// Milliseconds since the Unix epoch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Timestamp(pub i64);

impl Timestamp {
    /// The earliest event time, 1970-01-01.
    pub const EARLIEST: Self = Self(0);
    /// The latest event time, the end of the year 9999.
    pub const LATEST: Self = Self(253_402_300_799_999);
    /// The watermark before any record. Far enough from `i64::MIN` for any `Span` to be subtracted.
    pub const BEFORE_ALL: Self = Self(i64::MIN / 4);
    /// The watermark at the end of the input.
    pub const AFTER_ALL: Self = Self(i64::MAX / 4);

    /// When clocks there first show this time. Where they skip it, that is the end of the gap.
    pub fn of_local(local: NaiveDateTime, zone: Tz) -> Self {
        let instant =
            zone.from_local_datetime(&local).earliest().or_else(|| GapInfo::new(&local, &zone)?.end);
        Self(instant.map_or(local.and_utc().timestamp_millis(), |instant| instant.timestamp_millis()))
    }

    /// The greatest multiple of `step` that is not after this instant.
    pub fn floor(self, step: Span) -> Self {
        Self(self.0 - self.0.rem_euclid(step.0))
    }

    /// Whether a watermark that moves here from `before` sets off a timer at a multiple of `every`.
    pub fn passes_multiple(self, before: Self, every: Span) -> bool {
        (self - Span(1)).floor(every) >= before
    }

    pub fn as_seconds(self) -> f64 {
        self.0 as f64 / 1000.0
    }
}

/// RFC 3339 in UTC, with milliseconds.
impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match DateTime::from_timestamp_millis(self.0) {
            Some(time) => f.write_str(&time.to_rfc3339_opts(SecondsFormat::Millis, true)),
            None => f.write_str("none"),
        }
    }
}

/// A length of time in milliseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Span(pub i64);

impl Span {
    pub const ZERO: Self = Self(0);
    /// The longest duration that a setting may have: 100 years.
    pub const LONGEST: Self = Self::seconds(36_525 * 86_400);

    pub const fn seconds(seconds: i64) -> Self {
        Self(seconds * 1000)
    }

    pub fn as_duration(self) -> Duration {
        Duration::from_millis(self.0.max(0) as u64)
    }
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let fault = match humantime::parse_duration(text) {
            _ if text.parse::<f64>().is_ok() => "has no unit; write a duration like 250ms, 5s, 10m or 1d",
            Err(_) => "is not a duration like 250ms, 5s, 10m or 1d",
            Ok(duration) if duration.subsec_nanos() % 1_000_000 != 0 => "is finer than a millisecond",
            Ok(duration) if duration > Self::LONGEST.as_duration() => "is longer than 100 years",
            Ok(duration) => return Ok(Self(duration.as_millis() as i64)),
        };
        Err(format!("{text:?} {fault}"))
    }
}

/// In the largest unit that divides it, as a setting would spell it.
impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = [(86_400_000, "d"), (3_600_000, "h"), (60_000, "m"), (1000, "s")];
        match units.iter().find(|(millis, _)| self.0 % millis == 0) {
            _ if self.0 == 0 => f.write_str("0s"),
            Some((millis, unit)) => write!(f, "{}{unit}", self.0 / millis),
            None => write!(f, "{}ms", self.0),
        }
    }
}

impl Add<Span> for Timestamp {
    type Output = Self;

    fn add(self, span: Span) -> Self {
        Self(self.0.saturating_add(span.0))
    }
}

impl Sub<Span> for Timestamp {
    type Output = Self;

    fn sub(self, span: Span) -> Self {
        Self(self.0.saturating_sub(span.0))
    }
}

impl Sub for Timestamp {
    type Output = Span;

    fn sub(self, earlier: Self) -> Span {
        Span(self.0.saturating_sub(earlier.0))
    }
}
