//! What must hold of every committed transaction, and of them all in the end.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use serde::Deserialize;
use serde_json::Value;

use super::cluster::{Cluster, Log, Place};
use super::scenario::{Arrival, Kind, ListSpec, Scenario};
use super::undisturbed::{HISTORY, Undisturbed};
use crate::engine::tests::model::{Model, Output, Table};
use crate::engine::{Link, Span, Timestamp};
use crate::mark::mark;
use crate::service::{Committed, Deployment, List, StartFrom, Transaction};
use crate::stored::checkpoint::RankerCheckpoint;
use crate::stored::journal::Entry;
use crate::stored::{self, Decision};

/// An input record's partition and offset.
type Source = (Place, i64);
/// A window's end and a group.
type Window = (String, String);

#[derive(Default)]
pub struct Audit {
    /// In the order of the scenario's.
    pub lists: [ListAudit; 4],
    pub late_keys: BTreeMap<Vec<u8>, Vec<u8>>,
    /// The common cursors' offsets were lost, so unreadable records may be reported twice or not at all.
    pub offsets_expired: bool,
    rejected: BTreeSet<Source>,
    /// Where the first list began in each partition. Unreadable records are reported from there on.
    first_read: BTreeMap<Place, i64>,
}

#[derive(Default)]
pub struct ListAudit {
    /// The offsets that its partials cover.
    pub counted: BTreeMap<Place, Range<i64>>,
    /// The Kafka timestamp that it must start from, unless it starts at the earliest records.
    since: Option<Timestamp>,
    /// Each with the last window in its history.
    rankers: BTreeMap<u32, (Undisturbed, Window)>,
    late: BTreeSet<Source>,
    rankings: BTreeMap<Window, Vec<Value>>,
    history: BTreeMap<Window, Value>,
    dropped_views: u64,
}

