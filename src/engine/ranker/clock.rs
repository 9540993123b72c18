//! Early rankings: of the unfinished window, and of those that the clock ends when event time stands still.

use std::collections::{BTreeMap, VecDeque};

use foldhash::HashMap;

use super::boards::Board;
use super::groups::GroupId;
use super::latest::QuietSpell;
use super::pages::PageId;
use super::results::{Cause, Phase};
use super::standings::{Totals, top_of};
use super::tables::{Counts, Measure};
use super::{Ranker, Task};
use crate::engine::{Partial, Span, Status, Timestamp, WindowId};

/// With more groups than this, they see the clock only once per `TICK`, and not with every partial.
const FEW_GROUPS: usize = 16;
const TICK: Span = Span(100);
/// A clock that is further behind than this was set back, and is not just another counter's.
const CLOCK_SKEW: Span = Span::seconds(5);
/// How many windows the clock ranks at most, of those that it would skip although they have views.
const SKIPPED_WINDOWS: usize = 16;
/// With so many views, traffic has resumed. Fewer are stragglers.
const VIEWS_TO_RESUME: u64 = 20;

impl Ranker {
    /// Takes in that the partial has views, before any of them is counted.
    pub(super) fn note_traffic(&mut self, partial: &Partial) {
        self.marks.quiet_spell.take_if(|spell| {
            // The views may all have been for other rankers.
            spell.views = spell.views.saturating_add(partial.views().max(partial.had_views.into()));
            spell.views >= VIEWS_TO_RESUME
        });
        // Before the first view there is no group that could say that nobody came, so the nameless one does.
        if self.progress.highest() == Timestamp::BEFORE_ALL {
            if partial.had_views {
                self.remove_spent_groups(0, |_| true);
            } else if self.groups.ids.is_empty() && partial.header.clock.is_some() {
                self.add_group("");
            }
        }
    }

    pub(super) fn pace_early_rankings(&mut self) {
        let ranked_at = self.marks.unfinished_ranked_at.unwrap_or(Timestamp::BEFORE_ALL);
        let since = self.progress.state.clock.map(|now| now - ranked_at);
        if self.rules.early_every.is_some_and(|every| since >= Some(every)) {
            self.task = Task::RankingUnfinished;
        }
    }

    /// Ranks the oldest window that the watermark has not passed, for the groups that have news of it.
    pub(super) fn rank_unfinished(&mut self) -> Option<Cause> {
        let (window, mut groups) = (self.marks.frontier.passed + 1, self.groups.in_order());
        groups.retain(|&id| {
            let (group, latest) = (&self.groups[id], &self.groups[id].state.latest);
            !(group.members.is_empty() || (latest.early_is_current && latest.reached == Some(window)))
        });
        groups.first()?;
        self.marks.unfinished_ranked_at = self.progress.state.clock;
        for (group, board) in self.survey(window, groups).into_iter().filter(|(_, it)| it.totals.pages > 0) {
            self.follow_event_time(group);
            if self.groups[group].state.latest.reach(window) {
                self.rank_early(window, group, &board);
            }
        }
        Some(Cause::Window(window, Phase::Early))
    }

    /// Has the clock rank the newest window that it would have ended, for the groups that have been silent.
    pub(super) fn follow_clock(&mut self) {
        let Some(now) = self.progress.state.clock.filter(|_| self.rules.rankings.has_interim()) else {
            return;
        };
        let has_just_ticked =
            self.marks.ticked_at.is_some_and(|at| (at - CLOCK_SKEW..at + TICK).contains(&now));
        if has_just_ticked && self.groups.ids.len() > FEW_GROUPS {
            return;
        }
        self.marks.ticked_at = Some(now);
        let spell = self.marks.quiet_spell;
        let at_kept_pace = spell.map_or(Timestamp::BEFORE_ALL, |spell| now + spell.pace);
        let projected = self.progress.projected().map(|projected| projected.max(at_kept_pace));
        let (window, mut silent) =
            (projected.map(|projected| self.shape.windows.last_ended(projected)), Vec::new());
        for id in self.groups.in_order() {
            let latest = &mut self.groups[id].state.latest;
            let is_silent = now - *latest.ranked_at.get_or_insert(now) >= self.rules.idle_after;
            let is_sent = latest.early_is_current && latest.projected == window;
            let goes_back = spell.is_some() && window < latest.projected;
            silent.extend((is_silent && window > latest.reached && !is_sent && !goes_back).then_some(id));
        }
        let mut windows = BTreeMap::new();
        if let Some((projected, window)) = projected.zip(window).filter(|_| !silent.is_empty()) {
            windows = self.skipped_by(window, &silent);
            silent.iter().for_each(|&id| self.groups[id].state.latest.projected = Some(window));
            windows.insert(window, silent);
            let event_time = self.progress.highest();
            if Timestamp::BEFORE_ALL < event_time && event_time < self.shape.windows.end(window) {
                self.marks.quiet_spell = Some(QuietSpell { pace: projected - now, views: 0 });
            }
        }
        self.task = Task::StandingIn(windows.into_iter().collect());
    }

