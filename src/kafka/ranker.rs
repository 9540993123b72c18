//! Runs a ranker session for each log of partials that this instance is given.
//!
//! Each has a thread, so that a slow one delays no other. They share one consumer and one producer.

use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context as _, Result};

use super::admin::{self, Admin};
use super::client::{Claim, Event, Reader};
use super::cluster_logs::ClusterLogs;
use super::monitor::Monitor;
use super::questions::Desks;
use super::ranker_gauges::RankerGauges;
use super::settings::Job;
use super::stage::Stage;
use super::worker::Worker;
use crate::clock::now;
use crate::engine::Rules;
use crate::service::{Deployment, Kept, ListTopics, RankerId, RankerSession};
use crate::telemetry::Metrics;

const BUSY_POLL: Duration = Duration::from_millis(2);
/// A partial ends these waits, so the first only delays the news of a commit, and the second a stop.
const SETTLING_POLL: Duration = Duration::from_millis(100);
const QUIET_POLL: Duration = Duration::from_secs(1);
/// A ranker whose queue is full misses a fetch, and the others' may take `fetch.wait.max.ms` to return.
const SHARED_QUEUE_KBYTES: &str = "8192";

pub struct RankerStage<'a> {
    job: &'a Job,
    deployment: &'a Deployment<'a>,
    monitor: &'a Monitor<'a>,
    reader: Reader,
    pub desks: Desks,
}

impl<'a> RankerStage<'a> {
    pub fn new(job: &'a Job, deployment: &'a Deployment<'a>, monitor: &'a Monitor<'a>) -> Result<Self> {
        let connection = match deployment.rankers().count() {
            1 => job.connection.clone(),
            _ => job.connection.with_default("queued.max.messages.kbytes", SHARED_QUEUE_KBYTES),
        };
        Ok(Self {
            job,
            deployment,
            monitor,
            reader: Reader::new(&connection, &job.plan.rankers_group())?,
            desks: Desks::default(),
        })
    }

    fn ranker_of(&self, claim: &Claim<'_>) -> Option<RankerId> {
        let log = claim.partitions().next()?;
        self.deployment
            .rankers()
            .find(|id| (self.job.plan.lists[id.list].topics.partials.as_str(), id.index) == log)
    }
}

impl<'a> Stage<'a> for RankerStage<'a> {
    const NAME: &'static str = "ranker";

    fn group(&self) -> String {
        self.job.plan.rankers_group()
    }

    fn sources(&self) -> Vec<&str> {
        self.job.plan.lists.iter().map(|list| list.topics.partials.as_str()).collect()
    }

    fn destinations(&self) -> Vec<&str> {
        let topics = self.job.plan.lists.iter().map(|list| &list.topics);
        let mut topics: Vec<&str> =
            topics.flat_map(|topics| [&*topics.rankings, &*topics.snapshots]).collect();
        topics.sort_unstable();
        topics.dedup();
        topics
    }

    fn divide<'l>(&self, claim: Claim<'l>) -> Vec<Claim<'l>> {
        claim.split(usize::MAX).into_iter().filter(|claim| self.ranker_of(claim).is_some()).collect()
    }

    fn session<'s>(&self, worker: &Worker<'_, 's>) -> Result<()>
    where
        'a: 's,
    {
        let Worker { stop, pulse, claim, observer, .. } = worker;
        let id = self.ranker_of(claim).context("a claim without a ranker")?;
        let topics = &self.job.plan.lists[id.list].topics;
        // Restoring takes as long as it takes, and the API is served meanwhile.
        pulse.ready();
        // Writing to a missing topic would hold up the producer that all lists share.
        if [&topics.rankings, &topics.updates, &topics.snapshots]
            .iter()
            .any(|topic| observer.partitions(topic).is_err())
        {
            admin::provide_topics(self.job, observer, worker.admin)?;
        }
        let mut gauges = RankerGauges::new(self.deployment, id);
        let committed = self.reader.stable_offsets(claim.partitions())?.pop();
        let logs = ClusterLogs { worker, reader: &self.reader };
        let mut session =
            RankerSession::resume(self.deployment, id, committed, fastrand::u32(1..), &logs, now())?;
        let stream = self.reader.open(&[&topics.partials], [(0, id.index, session.position())])?;
        let mut outlet = worker.outlet(|offsets| self.monitor.note_rankers(offsets));
        let desk = self.desks.open(id, stream.waker());
        let (mut trimmer, mut hidden_version) = (Trimmer(None), None);
        while !stop.is_requested() {
            pulse.beat();
            if let Some(file) = &self.job.hide_file
                && hidden_version.replace(file.version()) != hidden_version
            {
                let rules = &self.job.plan.lists[id.list].engine.rules;
                session.want_rules(Rules { hide: file.current(&rules.hide), ..rules.clone() });
            }
            let outlook = self.monitor.outlook();
            if let Some(fallback) = session.tick(&outlook, now(), &mut outlet)? {
                outlet.wait()?;
                trimmer.trim(self.job, topics, id.index, fallback, self.deployment.metrics);
            }
            gauges.update(&session, &outlook);
            // Another instance may have taken over, and got further.
            let committed = outlook.rankers[id.list][id.index as usize].committed.as_ref();
            let is_current =
                !session.is_replaying() && committed.is_some_and(|it| it.0 <= session.position());
            desk.serve(is_current.then(|| session.ranker()));
            drop(outlook);
            let timeout = if session.is_busy() {
                BUSY_POLL
            } else if session.has_news() || outlet.is_pending() {
                SETTLING_POLL
            } else {
                QUIET_POLL
            };
            stream.drain(timeout, |event| {
                match event {
                    Event::Message(message) => {
                        pulse.beat();
                        session.take(message.offset, message.value.unwrap_or_default(), &mut outlet)?;
                    }
                    Event::End { offset, .. } => session.move_to(offset),
                }
                Ok(())
            })?;
        }
        if self.job.until_caught_up {
            // Otherwise a run with an empty partition would end without a ranking and without a word.
            gauges.name_holder(session.ranker());
        }
        session.finish(now(), &mut outlet)?;
        outlet.wait()
    }

    fn has_independent_sessions(&self) -> bool {
        self.job.outlives_a_list()
    }
}

/// Deletes what a snapshot has made needless, without holding the ranker up.
struct Trimmer(Option<JoinHandle<()>>);

impl Trimmer {
    fn trim(&mut self, job: &Job, topics: &ListTopics, ranker: u32, fallback: Kept, metrics: &Metrics) {
        if job.embedded || self.0.as_ref().is_some_and(|running| !running.is_finished()) {
            return;
        }
        let (job, failures) = (job.clone(), metrics.trim_failures.clone());
        let before = [
            (topics.partials.clone(), fallback.partials_offset),
            (topics.snapshots.clone(), fallback.offset),
        ];
        self.0 = Some(thread::spawn(move || {
            let trimmed = Admin::new(&job).and_then(|admin| {
                before
                    .iter()
                    .try_for_each(|(topic, offset)| admin.delete_records(topic, &[(ranker, *offset)]))
            });
            if let Err(error) = trimmed {
                failures.inc();
                tracing::warn!("the internal topics keep growing: {}", job.connection.explain(&error));
            }
        }));
    }
}

impl Drop for Trimmer {
    fn drop(&mut self) {
        self.0.take().map(JoinHandle::join);
    }
}
