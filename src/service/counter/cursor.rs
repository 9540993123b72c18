//! A position in a partition, and the lists that are counted from it.

use super::lead::Lead;
use crate::engine::{Counter, Timestamp};
use crate::stored::checkpoint::ListPosition;

/// One list in one partition.
pub struct ListCounter {
    pub list: usize,
    pub counter: Counter,
    /// The list wants no record before this offset. It may be ahead of its cursor.
    pub from: i64,
    /// Where its last partial ended.
    pub sealed: ListPosition,
    pub lead: Lead,
}

pub struct Cursor {
    /// The next offset to read.
    pub position: i64,
    pub lists: Vec<ListCounter>,
    /// It has moved since the last transaction.
    pub has_news: bool,
    pub is_paused: bool,
    /// Views since it was last sealed, and how many it may take before a lead can be too long.
    pub unsealed: usize,
    room: usize,
}

/// How far a list has come in the whole input.
#[derive(Clone, Copy)]
pub struct Floor {
    /// As its rankers have committed it.
    pub ranked: Timestamp,
    /// The lowest among its partitions, where one session has them all and need not wait for the rankers.
    pub sealed: Timestamp,
}

impl Cursor {
    pub fn new(position: i64) -> Self {
        Self { position, lists: Vec::new(), has_news: true, is_paused: false, unsealed: 0, room: 0 }
    }

    pub fn move_to(&mut self, offset: i64) {
        self.has_news |= offset > self.position;
        self.position = self.position.max(offset);
    }

    /// How many more views it takes before it must be sealed.
    pub fn room(&self) -> usize {
        self.room.saturating_sub(self.unsealed)
    }

    /// Takes over the lists of a cursor that has reached this one.
    pub fn absorb(&mut self, other: Self) {
        let moved =
            other.lists.into_iter().map(|list| ListCounter { from: list.from.max(other.position), ..list });
        self.lists.extend(moved);
        self.lists.sort_by_key(|list| list.list);
        self.has_news = true;
        self.unsealed += other.unsealed;
    }

    /// Decides whether to pause. `floors` are by list.
    ///
    /// The pace is that of the most advanced list, so that one whose ranker is restoring pauses nobody. A
    /// partition that any list is waiting for is never paused, so every list keeps moving.
    pub fn pace(&mut self, floors: &[Floor], now: Timestamp) {
        let position = self.position;
        let is_reading = |list: &&mut ListCounter| list.from <= position;
        let ranked = self.lists.iter_mut().filter(is_reading).map(|list| floors[list.list].ranked).max();
        let (mut is_ahead, mut is_awaited) = (false, false);
        for list in self.lists.iter_mut().filter(is_reading) {
            let floor = floors[list.list];
            list.lead.release(floor.sealed.max(ranked.unwrap_or(floor.ranked)), now);
            is_ahead |= list.lead.is_too_long(self.is_paused);
            is_awaited |= list.lead.watermark <= floor.sealed.max(floor.ranked);
        }
        self.room = self.lists.iter().map(|list| list.lead.room()).min().unwrap_or(usize::MAX);
        self.is_paused = is_ahead && !is_awaited;
    }
}
