//! What a reader of the output topics must end up with, whichever build wrote each record.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::list::{List, NOT_TAKEN, labels};
use crate::support::model::{self, Model, Output};
use crate::support::{Record, Results, View, rfc3339};

/// The window's end and the group.
type Window = (String, String);

/// An input record's topic, partition and offset.
type Source = (String, i64, i64);

/// What the state that was left behind excuses.
#[derive(Clone, Copy)]
pub struct Excuses {
    /// The position lay within a partial, whose results may come again.
    pub one_repeat: bool,
    /// In a list with a limit, a window that starts by this time may say `incomplete`.
    pub limited_until: i64,
}

/// Every window that has fired must have closed.
pub fn assert_right(list: &List, results: &Results, views: &[View], excuses: Excuses) {
    println!("comparing list {} with the model", list.name);
    let results = results.of_list(list.name);
    let (tables, late) = modelled(list, views, &results.input_topics);
    let is_limited = !list.limit.is_empty();
    let may_lack_views =
        |ranking: &Value| is_limited && text(&ranking["window_start"]) <= rfc3339(excuses.limited_until);
    let rankings = by_subject(&results.rankings);
    // Evictions cause revisions, and another engine need not evict as the released one did.
    for rankings in rankings.iter().filter(|rankings| !may_lack_views(rankings[0])) {
        let revisions = assert_ascending(rankings, "revision", excuses);
        let is_gapless = revisions[0] == 0 && revisions.windows(2).all(|pair| pair[1] <= pair[0] + 1);
        assert!(is_gapless, "the revisions {revisions:?} have a gap: {}", rankings[0]);
    }
    let mut rankings = BTreeMap::from_iter(rankings.iter().map(|all| (window(all[0]), all[all.len() - 1])));

    assert!(!tables.is_empty(), "no window has closed");
    for (window, table) in &tables {
        match rankings.remove(window) {
            Some(ranking) if ranking["incomplete"] == true => {
                assert!(may_lack_views(ranking), "needlessly incomplete: {ranking}");
                assert!(
                    number(&ranking["views"]) <= table.views,
                    "more than {} views: {ranking}",
                    table.views
                );
            }
            Some(ranking) => assert_ranks(list, ranking, table),
            // A group that was evicted before its window ended has no ranking of it.
            None => assert!(
                list.limit.contains("max-groups") && window.0 <= rfc3339(excuses.limited_until + 20_000),
                "{window:?} has no ranking"
            ),
        }
    }
    assert_eq!(rankings.first_key_value(), None, "a ranking of a window without views");

    if list.setting("updates").is_none_or(|updates| updates == "all") {
        assert_updates_add_up(&results.updates, &tables, excuses);
    }
    let is_evicted = |record: &&Value| is_limited && record["reason"] != "window_closed";
    let reported = results.late.iter().map(|record| &record.json).filter(|record| !is_evicted(record));
    let mut reported = Vec::from_iter(reported.map(|record| {
        let at = &record["source"];
        assert!(record["type"] == "late" && at["offset"].is_i64(), "{record}");
        (text(&at["topic"]), number(&at["partition"]) as i64, number(&at["offset"]) as i64)
    }));
    reported.sort();
    assert_eq!(reported, Vec::from_iter(late), "the late records");
}

fn modelled(
    list: &List,
    views: &[View],
    topics: &[String],
) -> (BTreeMap<Window, model::Table>, BTreeSet<Source>) {
    let partitions = Vec::from_iter(BTreeSet::from_iter(views.iter().map(|it| (it.topic, it.partition))));
    let mut model = Model::new(list.model_settings(views), partitions.len());
    let (mut offsets, mut late) = (vec![0; partitions.len()], BTreeSet::new());
    for view in views {
        let index = partitions.binary_search(&(view.topic, view.partition)).unwrap();
        let counted = list.model_view(view);
        if matches!(model.push(index, &counted)[..], [Output::Late { .. }, ..]) && counted.group != NOT_TAKEN
        {
            late.insert((topics[view.topic].clone(), view.partition.into(), offsets[index]));
        }
        offsets[index] += 1;
    }
    let closed = model.closed_by(model.watermark()).into_iter().filter(|((_, group), _)| group != NOT_TAKEN);
    (closed.map(|((end, group), table)| ((rfc3339(end), group), table)).collect(), late)
}

/// The records about each window, or each page in a window, in the order of their topic.
fn by_subject(records: &[Record]) -> Vec<Vec<&Value>> {
    let mut subjects = BTreeMap::<_, Vec<_>>::new();
    for Record { json, .. } in records.iter().filter(|record| record.json["status"] != "early") {
        subjects.entry((window(json), name(json))).or_default().push(json);
    }
    subjects.into_values().collect()
}

/// Returns the field's values.
fn assert_ascending(records: &[&Value], field: &str, excuses: Excuses) -> Vec<u64> {
    let values = Vec::from_iter(records.iter().map(|record| number(&record[field])));
    let repeats = values.windows(2).filter(|pair| pair[1] <= pair[0]).count();
    assert!(repeats <= excuses.one_repeat.into(), "a repeat in {field} {values:?}: {}", records[0]);
    values
}

fn assert_ranks(list: &List, ranking: &Value, table: &model::Table) {
    let thousandths = |sum: &Value| (sum.as_f64().unwrap_or_default() * 1000.0).round() as u64;
    let entries = ranking["top"].as_array().unwrap();
    let entry = |entry: &Value| model::Entry {
        url: name(entry),
        views: number(&entry["views"]),
        visitors: number(&entry["visitors"]),
        sum: thousandths(&entry["sum"]),
        previous_views: number(&entry["previous_views"]),
        previous_visitors: 0,
    };
    let [views, pages, visitors] = ["views", "pages", "visitors"].map(|field| number(&ranking[field]));
    let (sum, top) = (thousandths(&ranking["sum"]), entries.iter().map(entry).collect());
    assert_eq!(&model::Table { views, pages, visitors, sum, top }, table, "{:?}", window(ranking));

    if list.setting("rankings").is_some_and(|rankings| rankings.ends_with("final")) {
        assert_eq!(ranking["status"], "final", "{ranking}");
    }
    for entry in entries.iter().filter(|_| list.setting("label").is_some()) {
        assert_eq!(entry["labels"], labels(&name(entry)), "{ranking}");
    }
}

fn assert_updates_add_up(updates: &[Record], tables: &BTreeMap<Window, model::Table>, excuses: Excuses) {
    let mut totals = BTreeMap::<_, (u64, u64)>::new();
    for updates in by_subject(updates) {
        let last = assert_ascending(&updates, "views", excuses).pop().unwrap();
        let (views, pages) = totals.entry(window(updates[0])).or_default();
        (*views, *pages) = (*views + last, *pages + 1);
    }
    for (window, table) in tables {
        assert_eq!(totals.remove(window), Some((table.views, table.pages)), "the updates of {window:?}");
    }
    assert_eq!(totals.first_key_value(), None, "updates of a window without views");
}

fn window(result: &Value) -> Window {
    (text(&result["window_end"]), text(&result["group"]))
}

/// Empty for a ranking.
fn name(page: &Value) -> String {
    text(&page["url"]) + &text(&page["key"])
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}
