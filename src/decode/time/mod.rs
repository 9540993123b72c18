//! Text to an instant.

mod calendar;
mod epoch;
mod recent;

use std::str::FromStr;

use chrono::format::{Item, Parsed, StrftimeItems};
use chrono::{DateTime, NaiveDateTime, Offset, TimeDelta, TimeZone};
use chrono_tz::Tz;

use self::calendar::WallTime;
use self::epoch::Unit;
use self::recent::Recent;
use super::fault::{Fault, Result};
use super::layout::Layout;
use crate::engine::Timestamp;

#[derive(Clone, Debug)]
pub enum TimeFormat {
    Detected,
    Epoch(Unit),
    Pattern(Vec<Item<'static>>),
}

impl FromStr for TimeFormat {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // A pattern must be able to read back what it prints.
        let (items, mut example) =
            (StrftimeItems::new(text).parse_to_owned().unwrap_or_default(), String::new());
        let is_printed = DateTime::UNIX_EPOCH.format_with_items(items.iter()).write_to(&mut example).is_ok();
        match text {
            "auto" => Ok(Self::Detected),
            _ if let Some(&(_, unit)) = epoch::UNITS.iter().find(|it| it.0 == text) => Ok(Self::Epoch(unit)),
            _ if is_printed && by_pattern(example.as_bytes(), &items).is_some() => Ok(Self::Pattern(items)),
            _ => Err(format!(
                "{text:?} is not auto, epoch-s, epoch-ms, epoch-us, epoch-ns or a strftime pattern with a full \
                 date and a time of day, such as '%d/%m/%Y %H:%M:%S'"
            )),
        }
    }
}

fn by_pattern(text: &[u8], items: &[Item<'static>]) -> Option<WallTime> {
    let mut parsed = Parsed::new();
    chrono::format::parse(&mut parsed, std::str::from_utf8(text).ok()?, items.iter()).ok()?;
    let offset = parsed.offset().or(parsed.timestamp().map(|_| 0));
    let local = parsed.to_naive_datetime_with_offset(offset.unwrap_or(0)).ok()?;
    Some(WallTime { local, offset, unordered: None })
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct EventTime {
    pub instant: Timestamp,
    /// It had no zone and none was set, so it was taken as UTC.
    pub is_zoneless: bool,
    /// It is zoneless, and as far from its Kafka timestamp as some zone is from UTC.
    pub is_shifted: bool,
    /// The Kafka timestamp stands in for a time beyond `--max-skew`.
    pub is_skewed: bool,
    /// Only a day past the 12th, or one equal to the month, made its date readable.
    pub is_order_guessed: bool,
}

impl EventTime {
    pub fn exact(millis: i64) -> Self {
        Self { instant: Timestamp(millis), ..Self::default() }
    }
}

/// What it reads may be outside the range of event times.
pub struct TimeParser {
    format: TimeFormat,
    zone: Option<Tz>,
    last: Option<(Layout, EventTime)>,
    recent: Recent,
}

impl TimeParser {
    pub fn new(format: TimeFormat, zone: Option<Tz>) -> Self {
        Self { format, zone, last: None, recent: Recent::default() }
    }

    #[inline(always)]
    pub fn parse(&mut self, text: &[u8], layout: Layout) -> Result<EventTime> {
        if let (TimeFormat::Detected, Some(millis)) = (&self.format, epoch::thirteen_digits(text)) {
            return Ok(EventTime::exact(millis));
        }
        if let Some((last_layout, time)) = self.last
            && last_layout == layout
            && let Some(later) = self.recent.millis_until(text)
        {
            return Ok(EventTime { instant: Timestamp(time.instant.0 + later), ..time });
        }
        self.parse_and_remember(text, layout)
    }

    #[inline(never)]
    fn parse_and_remember(&mut self, text: &[u8], layout: Layout) -> Result<EventTime> {
        let time = self.parse_afresh(text.trim_ascii(), layout)?;
        self.last = Some((layout, time));
        self.recent.set(text, !matches!(self.format, TimeFormat::Detected));
        Ok(time)
    }

    fn parse_afresh(&self, text: &[u8], layout: Layout) -> Result<EventTime> {
        let wall = match &self.format {
            TimeFormat::Epoch(unit) => {
                return epoch::parse(text, Some(*unit)).map(EventTime::exact).ok_or(Fault::UnknownTime);
            }
            TimeFormat::Pattern(items) => by_pattern(text, items).ok_or(Fault::UnknownTime)?,
            TimeFormat::Detected => {
                let text = text.strip_prefix(b"[").and_then(|text| text.strip_suffix(b"]")).unwrap_or(text);
                // As numbers, `20240305` would be in 1970, `202403051000` in 1976, and with seconds centuries away.
                let digits = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
                let is_compact = matches!(digits, 8 | 12 | 14) && text.starts_with(b"20");
                // Read as seconds, a spreadsheet's day numbers of 1982 to 2091 would all fall on one day of 1970.
                // Its `1.70963E+12` is hours off.
                let is_spoilt = |millis| {
                    matches!(millis, 30_000_000..70_000_000) || (text.len() < 14 && text.contains(&b'+'))
                };
                match epoch::parse(text, None).filter(|_| !is_compact) {
                    Some(millis) if layout.is_delimited() && is_spoilt(millis) => {
                        return Err(Fault::SpreadsheetDate);
                    }
                    Some(millis) => return Ok(EventTime::exact(millis)),
                    // Browsers and Java put a no-break space before `AM`.
                    _ if !text.is_ascii() => {
                        let spaced = String::from_utf8_lossy(text).replace(char::is_whitespace, " ");
                        calendar::parse(spaced.as_bytes(), false)?
                    }
                    _ => calendar::parse(text, layout.is_positional())?,
                }
            }
        };
        let offset = wall.offset.or(layout.is_utc().then_some(0));
        let offset = offset.or_else(|| self.zone.map(|zone| offset_at(wall.local, zone)));
        let millis = wall.local.and_utc().timestamp_millis() - i64::from(offset.unwrap_or(0)) * 1000;
        let (is_zoneless, is_order_guessed) = (offset.is_none(), wall.unordered.is_some());
        Ok(EventTime { is_zoneless, is_order_guessed, ..EventTime::exact(millis) })
    }
}

/// Where clocks change, a time that occurs twice or never has the offset from before the change.
fn offset_at(local: NaiveDateTime, zone: Tz) -> i32 {
    let day_before = || local.checked_sub_signed(TimeDelta::days(1)).unwrap_or(local);
    let offset = zone.offset_from_local_datetime(&local).earliest();
    offset.unwrap_or_else(|| zone.offset_from_utc_datetime(&day_before())).fix().local_minus_utc()
}
