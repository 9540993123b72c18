//! Logs on standard error, and a limit on how often one message repeats.

use std::io::{IsTerminal, stderr};
use std::time::{Duration, Instant};

use tracing::level_filters::LevelFilter;

pub fn init_logs(json: bool, level: impl Into<LevelFilter>) {
    let logs = tracing_subscriber::fmt().with_writer(stderr).with_max_level(level).with_target(false);
    // A closed standard error must not take the service down with it.
    let logs = logs.log_internal_errors(false);
    if json {
        logs.json().flatten_event(true).init();
    } else {
        logs.with_ansi(stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none()).init();
    }
}

/// Lets one message through every ten seconds.
#[derive(Debug, Default)]
pub struct Throttle {
    last_passed: Option<Instant>,
    suppressed: u64,
}

impl Throttle {
    const INTERVAL: Duration = Duration::from_secs(10);

    /// If the message may be logged, how many were suppressed since the last one.
    pub fn pass(&mut self) -> Option<u64> {
        if self.last_passed.is_some_and(|last| last.elapsed() < Self::INTERVAL) {
            self.suppressed += 1;
            return None;
        }
        self.last_passed = Some(Instant::now());
        Some(std::mem::take(&mut self.suppressed))
    }
}

#[test]
fn throttle_reports_what_it_suppressed() {
    let mut throttle = Throttle::default();
    let passed = [0, 1, 5, 4, 1, 14].map(|seconds_later| {
        throttle.last_passed.iter_mut().for_each(|at| *at -= Duration::from_secs(seconds_later));
        throttle.pass()
    });
    assert_eq!(passed, [Some(0), None, None, Some(2), None, Some(1)]);
}
