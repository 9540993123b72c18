//! A ranker's groups. A list without `--group-by` has one, without a name.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::latest::Latest;
use super::pages::PageId;
use super::standings::{Shortlist, Totals};
use crate::engine::window_set::WindowSet;
use crate::engine::windows::WindowId;

/// With its places in the tables here, and its allocations.
const GROUP_BYTES: usize = size_of::<Group>() + 128;

/// No result depends on it, and in a snapshot it only ties the parts together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct GroupId(pub u32);

/// What a snapshot holds of a group.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct GroupState {
    #[serde(serialize_with = "str::serialize", deserialize_with = "super::state::shared_text")]
    pub name: Arc<str>,
    /// As a page's.
    pub serial: u64,
    /// Earlier windows take no views: the group may have been evicted after ranking them.
    pub first_window: WindowId,
    /// The last window that needs its counts.
    pub last_window: WindowId,
    /// Windows that ran into a limit.
    pub incomplete: WindowSet,
    pub latest: Latest,
}

#[derive(Debug, Default)]
pub struct Group {
    pub state: GroupState,
    pub is_hidden: bool,
    pub members: Vec<PageId>,
    /// In the window at the cursor. Its visitors are not kept up to date.
    pub totals: Totals,
    pub shortlist: Shortlist,
}

#[derive(Debug, Default)]
pub struct Groups {
    slots: Vec<Option<Box<Group>>>,
    vacant: Vec<GroupId>,
    by_name: HashMap<Arc<str>, GroupId>,
    /// The first `sorted` are in order of name.
    pub ids: Vec<GroupId>,
    sorted: usize,
    name_bytes: usize,
}

impl Groups {
    pub fn bytes(&self) -> usize {
        GROUP_BYTES * self.ids.len() + self.name_bytes + 16 * self.vacant.len()
    }

    pub fn find(&self, name: &str) -> Option<GroupId> {
        self.by_name.get(name).copied()
    }

    pub fn get(&self, id: GroupId) -> Option<&Group> {
        self.slots.get(id.0 as usize)?.as_deref()
    }

    /// In order of name, in which people like to read their results.
    pub fn in_order(&mut self) -> Vec<GroupId> {
        if self.sorted < self.ids.len() {
            let mut ids = std::mem::take(&mut self.ids);
            self.sort(&mut ids);
            (self.sorted, self.ids) = (ids.len(), ids);
        }
        self.ids.clone()
    }

    /// The stable sort is quick to see what is in order already.
    pub fn sort(&self, ids: &mut [GroupId]) {
        ids.sort_by_key(|&id| &*self[id].state.name);
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Group> {
        self.slots.iter_mut().flatten().map(Box::as_mut)
    }

    /// No group has the name yet.
    pub fn add(&mut self, state: GroupState) -> GroupId {
        let id = self.vacant.pop().unwrap_or_else(|| {
            self.slots.push(None);
            GroupId(self.slots.len() as u32 - 1)
        });
        self.by_name.insert(state.name.clone(), id);
        self.name_bytes += state.name.len();
        self.ids.push(id);
        self.slots[id.0 as usize] = Some(Box::new(Group { state, ..Group::default() }));
        id
    }

    pub fn remove(&mut self, ids: &[GroupId]) {
        if ids.is_empty() {
            return;
        }
        for &id in ids {
            let name = self.slots[id.0 as usize].take().expect("the id is in use").state.name;
            self.by_name.remove(&name);
            self.name_bytes -= name.len();
            self.vacant.push(id);
        }
        let is_kept = |id: &GroupId| self.slots[id.0 as usize].is_some();
        self.sorted = self.ids[..self.sorted].iter().filter(|id| is_kept(id)).count();
        self.ids.retain(is_kept);
    }
}

impl Index<GroupId> for Groups {
    type Output = Group;

    fn index(&self, id: GroupId) -> &Group {
        self.get(id).expect("the id is in use")
    }
}

impl IndexMut<GroupId> for Groups {
    fn index_mut(&mut self, id: GroupId) -> &mut Group {
        self.slots[id.0 as usize].as_mut().expect("the id is in use")
    }
}
