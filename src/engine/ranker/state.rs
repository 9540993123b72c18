//! A ranker as a snapshot sees it: what is counted, and what has been said of it. All else follows from that.

use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Deserializer, Serialize};

use super::Ranker;
pub use super::groups::{GroupId, GroupState};
pub use super::labels::{Candidate, Poll};
pub use super::latest::{Latest, QuietSpell};
pub use super::pages::Page;
use super::pages::PageId;
pub use super::series::Edge;
pub use super::tables::Measure;
pub use super::tally::Change;
pub use super::visitors::{Sampling, visitor_key};
pub use crate::engine::frontier::Frontier;
pub use crate::engine::window_set::WindowSet;
use crate::engine::{ProgressState, Rules, Run, Shape, Timestamp, WindowId};

/// What a ranker remembers of time, for all groups.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Marks {
    pub frontier: Frontier,
    /// The windows up to this one have had their last ranking.
    pub settled: WindowId,
    /// Windows that lack input which was never read.
    pub incomplete: WindowSet,
    /// The first window whose views were all kept for ranking by growth.
    pub history_from: WindowId,
    pub quiet_spell: Option<QuietSpell>,
    /// Windows in which an evicted group had views. They are incomplete for any group that comes later.
    pub lost_by_groups: WindowSet,
    /// An evicted group may have rankings of the windows up to this one, so new groups leave those alone.
    pub ranked_by_evicted: WindowId,
    /// For the next page or group. The first is 1.
    pub next_serial: u64,
    /// The clock when the groups last saw it, and when the unfinished window was last ranked.
    pub ticked_at: Option<Timestamp>,
    pub unfinished_ranked_at: Option<Timestamp>,
}

/// What comes before the parts.
#[derive(Debug, Serialize, Deserialize)]
pub struct Head {
    pub rules: Rules,
    pub progress: ProgressState,
    pub marks: Marks,
    /// The newest window that has been fired.
    pub cursor: WindowId,
    pub samplings: Vec<Sampling>,
    /// The first period whose events' IDs were not given up.
    pub ids_kept_from: WindowId,
}

/// A part refers to groups and pages by number, and only to those that came before it.
pub enum Part {
    Group(u32, GroupState),
    /// With the next numbers, from 0. Counts of a number that has no page are ignored.
    Pages(Vec<Option<Page>>),
    /// Counts whose run of windows starts or ends here. The order of parts and of counts means nothing.
    Counts(Measure, Edge, WindowId, Vec<Change>),
    /// The groups that have had views in a fired window, each with its next revision and whether it is due.
    Boards(WindowId, Vec<(u32, u32, bool)>),
    /// Keys, each with windows that count it.
    Visitors(Vec<(u64, Run)>),
    /// Likewise, with periods.
    EventIds(Vec<(u64, Run)>),
}

pub(super) fn shared_text<'de, D: Deserializer<'de>>(text: D) -> Result<Arc<str>, D::Error> {
    <&str>::deserialize(text).map(Arc::from)
}

impl Ranker {
    /// The state at this instant, between two partials, whatever the ranker does next.
    ///
    /// It is quick and small, since URLs, slices and visitors are shared. The ranker never changes those in
    /// place while they are, and they are freed as the parts are taken.
    pub fn state(&mut self) -> (Head, impl Iterator<Item = Part> + Send + use<>) {
        let head = Head {
            rules: self.rules.clone(),
            progress: self.progress.state.clone(),
            marks: self.marks.clone(),
            cursor: self.tables.cursor,
            samplings: self.visitors.samplings.clone(),
            ids_kept_from: self.event_ids.kept_from(),
        };
        let groups = self.groups.in_order().into_iter();
        let groups = Vec::from_iter(groups.map(|id| Part::Group(id.0, self.groups[id].state.clone())));
        let (pages, mut slices) = (self.pages.share().into_segments().map(Part::Pages), Vec::new());
        for (measure, edge) in Measure::ALL.into_iter().flat_map(|it| [(it, Edge::First), (it, Edge::Last)]) {
            let shared = self.tables[measure].slices(edge).iter();
            slices.extend(shared.map(|(&window, slice)| (measure, edge, window, slice.clone())));
        }
        let counts = slices.into_iter().map(|(measure, edge, window, slice)| {
            Part::Counts(measure, edge, window, slice.iter().collect())
        });
        let boards = Vec::from_iter(self.boards.within(Run::ALL).map(|(&window, boards)| {
            let mut boards =
                Vec::from_iter(boards.iter().map(|(id, it)| (id.0, it.next_revision, it.is_due)));
            boards.sort_unstable();
            Part::Boards(window, boards)
        }));
        let visitors =
            self.visitors.share().map(Part::Visitors).chain(self.event_ids.share().map(Part::EventIds));
        (head, groups.into_iter().chain(pages).chain(counts).chain(boards).chain(visitors))
    }

