//! The records of a ranker's journal, which is its partition of the snapshots topic.

use serde::{Deserialize, Serialize};

use crate::stored::envelope::{Format, Unreadable};

const CHUNK_V1: Format = Format { kind: b'C', version: 1 };
const ENTRY_V2: Format = Format { kind: b'C', version: 2 };

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Entry<'a> {
    /// Part of a snapshot of the state that all partials before `partials_offset` have caused.
    Chunk {
        partials_offset: i64,
        epoch: u32,
        index: u32,
        is_last: bool,
        #[serde(with = "serde_bytes")]
        bytes: &'a [u8],
    },
    /// Part of the decision with the number `epoch`, which concerns the partial at `partials_offset`. All its parts
    /// commit together.
    Decision {
        partials_offset: i64,
        epoch: u32,
        #[serde(with = "serde_bytes")]
        bytes: &'a [u8],
    },
    /// A copy of a committed offset and its metadata, which Kafka lets expire.
    Position { partials_offset: i64, checkpoint: &'a str },
    /// An input partition's last partial without its steps, which outlives the trimming of their log.
    NewestHeader { partial: &'a [u8] },
}

impl<'a> Entry<'a> {
    pub fn read(record: &'a [u8]) -> Result<Self, Unreadable> {
        if !CHUNK_V1.starts(record) {
            return ENTRY_V2.read(record);
        }
        let (partials_offset, epoch, index, count, bytes): (_, _, u32, u32, _) = CHUNK_V1.read(record)?;
        Ok(Self::Chunk { partials_offset, epoch, index, is_last: index.checked_add(1) == Some(count), bytes })
    }

    pub fn write(self, out: &mut Vec<u8>) {
        ENTRY_V2.write(&self, out);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stored::tests::fixture;

    #[test]
    fn every_version_is_read_whole_and_the_newest_written_unchanged() {
        let chunk =
            |is_last| Entry::Chunk { partials_offset: 300, epoch: 2, index: 1, is_last, bytes: b"state" };
        assert_eq!(Entry::read(&fixture("v1/chunk.bin")), Ok(chunk(false)));
        for (name, entry) in [
            ("chunk", chunk(true)),
            ("rules", Entry::Decision { partials_offset: 300, epoch: 3, bytes: b"rules" }),
            ("position", Entry::Position { partials_offset: 300, checkpoint: "{}" }),
            ("last-word", Entry::NewestHeader { partial: b"partial" }),
        ] {
            let (stored, mut written) = (fixture(&format!("v2/journal-{name}.bin")), Vec::new());
            entry.write(&mut written);
            assert_eq!((&written, Entry::read(&stored)), (&stored, Ok(entry)));
        }
    }
}
