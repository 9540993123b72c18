//! What the readers of versions 1 and 2 share. In both, each group had pages, series and visitors of its own.
//!
//! `None` means damage.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::v3::{WireVisitor, visitor};
use crate::engine::state::*;
use crate::engine::{ProgressState, Ranker, Shape, WindowId};
use crate::stored::earlier_rules::RulesV2;

const SERIES: [Measure; 4] = [Measure::Views, Measure::Visitors, Measure::PreviousViews, Measure::Sum];
/// Groups had no serials. These are far from those of any page.
const FIRST_GROUP_SERIAL: u64 = 1 << 62;

/// `postcard` values, one after another.
pub struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    pub fn next<T: Deserialize<'a>>(&mut self) -> Option<T> {
        let value;
        (value, self.0) = postcard::take_from_bytes(self.0).ok()?;
        Some(value)
    }
}

/// Each a page's id in its group, and by how much. The id 0 stands for the whole group.
pub type Changes = Vec<(u32, i64)>;

pub struct Counts {
    pub series: u8,
    /// Their first window, unless the group's cursor has reached it.
    pub first: Option<WindowId>,
    pub last: i64,
    pub loose: Changes,
    /// Each count is a varint of the distance from the id after the one before, plus one, doubled, plus one if
    /// the count follows as a second varint; otherwise the count is 1. A zero starts again from id 0.
    pub packed: Vec<u8>,
}

/// Builds a ranker group by group.
pub struct Assembly {
    pub ranker: Restoring,
    /// Those of the group that is being read. They may come before its pages.
    pub counts: Vec<Counts>,
    /// Likewise, by series and fired window: how each page differs from the window before.
    differences: BTreeMap<(u8, i64), BTreeMap<u32, i64>>,
    /// That group's cursor, and the number of its first page.
    open: Option<(i64, u32)>,
    groups: u32,
    pages: u32,
    /// The oldest window that some group has not settled.
    unsettled: Option<WindowId>,
}

impl Assembly {
    pub fn new(shape: &Shape, rules: RulesV2, progress: ProgressState, mut marks: Marks) -> Option<Self> {
        let (rules, Frontier { fired: cursor, passed, closed, .. }) = (rules.read()?, marks.frontier);
        marks.settled = if rules.rankings.has_interim() { closed.min(passed) } else { closed };
        let (samplings, ids_kept_from) = (Vec::new(), WindowId::BEFORE_ALL);
        let ranker = Restoring::new(shape, Head { rules, progress, marks, cursor, samplings, ids_kept_from });
        let (counts, differences, open, groups, pages, unsettled) = Default::default();
        Some(Self { ranker, counts, differences, open, groups, pages, unsettled })
    }

    /// `fired` has each window's next revision and whether it is due. `rest` is at the group's incomplete windows.
    pub fn begin_group(
        &mut self,
        name: &str,
        (first_window, cursor, settled): (WindowId, i64, WindowId),
        fired: impl Iterator<Item = (WindowId, u32, bool)>,
        rest: &mut Fields<'_>,
    ) -> Option<()> {
        self.open.replace((cursor, self.pages)).is_none().then_some(())?;
        let (incomplete, reached, projected, ranked_at) = rest.next()?;
        let (_unfinished_ranked_at, early_is_current, is_empty): (Option<i64>, _, _) = rest.next()?;
        let latest = Latest { reached, projected, ranked_at, early_is_current, is_empty };
        let (name, serial, last_window) = (name.into(), self.group_serial(), WindowId::BEFORE_ALL);
        let state = GroupState { name, serial, first_window, last_window, incomplete, latest };
        self.ranker.add(Part::Group(self.groups, state))?;
        self.ranker.marks().settled = self.ranker.marks().settled.max(settled);
        for (at, next_revision, is_due) in fired {
            self.ranker.add(Part::Boards(at, vec![(self.groups, next_revision, is_due)]))?;
            self.unsettled = self.unsettled.into_iter().chain((at > settled).then_some(at)).min();
        }
        Some(())
    }

