//! What a decoder is given.

use super::table::Table;
use crate::engine::Timestamp;

#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    /// In its partition. For a file it is the line that it starts in, counted from 1.
    pub offset: i64,
    /// As received, without the line end. Only the start of an oversized record is kept.
    pub bytes: &'a [u8],
    /// The full length in bytes. A live input refuses an oversized record at once, with its length so far.
    pub size: usize,
    /// The header, for a row.
    pub table: Option<&'a Table>,
    pub framing: Framing,
}

/// What a record was cut from. One that was cut need not be searched for further lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    None,
    Text,
    /// The record is a datum, as JSON.
    AvroFile,
}

impl<'a> Record<'a> {
    /// A record that stands alone, as on Kafka.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { offset: 1, bytes, size: bytes.len(), table: None, framing: Framing::None }
    }
}

/// What Kafka tells about a record besides its value.
#[derive(Clone, Copy)]
pub struct KafkaRecord<'a> {
    pub topic: &'a str,
    pub timestamp: Option<Timestamp>,
    /// Finds the header that names its schema. Looking makes librdkafka parse them all, so it is done on demand.
    pub schema_id: &'a dyn Fn() -> Option<&'a [u8]>,
}

/// Whether a line is a W3C directive such as `#Date: ...`, a comment after `# ` or `// `, or a Markdown fence.
pub fn is_comment(line: &[u8]) -> bool {
    let Some(rest) = line.strip_prefix(b"#") else {
        return line.starts_with(b"// ") || line.starts_with(b"```");
    };
    let name = rest.iter().take_while(|byte| byte.is_ascii_alphabetic() || **byte == b'-').count();
    matches!((name, rest.get(name)), (0, None | Some(b' ')) | (1.., Some(b':')))
}
