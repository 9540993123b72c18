//! Counts of what happened to the page's records, each with an example.

use std::collections::BTreeMap;
use std::fmt;

use crate::output::text::{Printable, grouped};
use crate::scan::Found;

/// Further kinds are left out, so that a flood of spellings takes no memory.
const MAX_KINDS: usize = 1000;

/// For each kind: how many records, and where the first is and how it starts.
#[derive(Default)]
pub struct Findings<Kind = String>(BTreeMap<Kind, (u64, String)>);

impl<Kind: Ord> Findings<Kind> {
    pub fn add(&mut self, kind: Kind, found: &Found<'_>) {
        if self.0.len() < MAX_KINDS || self.has(&kind) {
            self.0.entry(kind).or_insert_with(|| (0, found.example())).0 += 1;
        }
    }

    pub fn has(&self, kind: &Kind) -> bool {
        self.0.contains_key(kind)
    }

    /// The most frequent first.
    pub fn sorted(&self) -> Vec<(&Kind, &(u64, String))> {
        let mut kinds = Vec::from_iter(&self.0);
        kinds.sort_by_key(|(_, (records, _))| std::cmp::Reverse(*records));
        kinds
    }
}

impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.sorted().into_iter().try_for_each(|(words, (records, example))| {
            writeln!(f, "  {} {}\n    first at {example}", grouped(*records), Printable(words))
        })
    }
}
