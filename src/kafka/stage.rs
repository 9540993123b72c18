//! Takes part in a consumer group, and keeps a worker running for each claim that it gives this instance.
//!
//! A member that holds partitions and does no work stalls all the others. So an instance joins only once it
//! has a working producer, and leaves for a while if its sessions keep failing although Kafka answers.

use std::sync::{Arc, mpsc};
use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::client::{Claim, Committer, Membership};
use super::service::Instance;
use super::stop::back_off;
use super::worker::{Failures, Worker};
use crate::sync::lock;
use crate::telemetry::Pulse;

const MEMBERSHIP_POLL: Duration = Duration::from_millis(100);
const HANDOVER_POLL: Duration = Duration::from_millis(10);
/// Each return of a broken member stalls the others again, so it stays away longer and longer.
const BACKOFF: [Duration; 2] = [Duration::from_secs(5), Duration::from_secs(60)];
/// An ordinary rebalance is over sooner.
const LONG_JOIN: Duration = Duration::from_secs(10);
const RETRY_PROOF: Duration = Duration::from_secs(1);

pub struct Stage<'a> {
    pub instance: Instance<'a>,
    /// `counter` or `ranker`.
    pub name: &'static str,
    pub group: String,
    /// The topics whose partitions the group shares out.
    pub sources: Vec<&'a str>,
    /// Topics that its first transactions write to.
    pub destinations: Vec<&'a str>,
    /// Otherwise a session serves one list among several, whose trouble must not take the others' API away.
    pub is_vital: bool,
    /// Divides this instance's partitions among sessions.
    pub divide: fn(Instance<'_>, &Claim) -> Vec<Claim>,
    pub session: Box<Session<'a>>,
}

/// Runs until it is told to stop, fails, or should be started again.
type Session<'a> = dyn Fn(&Worker<'_>) -> Result<()> + Sync + 'a;
type Running<'scope, 'a> = (Arc<Worker<'a>>, ScopedJoinHandle<'scope, ()>);

impl Stage<'_> {
    /// Returns when the service stops, after the last commit and having left the group.
    pub fn run(&self) {
        let (Instance { service, job, .. }, group) = (self.instance, &self.group);
        let watch = || service.health.watch(format!("group {group}"));
        let (mut pulse, mut backoff) = (watch(), Duration::ZERO);
        while !service.stop.is_requested() {
            pulse.beat();
            let mut committer = self.committer("");
            let join = |_| Membership::join(&job.connection, group, &self.sources);
            let (pause, error) = match committer.start().and_then(join) {
                Err(error) => (RETRY_PROOF, error.context(format!("not joining group {group:?}"))),
                Ok(membership) => {
                    let joined_at = Instant::now();
                    let Err(error) = self.follow_claims(&membership, committer, &pulse) else { return };
                    service.health.note_unfit();
                    // A new pulse, so that no lesser complaint keeps this one out of the log.
                    (pulse, backoff) = (watch(), back_off(BACKOFF, backoff, joined_at));
                    (backoff, error.context(format!("left group {group:?} for {} s", backoff.as_secs())))
                }
            };
            pulse.complain(job.connection.explain(&error));
            pulse.beat();
            service.stop.sleep(pause);
        }
    }

    /// `suffix` tells its transactional ID from the others of this stage and instance.
    pub fn committer(&self, suffix: &str) -> Committer<'_> {
        let Instance { service, job, id, .. } = self.instance;
        Committer {
            connection: &job.connection,
            transactional_id: format!("{}.{}.{id}{suffix}", job.plan.group, self.name),
            topics: &self.destinations,
            durations: service.metrics.commit_duration.with_label_values(&[self.name]),
            writer: None,
        }
    }

    /// Fails with the reason to leave the group, once all sessions have ended.
    fn follow_claims(&self, membership: &Membership, committer: Committer<'_>, pulse: &Pulse) -> Result<()> {
        let instance @ Instance { service, job, monitor, .. } = self.instance;
        thread::scope(|scope| {
            let (submissions, submitted) = mpsc::channel();
            service.spawn(scope, &format!("{}-commit", self.name), move || committer.serve(&submitted));
            let mut running: Vec<Running<'_, '_>> = Vec::new();
            let (mut verdict, mut outside_since) = (Ok(()), Instant::now());
            loop {
                pulse.beat();
                running.retain(|(_, thread)| !thread.is_finished());
                verdict = verdict.and_then(|()| self.check_fitness(membership, &running));
                let is_leaving = verdict.is_err() || service.stop.is_requested();
                let wanted =
                    if is_leaving { Vec::new() } else { (self.divide)(instance, &membership.claim()) };
                let retiring = running.iter().filter(|(worker, _)| !wanted.contains(&worker.claim));
                // A successor may have the same partitions, so it waits for them.
                let is_handing_over = retiring.inspect(|(worker, _)| worker.stop.request()).count() > 0;
                if is_leaving && !is_handing_over {
                    return verdict;
                }
                for claim in wanted.into_iter().filter(|_| !is_handing_over) {
                    if !running.iter().any(|(worker, _)| worker.claim == claim) {
                        let worker = Arc::new(Worker::new(self, claim, submissions.clone()));
                        running.push((worker.clone(), service.spawn(scope, self.name, move || worker.run())));
                    }
                }
                match membership.poll(if is_handing_over { HANDOVER_POLL } else { MEMBERSHIP_POLL }) {
                    Err(error) => pulse.complain(job.connection.explain(&error)),
                    Ok(()) if membership.has_joined() => pulse.ready(),
                    Ok(()) => pulse.unready("not a member yet"),
                }
                if membership.has_joined() || !monitor.is_fresh() {
                    outside_since = Instant::now();
                } else if outside_since.elapsed() >= LONG_JOIN {
                    outside_since = Instant::now();
                    // The question may take a while, and the membership must be polled.
                    service.spawn(scope, "join", || self.explain_wait());
                }
            }
        })
    }

    fn explain_wait(&self) {
        let cause = match self.instance.cluster.describe_group(&self.group) {
            Ok(found) if found.is_rebalancing => format!(
                "Kafka waits until each of its members, at {}, has answered or timed out. One may be an \
                 instance from before a crash or an outage",
                found.members.join(", ")
            ),
            Ok(_) => "its coordinator has not answered".into(),
            Err(error) => self.instance.job.connection.explain(&error),
        };
        tracing::warn!("still waiting to join group {:?}: {cause}", self.group);
    }

    fn check_fitness(&self, membership: &Membership, running: &[Running<'_, '_>]) -> Result<()> {
        membership.check_alive()?;
        if !self.instance.monitor.is_fresh() {
            // No other instance would do better.
            running.iter().for_each(|(worker, _)| *lock(&worker.failures) = Failures::default());
        }
        let is_fit = running.is_empty() || !running.iter().all(|(worker, _)| worker.keeps_failing());
        ensure!(is_fit, "this instance keeps failing, so the others get its partitions");
        Ok(())
    }
}
