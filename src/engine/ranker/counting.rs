//! How a ranker takes a partial's views, and corrects the windows that have fired.

use std::borrow::Cow;
use std::collections::VecDeque;

use super::groups::GroupId;
use super::pages::{Page, PageId};
use super::results::{Cause, Lost};
use super::standings::{Standing, amend};
use super::tables::Measure;
use super::tally::Change;
use super::{Ranker, Task};
use crate::engine::prefetch::LOOK_AHEAD;
use crate::engine::{Count, DropReason, Partial, RankBy, Run, Status, Summed, Visit};

const UNKNOWN: PageId = PageId(u32::MAX);

/// What the partial's names stand for, so that each is looked up once. A page may have gone since, which its
/// slot tells, and so may a group, which its serial tells.
#[derive(Debug, Default)]
pub struct Resolved {
    pages: Vec<PageId>,
    groups: Vec<Option<(GroupId, u64)>>,
}

impl Resolved {
    pub fn start(&mut self, partial: &Partial) {
        *self = Self { pages: vec![UNKNOWN; partial.pages.len()], groups: vec![None; partial.names.len()] };
    }
}

/// A count that was dropped, or that has changed fired windows.
pub struct Item {
    index: usize,
    sent: Run,
    count: Count,
    fate: Result<Taken, DropReason>,
}

#[derive(Clone, Copy, Debug)]
struct Taken {
    page: PageId,
    run: Run,
    sum: u64,
    is_repeat: bool,
}

/// Counts in one run of windows, with their sums and visits.
pub struct Counted<'a> {
    pub run: Run,
    pub is_repeat: bool,
    /// The `Cause::Count` of the first.
    pub first: usize,
    pub counts: Cow<'a, [Count]>,
    pub sums: Cow<'a, [u64]>,
    pub visits: Cow<'a, [Visit]>,
}

impl Ranker {
    pub(super) fn count(&mut self, partial: &Partial, summed: Summed) {
        let Summed { run, counts, visits, is_repeat, identified } = summed;
        let mut counted = Counted {
            run,
            is_repeat,
            first: counts.start,
            sums: partial.sums.get(counts.clone()).unwrap_or_default().into(),
            counts: partial.counts[counts].into(),
            visits: partial.visits[visits.clone()].into(),
        };
        let completions =
            identified.map(|views| self.take_back_copies(partial, &mut counted, visits.start, views));
        self.task = Task::Counting(self.take(partial, counted), completions.unwrap_or_default());
    }

    fn take(&mut self, partial: &Partial, counted: Counted<'_>) -> VecDeque<Item> {
        let Counted { run: sent, is_repeat, first, counts, sums: amounts, visits } = counted;
        let run = sent.from(self.marks.frontier.closed + 1);
        if run != sent && !is_repeat {
            self.notes.behind_watermark_views += counts.iter().map(|it| u64::from(it.views)).sum::<u64>();
        }
        let (mut views, mut sums, mut items) =
            (Vec::with_capacity(counts.len()), Vec::new(), VecDeque::new());
        let mut sum_room = (i64::MAX as u64).saturating_sub(self.tables[Measure::Sum].total);
        for (index, &count) in counts.iter().enumerate() {
            if index.is_multiple_of(LOOK_AHEAD) && counts.len() > 1 {
                self.look_ahead(partial, counts[index..].iter().map(|count| count.page));
            }
            if count.views == 0 {
                continue;
            }
            let fate = self.place(partial, count.page, run).map(|(page, own_run)| {
                let mut sum = amounts.get(index).copied().unwrap_or(0);
                if sum > sum_room {
                    sum = 0;
                    self.mark_incomplete(self.pages[page].group, own_run);
                }
                sum_room -= sum;
                let change = |by| Change { id: page.0, by };
                if own_run == run {
                    views.push(change(count.views.into()));
                    sums.extend((sum > 0).then(|| change(sum as i64)));
                } else {
                    self.add_views(own_run, &[change(count.views.into())], &[change(sum as i64)], is_repeat);
                }
                Taken { page, run: own_run, sum, is_repeat }
            });
            if !fate.is_ok_and(|taken| taken.run.first > self.tables.cursor) {
                items.push_back(Item { index: first + index, sent, count, fate });
            }
        }
        self.add_views(run, &views, &sums, is_repeat);
        self.count_visits(&visits, run);
        items
    }

