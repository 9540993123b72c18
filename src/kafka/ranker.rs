//! Runs a ranker session for each log of partials that this instance is given.
//!
//! Each has a thread, so that a slow one delays no other. They share one consumer and one producer.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::thread::{self, Scope, ScopedJoinHandle};
use std::time::Duration;

use anyhow::{Context as _, Result};

use super::client::{Claim, Event, Reader};
use super::cluster_logs::ClusterLogs;
use super::outlet::KafkaOutlet;
use super::ranker_gauges::RankerGauges;
use super::service::Instance;
use super::stage::Stage;
use super::worker::Worker;
use crate::clock::now;
use crate::engine::Rules;
use crate::service::{Kept, List, RankerId, RankerSession};

const BUSY_POLL: Duration = Duration::from_millis(2);
/// A partial ends these waits, so the first only delays the news of a commit, and the second a stop.
const SETTLING_POLL: Duration = Duration::from_millis(100);
const QUIET_POLL: Duration = Duration::from_secs(1);
/// A ranker whose queue is full misses a fetch, and the others' may take `fetch.wait.max.ms` to return.
const SHARED_QUEUE_KBYTES: &str = "8192";

pub fn stage(instance: Instance<'_>) -> Result<Stage<'_>> {
    let Instance { job, deployment, .. } = instance;
    let connection = match deployment.rankers().count() {
        1 => job.connection.clone(),
        _ => job.connection.with_default("queued.max.messages.kbytes", SHARED_QUEUE_KBYTES),
    };
    let reader = Reader::new(&connection, &job.plan.rankers_group())?;
    let topics = || job.plan.lists.iter().map(|list| &list.topics);
    let destinations = BTreeSet::from_iter(topics().flat_map(|it| [&*it.rankings, &*it.snapshots]));
    Ok(Stage {
        instance,
        name: "ranker",
        group: job.plan.rankers_group(),
        sources: topics().map(|topics| topics.partials.as_str()).collect(),
        destinations: destinations.into_iter().collect(),
        is_vital: !job.outlives_a_list(),
        divide: |instance, claim| {
            claim.split(usize::MAX).into_iter().filter(|claim| ranker_of(instance, claim).is_some()).collect()
        },
        session: Box::new(move |worker| thread::scope(|scope| session(worker, &reader, scope))),
    })
}

fn ranker_of(instance: Instance<'_>, claim: &Claim) -> Option<RankerId> {
    claim.partitions().into_iter().find_map(|(topic, index)| instance.deployment.ranker_of(topic, index))
}

fn session<'s>(worker: &'s Worker<'_>, reader: &Reader, scope: &'s Scope<'s, '_>) -> Result<()> {
    let Worker { instance, stop, pulse, claim, .. } = worker;
    let Instance { service, job, cluster, deployment, monitor, desks, .. } = *instance;
    let id = ranker_of(*instance, claim).context("a claim without a ranker")?;
    let list @ List { topics, engine, .. } = &job.plan.lists[id.list];
    // Restoring takes as long as it takes, and the API is served meanwhile.
    pulse.ready();
    // Writing to a missing topic would hold up the producer that all lists share.
    let mut written =
        [&topics.rankings, &topics.updates, &topics.snapshots].into_iter().chain(list.history_topic());
    if written.any(|topic| cluster.observer.partitions(topic).is_err()) {
        cluster.provide_topics()?;
    }
    let mut gauges = RankerGauges::new(deployment, id);
    let committed = reader.stable_offsets(&claim.partitions())?.pop();
    let logs = ClusterLogs { worker, reader };
    let mut session = RankerSession::resume(deployment, id, committed, fastrand::u32(1..), &logs, now())?;
    let stream = Arc::new(reader.open([(0, &*topics.partials, id.index, session.position)])?);
    let mut outlet = KafkaOutlet::new(worker);
    let desk = desks.open(id, stream.clone());
    let (mut trimming, mut hidden_version) = (None, None);
    while !stop.is_requested() {
        pulse.beat();
        if let Some(file) = &job.hide_file
            && hidden_version.replace(file.version()) != hidden_version
        {
            session.wanted_rules =
                Some(Rules { hide: file.current(&engine.rules.hide), ..engine.rules.clone() });
        }
        let outlook = monitor.outlook();
        if let Some(fallback) = session.tick(&outlook, now(), &mut outlet)? {
            outlet.wait()?;
            if !job.embedded && trimming.as_ref().is_none_or(ScopedJoinHandle::is_finished) {
                trimming = Some(service.spawn(scope, "trim", move || trim(*instance, id, fallback)));
            }
        }
        gauges.update(&session, &outlook);
        // Another instance may have taken over, and got further.
        let committed = outlook.ranker(id).committed.as_ref();
        let is_current = !session.is_replaying() && committed.is_some_and(|it| it.0 <= session.position);
        desk.serve(is_current.then_some(&session.ranker));
        drop(outlook);
        let timeout = if session.is_busy() {
            BUSY_POLL
        } else if session.has_news() || outlet.is_pending() {
            SETTLING_POLL
        } else {
            QUIET_POLL
        };
        stream.drain(timeout, |_, event| {
            pulse.beat();
            match event {
                Event::Message(message) => session.take(message.offset, message.value, &mut outlet)?,
                Event::End(offset) => session.move_to(offset),
            }
            Ok(())
        })?;
    }
    if job.until_caught_up {
        // Otherwise a run with an empty partition would end without a ranking and without a word.
        gauges.name_holder(&session.ranker);
    }
    session.finish(now(), &mut outlet)?;
    outlet.wait()
}

/// Deletes what a snapshot has made needless. It may take a while.
fn trim(Instance { service, job, cluster, .. }: Instance<'_>, id: RankerId, fallback: Kept) {
    let topics = &job.plan.lists[id.list].topics;
    let trim = |topic, offset| cluster.delete_records(topic, [(id.index, offset)]);
    let trimmed = trim(&topics.partials, fallback.partials_offset)
        .and_then(|()| trim(&topics.snapshots, fallback.offset));
    if let Err(error) = trimmed {
        service.metrics.trim_failures.inc();
        tracing::warn!("the internal topics keep growing: {}", job.connection.explain(&error));
    }
}
