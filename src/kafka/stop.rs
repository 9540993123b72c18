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
}

/// Doubles from the first pause to the longest, and starts over after an attempt that outlasted that.
pub struct Backoff {
    bounds: [Duration; 2],
    next: Duration,
}

impl Backoff {
    pub fn new(bounds: [Duration; 2]) -> Self {
        Self { bounds, next: bounds[0] }
    }

    pub fn after(&mut self, attempt_started: Instant) -> Duration {
        let [first, longest] = self.bounds;
        let pause = if attempt_started.elapsed() > 2 * longest { first } else { self.next };
        self.next = longest.min(2 * pause);
        pause
    }
}
