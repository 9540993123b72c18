//! What must hold of every committed transaction, and of them all in the end.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::cluster::{Cluster, Log, Place};
use super::scenario::{Arrival, Kind, ListSpec, Scenario};
use super::undisturbed::{HISTORY, Undisturbed};
use crate::engine::tests::model::{self, Model, Output};
use crate::engine::{Link, Span, Timestamp};
use crate::mark::mark;
use crate::service::{Committed, Deployment, Plan, StartFrom, Transaction};
use crate::stored::checkpoint::RankerCheckpoint;
use crate::stored::journal::Entry;
use crate::stored::{self, Decision};

/// An input record's topic, partition and offset.
type Source = (String, u32, i64);

pub struct Audit<'a> {
    scenario: &'a Scenario,
    pub input: BTreeMap<Place, BTreeMap<i64, &'a Arrival>>,
    lists: Vec<ListAudit>,
    /// By log of partials.
    rankers: BTreeMap<Place, Undisturbed>,
    /// Likewise, the window's end and the group of the last record of history.
    last_kept: BTreeMap<Place, (String, String)>,
    rejected: BTreeSet<Source>,
    /// Where the first list began in each partition. Unreadable records are reported from there on.
    first_read: BTreeMap<Place, i64>,
    late_keys: BTreeMap<Vec<u8>, Vec<u8>>,
    /// The common cursors' offsets were lost, so unreadable records may be reported twice or not at all.
    pub offsets_expired: bool,
}

#[derive(Default)]
struct ListAudit {
    /// The Kafka timestamp that it must start from, unless it starts at the earliest records.
    since: Option<Timestamp>,
    /// The offsets that its partials cover.
    counted: BTreeMap<Place, std::ops::Range<i64>>,
    late: BTreeSet<Source>,
    /// By the window's end and the group.
    rankings: BTreeMap<(String, String), Vec<Value>>,
    /// Likewise.
    history: BTreeMap<(String, String), Value>,
    dropped_views: u64,
}

impl ListAudit {
    fn keep(&mut self, record: &[u8], last: &mut (String, String)) {
        let ranking: Value = serde_json::from_slice(record).unwrap();
        let key = (text(&ranking["window_end"]), text(&ranking["group"]));
        assert!(std::mem::replace(last, key.clone()) < key, "history must ascend: {ranking}");
        assert!(self.history.insert(key, ranking).is_none(), "two rankers have kept {last:?}");
        mark!("history is kept");
    }
}

impl<'a> Audit<'a> {
    pub fn new(scenario: &'a Scenario) -> Self {
        let lists = scenario.lists.iter().map(|_| ListAudit::default()).collect();
        let (input, rankers, last_kept, rejected, first_read, late_keys) = Default::default();
        Self {
            scenario,
            input,
            lists,
            rankers,
            last_kept,
            rejected,
            first_read,
            late_keys,
            offsets_expired: false,
        }
    }

    pub fn reset(&mut self, list: usize) {
        self.lists[list] = ListAudit::default();
        let topic = &self.scenario.plans[1].lists[list].topics.partials;
        self.rankers.retain(|(log, _), _| log != topic);
        self.last_kept.retain(|(log, _), _| log != topic);
        // Its late records will come again, under the same keys.
        self.late_keys.clear();
    }

    pub fn has_counted_all(&self, cluster: &Cluster) -> bool {
        let is_counted = |list: &ListAudit, place: &Place| {
            let end = cluster.topics[&place.0][place.1 as usize].retained.end;
            // A list may begin at the end, while unreadable records before it are still to be reported.
            list.counted.get(place).is_some_and(|counted| counted.end == end)
                && cluster.offsets.get(place).is_some_and(|committed| committed.offset == end)
        };
        self.lists.iter().all(|list| self.input.keys().all(|place| is_counted(list, place)))
    }

