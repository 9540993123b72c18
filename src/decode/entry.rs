//! Reads the URL and the time out of a record's fields.

use memchr::memchr;

use super::escape::each_byte;
use super::fault::{Fault, Result};
use super::fields::Fields;
use super::rejection::Rejection;
use super::role::{Priority, Role, Roles};
use super::settings::Settings;
use super::site::{is_url, tail_start};
use super::text::{Text, is_digits, to_str};
use super::time::{EventTime, TimeFormat, TimeParser};
use super::vocabulary::Tracker::{GoogleAnalytics, Matomo, Plausible, Umami};
use crate::engine::{Span, Timestamp};

pub enum Decoded<'a> {
    Entry(Entry<'a>),
    /// A Kafka record without a value.
    Tombstone,
    /// A blank record or a W3C directive on Kafka. Files skip such lines.
    Comment,
    /// A change event that updates or deletes a row.
    Change,
    /// With the record, or the part of it that could not be read.
    Rejected(Rejection, &'a [u8]),
}

/// One request or event. A fault in its URL or time only matters if no rule filters it out.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub fields: &'a Fields<'a>,
    /// As received, but whole and without credentials.
    pub url: Result<&'a str>,
    pub time: Result<EventTime>,
    /// The record, or this entry's part of it.
    pub record: &'a [u8],
    /// How many entries of the record come before it.
    pub(super) position: u32,
}

pub struct EntryMaker {
    settings: Settings,
    times: TimeParser,
    /// Room for what cannot be borrowed from the record.
    bytes: Vec<u8>,
    url: String,
}

impl EntryMaker {
    pub fn new(settings: &Settings) -> Self {
        let times = TimeParser::new(settings.time_format.clone(), settings.input_time_zone);
        Self { settings: settings.clone(), times, bytes: Vec::new(), url: String::new() }
    }

    #[inline(always)]
    pub fn make<'a>(
        &'a mut self,
        (position, record): (u32, &'a [u8]),
        fields: &'a Fields<'a>,
        kafka_time: Option<Timestamp>,
    ) -> Decoded<'a> {
        let format = self.settings.format;
        if !format.admits(fields.layout) && !fields.wrapper.is_some_and(|wrapper| format.admits(wrapper)) {
            return Decoded::Rejected(Fault::OtherFormat.rejection(&self.settings), record);
        }
        let time = self.event_time(fields, kafka_time);
        let url = whole_url(fields, &mut self.bytes).map(|url| to_str(url, &mut self.url));
        Decoded::Entry(Entry { fields, url, time, record, position })
    }

    #[inline(always)]
    fn event_time(&mut self, fields: &Fields<'_>, kafka_time: Option<Timestamp>) -> Result<EventTime> {
        let (settings, is_detected) = (&self.settings, self.settings.time_field.is_none());
        let time = match (fields.get(Role::Date), fields.field(Role::Time)) {
            _ if settings.takes_kafka_time() => EventTime::exact(kafka_time.ok_or(Fault::NoKafkaTime)?.0),
            (Some(date), Some(clock)) if matches!(clock.text.raw, [_, b':', ..] | [_, _, b':', ..]) => {
                self.bytes.clear();
                let parts = [date, Text::plain(b" "), clock.text];
                parts.iter().try_for_each(|part| part.append_to(&mut self.bytes))?;
                self.times.parse(&self.bytes, fields.layout)?
            }
            // A short number would be a time in 1970. Beside a date it is a duration, and as a date it is a day.
            (Some(date), time) if is_detected && time.is_none_or(|time| time.priority == Priority::LAST) => {
                let is_day = date.raw.len() < 9 && is_digits(date.raw);
                if is_day && matches!(settings.time_format, TimeFormat::Detected) {
                    return Err(Fault::PartialTime);
                }
                self.times.parse(date.bytes(&mut self.bytes)?, fields.layout)?
            }
            (_, Some(time)) => self.times.parse(time.text.bytes(&mut self.bytes)?, fields.layout)?,
            _ => {
                // These leave an event's time to the server that receives it.
                let sends_none =
                    matches!(fields.tracker(), Some(Plausible | Umami | Matomo | GoogleAnalytics));
                EventTime::exact(kafka_time.filter(|_| is_detected && sends_none).ok_or(Fault::NoTime)?.0)
            }
        };
        let skew = |sent: Timestamp| (time.instant - sent).0.saturating_abs();
        let stand_in = kafka_time.filter(|&sent| settings.max_skew.is_some_and(|most| skew(sent) > most.0));
        let instant = stand_in.unwrap_or(time.instant);
        if !(Timestamp::EARLIEST..=Timestamp::LATEST).contains(&instant) {
            return Err(Fault::TimeOutOfRange);
        }
        let is_shifted =
            time.is_zoneless && kafka_time.is_some_and(|sent| is_zone_offset(sent - time.instant));
        Ok(EventTime { instant, is_shifted, is_skewed: stand_in.is_some(), ..time })
    }
}

