//! A ranker's pages, each kept for as long as a window holds it.
//!
//! An evicted page loses its name at once. Its counts stay where they are, since a long window has too many
//! slices to search, and so its id is not used again until they have left or `renumber` drops them.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use serde::{Deserialize, Serialize};

use super::groups::GroupId;
use super::labels::Poll;
use super::segments::Segments;
use crate::engine::dictionary::{short_hash, widen};
use crate::engine::prefetch::{LOOK_AHEAD, prefetch, prefetch_slots};
use crate::engine::same::same;
use crate::engine::windows::WindowId;

/// What an id takes in the tables here and in the tally, whether or not it is in use.
const ID_BYTES: usize = size_of::<Slot>() + size_of::<Option<Page>>() + 8;
/// A page's place in the index and among its group's members, and the allocation for its URL.
const PAGE_BYTES: usize = 48;

/// No result depends on it, and nothing stored does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct PageId(pub u32);

/// What a snapshot holds of a page.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Page {
    #[serde(serialize_with = "str::serialize", deserialize_with = "super::state::shared_text")]
    pub url: Arc<str>,
    pub group: GroupId,
    /// Tells its visitors from those of other pages. A page that came later has a higher one.
    pub serial: u64,
    /// In the order of `Rules::labels`, or none before the first vote.
    pub polls: Box<[Poll]>,
}

impl Page {
    fn bytes(&self) -> usize {
        PAGE_BYTES + self.url.len() + self.polls.iter().map(Poll::bytes).sum::<usize>()
    }
}

/// What counting and firing need of a page, in one place.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    /// The last window that needs its counts. `BEFORE_ALL` for a vacant id.
    pub last_window: WindowId,
    pub group: GroupId,
    /// Its place among the group's members, and among the pages of the partial that named it last.
    pub member: u32,
    pub in_partial: u32,
    pub is_live: bool,
    pub is_hidden: bool,
    /// It is on its group's shortlist.
    pub is_contender: bool,
}

impl Slot {
    const VACANT: Self = Self {
        last_window: WindowId::BEFORE_ALL,
        group: GroupId(0),
        member: 0,
        in_partial: u32::MAX,
        is_live: false,
        is_hidden: true,
        is_contender: false,
    };
}

#[derive(Debug, Default)]
pub struct Pages {
    pages: Segments<Option<Page>>,
    slots: Vec<Slot>,
    vacant: Vec<PageId>,
    index: HashTable<(u32, PageId)>,
    hasher: RandomState,
    /// Of the live pages.
    bytes: usize,
}

impl Index<PageId> for Pages {
    type Output = Slot;

    fn index(&self, id: PageId) -> &Slot {
        &self.slots[id.0 as usize]
    }
}

impl IndexMut<PageId> for Pages {
    fn index_mut(&mut self, id: PageId) -> &mut Slot {
        &mut self.slots[id.0 as usize]
    }
}

impl Pages {
    /// Of a live page.
    pub fn get(&self, id: PageId) -> &Page {
        self.pages.get(id.0 as usize).as_ref().expect("the page is live")
    }

    pub fn prefetch(&self, id: PageId) {
        prefetch(self.pages.get(id.0 as usize));
    }

    pub fn url(&self, id: PageId) -> &str {
        &self.get(id).url
    }

    pub fn change_polls<T>(&mut self, id: PageId, change: impl FnOnce(&mut Box<[Poll]>) -> T) -> T {
        let page = self.pages.get_mut(id.0 as usize).as_mut().expect("the page is live");
        self.bytes -= page.bytes();
        let outcome = change(&mut page.polls);
        self.bytes += page.bytes();
        outcome
    }

    /// Whether the id is that of the page which a partial has at this index.
    pub fn is_named_by(&self, id: PageId, index: u32) -> bool {
        self.slots.get(id.0 as usize).is_some_and(|slot| slot.in_partial == index)
    }

    pub fn find(&self, group: GroupId, url: &str) -> Option<PageId> {
        let hash = short_hash(&self.hasher, group.0, url);
        self.index.find(widen(hash), |&(held, id)| held == hash && self.is(id, group, url)).map(|&(_, id)| id)
    }

    /// Finds nearly all that exist of up to `LOOK_AHEAD` pages, in short loops whose cache misses overlap.
    pub fn find_most(&self, wanted: &[(GroupId, &str)]) -> [Option<PageId>; LOOK_AHEAD] {
        let (mut hashes, mut found) = ([0; LOOK_AHEAD], [None; LOOK_AHEAD]);
        for (hash, (group, url)) in hashes.iter_mut().zip(wanted) {
            *hash = short_hash(&self.hasher, group.0, url);
        }
        prefetch_slots(&self.index, hashes[..wanted.len()].iter().copied());
        for (found, &hash) in found.iter_mut().zip(&hashes[..wanted.len()]) {
            *found = self.index.find(widen(hash), |&(held, _)| held == hash).map(|&(_, id)| id);
        }
        for &id in found.iter().flatten() {
            self.prefetch(id);
            prefetch(&self[id]);
        }
        found.iter().flatten().for_each(|&id| self.prefetch_url(id));
        for (found, &(group, url)) in found.iter_mut().zip(wanted) {
            found.take_if(|id| !self.is(*id, group, url));
        }
        found
    }

