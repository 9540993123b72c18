//! Finds a deployment's lists on the cluster, by their internal topics.
//!
//! A name alone does not tell: `a.b.partials` belongs to the list `b` of group `a`, or to the list `default`
//! of group `a.b`. The rankers that have offsets in the topic do.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::cluster::{Cluster, is_withheld};
use crate::kafka::client::error_code;
use crate::service::{DEFAULT_LIST, List, ListTopics};

/// A line about each list that has state but is not configured.
pub fn resting_lists(cluster: &Cluster<'_>) -> Result<Vec<String>> {
    let (Cluster { job, observer, .. }, mut resting) = (cluster, Vec::new());
    for name in unconfigured_lists(cluster)? {
        let (ListTopics { partials, snapshots, .. }, mut records) =
            (ListTopics::of(&job.plan.group, &name), 0);
        for topic in [&partials, &snapshots] {
            if observer.topic(topic)?.is_some() {
                // Transaction markers count too.
                records += observer.retained(topic)?.iter().map(|kept| kept.end - kept.start).sum::<i64>();
            }
        }
        resting.extend((records > 0).then_some(format!(
            "list {name:?} is not configured, so it rests. It still stores {records} records in {partials:?} and \
             {snapshots:?}, and catches up if it returns; `hotpages reset --list {name}` deletes them"
        )));
    }
    Ok(resting)
}

/// Fails if the internal topics of a configured list belong to another deployment.
pub fn ensure_own_topics(cluster: &Cluster<'_>) -> Result<()> {
    cluster.job.plan.lists.iter().try_for_each(|list| ensure_own_list(&list.name, cluster))
}

pub(super) fn ensure_own_list(list: &str, cluster: &Cluster<'_>) -> Result<()> {
    let group = &cluster.job.plan.group;
    let Some(rival) = rival_group(group, list) else { return Ok(()) };
    let partials = ListTopics::of(group, list).partials;
    if has_rankers_in(&rival, &partials, cluster)? {
        bail!(
            "topic {partials:?} belongs to the deployment with --group {rival}, so the list {list:?} of group \
             {group:?} cannot use it; rename the list or the group"
        );
    }
    Ok(())
}

/// The names of the lists that have an internal topic and are not in the plan. In doubt, one is left out.
pub(super) fn unconfigured_lists(cluster: &Cluster<'_>) -> Result<BTreeSet<String>> {
    let (plan, group, topics) = (&cluster.job.plan, &cluster.job.plan.group, cluster.topics()?);
    let names: BTreeSet<_> = topics.iter().filter_map(|topic| list_of(group, topic)).collect();
    let mut lists = BTreeSet::new();
    for name in names.into_iter().filter(|name| plan.lists.iter().all(|list| list.name != *name)) {
        let partials = ListTopics::of(group, name).partials;
        // Offsets expire, and then only a deployment's output topics give it away.
        let has_output = |rival: &str| {
            ["rankings", "updates", "late"].iter().any(|role| topics.contains(&format!("{rival}.{role}")))
        };
        let is_ours = match rival_group(group, name) {
            Some(rival) if !has_rankers_in(group, &partials, cluster)? => {
                !has_output(&rival) && !has_rankers_in(&rival, &partials, cluster)?
            }
            _ => true,
        };
        lists.extend(is_ours.then(|| name.to_owned()));
    }
    Ok(lists)
}

fn list_of<'a>(group: &str, topic: &'a str) -> Option<&'a str> {
    let stem = topic.strip_suffix(".partials").or(topic.strip_suffix(".snapshots"))?;
    match stem.strip_prefix(group)? {
        "" => Some(DEFAULT_LIST),
        rest => rest.strip_prefix('.').filter(|&name| name != DEFAULT_LIST && List::is_name(name)),
    }
}

/// The other group whose deployment could have internal topics with the same names as this list's.
fn rival_group(group: &str, list: &str) -> Option<String> {
    match list {
        DEFAULT_LIST => group.rsplit_once('.').map(|(parent, _)| parent.to_owned()),
        _ => Some(format!("{group}.{list}")),
    }
}

/// False too if we may not ask.
fn has_rankers_in(group: &str, topic: &str, cluster: &Cluster<'_>) -> Result<bool> {
    match cluster.has_offsets(&format!("{group}.rankers"), topic) {
        Err(error) if error_code(&error).is_some_and(is_withheld) => Ok(false),
        answer => answer,
    }
}
