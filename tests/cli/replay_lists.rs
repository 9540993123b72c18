//! Several lists in one pass of `replay`.

#[expect(dead_code, reason = "the engine's and the broker's tests use the rest")]
#[path = "../support/model.rs"]
mod model;

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::{Value, json};

use self::model::{Model, Output};
use crate::program::hotpages;
use crate::views;

/// In the model, the group of the records that only move a list's watermark.
const NOT_TAKEN: &str = "not taken";

/// Settings as a configuration file spells them. Durations are in seconds.
#[derive(Debug)]
struct List {
    window: i64,
    slide: i64,
    lateness: i64,
    top: usize,
    rankings: &'static str,
    updates: &'static str,
    rank_by: &'static str,
    /// Fields of the records.
    group_by: Vec<&'static str>,
    key: Option<&'static str>,
    has_visitors: bool,
    has_sum: bool,
    has_label: bool,
    only_country: Option<&'static str>,
}

fn one_of<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn thousandths(number: &Value) -> u64 {
    (number.as_f64().unwrap_or_default() * 1000.0).round() as u64
}

impl List {
    fn random(rng: &mut Rng) -> Self {
        let (slide, rank_by) = (
            rng.i64(1..=7),
            one_of(rng, &["views", "views", "visitors", "growth", "growth of visitors", "sum"]),
        );
        Self {
            window: slide * rng.i64(1..=4) + if rank_by.starts_with("growth") { 0 } else { rng.i64(0..2) },
            slide,
            lateness: one_of(rng, &[0, 3, 20]),
            top: rng.usize(1..=5),
            rankings: one_of(rng, &["all", "final", "all,final", "latest,final"]),
            updates: one_of(rng, &["all", "changed", "corrections", "off"]),
            rank_by,
            group_by: one_of(
                rng,
                &[&[][..], &[], &["shop"], &["shop", "country"], &["tags"], &["shop", "tags"]],
            )
            .to_vec(),
            key: one_of(rng, &[None, None, Some("term"), Some("tags")]),
            has_visitors: rank_by.ends_with("visitors") || rng.bool(),
            has_sum: rank_by == "sum" || rng.bool(),
            has_label: rng.bool(),
            only_country: one_of(rng, &[None, None, Some("DE")]),
        }
    }

    fn settings(&self) -> Value {
        let seconds = |seconds| format!("{seconds}s");
        let mut settings = json!({
            "window": seconds(self.window), "slide": seconds(self.slide), "lateness": seconds(self.lateness),
            "top": self.top, "rankings": self.rankings, "updates": self.updates, "rank-by": self.rank_by.split(' ').next(),
            "growth-of": self.rank_by.strip_prefix("growth of "),
            "group-by": (!self.group_by.is_empty()).then(|| self.group_by.join(",")),
            "key": self.key,
            "visitor-field": self.has_visitors.then_some("user"),
            "sum-field": self.has_sum.then_some("seconds"),
            "label": self.has_label.then_some("title=title"),
            "where": self.only_country.map(|country| format!("country={country}")),
        });
        settings.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        settings
    }

    fn view(&self, record: &Value) -> model::View {
        let values = |field: &str| {
            let items = record[field]
                .as_array()
                .filter(|it| !it.is_empty())
                .cloned()
                .unwrap_or(vec![record[field].clone()]);
            Vec::from_iter(BTreeSet::from_iter(
                items.iter().map(|item| item.as_str().unwrap_or_default().to_owned()),
            ))
        };
        let (mut urls, mut groups) = (values(self.key.unwrap_or("url")), vec![Vec::new()]);
        for field in &self.group_by {
            let values = values(field);
            groups = groups
                .iter()
                .flat_map(|parts| values.iter().map(|it| [&parts[..], std::slice::from_ref(it)].concat()))
                .collect();
        }
        let is_taken =
            !urls[0].is_empty() && self.only_country.is_none_or(|country| record["country"] == country);
        let mut groups = if is_taken {
            groups.iter().map(|parts| parts.join("/")).collect()
        } else {
            vec![NOT_TAKEN.to_owned()]
        };
        model::View {
            time: record["timestamp"].as_i64().unwrap(),
            url: urls.remove(0),
            more_urls: urls,
            group: groups.remove(0),
            more_groups: groups,
            id: None,
            visitor: record["user"].as_u64().filter(|_| self.has_visitors),
            sum: if self.has_sum { thousandths(&record["seconds"]) } else { 0 },
            label: "",
        }
    }

