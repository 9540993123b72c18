//! Finds the one jump in time, if there is one, that made most later records late.

use crate::engine::{Timestamp, Verdict};
use crate::output::text::{Plural, grouped, place};
use crate::scan;

/// Fewer late records than this are stragglers.
const MIN_LATE: u64 = 2;

#[derive(Clone, Copy, Debug)]
struct Mark {
    offset: i64,
    time: Timestamp,
}

/// Watches one partition.
#[derive(Clone, Debug)]
pub struct JumpFinder {
    newest: Mark,
    streak: Option<Streak>,
}

/// The records from some late one on, for as long as most of them are late.
#[derive(Clone, Debug)]
struct Streak {
    ahead: Mark,
    behind: Mark,
    late: u64,
    counted: u64,
}

impl Default for JumpFinder {
    fn default() -> Self {
        Self { newest: Mark { offset: 0, time: Timestamp::BEFORE_ALL }, streak: None }
    }
}

impl JumpFinder {
    #[inline]
    pub fn see(&mut self, offset: i64, time: Timestamp, verdict: Verdict) {
        let mark = Mark { offset, time };
        match verdict {
            Verdict::OnTime | Verdict::Correction => {
                if time > self.newest.time {
                    self.newest = mark;
                }
                self.streak.take_if(|streak| {
                    streak.counted += 1;
                    streak.counted > streak.late
                });
            }
            Verdict::Late { .. } => {
                self.streak
                    .get_or_insert(Streak { ahead: self.newest, behind: mark, late: 0, counted: 0 })
                    .late += 1;
            }
            Verdict::Future => {}
        }
    }

    pub fn finding(&self, topic: Option<&str>, partition: u32) -> Option<String> {
        let Streak { ahead, behind, late, counted } =
            self.streak.as_ref().filter(|streak| streak.late >= MIN_LATE && streak.late > streak.counted)?;
        let at =
            |mark: &Mark| format!("{} ({})", place(scan::source(topic, partition, mark.offset)), mark.time);
        Some(format!(
            "One jump in time made most later records late: {} is ahead of {}, and from there on {} of {} were late. \
             Remove the record if its time is wrong, sort the input, or raise --lateness.",
            at(ahead),
            at(behind),
            grouped(*late),
            Plural(late + counted, "view"),
        ))
    }
}
