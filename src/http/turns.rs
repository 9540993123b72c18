//! Bounds the CPU that readers can take from processing, and from each other.

use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::{Instant, sleep_until};

/// Each queue rests so many times as long as it has worked.
const REST: u32 = 5;
/// What `take` counts as.
const TURN: Duration = Duration::from_millis(2);
/// A shorter rest is put off, since timers are too coarse for it.
const SHORTEST_REST: Duration = Duration::from_millis(5);

/// A queue for the requests that need more than a ready-made body. It holds the time when its rest ends.
#[derive(Default)]
pub struct Turns(Mutex<Option<Instant>>);

impl Turns {
    /// For work that cannot be timed here.
    pub async fn take(&self) {
        self.run_and_rest(TURN, || ()).await;
    }

    pub async fn run<T>(&self, work: impl FnOnce() -> T) -> T {
        self.run_and_rest(Duration::ZERO, work).await
    }

    async fn run_and_rest<T>(&self, at_least: Duration, work: impl FnOnce() -> T) -> T {
        let mut turn = self.0.lock().await;
        let rested_at = turn.get_or_insert_with(Instant::now);
        if *rested_at > Instant::now() + SHORTEST_REST {
            sleep_until(*rested_at).await;
        }
        let (started, outcome) = (Instant::now(), work());
        *rested_at = Instant::now().max(*rested_at) + at_least.max(started.elapsed() * REST);
        outcome
    }
}
