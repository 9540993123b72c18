//! The second stage: folds partials into counts per page, and moves the global watermark over them.
//!
//! The caller takes a ranker through a partial one step at a time, and pulls the results of each step one
//! cause at a time. Between two causes it may stop, and between two steps it may have the ranker make room.
//!
//! All groups share one table of `pages` and one set of `tables`, so a group costs little more than a page.
//! `counting`, `copies`, `visiting`, `voting`, `firing`, `ranking`, `clock`, `cutting` and `state` are what the
//! ranker does with them.

mod boards;
mod clock;
mod copies;
mod counting;
mod cutting;
mod difference;
mod event_ids;
mod firing;
mod groups;
mod id_table;
#[cfg(test)]
mod invariants;
mod labels;
mod latest;
mod pages;
mod ranking;
mod results;
mod segments;
mod series;
mod sheet;
mod slice;
mod standings;
pub mod state;
mod tables;
mod tally;
mod visiting;
mod visitor_table;
mod visitors;
mod voting;

use std::collections::VecDeque;

use self::boards::Boards;
use self::counting::{Counted, Item, Resolved};
pub use self::cutting::Cut;
use self::cutting::Eviction;
use self::event_ids::EventIds;
use self::groups::{GroupId, GroupState, Groups};
pub use self::labels::Labels;
use self::pages::{PageId, Pages};
use self::results::Pending;
pub use self::results::{Cause, Results};
pub use self::sheet::{Excerpt, NoSheet, Paper, Sheet};
use self::state::Marks;
use self::tables::Tables;
use self::visitors::{VISITOR_BYTES, Visitors};
use super::progress::{Progress, ProgressState};
use super::{Limits, Notes, Partial, RankBy, Rules, Run, Shape, Span, Step, Timestamp, WindowId};

pub struct Ranker {
    shape: Shape,
    /// Only `change_rules` changes them.
    pub rules: Rules,
    pub progress: Progress,
    marks: Marks,
    groups: Groups,
    pages: Pages,
    /// Their cursor is the newest fired window, or the newest closed one if nothing shows open windows.
    tables: Tables,
    visitors: Visitors,
    event_ids: EventIds,
    boards: Boards,
    /// What is left of the step, and the results of the cause that was polled last.
    task: Task,
    pending: Pending,
    resolved: Resolved,
    /// The newest window that this partial will take the watermark past.
    passed_soon: WindowId,
    /// Earlier windows have been freed, and their visitors too.
    kept_from: WindowId,
    swept_at: WindowId,
    /// A page has been hidden or has sunk, so the boards must be worked out again before one is read.
    is_stale: bool,
    pub notes: Notes,
    /// Stands for a release with other prices.
    #[cfg(test)]
    price: usize,
}

#[derive(Default)]
enum Task {
    #[default]
    Done,
    /// Counts that have results of their own, and then copies for windows that lack their views.
    Counting(VecDeque<Item>, VecDeque<Counted<'static>>),
    /// The newest window that the watermark had passed until now, and whether an early ranking is to follow.
    Advancing(WindowId, bool),
    RankingUnfinished,
    /// The clock ranks these groups in these windows, oldest first.
    StandingIn(VecDeque<(WindowId, Vec<GroupId>)>),
    Reporting(Eviction),
    /// Pages go only once the results that name them have been read.
    Evicting(Eviction),
}

impl Ranker {
    pub fn new(shape: &Shape, rules: &Rules) -> Self {
        let mut marks = Marks { next_serial: 1, ..Marks::default() };
        marks.frontier.move_to(Timestamp::BEFORE_ALL, &shape.windows, rules.lateness);
        let cursor = marks.frontier.closed;
        let mut ranker = Self::empty(shape, rules.clone(), ProgressState::default(), marks, cursor);
        // Without grouping the group exists from the start, so that it can say that nobody came.
        if shape.group_by.is_none() {
            ranker.add_group("");
        }
        ranker
    }

    fn empty(shape: &Shape, rules: Rules, progress: ProgressState, marks: Marks, cursor: WindowId) -> Self {
        Self {
            shape: shape.clone(),
            progress: Progress::new(progress, &rules),
            rules,
            groups: Groups::default(),
            pages: Pages::default(),
            tables: Tables::new(cursor),
            visitors: Visitors::default(),
            event_ids: EventIds::default(),
            boards: Boards::default(),
            task: Task::Done,
            pending: Pending::default(),
            resolved: Resolved::default(),
            passed_soon: WindowId::BEFORE_ALL,
            kept_from: cursor.min(marks.settled + 1),
            swept_at: marks.settled + 1,
            marks,
            is_stale: false,
            notes: Notes::default(),
            #[cfg(test)]
            price: 1,
        }
    }

    /// How many steps a partial takes: one for its header, its own, and two for its clock.
    pub fn steps(partial: &Partial) -> u32 {
        partial.steps.len() as u32 + 3
    }

    /// Starts on a step, which `poll` finishes. Each of a partial's steps must come in turn.
    pub fn begin(&mut self, partial: &Partial, step: u32) {
        let Some(index) = (step as usize).checked_sub(1) else { return self.observe(partial) };
        match partial.steps.get(index).cloned() {
            Some(Step::Views(summed)) => self.count(partial, summed),
            Some(Step::Votes(votes)) => self.vote(partial, votes),
            Some(Step::Advance(watermark)) => {
                self.progress.advance(watermark);
                self.follow_watermark();
            }
            Some(Step::Incomplete(run)) => self.mark_all_incomplete(run),
            None if index == partial.steps.len() => self.pace_early_rankings(),
            None => self.follow_clock(),
        }
    }

