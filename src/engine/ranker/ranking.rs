//! When a ranker ranks a fired window: at its timer, again after corrections, and as it closes.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::Ranker;
use super::groups::GroupId;
use super::pages::PageId;
use super::results::Heading;
use super::standings::{Standing, Totals};
use super::tables::Measure;
use crate::engine::records::Status;
use crate::engine::windows::{Run, WindowId};

/// A board's place in its table, without its top.
const BOARD_BYTES: usize = 2 * size_of::<Board>();

/// One group in one fired window that has had views.
#[derive(Debug, Default)]
pub struct Board {
    pub totals: Totals,
    pub top: Vec<Standing>,
    pub next_revision: u32,
    /// Its ranking timer is set.
    pub is_due: bool,
}

#[derive(Debug, Default)]
pub struct Boards {
    by_window: BTreeMap<WindowId, HashMap<GroupId, Board>>,
    due: BTreeMap<WindowId, Vec<GroupId>>,
    bytes: usize,
}

impl Board {
    fn bytes(&self) -> usize {
        BOARD_BYTES + size_of::<Standing>() * self.top.capacity()
    }
}

impl Boards {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn get(&self, window: WindowId, group: GroupId) -> Option<&Board> {
        self.by_window.get(&window)?.get(&group)
    }

    pub fn windows(&self) -> &BTreeMap<WindowId, HashMap<GroupId, Board>> {
        &self.by_window
    }

    /// The windows of `run` in which the group has a board.
    pub fn windows_of(&self, group: GroupId, run: Run) -> Vec<WindowId> {
        let windows = self.by_window.range(run.first..).take_while(|(window, _)| **window <= run.last);
        windows.filter(|(_, boards)| boards.contains_key(&group)).map(|(&window, _)| window).collect()
    }

    pub fn first_after(&self, window: WindowId) -> Option<WindowId> {
        self.by_window.range(window + 1..).next().map(|(&window, _)| window)
    }

    pub fn first_due(&self) -> Option<WindowId> {
        self.due.keys().next().copied()
    }

    /// Changes a board, which this may make, and sets its timer.
    pub fn change(&mut self, window: WindowId, group: GroupId, change: impl FnOnce(&mut Board)) {
        self.update(window, group, |board| {
            change(board);
            true
        });
    }

    /// It makes no board without views. `is_due` is asked with the totals so far.
    pub fn set(
        &mut self,
        window: WindowId,
        group: GroupId,
        totals: Totals,
        top: Vec<Standing>,
        is_due: impl FnOnce(Totals) -> bool,
    ) {
        if totals.pages > 0 || self.get(window, group).is_some() {
            self.update(window, group, |board| {
                board.top = top;
                is_due(std::mem::replace(&mut board.totals, totals))
            });
        }
    }

    /// `change` says whether to set the timer.
    pub fn update(&mut self, window: WindowId, group: GroupId, change: impl FnOnce(&mut Board) -> bool) {
        let board = self.by_window.entry(window).or_default().entry(group).or_insert_with(|| {
            self.bytes += BOARD_BYTES;
            Board::default()
        });
        self.bytes -= board.bytes();
        if change(board) && !std::mem::replace(&mut board.is_due, true) {
            self.due.entry(window).or_default().push(group);
        }
        self.bytes += board.bytes();
    }

    pub fn forget_before(&mut self, window: WindowId) {
        while let Some(entry) = self.by_window.first_entry().filter(|entry| *entry.key() < window) {
            self.due.remove(entry.key());
            self.bytes -= entry.remove().values().map(Board::bytes).sum::<usize>();
        }
    }

    pub fn retain_groups(&mut self, is_kept: impl Fn(GroupId) -> bool) {
        self.by_window.values_mut().for_each(|boards| boards.retain(|&group, _| is_kept(group)));
        self.due.values_mut().for_each(|groups| groups.retain(|&group| is_kept(group)));
        self.bytes = self.by_window.values().flat_map(HashMap::values).map(Board::bytes).sum();
    }

    fn get_mut(&mut self, window: WindowId, group: GroupId) -> &mut Board {
        self.by_window.get_mut(&window).and_then(|boards| boards.get_mut(&group)).expect("the board exists")
    }
}

impl Ranker {
    /// Ranks the groups whose timer is set in this window.
    pub(super) fn rank_due(&mut self, window: WindowId, status: Status) {
        self.refresh();
        let mut due = self.boards.due.remove(&window).unwrap_or_default();
        due.iter().for_each(|&group| self.boards.get_mut(window, group).is_due = false);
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
                let (revision, incomplete) = (Some(board.next_revision), self.is_incomplete(window, group));
                let heading =
                    Heading { window, group, status: Status::Final, revision, latest: false, incomplete };
                self.pending.add_history(heading, board.totals, &board.top);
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
        let (incomplete, is_hidden) = (self.is_incomplete(window, group), self.groups[group].is_hidden);
        let state = &mut self.groups[group].state.latest;
        let latest = state.reach(window) && !is_replaced;
        let is_sent = latest || !self.rules.rankings.is_latest_only() || status == Status::Final;
        // Event time is moving, so the clock must not go on as if it were not.
        if is_sent || is_first_ranking {
            state.ranked_at = self.progress.clock();
        }
        state.is_empty &= !latest;
        if is_sent && !is_hidden {
            let board = self.boards.get_mut(window, group);
            let revision = Some(board.next_revision);
            board.next_revision = board.next_revision.saturating_add(1);
            self.pending.add_ranking(
                Heading { window, group, status, revision, latest, incomplete },
                board.totals,
                &board.top,
            );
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

    pub(super) fn is_incomplete(&self, window: WindowId, group: GroupId) -> bool {
        let sets = [&self.groups[group].state.incomplete, &self.marks.incomplete];
        let lacks_views = |window| sets.iter().any(|set| set.contains(window));
        let compared = window - self.comparison_distance();
        lacks_views(window)
            || (compared < window && (lacks_views(compared) || compared < self.marks.history_from))
    }

    /// Those that have been ranked are ranked again, to say so.
    pub(super) fn mark_incomplete(&mut self, group: GroupId, run: Run) {
        for newly in self.groups[group].state.incomplete.insert(run) {
            for window in self.boards.windows_of(group, newly.from(self.marks.settled + 1)) {
                self.boards.change(window, group, |_| {});
            }
        }
    }

    pub(super) fn mark_all_incomplete(&mut self, run: Run) {
        for newly in self.marks.incomplete.insert(run) {
            self.rank_all_again(newly.from(self.frontier().closed + 1));
        }
    }

    pub(super) fn rank_all_again(&mut self, run: Run) {
        let windows = self.boards.by_window.range(run.first.max(self.marks.settled + 1)..);
        let windows = windows.take_while(|(window, _)| **window <= run.last);
        let boards: Vec<_> =
            windows.flat_map(|(&window, boards)| boards.keys().map(move |&group| (window, group))).collect();
        boards.into_iter().for_each(|(window, group)| self.boards.change(window, group, |_| {}));
    }
}
