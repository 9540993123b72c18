//! A ranker that never crashes, and follows the decisions of the one that does. That one has other ids and
//! prices after every crash.

use std::collections::VecDeque;

use super::cluster::Log;
use crate::engine::{Cut, Output, Partial, Ranker, Settings};
use crate::mark::mark;
use crate::output::json::JsonWriter;
use crate::stored::checkpoint::Place;
use crate::stored::{self, Decision};

/// What a result for the history topic starts with.
pub const HISTORY: &str = "history ";

type Position = (i64, Option<Place>);

pub struct Undisturbed {
    ranker: Ranker,
    list: usize,
    json: JsonWriter,
    /// The next step to begin, and the offset of its partial.
    offset: i64,
    step: u32,
    /// Each with its partial's offset and its number.
    pub decisions: VecDeque<(i64, u32, Decision)>,
    results: VecDeque<(Position, String)>,
}

impl Undisturbed {
    pub fn new(settings: &Settings, list: usize, json: JsonWriter) -> Self {
        let (ranker, (decisions, results)) =
            (Ranker::new(&settings.shape, &settings.rules), Default::default());
        Self { ranker, list, json, offset: 0, step: 0, decisions, results }
    }

    /// From the last position on.
    pub fn results_up_to(&mut self, position: Position, log: &Log) -> Vec<String> {
        for (&offset, partial) in
            log.records.range(self.offset..).take_while(|&(&at, _)| (at, None) < position)
        {
            if offset > self.offset {
                (self.offset, self.step) = (offset, 0);
            }
            let partial = stored::partial::read(partial).unwrap();
            // The cuts that follow later steps are not known yet.
            let last =
                position.1.filter(|_| offset == position.0).map_or(Ranker::steps(&partial) - 1, |it| it.step);
            self.follow_decisions(&partial);
            while self.step <= last {
                self.ranker.begin(&partial, self.step);
                self.step += 1;
                self.drain(&partial, 0);
                self.follow_decisions(&partial);
            }
            self.offset += i64::from(offset < position.0);
            self.step *= u32::from(offset == position.0);
        }
        std::iter::from_fn(|| self.results.pop_front_if(|(at, _)| *at < position))
            .map(|(_, result)| result)
            .collect()
    }

    fn follow_decisions(&mut self, partial: &Partial) {
        while let Some((_, epoch, decision)) = self.decisions.pop_front_if(|(at, _, decision)| match decision
        {
            Decision::Rules(_) => *at <= self.offset,
            Decision::Cut(step, _) => (*at, *step + 1) == (self.offset, self.step),
        }) {
            match decision {
                Decision::Rules(rules) => {
                    mark!("the rules change");
                    assert_eq!(self.step, 0, "rules change only between partials");
                    self.ranker.change_rules(&rules);
                }
                Decision::Cut(_, fact) => {
                    if let Cut::EventIds(_) = fact {
                        mark!("events' IDs make room");
                    }
                    self.ranker.cut(self.ranker.choice_of(&fact));
                    self.drain(partial, epoch);
                }
            }
        }
    }

    fn drain(&mut self, partial: &Partial, epoch: u32) {
        while let Some(mut results) = self.ranker.poll(partial) {
            let mut place = Place { step: self.step - 1, epoch, cause: results.cause, results: 0 };
            results.sort();
            results.each(|output| {
                let mut out = Vec::new();
                match &output {
                    Output::Ranking(ranking) => self.json.ranking(&mut out, self.list, ranking),
                    Output::History(ranking) => {
                        out.extend(HISTORY.bytes());
                        self.json.ranking(&mut out, self.list, ranking);
                    }
                    Output::Update(update) => self.json.update(&mut out, self.list, update),
                    Output::Dropped(dropped) => self.json.dropped(&mut out, self.list, dropped),
                }
                let position = (self.offset, Some(place));
                assert!(self.results.back().is_none_or(|(last, _)| *last < position), "places must ascend");
                self.results.push_back((position, String::from_utf8(out).unwrap()));
                place.results += 1;
            });
        }
    }
}
