//! Starts the stages and their companions, and ends them all when one fails for good.

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex};
use std::thread::{self, Scope, ScopedJoinHandle};
use std::time::Duration;

use anyhow::{Context as _, Error, Result, anyhow, ensure};

use super::admin::Cluster;
use super::client::Observer;
use super::monitor::Monitor;
use super::questions::{Desks, Questions, answer_questions};
use super::stop::Stop;
use super::{Connection, counter, ranker, setup};
use crate::hide_file::HideFile;
use crate::service::{Committed, Deployment, Plan, Refusal};
use crate::sync::lock;
use crate::telemetry::{Health, Metrics};

const RETRY_SETUP: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(20);
const NOT_CAUGHT_UP: &str = "stopped before it had caught up; the next run goes on from the last commit";

/// A plan, and the cluster to run it on.
#[derive(Clone)]
pub struct Job {
    pub connection: Connection,
    pub plan: Plan,
    /// The most counter sessions that run side by side.
    pub threads: usize,
    pub until_caught_up: bool,
    pub replaces_input: bool,
    pub allows_lossy_topics: bool,
    pub visitor_secret: Option<Vec<u8>>,
    pub hide_file: Option<HideFile>,
    /// The broker is librdkafka's embedded cluster, which cannot administer topics.
    pub embedded: bool,
}

impl Job {
    /// Whether the other lists are worth going on with when one cannot resume.
    pub fn outlives_a_list(&self) -> bool {
        self.plan.lists.len() > 1 && !self.until_caught_up
    }
}

/// The service's side of the process: what it reports to, and what ends it.
#[derive(Default)]
pub struct Service {
    pub metrics: Arc<Metrics>,
    pub health: Arc<Health>,
    pub questions: Arc<Questions>,
    pub stop: Stop,
    failure: Mutex<Option<Error>>,
}

/// What the threads of a running service share.
#[derive(Clone, Copy)]
pub struct Instance<'a> {
    pub service: &'a Service,
    pub job: &'a Job,
    pub cluster: &'a Cluster<'a>,
    pub deployment: &'a Deployment<'a>,
    pub monitor: &'a Monitor<'a>,
    pub desks: &'a Desks,
    /// Tells this process from other instances.
    pub id: &'a str,
}

impl Service {
    /// Runs until stopped, caught up if the job says so, or refused. `companion` starts once the topics
    /// exist, and must return when the service stops.
    pub fn run(&self, job: &Job, companion: impl FnOnce() + Send) -> Result<()> {
        job.plan.lists.iter().for_each(|list| self.metrics.start_list(list.label()));
        let (pulse, cluster) = (self.health.watch("Kafka"), &Cluster::new(job)?);
        let prepared = self.stop.poll(RETRY_SETUP, || {
            pulse.beat();
            match setup::prepare(cluster, &self.metrics) {
                Err(error) if !error.is::<Refusal>() => pulse.complain(job.connection.explain(&error)),
                outcome => return Some(outcome),
            }
            None
        });
        let Some(ref deployment) = prepared.transpose()? else {
            ensure!(!job.until_caught_up, NOT_CAUGHT_UP);
            return Ok(());
        };
        let id = &String::from_iter(std::iter::repeat_with(fastrand::alphanumeric).take(12));
        let (monitor, desks) = (&Monitor::new(cluster, deployment), &Desks::default());
        let instance = Instance { service: self, job, cluster, deployment, monitor, desks, id };
        let (counters, rankers) = (counter::stage(instance), ranker::stage(instance)?);
        thread::scope(|scope| {
            self.spawn(scope, "counters", || counters.run());
            self.spawn(scope, "rankers", || rankers.run());
            self.spawn(scope, "companion", companion);
            self.spawn(scope, "monitor", || monitor.run(self, &pulse));
            if job.until_caught_up {
                match await_catching_up(instance) {
                    Ok(()) => tracing::info!("caught up"),
                    Err(error) => self.fail(error),
                }
                self.stop.request();
            } else {
                self.spawn(scope, "questions", || answer_questions(instance));
            }
        });
        lock(&self.failure).take().map_or(Ok(()), Err)
    }

    /// Ends the service with this error, unless an earlier one has.
    pub(super) fn fail(&self, error: Error) {
        lock(&self.failure).get_or_insert(error);
        self.stop.request();
    }

    /// A thread whose panic ends the service, which would otherwise run on without it.
    pub(super) fn spawn<'scope>(
        &'scope self,
        scope: &'scope Scope<'scope, '_>,
        name: &str,
        work: impl FnOnce() + Send + 'scope,
    ) -> ScopedJoinHandle<'scope, ()> {
        let (thread, name) = (thread::Builder::new().name(name.into()), name.to_owned());
        let guarded = move || {
            if panic::catch_unwind(AssertUnwindSafe(work)).is_err() {
                self.fail(anyhow!("the {name} thread panicked"));
            }
        };
        thread.spawn_scoped(scope, guarded).expect("the system can start a thread")
    }
}

/// Waits until the group, on whichever instances, has counted and ranked for every list the input that the monitor
/// first sees. Fails if the service stops first. Errors on the way are ones that the monitor reports.
fn await_catching_up(instance: Instance<'_>) -> Result<()> {
    let Instance { service, job, cluster, deployment, monitor, .. } = instance;
    let (counters, stop) = (Observer::new(&job.connection, &job.plan.group)?, &service.stop);
    let caught_up = || {
        let goal = stop.poll(POLL, || Some(monitor.outlook()).filter(|it| it.asked_at.is_some()))?;
        for (topic, ends) in &goal.input_ends {
            let has_reached_end = |at: &Committed| {
                let end = ends[at.partition as usize];
                let Ok(checkpoint) = deployment.counter_checkpoint(at) else { return false };
                let positions = deployment.positions(&monitor.outlook(), &checkpoint);
                checkpoint.topic_id.zip(goal.input_ids[topic]).is_none_or(|(counted, now)| counted == now)
                    && at.offset >= end
                    && positions.iter().all(|position| position.is_some_and(|it| it.offset >= end))
            };
            let partitions = Vec::from_iter((0..ends.len() as u32).map(|it| (&**topic, it)));
            let is_counted = |all: &Vec<_>| all.len() == ends.len() && all.iter().all(has_reached_end);
            stop.poll(POLL, || counters.committed_in(&partitions).ok().filter(is_counted))?;
        }
        let partials_ends =
            || Option::from_iter(cluster.observer.ends_where_known(&deployment.partials()).ok()?);
        let ends: Vec<i64> = stop.poll(POLL, partials_ends)?;
        deployment.rankers().zip(ends).try_for_each(|(id, end)| {
            stop.poll(POLL, || (monitor.outlook().ranker(id).committed.as_ref()?.0 >= end).then_some(()))
        })
    };
    caught_up().context(NOT_CAUGHT_UP)
}
