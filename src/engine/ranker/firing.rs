//! How a ranker follows the watermark: it fires windows one at a time, so that a long jump needs no more
//! memory, and frees those that have closed.

use super::groups::{GroupId, GroupState};
use super::pages::PageId;
use super::results::{Cause, Phase};
use super::standings::{Standing, Totals};
use super::tables::Measure;
use super::{Ranker, Task};
use crate::engine::prefetch::LOOK_AHEAD;
use crate::engine::{Status, Updates, WindowId};

/// So little is not worth renumbering pages for.
const UNUSED_BYTES_AT_LEAST: usize = 64 << 10;

impl Ranker {
    pub(super) fn follow_watermark(&mut self) {
        let (before, watermark) = (self.marks.frontier, self.progress.allowed());
        if watermark > before.watermark {
            self.marks.frontier.move_to(watermark, &self.shape.windows, self.rules.lateness);
            self.event_ids.follow(watermark);
            // A replay has no clock, so event time paces its early rankings.
            let early_every = self.rules.early_every.filter(|_| self.progress.state.clock.is_none());
            let ranks_early =
                early_every.is_some_and(|every| watermark.passes_multiple(before.watermark, every));
            self.task = Task::Advancing(before.passed, ranks_early);
        }
    }

    /// Does the next thing that the watermark calls for, oldest window first.
    pub(super) fn advance(&mut self, before: WindowId, ranks_early: bool) -> Option<Cause> {
        self.task = Task::Advancing(before, ranks_early);
        self.free_closed();
        let (frontier, has_interim) = (self.marks.frontier, self.rules.rankings.has_interim());
        // Without lateness, a window closes a moment before its timer rings.
        let settled = if has_interim { frontier.closed.min(frontier.passed) } else { frontier.closed };
        let ranked = if has_interim { frontier.passed } else { settled };
        let due = self.boards.first_due().filter(|&window| window <= ranked);
        let settling = self.boards.first_after(self.marks.settled).filter(|&window| window <= settled);
        if let Some(window) = due.filter(|&due| settling.is_none_or(|settling| due <= settling)) {
            self.rank_due(window, if window > before { Status::OnTime } else { Status::Corrected });
            return Some(Cause::Window(window, Phase::Ranking));
        }
        if let Some(window) = settling {
            self.marks.settled = window;
            self.update_final(window);
            self.rank_final(window);
            return Some(Cause::Window(window, Phase::Final));
        }
        let last = if self.rules.shows_open_windows() { frontier.fired } else { frontier.closed };
        let window = self.tables.next_window();
        if window <= last {
            self.fire(window);
            return Some(Cause::Window(window, Phase::Firing));
        }
        self.tables.cursor = self.tables.cursor.max(last);
        self.marks.settled = self.marks.settled.max(settled);
        self.free_closed();
        self.task = if ranks_early { Task::RankingUnfinished } else { Task::Done };
        None
    }

    fn fire(&mut self, window: WindowId) {
        self.refresh();
        self.slide(window);
        self.record(|_, _| true);
        let (pages, tables, fired) = (&self.pages, &self.tables, &mut self.pending.fired);
        match self.rules.updates {
            Updates::All => {
                let viewed = pages.ids().zip(&tables[Measure::Views].table).filter(|(_, views)| **views > 0);
                fired.extend(viewed.map(|(page, _)| page).filter(|&page| pages[page].is_live));
            }
            Updates::Changed => {
                let shown = [Measure::Views, Measure::Visitors, Measure::Sum];
                let changes = shown.into_iter().flat_map(|measure| tables[measure].changes(window));
                fired.extend(changes.map(|change| PageId(change.id)).filter(|&page| pages[page].is_live));
                fired.sort();
                fired.dedup();
            }
            Updates::Corrections | Updates::Final | Updates::Off => {}
        }
    }

