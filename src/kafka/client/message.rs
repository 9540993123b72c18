//! What a stream hands over.

use std::ptr;

use rdkafka::bindings as sys;
use rdkafka::types::RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR as NO_ERROR;

use crate::decode::SCHEMA_ID_HEADER;
use crate::engine::Timestamp;

#[derive(Clone, Copy)]
pub enum Event<'a> {
    Message(Message<'a>),
    /// There is nothing more to read for now, and nothing committed before this offset is unread.
    End(i64),
}

#[derive(Clone, Copy)]
pub struct Message<'a> {
    pub offset: i64,
    /// Empty for a tombstone.
    pub value: &'a [u8],
    pub timestamp: Option<Timestamp>,
    /// The timestamp is the broker's, not the producer's.
    log_append_time: bool,
    schema_id: SchemaId<'a>,
}

#[derive(Clone, Copy)]
enum SchemaId<'a> {
    /// Among this record's headers, which are parsed only when asked for.
    Native(&'a sys::rd_kafka_message_t),
    Copied(Option<&'a [u8]>),
}

/// An event that outlives the call which handed it over.
pub(super) struct OwnedEvent {
    /// Without the other two.
    event: Event<'static>,
    value: Box<[u8]>,
    schema_id: Option<Box<[u8]>>,
}

impl From<Event<'_>> for OwnedEvent {
    fn from(event: Event<'_>) -> Self {
        match event {
            Event::Message(message) => Self {
                event: Event::Message(Message { value: &[], schema_id: SchemaId::Copied(None), ..message }),
                value: message.value.into(),
                schema_id: message.schema_id().map(Box::from),
            },
            Event::End(offset) => Self { event: Event::End(offset), value: Box::default(), schema_id: None },
        }
    }
}

impl OwnedEvent {
    pub fn borrow(&self) -> Event<'_> {
        let Event::Message(bare) = self.event else { return self.event };
        let schema_id = SchemaId::Copied(self.schema_id.as_deref());
        Event::Message(Message { value: &self.value, schema_id, ..bare })
    }

    pub fn bytes(&self) -> usize {
        size_of::<Self>() + self.value.len() + self.schema_id.as_deref().map_or(0, <[u8]>::len)
    }
}

impl<'a> Message<'a> {
    /// # Safety
    /// `native` is a record that librdkafka has fetched.
    #[inline]
    pub(super) unsafe fn new(native: &'a sys::rd_kafka_message_t) -> Self {
        let mut kind = sys::rd_kafka_timestamp_type_t::RD_KAFKA_TIMESTAMP_NOT_AVAILABLE;
        // SAFETY: the message is valid, and a payload that is not null has `len` bytes.
        let (millis, value) = unsafe {
            (sys::rd_kafka_message_timestamp(native, &raw mut kind), bytes(native.payload.cast(), native.len))
        };
        Self {
            offset: native.offset,
            value: value.unwrap_or_default(),
            // Some producers write 0 for "none".
            timestamp: (millis > 0).then_some(Timestamp(millis).min(Timestamp::LATEST)),
            log_append_time: kind == sys::rd_kafka_timestamp_type_t::RD_KAFKA_TIMESTAMP_LOG_APPEND_TIME,
            schema_id: SchemaId::Native(native),
        }
    }

    /// The latest time at which the record can have happened.
    pub fn arrival(&self, now: Timestamp) -> Timestamp {
        match self.timestamp {
            Some(appended) if self.log_append_time => appended,
            Some(created) => created.min(now),
            None => now,
        }
    }

    /// The last header that names the value's schema.
    pub fn schema_id(&self) -> Option<&'a [u8]> {
        let native = match self.schema_id {
            SchemaId::Native(native) => native,
            SchemaId::Copied(header) => return header,
        };
        let (name, mut all, mut value, mut len) =
            (SCHEMA_ID_HEADER.as_ptr(), ptr::null_mut(), ptr::null(), 0);
        // SAFETY: the message is valid, and owns its headers with their values.
        unsafe {
            let is_found = sys::rd_kafka_message_headers(native, &raw mut all) == NO_ERROR
                && sys::rd_kafka_header_get_last(all, name, &raw mut value, &raw mut len) == NO_ERROR;
            if is_found { bytes(value.cast(), len) } else { None }
        }
    }
}

/// # Safety
/// `start` is null, or `len` bytes from it live for `'a`.
unsafe fn bytes<'a>(start: *const u8, len: usize) -> Option<&'a [u8]> {
    // SAFETY: as the caller promises.
    (!start.is_null()).then(|| unsafe { std::slice::from_raw_parts(start, len) })
}