    /// Call before the cluster takes it. `began` is when its session did.
    pub fn check(
        &mut self,
        deployment: &Deployment<'_>,
        began: Timestamp,
        transaction: &Transaction<'_>,
        cluster: &Cluster,
    ) {
        let first = transaction.offsets.first().expect("a transaction without offsets is not fenced");
        for (to, key, value) in transaction.records().filter(|(to, ..)| to.topic == "g.late") {
            let before = self.late_keys.insert(key.to_vec(), value.to_vec());
            assert!(
                before.is_none_or(|before| before == value),
                "compacting {} would lose a record",
                to.topic
            );
        }
        match self.list_of(&first.topic) {
            // Such a position has no copy, and may be forgotten. The next transaction answers for it.
            Some(_) if transaction.is_empty() => {}
            Some(list) => {
                if first.partition == 0 && !self.rankers.contains_key(&(first.topic.clone(), 0)) {
                    self.lists[list].since = self.scenario.lists[list].since(deployment.is_new, began);
                }
                self.check_ranker(deployment.plan, list, first, transaction, cluster);
            }
            None => self.check_counter(transaction, cluster),
        }
    }

    fn list_of(&self, partials: &str) -> Option<usize> {
        self.scenario.plans[1].lists.iter().position(|list| list.topics.partials == partials)
    }

    /// Partials follow one another, and each view among their offsets is in them or in the late topic.
    fn check_counter(&mut self, transaction: &Transaction<'_>, cluster: &Cluster) {
        for committed in &transaction.offsets {
            let before = cluster.offsets.get(&(committed.topic.clone(), committed.partition));
            assert!(before.is_none_or(|before| before.offset <= committed.offset), "an offset went back");
        }
        let mut unaccounted = vec![0_i64; self.lists.len()];
        for (to, _, value) in transaction.records() {
            let Some(list) = self.list_of(to.topic) else {
                let record: Value = serde_json::from_slice(value).unwrap();
                let at = &record["source"];
                let source =
                    (text(&at["topic"]), number(&at["partition"]) as u32, number(&at["offset"]) as i64);
                if record["type"] == "rejected" {
                    assert!(self.rejected.insert(source) || self.offsets_expired, "{record} twice");
                    continue;
                }
                for name in record["lists"].as_array().unwrap() {
                    let list = self.scenario.lists.iter().position(|list| name == list.name).unwrap();
                    assert!(self.lists[list].late.insert(source.clone()), "{record} twice");
                    let arrival = &self.input[&(source.0.clone(), source.1)][&source.2];
                    unaccounted[list] -= self.scenario.lists[list].groups_of(arrival);
                }
                continue;
            };
            let partial = stored::partial::read(value).unwrap();
            unaccounted[list] -= partial.views() as i64 + i64::from(partial.copies);
            if to.partition == Some(0) && partial.header.link != Link::Continues {
                let (place, offsets) =
                    ((partial.header.topic, partial.header.partition), partial.header.offsets);
                let arrivals = self.input[&place].range(offsets.clone());
                let spec = &self.scenario.lists[list];
                let taken = arrivals.filter(|(_, arrival)| spec.takes(arrival));
                unaccounted[list] += taken.map(|(_, arrival)| spec.groups_of(arrival)).sum::<i64>();
                if !self.lists[list].counted.contains_key(&place) && self.scenario.kind != Kind::Wild {
                    let log = &cluster.topics[&place.0][place.1 as usize];
                    spec.check_start(self.lists[list].since, offsets.start, log);
                }
                self.first_read.entry(place.clone()).or_insert(offsets.start);
                let counted = self.lists[list].counted.entry(place).or_insert(offsets.start..offsets.start);
                assert_eq!(
                    std::mem::replace(&mut counted.end, offsets.end),
                    offsets.start,
                    "a hole or an overlap"
                );
            }
        }
        assert!(unaccounted.iter().all(|&views| views == 0), "views unaccounted for: {unaccounted:?}");
    }

