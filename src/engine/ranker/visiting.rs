//! How a ranker takes a partial's visits.

use super::Ranker;
use super::groups::GroupState;
use super::pages::Page;
use super::tables::Measure;
use super::tally::Change;
use super::visitors::{Visitors, visitor_key};
use crate::engine::prefetch::KEYS_AHEAD;
use crate::engine::{Run, Visit};

const VISITS_AT_ONCE: usize = 512;

impl Ranker {
    /// Counts each visitor for the page and for its group, in the windows that do not have them yet.
    pub(super) fn count_visits(&mut self, visits: &[Visit], run: Run) {
        const MEASURES: [Measure; 2] = [Measure::Visitors, Measure::GroupVisitors];
        let (parts, first_open) = (&self.visitors.sampled(run)[..], self.marks.frontier.closed + 1);
        let (mut keyed, mut usual, mut unusual) = (Vec::new(), [Vec::new(), Vec::new()], Vec::new());
        for visits in visits.chunks(VISITS_AT_ONCE) {
            let pages = visits.iter().filter_map(|visit| self.resolved_page(visit.page));
            pages.for_each(|page| self.pages.prefetch(page));
            keyed.clear();
            for &Visit { page, visitor } in visits {
                let Some(page) = self.resolved_page(page) else { continue };
                let Page { group, serial, .. } = *self.pages.get(page);
                let GroupState { serial: group_serial, first_window, .. } = self.groups[group].state;
                let (of_group, run) = (visitor_key(visitor, group_serial), run.from(first_window));
                if Visitors::can_hold(run) {
                    keyed.extend([(visitor_key(of_group, serial), page.0, run), (of_group, group.0, run)]);
                } else {
                    self.mark_incomplete(group, run);
                }
            }
            for (index, &(key, id, own_run)) in keyed.iter().enumerate() {
                keyed.get(index + KEYS_AHEAD).into_iter().for_each(|&(key, ..)| self.visitors.prefetch(key));
                let Some((first, _)) = parts.iter().find(|(_, sampling)| sampling.follows(key)) else {
                    self.notes.dropped_visitors += u64::from(index % 2 == 0);
                    continue;
                };
                self.visitors.insert(key, own_run.from(first.first), first_open, |uncounted| {
                    for &(part, sampling) in parts {
                        let change = Change { id, by: sampling.one_in.into() };
                        match uncounted.from(part.first).through(part.last) {
                            whole if whole == run => usual[index % 2].push(change),
                            part if part.is_empty() => {}
                            part => unusual.push((MEASURES[index % 2], part, change)),
                        }
                    }
                });
            }
            unusual.drain(..).for_each(|(measure, part, change)| self.add(measure, part, &[change]));
            for (measure, changes) in MEASURES.into_iter().zip(&mut usual) {
                self.add(measure, run, changes);
                changes.clear();
            }
        }
    }
}
