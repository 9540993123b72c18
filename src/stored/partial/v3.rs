//! A partial in version 3: columns, and steps that take so many rows of them each.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::engine::{self, Link, Run, Summed, Timestamp};

#[derive(Serialize, Deserialize)]
pub struct Partial<'a> {
    columns: Cow<'a, engine::Partial>,
    link: Link,
    #[serde(borrow)]
    names: Names<'a>,
    steps: Vec<Step>,
}

/// Version 2 has it too.
#[derive(Serialize, Deserialize)]
pub struct Names<'a> {
    text: &'a str,
    lengths: Vec<u32>,
}

#[derive(Serialize, Deserialize)]
enum Step {
    Views { run: Run, counts: u32, visits: u32, is_repeat: bool, identified: Option<(Run, u32)> },
    Votes(u32),
    Advance(Timestamp),
    Incomplete(Run),
}

impl<'a> Partial<'a> {
    pub fn of(partial: &'a engine::Partial) -> Self {
        let step = |step: &engine::Step| match step.clone() {
            engine::Step::Views(Summed { run, counts, visits, is_repeat, identified }) => {
                let identified = identified.map(|(periods, views)| (periods, views.len() as u32));
                Step::Views {
                    run,
                    counts: counts.len() as u32,
                    visits: visits.len() as u32,
                    is_repeat,
                    identified,
                }
            }
            engine::Step::Votes(votes) => Step::Votes(votes.len() as u32),
            engine::Step::Advance(watermark) => Step::Advance(watermark),
            engine::Step::Incomplete(run) => Step::Incomplete(run),
        };
        let lengths = partial.names.iter().map(|name| name.len() as u32).collect();
        Self {
            columns: Cow::Borrowed(partial),
            link: partial.header.link,
            names: Names { text: partial.names.text(), lengths },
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
            Step::Views { run, counts, visits, is_repeat, identified } => {
                let identified = identified.map(|(periods, views)| (periods, next(3, views)));
                engine::Step::Views(Summed {
                    run,
                    counts: next(0, counts),
                    visits: next(1, visits),
                    is_repeat,
                    identified,
                })
            }
            Step::Votes(votes) => engine::Step::Votes(next(2, votes)),
            Step::Advance(watermark) => engine::Step::Advance(watermark),
            Step::Incomplete(run) => engine::Step::Incomplete(run),
        };
        let mut partial = self.columns.into_owned();
        (partial.header.link, partial.names) = (self.link, self.names.into_engine()?);
        partial.steps = self.steps.into_iter().map(step).collect();
        Some(partial)
    }
}

impl Names<'_> {
    pub fn into_engine(self) -> Option<engine::Names> {
        let (mut ends, mut end) = (self.lengths, 0_u32);
        for length in &mut ends {
            end = end.checked_add(*length)?;
            *length = end;
        }
        engine::Names::from_parts(self.text.to_owned(), ends)
    }
}
