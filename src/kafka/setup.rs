//! Before joining a group: make sure that the topics exist and that stored state fits the settings.

use std::hash::Hasher;

use anyhow::{Result, bail, ensure};
use siphasher::sip128::{Hasher128, SipHasher};

use super::admin::{self, Cluster};
use super::client::Observer;
use super::settings::Job;
use crate::engine::Timestamp;
use crate::service::{Deployment, List, ListLayout, Refusal, StartFrom};
use crate::stored::checkpoint::{CountersOrigin, RankerCheckpoint, id_of};
use crate::telemetry::Metrics;

pub fn prepare<'a>(cluster: &Cluster<'a>, metrics: &'a Metrics) -> Result<Deployment<'a>> {
    let (Cluster { job, observer, .. }, plan) = (cluster, &cluster.job.plan);
    for input in &plan.inputs {
        if observer.topic(input)?.is_none() {
            let brokers = job.connection.brokers();
            bail!("the input topic {input:?} does not exist at {brokers} (create it, or set --input-topic)");
        }
    }
    admin::provide_topics(cluster)?;
    let deployment = survey(cluster, job.outlives_a_list(), metrics)?;
    if !job.embedded {
        admin::vet_topics(cluster)?;
        admin::resting_lists(cluster)?.iter().for_each(|list| tracing::warn!("{list}"));
    }
    if deployment.is_new {
        announce_new_group(job, observer)?;
    }
    if has_visitors(job) && job.visitor_secret.is_none() {
        tracing::warn!(
            "visitors are hashed with a key that any client of this cluster can derive; set --visitor-key-file"
        );
    }
    for (list, &ListLayout { rankers, .. }) in plan.lists.iter().zip(&deployment.layouts) {
        let (name, topics) = (list.is_named.then_some(&list.name), &list.topics);
        if list.engine.shape.group_by.is_some() && rankers != list.rankers {
            let topic = &topics.partials;
            tracing::info!(
                "there are {rankers} rankers, one per partition of {topic:?}; --rankers applies only when it is created"
            );
        }
        let (group, input) = (&plan.group, plan.inputs.join(","));
        tracing::info!(
            group,
            list = name,
            input,
            rankings = topics.rankings,
            "starting with {}",
            list.engine.shape
        );
    }
    Ok(deployment)
}

/// Changes nothing. Fails with a `Refusal` if either group has offsets that do not fit.
pub fn survey<'a>(
    cluster: &Cluster<'a>,
    passes_over_lists: bool,
    metrics: &'a Metrics,
) -> Result<Deployment<'a>> {
    let (Cluster { job, observer, .. }, plan) = (cluster, &cluster.job.plan);
    // Every instance must arrive at the same key without being told.
    let derived = || anyhow::Ok(format!("{}/{}", observer.cluster_id()?, plan.group).into_bytes());
    let visitor_key = if has_visitors(job) {
        digest(&job.visitor_secret.clone().map_or_else(derived, Ok)?)
    } else {
        [0; 16]
    };
    let layouts =
        plan.lists.iter().map(|list| layout(list, observer, &visitor_key)).collect::<Result<_>>()?;

    let (counters, mut counted) = (Observer::new(&job.connection, &plan.group)?, Vec::new());
    for input in &plan.inputs {
        counted.extend(counters.committed(input, observer.partitions(input)?)?);
    }
    let counters_origin = counted.iter().find_map(|committed| CountersOrigin::read(&committed.metadata));
    let sizes = Default::default();
    let mut deployment =
        Deployment { plan, layouts, visitor_key, is_new: false, counters_origin, sizes, metrics };
    for committed in &counted {
        deployment.counter_checkpoint(committed)?;
    }
    // The counters' offsets may have expired, or gone with their topic.
    let mut rankers = Vec::new();
    for committed in observer.committed_in(deployment.partials())? {
        let Some(id) = deployment.ranker_of(&committed.topic, committed.partition) else { continue };
        match deployment.ranker_checkpoint(id.list, &committed) {
            // Its ranker will say so.
            Err(Refusal::State { .. }) if passes_over_lists => {}
            checkpoint => rankers.push(checkpoint?),
        }
    }
    if counted.is_empty() && !job.embedded {
        // Members give away a deployment whose lists have other names than ours.
        let assigned = cluster.describe_group(&plan.group).unwrap_or_default().assigned_topics;
        ensure_shared_input(job, rankers.iter(), &assigned)?;
    }
    deployment.is_new = counted.is_empty() && rankers.iter().all(|it| it.watermark == Timestamp::BEFORE_ALL);
    Ok(deployment)
}

/// For a group that has counted none of our input topics. Fails if it is known to count only others.
pub fn ensure_shared_input<'c>(
    job: &Job,
    rankers: impl Iterator<Item = &'c RankerCheckpoint>,
    assigned: &[String],
) -> Result<(), Refusal> {
    let began_with = rankers.flat_map(|ranker| &ranker.origin.inputs).map(|&(topic, _)| topic);
    let theirs: Vec<_> = began_with.chain(assigned.iter().map(|topic| id_of(topic))).collect();
    if job.replaces_input || theirs.is_empty() || job.plan.inputs.iter().any(|it| theirs.contains(&id_of(it)))
    {
        return Ok(());
    }
    Err(Refusal::OtherInput { group: job.plan.group.clone(), inputs: job.plan.inputs.join(",") })
}

fn layout(list: &List, observer: &Observer, visitor_key: &[u8; 16]) -> Result<ListLayout> {
    let topics = &list.topics;
    let rankers =
        if list.engine.shape.group_by.is_some() { observer.partitions(&topics.partials)? } else { 1 };
    for topic in [&topics.snapshots].into_iter().chain(list.engine.rules.history.map(|_| &topics.history)) {
        let like = &topics.partials;
        ensure!(
            observer.partitions(topic)? >= rankers,
            "topic {topic:?} needs {rankers} partitions, like {like:?}"
        );
    }
    let [a, b, c, d, ..] = digest(visitor_key);
    Ok(ListLayout::new(
        list,
        rankers,
        observer.partitions(&topics.rankings)?,
        u32::from_be_bytes([a, b, c, d]),
    ))
}

fn has_visitors(job: &Job) -> bool {
    job.plan.lists.iter().any(|list| list.engine.shape.visitor_field.is_some())
}

fn announce_new_group(job: &Job, observer: &Observer) -> Result<()> {
    let start_of = |list: &List| list.start_from.unwrap_or(StartFrom::Earliest);
    let Some(start) = job.plan.lists.iter().map(start_of).min() else { return Ok(()) };
    for input in &job.plan.inputs {
        let hint =
            if start == StartFrom::Earliest { "; --start-from skips it" } else { ", as --start-from says" };
        let (ends, starts) = (observer.offsets(input, StartFrom::Latest)?, observer.offsets(input, start)?);
        let records: i64 = starts.iter().zip(ends).map(|(start, end)| (end - start).max(0)).sum();
        tracing::info!(records, "new group: about to read {records} records of history from {input:?}{hint}");
    }
    Ok(())
}

fn digest(bytes: &[u8]) -> [u8; 16] {
    let mut hasher = SipHasher::new();
    hasher.write(bytes);
    hasher.finish128().as_bytes()
}
