//! The bytes around a record: Confluent's framing, and the integers that it shares with Avro.

use prost_reflect::prost::encoding::decode_varint;

/// No message is nested this deep in a schema.
const MAX_MESSAGE_INDEXES: i64 = 100;

/// A zero byte, a big-endian schema ID, and the payload.
pub fn unframe(record: &[u8]) -> Option<(u32, &[u8])> {
    let (id, payload) = record.strip_prefix(&[0])?.split_first_chunk()?;
    Some((u32::from_be_bytes(*id), payload))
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