    fn add_views(&mut self, run: Run, views: &[Change], sums: &[Change], is_repeat: bool) {
        self.add(Measure::Views, run, views);
        self.add(Measure::Sum, run, sums);
        if is_repeat {
            self.add(Measure::RepeatedViews, run, views);
            self.add(Measure::RepeatedSum, run, sums);
        }
    }

    pub(super) fn add(&mut self, measure: Measure, run: Run, counts: &[Change]) {
        self.tables.add(measure, run, counts);
        let previous = match (measure, self.rules.rank_by) {
            (Measure::Views, RankBy::Growth | RankBy::VisitorGrowth) => Measure::PreviousViews,
            (Measure::Visitors, RankBy::VisitorGrowth) => Measure::PreviousVisitors,
            _ => return,
        };
        self.tables.add(previous, run.later_by(self.comparison_distance()), counts);
    }

    /// Resolves those of the next `LOOK_AHEAD` pages that exist, all at once.
    pub(super) fn look_ahead(&mut self, partial: &Partial, pages: impl Iterator<Item = u32>) {
        let (mut indexes, mut wanted, mut len) = ([0; LOOK_AHEAD], [(GroupId(0), ""); LOOK_AHEAD], 0);
        for page in pages.take(LOOK_AHEAD) {
            if self.resolved.pages[page as usize] == UNKNOWN
                && let Some(group) = self.known_group(partial, page)
            {
                (indexes[len], wanted[len]) =
                    (page, (group, partial.names.get(partial.pages[page as usize].url)));
                len += 1;
            }
        }
        for (&index, found) in indexes[..len].iter().zip(self.pages.find_most(&wanted[..len])) {
            found.into_iter().for_each(|page| self.resolve(index, page));
        }
    }

    fn resolve(&mut self, index: u32, page: PageId) {
        self.resolved.pages[index as usize] = page;
        self.pages[page].in_partial = index;
    }

    pub(super) fn resolved_page(&self, index: u32) -> Option<PageId> {
        Some(self.resolved.pages[index as usize]).filter(|&page| self.pages.is_named_by(page, index))
    }

    pub(super) fn known_page(&mut self, partial: &Partial, index: u32) -> Option<PageId> {
        self.resolved_page(index).or_else(|| {
            let (group, url) = (self.known_group(partial, index)?, partial.pages[index as usize].url);
            self.pages.find(group, partial.names.get(url)).inspect(|&page| self.resolve(index, page))
        })
    }

    /// The group of the partial's page with this index.
    fn known_group(&mut self, partial: &Partial, index: u32) -> Option<GroupId> {
        let (name, groups) = (self.group_name(partial, index), &self.groups);
        let resolved = &mut self.resolved.groups[partial.pages[index as usize].group as usize];
        let exists = |(id, serial)| groups.get(id).is_some_and(|group| group.state.serial == serial);
        if !resolved.is_some_and(exists) {
            *resolved = groups.find(name).map(|id| (id, groups[id].state.serial));
        }
        resolved.map(|(id, _)| id)
    }

