//! The bytes around a record: Confluent's framing, and the integers that it shares with Avro.

use std::ffi::CStr;
use std::fmt;

use prost_reflect::prost::encoding::decode_varint;

/// No message is nested this deep in a schema.
const MAX_MESSAGE_INDEXES: i64 = 100;

pub const SCHEMA_ID_HEADER: &CStr = c"__value_schema_id";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SchemaId {
    /// Unique within a context of the registry.
    Number(u32),
    Guid(u128),
}

impl fmt::Display for SchemaId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => write!(f, "{number}"),
            Self::Guid(guid) => {
                let hex = format!("{guid:032x}");
                write!(f, "{}-{}-{}-{}-{}", &hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..])
            }
        }
    }
}

/// A header holds a frame without its payload, or a one and a GUID. Also returns what follows.
pub fn schema_id(header: &[u8]) -> Option<(SchemaId, &[u8])> {
    let guid = header.strip_prefix(&[1]).and_then(<[u8]>::split_first_chunk);
    let guid = guid.map(|(guid, rest)| (SchemaId::Guid(u128::from_be_bytes(*guid)), rest));
    guid.or(unframe(header).map(|(id, rest)| (SchemaId::Number(id), rest)))
}

/// A zero byte, a big-endian schema ID, and the payload.
pub fn unframe(record: &[u8]) -> Option<(u32, &[u8])> {
    let (id, payload) = record.strip_prefix(&[0])?.split_first_chunk()?;
    Some((u32::from_be_bytes(*id), payload))
}

/// Avro's own framing: two bytes, the schema's fingerprint, and the payload.
pub fn single_object(record: &[u8]) -> Option<&[u8]> {
    record.strip_prefix(&[0xc3, 0x01])?.get(8..)
}

/// The path to a Protobuf record's type through its schema's nested messages, and the rest of the payload.
pub fn message_indexes(mut payload: &[u8]) -> Option<(Vec<usize>, &[u8])> {
    let indexes = match zigzag(&mut payload)? {
        // The first message has a short form.
        0 => vec![0],
        count @ 1..=MAX_MESSAGE_INDEXES => {
            (0..count).map(|_| usize::try_from(zigzag(&mut payload)?).ok()).collect::<Option<_>>()?
        }
        _ => return None,
    };
    Some((indexes, payload))
}

/// Takes a variable-length signed integer off the front of `bytes`.
pub fn zigzag(bytes: &mut &[u8]) -> Option<i64> {
    let value = decode_varint(bytes).ok()?;
    Some((value >> 1) as i64 ^ -((value & 1) as i64))
}

/// Avro's arrays and maps come in blocks. A negative count is followed by the block's size in bytes.
pub fn each_item<I, E>(
    input: &mut I,
    long: impl Fn(&mut I) -> Result<i64, E>,
    mut read: impl FnMut(&mut I) -> Result<(), E>,
) -> Result<(), E> {
    while let count @ (..=-1 | 1..) = long(input)? {
        if count < 0 {
            long(input)?;
        }
        (0..count.unsigned_abs()).try_for_each(|_| read(input))?;
    }
    Ok(())
}