    fn update_final(&mut self, window: WindowId) {
        if self.rules.updates == Updates::Final {
            self.tables.with_window(window, |counts| {
                let standings = self.pages.live().map(|page| Standing::of(page, counts));
                let viewed = standings.filter(|standing| standing.views > 0);
                self.pending.updates.extend(viewed.map(|standing| (window, standing, Status::Final)));
            });
        }
    }

    /// Moves the cursor, and brings the groups' totals and shortlists along.
    fn slide(&mut self, window: WindowId) {
        self.tables.slide(window, self.shape.windows.per_record());
        let (counts, pages) = (self.tables.at_cursor(), &mut self.pages);
        for &measure in Measure::OF_PAGES {
            for change in self.tables[measure].changes(window) {
                let page = PageId(change.id);
                if !pages[page].is_live {
                    continue;
                }
                let (group, standing) = (&mut self.groups[pages[page].group], Standing::of(page, counts));
                let (totals, by) = (&mut group.totals, change.by);
                match measure {
                    Measure::Views => totals.apply(by, standing.views),
                    Measure::Sum => totals.sum = totals.sum.wrapping_add_signed(by),
                    Measure::RepeatedViews => totals.views = totals.views.wrapping_sub_signed(by),
                    Measure::RepeatedSum => totals.sum = totals.sum.wrapping_sub_signed(by),
                    _ => {}
                }
                group.shortlist.offer(standing, pages, &self.rules);
            }
        }
    }

    /// Gives each group that has views at the cursor, or had, its board. Where that is not settled and its totals
    /// change, `is_due` is asked whether to set its timer.
    fn record(&mut self, is_due: impl Fn(WindowId, &mut GroupState) -> bool) {
        let (window, counts) = (self.tables.cursor, self.tables.at_cursor());
        for id in self.groups.in_order() {
            let group = &mut self.groups[id];
            let totals =
                Totals { visitors: counts.get(Measure::GroupVisitors, id.0 as usize), ..group.totals };
            let top = if totals.pages > 0 {
                group.shortlist.top(&group.members, counts, &mut self.pages, &self.rules)
            } else {
                group.shortlist.clear(&mut self.pages);
                Vec::new()
            };
            if totals.pages > 0 || self.boards.get(window, id).is_some() {
                self.boards.update(window, id, |board| {
                    board.top = top;
                    let before = std::mem::replace(&mut board.totals, totals);
                    window > self.marks.settled && before != totals && is_due(window, &mut group.state)
                });
            }
        }
    }

    pub(super) fn refresh(&mut self) {
        if self.is_stale {
            self.recount(|_, _| true);
        }
    }

    /// Works out all that follows from the slices, by sliding over the fired windows again. It is the one
    /// answer to a restore, new rules, an eviction and a page that sinks.
    pub(super) fn recount(&mut self, is_due: impl Fn(WindowId, &mut GroupState) -> bool) {
        let cursor = self.tables.cursor;
        self.tables.rewind(self.kept_from);
        let counts = self.tables.at_cursor();
        for id in self.groups.in_order() {
            let group = &mut self.groups[id];
            group.shortlist.clear(&mut self.pages);
            group.totals = Totals::of(id, &group.members, counts);
        }
        loop {
            self.record(&is_due);
            let board = self.boards.first_after(self.tables.cursor).unwrap_or(WindowId::AFTER_ALL);
            match self.tables.next_window().min(board) {
                window if window <= cursor => self.slide(window),
                _ => break,
            }
        }
        (self.tables.cursor, self.is_stale) = (cursor, false);
    }

