//! `--until-caught-up`

use std::time::Duration;

use anyhow::Result;

use super::client::Observer;
use super::service::Instance;
use crate::service::{Committed, Outlook};

const POLL: Duration = Duration::from_millis(20);

/// Waits until the group, on whichever instances, has counted and ranked for every list the input that the monitor
/// first sees. Returns `false` if the service stops first. Errors on the way are ones that the monitor reports.
pub fn wait(instance: Instance<'_>) -> Result<bool> {
    let Instance { service, job, cluster, deployment, monitor, .. } = instance;
    let (counters, stop) = (Observer::new(&job.connection, &job.plan.group)?, &service.stop);
    let caught_up = || {
        let goal = stop.poll(POLL, || Some(monitor.outlook()).filter(|it| it.asked_at.is_some()))?;
        for (topic, ends) in job.plan.inputs.iter().zip(&goal.input_ends) {
            stop.poll(POLL, || {
                let committed =
                    counters.committed_in((0..ends.len() as u32).map(|it| (&**topic, it))).ok()?;
                let counted = committed.iter().filter_map(|at| has_reached(instance, at, &goal));
                (counted.count() == ends.len()).then_some(())
            })?;
        }
        let partials_ends =
            || Option::from_iter(cluster.observer.ends_where_known(deployment.partials()).ok()?);
        let ends: Vec<i64> = stop.poll(POLL, partials_ends)?;
        deployment.rankers().zip(ends).try_for_each(|(id, end)| {
            stop.poll(POLL, || (monitor.outlook().ranker(id).committed.as_ref()?.0 >= end).then_some(()))
        })
    };
    Ok(caught_up().is_some())
}

/// `None` until every list has.
fn has_reached(
    Instance { deployment, monitor, .. }: Instance<'_>,
    at: &Committed,
    goal: &Outlook,
) -> Option<()> {
    let id = deployment.plan.partition(&at.topic, at.partition)?;
    let (checkpoint, outlook) = (deployment.counter_checkpoint(at).ok()?, monitor.outlook());
    let (end, topic_id) = (goal.input_end(id.topic, id.index)?, goal.input_ids[id.topic]);
    let position =
        |list| deployment.position(list, outlook.checkpoint(list)?.origin.life, &checkpoint).ok()?;
    let is_counted =
        (0..deployment.layouts.len()).all(|list| position(list).is_some_and(|it| it.offset >= end));
    let is_same_topic = checkpoint.topic_id.zip(topic_id).is_none_or(|(counted, now)| counted == now);
    (is_same_topic && at.offset >= end && is_counted).then_some(())
}
