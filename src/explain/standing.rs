//! What one list made of the page, and where it ranks it in the last window.

use std::collections::BTreeMap;
use std::fmt;

use super::findings::Findings;
use crate::config::ProcessedList;
use crate::engine::{DropReason, Output, Ranking, Timestamp};
use crate::output::text::{Plural, grouped, page};

/// How far down the last window is searched.
pub const DEEPEST_RANK: usize = 1000;
const NAMES_SHOWN: usize = 10;

/// A group, and a page or key in it.
type Name = (Option<String>, String);

#[derive(Default)]
pub struct Standing {
    /// The names under which the page's views were given to the list.
    pub names: Findings<Name>,
    pub counted: u64,
    pub late: u64,
    /// Why the list did not count some, in words.
    pub misses: Findings,
    /// Views that were counted, and later gave way at a limit.
    evicted: u64,
    /// The end of the last window, once the input has ended.
    pub last_end: Option<Timestamp>,
    /// Each name that has views in that window, with their number and its rank in words.
    places: BTreeMap<Name, (u64, String)>,
}

impl Standing {
    pub fn hear(&mut self, list: &ProcessedList, output: &Output<'_>) {
        let ours = |group: Option<&str>, url: &str| {
            Some((group.map(str::to_owned), url.to_owned())).filter(|name| self.names.has(name))
        };
        match output {
            Output::Update(it) if self.last_end == Some(it.window.end) => {
                self.places
                    .extend(ours(it.window.group, it.url).map(|name| (name, (it.views, String::new()))));
            }
            // A window's updates come before its ranking.
            Output::Ranking(ranking) if self.last_end == Some(ranking.window.end) => {
                let places =
                    self.places.iter_mut().filter(|(name, _)| name.0.as_deref() == ranking.window.group);
                places.for_each(|((_, url), (_, rank))| *rank = rank_of(url, ranking, list));
            }
            Output::Dropped(it) if it.reason != DropReason::WindowClosed => {
                self.evicted += ours(it.group, it.url).map_or(0, |_| it.views);
            }
            _ => {}
        }
    }

    pub fn write(&self, f: &mut fmt::Formatter<'_>, list: &ProcessedList) -> fmt::Result {
        let (names, windows) = (self.names.sorted(), list.engine.shape.windows);
        let is_concerned = !names.is_empty() || !self.misses.sorted().is_empty();
        let Some(end) = self.last_end.filter(|_| is_concerned) else { return Ok(()) };
        let name = if list.is_named { format!("List {}: ", list.name) } else { String::new() };
        let (counted, late) = (Plural(self.counted, "view"), grouped(self.late));
        write!(f, "\n{name}{counted} counted, {late} late.\n{}", self.misses)?;
        if self.evicted > 0 {
            writeln!(f, "  {} gave way at a limit; see --max-pages and --max-memory", grouped(self.evicted))?;
        }
        if !names.is_empty() {
            writeln!(f, "  In the last window, {} to {end}:", windows.start(windows.last_ended(end)))?;
        }
        for &(name @ (group, url), &(records, _)) in names.iter().take(NAMES_SHOWN) {
            let place =
                self.places.get(name).map(|(views, rank)| format!("{}{rank}", Plural(*views, "view")));
            let (page, records) = (page(url, group.as_deref()), Plural(records, "record"));
            writeln!(f, "    {page} ({records} in all): {}", place.as_deref().unwrap_or("no views"))?;
        }
        if names.len() > NAMES_SHOWN {
            writeln!(f, "    and others")?;
        }
        if names.iter().any(|((_, url), _)| *url != names[0].0.1) {
            let advice = "--query, --origin, --trailing-slash and --letter-case join them.";
            writeln!(f, "  Each spelling ranks apart. {advice}")?;
        }
        Ok(())
    }
}

fn rank_of(url: &str, ranking: &Ranking<'_>, list: &ProcessedList) -> String {
    let (rules, pages) = (&list.engine.rules, grouped(ranking.pages));
    let rank = match ranking.top.iter().position(|page| page.url == url).map(|index| index + 1) {
        Some(rank) if rank <= rules.top => format!("rank {rank} of {pages}"),
        Some(rank) => format!("rank {rank} of {pages}, which is below --top {}", rules.top),
        None if rules.hide.covers(url) => "kept out of rankings by --hide".to_owned(),
        None => format!("below rank {DEEPEST_RANK} of {pages}"),
    };
    format!(", {rank}{}", if ranking.incomplete { ", in an incomplete ranking" } else { "" })
}
