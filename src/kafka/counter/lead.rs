//! How far a partition is ahead of the global watermark.
//!
//! A ranker holds whatever lies beyond that watermark, so the lead is measured in steps sent, not in time:
//! a day of sparse history is read at full speed, and a minute of a flood is not. The slowest partition is
//! never ahead, so something is always being read.

use std::collections::VecDeque;

use crate::engine::Timestamp;

/// Shared among the input's partitions.
const STEPS_AHEAD: usize = 2_000_000;
const STEPS_AHEAD_AT_LEAST: usize = 20_000;

#[derive(Debug, Default)]
pub struct Lead {
    /// The partition's watermark after some partials, and their steps.
    sent: VecDeque<(Timestamp, usize)>,
    steps: usize,
    is_paused: bool,
}

impl Lead {
    pub fn add(&mut self, watermark: Timestamp, steps: usize) {
        self.steps += steps;
        match self.sent.back_mut() {
            Some((last, sum)) if *last == watermark => *sum += steps,
            _ => self.sent.push_back((watermark, steps)),
        }
    }

    /// Whether the partition is to be paused, if that has changed.
    pub fn review(&mut self, global_watermark: Timestamp, partitions: usize) -> Option<bool> {
        while let Some((_, steps)) = self.sent.pop_front_if(|(watermark, _)| *watermark <= global_watermark) {
            self.steps -= steps;
        }
        let allowed = (STEPS_AHEAD / partitions).max(STEPS_AHEAD_AT_LEAST);
        // Pausing discards what was fetched, so it should not flap.
        let pause = self.steps > if self.is_paused { allowed / 2 } else { allowed };
        (std::mem::replace(&mut self.is_paused, pause) != pause).then_some(pause)
    }

    pub fn is_paused(&self) -> bool {
        self.is_paused
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_partition_pauses_while_far_ahead_and_never_while_it_is_the_slowest() {
        let mut lead = Lead::default();
        for second in 1..=10 {
            lead.add(Timestamp(second * 1000), STEPS_AHEAD / 8);
        }
        let changes = [0, 3000, 6000, 6000].map(|watermark| lead.review(Timestamp(watermark), 1));
        assert_eq!(changes, [Some(true), None, Some(false), None]);

        lead.add(Timestamp(10_000), 10 * STEPS_AHEAD);
        assert_eq!(lead.review(Timestamp(10_000), 1), None);
    }
}
