//! Starts the stages and their companions, and waits for them to end.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};
use std::thread::{self, Scope, ScopedJoinHandle};
use std::time::Duration;

use anyhow::{Result, anyhow};

use super::client::{Observer, lock};
use super::monitor::{self, Monitor};
use super::setup::{self, Layout};
use super::{Job, Refusal, Stop, counter, ranker};
use crate::telemetry::{Health, Metrics, Pulse, Throttle};

const RETRY_SETUP: Duration = Duration::from_secs(1);

/// The service's side of the process: what it reports to, and what ends it.
#[derive(Default)]
pub struct Service {
    pub metrics: Arc<Metrics>,
    pub health: Arc<Health>,
    pub stop: Stop,
}

/// What the threads of a running service share.
pub(super) struct Shared<'a> {
    pub service: &'a Service,
    pub job: &'a Job,
    pub layout: Layout,
    pub monitor: Monitor,
    /// Watches the rankers' group.
    pub observer: Observer,
    /// Tells this process's transactional IDs from those of other instances.
    pub instance: String,
    /// Set once this process has told the rankers that it is new.
    pub has_announced_start: AtomicBool,
    failure: Mutex<Option<anyhow::Error>>,
}

impl Service {
    /// Runs until stopped, caught up if the job says so, or refused. `companion` starts once the topics
    /// exist, and must return when the service stops.
    pub fn run(&self, job: &Job, companion: impl FnOnce() + Send) -> Result<()> {
        let pulse = self.health.watch("Kafka");
        let observer = Observer::new(&job.connection, &job.rankers_group())?;
        let Some(layout) = self.set_up(job, &observer, &pulse)? else { return Ok(()) };
        let shared = &Shared {
            service: self,
            job,
            monitor: Monitor::new(layout.rankers),
            layout,
            observer,
            instance: std::iter::repeat_with(fastrand::alphanumeric).take(12).collect(),
            has_announced_start: AtomicBool::new(false),
            failure: Mutex::default(),
        };
        thread::scope(|scope| {
            for stage in [counter::stage(job), ranker::stage(job)] {
                shared.spawn(scope, "group", move || {
                    stage.run(shared).unwrap_or_else(|error| shared.fail(error))
                });
            }
            shared.spawn(scope, "companion", companion);
            if job.until_caught_up {
                shared.spawn(scope, "catch-up", || monitor::stop_when_caught_up(shared));
            }
            monitor::watch(shared, &pulse);
        });
        lock(&shared.failure).take().map_or(Ok(()), Err)
    }

    /// `None` if the service is stopped first.
    fn set_up(&self, job: &Job, observer: &Observer, pulse: &Pulse) -> Result<Option<Layout>> {
        let mut complaints = Throttle::default();
        while !self.stop.is_requested() {
            pulse.beat();
            match setup::prepare(job, observer) {
                Ok(layout) => return Ok(Some(layout)),
                Err(error) if error.is::<Refusal>() => return Err(error),
                Err(error) => complain(job, pulse, &mut complaints, &error),
            }
            self.stop.sleep(RETRY_SETUP);
        }
        Ok(None)
    }
}

impl Shared<'_> {
    /// Ends the service with this error, unless an earlier one has.
    pub fn fail(&self, error: anyhow::Error) {
        lock(&self.failure).get_or_insert(error);
        self.service.stop.request();
    }

    pub fn complain(&self, pulse: &Pulse, complaints: &mut Throttle, error: &anyhow::Error) {
        complain(self.job, pulse, complaints, error);
    }

    /// A thread whose panic ends the service, which would otherwise run on without it.
    pub fn spawn<'scope>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        name: &'static str,
        work: impl FnOnce() + Send + 'scope,
    ) -> ScopedJoinHandle<'scope, ()> {
        let guarded = move || {
            if std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).is_err() {
                self.fail(anyhow!("the {name} thread panicked"));
            }
        };
        thread::Builder::new()
            .name(name.into())
            .spawn_scoped(scope, guarded)
            .expect("the system can start a thread")
    }
}

fn complain(job: &Job, pulse: &Pulse, complaints: &mut Throttle, error: &anyhow::Error) {
    let explanation = job.connection.explain(error);
    if let Some(suppressed) = complaints.pass() {
        tracing::warn!(suppressed, "{explanation}; retrying");
    }
    pulse.unready(explanation);
}
