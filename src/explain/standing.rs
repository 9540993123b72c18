//! What one list made of the page, and where it ranks it in the last window.

use std::collections::BTreeMap;

use super::findings::Findings;
use crate::engine::{DropReason, Dropped, Output, Ranking, Timestamp, Update};

/// A group, and a page or key in it.
pub type Name = (Option<String>, String);

#[derive(Debug, Default)]
pub struct Standing {
    /// The names under which the page's views were given to the list.
    pub names: Findings<Name>,
    pub counted: u64,
    pub late: u64,
    /// Why the list did not count some, in words.
    pub misses: Findings<String>,
    /// Views that were counted, and later gave way at a limit.
    pub evicted: u64,
    /// The end of the last window, once the input has ended.
    pub last_end: Option<Timestamp>,
    pub places: BTreeMap<Name, Place>,
}

/// Of a name that has views in the last window.
#[derive(Clone, Copy, Debug, Default)]
pub struct Place {
    pub views: u64,
    /// `None` if it is hidden, or too far down.
    pub rank: Option<usize>,
    pub pages: u64,
    pub is_incomplete: bool,
}

fn name(group: Option<&str>, url: &str) -> Name {
    (group.map(str::to_owned), url.to_owned())
}

impl Standing {
    pub fn hear(&mut self, output: &Output<'_>) {
        match output {
            Output::Update(update) => self.update(update),
            Output::Ranking(ranking) => self.ranking(ranking),
            Output::Dropped(dropped) => self.dropped(dropped),
            Output::History(_) => {}
        }
    }

    fn update(&mut self, update: &Update<'_>) {
        if self.last_end == Some(update.window.end) {
            let name = name(update.window.group, update.url);
            if self.names.has(&name) {
                self.places.entry(name).or_default().views = update.views;
            }
        }
    }

    /// A window's updates come before its ranking.
    fn ranking(&mut self, ranking: &Ranking<'_>) {
        if self.last_end == Some(ranking.window.end) {
            let places =
                self.places.iter_mut().filter(|((group, _), _)| group.as_deref() == ranking.window.group);
            for ((_, url), place) in places {
                place.rank = ranking.top.iter().position(|page| page.url == url).map(|index| index + 1);
                (place.pages, place.is_incomplete) = (ranking.pages, ranking.incomplete);
            }
        }
    }

    fn dropped(&mut self, dropped: &Dropped<'_>) {
        if dropped.reason != DropReason::WindowClosed && self.names.has(&name(dropped.group, dropped.url)) {
            self.evicted += dropped.views;
        }
    }
}