impl Audit {
    /// Call before the cluster takes it. `began` is when its session did.
    pub fn check(
        &mut self,
        scenario: &Scenario,
        (deployment, began): (&Deployment<'_>, Timestamp),
        transaction: &Transaction<'_>,
        cluster: &Cluster,
    ) {
        let first = transaction.offsets.first().expect("a transaction without offsets is not fenced");
        for (_, key, value) in transaction.records().filter(|(to, ..)| to.topic == "g.late") {
            let before = self.late_keys.insert(key.to_vec(), value.to_vec());
            assert!(before.is_none_or(|it| it == value), "compacting the late topic would lose a record");
        }
        let Some(index) = list_of(scenario, &first.topic) else {
            return self.check_counter(scenario, transaction, cluster);
        };
        // Without records a position has no copy, and may be forgotten. The next transaction answers for it.
        if !transaction.is_empty() {
            let (list, spec) = (&mut self.lists[index], &scenario.lists[index]);
            let own = deployment.plan.lists.iter().find(|own| own.name == spec.name).unwrap();
            list.rankers.entry(first.partition).or_insert_with(|| {
                list.since =
                    if first.partition == 0 { spec.since(deployment.is_new, began) } else { list.since };
                (Undisturbed::new(&own.engine, index, scenario.plans[1].json_writer()), Window::default())
            });
            list.check_ranker(own, first, transaction, &cluster[&(first.topic.clone(), first.partition)]);
        }
    }

    /// Partials follow one another, and each view among their offsets is in them or in the late topic.
    fn check_counter(&mut self, scenario: &Scenario, transaction: &Transaction<'_>, cluster: &Cluster) {
        for Committed { topic, partition, offset, .. } in &transaction.offsets {
            let before = cluster[&(topic.clone(), *partition)].committed.as_ref();
            assert!(before.is_none_or(|before| before.offset <= *offset), "an offset went back");
        }
        let mut unaccounted = vec![0; scenario.lists.len()];
        for (to, _, value) in transaction.records() {
            let Some(index) = list_of(scenario, to.topic) else {
                let record: Value = serde_json::from_slice(value).unwrap();
                let at = &record["source"];
                let source =
                    ((text(&at["topic"]), number(&at["partition"]) as u32), number(&at["offset"]) as i64);
                if record["type"] == "rejected" {
                    assert!(self.rejected.insert(source) || self.offsets_expired, "{record} twice");
                    continue;
                }
                for name in record["lists"].as_array().unwrap() {
                    let index = scenario.lists.iter().position(|list| name == list.name).unwrap();
                    assert!(self.lists[index].late.insert(source.clone()), "{record} twice");
                    unaccounted[index] -=
                        scenario.lists[index].views(&cluster[&source.0].arrivals[&source.1].0).max(1);
                }
                continue;
            };
            let (list, spec) = (&mut self.lists[index], &scenario.lists[index]);
            let partial = stored::partial::read(value).unwrap();
            unaccounted[index] -= partial.views() as i64 + i64::from(partial.copies);
            if to.partition == Some(0) && partial.header.link != Link::Continues {
                let place = (partial.header.topic, partial.header.partition);
                let offsets = partial.header.offsets;
                let (log, start) = (&cluster[&place], offsets.start);
                if !list.counted.contains_key(&place) && scenario.kind != Kind::Wild {
                    spec.check_start(list.since, start, log);
                }
                self.first_read.entry(place.clone()).or_insert(start);
                let counted = list.counted.entry(place).or_insert(start..start);
                assert_eq!(std::mem::replace(&mut counted.end, offsets.end), start, "a hole or an overlap");
                unaccounted[index] +=
                    log.arrivals.range(offsets).map(|(_, it)| spec.views(&it.0)).sum::<i64>();
            }
        }
        assert!(unaccounted.iter().all(|&views| views == 0), "views unaccounted for: {unaccounted:?}");
    }

    /// All input has been counted and ranked.
    pub fn check_end(&self, scenario: &Scenario, cluster: &Cluster) {
        for (spec, list) in scenario.lists.iter().zip(&self.lists) {
            for (window, rankings) in &list.rankings {
                let revisions = rankings.iter().map(|ranking| number(&ranking["revision"]));
                assert!(revisions.eq(0..rankings.len() as u64), "{window:?} of {}: {rankings:#?}", spec.name);
            }
            if scenario.kind != Kind::Wild {
                list.compare_with_model(spec, cluster);
            }
        }
        for place in scenario.inputs.iter().filter(|_| !self.offsets_expired && scenario.kind != Kind::Wild) {
            for (&offset, (arrival, _)) in cluster[place].arrivals.range(self.first_read[place]..) {
                let source = (place.clone(), offset);
                assert_eq!(self.rejected.contains(&source), arrival.is_none(), "{source:?}");
            }
        }
    }
}

impl ListAudit {
    /// The results are exactly those of the undisturbed ranker between the last position and this one.
    fn check_ranker(&mut self, list: &List, at: &Committed, transaction: &Transaction<'_>, partials: &Log) {
        let (undisturbed, last_kept) = self.rankers.get_mut(&at.partition).unwrap();
        let (mut results, mut decisions) = (Vec::new(), BTreeMap::<_, Vec<u8>>::new());
        for (to, _, value) in transaction.records() {
            if to.topic == list.topics.snapshots {
                if let Entry::Decision { partials_offset, epoch, bytes } = Entry::read(value).unwrap() {
                    decisions.entry((partials_offset, epoch)).or_default().extend(bytes);
                }
                continue;
            }
            let (is_history, json) = (to.topic == list.topics.history, str::from_utf8(value).unwrap());
            results.push(format!("{}{json}", if is_history { HISTORY } else { "" }));
            if is_update(json) {
                continue;
            }
            let result: Value = serde_json::from_str(json).unwrap();
            let window = (text(&result["window_end"]), text(&result["group"]));
            if result["estimated"] == true {
                mark!("visitors are estimated");
            }
            match &*text(&result["reason"]) {
                "page_limit" => mark!("pages are evicted"),
                "group_limit" => mark!("a group is evicted"),
                "memory_limit" => mark!("the memory is full"),
                "window_closed" => mark!("summed views find their windows closed"),
                _ if is_history => {
                    mark!("history is kept");
                    assert_eq!(to.partition, Some(at.partition));
                    let before = std::mem::replace(last_kept, window.clone());
                    assert!(before < window, "history must ascend: {json}");
                    assert!(self.history.insert(window, result).is_none(), "two rankers have kept {json}");
                    continue;
                }
                _ if result["status"] == "early" => mark!("the clock causes a ranking"),
                _ => self.rankings.entry(window).or_default().push(result.clone()),
            }
            self.dropped_views += if result["type"] == "late" { number(&result["views"]) } else { 0 };
        }
        let read = |((offset, epoch), bytes): (_, Vec<u8>)| (offset, epoch, Decision::read(&bytes).unwrap());
        undisturbed.decisions.extend(decisions.into_iter().map(read));
        let sent = RankerCheckpoint::read(&at.metadata, None).unwrap().sent;
        let mut expected = undisturbed.results_up_to((at.offset, sent), partials);
        // The order of one cause's updates is free.
        for results in [&mut results, &mut expected] {
            results.chunk_by_mut(|a, b| is_update(a) && is_update(b)).for_each(<[_]>::sort);
        }
        assert!(results == expected, "{results:#?} is not {expected:#?}");
    }

