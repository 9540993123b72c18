//! How a ranker takes a partial's visits.

use super::Ranker;
use super::groups::{GroupId, GroupState};
use super::pages::Page;
use super::tables::Measure;
use super::tally::Change;
use super::visitors::{Visitors, visitor_key};
use crate::engine::partial::Visit;
use crate::engine::prefetch::KEYS_AHEAD;
use crate::engine::windows::Run;

const VISITS_AT_ONCE: usize = 512;

impl Ranker {
    /// Counts each visitor for the page and for its group, in the windows that do not have them yet.
    pub(super) fn count_visits(&mut self, visits: &[Visit], run: Run) {
        let (parts, first_open) = (&self.visitors.sampled(run)[..], self.frontier().closed + 1);
        let mut usual = [Vec::with_capacity(visits.len()), Vec::with_capacity(visits.len())];
        let mut keyed = Vec::with_capacity(VISITS_AT_ONCE.min(visits.len()));
        for visits in visits.chunks(VISITS_AT_ONCE) {
            let pages = visits.iter().filter_map(|visit| self.resolved_page(visit.page));
            pages.for_each(|page| self.pages.prefetch(page));
            keyed.clear();
            keyed.extend(visits.iter().filter_map(|visit| {
                let page = self.resolved_page(visit.page)?;
                let Page { group, serial, .. } = *self.pages.get(page);
                let GroupState { serial: group_serial, first_window, .. } = self.groups[group].state;
                let of_group = visitor_key(visit.visitor, group_serial);
                Some(([(visitor_key(of_group, serial), page.0), (of_group, group.0)], run.from(first_window)))
            }));
            for (index, &(keys @ [_, (_, group)], own_run)) in keyed.iter().enumerate() {
                if let Some((later, _)) = keyed.get(index + KEYS_AHEAD) {
                    later.iter().for_each(|&(key, _)| self.visitors.prefetch(key));
                }
                if !Visitors::can_hold(own_run) {
                    self.mark_incomplete(GroupId(group), own_run);
                    continue;
                }
                for (place, measure) in [Measure::Visitors, Measure::GroupVisitors].into_iter().enumerate() {
                    let (key, id) = keys[place];
                    let Some((first, _)) = parts.iter().find(|(_, sampling)| sampling.follows(key)) else {
                        self.notes.dropped_visitors += u64::from(measure == Measure::Visitors);
                        continue;
                    };
                    for &uncounted in &self.visitors.insert(key, own_run.from(first.first), first_open) {
                        for &(part, sampling) in parts {
                            let change = Change { id, by: sampling.one_in.into() };
                            match uncounted.from(part.first).through(part.last) {
                                whole if whole == run => usual[place].push(change),
                                part if part.is_empty() => {}
                                part => self.add(measure, part, &[change]),
                            }
                        }
                    }
                }
            }
        }
        self.add(Measure::Visitors, run, &usual[0]);
        self.add(Measure::GroupVisitors, run, &usual[1]);
    }
}