    fn modelled(&self, files: &[Vec<Value>]) -> Outcome {
        let mut settings = model::Settings::sliding(self.window * 1000, self.slide * 1000);
        (settings.lateness, settings.top) = (self.lateness * 1000, self.top);
        (settings.rank_by, settings.updates, settings.rankings) = (self.rank_by, "off", "final");
        let (mut model, mut outcome) = (Model::new(settings, files.len()), Outcome::default());
        for (file, records) in files.iter().enumerate() {
            for (line, view) in (1..).zip(records.iter().map(|record| self.view(record))) {
                let is_late =
                    model.push(file, &view).iter().any(|output| matches!(output, Output::Late { .. }));
                outcome
                    .late
                    .extend((is_late && view.group != NOT_TAKEN).then(|| (format!("logs/{file}"), line)));
            }
        }
        model.finish();
        outcome.windows = model.closed_by(model.watermark());
        outcome.windows.retain(|(_, group), _| group != NOT_TAKEN);
        outcome
    }
}

/// What depends on the input alone: each window's last ranking, and where the late records are.
#[derive(Debug, Default, PartialEq)]
struct Outcome {
    windows: BTreeMap<model::Key, model::Table>,
    late: BTreeSet<(String, u64)>,
}

impl Outcome {
    fn of(results: &[Value], subject: &str) -> Self {
        let number = |value: &Value| value.as_u64().unwrap_or_default();
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let entry = |entry: &Value| model::Entry {
            url: text(&entry[subject]),
            views: number(&entry["views"]),
            visitors: number(&entry["visitors"]),
            sum: thousandths(&entry["sum"]),
            previous_views: number(&entry["previous_views"]),
            previous_visitors: number(&entry["previous_visitors"]),
        };
        let mut outcome = Self::default();
        for result in results {
            if result["type"] == "late" {
                outcome.late.insert((text(&result["source"]["file"]), number(&result["source"]["line"])));
            } else if result["type"] == "ranking" {
                let end = chrono::DateTime::parse_from_rfc3339(&text(&result["window_end"])).unwrap();
                let table = model::Table {
                    views: number(&result["views"]),
                    pages: number(&result["pages"]),
                    visitors: number(&result["visitors"]),
                    sum: thousandths(&result["sum"]),
                    top: result["top"].as_array().unwrap().iter().map(entry).collect(),
                };
                outcome.windows.insert((end.timestamp_millis(), text(&result["group"])), table);
            }
        }
        outcome
    }
}

fn random_file(rng: &mut Rng) -> Vec<Value> {
    let mut now = 1_704_067_200_000 + rng.i64(0..30_000);
    let record = |_| {
        now += rng.i64(0..900);
        let (page, behind) = (rng.u32(..6), one_of(rng, &[0, 0, 0, 0, 1500, 8000, 60_000]));
        let mut record = json!({"timestamp": now - behind, "url": format!("/{page}"), "user": rng.u64(..9)});
        for (field, values) in
            [("shop", ["a", "b"]), ("country", ["DE", "FR"]), ("term", ["x", "y"]), ("title", ["T", "U"])]
        {
            if rng.u32(..5) > 0 {
                record[field] = json!(one_of(rng, &values));
            }
        }
        record["tags"] = json!(Vec::from_iter((0..rng.usize(..4)).map(|_| one_of(rng, &["p", "q", "r"]))));
        record["seconds"] = json!(f64::from(rng.u32(..5000)) / 1000.0);
        record
    };
    (0..150).map(record).collect()
}

fn replay(settings: &Value, files: &[Vec<Value>]) -> Vec<Value> {
    let program = hotpages("replay logs --config c.yaml --output json").file("c.yaml", settings.to_string());
    let program = files.iter().enumerate().fold(program, |program, (file, records)| {
        program.file(
            &format!("logs/{file}"),
            records.iter().map(|record| format!("{record}\n")).collect::<String>(),
        )
    });
    program.exits(0).json()
}

/// Without what a late record takes from the first of its lists.
fn without_names(mut result: Value) -> Value {
    let names: &[_] = if result["type"] == "late" { &["lists", "url", "key", "group"] } else { &["list"] };
    names.iter().for_each(|name| _ = result.as_object_mut().unwrap().remove(*name));
    result
}

