//! Finds a deployment's lists on the cluster, by their internal topics.
//!
//! A name alone does not tell: `a.b.partials` belongs to the list `b` of group `a`, or to the list `default`
//! of group `a.b`. The rankers that have offsets in the topic do.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use super::cluster::{Cluster, patiently, unless_withheld};
use crate::kafka::client::Observer;
use crate::service::{DEFAULT_LIST, List, ListTopics};

impl Cluster<'_> {
    /// A line about each list that has state but is not configured.
    pub fn resting_lists(&self) -> Result<Vec<String>> {
        let (topics, mut resting) = (self.topics()?, Vec::new());
        for name in self.unconfigured_lists(&topics)? {
            let ListTopics { partials, snapshots, .. } = ListTopics::of(&self.job.plan.group, name);
            let mut records = 0;
            for topic in [&partials, &snapshots].into_iter().filter(|topic| topics.contains(topic)) {
                // Transaction markers count too.
                records +=
                    self.observer.retained(topic)?.iter().map(|kept| kept.end - kept.start).sum::<i64>();
            }
            resting.extend((records > 0).then_some(format!(
                "list {name:?} is not configured, so it rests. It still stores {records} records in {partials:?} and \
                 {snapshots:?}, and catches up if it returns; `hotpages reset --list {name}` deletes them"
            )));
        }
        Ok(resting)
    }

    /// Fails if the internal topics of a configured list belong to another deployment.
    pub(super) fn ensure_own_topics(&self) -> Result<()> {
        self.job.plan.lists.iter().try_for_each(|list| self.ensure_own_list(&list.name))
    }

    pub(super) fn ensure_own_list(&self, list: &str) -> Result<()> {
        let (group, partials) = (&self.job.plan.group, ListTopics::of(&self.job.plan.group, list).partials);
        let Some(rival) = rival_group(group, list) else { return Ok(()) };
        ensure!(
            !self.has_rankers_in(&rival, &partials)?,
            "topic {partials:?} belongs to the deployment with --group {rival}, so the list {list:?} of group \
             {group:?} cannot use it; rename the list or the group"
        );
        Ok(())
    }

    /// The lists that have an internal one among `topics` and are not in the plan. In doubt, one is left out.
    pub(super) fn unconfigured_lists<'t>(&self, topics: &'t [String]) -> Result<Vec<&'t str>> {
        let (plan, group, mut lists) = (&self.job.plan, &self.job.plan.group, Vec::new());
        let names = BTreeSet::from_iter(topics.iter().filter_map(|topic| list_of(group, topic)));
        for name in names.into_iter().filter(|name| plan.lists.iter().all(|list| list.name != *name)) {
            let partials = ListTopics::of(group, name).partials;
            let is_ours = match rival_group(group, name) {
                Some(rival) if !self.has_rankers_in(group, &partials)? => {
                    // Offsets expire, and then only a deployment's output topics give it away.
                    let outputs = ["rankings", "updates", "late"].map(|role| format!("{rival}.{role}"));
                    !outputs.iter().any(|it| topics.contains(it))
                        && !self.has_rankers_in(&rival, &partials)?
                }
                _ => true,
            };
            lists.extend(is_ours.then_some(name));
        }
        Ok(lists)
    }

    /// False too if we may not ask.
    fn has_rankers_in(&self, group: &str, topic: &str) -> Result<bool> {
        let rankers = format!("{group}.rankers");
        // Most groups that are asked about do not exist, which takes no further client to learn.
        if !unless_withheld(self.describe_group(&rankers))?.exists {
            return Ok(false);
        }
        let observer = Observer::new(&self.job.connection, &rankers)?;
        Ok(!unless_withheld(patiently(|| observer.committed(topic)))?.is_empty())
    }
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
