//! `--until-caught-up`

use std::time::Duration;

use anyhow::Result;

use super::client::Observer;
use super::service::Instance;
use crate::service::Committed;

const POLL: Duration = Duration::from_millis(20);

/// Waits until the group, on whichever instances, has counted and ranked for every list the input that the monitor
/// first sees. Returns `false` if the service stops first. Errors on the way are ones that the monitor reports.
pub fn wait(instance: Instance<'_>) -> Result<bool> {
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
            let committed = || counters.committed_in((0..ends.len() as u32).map(|it| (&**topic, it))).ok();
            stop.poll(POLL, || {
                committed().filter(|all| all.len() == ends.len() && all.iter().all(has_reached_end))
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
