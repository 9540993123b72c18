//! What one list made of the page, and where it ranks it in the last window.

use std::collections::BTreeMap;

use super::findings::Findings;
use crate::engine::{DropReason, Output, Timestamp, Window};

/// A group, and a page or key in it.
pub type Name = (Option<String>, String);

#[derive(Debug, Default)]
pub struct Standing {
    /// The names under which the page's views were given to the list.
    pub names: Findings<Name>,
    pub counted: u64,
    pub late: u64,
    /// Why the list did not count some, in words.
    pub misses: Findings,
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
        let is_last = |window: &Window<'_>| self.last_end == Some(window.end);
        match output {
            Output::Update(update) if is_last(&update.window) => {
                let name = name(update.window.group, update.url);
                if self.names.has(&name) {
                    self.places.entry(name).or_default().views = update.views;
                }
            }
            // A window's updates come before its ranking.
            Output::Ranking(ranking) if is_last(&ranking.window) => {
                let places =
                    self.places.iter_mut().filter(|((group, _), _)| group.as_deref() == ranking.window.group);
                for ((_, url), place) in places {
                    place.rank = ranking.top.iter().position(|page| page.url == url).map(|index| index + 1);
                    (place.pages, place.is_incomplete) = (ranking.pages, ranking.incomplete);
                }
            }
            Output::Dropped(dropped)
                if dropped.reason != DropReason::WindowClosed
                    && self.names.has(&name(dropped.group, dropped.url)) =>
            {
                self.evicted += dropped.views;
            }
            _ => {}
        }
    }
}
