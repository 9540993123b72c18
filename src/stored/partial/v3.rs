//! A partial in version 3: columns, and steps that take so many rows of them each.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::engine::{
    self, Count, CounterState, Identified, Link, PageName, Run, Summed, Timestamp, Visit, Vote, WindowId,
};
use crate::stored::decision::place;

const LINKS: [Link; 3] = [Link::Follows, Link::Continues, Link::MayLeap];

#[derive(Serialize, Deserialize)]
pub struct Partial<'a> {
    #[serde(borrow)]
    header: Header<'a>,
    link: u8,
    had_views: bool,
    names: Names<'a>,
    /// A group and a URL.
    pages: Vec<(u32, u32)>,
    labels: Vec<String>,
    /// A page and its views.
    counts: Vec<(u32, u32)>,
    sums: Vec<u64>,
    /// A hash is shorter as eight bytes than as a number of variable length.
    visits: Vec<(u32, [u8; 8])>,
    /// A count, an ID, a sum and a visitor.
    identified: Vec<(u32, [u8; 8], u64, Option<[u8; 8]>)>,
    copies: u32,
    /// A page, a label, its value, the votes, and the first and the last voter.
    votes: Vec<(u32, u8, u32, u32, u16, u16)>,
    steps: Vec<Step>,
}

/// Version 2 has it too.
#[derive(Serialize, Deserialize)]
pub struct Header<'a> {
    pub identity: u32,
    pub topic: &'a str,
    pub partition: u32,
    pub partitions: u32,
    pub offsets: Range<i64>,
    pub clock: Option<i64>,
    pub at_end: bool,
    pub restarted: bool,
    pub report: Option<Report>,
}

#[derive(Serialize, Deserialize)]
pub struct Report {
    life: u32,
    filters: u32,
    topic_id: Option<u32>,
    unread: u64,
    is_catching_up: bool,
    watermark: i64,
    last_closed: i64,
    after_gap: bool,
    gap_watch: u16,
}

#[derive(Serialize, Deserialize)]
pub struct Names<'a> {
    text: &'a str,
    lengths: Vec<u32>,
}

#[derive(Serialize, Deserialize)]
enum Step {
    Views {
        run: (i64, i64),
        counts: u32,
        visits: u32,
        is_repeat: bool,
        identified: Option<((i64, i64), u32)>,
    },
    Votes(u32),
    Advance(i64),
    Incomplete((i64, i64)),
}

impl<'a> Partial<'a> {
    pub fn of(partial: &'a engine::Partial) -> Self {
        let engine::Header { identity, partition, partitions, at_end, restarted, .. } = partial.header;
        let engine::Header { topic, offsets, clock, report, link, .. } = &partial.header;
        let (offsets, clock, report) = (offsets.clone(), clock.map(|clock| clock.0), report.map(Report::of));
        let step = |step: &engine::Step| match step {
            engine::Step::Views(Summed { run, counts, visits, is_repeat, identified }) => Step::Views {
                run: (run.first.0, run.last.0),
                counts: counts.len() as u32,
                visits: visits.len() as u32,
                is_repeat: *is_repeat,
                identified: identified
                    .as_ref()
                    .map(|(run, views)| ((run.first.0, run.last.0), views.len() as u32)),
            },
            engine::Step::Votes(votes) => Step::Votes(votes.len() as u32),
            engine::Step::Advance(watermark) => Step::Advance(watermark.0),
            engine::Step::Incomplete(run) => Step::Incomplete((run.first.0, run.last.0)),
        };
        let vote =
            |vote: &Vote| (vote.page, vote.label, vote.value, vote.votes, vote.first_voter, vote.last_voter);
        let identified = |it: &Identified| {
            (it.count, it.id.to_le_bytes(), it.sum, (it.visitor != 0).then(|| it.visitor.to_le_bytes()))
        };
        Self {
            header: Header {
                identity,
                topic,
                partition,
                partitions,
                offsets,
                clock,
                at_end,
                restarted,
                report,
            },
            link: place(&LINKS, link),
            had_views: partial.had_views,
            names: Names::of(&partial.names),
            pages: partial.pages.iter().map(|page| (page.group, page.url)).collect(),
            labels: partial.labels.clone(),
            counts: partial.counts.iter().map(|count| (count.page, count.views)).collect(),
            sums: partial.sums.clone(),
            visits: partial.visits.iter().map(|visit| (visit.page, visit.visitor.to_le_bytes())).collect(),
            identified: partial.identified.iter().map(identified).collect(),
            copies: partial.copies,
            votes: partial.votes.iter().map(vote).collect(),
            steps: partial.steps.iter().map(step).collect(),
        }
    }

