//! One partition's watermark, and what it means for each view.

use std::ops::Range;

use super::frontier::Frontier;
use super::records::Verdict;
use super::settings::Settings;
use super::time::{Span, Timestamp};
use super::windows::{Run, Slice, WindowId, Windows};

/// Decides from a partition's own records alone, so no other partition and no crash can change a verdict.
#[derive(Debug)]
pub struct Watermark {
    windows: Windows,
    delay: Span,
    step: Span,
    lateness: Span,
    max_future: Span,
    newest: Timestamp,
    frontier: Frontier,
    /// The next value that it can take.
    next_value: Timestamp,
    /// Nearly every view is in the newest slice, or just after its edge in the one before.
    slices: [Slice; 2],
}

impl Watermark {
    pub fn new(settings: &Settings) -> Self {
        let windows = settings.shape.windows;
        let mut watermark = Self {
            windows,
            delay: settings.delay,
            step: settings.watermark_step,
            lateness: settings.rules.lateness,
            max_future: settings.max_future,
            newest: Timestamp::BEFORE_ALL,
            frontier: Frontier::default(),
            next_value: Timestamp::BEFORE_ALL,
            slices: [windows.slice(Timestamp::EARLIEST); 2],
        };
        watermark.move_to(Timestamp::BEFORE_ALL);
        watermark
    }

    pub(super) fn resume(&mut self, value: Timestamp, last_closed: WindowId) {
        (self.newest, self.frontier) = (value, Frontier { closed: last_closed, ..Frontier::default() });
        self.move_to(value);
    }

    /// What becomes of a view at `time`. The watermark moves afterwards.
    pub fn verdict(&mut self, time: Timestamp, arrival: Timestamp) -> Verdict {
        self.place(time, arrival).0
    }

    /// The newest event time so far, as far as arrival times confirm it.
    pub fn newest(&self) -> Timestamp {
        self.newest
    }

    pub fn get(&self) -> Timestamp {
        self.frontier.watermark
    }

    pub(super) fn frontier(&self) -> &Frontier {
        &self.frontier
    }

    /// Returns the verdict and the windows that take the view. The watermark moves afterwards.
    #[inline]
    pub(super) fn place(&mut self, time: Timestamp, arrival: Timestamp) -> (Verdict, Run) {
        let windows = match &self.slices {
            [newest, _] if newest.contains(time) => newest.run,
            [_, before] if before.contains(time) => before.run,
            _ => self.windows_of_other_slice(time),
        };
        let open = windows.from(self.frontier.closed + 1);
        if time > arrival + self.max_future {
            return (Verdict::Future, open);
        }
        let verdict = if open.is_empty() {
            Verdict::Late { watermark: self.frontier.watermark }
        } else if open.first <= self.frontier.fired {
            Verdict::Correction
        } else {
            Verdict::OnTime
        };
        self.note_newest(time.min(arrival));
        let candidate = (time - self.delay).min(arrival);
        if candidate >= self.next_value {
            self.move_to(candidate.floor(self.step));
        }
        (verdict, open)
    }

    /// The newest slice's run, and the times in it at which a view that is not ahead of its arrival is on time and
    /// moves nothing. Instead of `place`, such views need only `note_newest`.
    pub(super) fn calm(&self) -> Option<(Run, Range<Timestamp>)> {
        let Slice { start, end, run } = self.slices[0];
        (run.first > self.frontier.fired.max(self.frontier.closed) && !run.is_empty())
            .then(|| (run, start..end.min(self.next_value + self.delay)))
    }

    pub(super) fn note_newest(&mut self, time: Timestamp) {
        self.newest = self.newest.max(time);
    }

    /// A straggler leaves the remembered slices as they are.
    #[inline(never)]
    fn windows_of_other_slice(&mut self, time: Timestamp) -> Run {
        if time + self.delay < self.newest {
            return self.windows.containing(time);
        }
        self.slices = [self.windows.slice(time), self.slices[0]];
        self.slices[0].run
    }

    #[inline(never)]
    pub(super) fn move_to(&mut self, watermark: Timestamp) {
        self.frontier.move_to(watermark, &self.windows, self.lateness);
        self.next_value = watermark.floor(self.step) + self.step;
    }
}
