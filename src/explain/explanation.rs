//! Runs the lists as `replay` does, and keeps what concerns the page.

use std::ops::ControlFlow;

use super::findings::Findings;
use super::standing::Standing;
use super::target::Target;
use crate::config::{ProcessedList, Processing};
use crate::counting::{FUTURE, LOCAL_TIME, ListSet, Outcome, SetAside};
use crate::engine::{Dictionary, RankerStage, Rankings, Rules, Settings, Span, Timestamp, Updates};
use crate::scan::{Consumer, Counters, Fact, Found, FoundBatch, Summary};
use crate::view::{Event, Filter, Item, Selected};

/// How far down the last window is searched.
pub const DEEPEST_RANK: usize = 1000;
const LATE: &str = "late: all its windows were closed; a longer --lateness takes such views";

/// Its `Display` is the report.
pub struct Explanation<'a> {
    pub(super) target: Target,
    pub(super) lists: &'a [ProcessedList],
    counters: Counters,
    rankers: Vec<RankerStage>,
    /// One for each list.
    pub(super) standings: Vec<Standing>,
    pub(super) summary: Summary,
    /// The page's records, and the times of those that have one.
    pub(super) records: u64,
    pub(super) period: Option<(Timestamp, Timestamp)>,
    /// Why no list saw some, in words.
    pub(super) drops: Findings,
    pub(super) rewrites: Findings,
    /// What `fields` made of them, in words.
    pub(super) fields: Findings,
    newest: Option<Timestamp>,
    unfinished: usize,
    /// It is kept from ending, or the last window would be ranked before it is known which that is.
    last_partition: u32,
}

impl<'a> Explanation<'a> {
    pub fn new(url: &str, processing: &'a Processing, partitions: usize) -> Self {
        let engine =
            |list: &ProcessedList| Settings { rules: rules(list, 1, Updates::Off), ..list.engine.clone() };
        Self {
            target: Target::new(url, &processing.view),
            lists: &processing.lists,
            counters: Counters::new(processing.lists.iter().map(engine), partitions),
            rankers: processing.lists.iter().map(|list| RankerStage::new(&engine(list))).collect(),
            standings: processing.lists.iter().map(|_| Standing::default()).collect(),
            summary: Summary::new(&processing.view),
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

    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// Ranks each list's last window: the first to end after the newest event, and so the last that is full.
    pub fn finish(&mut self) {
        let Some(newest) = self.newest else { return };
        let counters = self.counters.of(self.last_partition);
        for ((list, counter), standing) in self.lists.iter().zip(counters).zip(&mut self.standings) {
            let (engine, windows) = (&list.engine, list.engine.shape.windows);
            let end = *standing.last_end.insert(windows.end(windows.containing(newest).first));
            counter.pass(end + engine.delay + engine.watermark_step + Span(1));
        }
        for (list, ranker) in self.lists.iter().zip(&mut self.rankers) {
            ranker.change_rules(&rules(list, DEEPEST_RANK, Updates::All));
        }
        // The scan's last flush has left no id to look up.
        let _ = self.flush(&Dictionary::default());
    }

    /// Returns the lists that take the event as a view of what was asked about.
    fn select(&mut self, found: &Found<'_>, event: &Event<'_>, is_page: bool) -> Vec<usize> {
        let mut counting = Vec::new();
        for (index, (list, standing)) in self.lists.iter().zip(&mut self.standings).enumerate() {
            let (shape, is_keyed) = (&list.engine.shape, list.engine.shape.key.is_some());
            let is_asked_about = |name: &str| if is_keyed { name == self.target.url } else { is_page };
            match event.for_list(index) {
                Selected::Counts { .. } => {
                    for (url, group) in event.names(index).filter(|(url, _)| is_asked_about(url)) {
                        let group = shape.group_by.is_some().then(|| group.to_owned());
                        standing.names.add((group, url.to_owned()), found);
                        counting.extend((counting.last() != Some(&index)).then_some(index));
                    }
                }
                Selected::Passes(filter) if is_page && !is_keyed => {
                    standing.misses.add(dropped_by(filter), found)
                }
                Selected::Rejects(rejection) if is_page && !is_keyed => {
                    standing.misses.add(format!("rejected: {}", rejection.detail), found);
                }
                _ => {}
            }
        }
        counting
    }

    /// `late` has the lists that it was late for.
    fn follow(&mut self, found: &Found<'_>, item: Item<'_>, outcome: Outcome, late: ListSet) {
        let (sighting, mut counting) = (self.target.recognise(found, &item), Vec::new());
        match &item {
            Item::Event(event) => {
                if event.time <= found.arrival + self.lists[0].engine.max_future {
                    self.newest = self.newest.max(Some(event.time));
                }
                counting = self.select(found, event, sighting.is_some());
                if sighting.is_some() || !counting.is_empty() {
                    let (first, last) = self.period.unwrap_or((event.time, event.time));
                    self.period = Some((first.min(event.time), last.max(event.time)));
                    for (name, rule, values) in event.defined() {
                        let values = values.join(", ");
                        let by_rule = rule.map(|rule| format!("have {name} {values:?} by its rule {rule}"));
                        self.fields.add(
                            by_rule.unwrap_or_else(|| format!("have no {name}, as no rule applies")),
                            found,
                        );
                    }
                }
            }
            _ if sighting.is_none() => {}
            Item::Filtered(filter) => self.drops.add(dropped_by(*filter), found),
            Item::Rejected(rejection, _) => self.drops.add(format!("rejected: {}", rejection.detail), found),
        }
        self.records += u64::from(sighting.is_some() || !counting.is_empty());
        for rule in sighting.into_iter().flatten() {
            self.rewrites.add(format!("rewritten by the rule {}", rule.name()), found);
        }

        for list in counting {
            let standing = &mut self.standings[list];
            if outcome == Outcome::Future {
                standing.misses.add(format!("future: {FUTURE}; {LOCAL_TIME}"), found);
            } else if late.contains(list) {
                standing.late += 1;
                standing.misses.add(LATE.to_owned(), found);
            } else {
                standing.counted += 1;
            }
        }
    }
}

impl Consumer for Explanation<'_> {
    fn take(&mut self, batch: &FoundBatch<'_>) {
        if self.counters.must_be_sealed(batch.partition) {
            let _ = self.flush(batch.items.dictionary);
        }
        self.counters.cover(batch);
        let mut late = vec![ListSet::default(); batch.items.len()];
        let outcomes = self.summary.count(batch, self.counters.of(batch.partition), |row, set_aside| {
            if let SetAside::Late(_) = set_aside {
                late[row] = set_aside.lists();
            }
        });
        let mut row = 0;
        batch.each(|found, item| {
            self.follow(found, item, outcomes[row], late[row]);
            row += 1;
        });
    }

    fn learn(&mut self, partition: u32, fact: Fact, dictionary: &Dictionary) {
        self.unfinished -= usize::from(fact == Fact::End);
        if fact == Fact::End && self.unfinished == 0 {
            self.last_partition = partition;
            return;
        }
        let _ = self.flush(dictionary);
        self.counters.of(partition).for_each(|counter| fact.tell(counter));
    }

    fn flush(&mut self, dictionary: &Dictionary) -> ControlFlow<()> {
        for (list, sealed) in self.counters.seal(dictionary).enumerate() {
            self.rankers[list].take(sealed);
            self.rankers[list].rank_through(u32::MAX, |output| self.standings[list].hear(&output));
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
