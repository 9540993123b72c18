//! A watermark, and the newest window that it has taken through each stage of its life.

use serde::{Deserialize, Serialize};

use super::{Span, Timestamp, WindowId, Windows};

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Frontier {
    pub watermark: Timestamp,
    /// `watermark >= end`
    pub fired: WindowId,
    /// `watermark > end`, which sets off the ranking timer.
    pub passed: WindowId,
    /// `watermark >= end + lateness`. Never goes back, even when a restart raises the lateness.
    pub closed: WindowId,
    /// No lower watermark changes those three. A calendar is slow to ask.
    #[serde(skip)]
    pub next_edge: Option<Timestamp>,
}

impl Frontier {
    pub fn move_to(&mut self, watermark: Timestamp, windows: &Windows, lateness: Span) {
        self.watermark = watermark;
        if Some(watermark) < self.next_edge {
            return;
        }
        self.fired = windows.last_ended(watermark);
        self.passed = windows.last_ended(watermark - Span(1));
        self.closed = windows.last_ended(watermark - lateness).max(self.closed);
        let edges = [(self.fired, Span::ZERO), (self.passed, Span(1)), (self.closed, lateness)];
        self.next_edge = edges.into_iter().map(|(window, after)| windows.end(window + 1) + after).min();
    }
}
