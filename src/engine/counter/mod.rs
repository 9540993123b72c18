//! The first stage: turns one partition's views into partials, one step per view.

mod builder;

use serde::{Deserialize, Serialize};

use self::builder::Builder;
use super::windows::{Run, WindowId};
use super::{Header, Judge, Partial, Settings, Span, Timestamp, Verdict, View, Windows};

/// With the longest URL on top, a partial stays below Kafka's default message limit of 1 MiB.
const FULL_BYTES: usize = 640 * 1024;
/// Keeps every sum far from overflowing.
const FULL_VIEWS: u32 = 1 << 24;

#[derive(Debug)]
pub struct Counter {
    judge: Judge,
    windows: Windows,
    early_every: Option<Span>,
    after_gap: bool,
    /// One per ranker.
    builders: Vec<Builder>,
    views: u32,
    full: bool,
}

/// All that a counter remembers once its partials are sealed. It is committed with the input offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CounterState {
    pub watermark: Timestamp,
    last_closed: WindowId,
    after_gap: bool,
}

impl Default for CounterState {
    fn default() -> Self {
        Self { watermark: Timestamp::BEFORE_ALL, last_closed: WindowId::BEFORE_ALL, after_gap: false }
    }
}

impl Counter {
    pub fn new(settings: &Settings, rankers: u32, state: CounterState) -> Self {
        Self {
            judge: Judge::resume(settings, state.watermark, state.last_closed),
            windows: settings.shape.windows,
            early_every: settings.rules.early_every,
            after_gap: state.after_gap,
            builders: (0..rankers).map(|_| Builder::default()).collect(),
            views: 0,
            full: false,
        }
    }

    #[inline]
    pub fn count(&mut self, view: &View<'_>, arrival: Timestamp) -> Verdict {
        let watermark = self.judge.watermark();
        let last_closed = self.judge.last_closed();
        let (verdict, run) = self.judge.place(view.time, arrival);
        if matches!(verdict, Verdict::OnTime | Verdict::Correction) {
            if self.after_gap {
                self.close_gap(Run { first: last_closed + 1, last: run.last });
            }
            let ranker = self.ranker_of(view.group);
            let builder = &mut self.builders[ranker];
            // A correction causes results of its own, so it is never summed with another view.
            if builder.add(view, run, verdict == Verdict::OnTime) {
                self.full |= builder.partial.size_bound() >= FULL_BYTES;
            }
            self.views += 1;
        }
        if self.judge.watermark() != watermark {
            self.announce_watermark(watermark);
        }
        verdict
    }

    /// Reading starts at `time`, so the windows that began before it lack views.
    pub fn start_at(&mut self, time: Timestamp) {
        self.mark_incomplete(Run {
            first: WindowId::BEFORE_ALL,
            last: self.windows.last_started(time - Span(1)),
        });
    }

    /// Records were lost here. The open windows up to those of the next view lack them.
    pub fn note_gap(&mut self) {
        self.after_gap = true;
    }

    /// The partition has no more views, ever.
    pub fn finish(&mut self) {
        let watermark = self.judge.watermark();
        self.judge.move_to(Timestamp::AFTER_ALL);
        self.announce_watermark(watermark);
    }

    /// Whether the partials must be sealed before the next view.
    pub fn is_full(&self) -> bool {
        self.full || self.views >= FULL_VIEWS
    }

    pub fn is_empty(&self) -> bool {
        self.builders.iter().all(|builder| builder.partial.steps.is_empty())
    }

    /// Hands each ranker's partial to `send`, and starts new ones.
    pub fn seal(&mut self, header: &Header, mut send: impl FnMut(u32, &Partial)) {
        if let Some(now) = header.clock.filter(|_| self.after_gap && header.at_end) {
            self.close_gap(Run { first: self.judge.last_closed() + 1, last: self.windows.last_started(now) });
        }
        for (ranker, builder) in (0..).zip(&mut self.builders) {
            builder.partial.header = header.clone();
            builder.partial.had_views = self.views > 0;
            send(ranker, &builder.partial);
            builder.clear();
        }
        (self.views, self.full) = (0, false);
    }

    pub fn state(&self) -> CounterState {
        let Self { judge, after_gap, .. } = self;
        CounterState { watermark: judge.watermark(), last_closed: judge.last_closed(), after_gap: *after_gap }
    }

    pub fn newest(&self) -> Timestamp {
        self.judge.newest()
    }

    /// Every instance and every release must agree on this, so the hash is not keyed.
    #[inline]
    fn ranker_of(&self, group: &str) -> usize {
        match self.builders.len() {
            1 => 0,
            rankers => crc32fast::hash(group.as_bytes()) as usize % rankers,
        }
    }

    fn announce_watermark(&mut self, before: Timestamp) {
        let watermark = self.judge.watermark();
        let ranks_early = self.early_every.is_some_and(|every| watermark.passes_multiple(before, every));
        for builder in &mut self.builders {
            builder.advance(watermark);
            if ranks_early {
                // An early ranking shows unfired windows, so it must not see views that follow it.
                builder.start_new_sums();
            }
            self.full |= builder.partial.size_bound() >= FULL_BYTES;
        }
    }

    fn close_gap(&mut self, windows: Run) {
        self.after_gap = false;
        self.mark_incomplete(windows);
    }

    fn mark_incomplete(&mut self, windows: Run) {
        for builder in &mut self.builders {
            builder.mark_incomplete(windows);
        }
    }
}
