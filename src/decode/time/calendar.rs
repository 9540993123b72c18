//! Times as dates and clock readings, in the spellings that servers, languages and databases print.

use chrono::{NaiveDate, NaiveDateTime};

use crate::decode::fault::Fault;
use crate::decode::text::starts_like;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

pub struct WallTime {
    pub local: NaiveDateTime,
    /// Seconds east of UTC.
    pub offset: Option<i32>,
    /// Only the numbers told the day from the month, as in `25/03/2024`.
    pub is_order_guessed: bool,
}

impl WallTime {
    pub fn new(local: NaiveDateTime, offset: Option<i32>) -> Self {
        Self { local, offset, is_order_guessed: false }
    }
}

/// With `in_log`, `05/03/2024:10:00:01` is the plain log format, which has the day first.
pub fn parse(text: &[u8], in_log: bool) -> Result<WallTime, Fault> {
    let mut cursor = Cursor { rest: text, in_log, unordered: None };
    match (cursor.wall_time(), cursor.unordered) {
        (Some(_), Some((first, second))) if first <= 12 && second <= 12 && first != second => {
            Err(Fault::AmbiguousDate)
        }
        (Some(time), unordered) => Ok(WallTime { is_order_guessed: unordered.is_some(), ..time }),
        (None, _) if is_partial(text) => Err(Fault::PartialTime),
        (None, _) => Err(Fault::UnknownTime),
    }
}

/// A date alone, a time of day alone, or syslog's time without a year. No `--time-format` can read those.
fn is_partial(text: &[u8]) -> bool {
    let mut cursor = Cursor { rest: text, in_log: false, unordered: None };
    let ends_after_date = cursor.date().is_some() && cursor.rest.is_empty();
    let is_syslog = text.len() == "Mar 15 10:00:01".len() && starts_like(text, b"aaa ");
    ends_after_date || is_syslog || (starts_like(text, b"00:00") && text.len() <= "10:00:01.000000".len())
}

/// `20240305100001`, which as a number would be centuries away.
pub fn compact(text: &[u8]) -> Option<WallTime> {
    if text.len() != 14 || !text.starts_with(b"20") {
        return None;
    }
    let local = NaiveDateTime::parse_from_str(std::str::from_utf8(text).ok()?, "%Y%m%d%H%M%S").ok()?;
    Some(WallTime::new(local, None))
}

struct Cursor<'a> {
    rest: &'a [u8],
    in_log: bool,
    /// The numbers of a date that does not say which is the day.
    unordered: Option<(u32, u32)>,
}