    /// Windows that show the groups' views which are in no ranking so far and not in `projected`.
    fn skipped_by(&self, projected: WindowId, groups: &[GroupId]) -> BTreeMap<WindowId, Vec<GroupId>> {
        let (windows, cursor) = (&self.shape.windows, self.tables.cursor);
        let mut skipped = BTreeMap::<_, Vec<_>>::new();
        // For each group, the oldest window that is chosen so far, and how many are.
        let mut chosen: HashMap<_, _> = groups.iter().map(|&group| (group, (projected, 0))).collect();
        let mut show = |first: WindowId, last: WindowId, group: GroupId| {
            if let Some((oldest, count)) = chosen.get_mut(&group)
                && last < *oldest
                && *count < SKIPPED_WINDOWS
                && Some(first) > self.groups[group].state.latest.newest()
            {
                (*oldest, *count) = (first, *count + 1);
                skipped.entry(first).or_default().push(group);
            }
        };
        for (&first, entering) in self.tables[Measure::Views].entering_after(cursor).rev() {
            let last = windows.last_started(windows.end(first - 1)).max(first);
            let slots = entering.iter().map(|count| &self.pages[PageId(count.id)]);
            slots.filter(|slot| slot.is_live).for_each(|slot| show(first, last, slot.group));
        }
        let unranked = groups
            .iter()
            .filter(|&&id| cursor > self.marks.frontier.passed && self.groups[id].totals.pages > 0);
        unranked.for_each(|&group| show(cursor, cursor + (windows.per_record() - 1), group));
        skipped.values_mut().for_each(|groups| self.groups.sort(groups));
        skipped
    }

    pub(super) fn stand_in(&mut self, mut windows: VecDeque<(WindowId, Vec<GroupId>)>) -> Option<Cause> {
        let Some((window, groups)) = windows.pop_front() else {
            // The last group stays, so that a quiet night still differs from an outage.
            self.remove_spent_groups(1, |group| group.latest.is_empty);
            return None;
        };
        self.task = Task::StandingIn(windows);
        self.survey(window, groups).iter().for_each(|(group, board)| self.rank_early(window, *group, board));
        Some(Cause::Window(window, Phase::Early))
    }

    /// The groups' totals and tops in any window that is not forgotten.
    fn survey(&mut self, window: WindowId, groups: Vec<GroupId>) -> Vec<(GroupId, Board)> {
        let groups = groups.into_iter();
        if window <= self.tables.cursor {
            self.refresh();
            return groups.map(|id| (id, self.boards.get(window, id).cloned().unwrap_or_default())).collect();
        }
        self.tables.with_window(window, |counts| groups.map(|id| (id, self.board_of(id, counts))).collect())
    }

    /// From a look at each of the group's pages.
    pub(super) fn board_of(&self, group: GroupId, counts: Counts<'_>) -> Board {
        let members = &self.groups[group].members;
        let top = top_of(members, counts, &self.pages, &self.rules);
        Board { totals: Totals::of(group, members, counts), top, ..Board::default() }
    }

    fn rank_early(&mut self, window: WindowId, group: GroupId, board: &Board) {
        let latest = &mut self.groups[group].state.latest;
        (latest.ranked_at, latest.early_is_current, latest.is_empty) =
            (self.progress.state.clock, true, board.totals.pages == 0);
        if !self.groups[group].is_hidden {
            self.pending.add_ranking(self.heading(window, group, Status::Early), board);
        }
    }
}
