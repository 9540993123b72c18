//! The part of a list's results that must depend on the input alone, and the rules that the rest obeys.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::model::{self, Model, Output};
use super::{Job, List, Record, Results, View, rfc3339};

/// The group, empty without grouping, and the window's end.
type WindowId = (String, String);

/// The model counts every view, so those that a list does not take go to a group that is then ignored.
const NOT_TAKEN: &str = "not taken";

#[derive(Debug, PartialEq, Eq)]
pub struct LastRanking {
    pub views: u64,
    pub pages: u64,
    pub visitors: u64,
    pub top: Vec<(String, u64)>,
    pub is_incomplete: bool,
}

#[derive(Debug, Default)]
pub struct Outcome {
    pub rankings: BTreeMap<WindowId, LastRanking>,
    /// The topic's index, the partition and the offset.
    pub late: BTreeSet<(usize, i64, i64)>,
}

impl Outcome {
    /// Of a job without `lists`.
    pub fn of(job: &Job) -> Self {
        Self::of_list(&List::DEFAULT, &Results::of(job))
    }

    /// Also checks that no result is repeated, and that none is missing in between.
    pub fn of_list(list: &List, results: &Results) -> Self {
        let results = results.of_list(list.name);
        let rankings = last_rankings(&results.rankings);
        if list.has_updates {
            check_updates(&results.updates, &rankings);
        }
        let mut late = BTreeSet::new();
        for Record { json: record, .. } in &results.late {
            assert_eq!(record["type"], "late", "{record}");
            let topic = results.input_topics.iter().position(|topic| record["source"]["topic"] == *topic);
            let source = |field| record["source"][field].as_i64().unwrap_or_else(|| panic!("{record}"));
            assert!(
                late.insert((topic.unwrap(), source("partition"), source("offset"))),
                "repeated: {record}"
            );
        }
        Self { rankings, late }
    }

    /// What the naive model gives under `Traffic::WINDOWS`.
    pub fn modelled(views: &[View], is_by_site: bool) -> Self {
        Self::modelled_for(&List { is_by_site, ..List::DEFAULT }, views)
    }

    pub fn modelled_for(list: &List, views: &[View]) -> Self {
        let settings = model::Settings {
            lateness: list.lateness * 1000,
            top: 5,
            updates: "off",
            rankings: "final",
            ..model::Settings::sliding(list.window * 1000, list.slide * 1000)
        };
        let partitions = Vec::from_iter(BTreeSet::from_iter(views.iter().map(|it| (it.topic, it.partition))));
        let mut model = Model::new(settings, partitions.len());
        let mut offsets = vec![0; partitions.len()];
        let (mut outcome, mut ids) = (Self::default(), BTreeMap::new());
        for view in views {
            let index = partitions.binary_search(&(view.topic, view.partition)).unwrap();
            let is_taken = list.only_site.is_none_or(|site| site == view.site());
            let group = match (is_taken, list.is_by_site) {
                (false, _) => NOT_TAKEN,
                (true, true) => view.site(),
                (true, false) => "",
            };
            let mut modelled = model::View { time: view.time, url: view.url.clone(), ..Default::default() };
            (modelled.group, modelled.visitor) = (group.into(), list.has_visitors.then_some(view.user));
            let next_id = ids.len() as u64;
            modelled.id = list.drops_copies.then(|| *ids.entry((view.time, &view.url)).or_insert(next_id));
            let outputs = model.push(index, &modelled);
            if is_taken && outputs.iter().any(|output| matches!(output, Output::Late { .. })) {
                outcome.late.insert((view.topic, view.partition.into(), offsets[index]));
            }
            offsets[index] += 1;
        }
        for ((end, group), table) in model.closed_by(model.watermark()) {
            let model::Table { views, pages, visitors, .. } = table;
            let top = table.top.into_iter().map(|entry| (entry.url, entry.views)).collect();
            let ranking = LastRanking { views, pages, visitors, top, is_incomplete: false };
            outcome.rankings.insert((group, rfc3339(end)), ranking);
        }
        outcome.rankings.retain(|(group, _), _| group != NOT_TAKEN);
        outcome
    }

    /// Names the first difference. An outcome too thin to prove anything fails too.
    #[track_caller]
    pub fn assert_equals(&self, expected: &Self) {
        assert!(!expected.rankings.is_empty() && !expected.late.is_empty(), "the input is too tame");
        for window in expected.rankings.keys().chain(self.rankings.keys()) {
            assert_eq!(self.rankings.get(window), expected.rankings.get(window), "window {window:?}");
        }
        assert_eq!(expected.late.difference(&self.late).next(), None, "a late record is missing");
        assert_eq!(self.late.difference(&expected.late).next(), None, "a record is wrongly late");
    }
}

/// Every window that has fired must have closed.
#[track_caller]
pub fn assert_lists_equal_the_model(lists: &[List], results: &Results, views: &[View]) {
    for list in lists {
        println!("comparing list {} with the model", list.name);
        Outcome::of_list(list, results).assert_equals(&Outcome::modelled_for(list, views));
    }
}

/// Also checks that each window's revisions have neither a gap nor a repeat.
pub fn last_rankings(rankings: &[Record]) -> BTreeMap<WindowId, LastRanking> {
    let mut revisions = BTreeMap::new();
    let mut last = BTreeMap::new();
    for ranking in rankings.iter().map(|record| &record.json).filter(|ranking| ranking["status"] != "early") {
        let revision = revisions.entry(window(ranking)).or_insert(0);
        assert_eq!(ranking["revision"], *revision, "revisions must be gapless: {ranking}");
        *revision += 1;
        let summary = LastRanking {
            views: number(&ranking["views"]),
            pages: number(&ranking["pages"]),
            visitors: ranking.get("visitors").map_or(0, number),
            top: top(ranking),
            is_incomplete: ranking["incomplete"] == true,
        };
        last.insert(window(ranking), summary);
    }
    last
}

/// A page's count in a window must grow with each update, and the last counts add up to the ranking's.
fn check_updates(updates: &[Record], rankings: &BTreeMap<WindowId, LastRanking>) {
    let mut windows: BTreeMap<WindowId, BTreeMap<&str, u64>> = BTreeMap::new();
    for Record { json: update, .. } in updates {
        let views = number(&update["views"]);
        let before =
            windows.entry(window(update)).or_default().insert(update["url"].as_str().unwrap(), views);
        assert!(before < Some(views), "after {before:?} views came {update}");
    }
    assert!(windows.keys().eq(rankings.keys()), "updates and rankings are of different windows");
    for (window, pages) in windows {
        let ranking = &rankings[&window];
        let totals = (pages.values().sum(), pages.len() as u64);
        assert_eq!(totals, (ranking.views, ranking.pages), "the updates of {window:?} against its ranking");
    }
}

/// A ranking's pages with their views.
pub fn top(ranking: &Value) -> Vec<(String, u64)> {
    let pages = ranking["top"].as_array().unwrap().iter();
    pages.map(|page| (page["url"].as_str().unwrap().to_owned(), number(&page["views"]))).collect()
}

fn window(result: &Value) -> WindowId {
    (
        result["group"].as_str().unwrap_or_default().to_owned(),
        result["window_end"].as_str().unwrap().to_owned(),
    )
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap()
}
