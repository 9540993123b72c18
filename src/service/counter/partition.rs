//! One input partition in a counter session.

use super::cursor::{Cursor, ListCounter};
use crate::service::Committed;
use crate::stored::checkpoint::{CounterCheckpoint, ListPosition};

/// The number of the cursor whose position is the committed offset. It never goes back, so it alone reports
/// what is the same for all lists: outcomes and unreadable records.
pub const COMMON: usize = 0;
/// Each costs a Kafka client. The last serves all lists that are further behind than the others.
const MAX_CURSORS: usize = 3;

pub struct Partition {
    pub topic: String,
    pub index: u32,
    /// How many partitions its topic has.
    pub count: u32,
    /// From the furthest ahead. `None` once it has merged.
    pub cursors: Vec<Option<Cursor>>,
    /// With the positions of the lists that this session does not count, to be carried along.
    pub carried: CounterCheckpoint,
}

impl Partition {
    /// Gives each list a cursor. The common one is at `common`.
    pub fn cursors_for(common: i64, mut lists: Vec<ListCounter>) -> Vec<Option<Cursor>> {
        lists.sort_by_key(|list| std::cmp::Reverse(list.from));
        let mut cursors = vec![Cursor::new(common)];
        for list in lists {
            let is_behind = cursors.last().is_some_and(|last| list.from < last.position);
            if is_behind && cursors.len() < MAX_CURSORS {
                cursors.push(Cursor::new(list.from));
            }
            let cursor = cursors.last_mut().expect("there is the common one");
            cursor.position = cursor.position.min(list.from);
            cursor.lists.push(list);
        }
        cursors.iter_mut().for_each(|cursor| cursor.lists.sort_by_key(|list| list.list));
        cursors.into_iter().map(Some).collect()
    }

    pub fn cursor(&mut self, number: usize) -> Option<&mut Cursor> {
        self.cursors.get_mut(number)?.as_mut()
    }

    pub fn lists(&self) -> impl Iterator<Item = &ListCounter> {
        self.cursors.iter().flatten().flat_map(|cursor| &cursor.lists)
    }

    /// Merges the cursor into the next one ahead if it reaches it.
    pub fn move_cursor(&mut self, number: usize, offset: i64) {
        let (ahead, rest) = self.cursors.split_at_mut(number);
        rest[0].iter_mut().for_each(|cursor| cursor.move_to(offset));
        let Some(ahead) = ahead.iter_mut().flatten().next_back() else { return };
        let reached = rest[0].take_if(|cursor| cursor.position >= ahead.position);
        reached.into_iter().for_each(|cursor| ahead.absorb(cursor));
    }

    /// To be committed with all that has been sealed.
    pub fn checkpoint(&self) -> Committed {
        let mut checkpoint = self.carried.clone();
        checkpoint.lists.extend(self.lists().map(|list| {
            let lead = list.lead.steps.try_into().unwrap_or(u32::MAX);
            ListPosition { counter: list.counter.state(), lead, ..list.sealed }
        }));
        let offset = self.cursors[COMMON].as_ref().map_or(0, |cursor| cursor.position);
        Committed { topic: self.topic.clone(), partition: self.index, offset, metadata: checkpoint.write() }
    }
}
