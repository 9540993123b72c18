//! What a stream hands over.

use std::ffi::{CStr, CString};
use std::ptr;

use rdkafka::bindings as sys;
use rdkafka::types::RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR as NO_ERROR;

use crate::engine::Timestamp;

#[derive(Clone, Copy)]
pub enum Event<'a> {
    Message(Message<'a>),
    /// There is nothing more to read for now, and nothing committed before `offset` is unread.
    End {
        topic: usize,
        partition: u32,
        offset: i64,
    },
}

#[derive(Clone, Copy)]
pub struct Message<'a> {
    /// Among those of its stream.
    pub topic: usize,
    pub partition: u32,
    pub offset: i64,
    /// `None` for a tombstone.
    pub value: Option<&'a [u8]>,
    pub timestamp: Option<Timestamp>,
    /// The timestamp is the broker's, not the producer's.
    log_append_time: bool,
    headers: Headers<'a>,
}

#[derive(Clone, Copy)]
enum Headers<'a> {
    /// They are parsed only when asked for.
    Native(&'a sys::rd_kafka_message_t),
    Copied(&'a [CopiedHeader]),
}

type CopiedHeader = (CString, Option<Box<[u8]>>);

/// An event that outlives the call which handed it over.
pub(super) struct OwnedEvent {
    /// Without the value and the headers.
    event: Event<'static>,
    value: Option<Box<[u8]>>,
    headers: Box<[CopiedHeader]>,
}

impl Event<'_> {
    /// The topic and the partition.
    #[inline]
    pub fn place(&self) -> (usize, u32) {
        match *self {
            Self::Message(Message { topic, partition, .. }) | Self::End { topic, partition, .. } => {
                (topic, partition)
            }
        }
    }
}

impl From<Event<'_>> for OwnedEvent {
    fn from(event: Event<'_>) -> Self {
        match event {
            Event::Message(message) => Self {
                event: Event::Message(Message { value: None, headers: Headers::Copied(&[]), ..message }),
                value: message.value.map(Box::from),
                headers: message
                    .headers
                    .iter()
                    .map(|(name, value)| (name.into(), value.map(Box::from)))
                    .collect(),
            },
            Event::End { topic, partition, offset } => {
                Self { event: Event::End { topic, partition, offset }, value: None, headers: Box::default() }
            }
        }
    }
}

impl OwnedEvent {
    pub fn borrow(&self) -> Event<'_> {
        match self.event {
            Event::Message(bare) => Event::Message(Message {
                value: self.value.as_deref(),
                headers: Headers::Copied(&self.headers),
                ..bare
            }),
            end @ Event::End { .. } => end,
        }
    }

    pub fn bytes(&self) -> usize {
        let length = |value: &Option<Box<[u8]>>| value.as_deref().map_or(0, <[u8]>::len);
        let headers = self.headers.iter().map(|(name, value)| name.count_bytes() + length(value));
        size_of::<Self>() + length(&self.value) + headers.sum::<usize>()
    }
}

impl<'a> Message<'a> {
    /// # Safety
    /// `native` is a record that librdkafka has fetched.
    #[inline]
    pub(super) unsafe fn new(topic: usize, native: &'a sys::rd_kafka_message_t) -> Self {
        let mut kind = sys::rd_kafka_timestamp_type_t::RD_KAFKA_TIMESTAMP_NOT_AVAILABLE;
        // SAFETY: the message is valid, and a payload that is not null has `len` bytes.
        let (millis, value) = unsafe {
            (sys::rd_kafka_message_timestamp(native, &raw mut kind), bytes(native.payload.cast(), native.len))
        };
        Self {
            topic,
            partition: native.partition as u32,
            offset: native.offset,
            value,
            // Some producers write 0 for "none".
            timestamp: (millis > 0).then_some(Timestamp(millis).min(Timestamp::LATEST)),
            log_append_time: kind == sys::rd_kafka_timestamp_type_t::RD_KAFKA_TIMESTAMP_LOG_APPEND_TIME,
            headers: Headers::Native(native),
        }
    }

    /// The latest time at which the record can have happened.
    #[inline]
    pub fn arrival(&self, now: Timestamp) -> Timestamp {
        match self.timestamp {
            Some(appended) if self.log_append_time => appended,
            Some(created) => created.min(now),
            None => now,
        }
    }

    /// The last header of this name.
    pub fn header(&self, name: &CStr) -> Option<&'a [u8]> {
        self.headers.iter().filter(|&(own, _)| own == name).last()?.1
    }
}

impl<'a> Headers<'a> {
    fn iter(self) -> impl Iterator<Item = (&'a CStr, Option<&'a [u8]>)> {
        (0..).map_while(move |index| match self {
            Self::Copied(headers) => {
                headers.get(index).map(|(name, value)| (name.as_c_str(), value.as_deref()))
            }
            Self::Native(message) => {
                let (mut all, mut name, mut value, mut len) = (ptr::null_mut(), ptr::null(), ptr::null(), 0);
                // SAFETY: the message is valid, and owns its headers with their names and values.
                unsafe {
                    let is_found = sys::rd_kafka_message_headers(message, &raw mut all) == NO_ERROR
                        && sys::rd_kafka_header_get_all(
                            all,
                            index,
                            &raw mut name,
                            &raw mut value,
                            &raw mut len,
                        ) == NO_ERROR;
                    is_found.then(|| (CStr::from_ptr(name), bytes(value.cast(), len)))
                }
            }
        })
    }
}

/// # Safety
/// `start` is null, or `len` bytes from it live for `'a`.
#[inline]
unsafe fn bytes<'a>(start: *const u8, len: usize) -> Option<&'a [u8]> {
    // SAFETY: as the caller promises.
    (!start.is_null()).then(|| unsafe { std::slice::from_raw_parts(start, len) })
}
