//! Page names, interned for as long as a window holds them.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::hint::black_box;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::Usage;
use crate::engine::windows::WindowId;
use crate::engine::{Hidden, Rules};

/// Ids are handed out and reused in a fixed order, so results listed by id never depend on a hash key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct PageId(pub u32);

impl PageId {
    /// Stands for all pages together, when counting a window's visitors.
    pub const ANY: Self = Self(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// How many URLs to `prefetch` at a time.
pub const PREFETCH: usize = 64;
/// So few pages are in the cache anyway.
const CACHED_PAGES: usize = 2048;

/// The page limit also bounds the bytes of their names, or a flood of long URLs would defeat it.
const URL_BYTES_PER_PAGE: usize = 256;
const URL_BYTES_AT_LEAST: usize = 16 << 20;

#[derive(Debug, Serialize, Deserialize)]
pub struct Pages {
    pages: Vec<Page>,
    free: Vec<PageId>,
    /// Each page is listed once, under a window no later than its last.
    expiries: BTreeMap<WindowId, Vec<PageId>>,
    /// With 32 bits of each hash, so that growing the table and most misses touch no name.
    #[serde(skip)]
    index: HashTable<(u32, PageId)>,
    #[serde(skip)]
    hasher: RandomState,
}

#[derive(Debug, Serialize, Deserialize)]
struct Page {
    url: Box<str>,
    last_window: WindowId,
    hidden: bool,
}

impl Page {
    fn vacant() -> Self {
        Self { url: "".into(), last_window: WindowId::BEFORE_ALL, hidden: true }
    }
}

impl Default for Pages {
    fn default() -> Self {
        let (free, expiries, index, hasher) = Default::default();
        Self { pages: vec![Page::vacant()], free, expiries, index, hasher }
    }
}

impl Pages {
    /// Finds or adds the page, and keeps it through `last_window`. `None` if there is no room for it.
    #[inline]
    pub fn hold(
        &mut self,
        url: &str,
        last_window: WindowId,
        rules: &Rules,
        usage: &mut Usage,
    ) -> Option<PageId> {
        let hash = self.hash(url);
        let is_page = |&(held, id): &(u32, PageId)| held == hash && *self.pages[id.index()].url == *url;
        if let Some(&(_, id)) = self.index.find(widen(hash), is_page) {
            let page = &mut self.pages[id.index()];
            page.last_window = page.last_window.max(last_window);
            return Some(id);
        }
        let max_url_bytes = rules.limits.pages.saturating_mul(URL_BYTES_PER_PAGE).max(URL_BYTES_AT_LEAST);
        if usage.pages >= rules.limits.pages || usage.url_bytes + url.len() > max_url_bytes {
            return None;
        }
        let id = self.free.pop().unwrap_or_else(|| {
            self.pages.push(Page::vacant());
            PageId(self.pages.len() as u32 - 1)
        });
        self.pages[id.index()] = Page { url: url.into(), last_window, hidden: rules.hide.covers(url) };
        self.expiries.entry(last_window).or_default().push(id);
        self.add_to_index(hash, id, usage);
        Some(id)
    }

    /// Loads what `hold` will read for these URLs into the cache. There, each of a page's three misses
    /// waits for the one before; in these short loops, those of many pages overlap.
    pub fn prefetch<'u>(&self, urls: impl Iterator<Item = &'u str>) {
        if self.pages.len() < CACHED_PAGES {
            return;
        }
        let hashes: SmallVec<[_; PREFETCH]> = urls.map(|url| self.hash(url)).collect();
        let likely =
            |&hash: &u32| self.index.iter_hash(widen(hash)).next().map_or(PageId::ANY, |&(_, id)| id);
        let ids: SmallVec<[_; PREFETCH]> = hashes.iter().map(likely).collect();
        let urls: SmallVec<[_; PREFETCH]> = ids.iter().map(|&id| self.url(id).as_bytes()).collect();
        black_box(urls.iter().fold(0, |any, url| any | url.first().unwrap_or(&0) | url.last().unwrap_or(&0)));
    }

    /// Frees the pages that no window from `window` on holds.
    pub fn free_before(&mut self, window: WindowId, usage: &mut Usage) {
        while let Some(due) = self.expiries.first_entry().filter(|due| *due.key() < window) {
            for id in due.remove() {
                let last_window = self.pages[id.index()].last_window;
                if last_window >= window {
                    self.expiries.entry(last_window).or_default().push(id);
                    continue;
                }
                let page = std::mem::replace(&mut self.pages[id.index()], Page::vacant());
                if let Ok(entry) = self.index.find_entry(widen(self.hash(&page.url)), |&(_, held)| held == id)
                {
                    entry.remove();
                }
                self.free.push(id);
                usage.pages -= 1;
                usage.url_bytes -= page.url.len();
            }
        }
    }

    pub fn url(&self, id: PageId) -> &str {
        &self.pages[id.index()].url
    }

    pub fn is_hidden(&self, id: PageId) -> bool {
        self.pages[id.index()].hidden
    }

    /// Every id that may be in use.
    pub fn ids(&self) -> impl Iterator<Item = PageId> + use<> {
        (1..self.pages.len() as u32).map(PageId)
    }

    pub fn is_empty(&self) -> bool {
        self.index.is_empty()
    }

    pub fn newest_window(&self) -> WindowId {
        self.pages.iter().map(|page| page.last_window).fold(WindowId::BEFORE_ALL, WindowId::max)
    }

    pub fn hide(&mut self, hidden: &Hidden) {
        for &(_, id) in &self.index {
            let page = &mut self.pages[id.index()];
            page.hidden = hidden.covers(&page.url);
        }
    }

    /// Rebuilds what a snapshot leaves out.
    pub fn reindex(&mut self, usage: &mut Usage) {
        self.index = HashTable::with_capacity(self.pages.len().saturating_sub(self.free.len()));
        for id in self.ids() {
            if self.pages[id.index()].last_window != WindowId::BEFORE_ALL {
                self.add_to_index(self.hash(self.url(id)), id, usage);
            }
        }
    }

    fn add_to_index(&mut self, hash: u32, id: PageId, usage: &mut Usage) {
        self.index.insert_unique(widen(hash), (hash, id), |&(hash, _)| widen(hash));
        usage.pages += 1;
        usage.url_bytes += self.url(id).len();
    }

    #[inline]
    fn hash(&self, url: &str) -> u32 {
        self.hasher.hash_one(url) as u32
    }
}

/// The table takes a position from the low bits and a tag from the high ones.
#[inline]
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