    /// A closed window stays while it waits for its ranking, or while the next is built from it.
    fn free_closed(&mut self) {
        let (keep_from, per_record) =
            (self.tables.cursor.min(self.marks.settled + 1), self.shape.windows.per_record());
        if keep_from <= self.kept_from {
            return;
        }
        self.kept_from = keep_from;
        self.boards.forget_before(keep_from);
        let mut expired = Vec::new();
        self.tables.forget_before(keep_from, |page| {
            expired.extend((self.pages[page].last_window < keep_from).then_some(page))
        });
        for (index, &page) in expired.iter().enumerate() {
            if index.is_multiple_of(LOOK_AHEAD) {
                self.pages.prefetch_removal(&expired[index..]);
            }
            // It may be listed twice.
            if self.pages[page].last_window > WindowId::BEFORE_ALL {
                self.remove_page(page);
                self.pages.vacate(page);
            }
        }
        let sets = self.groups.iter_mut().map(|group| &mut group.state.incomplete);
        for windows in sets.chain([&mut self.marks.incomplete, &mut self.marks.lost_by_groups]) {
            windows.forget_before(keep_from - per_record);
        }
        // Where the clock ranks, an empty group stays until it has said that nobody came.
        if self.progress.state.clock.is_none() || !self.rules.rankings.has_interim() {
            self.remove_spent_groups(0, |_| true);
        }
        // A sweep reads every visitor, so it runs only four times per window length.
        if self.marks.settled + 1 >= self.swept_at + (per_record / 4).max(1) {
            self.sweep_visitors();
        }
        self.compact_if_sparse();
    }

    pub(super) fn sweep_visitors(&mut self) {
        self.swept_at = self.marks.settled + 1;
        let first_shown = self.swept_at - self.visitor_distance();
        self.visitors.samplings.retain(|sampling| sampling.through >= first_shown);
        self.visitors.sweep(self.swept_at);
    }

    /// Removes those that hold nothing and that `may_go`, but leaves so many.
    pub(super) fn remove_spent_groups(&mut self, kept: usize, may_go: impl Fn(&GroupState) -> bool) {
        if self.shape.group_by.is_some() {
            let is_spent = |id: &GroupId| {
                let group = &self.groups[*id].state;
                group.last_window < self.kept_from && group.incomplete.runs().is_empty() && may_go(group)
            };
            let mut spent: Vec<_> = self.groups.ids.iter().copied().filter(is_spent).collect();
            if spent.len() + kept > self.groups.ids.len() {
                self.groups.sort(&mut spent);
                spent.pop();
            }
            self.groups.remove(&spent);
        }
    }

    pub(super) fn remove_page(&mut self, page: PageId) {
        let slot = self.pages[page];
        if slot.is_live {
            let members = &mut self.groups[slot.group].members;
            members.swap_remove(slot.member as usize);
            members.get(slot.member as usize).inspect(|&&moved| self.pages[moved].member = slot.member);
            if members.capacity() > 4 * members.len() + 4 {
                members.shrink_to(2 * members.len());
            }
            self.pages.remove(page);
        }
    }

    /// Every table has a slot for each id, so one burst of pages would otherwise keep its memory for ever.
    pub(super) fn compact_if_sparse(&mut self) {
        let unused = self.pages.unused_bytes();
        if unused > UNUSED_BYTES_AT_LEAST.max((self.pages.bytes() + self.tables.bytes()) / 2) {
            self.renumber(self.pages.live().collect());
        }
    }

    /// Gives all live pages the lowest ids, in this order, and drops the counts of evicted ones.
    pub(super) fn renumber(&mut self, live: Vec<PageId>) {
        let mut new_ids = vec![None; self.pages.ids().len()];
        (0..).zip(live).for_each(|(new, old)| new_ids[old.0 as usize] = Some(PageId(new)));
        for group in self.groups.iter_mut() {
            group.shortlist.clear(&mut self.pages);
            group.members.iter_mut().for_each(|it| *it = new_ids[it.0 as usize].expect("a member is live"));
        }
        self.pages.renumber(&new_ids);
        self.tables.rewrite(Measure::OF_PAGES, |id| new_ids[id as usize].map(|page| page.0));
        self.recount(|_, _| true);
    }
}
