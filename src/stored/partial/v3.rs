//! A partial in version 3: columns, and steps that take so many rows of them each.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::engine::{self, Link, Step, Summed};

#[derive(Serialize, Deserialize)]
pub struct Partial<'a> {
    columns: Cow<'a, engine::Partial>,
    link: Link,
    #[serde(borrow)]
    names: Names<'a>,
    steps: Vec<Step<u32>>,
}

/// Version 2 has it too.
#[derive(Default, Serialize, Deserialize)]
pub struct Names<'a> {
    text: &'a str,
    pub lengths: Vec<u32>,
}

impl<'a> Partial<'a> {
    pub fn of(partial: &'a engine::Partial) -> Self {
        let lengths = partial.names.iter().map(|name| name.len() as u32).collect();
        let (link, names) = (partial.header.link, Names { text: partial.names.text(), lengths });
        let steps = partial.steps.iter().map(|step| convert(step.clone(), |_, rows| rows.len() as u32));
        Self { columns: Cow::Borrowed(partial), link, names, steps: steps.collect() }
    }

    pub fn into_engine(self) -> Option<engine::Partial> {
        let mut ends = [0; 4];
        let mut next = |column: usize, rows: u32| {
            ends[column] += rows as usize;
            ends[column] - rows as usize..ends[column]
        };
        let mut partial = self.columns.into_owned();
        (partial.header.link, partial.names) = (self.link, self.names.into_engine()?);
        partial.steps = self.steps.into_iter().map(|step| convert(step, &mut next)).collect();
        Some(partial)
    }
}

/// The same step, with its rows told in another way. `tell` also gets the number of their column.
fn convert<A, B>(step: Step<A>, mut tell: impl FnMut(usize, A) -> B) -> Step<B> {
    match step {
        Step::Views(Summed { run, counts, visits, is_repeat, identified }) => {
            let identified = identified.map(|(periods, views)| (periods, tell(3, views)));
            let (counts, visits) = (tell(0, counts), tell(1, visits));
            Step::Views(Summed { run, counts, visits, is_repeat, identified })
        }
        Step::Votes(votes) => Step::Votes(tell(2, votes)),
        Step::Advance(watermark) => Step::Advance(watermark),
        Step::Incomplete(run) => Step::Incomplete(run),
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
