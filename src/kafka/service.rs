//! Starts the stages and their companions, and waits for them to end.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};

use super::admin::Admin;
use super::caught_up::{self, Goal};
use super::client::Observer;
use super::complaints::Complaints;
use super::counter::CounterStage;
use super::lag_gauges::LagGauges;
use super::list_reports::ListReports;
use super::monitor::Monitor;
use super::outages::Outages;
use super::questions::{Answering, Questions};
use super::ranker::RankerStage;
use super::settings::Job;
use super::setup;
use super::stage::Member;
use super::stop::Stop;
use super::supervisor::Supervisor;
use crate::service::{Deployment, Refusal, StartFrom};
use crate::telemetry::{Health, Metrics, Pulse};

const REFRESH_EVERY: Duration = Duration::from_millis(250);
const RETRY_SETUP: Duration = Duration::from_secs(1);
const NOT_CAUGHT_UP: &str = "stopped before it had caught up; the next run goes on from the last commit";

/// The service's side of the process: what it reports to, and what ends it.
#[derive(Default)]
pub struct Service {
    pub metrics: Arc<Metrics>,
    pub health: Arc<Health>,
    pub questions: Arc<Questions>,
    pub stop: Stop,
}

impl Service {
    /// Runs until stopped, caught up if the job says so, or refused. `companion` starts once the topics
    /// exist, and must return when the service stops.
    pub fn run(&self, job: &Job, companion: impl FnOnce() + Send) -> Result<()> {
        let Self { metrics, health, questions, stop } = self;
        job.plan.lists.iter().for_each(|list| metrics.start_list(list.label()));
        let (pulse, observer) =
            (health.watch("Kafka"), &Observer::new(&job.connection, &job.plan.rankers_group())?);
        let admin = &Admin::new(job)?;
        let Some((deployment, goals)) = self.set_up(job, observer, admin, &pulse)? else {
            ensure!(!job.until_caught_up, NOT_CAUGHT_UP);
            return Ok(());
        };
        let (supervisor, monitor) = (&Supervisor::new(stop), &Monitor::new(&deployment));
        let lag = &LagGauges::new(&deployment);
        let (counters, rankers) = (
            CounterStage::new(&deployment, monitor, lag, job.threads),
            RankerStage::new(job, &deployment, monitor)?,
        );
        let instance: String = std::iter::repeat_with(fastrand::alphanumeric).take(12).collect();
        let member =
            Member { job, observer, admin, monitor, supervisor, health, metrics, instance: &instance };
        let answering = Answering { job, deployment: &deployment, monitor, desks: &rankers.desks, questions };
        thread::scope(|scope| {
            supervisor.spawn(scope, "counters".into(), || member.run(&counters));
            supervisor.spawn(scope, "rankers".into(), || member.run(&rankers));
            supervisor.spawn(scope, "companion".into(), companion);
            supervisor.spawn(scope, "monitor".into(), || {
                let (mut outages, mut reports) =
                    (Outages::new(&job.connection, &pulse), ListReports::new(&deployment, health));
                while !stop.is_requested() {
                    pulse.beat();
                    outages.note(&monitor.refresh(observer, admin));
                    lag.update(&[], &monitor.outlook());
                    reports.publish(&monitor.outlook());
                    stop.sleep(REFRESH_EVERY.min(job.plan.heartbeat()));
                }
                health.stop();
            });
            if job.until_caught_up {
                match caught_up::wait(job, &deployment, &goals, observer, monitor, stop) {
                    Ok(true) => tracing::info!("caught up"),
                    Ok(false) => supervisor.fail(anyhow!(NOT_CAUGHT_UP)),
                    Err(error) => supervisor.fail(error),
                }
                stop.request();
            } else {
                supervisor.spawn(scope, "questions".into(), || answering.run(observer, admin, supervisor));
            }
        });
        supervisor.outcome()
    }

    /// `None` if the service is stopped first.
    fn set_up<'a>(
        &'a self,
        job: &'a Job,
        observer: &Observer,
        admin: &Admin,
        pulse: &Pulse,
    ) -> Result<Option<(Deployment<'a>, Vec<Goal>)>> {
        let goal = |topic: &String| {
            Ok(Goal { topic_id: admin.topic_id(topic)?, ends: observer.offsets(topic, StartFrom::Latest)? })
        };
        let goals =
            || job.plan.inputs.iter().filter(|_| job.until_caught_up).map(goal).collect::<Result<_>>();
        let mut complaints = Complaints::new(&job.connection, pulse);
        while !self.stop.is_requested() {
            pulse.beat();
            match setup::prepare(job, observer, admin, &self.metrics)
                .and_then(|deployment| Ok((deployment, goals()?)))
            {
                Ok(prepared) => return Ok(Some(prepared)),
                Err(error) if error.is::<Refusal>() => return Err(error),
                Err(error) => complaints.complain(&error),
            }
            self.stop.sleep(RETRY_SETUP);
        }
        Ok(None)
    }
}
