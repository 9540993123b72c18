//! Reads a record from its bytes to its entries.

use std::cell::RefCell;

use super::binary::{Transcoder, Unread};
use super::describe::Description;
use super::detector::{Contents, Detector};
use super::entry::{Decoded, EntryMaker};
use super::fault::Fault;
use super::record::{Framing, KafkaRecord, Record};
use super::rejection::Unavailable;
use super::settings::Settings;
use super::table::Table;
use super::unpack::{self, Unpacker};

/// Use one per thread.
pub struct Decoder {
    binary: Transcoder,
    detector: Detector,
    entries: EntryMaker,
}

impl Decoder {
    pub fn new(settings: &Settings) -> Self {
        Self {
            binary: Transcoder::new(&settings.schemas, settings.max_record_bytes),
            detector: Detector::new(settings),
            entries: EntryMaker::new(settings),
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
        let Self { binary, detector, entries } = self;
        // The last record's fields are gone.
        detector.arena.reset();
        let settings = &detector.settings;
        let (received, kafka_time) = (record.bytes, kafka.and_then(|kafka| kafka.timestamp));
        let text = if record.size > settings.max_record_bytes {
            Err(Fault::LongRecord.rejection(settings).into())
        } else {
            binary.text(received, kafka)
        };
        let text = match text {
            Ok(text) => text,
            Err(Unread::Unavailable(cause)) => return Err(Unavailable(cause)),
            Err(Unread::Rejected(rejection)) => {
                out_of_line(|| take(Decoded::Rejected(rejection, received)));
                return Ok(());
            }
        };
        let mut fields = detector.fields();
        let contents = detector.read(text, record.table, record.framing != Framing::None, &mut fields);
        if contents == Ok(Contents::Fields) && unpack::is_entry(&fields) {
            take(entries.make((0, received), &fields, kafka_time));
            return Ok(());
        }
        let taker = RefCell::new((take, entries, 0));
        let take: &unpack::Take<'_> = &|part, found| {
            let (take, entries, position) = &mut *taker.borrow_mut();
            take(found.map_or_else(|other| other, |it| entries.make((*position, part), it, kafka_time)));
            *position += 1;
        };
        Unpacker::new(detector, received, take).unpack_record(text, record.table, contents, &mut fields);
        Ok(())
    }

    /// Whether `text` is in a known format, with a time and with a URL if one is needed.
    pub fn is_view(&mut self, text: &[u8]) -> bool {
        let (mut found, needs_url) = (false, self.detector.settings.needs_url);
        let read = self.read(&Record::new(text), None, |decoded| match decoded {
            Decoded::Entry(entry) => found |= (entry.url.is_ok() || !needs_url) && entry.time.is_ok(),
            other => found |= matches!(other, Decoded::Change),
        });
        read.is_ok() && found
    }

    /// The table that `line` heads, as a W3C directive or by naming a page and a time.
    pub fn header(&self, line: &[u8]) -> Option<Table> {
        self.detector.header(line)
    }

    /// The format and fields of a record's first entry that has what it needs. Set `needs_details` to see all.
    pub fn describe(&mut self, record: &Record<'_>, kafka: Option<KafkaRecord<'_>>) -> Option<Description> {
        let (settings, mut found) = (self.detector.settings.clone(), None);
        let read = self.read(record, kafka, |decoded| match decoded {
            Decoded::Entry(entry) if found.is_none() && (entry.url.is_ok() || !settings.needs_url) => {
                found = Some(Description::of(&entry, &settings));
            }
            _ => {}
        });
        let mut description = read.ok().and(found)?;
        // A binary record was read as the JSON that it was turned into.
        let encoding = (record.framing == Framing::AvroFile).then_some("Avro").or(self.binary.json.encoding);
        if let Some((start, encoding)) = description.format.strip_suffix("JSON").zip(encoding) {
            description.format = format!("{start}{encoding}");
        }
        Some(description)
    }
}

/// Keeps a rare call of an inlined closure away from the usual one.
#[cold]
#[inline(never)]
fn out_of_line(call: impl FnOnce()) {
    call();
}
