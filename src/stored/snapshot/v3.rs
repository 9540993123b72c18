//! Version 3: the ranker's head, and then a record for each part of its state.

use serde::{Deserialize, Serialize};

use super::common::{
    WireMarks, WirePoll, WireRun, WireVisitor, millis, poll, visitor, window, window_set, wire_runs,
};
use crate::engine::state::{
    Candidate, Change, Edge, GroupState, Head, Latest, Marks, Measure, PageState, Part, Poll, Restoring,
    Sampling,
};
use crate::engine::{Ranker, Run, Shape, Timestamp, WindowId};
use crate::stored::decision::{RulesV3, place};

const MEASURES: [Measure; 8] = [
    Measure::Views,
    Measure::Visitors,
    Measure::PreviousViews,
    Measure::Sum,
    Measure::GroupVisitors,
    Measure::PreviousVisitors,
    Measure::RepeatedViews,
    Measure::RepeatedSum,
];

#[derive(Serialize, Deserialize)]
pub enum Record {
    Head(Box<WireHead>),
    Group(u32, WireGroup),
    Pages(Vec<Option<WirePage>>),
    /// Each count has the distance of its number from that of the count before.
    Counts {
        measure: u8,
        is_last: bool,
        window: i64,
        counts: Vec<(i32, i64)>,
    },
    Boards(i64, Vec<(u32, u32, bool)>),
    Visitors(Vec<WireVisitor>),
    EventIds(Vec<WireVisitor>),
}

#[derive(Serialize, Deserialize)]
pub struct WireHead {
    rules: RulesV3,
    marks: WireMarks,
    settled: i64,
    unfinished_ranked_at: Option<i64>,
    cursor: i64,
    /// The last window, and one in how many.
    samplings: Vec<(i64, u32)>,
    ids_kept_from: i64,
}

#[derive(Serialize, Deserialize)]
pub struct WireGroup {
    name: String,
    serial: u64,
    first_window: i64,
    last_window: i64,
    incomplete: Vec<WireRun>,
    reached: Option<i64>,
    projected: Option<i64>,
    ranked_at: Option<i64>,
    early_is_current: bool,
    is_empty: bool,
}

#[derive(Serialize, Deserialize)]
pub struct WirePage {
    url: String,
    group: u32,
    serial: u64,
    /// Each with its last voters.
    polls: Vec<(WirePoll, [u16; 2])>,
}

pub fn records(ranker: &mut Ranker) -> impl Iterator<Item = Record> + Send + use<> {
    let (Head { rules, progress, marks, cursor, samplings, ids_kept_from }, parts) = ranker.state();
    let head = WireHead {
        rules: RulesV3::of(&rules),
        marks: WireMarks::of(&marks, &progress),
        settled: marks.settled.0,
        unfinished_ranked_at: millis(marks.unfinished_ranked_at),
        cursor: cursor.0,
        ids_kept_from: ids_kept_from.0,
        samplings: samplings.iter().map(|sampling| (sampling.through.0, sampling.one_in)).collect(),
    };
    [Record::Head(Box::new(head))].into_iter().chain(parts.map(Record::of))
}

/// `None` for damage.
pub fn add(ranker: &mut Option<Restoring>, record: Record, shape: &Shape) -> Option<()> {
    match (record, ranker) {
        (Record::Head(head), ranker @ None) => *ranker = Some(Restoring::new(shape, head.read()?)),
        (record, ranker) => ranker.as_mut()?.add(record.read()?)?,
    }
    Some(())
}

impl Record {
    fn of(part: Part) -> Self {
        let entry =
            |(key, run): (u64, Run)| (key.to_le_bytes(), run.last.0, (run.last.0 - run.first.0) as u32);
        match part {
            Part::Group(number, group) => Self::Group(number, WireGroup::of(&group)),
            Part::Pages(pages) => Self::Pages(pages.into_iter().map(|page| page.map(WirePage::of)).collect()),
            Part::Counts(measure, edge, window, counts) => {
                let mut before = 0;
                let count =
                    |Change { id, by }| (id.wrapping_sub(std::mem::replace(&mut before, id)) as i32, by);
                let counts = counts.into_iter().map(count).collect();
                Self::Counts {
                    measure: place(&MEASURES, &measure),
                    is_last: edge == Edge::Last,
                    window: window.0,
                    counts,
                }
            }
            Part::Boards(window, boards) => Self::Boards(window.0, boards),
            Part::Visitors(entries) => Self::Visitors(entries.into_iter().map(entry).collect()),
            Part::EventIds(entries) => Self::EventIds(entries.into_iter().map(entry).collect()),
        }
    }

