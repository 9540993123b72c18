//! Measures an input's format, rate and disorder, and advises on settings.

mod advice;
mod choices;
mod copies;
mod disorder;
mod report;
mod sample;

use std::collections::BTreeMap;

pub use self::advice::starting_configuration;
use self::choices::Choices;
use self::copies::Copies;
use self::disorder::Disorder;
use self::sample::Sample;
use crate::config::{ProcessedList, Processing};
use crate::engine::{Dictionary, Span, Timestamp, Verdict, Watermark};
use crate::output::text::{page, place};
use crate::scan::{Consumer, Fact, Found, FoundBatch, Partition, Summary, Verdicts};
use crate::view::{Event, Item, Selected};

const FIRST_VIEWS: usize = 5;

/// Its `Display` is the report.
pub struct Inspection<'a> {
    processing: &'a Processing,
    pub summary: Summary,
    sample: Sample,
    copies: Copies,
    first_views: Vec<String>,
    period: Option<Period>,
    partitions: Vec<(Partition, Disorder)>,
    disorder: Disorder,
    /// One for each list.
    verdicts: Vec<Verdicts>,
    /// Each list's, in the partitions that are being read.
    watermarks: BTreeMap<u32, Vec<Watermark>>,
    /// The list whose windows end most often. What is enough for it is enough for the others.
    strictest: &'a ProcessedList,
    choices: Choices<'a>,
}

/// The event time that the views in order cover. A straggler would stretch it, and lower the rate.
struct Period {
    pub first: Timestamp,
    pub last: Timestamp,
    pub views: u64,
}

impl<'a> Inspection<'a> {
    pub fn new(processing: &'a Processing, partitions: &[Partition]) -> Self {
        let slide = |list: &&ProcessedList| {
            let windows = list.engine.shape.windows;
            let window = windows.last_started(Timestamp::EARLIEST);
            windows.end(window + 1) - windows.end(window)
        };
        let strictest = processing.lists.iter().min_by_key(slide).expect("there is always a list");
        Self {
            processing,
            summary: Summary::new(&processing.view),
            sample: Sample::new(&processing.view.input),
            copies: Copies::new(&processing.view.input),
            first_views: Vec::new(),
            period: None,
            partitions: partitions.iter().map(|partition| (partition.clone(), Disorder::default())).collect(),
            disorder: Disorder::default(),
            verdicts: vec![Verdicts::default(); processing.lists.len()],
            watermarks: BTreeMap::new(),
            strictest,
            choices: Choices::new(&strictest.engine),
        }
    }

    fn event(&mut self, found: &Found<'_>, event: &Event<'_>) {
        self.sample.offer(found, event.url);
        let lists = &self.processing.lists;
        let new_watermarks = || lists.iter().map(|list| Watermark::new(&list.engine)).collect();
        let watermarks = self.watermarks.entry(found.partition).or_insert_with(new_watermarks);
        let behind = (watermarks[0].newest() - event.time).max(Span::ZERO);
        let (mut best, mut refusal) = (None, None);
        for (index, watermark) in watermarks.iter_mut().enumerate() {
            let verdict = watermark.verdict(event.time, found.arrival);
            match event.for_list(index) {
                Selected::Counts { url, group } => {
                    self.verdicts[index].add(verdict);
                    if best.is_none() && self.first_views.len() < FIRST_VIEWS {
                        let page = page(url, lists[index].engine.shape.group_by.is_some().then_some(group));
                        self.first_views.push(format!("{}  {page}  ({})", event.time, place(found.source())));
                    }
                    // Where lists differ, the summary of `replay` reports a correction first, and then a view on time.
                    let precedence = |it: &Verdict| (*it != Verdict::Correction, *it != Verdict::OnTime);
                    best = best.into_iter().chain([verdict]).min_by_key(precedence);
                }
                Selected::Passes(filter) => refusal = refusal.or(Some(Item::Filtered(filter))),
                Selected::Rejects(rejection) => refusal = Some(Item::Rejected(rejection, event.record)),
            }
        }
        self.choices.try_on(found.partition, event.time, found.arrival, best.is_some());
        match (best, refusal) {
            (Some(verdict), _) => self.view(found, event.time, behind, verdict),
            (None, refusal) => refusal.into_iter().for_each(|item| self.summary.uncounted(found, item)),
        }
    }

    fn view(&mut self, found: &Found<'_>, time: Timestamp, behind: Span, verdict: Verdict) {
        self.summary.view(found, verdict);
        if verdict != Verdict::Future {
            self.partitions[found.partition as usize].1.add(behind);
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
        self.summary.note(batch);
        batch.each(|found, item| {
            self.copies.offer(found);
            match &item {
                Item::Event(event) => self.event(found, event),
                Item::Filtered(_) => self.sample.offer(found, None),
                Item::Rejected(..) => {}
            }
            self.summary.uncounted(found, item);
        });
    }

    fn learn(&mut self, partition: u32, fact: Fact, _: &Dictionary) {
        if fact == Fact::End {
            self.watermarks.remove(&partition);
            self.choices.forget(partition);
        }
    }
}