    pub fn into_engine(self) -> Option<engine::Partial> {
        let mut ends = [0; 4];
        let mut next = |column: usize, rows: u32| {
            ends[column] += rows as usize;
            ends[column] - rows as usize..ends[column]
        };
        let step = |step| match step {
            Step::Views { run: wire, counts, visits, is_repeat, identified } => engine::Step::Views(Summed {
                is_repeat,
                identified: identified.map(|(periods, views)| (run(periods), next(3, views))),
                ..Summed::new(run(wire), next(0, counts), next(1, visits))
            }),
            Step::Votes(votes) => engine::Step::Votes(next(2, votes)),
            Step::Advance(watermark) => engine::Step::Advance(Timestamp(watermark)),
            Step::Incomplete(wire) => engine::Step::Incomplete(run(wire)),
        };
        let vote = |(page, label, value, votes, first_voter, last_voter)| Vote {
            page,
            label,
            value,
            votes,
            first_voter,
            last_voter,
        };
        let identified = |(count, id, sum, visitor): (_, _, _, Option<_>)| Identified {
            count,
            id: u64::from_le_bytes(id),
            sum,
            visitor: visitor.map_or(0, u64::from_le_bytes),
        };
        Some(engine::Partial {
            header: self.header.into_engine(*LINKS.get(usize::from(self.link))?),
            had_views: self.had_views,
            names: self.names.into_engine()?,
            pages: self.pages.into_iter().map(|(group, url)| PageName { group, url }).collect(),
            labels: self.labels,
            counts: self.counts.into_iter().map(|(page, views)| Count { page, views }).collect(),
            sums: self.sums,
            visits: self
                .visits
                .into_iter()
                .map(|(page, hash)| Visit { page, visitor: u64::from_le_bytes(hash) })
                .collect(),
            identified: self.identified.into_iter().map(identified).collect(),
            copies: self.copies,
            votes: self.votes.into_iter().map(vote).collect(),
            steps: self.steps.into_iter().map(step).collect(),
        })
    }
}

pub fn run((first, last): (i64, i64)) -> Run {
    Run { first: WindowId(first), last: WindowId(last) }
}

impl Header<'_> {
    pub fn into_engine(self, link: Link) -> engine::Header {
        let Self { identity, topic, partition, partitions, offsets, clock, at_end, restarted, report } = self;
        let (topic, clock, report) = (topic.into(), clock.map(Timestamp), report.map(Report::into_engine));
        engine::Header {
            identity,
            topic,
            partition,
            partitions,
            offsets,
            link,
            clock,
            at_end,
            restarted,
            report,
        }
    }
}

impl Report {
    fn of(
        engine::Report { life, filters, topic_id, unread, is_catching_up, counter }: engine::Report,
    ) -> Self {
        let CounterState { watermark: Timestamp(watermark), last_closed, after_gap, gap_watch } = counter;
        let last_closed = last_closed.0;
        Self { life, filters, topic_id, unread, is_catching_up, watermark, last_closed, after_gap, gap_watch }
    }

    fn into_engine(self) -> engine::Report {
        let Self { life, filters, topic_id, unread, is_catching_up, after_gap, gap_watch, .. } = self;
        let (watermark, last_closed) = (Timestamp(self.watermark), WindowId(self.last_closed));
        let counter = CounterState { watermark, last_closed, after_gap, gap_watch };
        engine::Report { life, filters, topic_id, unread, is_catching_up, counter }
    }
}

impl<'a> Names<'a> {
    fn of(names: &'a engine::Names) -> Self {
        Self { text: names.text(), lengths: names.iter().map(|name| name.len() as u32).collect() }
    }

    pub fn into_engine(self) -> Option<engine::Names> {
        let (mut ends, mut end) = (self.lengths, 0_u32);
        for length in &mut ends {
            end = end.checked_add(*length)?;
            *length = end;
        }
        engine::Names::from_parts(self.text.to_owned(), ends)
    }
}
