//! Measures an input's format, rate and disorder, and advises on settings.

mod choices;
mod copies;
mod disorder;
mod report;
mod sample;

use std::ops::ControlFlow;

use self::choices::Choices;
use self::copies::Copies;
use self::disorder::Disorder;
use self::sample::Sample;
use crate::config::{ProcessedList, Processing};
use crate::engine::{Dictionary, Span, Timestamp};
use crate::output::text::{page, place};
use crate::scan::{Consumer, Counters, Fact, Found, FoundBatch, Partition};
use crate::view::{Event, Item, Selected};

const FIRST_VIEWS: usize = 5;

/// Its `Display` is the report.
pub struct Inspection<'a> {
    processing: &'a Processing,
    pub counters: Counters,
    sample: Sample,
    copies: Copies,
    first_views: Vec<String>,
    period: Option<Period>,
    partitions: Vec<(Partition, Disorder)>,
    disorder: Disorder,
    /// Each partition's newest event time, as far as arrival times confirm it.
    newest: Vec<Timestamp>,
    /// The list whose windows end most often. What is enough for it is enough for the others.
    strictest: &'a ProcessedList,
    choices: Choices<'a>,
}

/// The event time that the views in order cover. A straggler would stretch it, and lower the rate.
struct Period {
    first: Timestamp,
    last: Timestamp,
    views: u64,
}

impl<'a> Inspection<'a> {
    pub fn new(processing: &'a Processing, partitions: &[Partition]) -> Self {
        let slide = |list: &&ProcessedList| {
            let windows = list.engine.shape.windows;
            let window = windows.last_started(Timestamp::EARLIEST);
            windows.end(window + 1) - windows.end(window)
        };
        let strictest = processing.lists.iter().min_by_key(slide).expect("there is always a list");
        let engines = Vec::from_iter(processing.lists.iter().map(|list| list.engine.clone()));
        Self {
            processing,
            counters: Counters::new(&processing.view, &engines, partitions.len()),
            sample: Sample::new(&processing.view.input),
            copies: Copies::new(&processing.view.input),
            first_views: Vec::new(),
            period: None,
            partitions: partitions.iter().map(|partition| (partition.clone(), Disorder::default())).collect(),
            disorder: Disorder::default(),
            newest: vec![Timestamp::BEFORE_ALL; partitions.len()],
            strictest,
            choices: Choices::new(&strictest.engine),
        }
    }

    fn event(&mut self, partition: u32, found: &Found<'_>, event: &Event<'_>) {
        self.sample.offer(found, event.url);
        let (time, mut lists) = (event.time, self.processing.lists.iter().enumerate());
        let view = lists.find_map(|(index, list)| {
            let Selected::Counts { url, group } = event.for_list(index) else { return None };
            Some((url, list.engine.shape.group_by.as_ref().map(|_| group)))
        });
        if let Some((url, group)) = view.filter(|_| self.first_views.len() < FIRST_VIEWS) {
            self.first_views.push(format!("{time}  {}  ({})", page(url, group), place(found.source())));
        }
        self.choices.try_on(partition, time, found.arrival, view.is_some());
        if time > found.arrival + self.strictest.engine.max_future {
            return;
        }
        let newest = &mut self.newest[partition as usize];
        let behind = (*newest - time).max(Span::ZERO);
        *newest = time.min(found.arrival).max(*newest);
        if view.is_some() {
            self.partitions[partition as usize].1.add(behind);
            self.disorder.add(behind);
            let period = self.period.get_or_insert(Period { first: time, last: time, views: 0 });
            if behind == Span::ZERO {
                (period.first, period.last) = (period.first.min(time), period.last.max(time));
            }
            period.views += u64::from(time >= period.first);
        }
    }
}

impl Consumer for Inspection<'_> {
    fn take(&mut self, batch: &FoundBatch<'_>) {
        if self.counters.must_be_sealed(batch.partition) {
            let _ = self.flush(batch.items.dictionary);
        }
        self.counters.count(batch, |_, _| {});
        for (found, item) in batch.each() {
            self.copies.offer(&found);
            match &item {
                Item::Event(event) => self.event(batch.partition, &found, event),
                Item::Filtered(_) => self.sample.offer(&found, None),
                Item::Rejected(..) => {}
            }
        }
    }

    fn learn(&mut self, partition: u32, fact: Fact) {
        if fact == Fact::End {
            self.choices.trials.remove(&partition);
        }
    }

    fn flush(&mut self, dictionary: &Dictionary) -> ControlFlow<()> {
        self.counters.seal(dictionary).for_each(drop);
        ControlFlow::Continue(())
    }
}
