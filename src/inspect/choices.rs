//! Tries a grid of delays and latenesses on the views, with the engine's own verdicts.

use std::collections::{BTreeMap, BTreeSet};

use crate::config::longest_lateness;
use crate::engine::{self, Run, Span, Timestamp, Verdict, Verdicts, Watermark, WindowId, Windows};

const DELAY_SECONDS: [i64; 8] = [0, 1, 2, 5, 10, 30, 60, 300];
const LATENESS_SECONDS: [i64; 7] = [0, 10, 60, 300, 900, 3600, 86_400];

#[derive(Default)]
pub struct Choice {
    pub delay: Span,
    pub lateness: Span,
    pub is_configured: bool,
    pub verdicts: Verdicts,
    /// Views that came after their first window had fired.
    after_firing: u64,
    /// Views that came after their first window had closed, though later ones may have taken them.
    pub after_closing: u64,
    /// Rankings of windows that had been ranked before.
    corrections: u64,
}

/// One choice in one partition.
pub struct Trial {
    watermark: Watermark,
    /// Fired windows that have taken a view since the watermark moved. Each is ranked again only once.
    corrected: Vec<Run>,
}

pub struct Choices<'a> {
    settings: &'a engine::Settings,
    /// Ascending by delay, then by lateness.
    all: Vec<Choice>,
    /// One for each of `all`, in the partitions that are being read.
    pub trials: BTreeMap<u32, Vec<Trial>>,
    /// The windows that have views, as far as the views came in order, and the last of them.
    windows: (u64, WindowId),
}

impl Choice {
    /// At least 99.9% of views end up in all their windows.
    pub fn is_complete(&self) -> bool {
        self.after_closing * 1000 <= self.verdicts.timed()
    }
}

impl Trial {
    /// Returns how many of these windows were not yet due to be ranked again.
    fn correct(&mut self, mut run: Run) -> u64 {
        let mut already = 0;
        let overlap = |a: Run, b: Run| a.first <= b.last && b.first <= a.last;
        while let Some(at) = self.corrected.iter().position(|&other| overlap(run, other)) {
            let other = self.corrected.swap_remove(at);
            already += length(other);
            run = Run { first: run.first.min(other.first), last: run.last.max(other.last) };
        }
        self.corrected.push(run);
        length(run) - already
    }
}

fn length(run: Run) -> u64 {
    run.windows().size_hint().0 as u64
}

impl<'a> Choices<'a> {
    pub fn new(settings: &'a engine::Settings) -> Self {
        let longest = match settings.shape.windows {
            Windows::Sliding { slide, .. } => longest_lateness(slide),
            Windows::Calendar { .. } => Span::LONGEST,
        };
        let latenesses = LATENESS_SECONDS.map(Span::seconds).into_iter().filter(|&it| it <= longest);
        let grid = latenesses.flat_map(|it| DELAY_SECONDS.map(|delay| (Span::seconds(delay), it)));
        let configured = (settings.delay, settings.rules.lateness);
        let all =
            BTreeSet::from_iter(grid.chain([configured])).into_iter().map(|pair @ (delay, lateness)| {
                Choice { delay, lateness, is_configured: pair == configured, ..Choice::default() }
            });
        Self { settings, all: all.collect(), trials: BTreeMap::new(), windows: (0, WindowId::BEFORE_ALL) }
    }

    /// An event that is no list's view only moves the watermarks.
    pub fn try_on(&mut self, partition: u32, time: Timestamp, arrival: Timestamp, is_view: bool) {
        let Self { settings, all, trials, .. } = self;
        let (windows, run) = (settings.shape.windows, settings.shape.windows.containing(time));
        let new_trial = |choice: &Choice| {
            let mut settings = (*settings).clone();
            (settings.delay, settings.rules.lateness) = (choice.delay, choice.lateness);
            Trial { watermark: Watermark::new(&settings), corrected: Vec::new() }
        };
        let trials = trials.entry(partition).or_insert_with(|| all.iter().map(new_trial).collect());
        let (first_end, is_timed) =
            (windows.end(run.first), is_view && time <= arrival + settings.max_future);
        for (choice, trial) in all.iter_mut().zip(trials) {
            let (watermark, verdict) = (trial.watermark.get(), trial.watermark.verdict(time, arrival));
            if is_timed {
                choice.verdicts.add(verdict);
                choice.after_firing += u64::from(watermark >= first_end);
                choice.after_closing += u64::from(watermark >= first_end + choice.lateness);
            }
            if is_timed && verdict == Verdict::Correction {
                let open = run.from(windows.last_ended(watermark - choice.lateness) + 1);
                choice.corrections += trial.correct(open.through(windows.last_ended(watermark)));
            }
            if trial.watermark.get() != watermark {
                trial.corrected.clear();
            }
        }
        if is_timed {
            let (count, last) = self.windows;
            self.windows = (count + length(run.from(last + 1)), last.max(run.last));
        }
    }

    /// About how many times as many rankings the choice gives as one that corrects nothing.
    pub fn ranking_factor(&self, choice: &Choice) -> f64 {
        1.0 + choice.corrections as f64 / self.windows.0.max(1) as f64
    }

    /// The shortest prompt delay, with the shortest complete lateness. Where no delay is prompt, waiting
    /// buys little, and corrections do the work. Lateness is never zero, since the input is only a sample.
    pub fn recommended(&self) -> Option<&Choice> {
        let on_grid = |choice: &&Choice| DELAY_SECONDS.map(Span::seconds).contains(&choice.delay);
        let candidates = || self.all.iter().filter(on_grid).filter(|choice| choice.lateness > Span::ZERO);
        // At least 95% of views are in the first ranking of all their windows.
        let prompt = candidates().find(|choice| choice.after_firing * 20 <= choice.verdicts.timed());
        // Minutes of delay are not worth the last hundredth.
        let allowed = prompt.map(|prompt| prompt.after_firing + prompt.verdicts.timed() / 100);
        let nearly = candidates().find(|choice| Some(choice.after_firing) <= allowed);
        let delay = nearly.map_or(Span::seconds(1), |choice| choice.delay);
        let with_delay = || candidates().filter(|choice| choice.delay == delay);
        let least_missed = || with_delay().min_by_key(|choice| choice.after_closing);
        with_delay().find(|choice| choice.is_complete()).or_else(least_missed)
    }

    /// The configured choice, and those that differ from this one in one setting, up to where more gains nothing.
    pub fn around(&self, &Choice { delay, lateness, .. }: &Choice) -> impl Iterator<Item = &Choice> {
        let enough_delay = self.all.iter().find(|choice| choice.after_firing == 0);
        let enough_lateness = self.all.iter().find(|it| it.delay == delay && it.after_closing == 0);
        let max_delay = enough_delay.map_or(Span::LONGEST, |choice| choice.delay).max(delay);
        let max_lateness = enough_lateness.map_or(Span::LONGEST, |choice| choice.lateness).max(lateness);
        self.all.iter().filter(move |choice| {
            (choice.delay == delay && choice.lateness <= max_lateness)
                || (choice.lateness == lateness && choice.delay <= max_delay)
                || choice.is_configured
        })
    }
}
