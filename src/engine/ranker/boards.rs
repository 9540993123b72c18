//! Each group's totals and top in each fired window, and the timers that have them ranked.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::groups::GroupId;
use super::standings::{Standing, Totals};
use crate::engine::windows::{Run, WindowId};

/// A board's place in its table, without its top.
const BOARD_BYTES: usize = 2 * size_of::<Board>();

/// One group in one fired window that has had views.
#[derive(Clone, Debug, Default)]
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
    pub bytes: usize,
}

impl Board {
    fn bytes(&self) -> usize {
        BOARD_BYTES + size_of::<Standing>() * self.top.capacity()
    }
}

impl Boards {
    pub fn get(&self, window: WindowId, group: GroupId) -> Option<&Board> {
        self.by_window.get(&window)?.get(&group)
    }

    pub fn within(&self, run: Run) -> impl Iterator<Item = (&WindowId, &HashMap<GroupId, Board>)> {
        self.by_window.range(run.first..).take_while(move |(window, _)| **window <= run.last)
    }

    /// The windows of `run` in which the group has a board.
    pub fn windows_of(&self, group: GroupId, run: Run) -> Vec<WindowId> {
        let with_board = self.within(run).filter(|(_, boards)| boards.contains_key(&group));
        with_board.map(|(&window, _)| window).collect()
    }

    pub fn first_after(&self, window: WindowId) -> Option<WindowId> {
        self.by_window.range(window + 1..).next().map(|(&window, _)| window)
    }

    pub fn first_due(&self) -> Option<WindowId> {
        self.due.keys().next().copied()
    }

    /// The groups whose timer was set in this window.
    pub fn take_due(&mut self, window: WindowId) -> Vec<GroupId> {
        let due = self.due.remove(&window).unwrap_or_default();
        due.iter().for_each(|&group| self.get_mut(window, group).is_due = false);
        due
    }

    /// Changes a board, which this may make. `change` says whether to set the timer.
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

    pub fn get_mut(&mut self, window: WindowId, group: GroupId) -> &mut Board {
        self.by_window.get_mut(&window).and_then(|boards| boards.get_mut(&group)).expect("the board exists")
    }
}
