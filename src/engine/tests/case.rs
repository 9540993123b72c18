//! Random settings and input, and the engine's results in the model's terms.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::model::{self, Entry, Key, Output, Table};
use super::{Source, View, flags, settings};
use crate::engine::{self, *};

const DAY: i64 = 86_400_000;
/// Zones with a skipped midnight, a repeated one and a half-hour change, and a day shortly before each.
const ZONES: [(&str, i64); 5] = [
    ("Europe/Berlin", 19_810),
    ("Europe/Berlin", 20_020),
    ("America/Sao_Paulo", 17_836),
    ("America/Havana", 20_027),
    ("Australia/Lord_Howe", 19_817),
];

pub struct Case {
    pub engine: Settings,
    pub model: model::Settings,
    pub partitions: usize,
    /// In the order of arrival, each with its partition.
    pub views: Vec<(usize, model::View)>,
}

impl Case {
    /// Each option is on in about a third of the cases, independently of the others.
    pub fn random(rng: &mut Rng, max_partitions: usize) -> Self {
        let (windows, model_windows, tick, start) = random_windows(rng);
        let [grouped, has_visitors, has_sums, has_labels] = [(); 4].map(|()| rng.u8(..3) == 0);
        let is_even = !matches!(windows, Windows::Sliding { length, slide } if length.0 % slide.0 != 0);
        let (rank_by, rank_by_name) = match rng.u8(..3) {
            0 if is_even && has_visitors && rng.bool() => (RankBy::VisitorGrowth, "growth of visitors"),
            0 if is_even => (RankBy::Growth, "growth"),
            1 if has_visitors => (RankBy::Visitors, "visitors"),
            _ if has_sums && rng.bool() => (RankBy::Sum, "sum"),
            _ => (RankBy::Views, "views"),
        };
        let rankings_name =
            pick(rng, ["all", "all", "latest", "final", "final", "all,final", "latest,final"]);
        let updates_name = pick(rng, ["all", "changed", "corrections", "final", "off", "off"]);
        let (rankings, updates) = (flags::rankings(rankings_name), flags::updates(updates_name));
        let model = model::Settings {
            windows: model_windows,
            delay: tick * pick(rng, [0, 0, 1, 3, 10]),
            lateness: tick * pick(rng, [0, 1, 5, 12, 60]),
            step: pick(rng, [1, tick, 3 * tick]),
            top: pick(rng, [1, 2, 3, 10]),
            updates: updates_name,
            rankings: rankings_name,
            has_history: rng.u8(..3) == 0,
            rank_by: rank_by_name,
            hidden: (0..4).filter(|_| rng.u8(..8) == 0).map(url).collect(),
            early_every: (rankings != Rankings::Final && rng.u8(..3) == 0).then(|| tick * rng.i64(1..8)),
        };
        let hide = Hidden::new(&Vec::from_iter(model.hidden.iter().map(|url| format!("~^{url}$")))).unwrap();
        let engine = Settings {
            shape: Shape {
                group_by: grouped.then(|| "site".into()),
                visitor_field: has_visitors.then(|| "client".into()),
                sum_field: has_sums.then(|| "seconds".into()),
                ..Shape::plain(windows)
            },
            delay: Span(model.delay),
            watermark_step: Span(model.step),
            max_future: Span::ZERO,
            dedupe_for: Span::seconds(30 * 86_400),
            rules: Rules {
                skips_replaced: false,
                history: model.has_history.then_some(Span::LONGEST),
                labels: Vec::from_iter(has_labels.then(|| "title".into())),
                topics: Vec::new(),
                lateness: Span(model.lateness),
                top: model.top,
                updates,
                rankings,
                rank_by,
                hide,
                early_every: model.early_every.map(Span),
                idle_after: Span::LONGEST,
            },
            ..settings("")
        };
        let partitions = rng.usize(1..=max_partitions);
        let mut views = random_views(rng, &engine.shape, partitions, tick, start);
        if rng.u8(..4) == 0 {
            add_values(rng, &mut views);
        }
        if rng.bool() && start > 0 && matches!(windows, Windows::Sliding { .. }) {
            add_copies(rng, &mut views, partitions);
        }
        Self { engine, model, partitions, views }
    }

    pub fn has_several_values(&self) -> bool {
        self.views.iter().any(|(_, view)| view.more_urls.len() + view.more_groups.len() > 0)
    }

    pub fn without_ids(mut self) -> Self {
        self.views.iter_mut().for_each(|(_, view)| view.id = None);
        self
    }
}

