//! Version 2, which is read and never written. Each group had pages, series and visitors of its own.
//!
//! The ranker's record comes first. Each group has one that begins it, those of its parts, and one that ends it.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::v3::{WireVisitor, visitor};
use crate::engine::state::{
    Candidate, Change, Edge, Frontier, GroupState, Head, Latest, Marks, Measure, PageState, Part, Poll,
    QuietSpell, Restoring, WindowSet, visitor_key,
};
use crate::engine::{ProgressState, Ranker, Run, Shape, Timestamp, WindowId};
use crate::stored::decision::are_sound;
use crate::stored::earlier_rules::RulesV2;

const SERIES: [Measure; 4] = [Measure::Views, Measure::Visitors, Measure::PreviousViews, Measure::Sum];
/// Groups had no serials. These are far from those of any page.
const FIRST_GROUP_SERIAL: u64 = 1 << 62;

/// A page's id in its group, and by how much. The id 0 stands for the whole group.
pub type WireChange = (u32, i64);

#[derive(Deserialize)]
pub enum Record {
    Ranker(Box<WireRanker>),
    Group(Box<WireGroup>),
    /// The next ids, from 1.
    Pages(Vec<Option<WirePage>>),
    _Vacant(#[expect(dead_code)] Vec<u32>),
    _Expiring(#[expect(dead_code)] (i64, Vec<u32>)),
    /// Counts whose run starts after the cursor.
    Entering {
        series: u8,
        run: Run,
        counts: WireCounts,
    },
    /// All other counts.
    Entered {
        series: u8,
        last_window: i64,
        counts: WireCounts,
    },
    /// How a fired window differs from the one before it: at its firing, and since.
    Difference {
        series: u8,
        window: i64,
        changes: [Vec<WireChange>; 2],
    },
    Visitors(Vec<WireVisitor>),
    EndOfGroup,
}

#[derive(Deserialize)]
pub struct WireRanker {
    pub rules: RulesV2,
    pub frontier: Frontier,
    pub incomplete: WindowSet,
    pub history_from: WindowId,
    pub quiet_spell: Option<QuietSpell>,
    pub progress: ProgressState,
    pub lost_by_groups: WindowSet,
    pub ranked_by_evicted: WindowId,
    pub next_serial: u64,
    pub ticked_at: Option<Timestamp>,
}

impl WireRanker {
    fn read(self) -> Option<Head> {
        let (rules, Frontier { fired: cursor, passed, closed, .. }) =
            (self.rules.read().filter(are_sound)?, self.frontier);
        let marks = Marks {
            frontier: self.frontier,
            settled: if rules.rankings.has_interim() { closed.min(passed) } else { closed },
            incomplete: self.incomplete,
            history_from: self.history_from,
            quiet_spell: self.quiet_spell,
            lost_by_groups: self.lost_by_groups,
            ranked_by_evicted: self.ranked_by_evicted,
            next_serial: self.next_serial,
            ticked_at: self.ticked_at,
            ..Marks::default()
        };
        let (progress, ids_kept_from) = (self.progress, WindowId::BEFORE_ALL);
        Some(Head { rules, progress, marks, cursor, samplings: Vec::new(), ids_kept_from })
    }
}

#[derive(Deserialize)]
pub struct WireGroup {
    pub name: String,
    pub _viewed_and_wakes_at: (u64, Option<i64>),
    pub cursor: i64,
    pub first_window: WindowId,
    pub _totals: [u64; 4],
    /// Each a window, its totals, its next revision, and whether it is due.
    pub fired: Vec<(WindowId, [u64; 4], u32, bool)>,
    pub settled: WindowId,
    pub incomplete: WindowSet,
    pub latest: WireLatest,
    pub _visitors: Option<(u64, i64)>,
}

#[derive(Deserialize)]
pub struct WireLatest {
    reached: Option<WindowId>,
    projected: Option<WindowId>,
    ranked_at: Option<Timestamp>,
    _unfinished_ranked_at: Option<i64>,
    early_is_current: bool,
    is_empty: bool,
}

#[derive(Deserialize)]
pub struct WirePage {
    pub url: String,
    pub serial: u64,
    pub _last_window: i64,
    /// Each one's leader and challenger.
    pub labels: Vec<[Option<Candidate>; 2]>,
}

#[derive(Deserialize)]
pub struct WireCounts {
    /// Each count is a varint of the distance from the id after the one before, plus one, doubled, plus one if
    /// the count follows as a second varint; otherwise the count is 1. A zero starts again from id 0.
    pub packed: Vec<u8>,
    pub loose: Option<(Vec<WireChange>, u64)>,
}

impl WireCounts {
    fn unpack(self) -> Option<Vec<WireChange>> {
        let (mut counts, mut rest, mut next_id) = (self.loose.unwrap_or_default().0, &self.packed[..], 0_u32);
        while !rest.is_empty() {
            let (code, mut count): (u64, u64);
            ((code, rest), count) = (postcard::take_from_bytes(rest).ok()?, 1);
            if code & 1 == 1 {
                (count, rest) = postcard::take_from_bytes(rest).ok()?;
            }
            next_id = if code == 0 { 0 } else { next_id.wrapping_add((code >> 1) as u32) };
            counts.extend((code != 0).then_some((next_id.wrapping_sub(1), count as i64)));
        }
        Some(counts)
    }
}

/// Builds a ranker from records as they come. Its methods return `None` for damage.
#[derive(Default)]
pub struct Assembly {
    ranker: Option<Restoring>,
    groups: u32,
    pages: u32,
    /// Of the group that is being read: its cursor, the number of its first page, and its counts, which come
    /// before its pages.
    group: Option<(i64, u32, Vec<Record>)>,
    /// The oldest window that some group has not settled.
    unsettled: Option<WindowId>,
}

impl Assembly {
    pub fn add(&mut self, record: Record, shape: &Shape) -> Option<()> {
        let (number, serial) = (self.groups, FIRST_GROUP_SERIAL + u64::from(self.groups));
        match (record, &mut self.ranker, &mut self.group) {
            (Record::Ranker(wire), ranker @ None, _) => *ranker = Some(Restoring::new(shape, wire.read()?)),
            (Record::Group(wire), Some(ranker), group @ None) => {
                *group = Some((wire.cursor, self.pages, Vec::new()));
                let WireLatest { reached, projected, ranked_at, early_is_current, is_empty, .. } =
                    wire.latest;
                let state = GroupState {
                    name: wire.name.into(),
                    serial,
                    first_window: wire.first_window,
                    last_window: WindowId::BEFORE_ALL,
                    incomplete: wire.incomplete,
                    latest: Latest { reached, projected, ranked_at, early_is_current, is_empty },
                };
                ranker.add(Part::Group(number, state))?;
                ranker.marks().settled = ranker.marks().settled.max(wire.settled);
                for (at, _, next_revision, is_due) in wire.fired {
                    ranker.add(Part::Boards(at, vec![(number, next_revision, is_due)]))?;
                    self.unsettled =
                        self.unsettled.into_iter().chain((at > wire.settled).then_some(at)).min();
                }
            }
            (Record::Pages(pages), Some(ranker), Some(_)) => {
                let page = |WirePage { url, serial, labels, .. }| {
                    let poll = |[leader, challenger]: [_; 2]| Poll { leader, challenger, voters: [0; 2] };
                    let polls = labels.into_iter().map(poll).collect();
                    PageState { url: url.into(), group: number, serial, polls }
                };
                self.pages += pages.len() as u32;
                ranker.add(Part::Pages(pages.into_iter().map(|wire| wire.map(page)).collect()))?;
            }
            (Record::Visitors(entries), Some(ranker), Some(_)) => {
                let entries = entries
                    .into_iter()
                    .map(|wire| visitor(wire).map(|(key, run)| (visitor_key(key, serial), run)));
                ranker.add(Part::Visitors(entries.collect::<Option<_>>()?))?;
            }
            (Record::_Vacant(_) | Record::_Expiring(_), ..) => {}
            (Record::EndOfGroup, Some(ranker), group) => {
                let (cursor, first_page, counts) = group.take()?;
                add_counts(&mut Filer { ranker, group: number, first_page }, counts, cursor)?;
                self.groups += 1;
            }
            (counts, _, group) => group.as_mut()?.2.push(counts),
        }
        Some(())
    }

    pub fn finish(self) -> Option<Ranker> {
        let mut ranker = self.ranker.filter(|_| self.group.is_none())?;
        let settled = &mut ranker.marks().settled;
        *settled = self.unsettled.map_or(*settled, |unsettled| (*settled).min(unsettled - 1));
        Some(ranker.finish())
    }
}

/// What entered a fired window was not kept, but it is the window's difference plus what left before it.
/// Version 1 did not keep what left either, so there a loss stands for that.
fn add_counts(filer: &mut Filer<'_>, records: Vec<Record>, cursor: i64) -> Option<()> {
    let mut entered = BTreeMap::<(u8, i64), BTreeMap<u32, i64>>::new();
    let mut note = |series, window, changes: &[WireChange]| {
        let sums = entered.entry((series, window)).or_default();
        for &(id, by) in changes {
            let sum: &mut i64 = sums.entry(id).or_default();
            *sum = sum.wrapping_add(by);
        }
    };
    for record in records {
        match record {
            Record::Entering { series, run, counts } => {
                let counts = counts.unpack()?;
                filer.file(series, Edge::First, run.first.0, counts.iter().copied())?;
                filer.file(series, Edge::Last, run.last.0, counts.into_iter())?;
            }
            Record::Entered { series, last_window, counts } => {
                let counts = counts.unpack()?;
                if last_window < cursor {
                    note(series, last_window + 1, &counts);
                }
                filer.file(series, Edge::Last, last_window, counts.into_iter())?;
            }
            Record::Difference { series, window, changes } => note(series, window, &changes.concat()),
            _ => return None,
        }
    }
    entered.into_iter().try_for_each(|((series, window), sums)| {
        let sums = || sums.iter().map(|(&id, &by)| (id, by));
        filer.file(series, Edge::First, window, sums().filter(|&(_, by)| by > 0))?;
        filer.file(
            series,
            Edge::Last,
            window.checked_sub(1)?,
            sums().filter(|&(_, by)| by < 0).map(|(id, by)| (id, by.wrapping_neg())),
        )
    })
}

/// Gives one group's counts the ranker's numbers.
struct Filer<'r> {
    ranker: &'r mut Restoring,
    group: u32,
    first_page: u32,
}

impl Filer<'_> {
    fn file(
        &mut self,
        series: u8,
        edge: Edge,
        at: i64,
        counts: impl Iterator<Item = WireChange>,
    ) -> Option<()> {
        let (mut of_pages, mut of_group) = (Vec::new(), Vec::new());
        for (id, by) in counts {
            match id.checked_sub(1) {
                Some(index) => of_pages.push(Change { id: self.first_page.checked_add(index)?, by }),
                None => of_group.push(Change { id: self.group, by }),
            }
        }
        let parts = [(*SERIES.get(usize::from(series))?, of_pages), (Measure::GroupVisitors, of_group)];
        let mut parts = parts.into_iter().filter(|(_, counts)| !counts.is_empty());
        parts.try_for_each(|(measure, counts)| {
            self.ranker.add(Part::Counts(measure, edge, at.try_into().ok()?, counts))
        })
    }
}
