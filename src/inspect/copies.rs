//! Looks for an event's ID among the first records, and counts the copies that it shows.

use std::collections::HashMap;
use std::fmt::{self, Display, Formatter};
use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use crate::decode::{self, Decoded, Decoder};
use crate::output::text::{Printable, grouped};
use crate::scan::{Found, percent};

/// A copy can only be seen beside its original, so these are consecutive.
const MAX_EVENTS: u64 = 200_000;
/// An ID may be named after any of these, as in `event_id`.
const SUBJECTS: [&str; 9] =
    ["event", "message", "insert", "request", "view", "pageview", "page_view", "hit", "meta"];
const OTHER_NAMES: [&str; 7] = ["uuid", "guid", "eid", "id", "idempotency_key", "RayID", "x-edge-request-id"];

/// Its `Display` is a paragraph of the report, or nothing.
pub struct Copies {
    decoder: Decoder,
    /// The field of `--dedupe-field`.
    named: Option<String>,
    events: u64,
    /// The ID by which copies count once.
    in_use: Tally,
    candidates: Vec<(String, Tally)>,
}

#[derive(Default)]
struct Tally {
    /// Hashes: by value, the page and the time with which it came first.
    seen: HashMap<u64, (u64, u64)>,
    events: u64,
    /// Events that repeat a value and its page, and those of them that repeat its time too.
    copies: u64,
    exact_copies: u64,
}

impl Copies {
    pub fn new(input: &decode::Settings) -> Self {
        let names =
            SUBJECTS.iter().flat_map(|it| ["_id", "id", ".id", "_uuid"].map(|end| [it, end].concat()));
        let wanted: Vec<_> = names.chain(OTHER_NAMES.map(String::from)).collect();
        let candidates = wanted.iter().map(|name| (name.clone(), Tally::default())).collect();
        let decoder = Decoder::new(&decode::Settings { wanted, ..input.clone() });
        Self { decoder, named: input.id_name().cloned(), events: 0, in_use: Tally::default(), candidates }
    }

    pub fn offer(&mut self, found: &Found<'_>) {
        if self.events >= MAX_EVENTS || !found.starts_record {
            return;
        }
        found.decode(&mut self.decoder, |decoded| {
            let Decoded::Entry(entry) = decoded else { return };
            let event = (hash(entry.url.ok()), hash(entry.time.ok().map(|time| time.instant.0)));
            self.events += 1;
            self.in_use.add(entry.id(&mut Vec::new()), event);
            for (index, (_, tally)) in self.candidates.iter_mut().enumerate() {
                tally.add(entry.fields.named(index).map(|id| id.raw), event);
            }
        });
    }
}

fn hash(value: impl std::hash::Hash) -> u64 {
    FixedState::default().hash_one(value)
}

impl Tally {
    fn add(&mut self, id: Option<&[u8]>, (page, time): (u64, u64)) {
        let Some(id) = id else { return };
        self.events += 1;
        if let Some(first) = self.seen.insert(hash(id), (page, time)) {
            self.copies += u64::from(first.0 == page);
            self.exact_copies += u64::from(first == (page, time));
        }
    }

    /// A visitor's ID comes back with other pages, and a product's comes back often and at other times.
    fn looks_like_id(&self) -> bool {
        let (distinct, repeats) = (self.seen.len() as u64, self.events - self.seen.len() as u64);
        let are_most = |copies| copies * 10 >= repeats * 9;
        distinct > 1
            && ((are_most(self.copies) && repeats * 4 <= distinct)
                || (are_most(self.exact_copies) && repeats <= distinct * 2))
    }
}

impl Display for Copies {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let first = if self.events >= MAX_EVENTS { "the first " } else { "" };
        let copies = |tally: &Tally| {
            let (copies, share) = (grouped(tally.copies), percent(tally.copies, self.events));
            format!("\nCopies: {copies} of {first}{} events ({share})", grouped(self.events))
        };
        let is_likely = |tally: &Tally| tally.events * 2 > self.events && tally.looks_like_id();
        let likely = self.candidates.iter().rev().filter(|(_, tally)| is_likely(tally));
        match (&self.named, likely.max_by_key(|(_, tally)| tally.exact_copies)) {
            _ if self.in_use.events > 0 => {
                let copies = copies(&self.in_use);
                writeln!(f, "{copies} repeat an event's ID, and count once; --dedupe-field off counts all")
            }
            (Some(name), _) => {
                let name = Printable(name);
                writeln!(f, "\nCopies: none can be told, since no event has --dedupe-field {name}")
            }
            (_, Some((name, tally))) => {
                let advice = format!("with --dedupe-field {name} they count once");
                writeln!(f, "{} repeat {name}, which looks like an event's ID; {advice}", copies(tally))
            }
            _ => Ok(()),
        }
    }
}
