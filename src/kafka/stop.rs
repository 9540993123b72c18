//! How loops wait: for a request to stop, and between attempts.

use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant};

use crate::sync::lock;

/// It also cuts waits short.
#[derive(Debug, Default)]
pub struct Stop {
    requested: Mutex<bool>,
    changed: Condvar,
}

impl Stop {
    pub fn request(&self) {
        *lock(&self.requested) = true;
        self.changed.notify_all();
    }

    pub fn is_requested(&self) -> bool {
        *lock(&self.requested)
    }

    pub fn sleep(&self, duration: Duration) {
        drop(self.changed.wait_timeout_while(lock(&self.requested), duration, |requested| !*requested));
    }

    /// Tries again after each `pause`, until there is an outcome or a request to stop.
    pub fn poll<T>(&self, pause: Duration, mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
        while !self.is_requested() {
            match attempt() {
                None => self.sleep(pause),
                outcome => return outcome,
            }
        }
        None
    }
}

/// The pause after one of `last`. It doubles up to the longest, and starts over after an attempt that far outlasted that.
pub fn back_off([first, longest]: [Duration; 2], last: Duration, attempt_began: Instant) -> Duration {
    if attempt_began.elapsed() > 2 * longest { first } else { (2 * last).clamp(first, longest) }
}
