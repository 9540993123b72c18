//! Runs counter sessions on the input topics.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};

use super::client::{Event, Failure, Message, PacedStream, Reader};
use super::cluster_logs::ClusterLogs;
use super::input_warnings::InputWarnings;
use super::outlet::KafkaOutlet;
use super::service::Instance;
use super::setup::ensure_shared_input;
use super::stage::Stage;
use super::turns::Turns;
use super::worker::Worker;
use crate::clock::now;
use crate::decode::{KafkaRecord, Unavailable};
use crate::engine::{Span, Timestamp};
use crate::service::{COMMON, CounterSession, InputRecord, Outlet, Outlook, PartitionId};
use crate::sync::lock;

const BUSY_POLL: Duration = Duration::from_millis(5);
/// A record ends these waits. The first is for what else can be news: that a partition may go on.
const PAUSED_POLL: Duration = Duration::from_millis(20);
const QUIET_POLLS_PER_HEARTBEAT: u32 = 5;
const RETRY_DECODING: Duration = Duration::from_secs(1);
/// A new group's lists should start together, since one that starts later reads the input again.
const WAIT_FOR_LISTS: Duration = Duration::from_secs(5);
/// Shared among the partitions. What a fetch brings beyond a partition's lead waits in memory.
const FETCH_BYTES: usize = 16 << 20;
/// For each partition. Live records wait while a fetch of old ones is counted.
const CATCH_UP_FETCH_BYTES: usize = 128 << 10;
/// Each try of a list whose partials cannot be written interrupts the others for a moment.
const RETRY_UNWRITABLE: Span = Span::seconds(30);

/// What an instance's counter sessions share.
struct Counters<'a> {
    /// Set once this process has told the rankers that it is new.
    has_announced_start: AtomicBool,
    warnings: Mutex<InputWarnings<'a>>,
}

pub fn stage(instance: Instance<'_>) -> Stage<'_> {
    let plan = &instance.job.plan;
    let warnings = Mutex::new(InputWarnings::new(&plan.view, instance.deployment.metrics));
    let counters = Counters { has_announced_start: AtomicBool::new(false), warnings };
    let partials = plan.lists.iter().map(|list| &list.topics.partials);
    Stage {
        instance,
        name: "counter",
        group: plan.group.clone(),
        sources: plan.inputs.iter().map(String::as_str).collect(),
        destinations: partials.chain(&plan.late_topic).map(String::as_str).collect(),
        is_vital: true,
        divide: |instance, claim| claim.split(instance.job.threads),
        session: Box::new(move |worker| counters.session(worker)),
    }
}

impl Counters<'_> {
    fn session(&self, worker: &Worker<'_>) -> Result<()> {
        let (Instance { job, deployment, monitor, .. }, mut paused) = (worker.instance, 0);
        let claimed: Vec<_> =
            worker.claim.partitions().filter_map(|(topic, index)| job.plan.partition(topic, index)).collect();
        let outcome = self.count(worker, &claimed, &mut paused);
        deployment.metrics.paused_partitions.sub(paused);
        if worker.stop.is_requested() || !worker.claim.holds() {
            // The partitions' next owner reports them from now on.
            lock(&monitor.counted).retain(|partition, _| !claimed.contains(partition));
        } else if let Some(failure) = outcome.as_ref().err().and_then(|error| error.downcast_ref()) {
            leave_out_unwritable_lists(worker.instance, failure);
        }
        outcome
    }

    /// `paused` is what the session has added to the gauge of paused partitions.
    fn count(&self, worker: &Worker<'_>, claimed: &[PartitionId], paused: &mut i64) -> Result<()> {
        let (Instance { job, deployment, monitor, .. }, outlook) = (worker.instance, await_lists(worker)?);
        let (plan, input_ids) = (&job.plan, outlook.input_ids.clone());
        let partitions = outlook.input_ends.iter().map(Vec::len).sum::<usize>().max(1);
        let fetch_bytes = (FETCH_BYTES / partitions).clamp(32 << 10, 1 << 20);
        let fetching = |bytes: usize| {
            Reader::new(
                &job.connection.with_default("max.partition.fetch.bytes", &bytes.to_string()),
                &plan.group,
            )
        };
        let reader = fetching(fetch_bytes)?;
        let committed = reader.stable_offsets(worker.claim.partitions())?;
        let logs = ClusterLogs { worker, reader: &reader };
        let mut session = CounterSession::resume(deployment, claimed, &committed, outlook, &logs, now())?;

        let mut streams = Vec::new();
        while session.positions(streams.len()).next().is_some() {
            let reader = match streams.len() {
                COMMON => reader.clone(),
                _ => fetching(fetch_bytes.min(CATCH_UP_FETCH_BYTES))?,
            };
            let starts = session.positions(streams.len()).map(|(id, offset)| (id.topic, id.index, offset));
            streams.push(Some(PacedStream::new(reader.open(&plan.inputs, starts)?, fetch_bytes / 2)));
        }
        tracing::info!(partitions = %worker.claim, "counting");
        let mut outlet = KafkaOutlet::new(worker, |offsets| {
            self.has_announced_start.store(true, Ordering::Relaxed);
            monitor.note_counters(offsets);
        });
        session.announce(!self.has_announced_start.load(Ordering::Relaxed), now(), &mut outlet)?;
        let (mut was_busy, mut turns) = (true, Turns::default());
        // The next session finds out what to do about an input topic that was made anew.
        while !worker.stop.is_requested()
            && !session.is_outdated()
            && monitor.outlook().input_ids == input_ids
        {
            worker.pulse.beat();
            let mut timeout = if was_busy {
                Duration::ZERO
            } else if session.has_news() || outlet.is_pending() || streams.len() > 1 {
                BUSY_POLL
            } else if *paused > 0 {
                PAUSED_POLL
            } else {
                plan.heartbeat() / QUIET_POLLS_PER_HEARTBEAT
            };
            let mut records = 0;
            for (cursor, stream) in streams.iter_mut().enumerate() {
                let (began, before, mut clock) = (Instant::now(), records, None);
                let Some(stream) = stream.as_mut().filter(|_| turns.may_read(cursor, began)) else {
                    continue;
                };
                stream.drain(std::mem::take(&mut timeout), |event| {
                    let (topic, index) = event.place();
                    let partition = PartitionId { topic, index };
                    match *event {
                        _ if !session.is_reading(cursor, partition) => return Ok(false),
                        Event::Message(ref message) => {
                            records += 1;
                            take(
                                message,
                                cursor,
                                *clock.get_or_insert_with(now),
                                &mut session,
                                &mut outlet,
                                worker,
                            )?;
                        }
                        Event::End { offset, .. } => session.reach_end(cursor, partition, offset),
                    }
                    Ok(true)
                })?;
                if records > before {
                    turns.note(cursor, began..Instant::now());
                }
            }
            close_needless(&mut streams, &session);
            // Otherwise a wait would delay a busy cursor, or the records that those just taken have let through.
            was_busy = records > 0 && (streams.len() > 1 || session.paused_partitions() > 0);
            session.tick(monitor.outlook(), now(), &mut outlet)?;
            let before = std::mem::replace(paused, session.paused_partitions() as i64);
            deployment.metrics.paused_partitions.add(*paused - before);
            lock(&self.warnings).add(records, session.take_notes());
        }
        session.finish(now(), &mut outlet)?;
        lock(&self.warnings).add(0, session.take_notes());
        if job.until_caught_up {
            lock(&self.warnings).publish();
        }
        outlet.wait()
    }
}

