//! The part of a job's results that must depend on the input alone, and the rules that the rest obeys.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::model::{self, Model, Output, Table};
use super::{Job, View, rfc3339};

/// The group, empty without grouping, and the window's end.
type WindowId = (String, String);

#[derive(Debug, PartialEq, Eq)]
pub struct LastRanking {
    pub views: u64,
    pub pages: u64,
    pub top: Vec<(String, u64)>,
}

#[derive(Debug, Default)]
pub struct Outcome {
    pub rankings: BTreeMap<WindowId, LastRanking>,
    /// Partition and offset.
    pub late: BTreeSet<(i64, i64)>,
}

impl Outcome {
    /// Reads the three topics, and checks that nothing in them is repeated or missing in between.
    /// Every window that has fired must have closed.
    pub fn of(job: &Job) -> Self {
        let rankings = last_rankings(&job.read("rankings"));
        check_updates(&job.read("updates"), &rankings);
        let mut late = BTreeSet::new();
        for record in job.read("late") {
            assert_eq!(record["type"], "late", "{record}");
            let source = |field| record["source"][field].as_i64().unwrap_or_else(|| panic!("{record}"));
            assert!(late.insert((source("partition"), source("offset"))), "repeated: {record}");
        }
        Self { rankings, late }
    }

    /// What the naive model gives under `Traffic::WINDOWS`.
    pub fn modelled(views: &[View], by_site: bool) -> Self {
        let settings = model::Settings {
            lateness: 10_000,
            top: 5,
            updates: "off",
            ..model::Settings::sliding(20_000, 5_000)
        };
        let partitions = views.iter().map(|view| view.partition as usize + 1).max().unwrap();
        let mut model = Model::new(settings, partitions);
        let mut offsets = vec![0; partitions];
        let mut outcome = Self::default();
        for view in views {
            let partition = view.partition as usize;
            let group = if by_site { view.site.clone() } else { String::new() };
            let view = model::View { time: view.time, url: view.url.clone(), group, visitor: None };
            if model.push(partition, &view).iter().any(|output| matches!(output, Output::Late { .. })) {
                outcome.late.insert((partition as i64, offsets[partition]));
            }
            offsets[partition] += 1;
        }
        for ((end, group), Table { views, pages, top, .. }) in model.closed_by(model.watermark()) {
            let top = top.into_iter().map(|entry| (entry.url, entry.views)).collect();
            outcome.rankings.insert((group, rfc3339(end)), LastRanking { views, pages, top });
        }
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

fn last_rankings(rankings: &[Value]) -> BTreeMap<WindowId, LastRanking> {
    let mut revisions = BTreeMap::new();
    let mut last = BTreeMap::new();
    for ranking in rankings.iter().filter(|ranking| ranking["status"] != "early") {
        let revision = revisions.entry(window(ranking)).or_insert(0);
        assert_eq!(ranking["revision"], *revision, "revisions must be gapless: {ranking}");
        assert_eq!(ranking.get("incomplete"), None, "{ranking}");
        *revision += 1;
        let (views, pages) = (number(&ranking["views"]), number(&ranking["pages"]));
        last.insert(window(ranking), LastRanking { views, pages, top: top(ranking) });
    }
    last
}

/// A page's count in a window must grow with each update, and the last counts add up to the ranking's.
fn check_updates(updates: &[Value], rankings: &BTreeMap<WindowId, LastRanking>) {
    let mut windows: BTreeMap<WindowId, BTreeMap<&str, u64>> = BTreeMap::new();
    for update in updates {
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