#[test]
fn each_list_equals_the_model_and_a_run_of_that_list_alone() {
    let mut late_for_some = 0;
    for seed in 0..25 {
        let rng = &mut Rng::with_seed(seed);
        let lists: Vec<_> =
            (0..rng.usize(2..=5)).map(|index| (format!("list-{index}"), List::random(rng))).collect();
        let files: Vec<_> = (0..rng.usize(1..=3)).map(|_| random_file(rng)).collect();
        let named: BTreeMap<_, _> = lists.iter().map(|(name, list)| (name, list.settings())).collect();
        let together = replay(&json!({"lists": named}), &files);

        let late: Vec<_> = together.iter().filter(|result| result["type"] == "late").collect();
        assert_eq!(BTreeSet::from_iter(late.iter().map(|late| late["source"].to_string())).len(), late.len());
        late_for_some +=
            late.iter().filter(|late| late["lists"].as_array().unwrap().len() < lists.len()).count();
        for (name, list) in &lists {
            let is_own = |result: &&Value| {
                result["list"] == *name
                    || result["lists"].as_array().is_some_and(|lists| lists.contains(&json!(name)))
            };
            let own: Vec<_> = together.iter().filter(is_own).cloned().map(without_names).collect();
            let subject = if list.key.is_some() { "key" } else { "url" };
            assert_eq!(Outcome::of(&own, subject), list.modelled(&files), "seed {seed}, {list:?}");
            // At the top level, a condition would also decide which records move the watermark.
            let is_named = list.only_country.is_some();
            let alone = replay(
                &if is_named { json!({"lists": {name: list.settings()}}) } else { list.settings() },
                &files,
            );
            assert!(
                alone
                    .iter()
                    .all(|result| (result["list"].is_null() && result["lists"].is_null()) != is_named)
            );
            assert_eq!(own.len(), alone.len(), "seed {seed}, {list:?}");
            for (own, alone) in own.into_iter().zip(alone) {
                assert_eq!(own, without_names(alone), "seed {seed}, {list:?}");
            }
        }
    }
    assert!(late_for_some > 100);
}

const LISTS: &str = "\
window: 10s
slide: 10s
delay: 0s
lateness: 0s
updates: off
lists:
  pages: {label: title=title}
  terms: {key: term, sum-field: hits, rank-by: sum, lateness: 1m}
  nothing: {where: term=none, group-by: typo}
";

fn pages_and_searches() -> String {
    let search = |second: i64, hits: f64| {
        format!("{}\n", json!({"timestamp": 1_704_067_200 + second, "term": "comet", "hits": hits}))
    };
    let titled = json!({"timestamp": 1_704_067_200, "url": "/a", "title": "A\u{1b} story"});
    let both = json!({"timestamp": 1_704_067_203, "url": "/b", "term": "moon"});
    format!(
        "{titled}\n{}{}{both}\n{}{{\"timestamp\":1704067213}}\n",
        search(1, 1200.25),
        search(12, 1.0),
        views(&[(4, "/c")])
    )
}

#[test]
fn text_and_the_summary_name_the_lists() {
    let finished =
        hotpages("replay - --config c.yaml").file("c.yaml", LISTS).input(pages_and_searches()).exits(0);
    finished.prints(&[
        "pages: 2024-01-01 00:00:00 to 00:00:10 UTC 1 view, 1 page\n # views page\n 1 1 /a title: A\\u{1b} story\n",
        "late pages: line 4: /b at 2024-01-01 00:00:03",
        "terms: 2024-01-01 00:00:00 to 00:00:10 UTC 1 view, 1 key, sum 1,200.25\n # views sum key\n 1 1 1,200.25 comet\n",
        "rejected pages: line 6: malformed, no URL",
    ]);
    finished.says(&[
        "Read 6 records",
        "on time 3 ",
        "corrected 1 ",
        "late 1 ",
        "malformed 1\n",
        "List pages: 1 view counted, 2 late, 1 ranking.\n",
        "List terms: 3 views counted, 0 late, 3 rankings.\n",
        "warning: list nothing counts nothing",
    ]);
    assert_eq!(finished.stdout.matches("rejected").count(), 1, "a search is no page view that lacks its URL");
}

#[test]
fn a_field_that_no_record_has_gets_a_warning() {
    let finished = hotpages("replay - --group-by typo").input(views(&[(0, "/a")])).exits(0);
    assert!(
        finished.stderr.lines().any(|line| line.starts_with("warning: ") && line.contains("typo")),
        "{finished:?}"
    );
}

#[test]
fn a_lists_views_include_the_copies_that_it_then_drops() {
    let view = "{\"timestamp\":1704067200,\"url\":\"/a\",\"id\":\"x1\"}\n";
    let finished = hotpages("replay - --dedupe-field id --config c.yaml")
        .file("c.yaml", "lists: {a: {}}")
        .input(view.repeat(3))
        .exits(0);
    finished.says(&["on time 3 ", "List a: 3 views counted", "Dropped 2 views as duplicate"]);
}
