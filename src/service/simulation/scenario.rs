//! Random input, and two configurations that instances take turns to run.

use std::time::Duration;

use fastrand::Rng;

use super::{pick, settings};
use crate::engine::tests::model;
use crate::engine::{Budget, Span, Timestamp, Updates};
use crate::service::{List, ListTopics, Plan, StartFrom};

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
    /// Each input topic's number of partitions.
    pub partitions: Vec<u32>,
    /// In the order of arrival.
    pub input: Vec<Arrival>,
}

pub struct ListSpec {
    pub name: &'static str,
    pub model: model::Settings,
    pub rankers: u32,
    pub is_grouped: bool,
    pub has_visitors: bool,
    /// It has a `where` that takes only the marked views.
    pub is_choosy: bool,
    pub start_from: Option<StartFrom>,
}

/// A list's rules that are drawn anew for each plan.
pub struct Variant {
    pub updates: Updates,
    pub hides_a_page: bool,
    pub max_pages: usize,
    pub max_groups: usize,
    pub max_visitors: usize,
}

#[derive(Clone)]
pub struct Arrival {
    pub topic: usize,
    pub partition: u32,
    /// With whether it is marked. `None` for a record that cannot be read.
    pub view: Option<(model::View, bool)>,
}

impl Arrival {
    pub fn record(&self) -> String {
        let Some((view, is_marked)) = &self.view else { return "{".into() };
        let visitor = view.visitor.map(|visitor| format!(r#","who":"{visitor}""#)).unwrap_or_default();
        let id = view.id.map(|id| format!(r#","id":{id}"#)).unwrap_or_default();
        let groups = Vec::from_iter([&view.group].into_iter().chain(&view.more_groups));
        format!(
            r#"{{"ts":{},"url":"{}","shop":{groups:?},"mark":"{is_marked}"{visitor}{id}}}"#,
            view.time, view.url
        )
    }
}

impl Scenario {
    pub fn random(kind: Kind, rng: &mut Rng) -> Self {
        let partitions: Vec<u32> =
            (0..rng.usize(1..=2)).map(|_| rng.u32(1..=2) + u32::from(kind == Kind::Backlog)).collect();
        let (delay, step) = (pick(rng, [0, 1, 5]), pick(rng, [1, 1, 3]));
        let count = rng.usize(1..=if kind == Kind::Backlog { 2 } else { 4 });
        let lists: Vec<_> = ["default", "b", "c", "d"][..count]
            .iter()
            .map(|name| ListSpec::random(name, kind, delay, step, rng))
            .collect();
        let mut some: Vec<_> = lists.iter().filter(|_| kind == Kind::Backlog || rng.bool()).collect();
        some.extend(some.is_empty().then(|| &lists[rng.usize(..count)]));
        let topics = if kind == Kind::Wild { rng.usize(1..=partitions.len()) } else { partitions.len() };
        let plans =
            [plan(&some, topics, kind, rng), plan(&Vec::from_iter(&lists), partitions.len(), kind, rng)];
        let input = random_input(kind, &partitions, rng);
        Self { kind, plans, lists, partitions, input }
    }
}

impl ListSpec {
    fn random(name: &'static str, kind: Kind, delay: i64, step: i64, rng: &mut Rng) -> Self {
        let slide = rng.i64(1..6);
        let (is_grouped, has_visitors) = (rng.u8(..3) == 0, rng.u8(..3) == 0);
        let model = model::Settings {
            delay,
            step,
            lateness: pick(rng, [0, 1, 5, 12]),
            top: pick(rng, [1, 3]),
            rankings: pick(rng, ["all", "all", "final"]),
            has_history: rng.u8(..3) > 0,
            rank_by: pick(rng, ["views", "growth", if has_visitors { "visitors" } else { "views" }]),
            ..model::Settings::sliding(slide * rng.i64(1..4), slide)
        };
        let rankers = if is_grouped { rng.u32(1..=2) } else { 1 };
        let time = Some(StartFrom::Time(CLOCK_START + Span(rng.i64(0..1000))));
        let earliest = Some(StartFrom::Earliest);
        let start_from =
            if kind == Kind::Backlog { earliest } else { pick(rng, [earliest, earliest, time, None, None]) };
        Self { name, model, rankers, is_grouped, has_visitors, is_choosy: rng.u8(..4) == 0, start_from }
    }

    pub fn length_and_slide(&self) -> (i64, i64) {
        let model::Windows::Sliding { length, slide } = self.model.windows else { unreachable!() };
        (length, slide)
    }
}

impl Variant {
    fn random(kind: Kind, rng: &mut Rng) -> Self {
        let updates =
            pick(rng, [Updates::All, Updates::Changed, Updates::Corrections, Updates::Final, Updates::Off]);
        let roomy =
            Self { updates, hides_a_page: false, max_pages: 1000, max_groups: 10, max_visitors: 1_000_000 };
        match kind {
            Kind::Exact => Self { max_pages: 1_000_000, ..roomy },
            Kind::Backlog => Self { updates: Updates::Off, max_pages: 700, ..roomy },
            Kind::Wild => Self {
                updates,
                hides_a_page: rng.u8(..4) == 0,
                max_pages: pick(rng, [3, 1000]),
                max_groups: pick(rng, [1, 10]),
                max_visitors: pick(rng, [6, 1000]),
            },
        }
    }
}

fn plan(specs: &[&ListSpec], topics: usize, kind: Kind, rng: &mut Rng) -> Plan {
    let idle_after = Span(if kind == Kind::Wild { pick(rng, [200, 3000]) } else { 3650 * 86_400_000 });
    let inputs: Vec<String> = ["web", "app"][..topics].iter().map(|&topic| topic.into()).collect();
    let memory = Budget::new(if kind == Kind::Wild { pick(rng, [5000, 1 << 30]) } else { 1 << 30 });
    let lists = specs.iter().map(|spec| List {
        title: None,
        name: spec.name.into(),
        is_named: true,
        engine: settings::engine(spec, &Variant::random(kind, rng), idle_after, &inputs, &memory),
        start_from: spec.start_from,
        rankers: spec.rankers,
        topics: ListTopics::of("g", spec.name),
    });
    Plan {
        group: "g".into(),
        lists: lists.collect(),
        inputs,
        late_topic: Some("g.late".into()),
        omits_late_records: false,
        view: settings::view(specs),
        commit_every: Duration::from_millis(100),
        snapshot_every: Duration::from_millis(pick(rng, [200, 2000, 20_000])),
    }
}

fn random_input(kind: Kind, partitions: &[u32], rng: &mut Rng) -> Vec<Arrival> {
    let (count, pages, mut now) =
        (if kind == Kind::Backlog { 3000 } else { rng.usize(40..100) }, pick(rng, [2, 8]), START);
    let arrival = |index: usize| {
        now += match rng.u8(..100) {
            0 if kind != Kind::Backlog => rng.i64(20..100),
            _ => i64::from(rng.bool()),
        };
        let disorder = pick(rng, [0, 0, 0, 0, 4, 30]);
        let group = pick(rng, ["", "a", "b", "d"]);
        let view = model::View {
            time: now - rng.i64(0..=disorder),
            url: format!(
                "/{}",
                if kind == Kind::Backlog { index } else { rng.usize(..pages).min(rng.usize(..pages)) }
            ),
            group: group.into(),
            more_groups: Vec::from_iter((group == "a" && rng.bool()).then(|| "d".into())),
            id: (kind != Kind::Backlog && rng.bool()).then_some(index as u64 + 1),
            visitor: (rng.u8(..8) > 0).then(|| rng.u64(..5)),
            ..model::View::default()
        };
        let topic = rng.usize(..partitions.len());
        Arrival {
            topic,
            partition: rng.u32(..partitions[topic]),
            view: (rng.u8(..30) > 0).then(|| (view, rng.bool())),
        }
    };
    let mut input: Vec<_> = (0..count).map(arrival).collect();
    for _ in 0..if kind == Kind::Backlog { 0 } else { count / 4 } {
        let (original, topic) = (rng.usize(..input.len()), rng.usize(..partitions.len()));
        let copy = Arrival { topic, partition: rng.u32(..partitions[topic]), ..input[original].clone() };
        input.insert(input.len().min(original + pick(rng, [1, 5, 30])), copy);
    }
    if kind == Kind::Backlog {
        // No partition is ever idle, so one that ended sooner would keep the others paused.
        let last = model::View { time: now + 1000, url: "/last".into(), ..model::View::default() };
        for (topic, &count) in partitions.iter().enumerate() {
            input.extend((0..count).map(|partition| Arrival {
                topic,
                partition,
                view: Some((last.clone(), true)),
            }));
        }
    }
    input
}
