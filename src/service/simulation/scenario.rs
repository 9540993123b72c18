//! Random input, and two configurations that instances take turns to run.

use std::time::Duration;

use fastrand::Rng;

use super::cluster::Place;
use super::pick;
use crate::engine::tests::{flags_of, model, settings};
use crate::engine::{Budget, Span, Timestamp};
use crate::flags::from_flags;
use crate::service::{List, ListTopics, Plan, StartFrom};
use crate::view::{self, Selection};

/// Just before a full minute, at which history keeps a window.
const START: i64 = 1_700_000_039_980;
/// The clock is far ahead of all event times.
pub const CLOCK_START: Timestamp = Timestamp(1_800_000_000_000);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// No partition is ever idle and no limit is near, so the model knows the results.
    Exact,
    /// Results depend on timing, but never on crashes.
    Wild,
    /// Every URL is new, and the limit on pages is far below their number.
    Backlog,
}

pub struct Scenario {
    pub kind: Kind,
    /// The first lacks some lists of the second, and has other rules.
    pub plans: [Plan; 2],
    /// In the order of the second plan's.
    pub lists: Vec<ListSpec>,
    pub inputs: Vec<Place>,
    /// In the order of arrival.
    pub arrivals: Vec<(Place, Arrival)>,
}

pub struct ListSpec {
    pub name: &'static str,
    pub model: model::Settings,
    pub length: i64,
    pub slide: i64,
    pub rankers: u32,
    pub is_grouped: bool,
    pub has_visitors: bool,
    /// It has a `where` that takes only the marked views.
    pub is_choosy: bool,
    pub start_from: Option<StartFrom>,
}

/// A view and whether it is marked, or `None` for a record that cannot be read.
pub type Arrival = Option<(model::View, bool)>;

