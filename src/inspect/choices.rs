//! Tries a grid of delays and latenesses on the views, with the engine's own verdicts.

use std::collections::{BTreeMap, BTreeSet};

use crate::config::longest_lateness;
use crate::engine::{self, Run, Span, Timestamp, Verdict, Watermark, WindowId, Windows};
use crate::scan::Verdicts;

const DELAY_SECONDS: [i64; 8] = [0, 1, 2, 5, 10, 30, 60, 300];
const LATENESS_SECONDS: [i64; 7] = [0, 10, 60, 300, 900, 3600, 86_400];

#[derive(Debug, Default)]
pub struct Choice {
    pub delay: Span,
    pub lateness: Span,
    pub verdicts: Verdicts,
    /// Views that came after their first window had fired.
    after_firing: u64,
    /// Views that came after their first window had closed, though later ones may have taken them.
    pub after_closing: u64,
    /// Rankings of windows that had been ranked before.
    corrections: u64,
}

/// One choice in one partition.
#[derive(Debug)]
struct Trial {
    watermark: Watermark,
    /// Fired windows that have taken a view since the watermark moved. Each is ranked again only once.
    corrected: Vec<Run>,
}

#[derive(Debug)]
pub struct Choices {
    settings: engine::Settings,
    /// Ascending by delay, then by lateness.
    all: Vec<Choice>,
    /// One for each of `all`, in the partitions that are being read.
    trials: BTreeMap<u32, Vec<Trial>>,
    /// The windows that have views, as far as the views came in order, and the last of them.
    windows: u64,
    last_window: WindowId,
}

impl Choice {
    fn trial(&self, settings: &engine::Settings) -> Trial {
        let mut settings = settings.clone();
        (settings.delay, settings.rules.lateness) = self.settings();
        Trial { watermark: Watermark::new(&settings), corrected: Vec::new() }
    }

    pub fn settings(&self) -> (Span, Span) {
        (self.delay, self.lateness)
    }

    /// At least 95% of views are in the first ranking of all their windows.
    fn is_prompt(&self) -> bool {
        self.after_firing * 20 <= self.verdicts.timed()
    }

    /// At least 99.9% of views end up in all their windows.
    pub fn is_complete(&self) -> bool {
        self.after_closing * 1000 <= self.verdicts.timed()
    }
}

impl Trial {
    /// Returns how many of these windows were not yet due to be ranked again.
    fn correct(&mut self, mut run: Run) -> u64 {
        let mut already = 0;
        self.corrected.retain(|&other| {
            let overlaps = !other.from(run.first).through(run.last).is_empty();
            if overlaps {
                already += length(other);
                run = Run { first: run.first.min(other.first), last: run.last.max(other.last) };
            }
            !overlaps
        });
        self.corrected.push(run);
        length(run) - already
    }
}

fn length(run: Run) -> u64 {
    run.windows().size_hint().0 as u64
}

impl Choices {
    pub fn new(settings: &engine::Settings) -> Self {
        let (windows, configured) = (settings.shape.windows, (settings.delay, settings.rules.lateness));
        let longest = match windows {
            Windows::Sliding { slide, .. } => longest_lateness(slide),
            Windows::Calendar { .. } => Span::LONGEST,
        };
        let latenesses =
            LATENESS_SECONDS.map(Span::seconds).into_iter().filter(|&lateness| lateness <= longest);
        let grid =
            latenesses.flat_map(|lateness| DELAY_SECONDS.map(|delay| (Span::seconds(delay), lateness)));
        let pairs: BTreeSet<_> = grid.chain([configured]).collect();
        let all = pairs
            .into_iter()
            .map(|(delay, lateness)| Choice { delay, lateness, ..Choice::default() })
            .collect();
        Self {
            settings: settings.clone(),
            all,
            trials: BTreeMap::new(),
            windows: 0,
            last_window: WindowId::BEFORE_ALL,
        }
    }

    /// An event that is no list's view only moves the watermarks.
    pub fn try_on(&mut self, partition: u32, time: Timestamp, arrival: Timestamp, is_view: bool) {
        let Self { settings, all, trials, .. } = self;
        let (windows, run) = (settings.shape.windows, settings.shape.windows.containing(time));
        let trials = trials
            .entry(partition)
            .or_insert_with(|| all.iter().map(|choice| choice.trial(settings)).collect());
        let (first_end, is_timed) =
            (windows.end(run.first), is_view && time <= arrival + settings.max_future);
        for (choice, trial) in all.iter_mut().zip(trials) {
            let watermark = trial.watermark.get();
            let verdict = trial.watermark.verdict(time, arrival);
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
            self.windows += length(run.from(self.last_window + 1));
            self.last_window = self.last_window.max(run.last);
        }
    }

    pub fn forget(&mut self, partition: u32) {
        self.trials.remove(&partition);
    }

    /// About how many times as many rankings the choice gives as one that corrects nothing.
    pub fn ranking_factor(&self, choice: &Choice) -> f64 {
        1.0 + choice.corrections as f64 / self.windows.max(1) as f64
    }

    /// The shortest prompt delay, with the shortest complete lateness. Where no delay is prompt, waiting
    /// buys little, and corrections do the work. Lateness is never zero, since the input is only a sample.
    pub fn recommended(&self) -> Option<&Choice> {
        let on_grid = |choice: &&Choice| DELAY_SECONDS.map(Span::seconds).contains(&choice.delay);
        let candidates = || self.all.iter().filter(on_grid).filter(|choice| choice.lateness > Span::ZERO);
        let prompt = candidates().find(|choice| choice.is_prompt());
        // Minutes of delay are not worth the last hundredth.
        let nearly = prompt.and_then(|prompt| {
            candidates()
                .find(|choice| choice.after_firing <= prompt.after_firing + prompt.verdicts.timed() / 100)
        });
        let delay = nearly.map_or(Span::seconds(1), |choice| choice.delay);
        let with_delay = || candidates().filter(|choice| choice.delay == delay);
        let least_missed = || with_delay().min_by_key(|choice| choice.after_closing);
        with_delay().find(|choice| choice.is_complete()).or_else(least_missed)
    }

    pub fn is_configured(&self, choice: &Choice) -> bool {
        choice.settings() == (self.settings.delay, self.settings.rules.lateness)
    }

    /// The configured choice, and those that differ from `centre` in one setting, up to where more gains nothing.
    pub fn around(&self, centre: &Choice) -> impl Iterator<Item = &Choice> {
        let (delay, lateness) = centre.settings();
        let enough_delay = self.all.iter().find(|choice| choice.after_firing == 0);
        let enough_lateness =
            self.all.iter().find(|choice| choice.delay == delay && choice.after_closing == 0);
        let max_delay = enough_delay.map_or(Span::LONGEST, |choice| choice.delay).max(delay);
        let max_lateness = enough_lateness.map_or(Span::LONGEST, |choice| choice.lateness).max(lateness);
        self.all.iter().filter(move |choice| {
            (choice.delay == delay && choice.lateness <= max_lateness)
                || (choice.lateness == lateness && choice.delay <= max_delay)
                || self.is_configured(choice)
        })
    }
}
