//! What a session hands out: records and offsets that commit together or not at all.

use std::ops::Range;

use anyhow::Result;

/// Small enough to commit well within the transaction timeout.
const FULL_BYTES: usize = 4 << 20;

/// Takes a session's transactions and commits them in order. After an error nobody knows whether the last
/// one committed, so the session must be dropped.
pub trait Outlet<'a> {
    /// Whether `submit` would return at once.
    fn is_free(&mut self) -> Result<bool>;

    /// Waits for the transaction before, which is the back-pressure on counting and ranking.
    fn submit(&mut self, transaction: Transaction<'a>) -> Result<()>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Destination<'a> {
    pub topic: &'a str,
    /// `None` lets the key decide.
    pub partition: Option<u32>,
}

/// A group's offset in one partition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Committed {
    pub topic: String,
    pub partition: u32,
    pub offset: i64,
    pub metadata: String,
}

pub struct Transaction<'a> {
    full_records: usize,
    bytes: Vec<u8>,
    records: Vec<(Destination<'a>, Range<usize>, Range<usize>)>,
    /// Never empty: a transaction without offsets is not fenced.
    pub offsets: Vec<Committed>,
    /// To be called once it is known to have committed.
    pub on_commit: Option<Box<dyn FnOnce() + Send + 'a>>,
}

impl<'a> Transaction<'a> {
    /// It is full with so many records, or sooner if they are large.
    pub fn new(full_records: usize) -> Self {
        Self { full_records, bytes: Vec::new(), records: Vec::new(), offsets: Vec::new(), on_commit: None }
    }

    /// Leaves an empty one in its place.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::new(self.full_records))
    }

    /// Adds a record whose key is the concatenation of `key`. An empty key is none.
    pub fn push(&mut self, to: Destination<'a>, key: &[&str], write_value: impl FnOnce(&mut Vec<u8>)) {
        let key_start = self.bytes.len();
        key.iter().for_each(|part| self.bytes.extend_from_slice(part.as_bytes()));
        let value_start = self.bytes.len();
        write_value(&mut self.bytes);
        self.records.push((to, key_start..value_start, value_start..self.bytes.len()));
    }

    pub fn len(&self) -> usize {
        self.records.len()
    }

    /// Whether the records after the first `len` would fill a transaction of their own.
    pub fn is_full_after(&self, len: usize) -> bool {
        let bytes = self.records.get(len).map_or(0, |(_, key, _)| self.bytes.len() - key.start);
        bytes >= FULL_BYTES || self.len() - len >= self.full_records
    }

    /// Takes back the records after the first `len`.
    pub fn truncate(&mut self, len: usize) {
        self.bytes.truncate(self.records.get(len).map_or(usize::MAX, |(_, key, _)| key.start));
        self.records.truncate(len);
    }

    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.is_full_after(0)
    }

    /// 1 when it is full.
    pub fn fullness(&self) -> f32 {
        (self.bytes.len() as f32 / FULL_BYTES as f32)
            .max(self.records.len() as f32 / self.full_records as f32)
    }

    /// Each record's destination, key and value.
    pub fn records(&self) -> impl Iterator<Item = (Destination<'a>, &[u8], &[u8])> {
        let bytes = |range: &Range<usize>| &self.bytes[range.clone()];
        self.records.iter().map(move |(to, key, value)| (*to, bytes(key), bytes(value)))
    }
}
