//! Runs counter sessions on the input topics.

use std::mem::{replace, take};
use std::sync::atomic::Ordering;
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
use crate::engine::Span;
use crate::service::{COMMON, CounterSession, InputRecord, Outlook};
use crate::sync::lock;

const BUSY_POLL: Duration = Duration::from_millis(5);
/// A record ends these waits. The first is for what else can be news: that a partition may go on.
const PAUSED_POLL: Duration = Duration::from_millis(20);
/// Live traffic comes in many small fetches, which cost more than their records.
const NAP: Duration = Duration::from_millis(10);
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

pub fn stage(instance: Instance<'_>) -> Stage<'_> {
    let plan = &instance.job.plan;
    let warnings = Mutex::new(InputWarnings::new(instance.deployment));
    let partials = plan.lists.iter().map(|list| &list.topics.partials);
    Stage {
        instance,
        name: "counter",
        group: plan.group.clone(),
        sources: plan.inputs.iter().map(String::as_str).collect(),
        destinations: partials.chain(&plan.late_topic).map(String::as_str).collect(),
        is_vital: true,
        divide: |instance, claim| claim.split(instance.job.threads),
        session: Box::new(move |worker| session(worker, &warnings)),
    }
}

fn session(worker: &Worker<'_>, warnings: &Mutex<InputWarnings<'_>>) -> Result<()> {
    let (Instance { deployment, monitor, .. }, mut paused) = (worker.instance, 0);
    let outcome = count(worker, warnings, &mut paused);
    deployment.metrics.paused_partitions.sub(paused);
    if worker.stop.is_requested() || !worker.claim.holds() {
        // The partitions' next owner reports them from now on.
        for (topic, index) in worker.claim.partitions() {
            lock(&monitor.counted).remove(&(topic.into(), index));
        }
    } else if let Some(failure) = outcome.as_ref().err().and_then(|error| error.downcast_ref()) {
        leave_out_unwritable_lists(worker.instance, failure);
    }
    outcome
}

/// `paused` is what the session has added to the gauge of paused partitions.
fn count(worker: &Worker<'_>, warnings: &Mutex<InputWarnings<'_>>, paused: &mut i64) -> Result<()> {
    let (Instance { job, deployment, monitor, .. }, outlook) = (worker.instance, await_lists(worker)?);
    let (plan, claimed) = (&job.plan, worker.claim.partitions());
    let fetch_bytes = (FETCH_BYTES / outlook.input_partitions()).clamp(32 << 10, 1 << 20);
    let fetching = |bytes: usize| {
        let connection = job.connection.with_default("max.partition.fetch.bytes", &bytes.to_string());
        // The next fetch waits until the last has been taken, so a nap makes it a fuller one.
        Reader::new(&connection.with_default("queued.min.messages", "1"), &plan.group)
    };
    let reader = fetching(fetch_bytes)?;
    let committed = reader.stable_offsets(&claimed)?;
    let logs = ClusterLogs { worker, reader: &reader };
    let mut session = CounterSession::resume(deployment, &claimed, &committed, outlook, &logs, now())?;

    let mut streams = Vec::new();
    for cursor in (0..).take_while(|&cursor| session.positions(cursor).next().is_some()) {
        let reader =
            if cursor == COMMON { reader.clone() } else { fetching(fetch_bytes.min(CATCH_UP_FETCH_BYTES))? };
        streams.push((cursor, PacedStream::new(reader.open(session.positions(cursor))?, fetch_bytes / 2)));
    }
    tracing::info!(partitions = %worker.claim, "counting");
    let (mut outlet, mut was_busy, mut turns) = (KafkaOutlet::new(worker), true, Turns::default());
    session.announce(!monitor.has_counted.load(Ordering::Relaxed), now(), &mut outlet)?;
    while !worker.stop.is_requested() && !session.is_outdated(&monitor.outlook()) {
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
        let (mut records, mut bytes) = (0, 0);
        for &mut (cursor, ref mut stream) in &mut streams {
            let (began, before, mut clock) = (Instant::now(), records, None);
            if !turns.may_read(cursor, began) {
                continue;
            }
            stream.drain(take(&mut timeout), |place, event| {
                match *event {
                    _ if !session.is_reading(cursor, place) => return Ok(false),
                    Event::Message(ref message @ Message { offset, value, timestamp, .. }) => {
                        let (topic, now) = (claimed[place].0, *clock.get_or_insert_with(now));
                        let kafka = KafkaRecord { topic, timestamp, schema_id: &|| message.schema_id() };
                        let record =
                            InputRecord { place, offset, value, kafka, arrival: message.arrival(now) };
                        while let Err(cause) = session.take(cursor, &record, now, &mut outlet)? {
                            await_registry(worker, cause)?;
                        }
                        (records, bytes) = (records + 1, bytes + value.len());
                    }
                    Event::End(offset) => session.reach_end(cursor, place, offset),
                }
                Ok(true)
            })?;
            if records > before {
                turns.note(cursor, began..Instant::now());
            }
        }
        // A cursor that has merged in all partitions needs none.
        streams.retain(|&(cursor, _)| session.positions(cursor).next().is_some());
        // Otherwise a wait would delay a busy cursor, or the records that those just taken have let through.
        was_busy = records > 0 && (streams.len() > 1 || session.paused_partitions() > 0);
        session.tick(monitor.outlook(), now(), &mut outlet)?;
        if (1..fetch_bytes / 2).contains(&bytes) && !was_busy && session.can_wait(2 * NAP, now()) {
            worker.stop.sleep(NAP);
        }
        let before = replace(paused, session.paused_partitions() as i64);
        deployment.metrics.paused_partitions.add(*paused - before);
        lock(warnings).add(records, take(&mut session.notes));
    }
    session.finish(now(), &mut outlet)?;
    lock(warnings).add(0, take(&mut session.notes));
    if job.until_caught_up {
        lock(warnings).publish();
    }
    outlet.wait()
}

/// A list begins with its ranker's first commit.
fn await_lists(worker: &Worker<'_>) -> Result<Arc<Outlook>> {
    let Instance { job, deployment, monitor, .. } = worker.instance;
    let (started, lists) = (Instant::now(), job.plan.lists.len());
    loop {
        let outlook = monitor.outlook();
        let begun = Vec::from_iter((0..lists).filter_map(|list| outlook.checkpoint(list).cloned()));
        let is_patient = deployment.is_new
            && started.elapsed() < WAIT_FOR_LISTS
            && outlook.unwritable_until.is_empty()
            && !(0..lists).any(|list| outlook.is_resting(list));
        if outlook.asked_at.is_some() && begun.len() >= if is_patient { lists } else { 1 } {
            if deployment.is_new {
                // Another new deployment may have begun the lists first.
                ensure_shared_input(job, &begun, &[])?;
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
        let until = format!("until topic {topic:?} can be written");
        tracing::warn!(list, "list {list} rests {until}, and catches up then: {failure}");
        monitor.change(|outlook| _ = outlook.unwritable_until.insert(index, now() + RETRY_UNWRITABLE));
    }
}

/// The record may be good, so it is neither rejected nor passed over.
#[cold]
fn await_registry(worker: &Worker<'_>, Unavailable(cause): Unavailable) -> Result<()> {
    worker.note_failure(&anyhow!(cause));
    worker.pulse.beat();
    worker.stop.sleep(RETRY_DECODING);
    ensure!(!worker.stop.is_requested(), "stopped while waiting for the schema registry");
    Ok(())
}