/// With the unit of time for the rest of the case, and the time to start at.
fn random_windows(rng: &mut Rng) -> (Windows, model::Windows, i64, i64) {
    if rng.u8(..6) > 0 {
        // Ticks of a millisecond hit every edge; longer ones leave room between watermark steps.
        let tick = pick(rng, [1, 1, 500, 13_000]);
        let slide = tick * rng.i64(1..7);
        let length = slide * rng.i64(1..6) + if rng.u8(..4) == 0 { rng.i64(0..slide) } else { 0 };
        let start = pick(rng, [0, 1_700_000_000_000]);
        return (
            Windows::Sliding { length: Span(length), slide: Span(slide) },
            model::Windows::Sliding { length, slide },
            tick,
            start,
        );
    }
    let units =
        [(CalendarUnit::Day, "day", 1), (CalendarUnit::Week, "week", 7), (CalendarUnit::Month, "month", 30)];
    let ((unit, name, days), (zone, day)) = (pick(rng, units), pick(rng, ZONES));
    let zone = zone.parse().unwrap();
    (
        Windows::Calendar { unit, zone },
        model::Windows::Calendar { unit: name, zone },
        days * DAY / 16,
        day * DAY,
    )
}

fn random_views(
    rng: &mut Rng,
    shape: &Shape,
    partitions: usize,
    tick: i64,
    mut now: i64,
) -> Vec<(usize, model::View)> {
    // Many pages in a short stretch outnumber the shortlist; few pages make ties and departures.
    let (pages, pace, count) = pick(rng, [(2, 2, 40), (6, 1, 80), (6, 3, 80), (90, 12, 300)]);
    let view = |index: usize| {
        now += match rng.u8(..100) {
            0 => tick * rng.i64(20..200),
            _ => tick * i64::from(rng.u8(..pace) == 0),
        };
        let disorder = match rng.u8(..10) {
            0 => rng.i64(0..=80 * tick),
            1..4 => rng.i64(0..=8) * tick,
            _ => 0,
        };
        let view = model::View {
            time: (now - disorder).max(0),
            // The popular pages change as time goes by.
            url: url((rng.usize(..pages).min(rng.usize(..pages)) + index / 50 * 7) % pages),
            group: if shape.group_by.is_some() { pick(rng, ["", "a.example", "b.example"]) } else { "" }
                .into(),
            visitor: (shape.visitor_field.is_some() && rng.u8(..8) > 0).then(|| rng.u64(1..6)),
            // Sums of the largest differ by less than a float could tell.
            sum: if shape.sum_field.is_some() { pick(rng, [0, 1, 1500, MAX_SUM - 1, MAX_SUM]) } else { 0 },
            label: pick(rng, ["", "old", "new", ["old", "new"][index / 60 % 2]]),
            ..model::View::default()
        };
        (rng.usize(..partitions), view)
    };
    (0..count).map(view).collect()
}

fn add_values(rng: &mut Rng, views: &mut [(usize, model::View)]) {
    for (_, view) in views {
        view.more_urls = (0..5).map(url).filter(|url| *url != view.url && rng.u8(..4) == 0).collect();
        view.more_groups = Vec::from_iter((!view.group.is_empty() && rng.bool()).then(|| "c.example".into()));
    }
}

/// Copies come at once or much later, in any partition.
fn add_copies(rng: &mut Rng, views: &mut Vec<(usize, model::View)>, partitions: usize) {
    views.iter_mut().for_each(|(_, view)| view.id = (rng.u8(..8) > 0).then(|| rng.u64(1..)));
    for _ in 0..views.len() / 3 {
        let (original, distance) = (rng.usize(..views.len()), pick(rng, [1, 3, 30]));
        views.insert(
            views.len().min(original + distance),
            (rng.usize(..partitions), views[original].1.clone()),
        );
    }
}

fn url(page: usize) -> String {
    format!("/{}{page}", ["a", "B", "é"][page % 3])
}

pub fn pick<T: Copy, const N: usize>(rng: &mut Rng, choices: [T; N]) -> T {
    choices[rng.usize(..N)]
}

/// A counter for each partition of a case.
pub struct Counters {
    counters: Vec<Source>,
    labels: usize,
}

impl Counters {
    pub fn new(case: &Case) -> Self {
        let counter = |_| Source::new(&case.engine, CounterState::default());
        Self { counters: (0..case.partitions).map(counter).collect(), labels: case.engine.rules.labels.len() }
    }

