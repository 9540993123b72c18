//! One partition's watermark, and what it means for each view.

use super::windows::{Run, Slice, WindowId};
use super::{Settings, Span, Timestamp, Verdict, Windows};

/// Decides from a partition's own records alone, so no other partition and no crash can change a verdict.
#[derive(Debug)]
pub struct Judge {
    windows: Windows,
    delay: Span,
    step: Span,
    lateness: Span,
    max_future: Span,
    newest: Timestamp,
    watermark: Timestamp,
    /// The next value that the watermark can take.
    next_watermark: Timestamp,
    last_fired: WindowId,
    /// Never goes back, even when a restart raises the lateness.
    last_closed: WindowId,
    /// Nearly every view is in the same slice as the one before.
    slice: Slice,
}

impl Judge {
    pub fn new(settings: &Settings) -> Self {
        Self::resume(settings, Timestamp::BEFORE_ALL, WindowId::BEFORE_ALL)
    }

    pub(super) fn resume(settings: &Settings, watermark: Timestamp, last_closed: WindowId) -> Self {
        let windows = settings.shape.windows;
        let mut judge = Self {
            windows,
            delay: settings.delay,
            step: settings.watermark_step,
            lateness: settings.rules.lateness,
            max_future: settings.max_future,
            newest: watermark,
            watermark,
            next_watermark: watermark,
            last_fired: last_closed,
            last_closed,
            slice: windows.slice(Timestamp::EARLIEST),
        };
        judge.move_to(watermark);
        judge
    }

    pub fn judge(&mut self, time: Timestamp, arrival: Timestamp) -> Verdict {
        self.place(time, arrival).0
    }

    /// The newest event time so far, as far as arrival times confirm it.
    pub fn newest(&self) -> Timestamp {
        self.newest
    }

    pub fn watermark(&self) -> Timestamp {
        self.watermark
    }

    pub(super) fn last_closed(&self) -> WindowId {
        self.last_closed
    }

    /// Returns the verdict and the windows that take the view. The watermark moves afterwards.
    #[inline]
    pub(super) fn place(&mut self, time: Timestamp, arrival: Timestamp) -> (Verdict, Run) {
        if !self.slice.contains(time) {
            self.slice = self.windows.slice(time);
        }
        let open = self.slice.run.from(self.last_closed + 1);
        if time > arrival + self.max_future {
            return (Verdict::Future, open);
        }
        let verdict = if open.is_empty() {
            Verdict::Late { watermark: self.watermark }
        } else if open.first <= self.last_fired {
            Verdict::Correction
        } else {
            Verdict::OnTime
        };
        self.newest = self.newest.max(time.min(arrival));
        let candidate = (time - self.delay).min(arrival);
        if candidate >= self.next_watermark {
            self.move_to(candidate.floor(self.step));
        }
        (verdict, open)
    }

    pub(super) fn move_to(&mut self, watermark: Timestamp) {
        self.watermark = watermark;
        self.next_watermark = watermark.floor(self.step) + self.step;
        self.last_fired = self.windows.last_ended(watermark);
        self.last_closed = self.last_closed.max(self.windows.last_ended(watermark - self.lateness));
    }
}
