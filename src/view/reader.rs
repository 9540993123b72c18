//! Decodes records into rows, and applies the rules that look at a request.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use siphasher::sip::SipHasher13;

use super::derive::Raw;
use super::outcome::Filter;
use super::pages::RequestFilter;
use super::plan::{Number, NumberKind, NumberSource};
use super::rows::{NO_SUM, Place, Rows, Set, Trouble};
use super::settings::Settings;
use crate::decode::block::find;
use crate::decode::site::{client, tail_start};
use crate::decode::text::to_str;
use crate::decode::value::{is_placeholder, number};
use crate::decode::{Decoded, Decoder, Entry, Fault, KafkaRecord, Layout, Record, Result, Role, Unavailable};
use crate::engine::{MAX_SUM, Names, Timestamp, Voter};

/// Use one per thread.
pub struct Reader {
    decoder: Decoder,
    filler: Filler,
}

struct Filler {
    settings: Settings,
    requests: RequestFilter,
    /// The plan's texts but the URL, each with its place. Most paths are missing from a record.
    paths: Vec<(usize, usize)>,
    derived: Vec<(usize, Raw)>,
    has_voters: bool,
    visitors: SipHasher13,
    /// Room for a value that cannot be borrowed from its record.
    bytes: Vec<u8>,
    text: String,
}

impl Reader {
    pub fn new(settings: &Settings, visitor_key: [u8; 16]) -> Self {
        let (mut paths, mut derived) = (Vec::new(), Vec::new());
        for (text, raw) in settings.plan.texts.iter().cloned().enumerate().skip(1) {
            if let Raw::Path(path) = raw { paths.push((text, path)) } else { derived.push((text, raw)) }
        }
        let filler = Filler {
            paths,
            derived,
            settings: settings.clone(),
            requests: RequestFilter::new(settings.pages.clone()),
            has_voters: settings.plan.lists.iter().any(|list| !list.labels.is_empty()),
            visitors: SipHasher13::new_with_key(&visitor_key),
            bytes: Vec::new(),
            text: String::new(),
        };
        Self { decoder: Decoder::new(&settings.input), filler }
    }

    pub fn empty_rows(&self) -> Rows {
        let plan = &self.filler.settings.plan;
        let (texts, numbers) =
            (vec![Names::default(); plan.texts.len()], vec![Vec::new(); plan.numbers.len()]);
        Rows { texts, numbers, ..Rows::default() }
    }

