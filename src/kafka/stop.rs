//! A request to stop, which also cuts waits short.

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

#[derive(Debug, Default)]
pub struct Stop {
    requested: Mutex<bool>,
    changed: Condvar,
}

impl Stop {
    pub fn request(&self) {
        *self.requested.lock().unwrap_or_else(PoisonError::into_inner) = true;
        self.changed.notify_all();
    }

    pub fn is_requested(&self) -> bool {
        *self.requested.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn sleep(&self, duration: Duration) {
        let requested = self.requested.lock().unwrap_or_else(PoisonError::into_inner);
        drop(self.changed.wait_timeout_while(requested, duration, |requested| !*requested));
    }
}
