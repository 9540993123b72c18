//! Window arithmetic. Windows are numbered in time order, so a record's windows are one run of numbers.

use std::fmt;
use std::ops::{Add, Sub};

use chrono::{DateTime, Datelike, NaiveDate};
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

use super::time::{Span, Timestamp};
use crate::named_enum::named_enum;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "i64")]
pub struct WindowId(pub i64);

impl WindowId {
    pub const BEFORE_ALL: Self = Self(i64::MIN / 2);
    pub const AFTER_ALL: Self = Self(i64::MAX / 2);
}

impl Default for WindowId {
    fn default() -> Self {
        Self::BEFORE_ALL
    }
}

impl TryFrom<i64> for WindowId {
    type Error = &'static str;

    fn try_from(number: i64) -> Result<Self, Self::Error> {
        let exists = (Self::BEFORE_ALL.0..=Self::AFTER_ALL.0).contains(&number);
        exists.then_some(Self(number)).ok_or("no such window")
    }
}

impl Add<i64> for WindowId {
    type Output = Self;

    fn add(self, windows: i64) -> Self {
        Self(self.0 + windows)
    }
}

impl Sub<i64> for WindowId {
    type Output = Self;

    fn sub(self, windows: i64) -> Self {
        Self(self.0 - windows)
    }
}

/// Consecutive windows, both ends included. Empty when `first > last`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Run {
    pub first: WindowId,
    pub last: WindowId,
}

impl Run {
    pub const ALL: Self = Self { first: WindowId::BEFORE_ALL, last: WindowId::AFTER_ALL };

    pub fn is_empty(self) -> bool {
        self.first > self.last
    }

    /// The part from `window` on.
    pub fn from(self, window: WindowId) -> Self {
        Self { first: self.first.max(window), ..self }
    }

    /// The part up to and including `window`.
    pub fn through(self, window: WindowId) -> Self {
        Self { last: self.last.min(window), ..self }
    }

    pub fn windows(self) -> impl DoubleEndedIterator<Item = WindowId> {
        (self.first.0..=self.last.0).map(WindowId)
    }

    pub fn later_by(self, windows: i64) -> Self {
        Self { first: self.first + windows, last: self.last + windows }
    }
}

named_enum! {
    pub enum CalendarUnit {
        Day = "day",
        /// From Monday, as in ISO 8601.
        Week = "week",
        Month = "month",
    }
}

/// The windows' shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Windows {
    /// Window `n` is `[n * slide, n * slide + length)`, with `0 < slide <= length`.
    Sliding { length: Span, slide: Span },
    /// Each window starts at a local midnight and ends where the next one starts.
    Calendar { unit: CalendarUnit, zone: Tz },
}

impl Windows {
    /// In which people read them.
    pub fn zone(&self) -> Tz {
        if let Self::Calendar { zone, .. } = *self { zone } else { Tz::UTC }
    }

    pub fn start(&self, window: WindowId) -> Timestamp {
        match *self {
            Self::Sliding { slide, .. } => Timestamp(window.0.saturating_mul(slide.0)),
            Self::Calendar { unit, zone } => match unit.first_day(window) {
                Some(day) => Timestamp::of_local(day.into(), zone),
                None if window.0 < 0 => Timestamp::BEFORE_ALL,
                None => Timestamp::AFTER_ALL,
            },
        }
    }

    pub fn end(&self, window: WindowId) -> Timestamp {
        match *self {
            Self::Sliding { length, .. } => self.start(window) + length,
            Self::Calendar { .. } => self.start(window + 1),
        }
    }

    /// The newest window that starts at or before `time`.
    pub fn last_started(&self, time: Timestamp) -> WindowId {
        match *self {
            Self::Sliding { slide, .. } => WindowId(time.0.div_euclid(slide.0)),
            Self::Calendar { unit, zone } => {
                // Beyond these bounds there are no events, and soon no dates either.
                let time = time.clamp(Timestamp::EARLIEST - Span::LONGEST, Timestamp::LATEST + Span::LONGEST);
                let local = DateTime::from_timestamp_millis(time.0).unwrap_or_default().with_timezone(&zone);
                let window = unit.number(local.date_naive());
                // A clock set back across midnight shows the old date again, inside the new window.
                if self.start(window + 1) <= time { window + 1 } else { window }
            }
        }
    }

    /// The newest window that ends at or before `time`.
    pub fn last_ended(&self, time: Timestamp) -> WindowId {
        match *self {
            Self::Sliding { length, .. } => self.last_started(time - length),
            Self::Calendar { .. } => self.last_started(time) - 1,
        }
    }

    pub fn containing(&self, time: Timestamp) -> Run {
        Run { first: self.last_ended(time) + 1, last: self.last_started(time) }
    }

    /// The oldest window that ends after `time` and that history keeps: one that is the first to end in its minute.
    pub fn first_kept_after(&self, time: Timestamp) -> WindowId {
        let (minute, last) = (Span::seconds(60), self.last_ended(time));
        self.last_ended(self.end(last).floor(minute) + minute - Span(1)) + 1
    }

    /// The slice around `time`: the stretch in which every instant is in the same windows.
    pub fn slice(&self, time: Timestamp) -> Slice {
        let run = self.containing(time);
        let start = self.start(run.last).max(self.end(run.first - 1));
        let end = self.start(run.last + 1).min(self.end(run.first));
        Slice { start, end, run }
    }

    /// The most windows that hold one record. Where the slide divides the length, also the distance
    /// to the window one full length earlier.
    pub fn per_record(&self) -> i64 {
        match *self {
            Self::Sliding { length, slide } => (length.0 + slide.0 - 1) / slide.0,
            Self::Calendar { .. } => 1,
        }
    }
}

/// As flags. Stored state is tied to this text, so it must never change.
impl fmt::Display for Windows {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sliding { length, slide } => write!(f, "--window {length} --slide {slide}"),
            Self::Calendar { unit, zone } => write!(f, "--window {} --time-zone {zone}", unit.name()),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Slice {
    pub start: Timestamp,
    pub end: Timestamp,
    pub run: Run,
}

impl Slice {
    pub fn contains(&self, time: Timestamp) -> bool {
        self.start <= time && time < self.end
    }
}

impl CalendarUnit {
    fn number(self, day: NaiveDate) -> WindowId {
        // Day 1 of the common era is a Monday.
        let days = i64::from(day.num_days_from_ce()) - 1;
        WindowId(match self {
            Self::Day => days,
            Self::Week => days.div_euclid(7),
            Self::Month => i64::from(day.year()) * 12 + i64::from(day.month0()),
        })
    }

    fn first_day(self, window: WindowId) -> Option<NaiveDate> {
        let number = i32::try_from(window.0).ok()?;
        match self {
            Self::Day => NaiveDate::from_num_days_from_ce_opt(number.checked_add(1)?),
            Self::Week => NaiveDate::from_num_days_from_ce_opt(number.checked_mul(7)?.checked_add(1)?),
            Self::Month => {
                NaiveDate::from_ymd_opt(number.div_euclid(12), number.rem_euclid(12) as u32 + 1, 1)
            }
        }
    }
}
