//! What all boards of a ranker have in common.

use serde::{Deserialize, Serialize};

use crate::engine::progress::Progress;
use crate::engine::window_set::WindowSet;
use crate::engine::windows::WindowId;
use crate::engine::{Notes, Rules, Shape, Sink, Span, Timestamp, Window, Windows};

pub struct Context<'a> {
    pub shape: &'a Shape,
    pub shared: &'a Shared,
    pub progress: &'a Progress,
    pub usage: &'a mut Usage,
    pub notes: &'a mut Notes,
    pub sink: &'a mut dyn Sink,
}

impl Context<'_> {
    pub fn window<'a>(&self, window: WindowId, group: &'a str) -> Window<'a> {
        let Shape { windows, group_by, .. } = self.shape;
        Window {
            start: windows.start(window),
            end: windows.end(window),
            group: group_by.is_some().then_some(group),
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Shared {
    pub rules: Rules,
    pub frontier: Frontier,
    /// Windows that lack input which was never read.
    pub incomplete: WindowSet,
    /// The first window whose views were all kept for ranking by growth.
    pub history_from: WindowId,
}

/// The global watermark, and the newest window that it has taken through each stage of its life.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Frontier {
    pub watermark: Timestamp,
    /// `watermark >= end`
    pub fired: WindowId,
    /// `watermark > end`, which sets off the ranking timer.
    pub passed: WindowId,
    /// `watermark >= end + lateness`. Never goes back, even when a restart raises the lateness.
    pub closed: WindowId,
}

impl Frontier {
    pub const START: Self = Self {
        watermark: Timestamp::BEFORE_ALL,
        fired: WindowId::BEFORE_ALL,
        passed: WindowId::BEFORE_ALL,
        closed: WindowId::BEFORE_ALL,
    };

    pub fn moved_to(self, watermark: Timestamp, windows: &Windows, lateness: Span) -> Self {
        Self {
            watermark,
            fired: windows.last_ended(watermark),
            passed: windows.last_ended(watermark - Span(1)),
            closed: windows.last_ended(watermark - lateness).max(self.closed),
        }
    }
}

/// What counts towards the limits.
#[derive(Debug, Default)]
pub struct Usage {
    pub pages: usize,
    pub url_bytes: usize,
    pub visitors: usize,
}
