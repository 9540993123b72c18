//! Times as dates and clock readings, in the spellings that servers, languages and databases print.
//!
//! A list of `chrono` patterns, or a regular expression, would take several times as long for each.

use chrono::{Month, NaiveDate, NaiveDateTime, NaiveTime, Weekday};

use crate::decode::fault::{Fault, Result};
use crate::decode::text::{is_digits, starts_like};

#[derive(Default)]
pub struct WallTime {
    pub local: NaiveDateTime,
    /// Seconds east of UTC.
    pub offset: Option<i32>,
    /// The first two numbers of a date that does not say which is the day, as in `25/03/2024`.
    pub unordered: Option<[u32; 2]>,
}

/// With `in_log`, `05/03/2024:10:00:01` is the plain log format, which has the day first.
pub fn parse(text: &[u8], in_log: bool) -> Result<WallTime> {
    let is_syslog = text.len() == "Mar 15 10:00:01".len() && starts_like(text, b"aaa ");
    let is_clock = text.len() <= "10:00:01.000000".len() && starts_like(text, b"00:00");
    let (mut cursor, mut time) = (Cursor(text), WallTime::default());
    let date = cursor.date(in_log, &mut time.unordered);
    // No `--time-format` can read those.
    let is_partial = is_syslog || is_clock || (date.is_some() && cursor.0.is_empty());
    let read = date.and_then(|date| cursor.after_date(date));
    (time.local, time.offset) =
        read.ok_or(if is_partial { Fault::PartialTime } else { Fault::UnknownTime })?;
    match time.unordered {
        Some([first @ ..=12, second @ ..=12]) if first != second => Err(Fault::AmbiguousDate),
        _ => Ok(time),
    }
}

/// Year, month and day. The year may follow the clock.
type Date = (Option<u32>, u32, u32);

