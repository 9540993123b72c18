//! Runs one session after another on a claim.

use std::sync::Mutex;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use anyhow::Error;

use super::client::{Claim, Submission};
use super::service::Instance;
use super::stage::Stage;
use super::stop::{Stop, back_off};
use crate::service::Refusal;
use crate::sync::lock;
use crate::telemetry::Pulse;

const BACKOFF: [Duration; 2] = [Duration::from_millis(100), Duration::from_secs(5)];
const RETRY_REFUSED: Duration = Duration::from_secs(60);
const FAILING_AFTER: Duration = Duration::from_secs(15);

pub struct Worker<'a> {
    pub instance: Instance<'a>,
    pub stage: &'a Stage<'a>,
    pub claim: Claim,
    pub stop: Stop,
    pub pulse: Pulse,
    pub failures: Mutex<Failures>,
    /// To the committer of all the stage's sessions.
    pub submissions: Sender<Submission<'a>>,
}

/// Those since the worker last did well.
#[derive(Default)]
pub struct Failures {
    count: usize,
    since: Option<Instant>,
    /// A transaction was aborted, so the next could take other sessions' work down with it.
    pub must_commit_alone: bool,
}

impl<'a> Worker<'a> {
    pub fn new(stage: &'a Stage<'a>, claim: Claim, submissions: Sender<Submission<'a>>) -> Self {
        let (instance, (stop, failures)) = (stage.instance, Default::default());
        let pulse = instance.service.health.watch(stage.name);
        Self { instance, stage, claim, stop, pulse, failures, submissions }
    }

    pub fn run(&self) {
        let (Self { stage, claim, stop, pulse, .. }, service) = (self, self.instance.service);
        let mut backoff = Duration::ZERO;
        while !stop.is_requested() {
            pulse.beat();
            let started = Instant::now();
            let pause = match (stage.session)(self).map_err(Error::downcast::<Refusal>) {
                Ok(()) => continue,
                Err(Ok(refusal @ Refusal::State(_))) if !stage.is_vital => {
                    tracing::error!("{refusal}");
                    pulse.ready();
                    pulse.beat();
                    RETRY_REFUSED
                }
                Err(Ok(refusal)) => {
                    service.fail(refusal.into());
                    BACKOFF[1]
                }
                Err(Err(error)) if stop.is_requested() || !claim.holds() => {
                    tracing::debug!(stage = stage.name, "session ended: {error:#}");
                    BACKOFF[0]
                }
                Err(Err(error)) => {
                    service.metrics.stage_restarts.with_label_values(&[stage.name]).inc();
                    let error = error.context(format!("the {} will resume from its last commit", stage.name));
                    self.note_failure(&error);
                    backoff = back_off(BACKOFF, backoff, started);
                    backoff
                }
            };
            stop.sleep(pause);
        }
    }

    pub fn complain(&self, error: &Error) {
        let trouble = self.instance.job.connection.explain(error);
        if self.stage.is_vital { self.pulse.complain(trouble) } else { self.pulse.warn(&trouble) }
    }

    /// Complains of a failure that counts against the instance.
    pub fn note_failure(&self, error: &Error) {
        self.complain(error);
        let mut failures = lock(&self.failures);
        failures.count += 1;
        failures.since.get_or_insert_with(Instant::now);
    }

    pub fn keeps_failing(&self) -> bool {
        let Failures { count, since, .. } = *lock(&self.failures);
        count > 1 && since.is_some_and(|since| since.elapsed() >= FAILING_AFTER)
    }
}
