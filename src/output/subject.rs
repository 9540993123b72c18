//! What a record is about: its list, its page and its place in the input.

use std::fmt;

use crate::counting::Late;
use crate::engine::Shape;
use crate::view::Selected;

/// Where an input record came from. Lines count from 1, and their file is named where there may be several.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source<'a> {
    Line { file: Option<&'a str>, line: u64 },
    Kafka { topic: &'a str, partition: u32, offset: i64 },
}

/// What the writers need to know about a list.
#[derive(Clone, Debug)]
pub struct List {
    /// `None` without `lists`, and then no record carries it.
    pub name: Option<String>,
    pub shape: Shape,
}

/// A list, its page or a value of its key, and the group.
pub(super) type Page<'a> = (&'a List, &'a str, Option<&'a str>);

/// As the first list that it missed would have counted it. A list of pages goes before one with a key.
pub(super) fn late_page<'a>(late: &Late<'a>, lists: &'a [List]) -> Page<'a> {
    let index = late.lists.iter().min_by_key(|&index| lists[index].shape.key.is_some()).unwrap_or_default();
    let Selected::Counts { url, group } = late.event.for_list(index) else {
        unreachable!("a list finds an event late only if it takes it")
    };
    (&lists[index], url, lists[index].shape.group_by.is_some().then_some(group))
}

/// The exact decimals of so many thousandths, without trailing zeros.
pub(super) struct Decimals(pub u64);

impl fmt::Display for Decimals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(1000 + self.0 % 1000)[1..].trim_end_matches('0');
        if digits.is_empty() { Ok(()) } else { write!(f, ".{digits}") }
    }
}
