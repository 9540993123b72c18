//! Version 3: the ranker's head, and then a record for each part of its state.

use serde::{Deserialize, Serialize};

use crate::engine::state::{Change, Edge, GroupState, Head, Measure, Page, Part, Restoring};
use crate::engine::{Ranker, Run, Shape, WindowId};
use crate::stored::decision::are_sound;

/// A key in little-endian order, a last window, and how many come before it. Version 2 has it too.
pub type WireVisitor = ([u8; 8], WindowId, u32);

#[derive(Serialize, Deserialize)]
pub enum Record {
    Head(Box<Head>),
    Group(u32, GroupState),
    Pages(Vec<Option<Page>>),
    /// Each count has the distance of its number from that of the count before.
    Counts(Measure, Edge, WindowId, Vec<(i32, i64)>),
    Boards(WindowId, Vec<(u32, u32, bool)>),
    Visitors(Vec<WireVisitor>),
    EventIds(Vec<WireVisitor>),
}

pub fn records(ranker: &mut Ranker) -> impl Iterator<Item = Record> + Send + use<> {
    let (head, parts) = ranker.state();
    let entry = |(key, run): (u64, Run)| (key.to_le_bytes(), run.last, (run.last.0 - run.first.0) as u32);
    let record = move |part| match part {
        Part::Group(number, group) => Record::Group(number, group),
        Part::Pages(pages) => Record::Pages(pages),
        Part::Counts(measure, edge, window, counts) => {
            let mut before = 0;
            let count = |Change { id, by }| (id.wrapping_sub(std::mem::replace(&mut before, id)) as i32, by);
            Record::Counts(measure, edge, window, counts.into_iter().map(count).collect())
        }
        Part::Boards(window, boards) => Record::Boards(window, boards),
        Part::Visitors(entries) => Record::Visitors(entries.into_iter().map(entry).collect()),
        Part::EventIds(entries) => Record::EventIds(entries.into_iter().map(entry).collect()),
    };
    [Record::Head(Box::new(head))].into_iter().chain(parts.map(record))
}

/// `None` for damage.
pub fn add(ranker: &mut Option<Restoring>, record: Record, shape: &Shape) -> Option<()> {
    let read = |entries: Vec<_>| entries.into_iter().map(visitor).collect::<Option<_>>();
    let part = match record {
        Record::Head(head) => {
            let is_sound = ranker.is_none() && are_sound(&head.rules);
            return is_sound.then(|| *ranker = Some(Restoring::new(shape, *head)));
        }
        Record::Group(number, group) => Part::Group(number, group),
        Record::Pages(pages) => Part::Pages(pages),
        Record::Counts(measure, edge, window, counts) => {
            let mut id = 0_u32;
            let counts = counts.into_iter().map(|(distance, by)| {
                id = id.wrapping_add_signed(distance);
                Change { id, by }
            });
            Part::Counts(measure, edge, window, counts.collect())
        }
        Record::Boards(window, boards) => Part::Boards(window, boards),
        Record::Visitors(entries) => Part::Visitors(read(entries)?),
        Record::EventIds(entries) => Part::EventIds(read(entries)?),
    };
    ranker.as_mut()?.add(part)
}

pub fn visitor((key, last, earlier): WireVisitor) -> Option<(u64, Run)> {
    Some((u64::from_le_bytes(key), Run { first: (last.0 - i64::from(earlier)).try_into().ok()?, last }))
}
