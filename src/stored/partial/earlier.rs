//! Partials of versions 1 and 2, which are read and never written. Each of their steps is about one page.

use std::ops::Range;

use serde::Deserialize;

use super::v3::Names;
use crate::engine::{self, Count, Header, Link, PageName, Partial, Run, Summed, Timestamp, Visit, Vote};

#[derive(Deserialize)]
pub struct V1<'a> {
    identity: u32,
    partition: u32,
    partitions: u32,
    offsets: Range<i64>,
    clock: Option<Timestamp>,
    at_end: bool,
    restarted: bool,
    had_views: bool,
    /// Of groups and of URLs. They have each name's end in place of its length.
    #[serde(borrow)]
    names: [Names<'a>; 2],
    url_groups: Vec<u32>,
    runs: Vec<Run>,
    steps: Vec<StepV1>,
}

#[derive(Deserialize)]
enum StepV1 {
    Views { url: u32, run: u32, views: u32 },
    Visit { url: u32, run: u32, visitor: u64 },
    Advance(Timestamp),
    Incomplete { run: u32 },
}

#[derive(Deserialize)]
pub struct V2<'a> {
    header: Header,
    had_views: bool,
    #[serde(borrow)]
    names: [Names<'a>; 2],
    url_groups: Vec<u32>,
    runs: Vec<Run>,
    /// Their names and their values.
    labels: [Names<'a>; 2],
    steps: Vec<Step>,
}

#[derive(Deserialize)]
enum Step {
    Views { url: u32, run: u32, views: u32, sum: u64 },
    Visit { url: u32, run: u32, views: u32, sum: u64, visitor: [u8; 8] },
    Label { url: u32, name: u32, value: u32, votes: u32 },
    Advance(Timestamp),
    Incomplete { run: u32 },
}

impl<'a> V1<'a> {
    /// It has no topic, and left a hole in its offsets where retention had deleted input.
    pub fn into_v2(self) -> V2<'a> {
        let Self { identity, partition, partitions, offsets, clock, at_end, restarted, had_views, .. } = self;
        let (link, rest) = (Link::MayLeap, Header::default());
        let header =
            Header { identity, partition, partitions, offsets, link, clock, at_end, restarted, ..rest };
        let steps = self.steps.into_iter().map(|step| match step {
            StepV1::Views { url, run, views } => Step::Views { url, run, views, sum: 0 },
            StepV1::Visit { url, run, visitor } => {
                Step::Visit { url, run, views: 1, sum: 0, visitor: visitor.to_le_bytes() }
            }
            StepV1::Advance(watermark) => Step::Advance(watermark),
            StepV1::Incomplete { run } => Step::Incomplete { run },
        });
        let Self { mut names, url_groups, runs, .. } = self;
        for Names { lengths: ends, .. } in &mut names {
            (1..ends.len()).rev().for_each(|at| ends[at] = ends[at].wrapping_sub(ends[at - 1]));
        }
        V2 { header, had_views, names, url_groups, runs, labels: Default::default(), steps: steps.collect() }
    }
}

impl V2<'_> {
    pub fn into_engine(self) -> Option<Partial> {
        let Self { header, had_views, url_groups, runs, steps, .. } = self;
        let [[groups, urls], [labels, values]] = [self.names, self.labels];
        let labels = labels.into_engine()?.iter().map(str::to_owned).collect();
        let mut partial = Partial { header, had_views, labels, ..Partial::default() };
        let [groups, urls, values] = [groups.into_engine()?, urls.into_engine()?, values.into_engine()?]
            .map(|names| Vec::from_iter(names.iter().map(|name| partial.names.push(name))));
        for (&url, group) in urls.iter().zip(url_groups) {
            partial.pages.push(PageName { group: *groups.get(group as usize)?, url });
        }
        let run = |index: u32| runs.get(index as usize).copied();
        for step in steps {
            let (counts, visits) = (partial.counts.len(), partial.visits.len());
            if let Step::Visit { url: page, visitor, .. } = step {
                partial.visits.push(Visit { page, visitor: u64::from_le_bytes(visitor) });
            }
            partial.steps.push(match step {
                Step::Views { url: page, run: index, views, sum }
                | Step::Visit { url: page, run: index, views, sum, .. } => {
                    partial.counts.push(Count { page, views });
                    partial.sums.push(sum);
                    let (counts, visits) = (counts..counts + 1, visits..partial.visits.len());
                    engine::Step::Views(Summed::new(run(index)?, counts, visits))
                }
                Step::Label { url: page, name, value, votes } => {
                    let (label, value) = (name.try_into().ok()?, *values.get(value as usize)?);
                    partial.votes.push(Vote { page, label, value, votes, first_voter: 0, last_voter: 0 });
                    engine::Step::Votes(partial.votes.len() - 1..partial.votes.len())
                }
                Step::Advance(watermark) => engine::Step::Advance(watermark),
                Step::Incomplete { run: index } => engine::Step::Incomplete(run(index)?),
            });
        }
        Some(partial)
    }
}
