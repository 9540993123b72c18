//! When a ranker ranks a fired window: at its timer, again after corrections, and as it closes.

use foldhash::HashMap;

use super::Ranker;
use super::groups::GroupId;
use super::pages::PageId;
use super::results::Heading;
use super::tables::Measure;
use crate::engine::{Run, Status, WindowId};

impl Ranker {
    /// Ranks the groups whose timer is set in this window.
    pub(super) fn rank_due(&mut self, window: WindowId, status: Status) {
        self.refresh();
        let mut due = self.boards.take_due(window);
        if self.rules.rankings.has_interim() {
            self.groups.sort(&mut due);
            let may_skip = self.rules.skips_replaced && self.rules.rankings.is_latest_only();
            let changes = (may_skip && window < self.passed_soon).then(|| self.changes_after(window));
            for group in due {
                let is_replaced = changes.as_ref().is_some_and(|changes| {
                    let views = self.boards.get_mut(window, group).totals.views;
                    views.wrapping_add_signed(changes.get(&group).copied().unwrap_or(0)) > 0
                });
                self.rank(window, group, status, is_replaced);
            }
        }
    }

    /// By how much each group's views in the next window differ from those in this one, as far as is known.
    fn changes_after(&self, window: WindowId) -> HashMap<GroupId, i64> {
        let mut changes = HashMap::<_, i64>::default();
        for (measure, sign) in [(Measure::Views, 1), (Measure::RepeatedViews, -1)] {
            self.tables[measure].between(window, window + 1, |change| {
                let slot = &self.pages[PageId(change.id)];
                *changes.entry(slot.group).or_default() += if slot.is_live { sign * change.by } else { 0 };
            });
        }
        changes
    }

    pub(super) fn rank_final(&mut self, window: WindowId) {
        let (windows, has_final) = (self.shape.windows, self.rules.rankings.has_final());
        let is_kept =
            self.rules.history.is_some() && windows.first_kept_after(windows.end(window - 1)) == window;
        if !has_final && !is_kept {
            return;
        }
        self.refresh();
        for group in self.groups.in_order() {
            let Some(board) = self.boards.get(window, group) else { continue };
            if is_kept && !self.groups[group].is_hidden {
                let mut heading = self.heading(window, group, Status::Final);
                (heading.latest, heading.is_history) = (false, true);
                self.pending.add_ranking(Heading { revision: Some(board.next_revision), ..heading }, board);
            }
            if has_final {
                self.rank(window, group, Status::Final, false);
            }
        }
    }

    /// The group has a board in this window.
    pub(super) fn rank(&mut self, window: WindowId, group: GroupId, status: Status, is_replaced: bool) {
        let is_first_ranking = status == Status::OnTime || !self.rules.rankings.has_interim();
        if is_first_ranking {
            self.follow_event_time(group);
        }
        let state = &mut self.groups[group].state.latest;
        let latest = state.reach(window) && !is_replaced;
        let is_sent = latest || !self.rules.rankings.is_latest_only() || status == Status::Final;
        // Event time is moving, so the clock must not go on as if it were not.
        if is_sent || is_first_ranking {
            state.ranked_at = self.progress.state.clock;
        }
        state.is_empty &= !latest;
        if is_sent && !self.groups[group].is_hidden {
            let heading = Heading { latest, ..self.heading(window, group, status) };
            let board = self.boards.get_mut(window, group);
            self.pending.add_ranking(Heading { revision: Some(board.next_revision), ..heading }, board);
            board.next_revision = board.next_revision.saturating_add(1);
        }
    }

    /// After a quiet night, the evening's windows are old news. But if traffic has resumed short of where
    /// the clock had got to, it is a backlog, and real results are better than "nobody came".
    pub(super) fn follow_event_time(&mut self, group: GroupId) {
        if self.marks.quiet_spell.is_none() {
            let (windows, highest) = (&self.shape.windows, self.progress.highest());
            self.groups[group].state.latest.projected.take_if(|projected| highest < windows.end(*projected));
        }
    }

    /// Of a ranking that is `latest` and has no revision.
    pub(super) fn heading(&self, window: WindowId, group: GroupId, status: Status) -> Heading {
        let sets = [&self.groups[group].state.incomplete, &self.marks.incomplete];
        let lacks_views = |window| sets.iter().any(|set| set.contains(window));
        let compared = window - self.comparison_distance();
        let incomplete = lacks_views(window)
            || (compared < window && (lacks_views(compared) || compared < self.marks.history_from));
        let estimated = self.visitors.is_estimated(window - self.visitor_distance());
        let (revision, latest, is_history) = (None, true, false);
        Heading { window, group, status, revision, latest, incomplete, estimated, is_history }
    }

    /// Those that have been ranked are ranked again, to say so.
    pub(super) fn mark_incomplete(&mut self, group: GroupId, run: Run) {
        for newly in self.groups[group].state.incomplete.insert(run) {
            for window in self.boards.windows_of(group, newly.from(self.marks.settled + 1)) {
                self.boards.update(window, group, |_| true);
            }
        }
    }

    pub(super) fn mark_all_incomplete(&mut self, run: Run) {
        for newly in self.marks.incomplete.insert(run) {
            self.rank_all_again(newly.from(self.marks.frontier.closed + 1));
        }
    }

    pub(super) fn rank_all_again(&mut self, run: Run) {
        let windows = self.boards.within(run.from(self.marks.settled + 1));
        let boards = windows.flat_map(|(&window, boards)| boards.keys().map(move |&group| (window, group)));
        for (window, group) in Vec::from_iter(boards) {
            self.boards.update(window, group, |_| true);
        }
    }
}
