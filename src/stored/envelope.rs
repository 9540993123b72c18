//! The envelope of everything stored in Kafka: a kind, a version, a `postcard` body and a CRC-32.
//!
//! The body has no field names, so any change to a stored type needs a new version, a reader for the
//! old one and a fixture in `tests/fixtures`.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug)]
pub struct Format {
    pub kind: u8,
    pub version: u8,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    #[error("it is damaged")]
    Damaged,
    #[error("it has format version {0}, which needs a newer hotpages")]
    Newer(u8),
}

impl Format {
    pub fn write(self, value: &impl Serialize, out: &mut Vec<u8>) {
        let start = out.len();
        out.extend([self.kind, self.version]);
        append(value, out);
        out.extend(crc32fast::hash(&out[start..]).to_le_bytes());
    }

    pub fn to_bytes(self, value: &impl Serialize) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.write(value, &mut bytes);
        bytes
    }

    pub fn starts(self, bytes: &[u8]) -> bool {
        bytes.starts_with(&[self.kind, self.version])
    }

    pub fn read<'a, T: Deserialize<'a>>(self, bytes: &'a [u8]) -> Result<T, Unreadable> {
        let (checked, checksum) = bytes.split_last_chunk().ok_or(Unreadable::Damaged)?;
        match *checked {
            _ if crc32fast::hash(checked) != u32::from_le_bytes(*checksum) => Err(Unreadable::Damaged),
            _ if self.starts(checked) => postcard::from_bytes(&checked[2..]).map_err(|_| Unreadable::Damaged),
            [kind, version, ..] if kind == self.kind && version > self.version => {
                Err(Unreadable::Newer(version))
            }
            _ => Err(Unreadable::Damaged),
        }
    }
}

pub fn append(value: &impl Serialize, out: &mut Vec<u8>) {
    *out = postcard::to_extend(value, std::mem::take(out)).expect("stored types have known lengths");
}
