//! Reads the URL and the time out of a record's fields.

use super::fault::Fault;
use super::fields::Fields;
use super::rejection::Rejection;
use super::role::{Priority, Role};
use super::settings::Settings;
use super::text::{Text, is_digits, to_str};
use super::time::{EventTime, TimeFormat, TimeParser};
use super::url;
use super::vocabulary::Tracker;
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
    pub url: Result<&'a str, Fault>,
    pub time: Result<EventTime, Fault>,
    /// The record, or this entry's part of it.
    pub record: &'a [u8],
    /// How many entries of the record come before it.
    pub(super) position: u32,
}

pub struct EntryMaker {
    times: TimeParser,
    /// Room for what cannot be borrowed from the record.
    bytes: Vec<u8>,
    url: String,
}

impl EntryMaker {
    pub fn new(settings: &Settings) -> Self {
        let times = TimeParser::new(settings.time_format.clone(), settings.input_time_zone);
        Self { times, bytes: Vec::new(), url: String::new() }
    }

    #[inline(always)]
    pub fn make<'a>(
        &'a mut self,
        (position, record): (u32, &'a [u8]),
        fields: &'a Fields<'a>,
        kafka_time: Option<Timestamp>,
        settings: &Settings,
    ) -> Decoded<'a> {
        let format = settings.format;
        if !format.admits(fields.layout) && !fields.wrapper.is_some_and(|wrapper| format.admits(wrapper)) {
            return Decoded::Rejected(Fault::OtherFormat.rejection(settings), record);
        }
        let time = self.event_time(fields, kafka_time, settings);
        let url = url::whole(fields, &mut self.bytes).map(|url| to_str(url, &mut self.url));
        Decoded::Entry(Entry { fields, url, time, record, position })
    }

    #[inline(always)]
    fn event_time(
        &mut self,
        fields: &Fields<'_>,
        kafka_time: Option<Timestamp>,
        settings: &Settings,
    ) -> Result<EventTime, Fault> {
        let is_detected = settings.time_field.is_none();
        let time = match (fields.get(Role::Date), fields.field(Role::Time)) {
            _ if settings.takes_kafka_time() => EventTime::exact(kafka_time.ok_or(Fault::NoKafkaTime)?.0),
            (Some(date), Some(clock)) if matches!(clock.text.raw, [_, b':', ..] | [_, _, b':', ..]) => {
                self.bytes.clear();
                [date, Text::plain(b" "), clock.text]
                    .iter()
                    .try_for_each(|it| it.append_to(&mut self.bytes))?;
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
                let is_left_to_server = is_detected && fields.tracker().is_some_and(Tracker::sends_no_time);
                EventTime::exact(kafka_time.filter(|_| is_left_to_server).ok_or(Fault::NoTime)?.0)
            }
        };
        let stand_in = kafka_time.zip(settings.max_skew).and_then(|(kafka_time, max_skew)| {
            ((time.instant - kafka_time).0.saturating_abs() > max_skew.0).then_some(kafka_time)
        });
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
