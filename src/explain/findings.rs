//! Counts of what happened to the page's records, each with an example.

use std::collections::BTreeMap;
use std::fmt;

use crate::output::text::{Printable, grouped};
use crate::scan::Found;

/// Further kinds are counted together, so that a flood of spellings takes no memory.
const MAX_KINDS: usize = 1000;

#[derive(Debug, Default)]
pub struct Findings<Kind = String> {
    kinds: BTreeMap<Kind, Finding>,
    pub total: u64,
}

#[derive(Debug)]
pub struct Finding {
    pub records: u64,
    /// Where the first is, and how it starts.
    pub example: String,
}

impl<Kind: Ord> Findings<Kind> {
    pub fn add(&mut self, kind: Kind, found: &Found<'_>) {
        self.total += 1;
        if self.kinds.len() < MAX_KINDS || self.kinds.contains_key(&kind) {
            let first = || Finding { records: 0, example: found.example() };
            self.kinds.entry(kind).or_insert_with(first).records += 1;
        }
    }

    pub fn has(&self, kind: &Kind) -> bool {
        self.kinds.contains_key(kind)
    }

    /// The most frequent first.
    pub fn sorted(&self) -> Vec<(&Kind, &Finding)> {
        let mut kinds = Vec::from_iter(&self.kinds);
        kinds.sort_by_key(|(_, finding)| std::cmp::Reverse(finding.records));
        kinds
    }
}

impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.sorted().into_iter().try_for_each(|(words, Finding { records, example })| {
            writeln!(f, "  {} {}\n    first at {example}", grouped(*records), Printable(words))
        })
    }
}
