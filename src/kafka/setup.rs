//! Before joining a group: make sure that the topics exist and that stored state fits the settings.

use anyhow::{Error, Result, anyhow, ensure};
use siphasher::sip128::SipHasher;

use super::Job;
use super::admin::Cluster;
use super::client::Observer;
use crate::engine::Timestamp;
use crate::service::{Deployment, List, ListLayout, ListTopics, Refusal, Sizes, StartFrom};
use crate::stored::checkpoint::{CountersOrigin, RankerCheckpoint, id_of};
use crate::telemetry::Metrics;

pub fn prepare<'a>(cluster: &Cluster<'a>, metrics: &'a Metrics) -> Result<Deployment<'a>> {
    let (Cluster { job, observer, .. }, plan) = (cluster, &cluster.job.plan);
    for input in &plan.inputs {
        observer.topic(input)?.ok_or_else(|| lack_of_input(job, input))?;
    }
    cluster.provide_topics()?;
    let deployment = survey(cluster, job.outlives_a_list(), metrics)?;
    if !job.embedded {
        cluster.vet_topics()?;
        cluster.resting_lists()?.iter().for_each(|list| tracing::warn!("{list}"));
    }
    if deployment.is_new {
        announce_new_group(job, observer)?;
    }
    if has_visitors(job) && job.visitor_secret.is_none() {
        tracing::warn!(
            "visitors are hashed with a key that any client of this cluster can derive; set --visitor-key-file"
        );
    }
    let (group, input) = (&plan.group, plan.inputs.join(","));
    for (list, &ListLayout { rankers, .. }) in plan.lists.iter().zip(&deployment.layouts) {
        let (ListTopics { partials, rankings, .. }, shape) = (&list.topics, &list.engine.shape);
        if shape.group_by.is_some() && rankers != list.rankers {
            let hint = "--rankers applies only when it is created";
            tracing::info!("there are {rankers} rankers, one per partition of {partials:?}; {hint}");
        }
        tracing::info!(group, list = list.shown_name(), input, rankings, "starting with {shape}");
    }
    Ok(deployment)
}

pub fn lack_of_input(job: &Job, input: &str) -> Error {
    let brokers = &job.connection.brokers;
    anyhow!("the input topic {input:?} does not exist at {brokers} (create it, or set --input-topic)")
}

/// Changes nothing. Fails with a `Refusal` if either group has offsets that do not fit. A lenient one passes
/// over a list whose state is damaged.
pub fn survey<'a>(cluster: &Cluster<'a>, is_lenient: bool, metrics: &'a Metrics) -> Result<Deployment<'a>> {
    let (Cluster { job, observer, .. }, plan) = (cluster, &cluster.job.plan);
    let visitor_key = match &job.visitor_secret {
        _ if !has_visitors(job) => [0; 16],
        Some(secret) => digest(secret),
        // Every instance must arrive at the same key without being told.
        None => digest(format!("{}/{}", observer.cluster_id()?, plan.group).as_bytes()),
    };
    let layouts =
        plan.lists.iter().map(|list| layout(list, observer, &visitor_key)).collect::<Result<_>>()?;

    let counters = Observer::new(&job.connection, &plan.group)?;
    let counted =
        plan.inputs.iter().map(|input| counters.committed(input)).collect::<Result<Vec<_>>>()?.concat();
    let counters_origin = counted.iter().find_map(|committed| CountersOrigin::read(&committed.metadata));
    let sizes = Sizes::USUAL;
    let deployment =
        Deployment { plan, layouts, visitor_key, is_new: false, counters_origin, sizes, metrics };
    counted.iter().try_for_each(|committed| deployment.counter_checkpoint(committed).map(drop))?;
    // The counters' offsets may have expired, or gone with their topic.
    let mut rankers = Vec::new();
    for committed in observer.committed_in(&deployment.partials())? {
        let Some(id) = deployment.ranker_of(&committed.topic, committed.partition) else { continue };
        match deployment.ranker_checkpoint(id.list, &committed) {
            // Its ranker will say so.
            Err(Refusal::State(_)) if is_lenient => {}
            checkpoint => rankers.push(checkpoint?),
        }
    }
    if counted.is_empty() && !job.embedded {
        // Members give away a deployment whose lists have other names than ours.
        let assigned = cluster.describe_group(&plan.group).unwrap_or_default().assigned_topics;
        ensure_shared_input(job, &rankers, &assigned)?;
    }
    let is_new = counted.is_empty() && rankers.iter().all(|it| it.watermark == Timestamp::BEFORE_ALL);
    Ok(Deployment { is_new, ..deployment })
}

/// For a group that has counted none of our input topics. Fails if it is known to count only others.
pub fn ensure_shared_input(job: &Job, rankers: &[RankerCheckpoint], assigned: &[String]) -> Result<()> {
    let began_with = rankers.iter().flat_map(|ranker| &ranker.origin.inputs).map(|&(topic, _)| topic);
    let theirs: Vec<_> = began_with.chain(assigned.iter().map(|topic| id_of(topic))).collect();
    let is_shared = theirs.is_empty() || job.plan.inputs.iter().any(|input| theirs.contains(&id_of(input)));
    let (group, inputs) = (&job.plan.group, job.plan.inputs.join(","));
    let refusal = format!(
        "group {group:?} counts other topics than {inputs:?}, so this looks like a second deployment, whose pages \
         would blend into its rankings.\nChoose another --group. To move the group to these topics, pass \
         --replace-input once."
    );
    ensure!(is_shared || job.replaces_input, Refusal::Settings(refusal));
    Ok(())
}

fn layout(list: &List, observer: &Observer, visitor_key: &[u8]) -> Result<ListLayout> {
    let ListTopics { partials, snapshots, rankings, .. } = &list.topics;
    let rankers = if list.engine.shape.group_by.is_some() { observer.partitions(partials)? } else { 1 };
    for topic in [snapshots].into_iter().chain(list.history_topic()) {
        let count = observer.partitions(topic)?;
        ensure!(count >= rankers, "topic {topic:?} needs {rankers} partitions, like {partials:?}");
    }
    let [a, b, c, d, ..] = digest(visitor_key);
    Ok(ListLayout::new(list, rankers, observer.partitions(rankings)?, u32::from_be_bytes([a, b, c, d])))
}

fn has_visitors(job: &Job) -> bool {
    job.plan.lists.iter().any(|list| list.engine.shape.visitor_field.is_some())
}

fn announce_new_group(job: &Job, observer: &Observer) -> Result<()> {
    let starts = job.plan.lists.iter().map(|list| list.start_from);
    let (start, hint) = match starts.min().flatten() {
        None | Some(StartFrom::Earliest) => (StartFrom::Earliest, "; --start-from skips it"),
        Some(start) => (start, ", as --start-from says"),
    };
    for input in &job.plan.inputs {
        let (ends, starts) = (observer.offsets(input, StartFrom::Latest)?, observer.offsets(input, start)?);
        let records: i64 = starts.iter().zip(ends).map(|(start, end)| (end - start).max(0)).sum();
        tracing::info!(records, "new group: about to read {records} records of history from {input:?}{hint}");
    }
    Ok(())
}

fn digest(bytes: &[u8]) -> [u8; 16] {
    SipHasher::new().hash(bytes).as_bytes()
}
