//! Random settings and input.

use fastrand::Rng;

use super::model::{self, Windows};
use super::settings;
use crate::engine::{MAX_SUM, Settings, Shape};

const DAY: i64 = 86_400_000;
/// Zones with a skipped midnight, a repeated one and a half-hour change, and a day shortly before each.
const ZONES: [(&str, i64); 5] = [
    ("Europe/Berlin", 19_810),
    ("Europe/Berlin", 20_020),
    ("America/Sao_Paulo", 17_836),
    ("America/Havana", 20_027),
    ("Australia/Lord_Howe", 19_817),
];

/// A view and its partition.
pub type Placed = (usize, model::View);

pub struct Case {
    pub engine: Settings,
    pub model: model::Settings,
    pub partitions: usize,
    /// In the order of arrival.
    pub views: Vec<Placed>,
}

impl Case {
    /// Each option is on in about a third of the cases, independently of the others.
    pub fn random(rng: &mut Rng, max_partitions: usize) -> Self {
        let (windows, tick, start) = random_windows(rng);
        let [grouped, has_visitors, has_sums, has_labels] = [(); 4].map(|()| rng.u8(..3) == 0);
        let is_even = !matches!(windows, Windows::Sliding { length, slide } if length % slide != 0);
        let rank_by = match rng.u8(..3) {
            0 if is_even && has_visitors && rng.bool() => "growth of visitors",
            0 if is_even => "growth",
            1 if has_visitors => "visitors",
            _ if has_sums && rng.bool() => "sum",
            _ => "views",
        };
        let rankings = pick(rng, ["all", "all", "latest", "final", "final", "all,final", "latest,final"]);
        let model = model::Settings {
            windows,
            updates: pick(rng, ["all", "changed", "corrections", "final", "off", "off"]),
            delay: tick * pick(rng, [0, 0, 1, 3, 10]),
            lateness: tick * pick(rng, [0, 1, 5, 12, 60]),
            step: pick(rng, [1, tick, 3 * tick]),
            top: pick(rng, [1, 2, 3, 10]),
            rankings,
            has_history: rng.u8(..3) == 0,
            rank_by,
            hidden: (0..4).filter(|_| rng.u8(..8) == 0).map(url).collect(),
            early_every: (rankings != "final" && rng.u8(..3) == 0).then(|| tick * rng.i64(1..8)),
        };
        let mut flags = flags_of(&model) + " --dedupe-for 30d";
        flags.extend(grouped.then_some(" --group-by site"));
        flags.extend(has_visitors.then_some(" --visitor-field client"));
        flags.extend(has_sums.then_some(" --sum-field seconds"));
        flags.extend(has_labels.then_some(" --label title=title"));
        let engine = settings(&flags);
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

pub fn flags_of(model: &model::Settings) -> String {
    let model::Settings { delay, lateness, step, top, updates, rankings, .. } = model;
    let window = match model.windows {
        Windows::Sliding { length, slide } => format!("{length}ms --slide {slide}ms"),
        Windows::Calendar { unit, zone } => format!("{unit} --time-zone {zone}"),
    };
    let rank_by = model.rank_by.replace(" of ", " --growth-of ");
    let mut flags = format!(
        "--window {window} --delay {delay}ms --lateness {lateness}ms --watermark-step {step}ms --top {top} \
         --updates {updates} --rankings {rankings} --rank-by {rank_by}"
    );
    flags.extend(model.has_history.then_some(" --history 400d"));
    flags.extend(model.early_every.map(|every| format!(" --early-every {every}ms")));
    flags.extend(model.hidden.iter().map(|url| format!(" --hide ~^{url}$")));
    flags
}

/// With the unit of time for the rest of the case, and the time to start at.
fn random_windows(rng: &mut Rng) -> (Windows, i64, i64) {
    if rng.u8(..6) > 0 {
        // Ticks of a millisecond hit every edge; longer ones leave room between watermark steps.
        let tick = pick(rng, [1, 1, 500, 13_000]);
        let slide = tick * rng.i64(1..7);
        let length = slide * rng.i64(1..6) + if rng.u8(..4) == 0 { rng.i64(0..slide) } else { 0 };
        return (Windows::Sliding { length, slide }, tick, pick(rng, [0, 1_700_000_000_000]));
    }
    let ((unit, days), (zone, day)) = (pick(rng, [("day", 1), ("week", 7), ("month", 30)]), pick(rng, ZONES));
    (Windows::Calendar { unit, zone: zone.parse().unwrap() }, days * DAY / 16, day * DAY)
}

fn random_views(rng: &mut Rng, shape: &Shape, partitions: usize, tick: i64, mut now: i64) -> Vec<Placed> {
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

fn add_values(rng: &mut Rng, views: &mut [Placed]) {
    for (_, view) in views {
        view.more_urls = (0..5).map(url).filter(|url| *url != view.url && rng.u8(..4) == 0).collect();
        view.more_groups = Vec::from_iter((!view.group.is_empty() && rng.bool()).then(|| "c.example".into()));
    }
}

/// Copies come at once or much later, in any partition.
fn add_copies(rng: &mut Rng, views: &mut Vec<Placed>, partitions: usize) {
    views.iter_mut().for_each(|(_, view)| view.id = (rng.u8(..8) > 0).then(|| rng.u64(1..)));
    for _ in 0..views.len() / 3 {
        let (original, distance) = (rng.usize(..views.len()), pick(rng, [1, 3, 30]));
        let copy = (rng.usize(..partitions), views[original].1.clone());
        views.insert(views.len().min(original + distance), copy);
    }
}

fn url(page: usize) -> String {
    format!("/{}{page}", ["a", "B", "é"][page % 3])
}

pub fn pick<T: Copy, const N: usize>(rng: &mut Rng, choices: [T; N]) -> T {
    choices[rng.usize(..N)]
}
