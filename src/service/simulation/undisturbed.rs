//! A ranker that never crashes, and follows the decisions of the one that does. That one has other ids and
//! prices after every crash.

use std::collections::VecDeque;

use super::cluster::Log;
use crate::engine::{Cut, Output, Partial, Ranker, Settings};
use crate::mark::mark;
use crate::output::json::JsonWriter;
use crate::service::journal::Decisions;
use crate::stored::checkpoint::Place;
use crate::stored::{self, Decision};

/// What a result for the history topic starts with.
pub const HISTORY: &str = "history ";

type Position = (i64, Option<Place>);

pub struct Undisturbed {
    ranker: Ranker,
    list: usize,
    json: JsonWriter,
    /// The offset of a partial, and how many of its steps have begun.
    begun: (i64, u32),
    pub decisions: Decisions,
    results: VecDeque<(Position, String)>,
}

impl Undisturbed {
    pub fn new(Settings { shape, rules, .. }: &Settings, list: usize, json: JsonWriter) -> Self {
        let (decisions, results) = Default::default();
        Self { ranker: Ranker::new(shape, rules), list, json, begun: (0, 0), decisions, results }
    }

    /// From the last position on.
    pub fn results_up_to(&mut self, position: Position, log: &Log) -> Vec<String> {
        for (&offset, partial) in log.records.range(self.begun.0..).take_while(|it| (*it.0, None) < position)
        {
            let partial = stored::partial::read(partial).unwrap();
            // The cuts that follow later steps are not known yet.
            let last = position.1.filter(|_| offset == position.0).map(|place| place.step);
            self.begun = self.begun.max((offset, 0));
            self.follow_decisions(&partial);
            for step in self.begun.1..last.map_or(Ranker::steps(&partial), |last| last + 1) {
                self.ranker.begin(&partial, step);
                self.begun.1 += 1;
                self.drain(&partial, 0);
                self.follow_decisions(&partial);
            }
            self.begun = if last.is_none() { (offset + 1, 0) } else { self.begun };
        }
        let due = self.results.partition_point(|(at, _)| *at < position);
        self.results.drain(..due).map(|(_, result)| result).collect()
    }

    fn follow_decisions(&mut self, partial: &Partial) {
        let (offset, steps) = self.begun;
        let is_due = |(at, _, decision): &mut _| match decision {
            Decision::Rules(_) => *at <= offset,
            Decision::Cut(step, _) => (*at, *step + 1) == (offset, steps),
        };
        while let Some((_, epoch, decision)) = self.decisions.pop_front_if(is_due) {
            match decision {
                Decision::Rules(rules) => {
                    mark!("the rules change");
                    assert_eq!(steps, 0, "rules change only between partials");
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
            let mut place = Place { step: self.begun.1 - 1, epoch, cause: results.cause, results: 0 };
            results.sort();
            results.iter().for_each(|output| {
                let mut out = Vec::from(if let Output::History(_) = output { HISTORY } else { "" });
                match &output {
                    Output::Ranking(it) | Output::History(it) => self.json.ranking(&mut out, self.list, it),
                    Output::Update(update) => self.json.update(&mut out, self.list, update),
                    Output::Dropped(dropped) => self.json.dropped(&mut out, self.list, dropped),
                }
                let position = (self.begun.0, Some(place));
                assert!(self.results.back().is_none_or(|(last, _)| *last < position), "places must ascend");
                self.results.push_back((position, String::from_utf8(out).unwrap()));
                place.results += 1;
            });
        }
    }
}
