//! Reads a record from its bytes to its entries.

use std::io::Read;

use super::avro_file;
use super::binary::{self, KafkaRecord, Transcoder, Unread};
use super::describe::Description;
use super::detector::{Contents, Detector};
use super::entry::{Decoded, EntryMaker};
use super::fault::Fault;
use super::record::{Framing, Record};
use super::rejection::{Rejection, Unavailable};
use super::settings::Settings;
use super::table::Table;
use super::unpack::{self, NoEntry, Unpacker};

/// Use one per thread.
pub struct Decoder {
    settings: Settings,
    binary: Transcoder,
    detector: Detector,
    entries: EntryMaker,
    avro_lines: Vec<u8>,
}

impl Decoder {
    pub fn new(settings: &Settings) -> Self {
        Self {
            settings: settings.clone(),
            binary: Transcoder::new(&settings.schemas, settings.max_record_bytes),
            detector: Detector::new(settings),
            entries: EntryMaker::new(settings),
            avro_lines: Vec::new(),
        }
    }

    /// Calls `take` once for each entry of the record, or not at all on an error. A tombstone is empty.
    #[inline(always)]
    pub fn read(
        &mut self,
        record: &Record<'_>,
        kafka: Option<KafkaRecord<'_>>,
        mut take: impl FnMut(Decoded<'_>),
    ) -> Result<(), Unavailable> {
        let Self { settings, binary, detector, entries, avro_lines } = self;
        let (received, kafka_time) = (record.bytes, kafka.and_then(|kafka| kafka.timestamp));
        let text = match text_of(record, kafka, settings, binary, avro_lines) {
            Ok(text) => text,
            Err(Unread::Unavailable(cause)) => return Err(Unavailable(cause)),
            Err(Unread::Rejected(rejection)) => {
                out_of_line(|| take(Decoded::Rejected(rejection, received)));
                return Ok(());
            }
        };
        detector.start_record();
        let mut fields = detector.fields();
        let contents = detector.read(text, record.table, record.framing != Framing::None, &mut fields);
        if contents == Ok(Contents::Fields) && unpack::is_entry(&fields) {
            take(entries.make((0, received), &fields, kafka_time, settings));
            return Ok(());
        }
        let unpacker = Unpacker::new(detector);
        if unpacker.is_over_limit(text, record.table) {
            out_of_line(|| take(Decoded::Rejected(Fault::ManyEntries.rejection(settings), received)));
            return Ok(());
        }
        let mut position = 0;
        unpacker.unpack(text, contents, fields, &mut |part, found| {
            let bytes = part.unwrap_or(received);
            take(match found {
                Ok(fields) => entries.make((position, bytes), fields, kafka_time, settings),
                Err(NoEntry::Blank) if received.is_empty() => Decoded::Tombstone,
                Err(NoEntry::Blank) => Decoded::Comment,
                Err(NoEntry::Change) => Decoded::Change,
                Err(NoEntry::Fault(fault)) => Decoded::Rejected(fault.rejection(settings), bytes),
            });
            position += 1;
        });
        Ok(())
    }

    pub fn needs_url(&self) -> bool {
        self.settings.needs_url
    }

    /// The table that `line` heads, as a W3C directive or by naming a page and a time.
    pub fn header(&self, line: &[u8]) -> Option<Table> {
        self.detector.header(line)
    }

    /// The format and fields of a record's first entry that has what it needs. Set `needs_details` to see all.
    pub fn describe(&mut self, record: &Record<'_>, kafka: Option<KafkaRecord<'_>>) -> Option<Description> {
        let (settings, mut description) = (self.settings.clone(), None);
        let read = self.read(record, kafka, |decoded| {
            if let Decoded::Entry(entry) = decoded
                && description.is_none()
                && (entry.url.is_ok() || !settings.needs_url)
            {
                description = Some(Description::of(&entry, &settings));
            }
        });
        let is_avro_file = record.framing == Framing::AvroFile || avro_file::starts(record.bytes);
        let encoding = is_avro_file.then_some("Avro").or(self.binary.encoding());
        read.ok().and(description).map(|description| description.encoded_as(encoding))
    }
}

/// Keeps a rare call of an inlined closure away from the usual one.
#[cold]
#[inline(never)]
fn out_of_line(call: impl FnOnce()) {
    call();
}

/// The record as text, which a binary one is turned into.
#[inline(always)]
fn text_of<'a>(
    record: &Record<'a>,
    kafka: Option<KafkaRecord<'_>>,
    settings: &Settings,
    binary: &'a mut Transcoder,
    avro_lines: &'a mut Vec<u8>,
) -> Result<&'a [u8], Unread> {
    if record.size > settings.max_record_bytes {
        return Err(Fault::LongRecord.rejection(settings).into());
    }
    if avro_file::starts(record.bytes) {
        return Ok(unpack_avro_file(record.bytes, settings, avro_lines)?);
    }
    binary.text(record.bytes, kafka).map_err(|unread| match unread {
        Unread::Rejected(rejection) if rejection.advice.is_empty() => {
            rejection.advising(binary::ADVICE).into()
        }
        other => other,
    })
}

/// Some producers send a whole container file, schema and all, as one record.
#[cold]
fn unpack_avro_file<'a>(
    file: &[u8],
    settings: &Settings,
    text: &'a mut Vec<u8>,
) -> Result<&'a [u8], Rejection> {
    text.clear();
    let limit = settings.max_record_bytes * avro_file::MAX_EXPANSION;
    let lines = avro_file::open(file, settings.max_record_bytes);
    match lines.and_then(|lines| lines.take(limit as u64 + 1).read_to_end(text)) {
        Ok(length) if length > limit => {
            Err(Rejection::too_large(format!("the record expands to over {limit} bytes")))
        }
        Ok(_) => Ok(text),
        Err(_) => Err(Rejection::malformed("an Avro container that is damaged, or whose codec is not known")),
    }
}