/// One to fourteen hours in steps of half an hour, give or take the two minutes that shipping may take.
fn is_zone_offset(lag: Span) -> bool {
    let minutes = lag.0.saturating_abs() / 60_000 + 2;
    (2..=28).contains(&(minutes / 30)) && minutes % 30 < 4
}

/// Makes the URL whole, however the record splits it.
#[inline(always)]
fn whole_url<'a>(fields: &Fields<'a>, buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
    /// A record without these has its URL in one field, and needs nothing done.
    const PARTS: Roles = Roles::of(&[Role::Query, Role::Fragment, Role::Edge]);
    let role = fields.page_role().ok_or(Fault::NoUrl)?;
    let page = fields.get(role).ok_or(Fault::NoUrl)?;
    let has_more = |url: &Text<'_>| role == Role::Path && tail_start(url.raw).is_some();
    match fields.get(Role::Location).filter(has_more) {
        None if !fields.has_any(PARTS) => page.bytes(buffer),
        full => assemble(fields, role, full, buffer),
    }
}

/// A query or fragment that the page lacks comes from a field of its own, or else from the `full` URL.
fn assemble<'a>(fields: &Fields, role: Role, full: Option<Text>, url: &'a mut Vec<u8>) -> Result<&'a [u8]> {
    let (page, is_chosen) = (fields.get(role).ok_or(Fault::NoUrl)?, fields.is_chosen(role));
    let ([path, query, fragment], full) = (split(page), full.filter(|full| is_url(full.raw)).map(split));
    url.clear();
    path.append_to(url)?;
    for (own, mark, role, index) in [(query, b'?', Role::Query, 1), (fragment, b'#', Role::Fragment, 2)] {
        own.append_to(url)?;
        if !is_chosen
            && memchr(mark, page.raw).is_none()
            && let Some(other) = fields.get(role).or(full.map(|parts| parts[index]))
            && let rest @ [_, ..] = other.raw.strip_prefix(&[mark]).unwrap_or(other.raw)
        {
            url.push(mark);
            other.part(rest).append_to(url)?;
        }
    }
    // CloudFront percent-encodes a URL once more for its log, so that `%2C` is logged as `%252C`. A client
    // cannot have sent a space or a control character, so their escapes are the client's own.
    if fields.has(Role::Edge) && url.contains(&b'%') {
        each_byte(&std::mem::take(url), |byte, spelling| {
            if b"%<>\"{}|\\^~[]`'".contains(&byte) { url.push(byte) } else { url.extend(spelling) }
        });
    }
    Ok(url)
}

/// What comes before the query, the query and the fragment, each with its mark.
fn split(url: Text<'_>) -> [Text<'_>; 3] {
    let (rest, fragment) = url.raw.split_at(memchr(b'#', url.raw).unwrap_or(url.raw.len()));
    let (path, query) = rest.split_at(memchr(b'?', rest).unwrap_or(rest.len()));
    [path, query, fragment].map(|part| url.part(part))
}