    /// Arrival is after every view, so rule 9 never applies.
    pub fn count(&mut self, partition: usize, view: &model::View) -> Verdict {
        let model::View { time, ref url, ref group, visitor, sum, label, ref more_urls, ref more_groups, id } =
            *view;
        let (visitor, labels) = (visitor.unwrap_or(0), &[label][..self.labels]);
        let view =
            View { time, url, group, visitor, sum, labels, more_urls, more_groups, id: id.unwrap_or(0) };
        self.counters[partition].count(view, Timestamp::LATEST)
    }

    pub fn seal(&mut self, partition: usize, clock: Option<Timestamp>) -> Partial {
        let partitions = self.counters.len() as u32;
        let header =
            Header { partition: partition as u32, partitions, clock, at_end: true, ..Header::default() };
        self.counters[partition].seal(&header)
    }

    /// The partials that end the input.
    pub fn finish(mut self, clock: Option<Timestamp>) -> Vec<Partial> {
        self.counters.iter_mut().for_each(|source| source.counter.finish());
        (0..self.counters.len()).map(|partition| self.seal(partition, clock)).collect()
    }
}

/// A ranker's results.
#[derive(Debug, Default, PartialEq)]
pub struct Listener {
    /// Each dropped record is an `Evicted`, whatever its reason.
    pub outputs: Vec<Output>,
    /// The group, the URL and the label of each ranked page.
    pub labels: Vec<[String; 3]>,
    /// Whether each window's last ranking said so.
    pub is_incomplete: BTreeMap<Key, bool>,
    pub is_estimated: BTreeMap<Key, bool>,
}

impl Listener {
    pub fn hear(&mut self, output: engine::Output<'_>) {
        match output {
            engine::Output::Ranking(ranking) => {
                let key = (ranking.window.end.0, ranking.window.group.unwrap_or_default().to_owned());
                self.is_incomplete.insert(key.clone(), ranking.incomplete);
                self.is_estimated.insert(key, ranking.estimated);
                self.ranking(&ranking, ranking.status.name());
            }
            engine::Output::History(ranking) => {
                self.ranking(&Ranking { revision: None, ..ranking }, "history")
            }
            engine::Output::Update(update) => self.update(&update),
            engine::Output::Dropped(Dropped { views, .. }) => self.outputs.push(Output::Evicted { views }),
        }
    }

    fn ranking(&mut self, ranking: &Ranking<'_>, status: &'static str) {
        let entry = |page: &RankedPage<'_>| Entry {
            url: page.url.into(),
            views: page.views,
            visitors: page.visitors.unwrap_or(0),
            sum: page.sum.unwrap_or(0),
            previous_views: page.growth.map_or(0, |growth| growth.previous_views),
            previous_visitors: page.growth.and_then(|growth| growth.previous_visitors).unwrap_or(0),
        };
        let Ranking { window, revision, latest, views, pages, visitors, sum, .. } = *ranking;
        let (visitors, sum, top) =
            (visitors.unwrap_or(0), sum.unwrap_or(0), ranking.top.iter().map(entry).collect());
        let (end, group) = (window.end.0, window.group.unwrap_or_default());
        for page in &ranking.top {
            let label = page.labels.map(|labels| labels.iter().next().map_or("", |label| label.1));
            self.labels.extend(label.map(|label| [group, page.url, label].map(str::to_owned)));
        }
        let table = Table { views, pages, visitors, sum, top };
        self.outputs.push(Output::Ranking { end, group: group.into(), status, revision, latest, table });
    }

    fn update(&mut self, &Update { window, url, views, visitors, sum, status }: &Update<'_>) {
        let (end, group, url) = (window.end.0, window.group.unwrap_or_default().into(), url.into());
        let (visitors, sum, status) = (visitors.unwrap_or(0), sum.unwrap_or(0), status.name());
        self.outputs.push(Output::Update { end, group, url, views, visitors, sum, status });
    }
}

pub fn evicted_views(outputs: &[Output]) -> u64 {
    outputs.iter().map(|output| if let Output::Evicted { views } = output { *views } else { 0 }).sum()
}

/// Each window's last ranking that is not early. Panics unless its revisions count from 0 without a gap.
pub fn last_rankings<'a>(outputs: impl IntoIterator<Item = &'a Output>) -> BTreeMap<Key, Table> {
    let (mut last, mut next_revision) = (BTreeMap::new(), BTreeMap::new());
    for output in outputs {
        if let Output::Ranking { end, group, revision: Some(revision), table, .. } = output {
            let expected = next_revision.insert((*end, group), revision + 1).unwrap_or(0);
            assert_eq!(*revision, expected, "the revision of {output:?}");
            last.insert((*end, group.clone()), table.clone());
        }
    }
    last
}