    fn compare_with_model(&self, spec @ ListSpec { name, .. }: &ListSpec, cluster: &Cluster) {
        const NOT_TAKEN: &str = "not taken";
        let (mut model, mut late) = (Model::new(spec.model.clone(), self.counted.len()), BTreeSet::new());
        let mut all = Vec::new();
        for (index, (place, counted)) in self.counted.iter().enumerate() {
            let arrivals = cluster[place].arrivals.range(counted.start..);
            all.extend(arrivals.map(|(&at, it)| (at, index, place, &it.0)));
        }
        all.sort_by_key(|&(offset, ..)| offset);
        for (offset, index, place, arrival) in all {
            let Some((mut view, _)) = arrival.clone() else { continue };
            let is_taken = spec.views(arrival) > 0;
            view.visitor.take_if(|_| !spec.has_visitors);
            view.group.retain(|_| spec.is_grouped);
            view.more_groups.retain(|_| spec.is_grouped && is_taken);
            // A view that the list does not take still moves its watermark.
            view.group = if is_taken { view.group } else { NOT_TAKEN.into() };
            if matches!(model.push(index, &view)[..], [Output::Late { .. }, ..]) && is_taken {
                late.insert((place.clone(), offset));
            }
        }
        assert_eq!(self.late, late, "the late records of {name}");
        assert_eq!(self.dropped_views, 0, "{name} reached a limit");
        // Every window began before any start that is a time.
        for ranking in self.rankings.values().flatten().chain(self.history.values()) {
            assert_eq!(ranking["incomplete"] == true, self.since.is_some(), "{ranking}");
        }

        let time = |millis| Timestamp(millis).to_string();
        let closed = model.closed_by(model.watermark());
        let until = time(model.watermark() - spec.model.lateness.max(1));
        let modelled = |is_wanted: &dyn Fn(i64) -> bool| -> BTreeMap<_, _> {
            let tables = closed.iter().filter(|((end, group), _)| group != NOT_TAKEN && is_wanted(*end));
            tables.map(|((end, group), table)| ((time(*end), group.clone()), table.clone())).collect()
        };
        let if_closed = |(window, ranking): (&Window, &Value)| {
            (window.0 <= until && until != "none")
                .then(|| (window.clone(), Table::deserialize(ranking).unwrap()))
        };
        let ranked = self.rankings.iter().filter_map(|(window, all)| if_closed((window, all.last()?)));
        assert_eq!(BTreeMap::from_iter(ranked), modelled(&|_| true), "the closed windows of {name}");
        let history = BTreeMap::from_iter(self.history.iter().filter_map(if_closed));
        let kept = modelled(&|end| spec.model.has_history && end % 60_000 < spec.slide);
        assert_eq!(history, kept, "the history of {name}");
    }
}

impl ListSpec {
    /// By default an added list goes just far enough back to fill the window on screen, and the one that
    /// growth compares it with.
    fn since(&self, is_deployment_new: bool, began: Timestamp) -> Option<Timestamp> {
        let windows = if self.model.rank_by == "growth" { 2 } else { 1 };
        let needed = Span(self.model.delay + windows * self.length);
        match self.start_from {
            Some(StartFrom::Time(time)) => Some(time),
            None if !is_deployment_new => Some((began - needed).floor(Span(self.slide))),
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

    /// One for each group that it counts in, if the list takes it.
    fn views(&self, arrival: &Arrival) -> i64 {
        let taken = arrival.as_ref().filter(|(_, is_marked)| *is_marked || !self.is_choosy);
        taken.map_or(0, |(view, _)| if self.is_grouped { 1 + view.more_groups.len() as i64 } else { 1 })
    }
}

fn list_of(scenario: &Scenario, partials: &str) -> Option<usize> {
    scenario.plans[1].lists.iter().position(|list| list.topics.partials == partials)
}

fn is_update(result: &str) -> bool {
    result.starts_with(r#"{"type":"update""#)
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}