    /// The results of the step's next cause that has any. Causes come in ascending order.
    pub fn poll<'a>(&'a mut self, partial: &'a Partial) -> Option<Results<'a>> {
        loop {
            self.pending.clear();
            let cause = match std::mem::take(&mut self.task) {
                Task::Done => return None,
                Task::Counting(items, completions) => self.follow_up(items, completions, partial),
                Task::Advancing(before, ranks_early) => self.advance(before, ranks_early),
                Task::RankingUnfinished => self.rank_unfinished(),
                Task::StandingIn(windows) => self.stand_in(windows),
                Task::Reporting(eviction) => self.report(eviction),
                Task::Evicting(eviction) => self.evict(eviction),
            };
            if let Some(cause) = cause.filter(|_| self.pending.len() > 0) {
                return Some(Results { cause, ranker: self, header: &partial.header });
            }
        }
    }

    fn observe(&mut self, partial: &Partial) {
        self.resolved.start(partial);
        self.notes.copies += u64::from(partial.copies);
        self.note_traffic(partial);
        self.progress.observe(partial);
        let advance = |step: &Step| if let Step::Advance(watermark) = *step { Some(watermark) } else { None };
        let last = partial.steps.iter().rev().find_map(advance).filter(|_| self.rules.skips_replaced);
        let soon = last.map_or(self.progress.allowed(), |watermark| self.progress.allowed_after(watermark));
        self.passed_soon = self.shape.windows.last_ended(soon - Span(1));
        self.follow_watermark();
    }

    /// Between two partials.
    pub fn change_rules(&mut self, rules: &Rules) {
        self.progress.change_rules(rules);
        let before = std::mem::replace(&mut self.rules, rules.clone());
        if rules.rank_by.is_growth() && ![rules.rank_by, RankBy::VisitorGrowth].contains(&before.rank_by) {
            // Views counted so far were not kept for comparison.
            self.marks.history_from = self.tables.newest_window().max(self.marks.frontier.fired) + 1;
        }
        self.marks.frontier.next_edge = None;
        self.groups.iter_mut().for_each(|group| group.state.latest.early_is_current = false);
        if rules.labels != before.labels {
            let was_at = |name| before.labels.iter().position(|before| before == name);
            let places: Vec<_> = rules.labels.iter().map(was_at).collect();
            for page in Vec::from_iter(self.pages.live().filter(|&it| !self.pages.get(it).polls.is_empty())) {
                self.pages.change_polls(page, |polls| {
                    let poll_at = |place: &Option<usize>| polls.get((*place)?).cloned();
                    *polls = places.iter().map(poll_at).map(Option::unwrap_or_default).collect();
                });
            }
        }
        if rules.hide != before.hide || rules.labels != before.labels {
            self.groups.ids.clone().into_iter().for_each(|group| self.review_group(group));
            Vec::from_iter(self.pages.live()).into_iter().for_each(|page| _ = self.review_page(page));
        }
        if rules.hide != before.hide {
            // A pulled story should not stay on screen until the next window ends.
            self.rank_all_again(Run { first: self.marks.frontier.closed + 1, last: self.tables.cursor });
        }
        self.recount(|_, _| true);
    }

    pub fn watermark(&self) -> Timestamp {
        self.marks.frontier.watermark
    }

    /// How much it has of what the limits count.
    pub fn held(&self) -> Limits {
        Limits { pages: self.pages.len(), groups: self.groups.ids.len(), visitors: self.visitors.len }
    }

    /// An estimate. Only the choice of a cut depends on it.
    pub fn bytes_held(&self) -> usize {
        let bytes = self.group_bytes()
            + self.pages.bytes()
            + self.tables.bytes()
            + self.event_ids.bytes()
            + VISITOR_BYTES * self.visitors.len;
        #[cfg(test)]
        let bytes = bytes * self.price;
        bytes
    }

    fn group_bytes(&self) -> usize {
        self.groups.bytes() + self.boards.bytes
    }

    /// How many windows later views are needed again, to rank by growth.
    fn comparison_distance(&self) -> i64 {
        if self.rules.rank_by.is_growth() { self.shape.windows.per_record() } else { 0 }
    }

    fn visitor_distance(&self) -> i64 {
        if self.rules.rank_by == RankBy::VisitorGrowth { self.comparison_distance() } else { 0 }
    }

    fn next_serial(&mut self) -> u64 {
        self.marks.next_serial += 1;
        self.marks.next_serial - 1
    }

    fn add_group(&mut self, name: &str) -> GroupId {
        let (serial, marks) = (self.next_serial(), &self.marks);
        // Nobody remembers which groups were evicted, so this may be one of them.
        let incomplete = marks.lost_by_groups.clone();
        let (name, first_window) = (name.into(), marks.ranked_by_evicted + 1);
        let id = self.groups.add(GroupState { name, serial, first_window, incomplete, ..Default::default() });
        self.review_group(id);
        id
    }

    fn review_group(&mut self, id: GroupId) {
        let (group, hide) = (&mut self.groups[id], &self.rules.hide);
        let is_covered = |group_by: &String| hide.covers_group(&group.state.name, group_by);
        group.is_hidden = !hide.is_empty() && self.shape.group_by.as_ref().is_some_and(is_covered);
    }

    /// A page is hidden by its URL or by a label. Returns whether that has changed.
    fn review_page(&mut self, id: PageId) -> bool {
        let (page, hide) = (self.pages.get(id), &self.rules.hide);
        let texts = || [&*page.url].into_iter().chain(page.polls.iter().filter_map(labels::Poll::value));
        let is_hidden = !hide.is_empty() && texts().any(|text| hide.covers(text));
        std::mem::replace(&mut self.pages[id].is_hidden, is_hidden) != is_hidden
    }
}