    pub fn prefetch_url(&self, id: PageId) {
        let url = self.url(id).as_bytes().as_ptr_range();
        prefetch(url.start);
        prefetch(url.end);
    }

    fn is(&self, id: PageId, group: GroupId, url: &str) -> bool {
        let page = self.get(id);
        page.group == group && same(page.url.as_bytes(), url.as_bytes())
    }

    pub fn add(&mut self, page: Page) -> PageId {
        let id = self.vacant.pop().unwrap_or_else(|| self.add_id());
        self.place(id, page);
        id
    }

    /// One that is neither in use nor listed as vacant.
    pub fn add_id(&mut self) -> PageId {
        self.pages.push(None);
        self.slots.push(Slot::VACANT);
        PageId(self.slots.len() as u32 - 1)
    }

    pub fn place(&mut self, id: PageId, page: Page) {
        let hash = short_hash(&self.hasher, page.group.0, &page.url);
        self.index.insert_unique(widen(hash), (hash, id), |&(hash, _)| widen(hash));
        self[id] = Slot { group: page.group, is_live: true, is_hidden: false, ..Slot::VACANT };
        self.bytes += page.bytes();
        *self.pages.get_mut(id.0 as usize) = Some(page);
    }

    /// For the first `LOOK_AHEAD`. Unlike `prefetch_slots`, it loads their control bytes too.
    pub fn prefetch_removal(&self, ids: &[PageId]) {
        let pages = ids.iter().take(LOOK_AHEAD).flat_map(|id| self.pages.get(id.0 as usize));
        let hashes = Vec::from_iter(pages.map(|page| short_hash(&self.hasher, page.group.0, &page.url)));
        let entries = hashes.into_iter().flat_map(|hash| self.index.iter_hash(widen(hash)).next());
        entries.for_each(|entry| prefetch(entry));
    }

    /// The id stays taken.
    pub fn remove(&mut self, id: PageId) {
        let page = self.pages.get_mut(id.0 as usize).take().expect("the page is live");
        let hash = short_hash(&self.hasher, page.group.0, &page.url);
        if let Ok(entry) = self.index.find_entry(widen(hash), |&(_, held)| held == id) {
            entry.remove();
        }
        self.bytes -= page.bytes();
        self[id] = Slot { last_window: self[id].last_window, ..Slot::VACANT };
    }

    /// For an id that has neither a page nor counts.
    pub fn vacate(&mut self, id: PageId) {
        self[id] = Slot::VACANT;
        self.vacant.push(id);
    }

    /// Gives the live pages the lowest ids. `new_ids` has each one's at the index of its old one.
    pub fn renumber(&mut self, new_ids: &[Option<PageId>]) {
        let (mut pages, mut slots) = (vec![None; self.len()], vec![Slot::VACANT; self.len()]);
        let old = std::mem::take(&mut self.pages).into_segments().flatten().zip(&self.slots);
        for (id, (page, &slot)) in new_ids.iter().zip(old).filter_map(|(id, old)| Some(((*id)?, old))) {
            (pages[id.0 as usize], slots[id.0 as usize]) = (page, Slot { in_partial: u32::MAX, ..slot });
        }
        pages.into_iter().for_each(|page| self.pages.push(page));
        (self.slots, self.vacant) = (slots, Vec::new());
        self.index.iter_mut().for_each(|(_, id)| *id = new_ids[id.0 as usize].expect("the page is live"));
        self.index.shrink_to(2 * self.index.len(), |&(hash, _)| widen(hash));
    }

    /// Every id, in use or not.
    pub fn ids(&self) -> impl ExactSizeIterator<Item = PageId> + use<> {
        (0..self.slots.len() as u32).map(PageId)
    }

    pub fn live(&self) -> impl Iterator<Item = PageId> {
        self.ids().filter(|&id| self[id].is_live)
    }

    /// A copy for a snapshot, by id.
    pub fn share(&self) -> Segments<Option<Page>> {
        self.pages.clone()
    }

    pub fn len(&self) -> usize {
        self.index.len()
    }

    /// What `renumber` would free here.
    pub fn unused_bytes(&self) -> usize {
        ID_BYTES * (self.slots.len() - self.len())
    }

    pub fn bytes(&self) -> usize {
        ID_BYTES * self.slots.len() + self.bytes
    }
}
