//! What a record is about: its list, its page and its place in the input.

use std::fmt;

use chrono_tz::Tz;

use crate::counting::Late;
use crate::engine::Settings;
use crate::view::Selected;

/// Where an input record came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source<'a> {
    /// Counted from 1. The file is named where there may be several.
    Line {
        file: Option<&'a str>,
        line: u64,
    },
    Kafka {
        topic: &'a str,
        partition: u32,
        offset: i64,
    },
}

/// What the writers need to know about a list.
#[derive(Clone, Debug)]
pub struct List {
    pub(super) name: Option<String>,
    pub(super) has_key: bool,
    pub(super) has_groups: bool,
    /// In which people read its windows.
    pub(super) zone: Tz,
}

impl List {
    /// `name` is `None` without `lists`, and then no record carries it.
    pub fn new(name: Option<&str>, settings: &Settings) -> Self {
        let shape = &settings.shape;
        Self {
            name: name.map(str::to_owned),
            has_key: shape.key.is_some(),
            has_groups: shape.group_by.is_some(),
            zone: shape.windows.zone(),
        }
    }
}

/// A page, or a value of a list's key.
#[derive(Clone, Copy)]
pub(super) struct Page<'a> {
    pub list: &'a List,
    pub url: &'a str,
    pub group: Option<&'a str>,
}

impl<'a> Page<'a> {
    /// As the first list that it missed would have counted it. A list of pages goes before one with a key.
    pub fn of_late(late: &Late<'a>, lists: &'a [List]) -> Self {
        let index = late.lists.iter().min_by_key(|&index| lists[index].has_key).unwrap_or_default();
        let list = &lists[index];
        match late.event.for_list(index) {
            Selected::Counts { url, group } => Self { list, url, group: list.has_groups.then_some(group) },
            _ => unreachable!("a list finds an event late only if it takes it"),
        }
    }
}

/// The exact decimals of so many thousandths, without trailing zeros.
pub(super) struct Decimals(pub u64);

impl fmt::Display for Decimals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 % 1000 {
            0 => Ok(()),
            part if part % 100 == 0 => write!(f, ".{}", part / 100),
            part if part % 10 == 0 => write!(f, ".{:02}", part / 10),
            part => write!(f, ".{part:03}"),
        }
    }
}
