//! Bytes to a page view. How a record is read never depends on the records before it.
//!
//! `reader` finds the format and has it fill in `Fields`, which only point into the record. `view` turns
//! those into a time, a page, a group and a visitor.

pub mod binary;
mod explain;
mod fault;
mod fields;
#[cfg(any(test, fuzzing))]
pub mod invariants;
mod json;
mod log;
mod mapping;
mod names;
mod outcome;
mod pages;
mod reader;
mod settings;
mod site;
mod table;
mod text;
mod time;
mod view;

pub use outcome::*;
pub use pages::{PageRules, Query, TrailingSlash, pattern_set};
pub use reader::is_comment;
pub use settings::{Format, Settings, TimeField};
pub use table::Table;

use self::binary::Transcoder;
use self::fault::Fault;
use self::fields::Fields;
use self::mapping::Mapping;
use self::reader::{MAX_WRAPPERS, Reader};
use self::view::{NoView, ViewMaker};
use crate::engine::Timestamp;
use crate::source::Record;

/// Reads records. Use one per thread.
pub struct Decoder {
    settings: Settings,
    binary: Transcoder,
    reader: Reader,
    views: ViewMaker,
    messages: [Vec<u8>; MAX_WRAPPERS],
}

impl Decoder {
    pub fn new(settings: &Settings, visitor_key: [u8; 16]) -> Self {
        Self {
            settings: settings.clone(),
            binary: Transcoder::new(&settings.schemas, settings.max_record_bytes),
            reader: Reader::new(settings),
            views: ViewMaker::new(settings, visitor_key),
            messages: Default::default(),
        }
    }

    /// Reads the value of a Kafka record. Pass an empty slice for a tombstone.
    pub fn decode<'a>(&'a mut self, record: &'a [u8], kafka_time: Option<Timestamp>) -> Decoded<'a> {
        self.decode_at(&Record::new(record), kafka_time)
    }

    /// Reads a record of a file or stream, which may be a row under a header.
    pub fn decode_framed<'a>(&'a mut self, record: &Record<'a>) -> Decoded<'a> {
        self.decode_at(record, None)
    }

    fn decode_at<'a>(&'a mut self, record: &Record<'a>, kafka_time: Option<Timestamp>) -> Decoded<'a> {
        let Self { settings, binary, reader, views, messages } = self;
        let record = match binary.text(record.bytes) {
            Ok(bytes) => Record { bytes, ..*record },
            Err(unread) => return unread.into(),
        };
        let mut fields = Fields::default();
        let read = read(&record, settings, reader, messages, &mut fields);
        match read.and_then(|()| views.make(&fields, kafka_time, settings)) {
            Ok(view) => Decoded::View(view),
            Err(NoView::Filtered(filter)) => Decoded::Filtered(filter),
            Err(NoView::Rejected(fault)) => Decoded::Rejected(fault.rejection(settings)),
        }
    }

    /// The counts since the last call.
    pub fn take_notes(&mut self) -> Notes {
        std::mem::take(&mut self.views.notes)
    }

    /// The table that `line` heads, as a W3C directive or by naming a page and a time.
    pub fn header(&self, line: &[u8]) -> Option<Table> {
        let (mapping, needs_time) = (&self.reader.mapping, self.settings.time_field != TimeField::Kafka);
        let table =
            Table::from_directive(line, mapping).or_else(|| Table::from_header(line, mapping, needs_time));
        table.filter(|table| self.settings.template.is_none() && self.settings.format.admits(table.layout()))
    }
}

#[inline]
fn read<'a>(
    record: &Record<'a>,
    settings: &Settings,
    reader: &Reader,
    messages: &'a mut [Vec<u8>],
    fields: &mut Fields<'a>,
) -> Result<(), NoView> {
    if record.size > settings.max_record_bytes {
        return Err(Fault::LongRecord.into());
    }
    match reader.read(record.bytes, record.table, messages, fields) {
        Ok(()) if settings.format.admits(fields.layout) => Ok(()),
        Ok(()) if fields.wrapper.is_some_and(|wrapper| settings.format.admits(wrapper)) => Ok(()),
        Ok(()) => Err(Fault::OtherFormat.into()),
        Err(_) if record.bytes.is_empty() => Err(NoView::Filtered(Filter::Tombstone)),
        Err(_) if record.bytes.trim_ascii().is_empty() || is_comment(record.bytes) => {
            Err(NoView::Filtered(Filter::Comment))
        }
        Err(fault) => Err(fault.into()),
    }
}

impl Settings {
    /// Whether these names of columns or variables include the page, and whether they include the time.
    pub fn finds_page_and_time<'a>(&self, names: impl Iterator<Item = &'a str>) -> (bool, bool) {
        let mapping = Mapping::new(self);
        let names: Vec<_> = names.map(|name| mapping.flat(name.as_bytes())).collect();
        let (page, time) = table::names_page_and_time(&names, &mapping);
        (page, time || self.time_field == TimeField::Kafka)
    }
}

#[cfg(test)]
pub mod tests;