    fn hold_group(&mut self, group: GroupId, window: WindowId) {
        let last_window = &mut self.groups[group].state.last_window;
        *last_window = window.max(*last_window);
    }
}

/// Builds a ranker as its parts come.
pub struct Restoring {
    ranker: Ranker,
    groups: HashMap<u32, GroupId>,
}

impl Restoring {
    /// The ranker has the rules that it had then, so that replaying the later partials repeats what happened.
    pub fn new(shape: &Shape, head: Head) -> Self {
        let Head { rules, progress, marks, cursor, samplings, ids_kept_from } = head;
        let mut ranker = Ranker::empty(shape, rules, progress, marks, cursor);
        ranker.visitors.samplings = samplings;
        ranker.event_ids.forget_before(ids_kept_from);
        Self { ranker, groups: HashMap::default() }
    }

    /// For a state whose parts say how far it is settled.
    pub fn marks(&mut self) -> &mut Marks {
        &mut self.ranker.marks
    }

    /// `None` if no ranker could have had it.
    pub fn add(&mut self, part: Part) -> Option<()> {
        let Self { ranker, groups } = self;
        match part {
            Part::Group(number, state) => {
                ranker.groups.find(&state.name).is_none().then_some(())?;
                let id = ranker.groups.add(state);
                ranker.review_group(id);
                groups.insert(number, id).is_none().then_some(())?;
            }
            Part::Pages(pages) => {
                for page in pages {
                    let id = ranker.pages.add_id();
                    if let Some(page) = page {
                        ranker.pages.place(id, Page { group: *groups.get(&page.group.0)?, ..page });
                        ranker.join_group(id);
                    }
                }
            }
            Part::Counts(measure, edge, window, mut counts) => {
                for count in &mut counts {
                    let group = if measure == Measure::GroupVisitors {
                        count.id = groups.get(&{ count.id })?.0;
                        Some(GroupId(count.id))
                    } else {
                        ((count.id as usize) < ranker.pages.ids().len()).then_some(())?;
                        let slot = &mut ranker.pages[PageId(count.id)];
                        slot.last_window = slot.last_window.max(window);
                        slot.is_live.then_some(slot.group)
                    };
                    group.into_iter().for_each(|group| ranker.hold_group(group, window));
                }
                ranker.tables.file(measure, edge, window, &counts);
            }
            Part::Boards(window, boards) => {
                (window <= ranker.tables.cursor).then_some(())?;
                for (group, next_revision, is_due) in boards {
                    ranker.hold_group(*groups.get(&group)?, window);
                    ranker.boards.update(window, groups[&group], |board| {
                        board.next_revision = next_revision;
                        is_due
                    });
                }
            }
            Part::Visitors(entries) => {
                entries.into_iter().try_for_each(|(key, run)| ranker.visitors.add(key, run))?
            }
            Part::EventIds(entries) => {
                entries.into_iter().for_each(|(key, run)| ranker.event_ids.restore(key, run))
            }
        }
        Some(())
    }

    pub fn finish(self) -> Ranker {
        let mut ranker = self.ranker;
        let kept_from = ranker.tables.cursor.min(ranker.marks.settled + 1);
        (ranker.kept_from, ranker.swept_at) = (kept_from, ranker.marks.settled);
        ranker.boards.forget_before(kept_from);
        ranker.tables.forget_before(kept_from, |_| {});
        ranker.tables.derive();
        for page in ranker.pages.ids() {
            if ranker.pages[page].last_window < kept_from {
                ranker.remove_page(page);
                ranker.pages.vacate(page);
            }
        }
        ranker.recount(|_, _| false);
        ranker
    }
}
