//! The engine against text scenarios, a naive model and the sizes of its state.

mod case;
mod listener;
#[path = "../../../tests/support/model.rs"]
pub mod model;
mod properties;
mod rig;
mod scenarios;
mod sizes;

use std::panic::{AssertUnwindSafe, catch_unwind};

pub use case::flags_of;
pub use scenarios::spell_output;

use super::*;
use crate::config::{Problems, ProcessingArgs};
use crate::flags::from_flags;

/// With no limit on memory, and with every ranking, as in a replay. A later flag overrides an earlier one.
pub fn settings(flags: &str) -> Settings {
    let flags: ProcessingArgs = from_flags(&Vec::from_iter(flags.split_whitespace()));
    let mut settings = flags.resolve(&mut Problems::default()).lists.remove(0).engine;
    (settings.memory, settings.rules.skips_replaced) = (Budget::new(1 << 40), false);
    settings
}

/// One row of `Views`.
#[derive(Clone, Copy, Default)]
pub struct View<'a> {
    pub time: i64,
    pub url: &'a str,
    pub group: &'a str,
    /// Also who votes. 0 for nobody.
    pub visitor: u64,
    pub sum: u64,
    pub labels: &'a [&'a str],
    pub more_urls: &'a [String],
    pub more_groups: &'a [String],
    pub id: u64,
    /// By default it is after every view, so none is from the future.
    pub arrival: Option<Timestamp>,
    /// The list does not take it.
    pub is_passed: bool,
}

/// A counter that is given texts, one view at a time.
pub struct Source {
    pub counter: Counter,
    dictionary: Dictionary,
    has_sums: bool,
}

impl Source {
    pub fn new(settings: &Settings, state: CounterState) -> Self {
        let (counter, has_sums) = (Counter::new(settings, 1, state), settings.shape.sum_field.is_some());
        Self { counter, dictionary: Dictionary::default(), has_sums }
    }

    pub fn count(&mut self, view: View<'_>) -> Verdict {
        let labels = Vec::from_iter(view.labels.iter().map(|label| self.dictionary.add(label)));
        let [urls, groups] =
            [(view.url, view.more_urls), (view.group, view.more_groups)].map(|(first, more)| {
                let texts = [first].into_iter().chain(more.iter().map(String::as_str));
                let mut values = texts.map(|text| self.dictionary.add(text)).collect();
                [self.dictionary.add_set(&mut values)]
            });
        let views = Views {
            times: &[Timestamp(view.time)],
            arrivals: &[view.arrival.unwrap_or(Timestamp::LATEST)],
            urls: &urls,
            groups: &groups,
            visitors: &[view.visitor],
            sums: &[view.sum][..usize::from(self.has_sums)],
            ids: &[view.id][..usize::from(view.id != 0)],
            labels: labels.chunks(1).collect(),
            voters: &[view.visitor as Voter],
        };
        let mut verdict = Verdict::OnTime;
        self.counter.count(&views, &[0], |_| !view.is_passed, |_, odd| verdict = odd);
        verdict
    }

    pub fn seal(&mut self, header: &Header) -> Partial {
        self.seal_in(header, usize::MAX).remove(0)
    }

    pub fn seal_in(&mut self, header: &Header, full_bytes: usize) -> Vec<Partial> {
        let (mut sealer, mut partials) = (Sealer::new(full_bytes), Vec::new());
        self.counter.seal(header, &self.dictionary, &mut sealer, |_, partial, _| partials.push(partial));
        self.dictionary.clear();
        partials
    }
}

impl RankerStage {
    pub fn apply(&mut self, partial: &Partial, read: impl FnMut(Output<'_>)) {
        self.waiting.push_back((partial.clone(), Vec::new()));
        self.rank_through(u32::MAX, read);
    }
}

/// Takes a ranker through a partial with each cause's results in order. `cut` is asked after each step and cut,
/// and says whether it has begun one.
pub fn apply_sorted(
    ranker: &mut Ranker,
    partial: &Partial,
    mut cut: impl FnMut(&mut Ranker, u32) -> bool,
    mut read: impl FnMut(Output<'_>),
) {
    for step in 0..Ranker::steps(partial) {
        ranker.begin(partial, step);
        loop {
            while let Some(mut results) = ranker.poll(partial) {
                results.sort();
                results.iter().for_each(&mut read);
            }
            if !cut(ranker, step) {
                break;
            }
        }
    }
}

/// Runs `check` for seeds from 0, or for `TEST_SEED` alone, and names the seed that fails.
pub fn for_each_seed(seeds: u64, mut check: impl FnMut(&mut fastrand::Rng)) {
    let chosen = std::env::var("TEST_SEED").ok().map(|seed| seed.parse().expect("TEST_SEED is a number"));
    for seed in chosen.map_or(0..seeds, |seed| seed..seed + 1) {
        let outcome = catch_unwind(AssertUnwindSafe(|| check(&mut fastrand::Rng::with_seed(seed))));
        assert!(outcome.is_ok(), "failed with seed {seed}; TEST_SEED={seed} replays it");
    }
}
