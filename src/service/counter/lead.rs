//! How far a partition is ahead of the others.
//!
//! A ranker holds whatever lies beyond the global watermark, so the lead is measured in steps sent, not in
//! time: a day of sparse history is read at full speed, and a minute of a flood is not.

use std::collections::VecDeque;

use crate::engine::{Settings, Span, Timestamp};
use crate::service::{List, Plan};

/// All partitions' leads together may take one part in so many of a limit. The rest is for open windows.
const PARTS_OF_A_LIMIT: usize = 4;
/// The most that one step can cost a ranker, with some to spare.
const BYTES_PER_STEP: usize = 256;
/// More would make a backlog no faster.
const STEPS_AT_MOST: usize = 2_000_000;
const ALLOWED_AT_LEAST: usize = 64;
/// Lists on one cursor pause together, and one with a tiny limit must not slow the others to a crawl.
const ALLOWED_BESIDE_LARGER_LISTS: usize = 2000;
/// A lead of one part in so many of a window is free. Its steps may be many, but add few pages to the window's.
const PARTS_OF_A_WINDOW: i64 = 16;
/// A watermark this close to the clock has no backlog, and nothing can be far ahead of it.
const LIVE_WITHIN: Span = Span::seconds(5);

pub struct Lead {
    /// The partition's watermark after some partials, and their steps.
    sent: VecDeque<(Timestamp, usize)>,
    pub steps: usize,
    allowed: usize,
    grace: Span,
    delay: Span,
    /// The partition's, as the rankers will hear it.
    pub watermark: Timestamp,
}

impl Lead {
    /// For one list in one of `partitions` in the whole input.
    pub fn new(plan: &Plan, own: &List, partitions: usize) -> Self {
        let share = |list: &List| {
            let Settings { limits, shape, memory, .. } = &list.engine;
            // A visit can add two entries: one for its page and one for its group.
            let visits = if shape.visitor_field.is_some() { limits.visitors / 2 } else { usize::MAX };
            let affordable = (memory.bytes / plan.lists.len() / BYTES_PER_STEP).min(STEPS_AT_MOST);
            limits.pages.min(visits).min(affordable) / PARTS_OF_A_LIMIT / partitions
        };
        let beside_others = plan.lists.iter().map(share).max().unwrap_or(0).min(ALLOWED_BESIDE_LARGER_LISTS);
        let allowed = share(own).max(beside_others).max(ALLOWED_AT_LEAST);
        let (grace, delay) = (Span(own.window_length().0 / PARTS_OF_A_WINDOW), own.engine.delay);
        Self { sent: VecDeque::new(), steps: 0, allowed, grace, delay, watermark: Timestamp::BEFORE_ALL }
    }

    /// How many more steps may be sent. A partition that is waited for goes on beyond that, in stages.
    pub fn room(&self) -> usize {
        self.allowed.saturating_sub(self.steps).max(self.allowed / 4)
    }

    pub fn add(&mut self, watermark: Timestamp, steps: usize) {
        self.watermark = watermark;
        self.steps += steps;
        match self.sent.back_mut() {
            Some((last, sum)) if *last == watermark => *sum += steps,
            _ => self.sent.push_back((watermark, steps)),
        }
    }

    /// All partitions have reached `watermark`.
    pub fn release(&mut self, watermark: Timestamp, now: Timestamp) {
        let is_live = now - self.delay - watermark <= LIVE_WITHIN;
        let is_free = |(sent, _): &mut _| is_live || *sent <= watermark + self.grace;
        while let Some((_, steps)) = self.sent.pop_front_if(is_free) {
            self.steps -= steps;
        }
    }

    /// So that it does not flap, a paused partition waits until much of its room is free.
    pub fn is_too_long(&self, is_paused: bool) -> bool {
        self.steps > if is_paused { self.allowed / 2 } else { self.allowed / 4 * 3 }
    }
}