    /// Adds a row for each entry of the record with this number, or none on an error. The rows keep a copy of a
    /// Kafka record, which is gone once it has been read.
    ///
    /// A call would copy its arguments in wide loads, which wait for the cache misses of the last row's writes.
    #[inline(always)]
    pub fn read(
        &mut self,
        (number, record): (usize, &Record<'_>),
        kafka: Option<KafkaRecord<'_>>,
        arrival: Timestamp,
        rows: &mut Rows,
    ) -> Result<(), Unavailable> {
        let (Self { decoder, filler }, topic) = (self, kafka.map_or("", |kafka| kafka.topic));
        decoder.read(
            record,
            kafka,
            #[inline(always)]
            |decoded| {
                let (part, time) = match decoded {
                    Decoded::Entry(entry) => (entry.record, filler.fill(&entry, topic, rows)),
                    Decoded::Tombstone => (record.bytes, Err(Trouble::Filtered(Filter::Tombstone))),
                    Decoded::Comment => (record.bytes, Err(Trouble::Filtered(Filter::Comment))),
                    Decoded::Change => (record.bytes, Err(Trouble::Filtered(Filter::Change))),
                    Decoded::Rejected(rejection, part) => (part, Err(Trouble::Rejected(Box::new(rejection)))),
                };
                let time = time.unwrap_or_else(|trouble| {
                    rows.troubles.push((rows.places.len() as u32, trouble));
                    Timestamp::BEFORE_ALL
                });
                let part = (kafka.is_some() || !std::ptr::eq(part, record.bytes)).then(|| {
                    rows.parts.extend_from_slice(part);
                    (rows.parts.len() - part.len()) as u32..rows.parts.len() as u32
                });
                rows.places.push(Place { record: number as u32, part });
                rows.times.push(time);
                rows.arrivals.push(arrival);
            },
        )
    }
}

impl Filler {
    /// Adds the entry's values as those of the next row, and returns its time.
    #[inline(always)]
    fn fill(&mut self, entry: &Entry<'_>, topic: &str, rows: &mut Rows) -> Result<Timestamp, Trouble> {
        let (Settings { input, plan, .. }, row) = (&self.settings, rows.places.len());
        let mut fault =
            entry.url.err().filter(|&fault| fault != Fault::NoUrl || input.needs_url).or(entry.time.err());
        let checked = self.requests.check(entry, &mut rows.notes).and_then(|is_other| match fault {
            // A call such as `identify` is about no page, and what no list asks for need not be readable.
            Some(fault) if is_other && (fault == Fault::NoUrl || !plan.asks_for_others()) => {
                Err(Filter::Event)
            }
            _ => Ok(is_other),
        });
        match checked {
            Ok(is_other) => rows.others.extend(is_other.then_some(row as u32)),
            Err(filter) => {
                rows.notes.dropped[filter as usize] += 1;
                return Err(Trouble::Filtered(filter));
            }
        }
        rows.texts[0].pad(row);
        let url = entry.url.unwrap_or_default();
        rows.texts[0].push(if plan.ignores_query { up_to_query(url) } else { url });
        let (fields, mut worst) = (entry.fields, None);
        let mut add = |text: usize, value: Result<&[u8]>| match value {
            Ok([]) => {}
            Ok(value) => {
                rows.texts[text].pad(row);
                rows.texts[text].push(to_str(value, &mut self.text));
            }
            Err(fault) => worst = worst.into_iter().chain([(text, fault)]).min_by_key(|&(text, _)| text),
        };
        for &(text, path) in &self.paths {
            fields.named(path).into_iter().for_each(|value| add(text, value.bytes(&mut self.bytes)));
        }
        self.derived.iter().for_each(|(text, raw)| add(*text, raw.read(entry, topic, &mut self.bytes)));
        match worst {
            Some((text, fault)) if text < plan.common_texts => return Err(Trouble::FaultyCondition(fault)),
            worst => fault = fault.or(worst.map(|(_, fault)| fault)),
        }
        if entry.fields.may_have_several() {
            fault = fault.or(read_sets(entry, &self.paths, rows).err());
        }
        let unclear = &mut rows.notes.unclear_numbers;
        for (Number { kind, source }, column) in plan.numbers.iter().zip(&mut rows.numbers) {
            if let NumberSource::Read(sources) = source {
                match read_number(*kind, sources, entry, topic, &self.visitors, &mut self.bytes, unclear) {
                    Ok(0) => {}
                    Ok(number) => set(column, row, number),
                    Err(own) => fault = fault.or(Some(own)),
                }
            }
        }
        if let Some(address) = entry.fields.get(Role::Address).filter(|_| self.has_voters) {
            set(&mut rows.voters, row, voter(FixedState::default().hash_one(client(address.raw))));
        }
        let time = fault.map_or(entry.time, Err).map_err(Trouble::Faulty)?;
        let notes = &mut rows.notes;
        notes.shifted += u64::from(time.is_shifted);
        notes.skewed += u64::from(time.is_skewed);
        notes.zoneless += u64::from(time.is_zoneless);
        notes.guessed_dates += u64::from(time.is_order_guessed);
        Ok(time.instant)
    }
}

/// The `?` stays, so that the rule which drops it is counted.
fn up_to_query(url: &str) -> &str {
    let mark = tail_start(url.as_bytes()).filter(|&at| find(&url.as_bytes()[at..], b'#').is_none());
    mark.map_or(url, |at| &url[..=at])
}

fn read_sets(entry: &Entry<'_>, paths: &[(usize, usize)], rows: &mut Rows) -> Result<()> {
    let (mut bytes, mut buffer) = (Vec::new(), String::new());
    for &(text, path) in paths {
        if entry.fields.values(path).nth(1).is_some() {
            let first = rows.set_values.len() as u32;
            for value in entry.fields.values(path) {
                rows.set_values.push(to_str(value.bytes(&mut bytes)?, &mut buffer));
            }
            rows.sets.push(Set { text, row: rows.places.len(), values: first..rows.set_values.len() as u32 });
        }
    }
    Ok(())
}

fn set<T: Copy + Default>(column: &mut Vec<T>, row: usize, value: T) {
    if column.len() < row {
        column.resize(row, T::default());
    }
    column.push(value);
}

/// Never 0, which stands for anybody.
pub(super) fn voter(hash: u64) -> Voter {
    (hash as Voter).max(1)
}

/// From the first of the sources that has a value. A visitor's placeholder is none.
#[inline(always)]
fn read_number(
    kind: NumberKind,
    sources: &[Raw],
    entry: &Entry<'_>,
    topic: &str,
    visitors: &SipHasher13,
    buffer: &mut Vec<u8>,
    unclear: &mut u64,
) -> Result<u64> {
    let (mut placeholder, layout) = (None, entry.fields.layout);
    for raw in sources {
        let value = raw.read(entry, topic, buffer)?;
        if !value.is_empty() {
            let number = kind.of(value, layout, visitors, unclear);
            // A lone 0 is the one placeholder that has a number, and it gives way to a later source too.
            if kind != NumberKind::Visitor || (number != 0 && value != b"0") {
                return Ok(number);
            }
            placeholder.get_or_insert(number);
        }
    }
    Ok(placeholder.unwrap_or(kind.missing()))
}

impl NumberKind {
    pub(super) fn missing(self) -> u64 {
        if self == Self::Sum { NO_SUM } else { 0 }
    }

    pub(super) fn of(self, value: &[u8], layout: Layout, visitors: &SipHasher13, unclear: &mut u64) -> u64 {
        let with_digit =
            |number, digit: &u8| digit.is_ascii_digit().then(|| 10 * number + u64::from(digit - b'0'));
        let as_whole = || (1..12).contains(&value.len()).then(|| value.iter().try_fold(0, with_digit))?;
        match self {
            // A lone 0 may be the first of a numbering.
            Self::Visitor | Self::EventId if value != b"0" && is_placeholder(value) => 0,
            Self::Visitor => visitors.hash(value),
            // It is about nobody, so it needs no secret, and a new one must not make copies count.
            Self::EventId => SipHasher13::new().hash(value),
            // Up to `MAX_SUM`, a double holds every thousandth.
            Self::Sum if let Some(whole) = as_whole() => 1000 * whole,
            Self::Sum => match number(value, layout, unclear).map(|number| number * 1000.0) {
                Some(scaled) if (0.0..=MAX_SUM as f64).contains(&scaled) => (scaled + 0.5) as u64,
                _ => NO_SUM,
            },
        }
    }
}