    /// The results are exactly those of the undisturbed ranker between the last position and this one.
    fn check_ranker(
        &mut self,
        plan: &Plan,
        list: usize,
        committed: &Committed,
        transaction: &Transaction<'_>,
        cluster: &Cluster,
    ) {
        let (place, all) = ((committed.topic.clone(), committed.partition), &self.scenario.plans[1]);
        self.rankers.entry(place.clone()).or_insert_with(|| {
            let engine = &plan.lists.iter().find(|own| own.name == all.lists[list].name).unwrap().engine;
            Undisturbed::new(engine, list, all.json_writer())
        });
        let (undisturbed, mut results) = (self.rankers.get_mut(&place).unwrap(), Vec::new());
        let mut decisions = BTreeMap::<_, Vec<u8>>::new();
        for (to, _, value) in transaction.records() {
            if to.topic == all.lists[list].topics.history {
                assert_eq!(to.partition, Some(committed.partition));
                self.lists[list].keep(value, self.last_kept.entry(place.clone()).or_default());
                results.push(format!("{HISTORY}{}", std::str::from_utf8(value).unwrap()));
            } else if to.topic != all.lists[list].topics.snapshots {
                results.push(String::from_utf8(value.to_vec()).unwrap());
            } else if let Entry::Decision { partials_offset, epoch, bytes } = Entry::read(value).unwrap() {
                decisions.entry((partials_offset, epoch)).or_default().extend(bytes);
            }
        }
        let read = |((offset, epoch), bytes): (_, Vec<u8>)| (offset, epoch, Decision::read(&bytes).unwrap());
        undisturbed.decisions.extend(decisions.into_iter().map(read));
        let position = (committed.offset, RankerCheckpoint::read(&committed.metadata, None).unwrap().sent);
        let mut expected = undisturbed.results_up_to(position, &cluster.topics[&place.0][place.1 as usize]);
        // The order of one cause's updates is free.
        let is_update = |result: &str| result.starts_with(r#"{"type":"update""#);
        for results in [&mut results, &mut expected] {
            results.chunk_by_mut(|a, b| is_update(a) && is_update(b)).for_each(<[_]>::sort);
        }
        assert!(results == expected, "{results:#?} is not {expected:#?}");

        for result in results.into_iter().filter(|result| !is_update(result) && !result.starts_with(HISTORY))
        {
            let (result, list): (Value, _) = (serde_json::from_str(&result).unwrap(), &mut self.lists[list]);
            if result["estimated"] == true {
                mark!("visitors are estimated");
            }
            if result["type"] == "late" {
                list.dropped_views += number(&result["views"]);
                match text(&result["reason"]).as_str() {
                    "page_limit" => mark!("pages are evicted"),
                    "group_limit" => mark!("a group is evicted"),
                    "memory_limit" => mark!("the memory is full"),
                    "window_closed" => mark!("summed views find their windows closed"),
                    _ => {}
                }
            } else if result["status"] == "early" {
                mark!("the clock causes a ranking");
            } else {
                list.rankings
                    .entry((text(&result["window_end"]), text(&result["group"])))
                    .or_default()
                    .push(result);
            }
        }
    }

    /// All input has been counted and ranked.
    pub fn check_end(&self) {
        for (spec, list) in self.scenario.lists.iter().zip(&self.lists) {
            for (window, rankings) in &list.rankings {
                let revisions = rankings.iter().map(|ranking| number(&ranking["revision"]));
                assert!(revisions.eq(0..rankings.len() as u64), "{window:?} of {}: {rankings:#?}", spec.name);
            }
            if self.scenario.kind != Kind::Wild {
                self.compare_with_model(spec, list);
            }
        }
        for (place, arrivals) in
            self.input.iter().filter(|_| !self.offsets_expired && self.scenario.kind != Kind::Wild)
        {
            for (&offset, arrival) in arrivals.range(self.first_read[place]..) {
                let is_rejected = self.rejected.contains(&(place.0.clone(), place.1, offset));
                assert_eq!(is_rejected, arrival.view.is_none(), "offset {offset} of {place:?}");
            }
        }
    }

    fn compare_with_model(&self, spec: &ListSpec, list: &ListAudit) {
        const NOT_TAKEN: &str = "not taken";
        let (mut model, mut late) = (Model::new(spec.model.clone(), self.input.len()), BTreeSet::new());
        let mut views = Vec::new();
        for (index, (place, arrivals)) in self.input.iter().enumerate() {
            let first = list.counted[place].start;
            views.extend(arrivals.range(first..).map(|(&offset, arrival)| (offset, index, place, arrival)));
        }
        views.sort_by_key(|&(offset, ..)| offset);
        for (offset, index, place, arrival) in views {
            let Some((mut view, _)) = arrival.view.clone() else { continue };
            view.visitor.take_if(|_| !spec.has_visitors);
            view.group.retain(|_| spec.is_grouped);
            view.more_groups.retain(|_| spec.is_grouped && spec.takes(arrival));
            // A view that the list does not take still moves its watermark.
            view.group = if spec.takes(arrival) { view.group } else { NOT_TAKEN.into() };
            if matches!(model.push(index, &view)[..], [Output::Late { .. }, ..]) && spec.takes(arrival) {
                late.insert((place.0.clone(), place.1, offset));
            }
        }
        assert_eq!(list.late, late, "the late records of {}", spec.name);
        assert_eq!(list.dropped_views, 0, "{} reached a limit", spec.name);
        // Every window began before any start that is a time.
        for ranking in list.rankings.values().flatten().chain(list.history.values()) {
            assert_eq!(ranking["incomplete"] == true, list.since.is_some(), "{ranking}");
        }

        let time = |millis| Timestamp(millis).to_string();
        let closed = model.closed_by(model.watermark());
        let closed = closed.iter().filter(|((_, group), _)| group != NOT_TAKEN);
        let is_kept = |end: i64| spec.model.has_history && end % 60_000 < spec.length_and_slide().1;
        let kept = closed.clone().filter(|((end, _), _)| is_kept(*end));
        let kept = BTreeMap::from_iter(
            kept.map(|((end, group), table)| ((time(*end), group.clone()), summary(table))),
        );
        let expected: BTreeMap<_, _> =
            closed.map(|((end, group), table)| ((time(*end), group.clone()), summary(table))).collect();
        let closed_until = time(model.watermark() - spec.model.lateness.max(1));
        let ranked =
            list.rankings.iter().filter(|((end, _), _)| *end <= closed_until && closed_until != "none");
        let ranked: BTreeMap<_, _> =
            ranked.map(|(key, all)| (key.clone(), ranked_summary(all.last().unwrap()))).collect();
        assert_eq!(ranked, expected, "the closed windows of {}", spec.name);
        let history = list.history.iter().filter(|((end, _), _)| *end <= closed_until);
        let history =
            BTreeMap::from_iter(history.map(|(key, ranking)| (key.clone(), ranked_summary(ranking))));
        assert_eq!(history, kept, "the history of {}", spec.name);
    }
}

/// Views, pages and visitors, and each of the top's URL, views and visitors.
type Summary = ([u64; 3], Vec<(String, u64, u64)>);

fn summary(table: &model::Table) -> Summary {
    let top = table.top.iter().map(|entry| (entry.url.clone(), entry.views, entry.visitors));
    ([table.views, table.pages, table.visitors], top.collect())
}

fn ranked_summary(ranking: &Value) -> Summary {
    let entry = |entry: &Value| (text(&entry["url"]), number(&entry["views"]), number(&entry["visitors"]));
    let top = ranking["top"].as_array().unwrap().iter().map(entry);
    (["views", "pages", "visitors"].map(|field| number(&ranking[field])), top.collect())
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

impl ListSpec {
    /// By default an added list goes just far enough back to fill the window on screen, and the one that
    /// growth compares it with.
    fn since(&self, is_deployment_new: bool, began: Timestamp) -> Option<Timestamp> {
        let (length, slide) = self.length_and_slide();
        let needed = Span(self.model.delay + length * if self.model.rank_by == "growth" { 2 } else { 1 });
        match self.start_from {
            Some(StartFrom::Time(time)) => Some(time),
            None if !is_deployment_new => Some((began - needed).floor(Span(slide))),
            _ => None,
        }
    }

    fn check_start(&self, since: Option<Timestamp>, start: i64, input: &Log) {
        let wanted = since.map_or(0, |since| input.offset_at(since));
        assert!(start <= wanted, "{} starts at {start}, after {wanted}", self.name);
        // A start that is set may lie beyond what the partition held when the list began.
        if self.start_from.is_none() {
            let needless = input.records.range(start..wanted).next();
            assert_eq!(needless, None, "{} starts at {start}, before {wanted}", self.name);
            if 0 < start && start < input.retained.end {
                mark!("an added list starts by default amid the input");
            }
        }
    }

    fn groups_of(&self, arrival: &Arrival) -> i64 {
        1 + arrival
            .view
            .iter()
            .filter(|_| self.is_grouped)
            .map(|(view, _)| view.more_groups.len() as i64)
            .sum::<i64>()
    }

    fn takes(&self, arrival: &Arrival) -> bool {
        arrival.view.as_ref().is_some_and(|&(_, is_marked)| is_marked || !self.is_choosy)
    }
}