/// A list begins with its ranker's first commit.
fn await_lists(worker: &Worker<'_>) -> Result<Arc<Outlook>> {
    let Instance { job, deployment, monitor, .. } = worker.instance;
    let (started, lists) = (Instant::now(), job.plan.lists.len());
    loop {
        let outlook = monitor.outlook();
        let begun = || (0..lists).filter_map(|list| outlook.checkpoint(list));
        let is_patient = deployment.is_new
            && started.elapsed() < WAIT_FOR_LISTS
            && outlook.unwritable_until.is_empty()
            && !(0..lists).any(|list| outlook.is_resting(list));
        if outlook.asked_at.is_some() && begun().count() >= if is_patient { lists } else { 1 } {
            if deployment.is_new {
                // Another new deployment may have begun the lists first.
                ensure_shared_input(job, begun(), &[])?;
            }
            return Ok(outlook);
        }
        ensure!(!worker.stop.is_requested(), "stopped before any list had begun");
        worker.pulse.unready("waiting for a ranker to start");
        worker.pulse.beat();
        worker.stop.sleep(BUSY_POLL);
    }
}

/// All lists' partials commit together, so one that cannot be written would stop the rest. Where none can, the
/// trouble is the instance's.
fn leave_out_unwritable_lists(Instance { job, cluster, monitor, .. }: Instance<'_>, failure: &Failure) {
    let is_unwritable = |topic: &String| {
        failure.refused_by.as_ref() == Some(topic) || (monitor.is_fresh() && cluster.forbids_writing(topic))
    };
    let (outlook, lists) = (monitor.outlook(), &job.plan.lists);
    let counted =
        (0..lists.len()).filter(|&list| job.outlives_a_list() && outlook.checkpoint(list).is_some());
    let (unwritable, others): (Vec<_>, Vec<_>) =
        counted.partition(|&list| is_unwritable(&lists[list].topics.partials));
    for index in unwritable.into_iter().filter(|_| !others.is_empty()) {
        let (list, topic) = (&lists[index].name, &lists[index].topics.partials);
        tracing::warn!(
            list,
            "list {list} rests until topic {topic:?} can be written, and catches up then: {failure}"
        );
        monitor.change(|outlook| _ = outlook.unwritable_until.insert(index, now() + RETRY_UNWRITABLE));
    }
}

#[inline]
fn take<'a>(
    message: &Message<'_>,
    cursor: usize,
    now: Timestamp,
    session: &mut CounterSession<'a>,
    outlet: &mut dyn Outlet<'a>,
    worker: &Worker<'a>,
) -> Result<()> {
    let topic = &worker.instance.job.plan.inputs[message.topic];
    let record = InputRecord {
        partition: PartitionId { topic: message.topic, index: message.partition },
        offset: message.offset,
        value: message.value.unwrap_or_default(),
        kafka: KafkaRecord { topic, timestamp: message.timestamp, header: &|name| message.header(name) },
        arrival: message.arrival(now),
    };
    // The record may be good, so it is neither rejected nor passed over.
    while let Err(Unavailable(cause)) = session.take(cursor, &record, now, outlet)? {
        worker.note_failure(&anyhow!(cause));
        worker.pulse.beat();
        worker.stop.sleep(RETRY_DECODING);
        ensure!(!worker.stop.is_requested(), "stopped while waiting for the schema registry");
    }
    Ok(())
}

/// Closes the streams whose cursors have all merged.
fn close_needless(streams: &mut Vec<Option<PacedStream>>, session: &CounterSession<'_>) {
    for (cursor, stream) in streams.iter_mut().enumerate() {
        stream.take_if(|_| session.positions(cursor).next().is_none());
    }
    while streams.pop_if(|stream| stream.is_none()).is_some() {}
}
