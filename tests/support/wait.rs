//! Tests wait for conditions, never for a fixed time, so a slow machine only makes them slow.

use std::thread;
use std::time::{Duration, Instant};

/// How long a condition may take before the test fails.
pub const PATIENCE: Duration = Duration::from_secs(180);

/// Tries until it succeeds. On giving up it shows the last error, which should say what was seen instead.
#[track_caller]
pub fn wait_for<T>(what: &str, mut attempt: impl FnMut() -> Result<T, String>) -> T {
    let started = Instant::now();
    loop {
        match attempt() {
            Ok(value) => return value,
            Err(seen) if started.elapsed() > PATIENCE => panic!("gave up waiting for {what}: {seen}"),
            Err(_) => thread::sleep(
                (started.elapsed() / 20).clamp(Duration::from_millis(20), Duration::from_millis(250)),
            ),
        }
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    wait_for(what, || if condition() { Ok(()) } else { Err(format!("not within {PATIENCE:?}")) });
}