    fn group_name<'a>(&self, partial: &'a Partial, index: u32) -> &'a str {
        let name = partial.pages[index as usize].group;
        if self.shape.group_by.is_some() { partial.names.get(name) } else { "" }
    }

    /// Finds or makes the page for views in `run`, and says which windows take them.
    fn place(&mut self, partial: &Partial, index: u32, run: Run) -> Result<(PageId, Run), DropReason> {
        if run.is_empty() {
            return Err(DropReason::WindowClosed);
        }
        let (page, run) = match self.resolved_page(index) {
            Some(page) if run.first > self.marks.ranked_by_evicted => (page, run),
            _ => self.find_or_add(partial, index, run)?,
        };
        let (last, slot) = (run.last + self.comparison_distance(), &mut self.pages[page]);
        slot.last_window = slot.last_window.max(last);
        let group = &mut self.groups[slot.group].state;
        (group.last_window, group.latest.early_is_current) = (group.last_window.max(last), false);
        Ok((page, run))
    }

    #[inline(never)]
    fn find_or_add(&mut self, partial: &Partial, index: u32, sent: Run) -> Result<(PageId, Run), DropReason> {
        let group = self.known_group(partial, index);
        let group = group.unwrap_or_else(|| self.add_group(self.group_name(partial, index)));
        let run = sent.from(self.groups[group].state.first_window);
        if run != sent {
            self.mark_incomplete(group, sent.through(run.first - 1));
        }
        if run.is_empty() {
            return Err(DropReason::GroupLimit);
        }
        let page = self.known_page(partial, index).unwrap_or_else(|| {
            let (url, serial) =
                (partial.names.get(partial.pages[index as usize].url).into(), self.next_serial());
            let page = self.pages.add(Page { url, group, serial, polls: Box::default() });
            self.join_group(page);
            self.resolve(index, page);
            page
        });
        Ok((page, run))
    }

    pub(super) fn join_group(&mut self, page: PageId) {
        let members = &mut self.groups[self.pages[page].group].members;
        self.pages[page].member = members.len() as u32;
        members.push(page);
        self.review_page(page);
    }

    pub(super) fn follow_up(
        &mut self,
        mut items: VecDeque<Item>,
        mut completions: VecDeque<Counted<'static>>,
        partial: &Partial,
    ) -> Option<Cause> {
        while items.is_empty() {
            items = self.take(partial, completions.pop_front()?);
        }
        let Item { index, sent, count: Count { page, views }, fate } = items.pop_front()?;
        self.task = Task::Counting(items, completions);
        match fate {
            Ok(taken) => self.correct(taken, views),
            Err(reason) => {
                let (group, url) =
                    (self.group_name(partial, page), partial.names.get(partial.pages[page as usize].url));
                self.pending.lost.push(Lost::of_page(reason, group, url, views.into(), sent.last));
            }
        }
        Some(Cause::Count(index as u32))
    }

    /// The tables have taken these views, and some of their windows have fired.
    fn correct(&mut self, Taken { page, run, sum, is_repeat }: Taken, views: u32) {
        let compared = run.later_by(self.comparison_distance());
        let Self { tables, pages, groups, boards, pending, rules, is_stale, .. } = self;
        let (id, cursor) = (pages[page].group, tables.cursor);
        tables.with_page(page, id, run.through(cursor), |counts| {
            for (index, window) in run.through(cursor).windows().enumerate() {
                let standing = Standing::at(index, page, counts);
                boards.update(window, id, |board| {
                    board.totals.apply(views.into(), standing.views);
                    if is_repeat {
                        board.totals.views = board.totals.views.wrapping_sub(views.into());
                    } else {
                        board.totals.sum = board.totals.sum.wrapping_add(sum);
                    }
                    board.totals.visitors = counts.get(Measure::GroupVisitors, index);
                    *is_stale |= !amend(&mut board.top, standing, pages, rules);
                    if window == cursor {
                        groups[id].totals = board.totals;
                        groups[id].shortlist.offer(standing, pages, rules);
                    }
                    true
                });
                if rules.updates.has_corrections() {
                    pending.updates.push((window, standing, Status::Corrected));
                }
            }
        });
        // The views that these fired windows are compared with have grown, so the page's score has sunk.
        if rules.rank_by.is_growth() && compared.first <= cursor {
            tables.with_page(page, id, compared.through(cursor), |counts| {
                for (index, window) in compared.through(cursor).windows().enumerate() {
                    let standing = Standing::at(index, page, counts);
                    if standing.views > 0 {
                        boards.update(window, id, |board| {
                            *is_stale |= !amend(&mut board.top, standing, pages, rules);
                            true
                        });
                    }
                }
            });
        }
    }
}
