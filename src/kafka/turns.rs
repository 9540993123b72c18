//! Shares a counter's thread between live records and the lists that catch up.
//!
//! Catching up at full speed would fill the cores, the producer and the broker, and live results would wait
//! at each. So after every turn it rests for as long, unless there is no live traffic to make way for.

use std::ops::Range;
use std::time::{Duration, Instant};

use crate::service::COMMON;

const LIVE_WITHIN: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Turns {
    live_until: Option<Instant>,
    rests_until: Option<Instant>,
}

impl Turns {
    pub fn may_read(&self, cursor: usize, now: Instant) -> bool {
        cursor == COMMON || Some(now) >= self.rests_until.min(self.live_until)
    }

    /// The cursor had records, and they took this time.
    pub fn note(&mut self, cursor: usize, Range { start, end }: Range<Instant>) {
        match cursor {
            COMMON => self.live_until = Some(end + LIVE_WITHIN),
            _ => self.rests_until = Some(end + (end - start)),
        }
    }
}

#[test]
fn catching_up_rests_as_long_as_it_worked_but_only_beside_live_traffic() {
    let (mut turns, start) = (Turns::default(), Instant::now());
    let at = |millis| start + Duration::from_millis(millis);
    turns.note(1, at(0)..at(30));
    assert!(turns.may_read(1, at(30)));

    turns.note(COMMON, at(30)..at(31));
    assert!(turns.may_read(COMMON, at(31)) && !turns.may_read(1, at(59)) && turns.may_read(1, at(60)));

    turns.note(1, at(1010)..at(1040));
    assert!(turns.may_read(1, at(1040)));
}
