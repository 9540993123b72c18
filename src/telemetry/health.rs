//! Liveness, readiness and the state of each list, as the processing loops report them.
//!
//! A loop that waits for Kafka keeps beating, so an outage makes the process unready but not dead.
//! Even then it can serve the rankings that it has.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::{Duration, Instant};

use super::logs::Throttle;
use crate::named_enum::named_enum;
use crate::sync::lock;

/// Well above the longest time that a loop spends in one call to Kafka.
const STALLED_AFTER: Duration = Duration::from_secs(120);
/// Time for a new instance to be given partitions, and to fail on them.
const PROBATION: Duration = Duration::from_secs(120);

#[derive(Default)]
pub struct Health {
    loops: Mutex<Vec<Weak<Mutex<Loop>>>>,
    lists: Mutex<BTreeMap<String, ListStatus>>,
    first_ready_at: OnceLock<Instant>,
    has_failed_probation: AtomicBool,
    is_stopping: AtomicBool,
}

/// How a list is doing in the whole deployment, as far as this instance can tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ListStatus {
    pub state: ListState,
    /// It is still reading input that the other lists have counted, so its rankings are old.
    pub is_behind_others: bool,
    pub unread_records: u64,
    /// Until it has caught up, once its pace is known.
    pub seconds_left: Option<u64>,
}

named_enum! {
    pub enum ListState {
        Live = "live",
        CatchingUp = "catching_up",
        /// It has work to do and makes no progress.
        Stalled = "stalled",
    }
}

struct Loop {
    name: String,
    last_beat: Instant,
    trouble: Option<String>,
    warnings: Throttle,
}

/// One loop's line to `Health`. The loop is watched for as long as this exists.
pub struct Pulse(Arc<Mutex<Loop>>);

impl Health {
    /// Starts watching a loop, which is unready until it says otherwise.
    pub fn watch(&self, name: impl Into<String>) -> Pulse {
        let (last_beat, trouble) = (Instant::now(), Some("starting".into()));
        let state = Loop { name: name.into(), last_beat, trouble, warnings: Throttle::default() };
        let pulse = Pulse(Arc::new(Mutex::new(state)));
        let mut loops = lock(&self.loops);
        loops.retain(|state| state.strong_count() > 0);
        loops.push(Arc::downgrade(&pulse.0));
        pulse
    }

    pub fn set_list(&self, name: &str, status: ListStatus) {
        lock(&self.lists).insert(name.into(), status);
    }

    /// `None` until its status is known.
    pub fn list(&self, name: &str) -> Option<ListStatus> {
        lock(&self.lists).get(name).copied()
    }

    pub fn stop(&self) {
        self.is_stopping.store(true, Relaxed);
    }

    /// Whether all is well.
    pub fn ready(&self) -> Result<(), String> {
        self.running()?;
        self.first_complaint(|state| state.trouble.clone())?;
        self.first_ready_at.get_or_init(Instant::now);
        Ok(())
    }

    /// Whether readers should be sent here. An instance with wrong settings never gets ready, or soon fails,
    /// which stops a rollout. Later trouble mostly hits all instances, whose last rankings beat none.
    pub fn can_serve(&self) -> Result<(), String> {
        let is_proven = self.first_ready_at.get().is_some() && !self.has_failed_probation.load(Relaxed);
        if is_proven { self.running() } else { self.ready() }
    }

    /// The instance keeps failing although Kafka answers.
    pub fn note_unfit(&self) {
        let is_new = self.first_ready_at.get().is_none_or(|at| at.elapsed() < PROBATION);
        self.has_failed_probation.fetch_or(is_new, Relaxed);
    }

    fn running(&self) -> Result<(), String> {
        if self.is_stopping.load(Relaxed) || lock(&self.loops).iter().all(|state| state.strong_count() == 0) {
            return Err("not running".into());
        }
        self.live()
    }

    pub fn live(&self) -> Result<(), String> {
        self.first_complaint(|state| {
            let silence = state.last_beat.elapsed();
            (silence > STALLED_AFTER).then(|| format!("no progress for {} s", silence.as_secs()))
        })
    }

    fn first_complaint(&self, complaint: impl Fn(&Loop) -> Option<String>) -> Result<(), String> {
        let named = |state: &Loop| Some(format!("{}: {}", state.name, complaint(state)?));
        let found = lock(&self.loops).iter().filter_map(Weak::upgrade).find_map(|it| named(&lock(&it)));
        found.map_or(Ok(()), Err)
    }
}

impl Pulse {
    pub fn beat(&self) {
        lock(&self.0).last_beat = Instant::now();
    }

    pub fn ready(&self) {
        lock(&self.0).trouble = None;
    }

    pub fn unready(&self, trouble: impl Into<String>) {
        lock(&self.0).trouble = Some(trouble.into());
    }

    /// Logs a failure that the loop will retry.
    pub fn warn(&self, trouble: &str) {
        let passed = lock(&self.0).warnings.pass();
        passed.inspect(|suppressed| tracing::warn!(suppressed, "{trouble}; retrying"));
    }

    /// Warns, and is unready until the loop says otherwise.
    pub fn complain(&self, trouble: String) {
        self.warn(&trouble);
        self.unready(trouble);
    }
}

#[test]
fn trouble_makes_it_unready_but_only_silence_makes_it_dead() {
    let health = Health::default();
    let pulse = health.watch("counter");
    assert_eq!(health.can_serve(), Err("counter: starting".into()));
    pulse.ready();
    assert_eq!(health.ready(), Ok(()));

    pulse.unready("no broker");
    assert_eq!(health.ready(), Err("counter: no broker".into()));
    assert_eq!((health.can_serve(), health.live()), (Ok(()), Ok(())));
    health.note_unfit();
    assert_eq!(health.can_serve(), Err("counter: no broker".into()));

    lock(&pulse.0).last_beat -= 2 * STALLED_AFTER;
    assert!(health.live().unwrap_err().starts_with("counter: no progress"));
    health.stop();
    assert_eq!(health.can_serve(), Err("not running".into()));
    drop(pulse);
    assert_eq!(health.live(), Ok(()));
}
