//! `--until-caught-up`

use std::time::Duration;

use anyhow::Result;

use super::admin::Cluster;
use super::client::Observer;
use super::service::Instance;
use crate::service::{Committed, StartFrom};

const POLL: Duration = Duration::from_millis(20);

/// What an input topic held at the start.
pub struct Goal {
    topic_id: Option<u32>,
    ends: Vec<i64>,
}

/// None unless the job is to end there.
pub fn goals(cluster: &Cluster<'_>) -> Result<Vec<Goal>> {
    let goal = |topic: &String| {
        Ok(Goal {
            topic_id: cluster.topic_id(topic)?,
            ends: cluster.observer.offsets(topic, StartFrom::Latest)?,
        })
    };
    cluster.job.plan.inputs.iter().filter(|_| cluster.job.until_caught_up).map(goal).collect()
}

/// Waits until the group, on whichever instances, has counted and ranked the input up to `goals` for
/// every list. Returns `false` if the service stops first.
pub fn wait(instance: Instance<'_>, goals: &[Goal]) -> Result<bool> {
    let Instance { service, job, cluster, deployment, .. } = instance;
    let (counters, rankers) = (Observer::new(&job.connection, &job.plan.group)?, &cluster.observer);
    let has_counted = |(topic, goal): (&String, &Goal)| {
        let committed = counters.committed(topic, goal.ends.len() as u32).unwrap_or_default();
        committed.iter().filter(|at| has_reached(instance, at, goal)).count() == goal.ends.len()
    };
    let has_ranked = |ends: &Vec<i64>| {
        let committed = rankers.committed_in(deployment.partials()).unwrap_or_default();
        deployment.partials().zip(ends).all(|(log, &end)| {
            committed.iter().any(|at| (at.topic.as_str(), at.partition) == log && at.offset >= end)
        })
    };
    let mut partials_ends = None;
    // Errors are the ones that the monitor reports.
    while !service.stop.is_requested() {
        if partials_ends.is_none() && job.plan.inputs.iter().zip(goals).all(has_counted) {
            partials_ends = rankers.ends_where_known(deployment.partials()).ok().and_then(Option::from_iter);
        }
        if partials_ends.as_ref().is_some_and(has_ranked) {
            return Ok(true);
        }
        service.stop.sleep(POLL);
    }
    Ok(false)
}

fn has_reached(
    Instance { deployment, monitor, .. }: Instance<'_>,
    committed: &Committed,
    goal: &Goal,
) -> bool {
    let Ok(checkpoint) = deployment.counter_checkpoint(committed) else { return false };
    let (outlook, end) = (monitor.outlook(), goal.ends[committed.partition as usize]);
    let position =
        |list| deployment.position(list, outlook.checkpoint(list)?.origin.life, &checkpoint).ok()?;
    checkpoint.topic_id.zip(goal.topic_id).is_none_or(|(counted, current)| counted == current)
        && committed.offset >= end
        && (0..deployment.layouts.len()).all(|list| position(list).is_some_and(|at| at.offset >= end))
}