    /// With the next ids, from 1. Each has a URL, a serial and its labels' polls.
    pub fn add_pages<'p>(
        &mut self,
        pages: impl Iterator<Item = Option<(&'p str, u64, Box<[Poll]>)>>,
    ) -> Option<()> {
        let group = GroupId(self.groups);
        let state = |(url, serial, polls): (&str, _, _)| Page { url: url.into(), group, serial, polls };
        let pages = Vec::from_iter(pages.map(|page| page.map(state)));
        self.pages += pages.len() as u32;
        self.ranker.add(Part::Pages(pages))
    }

    pub fn add_visitors(&mut self, entries: Vec<WireVisitor>) -> Option<()> {
        let entry = |wire| visitor(wire).map(|(key, run)| (visitor_key(key, self.group_serial()), run));
        self.ranker.add(Part::Visitors(entries.into_iter().map(entry).collect::<Option<_>>()?))
    }

    pub fn add_difference(&mut self, series: u8, window: i64, changes: &[(u32, i64)]) {
        let sums = self.differences.entry((series, window)).or_default();
        for &(id, by) in changes {
            sums.entry(id).and_modify(|sum| *sum = sum.wrapping_add(by)).or_insert(by);
        }
    }

    /// What entered a fired window was not kept, but it is the window's difference plus what left before it.
    /// Version 1 did not keep what left either, so there a loss stands for that.
    pub fn end_group(&mut self) -> Option<()> {
        for Counts { series, first, last, mut loose, packed } in std::mem::take(&mut self.counts) {
            unpack(Fields(&packed), &mut loose)?;
            match first {
                Some(first) => self.file(series, Edge::First, first.0, &loose)?,
                None if last < self.open?.0 => self.add_difference(series, last + 1, &loose),
                None => {}
            }
            self.file(series, Edge::Last, last, &loose)?;
        }
        for ((series, window), sums) in std::mem::take(&mut self.differences) {
            let losses = sums.iter().filter(|(_, by)| **by < 0).map(|(&id, by)| (id, by.wrapping_neg()));
            self.file(series, Edge::Last, window.checked_sub(1)?, &losses.collect())?;
            self.file(series, Edge::First, window, &sums.into_iter().filter(|&(_, by)| by > 0).collect())?;
        }
        self.groups += 1;
        self.open.take().map(drop)
    }

    pub fn finish(mut self) -> Option<Ranker> {
        let settled = &mut self.ranker.marks().settled;
        *settled = self.unsettled.map_or(*settled, |unsettled| (*settled).min(unsettled - 1));
        (self.open.is_none() && self.counts.is_empty()).then(|| self.ranker.finish())
    }

    fn group_serial(&self) -> u64 {
        FIRST_GROUP_SERIAL + u64::from(self.groups)
    }

    /// Gives the group's counts the ranker's numbers.
    fn file(&mut self, series: u8, edge: Edge, at: i64, counts: &Changes) -> Option<()> {
        let (mut of_pages, mut of_group) = (Vec::new(), Vec::new());
        for &(id, by) in counts {
            match id.checked_sub(1) {
                Some(index) => of_pages.push(Change { id: self.open?.1.checked_add(index)?, by }),
                None => of_group.push(Change { id: self.groups, by }),
            }
        }
        let parts = [(*SERIES.get(usize::from(series))?, of_pages), (Measure::GroupVisitors, of_group)];
        let mut parts = parts.into_iter().filter(|(_, counts)| !counts.is_empty());
        parts.try_for_each(|(measure, counts)| {
            self.ranker.add(Part::Counts(measure, edge, at.try_into().ok()?, counts))
        })
    }
}

fn unpack(mut packed: Fields<'_>, counts: &mut Changes) -> Option<()> {
    let mut next_id = 0_u32;
    while !packed.0.is_empty() {
        let code: u64 = packed.next()?;
        let count: u64 = if code & 1 == 1 { packed.next()? } else { 1 };
        next_id = if code == 0 { 0 } else { next_id.wrapping_add((code >> 1) as u32) };
        counts.extend((code != 0).then_some((next_id.wrapping_sub(1), count as i64)));
    }
    Some(())
}
