//! The entries of consecutive records, as columns of the raw values that the lists need.

use std::ops::Range;

use super::notes::Notes;
use super::outcome::Filter;
use crate::decode::{Fault, Rejection};
use crate::engine::{Names, Timestamp, Voter};

/// Stands for a sum that is missing, negative or not a number.
pub const NO_SUM: u64 = u64::MAX;

/// They own their values, so that one thread can read records and another count them.
#[derive(Debug, Default)]
pub struct Rows {
    pub(super) places: Vec<Place>,
    /// The parts of records that hold several entries, or all records if they are not kept elsewhere.
    pub parts: Vec<u8>,
    /// `BEFORE_ALL` for a row with a trouble.
    pub times: Vec<Timestamp>,
    pub arrivals: Vec<Timestamp>,
    pub(super) troubles: Vec<(u32, Trouble)>,
    /// One for each of the plan's. Each column ends with its last value.
    pub(super) texts: Vec<Names>,
    /// Where a text is only the first of several.
    pub(super) sets: Vec<Set>,
    pub(super) set_values: Names,
    pub(super) numbers: Vec<Vec<u64>>,
    /// The rows that are only for the lists that ask for them, such as heartbeats.
    pub(super) others: Vec<u32>,
    /// By client address.
    pub(super) voters: Vec<Voter>,
    pub(super) notes: Notes,
}

#[derive(Clone, Debug)]
pub(super) struct Place {
    pub record: u32,
    /// `None` for the whole record.
    pub part: Option<Range<u32>>,
}

#[derive(Clone, Debug)]
pub(super) struct Set {
    pub text: usize,
    pub row: usize,
    /// In `Rows::set_values`.
    pub values: Range<u32>,
}

/// What a reader knows to stand between a row and being an event.
#[derive(Debug)]
pub(super) enum Trouble {
    Filtered(Filter),
    Rejected(Box<Rejection>),
    /// What a rule drops need not be readable, so the rules and the common conditions come first.
    Faulty(Fault),
    /// It is the field of a common condition that has the fault, so only the rules come first.
    FaultyCondition(Fault),
}

impl Rows {
    pub fn len(&self) -> usize {
        self.places.len()
    }

    /// The number of the row's record.
    pub fn record(&self, row: usize) -> usize {
        self.places[row].record as usize
    }

    /// The first row of the record with this number, or of a later one.
    pub fn first_of(&self, record: usize) -> usize {
        self.places.partition_point(|place| (place.record as usize) < record)
    }

    /// Keeps its memory for the next records.
    pub fn clear(&mut self) {
        self.places.clear();
        self.parts.clear();
        self.times.clear();
        self.arrivals.clear();
        self.troubles.clear();
        self.sets.clear();
        self.set_values.clear();
        self.others.clear();
        self.voters.clear();
        self.texts.iter_mut().for_each(Names::clear);
        self.numbers.iter_mut().for_each(Vec::clear);
        self.notes = Notes::default();
    }
}
