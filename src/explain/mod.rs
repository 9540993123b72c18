//! Follows one page through an input: which rules dropped or rewrote its records, and where it ranks.
//!
//! It runs the lists as `replay` does, and keeps what concerns the page.

mod findings;
mod standing;
mod target;

use std::fmt;
use std::ops::ControlFlow;

use self::findings::Findings;
use self::standing::{DEEPEST_RANK, Standing};
use self::target::Target;
use crate::config::{ProcessedList, Processing};
use crate::counting::{FUTURE, LOCAL_TIME, ListSet, Outcome, SetAside};
use crate::decode::Rejection;
use crate::engine::{Dictionary, RankerStage, Rankings, Rules, Settings, Span, Timestamp, Updates};
use crate::output::text::{Plural, Printable, grouped};
use crate::scan::{Consumer, Counters, Fact, Found, FoundBatch};
use crate::view::{Filter, Item, Selected};

const LATE: &str = "late: all its windows were closed; a longer --lateness takes such views";

/// Its `Display` is the report.
pub struct Explanation<'a> {
    target: Target,
    lists: &'a [ProcessedList],
    pub counters: Counters,
    rankers: Vec<RankerStage>,
    /// One for each list.
    standings: Vec<Standing>,
    /// The page's records, and the times of those that have one.
    records: u64,
    period: Option<(Timestamp, Timestamp)>,
    /// Why no list saw some, in words.
    drops: Findings,
    rewrites: Findings,
    /// What `fields` made of them, in words.
    fields: Findings,
    newest: Option<Timestamp>,
    unfinished: usize,
    /// It is kept from ending, or the last window would be ranked before it is known which that is.
    last_partition: u32,
}

impl<'a> Explanation<'a> {
    pub fn new(url: &str, processing: &'a Processing, partitions: usize) -> Self {
        let engine =
            |list: &ProcessedList| Settings { rules: rules(list, 1, Updates::Off), ..list.engine.clone() };
        let engines = Vec::from_iter(processing.lists.iter().map(engine));
        Self {
            target: Target::new(url, &processing.view),
            lists: &processing.lists,
            counters: Counters::new(&processing.view, &engines, partitions),
            rankers: engines.iter().map(RankerStage::new).collect(),
            standings: processing.lists.iter().map(|_| Standing::default()).collect(),
            records: 0,
            period: None,
            drops: Findings::default(),
            rewrites: Findings::default(),
            fields: Findings::default(),
            newest: None,
            unfinished: partitions,
            last_partition: 0,
        }
    }

    /// Ranks each list's last window: the first to end after the newest event, and so the last that is full.
    pub fn finish(&mut self) {
        let Some(newest) = self.newest else { return };
        let stages = self.counters.of(self.last_partition).iter_mut().zip(&mut self.rankers);
        for ((list, (counter, ranker)), standing) in self.lists.iter().zip(stages).zip(&mut self.standings) {
            let (engine, windows) = (&list.engine, list.engine.shape.windows);
            let end = *standing.last_end.insert(windows.end(windows.containing(newest).first));
            counter.pass(end + engine.delay + engine.watermark_step + Span(1));
            ranker.change_rules(&rules(list, DEEPEST_RANK, Updates::All));
        }
        // The scan's last flush has left no id to look up.
        let _ = self.flush(&Dictionary::default());
    }

