//! Finds the one jump in time, if there is one, that made most of the late records late.

use crate::counting::Outcome;
use crate::engine::Timestamp;
use crate::output::text::{Plural, grouped, place};
use crate::scan::Partition;

/// Fewer late records than this are stragglers.
const MIN_LATE: u64 = 2;

#[derive(Clone, Copy, Debug, Default)]
struct Sighting {
    offset: i64,
    time: Timestamp,
}

/// Watches one partition.
#[derive(Clone, Debug, Default)]
pub struct JumpFinder {
    newest: Sighting,
    streak: Option<Streak>,
}

/// The records from some late one on, for as long as most of them are late.
#[derive(Clone, Debug)]
struct Streak {
    ahead: Sighting,
    behind: Sighting,
    late: u64,
    counted: u64,
}

impl JumpFinder {
    pub fn see(&mut self, offset: impl Fn() -> i64, time: Timestamp, outcome: Outcome) {
        let sighting = || Sighting { offset: offset(), time };
        match outcome {
            Outcome::Counted => {
                if time > self.newest.time {
                    self.newest = sighting();
                }
                self.streak.take_if(|streak| {
                    streak.counted += 1;
                    streak.counted > streak.late
                });
            }
            Outcome::WindowClosed => {
                let streak = Streak { ahead: self.newest, behind: sighting(), late: 0, counted: 0 };
                self.streak.get_or_insert(streak).late += 1;
            }
            _ => {}
        }
    }

    /// `None` unless the jump explains nine in ten of the late records of all partitions.
    pub fn finding(&self, partition: &Partition, all_late: u64) -> Option<String> {
        let explains = |streak: &&Streak| {
            streak.late >= MIN_LATE && streak.late > streak.counted && streak.late * 10 >= all_late * 9
        };
        let Streak { ahead, behind, late, counted } = self.streak.as_ref().filter(explains)?;
        let at = |Sighting { offset, time }| format!("{} ({time})", place(partition.source(offset)));
        Some(format!(
            "One jump in time made most later records late: {} is ahead of {}, and from there on {} of {} were late. \
             Remove the record if its time is wrong, give joined logs as separate files, or raise --lateness.",
            at(*ahead),
            at(*behind),
            grouped(*late),
            Plural(late + counted, "view"),
        ))
    }
}