/// What is left to read.
#[derive(Clone, Copy)]
struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn date(&mut self, in_log: bool, unordered: &mut Option<[u32; 2]>) -> Option<Date> {
        let (word, rest) = self.word()?;
        if word.get(..3).is_some_and(|start| start.parse::<Weekday>().is_ok()) {
            self.0 = rest;
            self.skip(b", ");
        }
        if let Some(year) = self.number(4, 4) {
            let Some(separator) = self.one_of(b"-/.") else {
                return Some((Some(year), self.number(2, 2)?, self.number(2, 2)?));
            };
            let month = self.number(1, 2).or_else(|| self.month())?;
            return Some((Some(year), month, self.one_of(&[separator]).and(self.number(1, 2))?));
        }
        if let Some(month) = self.month() {
            let (day, mut ahead) = (self.skip(b" .").and(self.number(1, 2))?, *self);
            return Some((ahead.skip(b", ").and(ahead.number(4, 4)).inspect(|_| *self = ahead), month, day));
        }
        let (first, separator, name) = (self.number(1, 2)?, self.one_of(b"/-. ")?, self.month());
        let second = name.or_else(|| self.number(1, 2))?;
        let year = Some(self.one_of(&[separator]).and(self.number(4, 4))?);
        // Dates with dots have the day first wherever they are used.
        let is_day_first = name.is_some() || separator == b'.' || (in_log && self.0.starts_with(b":"));
        *unordered = (!is_day_first).then_some([first, second]);
        Some(if is_day_first || first > 12 { (year, second, first) } else { (year, first, second) })
    }

    fn after_date(&mut self, (year, month, day): Date) -> Option<(NaiveDateTime, Option<i32>)> {
        // Only `202403051000` and `20240305100001` have nothing before their clock.
        (self.skip(b"Tt :_,@").is_some() || (is_digits(self.0) && matches!(self.0.len(), 4 | 6)))
            .then_some(())?;
        let (clock, offset) = (self.clock()?, self.zone()?);
        let (year, offset) = match year {
            Some(year) => (year, offset),
            // As in `Tue Mar  5 10:00:01 UTC 2024`.
            None => (self.number(4, 4)?, offset.or(self.zone()?)),
        };
        // After an offset, Go, Java and JavaScript add the zone's name.
        let is_named = offset.is_some() && matches!(self.0, [b'A'..=b'Z' | b'(' | b'[' | b'+' | b'-', ..]);
        let date = NaiveDate::from_ymd_opt(year as i32, month, day)?;
        (self.0.is_empty() || is_named).then_some((date.and_time(clock), offset))
    }

    fn clock(&mut self) -> Option<NaiveTime> {
        let (mut hour, has_colons, minute) =
            (self.number(1, 2)?, self.one_of(b":").is_some(), self.number(2, 2)?);
        let has_second = if has_colons { self.one_of(b":").is_some() } else { starts_like(self.0, b"0") };
        let second = if has_second { self.number(2, 2)? } else { 0 };
        let mut milli = 0;
        if self.one_of(b".,").is_some() {
            let length = self.0.len();
            milli = self.number(1, 3)? * 10_u32.pow((3 + self.0.len() - length) as u32);
            self.skip(b"0123456789");
        }
        self.skip(b" ");
        if let [half @ (b'A' | b'a' | b'P' | b'p'), b'M' | b'm', rest @ ..] = self.0 {
            (1..=12).contains(&hour).then_some(())?;
            (self.0, hour) = (rest, hour % 12 + if half.eq_ignore_ascii_case(&b'p') { 12 } else { 0 });
        }
        // A leap second counts as the second before it.
        NaiveTime::from_hms_milli_opt(hour, minute, second - u32::from(second == 60), milli)
    }

    /// `Some(None)` where there is no zone. Abbreviations such as CST have several meanings and are not read.
    fn zone(&mut self) -> Option<Option<i32>> {
        self.skip(b" ");
        let mut offset = None;
        if let [b'Z' | b'z', rest @ ..] | [b'U', b'T', b'C', rest @ ..] | [b'G', b'M', b'T', rest @ ..] =
            self.0
        {
            (self.0, offset) = (rest, Some(0));
        }
        if let Some(sign) = self.one_of(b"+-") {
            let (hours, has_colon) =
                (self.number(1, 2).filter(|&hours| hours < 24)?, self.one_of(b":").is_some());
            let minutes = self.number(2, 2).or((!has_colon).then_some(0)).filter(|&minutes| minutes < 60)?;
            offset = Some((hours * 60 + minutes) as i32 * if sign == b'-' { -60 } else { 60 });
        }
        self.skip(b" ");
        Some(offset)
    }

    /// From `min` to `max` digits. Like the others below, it consumes nothing if it fails.
    #[inline(always)]
    fn number(&mut self, min: usize, max: usize) -> Option<u32> {
        let length = self.0.iter().take(max).take_while(|byte| byte.is_ascii_digit()).count();
        let digits = (length >= min).then(|| self.0.split_off(..length))??;
        Some(digits.iter().fold(0, |number, digit| number * 10 + u32::from(digit - b'0')))
    }

    fn month(&mut self) -> Option<u32> {
        let (word, rest) = self.word()?;
        let month: Month = word.get(..3)?.parse().ok()?;
        // Some write `Sept`. But `marraskuu` is not March.
        let is_english = month.name().get(..word.len())?.eq_ignore_ascii_case(word);
        is_english.then(|| month.number_from_month()).inspect(|_| self.0 = rest)
    }

    fn word(self) -> Option<(&'a str, &'a [u8])> {
        let (word, rest) =
            self.0.split_at(self.0.iter().take_while(|byte| byte.is_ascii_alphabetic()).count());
        Some((str::from_utf8(word).ok()?, rest))
    }

    #[inline(always)]
    fn one_of(&mut self, bytes: &[u8]) -> Option<u8> {
        let (first, rest) = self.0.split_first()?;
        bytes.iter().copied().find(|byte| byte == first).inspect(|_| self.0 = rest)
    }

    /// At least one of `bytes`.
    #[inline(always)]
    fn skip(&mut self, bytes: &[u8]) -> Option<u8> {
        std::iter::from_fn(|| self.one_of(bytes)).last()
    }
}
