//! What the threads of a running service share.

use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::thread::{self, Scope, ScopedJoinHandle};

use anyhow::{Result, anyhow};

use super::client::{Observer, lock};
use super::monitor::Monitor;
use super::setup::Layout;
use super::{Job, Service};
use crate::telemetry::{Pulse, Throttle};

pub struct Shared<'a> {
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

impl<'a> Shared<'a> {
    pub fn new(service: &'a Service, job: &'a Job, layout: Layout, observer: Observer) -> Self {
        Self {
            service,
            job,
            monitor: Monitor::new(layout.rankers),
            layout,
            observer,
            instance: std::iter::repeat_with(fastrand::alphanumeric).take(12).collect(),
            has_announced_start: AtomicBool::new(false),
            failure: Mutex::default(),
        }
    }

    pub fn outcome(&self) -> Result<()> {
        lock(&self.failure).take().map_or(Ok(()), Err)
    }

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

/// Logs a failure that will be retried, and makes the process unready meanwhile.
pub fn complain(job: &Job, pulse: &Pulse, complaints: &mut Throttle, error: &anyhow::Error) {
    let explanation = job.connection.explain(error);
    if let Some(suppressed) = complaints.pass() {
        tracing::warn!(suppressed, "{explanation}; retrying");
    }
    pulse.unready(explanation);
}
