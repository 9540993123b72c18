//! The contents of one transaction.

use std::ops::Range;

use super::Committed;

/// Small enough to commit well within the transaction timeout.
const FULL_BYTES: usize = 4 << 20;
const FULL_RECORDS: usize = 20_000;

#[derive(Clone, Copy, Debug)]
pub struct Destination<'a> {
    pub topic: &'a str,
    /// `None` lets the key decide.
    pub partition: Option<u32>,
}

#[derive(Default)]
pub struct Batch<'a> {
    bytes: Vec<u8>,
    records: Vec<(Destination<'a>, Range<usize>, Range<usize>)>,
    /// Never empty: a transaction without offsets is not fenced.
    pub offsets: Vec<Committed>,
    pub on_commit: Option<Box<dyn FnOnce() + Send + 'a>>,
}

impl<'a> Batch<'a> {
    /// Adds a record whose key is the concatenation of `key`. An empty key is none.
    #[inline]
    pub fn push(
        &mut self,
        destination: Destination<'a>,
        key: &[&str],
        write_value: impl FnOnce(&mut Vec<u8>),
    ) {
        let key_start = self.bytes.len();
        key.iter().for_each(|part| self.bytes.extend_from_slice(part.as_bytes()));
        let value_start = self.bytes.len();
        write_value(&mut self.bytes);
        self.records.push((destination, key_start..value_start, value_start..self.bytes.len()));
    }

    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.bytes.len() >= FULL_BYTES || self.records.len() >= FULL_RECORDS
    }

    /// Each record's destination, key and value.
    pub(super) fn records(&self) -> impl Iterator<Item = (Destination<'a>, &[u8], &[u8])> {
        self.records
            .iter()
            .map(|(to, key, value)| (*to, &self.bytes[key.clone()], &self.bytes[value.clone()]))
    }
}