    fn read(self) -> Option<Part> {
        let read = |entries: Vec<_>| entries.into_iter().map(visitor).collect::<Option<_>>();
        Some(match self {
            Self::Head(_) => return None,
            Self::Group(number, group) => Part::Group(number, group.read()?),
            Self::Pages(pages) => {
                Part::Pages(pages.into_iter().map(|page| page.map(WirePage::read)).collect())
            }
            Self::Counts { measure, is_last, window: at, counts } => {
                let mut id = 0_u32;
                let counts = counts.into_iter().map(|(distance, by)| {
                    id = id.wrapping_add_signed(distance);
                    Change { id, by }
                });
                let edge = if is_last { Edge::Last } else { Edge::First };
                Part::Counts(*MEASURES.get(usize::from(measure))?, edge, window(at)?, counts.collect())
            }
            Self::Boards(at, boards) => Part::Boards(window(at)?, boards),
            Self::Visitors(entries) => Part::Visitors(read(entries)?),
            Self::EventIds(entries) => Part::EventIds(read(entries)?),
        })
    }
}

impl WireHead {
    fn read(self) -> Option<Head> {
        let ((marks, progress), unfinished_ranked_at) =
            (self.marks.read()?, self.unfinished_ranked_at.map(Timestamp));
        let sampling = |(through, one_in)| Some(Sampling { through: window(through)?, one_in });
        Some(Head {
            rules: self.rules.read()?,
            progress,
            marks: Marks { settled: window(self.settled)?, unfinished_ranked_at, ..marks },
            cursor: window(self.cursor)?,
            ids_kept_from: window(self.ids_kept_from)?,
            samplings: self.samplings.into_iter().map(sampling).collect::<Option<_>>()?,
        })
    }
}

impl WireGroup {
    fn of(GroupState { name, serial, first_window, last_window, incomplete, latest }: &GroupState) -> Self {
        Self {
            name: name.to_string(),
            serial: *serial,
            first_window: first_window.0,
            last_window: last_window.0,
            incomplete: wire_runs(incomplete),
            reached: latest.reached.map(|window| window.0),
            projected: latest.projected.map(|window| window.0),
            ranked_at: millis(latest.ranked_at),
            early_is_current: latest.early_is_current,
            is_empty: latest.is_empty,
        }
    }

    fn read(self) -> Option<GroupState> {
        let Self { serial, early_is_current, is_empty, .. } = self;
        let (reached, projected) = (self.reached.map(WindowId), self.projected.map(WindowId));
        Some(GroupState {
            name: self.name.into(),
            serial,
            first_window: window(self.first_window)?,
            last_window: window(self.last_window)?,
            incomplete: window_set(self.incomplete)?,
            latest: Latest {
                reached,
                projected,
                ranked_at: self.ranked_at.map(Timestamp),
                early_is_current,
                is_empty,
            },
        })
    }
}

impl WirePage {
    fn of(PageState { url, group, serial, polls }: PageState) -> Self {
        let candidate = |candidate: Option<Candidate>| candidate.map(|it| (it.value.to_string(), it.votes));
        let poll = |poll: Poll| ([poll.leader, poll.challenger].map(candidate), poll.voters);
        Self { url: url.to_string(), group, serial, polls: polls.into_iter().map(poll).collect() }
    }

    fn read(self) -> PageState {
        let polls = self.polls.into_iter().map(|(wire, voters)| poll(wire, voters)).collect();
        PageState { url: self.url.into(), group: self.group, serial: self.serial, polls }
    }
}