impl Cursor<'_> {
    fn wall_time(&mut self) -> Option<WallTime> {
        if self.rest.first()?.is_ascii_alphabetic() && self.name(&WEEKDAYS).is_some() {
            self.skip(b", ");
        }
        let (year, month, day) = self.date()?;
        self.skip(b"Tt :_,@")?;
        let (hour, minute, second, milli) = self.clock()?;
        let mut offset = self.zone()?;
        let year = match year {
            Some(year) => year,
            // As in `Tue Mar  5 10:00:01 UTC 2024`.
            None => {
                let year = self.number(4, 4)?;
                offset = offset.or(self.zone()?);
                year
            }
        };
        let date = NaiveDate::from_ymd_opt(year as i32, month, day)?;
        // A leap second counts as the second before it.
        let local = date.and_hms_milli_opt(hour, minute, second - u32::from(second == 60), milli)?;
        // After an offset, Go, Java and JavaScript add the zone's name.
        let named = offset.is_some() && matches!(self.rest, [b'A'..=b'Z' | b'(' | b'[' | b'+' | b'-', ..]);
        (self.rest.is_empty() || named).then_some(WallTime::new(local, offset))
    }

    /// Year, month and day. The year may follow the clock.
    fn date(&mut self) -> Option<(Option<u32>, u32, u32)> {
        if self.rest.first()?.is_ascii_alphabetic() {
            let month = self.name(&MONTHS)?;
            self.skip(b" .")?;
            let day = self.number(1, 2)?;
            let before = self.rest;
            let year = self.skip(b", ").and_then(|()| self.number(4, 4));
            if year.is_none() {
                self.rest = before;
            }
            return Some((year, month, day));
        }
        if let Some(year) = self.number(4, 4) {
            let Some(separator) = self.one_of(b"-/.") else {
                return Some((Some(year), self.number(2, 2)?, self.number(2, 2)?));
            };
            let month = self.number(1, 2).or_else(|| self.name(&MONTHS))?;
            self.one_of(&[separator])?;
            return Some((Some(year), month, self.number(1, 2)?));
        }
        let first = self.number(1, 2)?;
        let separator = self.one_of(b"/-. ")?;
        let month_name = self.name(&MONTHS);
        let second = month_name.or_else(|| self.number(1, 2))?;
        self.one_of(&[separator])?;
        let year = Some(self.number(4, 4)?);
        // Dates with dots have the day first wherever they are used.
        if month_name.is_some() || separator == b'.' || (self.in_log && self.rest.starts_with(b":")) {
            return Some((year, second, first));
        }
        self.unordered = Some((first, second));
        Some(if first > 12 { (year, second, first) } else { (year, first, second) })
    }

    fn clock(&mut self) -> Option<(u32, u32, u32, u32)> {
        let mut hour = self.number(1, 2)?;
        let (minute, second) = match self.one_of(b":") {
            Some(_) => (self.number(2, 2)?, self.one_of(b":").map_or(Some(0), |_| self.number(2, 2))?),
            None => (self.number(2, 2)?, self.number(2, 2)?),
        };
        let mut milli = 0;
        if self.one_of(b".,").is_some() {
            let length = self.rest.len();
            milli = self.number(1, 3)? * 10_u32.pow((3 + self.rest.len() - length) as u32);
            self.skip(b"0123456789");
        }
        self.skip(b" ");
        if let [half @ (b'A' | b'a' | b'P' | b'p'), b'M' | b'm', rest @ ..] = self.rest {
            (1..=12).contains(&hour).then_some(())?;
            hour = hour % 12 + if half.eq_ignore_ascii_case(&b'p') { 12 } else { 0 };
            self.rest = rest;
        }
        Some((hour, minute, second, milli))
    }

    /// `Some(None)` where there is no zone. Abbreviations such as CST have several meanings and are not read.
    fn zone(&mut self) -> Option<Option<i32>> {
        self.skip(b" ");
        let mut offset = None;
        if let [b'Z' | b'z', rest @ ..] | [b'U', b'T', b'C', rest @ ..] | [b'G', b'M', b'T', rest @ ..] =
            self.rest
        {
            (self.rest, offset) = (rest, Some(0));
        }
        if let Some(sign) = self.one_of(b"+-") {
            let hours = self.number(1, 2).filter(|&hours| hours < 24)?;
            let minutes = match self.one_of(b":") {
                Some(_) => self.number(2, 2)?,
                None => self.number(2, 2).unwrap_or(0),
            };
            let seconds = (minutes < 60).then_some((hours * 60 + minutes) as i32 * 60)?;
            offset = Some(if sign == b'-' { -seconds } else { seconds });
        }
        self.skip(b" ");
        Some(offset)
    }

    /// From `min` to `max` digits. Like the others below, it consumes nothing if it fails.
    #[inline(always)]
    fn number(&mut self, min: usize, max: usize) -> Option<u32> {
        let (mut length, mut number) = (0, 0);
        while let Some(digit) = self.rest.get(length).filter(|byte| length < max && byte.is_ascii_digit()) {
            number = number * 10 + u32::from(digit - b'0');
            length += 1;
        }
        (length >= min).then(|| {
            self.rest = &self.rest[length..];
            number
        })
    }

    /// The number, from 1, of a name that is given in full or by at least three letters.
    fn name(&mut self, names: &[&str]) -> Option<u32> {
        let length = self.rest.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
        let (word, rest) = self.rest.split_at(length);
        let first = word.get(..3)?[0].to_ascii_lowercase();
        let index = names.iter().map(|name| name.as_bytes()).position(|name| {
            name[0] == first && name.get(..length).is_some_and(|name| name.eq_ignore_ascii_case(word))
        })?;
        self.rest = rest;
        Some(index as u32 + 1)
    }

    #[inline(always)]
    fn one_of(&mut self, bytes: &[u8]) -> Option<u8> {
        let (&first, rest) = self.rest.split_first()?;
        #[expect(clippy::manual_contains, reason = "`contains` calls memchr, which is slow for so few bytes")]
        bytes.iter().any(|&byte| byte == first).then(|| {
            self.rest = rest;
            first
        })
    }

    /// At least one of `bytes`.
    #[inline(always)]
    fn skip(&mut self, bytes: &[u8]) -> Option<()> {
        self.one_of(bytes)?;
        while self.one_of(bytes).is_some() {}
        Some(())
    }
}