pub fn record(arrival: &Arrival) -> String {
    let Some((view @ model::View { time, url, .. }, is_marked)) = arrival else { return "{".into() };
    let visitor = view.visitor.map(|visitor| format!(r#","who":"{visitor}""#)).unwrap_or_default();
    let id = view.id.map(|id| format!(r#","id":{id}"#)).unwrap_or_default();
    let groups = Vec::from_iter([&view.group].into_iter().chain(&view.more_groups));
    format!(r#"{{"ts":{time},"url":"{url}","shop":{groups:?},"mark":"{is_marked}"{visitor}{id}}}"#)
}

impl Scenario {
    pub fn random(kind: Kind, rng: &mut Rng) -> Self {
        let topics = &["web", "app"].map(String::from)[..rng.usize(1..=2)];
        let is_backlog = kind == Kind::Backlog;
        let partitions =
            |topic: &String| std::iter::repeat(topic.clone()).zip(0..rng.u32(1..=2) + u32::from(is_backlog));
        let inputs = Vec::from_iter(topics.iter().flat_map(partitions));
        let (delay, step) = (pick(rng, [0, 1, 5]), pick(rng, [1, 1, 3]));
        let names = &["default", "b", "c", "d"][..rng.usize(1..=if is_backlog { 2 } else { 4 })];
        let lists = Vec::from_iter(names.iter().map(|name| ListSpec::random(name, kind, delay, step, rng)));
        let mut some = Vec::from_iter(lists.iter().filter(|_| is_backlog || rng.bool()));
        some.extend(rng.choice(&lists).filter(|_| some.is_empty()));
        let fewer_topics = if kind == Kind::Wild { &topics[..rng.usize(1..=topics.len())] } else { topics };
        let plans = [plan(&some, fewer_topics, kind, rng), plan(&Vec::from_iter(&lists), topics, kind, rng)];
        Self { kind, plans, lists, arrivals: random_input(kind, &inputs, rng), inputs }
    }
}

impl ListSpec {
    fn random(name: &'static str, kind: Kind, delay: i64, step: i64, rng: &mut Rng) -> Self {
        let (slide, is_grouped, has_visitors) = (rng.i64(1..6), rng.u8(..3) == 0, rng.u8(..3) == 0);
        let (length, is_choosy) = (slide * rng.i64(1..4), rng.u8(..4) == 0);
        let model = model::Settings {
            delay,
            step,
            lateness: pick(rng, [0, 1, 5, 12]),
            top: pick(rng, [1, 3]),
            rankings: pick(rng, ["all", "all", "final"]),
            has_history: rng.u8(..3) > 0,
            rank_by: pick(rng, ["views", "growth", if has_visitors { "visitors" } else { "views" }]),
            ..model::Settings::sliding(length, slide)
        };
        let rankers = if is_grouped { rng.u32(1..=2) } else { 1 };
        let [earliest, time] =
            [StartFrom::Earliest, StartFrom::Time(CLOCK_START + Span(rng.i64(0..1000)))].map(Some);
        let start_from =
            if kind == Kind::Backlog { earliest } else { pick(rng, [earliest, earliest, time, None, None]) };
        Self { name, model, length, slide, rankers, is_grouped, has_visitors, is_choosy, start_from }
    }

    /// With rules that are drawn anew for each plan.
    fn flags(&self, kind: Kind, rng: &mut Rng) -> String {
        let updates = pick(rng, ["all", "changed", "corrections", "final", "off"]);
        let always = flags_of(&model::Settings { updates, ..self.model.clone() });
        let sometimes = [
            (self.is_grouped, "--group-by shop"),
            (self.has_visitors, "--visitor-field who"),
            (kind == Kind::Backlog, "--updates off --max-pages 700"),
            (kind == Kind::Wild, pick(rng, ["--max-pages 3", "--max-pages 1000"])),
            (kind == Kind::Wild && rng.bool(), "--max-groups 1"),
            (kind == Kind::Wild && rng.bool(), "--max-visitors 6"),
            (kind == Kind::Wild && rng.u8(..4) == 0, "--hide /1"),
        ];
        sometimes.into_iter().filter(|&(is_set, _)| is_set).fold(always, |all, (_, flag)| all + " " + flag)
    }
}

fn plan(specs: &[&ListSpec], inputs: &[String], kind: Kind, rng: &mut Rng) -> Plan {
    let idle_after = Span(if kind == Kind::Wild { pick(rng, [200, 3000]) } else { 3650 * 86_400_000 });
    let memory = Budget::new(if kind == Kind::Wild { pick(rng, [5000, 1 << 30]) } else { 1 << 30 });
    let list = |&spec @ &ListSpec { name, start_from, rankers, .. }: &&ListSpec| {
        let (mut engine, topics) = (settings(&spec.flags(kind, rng)), ListTopics::of("g", name));
        (engine.memory, engine.rules.idle_after) = (memory.clone(), idle_after);
        (engine.rules.topics, engine.rules.skips_replaced) = (inputs.to_vec(), true);
        List { name: name.into(), is_named: true, title: None, engine, start_from, rankers, topics }
    };
    let selections = specs.iter().map(|spec| {
        let flags = [
            spec.is_choosy.then_some("--where=mark=true"),
            spec.is_grouped.then_some("--group-by=shop"),
            spec.has_visitors.then_some("--visitor-field=who"),
        ];
        Selection { name: Some(spec.name.into()), ..from_flags(&Vec::from_iter(flags.into_iter().flatten())) }
    });
    let (input, selections) = (from_flags(&["--dedupe-field=id"]), selections.collect());
    let view = view::Settings::new(input, Default::default(), Default::default(), Vec::new(), selections);
    Plan {
        group: "g".into(),
        lists: specs.iter().map(list).collect(),
        inputs: inputs.to_vec(),
        late_topic: Some("g.late".into()),
        omits_late_records: false,
        view,
        commit_every: Duration::from_millis(100),
        snapshot_every: Duration::from_millis(pick(rng, [200, 2000, 20_000])),
    }
}

fn random_input(kind: Kind, inputs: &[Place], rng: &mut Rng) -> Vec<(Place, Arrival)> {
    let (is_backlog, pages, mut now, mut all) = (kind == Kind::Backlog, pick(rng, [2, 8]), START, Vec::new());
    for index in 0..if is_backlog { 3000 } else { rng.usize(40..100) } {
        now += if !is_backlog && rng.u8(..100) == 0 { rng.i64(20..100) } else { rng.i64(0..2) };
        let (disorder, group) = (pick(rng, [0, 0, 0, 0, 4, 30]), pick(rng, ["", "a", "b", "d"]));
        let view = model::View {
            time: now - rng.i64(0..=disorder),
            url: format!("/{}", if is_backlog { index } else { rng.usize(..pages).min(rng.usize(..pages)) }),
            group: group.into(),
            more_groups: Vec::from_iter((group == "a" && rng.bool()).then(|| "d".into())),
            id: (!is_backlog && rng.bool()).then_some(index as u64 + 1),
            visitor: (rng.u8(..8) > 0).then(|| rng.u64(..5)),
            ..model::View::default()
        };
        all.push((rng.choice(inputs).unwrap().clone(), (rng.u8(..30) > 0).then(|| (view, rng.bool()))));
    }
    if is_backlog {
        // No partition is ever idle, so one that ended sooner would keep the others paused.
        let last = model::View { time: now + 1000, url: "/last".into(), ..model::View::default() };
        all.extend(inputs.iter().map(|place| (place.clone(), Some((last.clone(), true)))));
    }
    for _ in 0..if is_backlog { 0 } else { all.len() / 4 } {
        let original = rng.usize(..all.len());
        let copy = (rng.choice(inputs).unwrap().clone(), all[original].1.clone());
        all.insert(all.len().min(original + pick(rng, [1, 5, 30])), copy);
    }
    all
}
