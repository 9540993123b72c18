//! `--until-caught-up`

use std::time::Duration;

use anyhow::Result;

use super::client::Observer;
use super::service::Instance;
use crate::service::{Committed, Deployment, Outlook};

const POLL: Duration = Duration::from_millis(20);

/// Waits until the group, on whichever instances, has counted and ranked for every list the input that the monitor
/// first sees. Returns `false` if the service stops first.
pub fn wait(Instance { service, job, cluster, deployment, monitor, .. }: Instance<'_>) -> Result<bool> {
    let counters = Observer::new(&job.connection, &job.plan.group)?;
    let has_counted = |goal: &Outlook| {
        let inputs = job.plan.inputs.iter().zip(&goal.input_ends);
        let partitions =
            inputs.flat_map(|(topic, ends)| (0..ends.len() as u32).map(move |index| (&**topic, index)));
        let (committed, outlook) =
            (counters.committed_in(partitions.clone()).unwrap_or_default(), monitor.outlook());
        committed.iter().filter(|at| has_reached(deployment, &outlook, at, goal) == Some(true)).count()
            == partitions.count()
    };
    let has_ranked = |ends: &Vec<i64>| {
        let outlook = monitor.outlook();
        let offsets = outlook.rankers.iter().flatten().map(|ranker| ranker.committed.as_ref().map(|it| it.0));
        offsets.zip(ends).all(|(offset, &end)| offset >= Some(end))
    };
    let (mut goal, mut partials_ends) = (None, None);
    // Errors are the ones that the monitor reports.
    while !service.stop.is_requested() {
        goal = goal.or_else(|| Some(monitor.outlook()).filter(|outlook| outlook.asked_at.is_some()));
        if partials_ends.is_none() && goal.as_deref().is_some_and(has_counted) {
            partials_ends =
                cluster.observer.ends_where_known(deployment.partials()).ok().and_then(Option::from_iter);
        }
        if partials_ends.as_ref().is_some_and(has_ranked) {
            return Ok(true);
        }
        service.stop.sleep(POLL);
    }
    Ok(false)
}

/// `None` while a list has no position in the partition.
fn has_reached(
    deployment: &Deployment<'_>,
    outlook: &Outlook,
    at: &Committed,
    goal: &Outlook,
) -> Option<bool> {
    let (checkpoint, id) =
        (deployment.counter_checkpoint(at).ok()?, deployment.plan.partition(&at.topic, at.partition)?);
    let mut lowest = at.offset;
    for list in 0..deployment.layouts.len() {
        lowest = lowest
            .min(deployment.position(list, outlook.checkpoint(list)?.origin.life, &checkpoint).ok()??.offset);
    }
    let is_same_topic =
        checkpoint.topic_id.zip(goal.input_ids[id.topic]).is_none_or(|(counted, current)| counted == current);
    Some(is_same_topic && lowest >= goal.input_end(id.topic, id.index)?)
}
