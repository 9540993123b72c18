//! A partial under construction, with the tables that find a view's sum in one hash lookup.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::engine::partial::{Names, Partial, Step};
use crate::engine::windows::Run;
use crate::engine::{Timestamp, View};

#[derive(Debug, Default)]
pub struct Builder {
    pub partial: Partial,
    hasher: RandomState,
    pages: HashTable<Page>,
    groups: HashMap<Box<str>, u32>,
    runs: HashMap<Run, u32>,
    last_run: Option<(Run, u32)>,
    /// Sums before this step take no more views.
    first_open_sum: u32,
}

#[derive(Debug)]
struct Page {
    url: u32,
    /// Where the URL is among the bytes of all, which saves a lookup for each view.
    url_bytes: Range<u32>,
    group: u32,
    /// The steps that sum the page's newest even and odd slice: around a slice's edge, views alternate.
    sums: [u32; 2],
}

impl Page {
    #[inline]
    fn key<'a>(&self, urls: &'a Names) -> (u32, &'a [u8]) {
        (self.group, &urls.bytes()[self.url_bytes.start as usize..self.url_bytes.end as usize])
    }
}

impl Builder {
    /// Returns whether the partial grew.
    #[inline]
    pub fn add(&mut self, view: &View<'_>, run: Run, may_sum: bool) -> bool {
        let parity = run.last.0 as usize & 1;
        let (run, group) = (self.run_index(run), self.group_index(view.group));
        let Partial { urls, url_groups, steps, .. } = &mut self.partial;
        let (hasher, url) = (&self.hasher, view.url.as_bytes());
        let hash = hasher.hash_one((group, url));
        let page = match self.pages.find_entry(hash, |page| page.key(urls) == (group, url)) {
            Ok(known) => known.into_mut(),
            Err(absent) => {
                url_groups.push(group);
                let start = urls.bytes().len() as u32;
                let url_bytes = start..start + url.len() as u32;
                let page = Page { url: urls.push(view.url), url_bytes, group, sums: [u32::MAX; 2] };
                absent
                    .into_table()
                    .insert_unique(hash, page, |page| hasher.hash_one(page.key(urls)))
                    .into_mut()
            }
        };
        if let Some(visitor) = view.visitor {
            steps.push(Step::Visit { url: page.url, run, visitor });
            return true;
        }
        if may_sum {
            let sum = &mut page.sums[parity];
            if *sum >= self.first_open_sum
                && let Some(Step::Views { run: summed_run, views, .. }) = steps.get_mut(*sum as usize)
                && *summed_run == run
            {
                *views += 1;
                return false;
            }
            *sum = steps.len() as u32;
        }
        steps.push(Step::Views { url: page.url, run, views: 1 });
        true
    }

    pub fn advance(&mut self, watermark: Timestamp) {
        self.partial.steps.push(Step::Advance(watermark));
    }

    pub fn mark_incomplete(&mut self, windows: Run) {
        let run = self.run_index(windows);
        self.partial.steps.push(Step::Incomplete { run });
    }

    pub fn start_new_sums(&mut self) {
        self.first_open_sum = self.partial.steps.len() as u32;
    }

    pub fn clear(&mut self) {
        self.partial.clear();
        self.pages.clear();
        self.groups.clear();
        self.runs.clear();
        self.last_run = None;
        self.first_open_sum = 0;
    }

    #[inline]
    fn run_index(&mut self, run: Run) -> u32 {
        match self.last_run {
            Some((last, index)) if last == run => index,
            _ => {
                let runs = &mut self.partial.runs;
                let index = *self.runs.entry(run).or_insert_with(|| {
                    runs.push(run);
                    runs.len() as u32 - 1
                });
                self.last_run = Some((run, index));
                index
            }
        }
    }

    #[inline]
    fn group_index(&mut self, group: &str) -> u32 {
        let groups = &mut self.partial.groups;
        // Without grouping there is only ever this one.
        if group.is_empty() && groups.len() > 0 && groups.get(0).is_empty() {
            return 0;
        }
        self.groups.get(group).copied().unwrap_or_else(|| {
            let index = groups.push(group);
            self.groups.insert(group.into(), index);
            index
        })
    }
}