    /// `late` has the lists that it was late for.
    fn follow(&mut self, found: &Found<'_>, item: Item<'_>, (outcome, late): (Outcome, ListSet)) {
        let sighting = self.target.recognise(found, &item);
        for rule in sighting.iter().flatten() {
            self.rewrites.add(format!("rewritten by the rule {}", rule.name()), found);
        }
        let is_page = sighting.is_some();
        let rejected = |Rejection { detail, .. }| format!("rejected: {detail}");
        let event = match item {
            Item::Event(event) => event,
            _ if !is_page => return,
            Item::Filtered(filter) => return self.dropped(dropped_by(filter), found),
            Item::Rejected(rejection, _) => return self.dropped(rejected(rejection), found),
        };
        if event.time <= found.arrival + self.lists[0].engine.max_future {
            self.newest = self.newest.max(Some(event.time));
        }
        let mut is_concerned = is_page;
        for (index, (list, standing)) in self.lists.iter().zip(&mut self.standings).enumerate() {
            let (shape, is_keyed) = (&list.engine.shape, list.engine.shape.key.is_some());
            let is_asked_about =
                |(name, _): &(&str, _)| if is_keyed { *name == self.target.url } else { is_page };
            let mut names = event.names(index).filter(is_asked_about).peekable();
            let miss = match event.for_list(index) {
                Selected::Counts { .. } if names.peek().is_some() => {
                    let is_grouped = shape.group_by.is_some();
                    let names = names.map(|(url, group)| (is_grouped.then(|| group.into()), url.into()));
                    names.for_each(|name| standing.names.add(name, found));
                    is_concerned = true;
                    if outcome == Outcome::Future {
                        format!("future: {FUTURE}; {LOCAL_TIME}")
                    } else if late.contains(index) {
                        standing.late += 1;
                        LATE.to_owned()
                    } else {
                        standing.counted += 1;
                        continue;
                    }
                }
                Selected::Passes(filter) if is_page && !is_keyed => dropped_by(filter),
                Selected::Rejects(rejection) if is_page && !is_keyed => rejected(rejection),
                _ => continue,
            };
            standing.misses.add(miss, found);
        }
        if is_concerned {
            let (first, last) = self.period.unwrap_or((event.time, event.time));
            (self.records, self.period) =
                (self.records + 1, Some((first.min(event.time), last.max(event.time))));
            for (name, rule, values) in event.defined() {
                let by_rule =
                    rule.map(|rule| format!("have {name} {:?} by its rule {rule}", values.join(", ")));
                self.fields.add(by_rule.unwrap_or(format!("have no {name}, as no rule applies")), found);
            }
        }
    }

    fn dropped(&mut self, why: String, found: &Found<'_>) {
        self.records += 1;
        self.drops.add(why, found);
    }
}

impl fmt::Display for Explanation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (url, read) = (Printable(&self.target.url), Plural(self.counters.summary.records(), "record"));
        if self.records == 0 {
            writeln!(f, "{url} is in none of {read}, with any query, letter case or trailing slash.")?;
            let advice = "shows which field is taken for the URL, and how pages are spelled";
            return writeln!(f, "`hotpages inspect` {advice}.");
        }
        let period = self.period.map_or(String::new(), |(first, last)| format!(", from {first} to {last}"));
        writeln!(f, "{url} is in {} of {read}{period}.", grouped(self.records))?;
        write!(f, "{}{}{}", self.drops, self.rewrites, self.fields)?;
        self.lists.iter().zip(&self.standings).try_for_each(|(list, standing)| standing.write(f, list))
    }
}

impl Consumer for Explanation<'_> {
    fn take(&mut self, batch: &FoundBatch<'_>) {
        if self.counters.must_be_sealed(batch.partition) {
            let _ = self.flush(batch.items.dictionary);
        }
        let mut late = vec![ListSet::default(); batch.items.len()];
        let outcomes = self.counters.count(batch, |row, set_aside| {
            if let SetAside::Late(_) = set_aside {
                late[row] = set_aside.lists();
            }
        });
        let fates = outcomes.into_iter().zip(late);
        batch.each().zip(fates).for_each(|((found, item), fate)| self.follow(&found, item, fate));
    }

    fn learn(&mut self, partition: u32, fact: Fact) {
        self.unfinished -= usize::from(fact == Fact::End);
        if fact == Fact::End && self.unfinished == 0 {
            self.last_partition = partition;
        } else {
            self.counters.learn(partition, fact);
        }
    }

    fn flush(&mut self, dictionary: &Dictionary) -> ControlFlow<()> {
        for (list, sealed) in self.counters.seal(dictionary).enumerate() {
            self.rankers[list].waiting.extend(sealed);
            self.rankers[list]
                .rank_through(u32::MAX, |output| self.standings[list].hear(&self.lists[list], &output));
        }
        ControlFlow::Continue(())
    }
}

fn rules(list: &ProcessedList, top: usize, updates: Updates) -> Rules {
    Rules { top, updates, rankings: Rankings::All, early_every: None, ..list.engine.rules.clone() }
}

fn dropped_by(filter: Filter) -> String {
    format!("dropped by the rule {}: {}", filter.name(), filter.remedy())
}
