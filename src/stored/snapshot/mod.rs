//! A ranker's state, written and read in chunks.
//!
//! The chunks together have the usual envelope: a kind, a version, a body and a CRC-32. They may be cut
//! anywhere. Since version 2 the body is a sequence of records, each a length in four bytes and a `postcard`
//! value. So a state is taken apart as it is written and built as it is read, with little more memory than its own.

mod earlier;
#[cfg(test)]
mod tests;
mod v1;
mod v2;
mod v3;

use super::checkpoint::Origin;
use super::envelope::{Unreadable, append};
use crate::engine::state::Restoring;
use crate::engine::{Ranker, Shape};

const KIND: u8 = b'S';
const VERSION: u8 = 3;
const CHECKSUM_BYTES: usize = 4;

pub struct Writer {
    /// `None` once the checksum has followed them.
    records: Option<Box<dyn Iterator<Item = v3::Record> + Send>>,
    unsent: Vec<u8>,
    checksum: crc32fast::Hasher,
}

impl Writer {
    /// The snapshot is of this instant, whatever the ranker does while it is written.
    pub fn begin(ranker: &mut Ranker) -> Self {
        let (unsent, mut checksum) = (vec![KIND, VERSION], crc32fast::Hasher::new());
        checksum.update(&unsent);
        Self { records: Some(Box::new(v3::records(ranker))), unsent, checksum }
    }

    /// Appends at most `max_bytes`, and returns whether they were the last.
    pub fn next_chunk(&mut self, out: &mut Vec<u8>, max_bytes: usize) -> bool {
        while let Some(records) = self.records.as_mut().filter(|_| self.unsent.len() < max_bytes) {
            let start = self.unsent.len();
            if let Some(record) = records.next() {
                append(&([0_u8; 4], record), &mut self.unsent);
                let length = (self.unsent.len() - start - 4) as u32;
                self.unsent[start..start + 4].copy_from_slice(&length.to_le_bytes());
                self.checksum.update(&self.unsent[start..]);
            } else {
                self.unsent.extend(self.checksum.clone().finalize().to_le_bytes());
                self.records = None;
            }
        }
        out.extend(self.unsent.drain(..self.unsent.len().min(max_bytes)));
        self.records.is_none() && self.unsent.is_empty()
    }
}

pub struct Restore {
    shape: Shape,
    v1_topic: String,
    /// The kind and the version, once they have come.
    header: Option<[u8; 2]>,
    /// Version 1 has no records, so all of it waits here. The last four bytes may be the checksum.
    unread: Vec<u8>,
    checksum: crc32fast::Hasher,
    second: Option<earlier::Assembly>,
    third: Option<Restoring>,
}

impl Restore {
    pub fn new(shape: &Shape, origin: &Origin) -> Self {
        let (header, unread, checksum, second, third) = Default::default();
        let v1_topic = origin.v1_input.clone().unwrap_or_default();
        Self { shape: shape.clone(), v1_topic, header, unread, checksum, second, third }
    }

    pub fn push(&mut self, chunk: &[u8]) -> Result<(), Unreadable> {
        self.unread.extend_from_slice(chunk);
        if let (None, Some(&header)) = (self.header, self.unread.first_chunk()) {
            self.header = Some(header);
            self.consume(header.len());
        }
        let body = &self.unread[..self.unread.len().saturating_sub(CHECKSUM_BYTES)];
        let rest = match self.header {
            Some([KIND, 2]) => read_records(body, |record| v2::add(&mut self.second, record, &self.shape)),
            Some([KIND, VERSION]) => {
                read_records(body, |it| v3::add(&mut self.third, postcard::from_bytes(it).ok()?, &self.shape))
            }
            None | Some([KIND, 1]) => Some(body.len()),
            // Only the checksum can tell a later version from a damaged one.
            Some(_) => Some(0),
        };
        self.consume(body.len() - rest.ok_or(Unreadable::Damaged)?);
        Ok(())
    }

    pub fn finish(mut self) -> Result<Ranker, Unreadable> {
        let (body, checksum) = self.unread.split_last_chunk().ok_or(Unreadable::Damaged)?;
        self.checksum.update(body);
        let ranker = match self.header.filter(|_| self.checksum.finalize() == u32::from_le_bytes(*checksum)) {
            Some([KIND, 1]) => v1::read(body, &self.v1_topic, &self.shape),
            Some([KIND, 2]) if body.is_empty() => self.second.and_then(earlier::Assembly::finish),
            Some([KIND, VERSION]) if body.is_empty() => self.third.map(Restoring::finish),
            Some([KIND, version]) if version > VERSION => return Err(Unreadable::Newer(version)),
            _ => None,
        };
        ranker.ok_or(Unreadable::Damaged)
    }

    fn consume(&mut self, bytes: usize) {
        self.checksum.update(self.unread.drain(..bytes).as_slice());
    }
}

/// Takes the whole records at the start of `rest`, and returns how many bytes are left. `None` for damage.
fn read_records(mut rest: &[u8], mut add: impl FnMut(&[u8]) -> Option<()>) -> Option<usize> {
    while let Some((length, after)) = rest.split_first_chunk()
        && let Some((record, after)) = after.split_at_checked(u32::from_le_bytes(*length) as usize)
    {
        rest = add(record).map(|()| after)?;
    }
    Some(rest.len())
}

/// A whole snapshot at once.
#[cfg(any(test, fuzzing))]
pub fn to_bytes(ranker: &mut Ranker) -> Vec<u8> {
    let mut bytes = Vec::new();
    assert!(Writer::begin(ranker).next_chunk(&mut bytes, usize::MAX));
    bytes
}

/// Of input without a topic's name.
#[cfg(any(test, fuzzing))]
pub fn from_bytes(shape: &Shape, bytes: &[u8]) -> Result<Ranker, Unreadable> {
    let mut restore = Restore::new(shape, &Origin::default());
    restore.push(bytes)?;
    restore.finish()
}
