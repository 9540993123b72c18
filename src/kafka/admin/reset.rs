//! Deletes the stored state of a deployment or of one list, and spares the output topics.
//!
//! A reset may be interrupted at any step. The rankers' offsets therefore go last: while they point at
//! snapshots or partials that are gone, `run` refuses the list, and so never takes a part of the state for
//! the whole. Snapshots go first, so a cluster that lets us delete nothing has lost nothing.

use anyhow::{Context as _, Result, anyhow, ensure};

use super::cluster::Cluster;
use super::topics::Topic;
use crate::kafka::Job;
use crate::kafka::client::{SILENT, has_code};
use crate::service::{List, ListTopics, Plan};

pub struct Reset<'a> {
    cluster: Cluster<'a>,
    /// `None` for the whole deployment.
    list: Option<&'a str>,
    /// What each deletes, and how.
    steps: Vec<(String, Box<Step>)>,
}

/// Returns a note if the cluster let it do less than was planned.
type Step = dyn Fn(&Cluster<'_>) -> Result<Option<String>>;

impl<'a> Reset<'a> {
    /// Changes nothing. Fails while the state is in use.
    pub fn plan(job: &'a Job, list: Option<&'a str>) -> Result<Self> {
        job.connection.explaining(|| {
            let mut reset = Self { cluster: Cluster::new(job)?, list, steps: Vec::new() };
            reset.cluster.observer.ping()?;
            reset.add_steps()?;
            reset.ensure_unused().map(|()| reset)
        })
    }

    /// What `execute` will delete.
    pub fn deletions(&self) -> impl Iterator<Item = &str> {
        self.steps.iter().map(|(deletion, _)| deletion.as_str())
    }

    /// Returns the steps' notes.
    pub fn execute(self) -> Result<Vec<String>> {
        let (connection, mut notes) = (&self.cluster.job.connection, Vec::new());
        // The user may have taken a while to confirm.
        connection.explaining(|| self.ensure_unused())?;
        for (done, (_, step)) in self.steps.iter().enumerate() {
            notes.extend(connection.explaining(|| step(&self.cluster)).map_err(|error| match done {
                0 => anyhow!("{error}\nThe reset failed at its first step."),
                _ => anyhow!("{error}\nThe reset is not finished. Mend the cause and repeat it."),
            })?);
        }
        Ok(notes)
    }

    fn add_steps(&mut self) -> Result<()> {
        let (plan, mut visible) = (&self.cluster.job.plan, self.cluster.topics()?);
        let lists = if let Some(list) = self.list {
            ensure!(List::is_name(list), "{list:?} is not the name of a list");
            self.cluster.ensure_own_list(list)?;
            vec![list]
        } else {
            self.cluster.ensure_own_topics()?;
            let configured = plan.lists.iter().map(|list| &*list.name);
            configured.chain(self.cluster.unconfigured_lists(&visible)?).collect()
        };
        let lists = Vec::from_iter(lists.iter().map(|list| ListTopics::of(&plan.group, list)));
        // Without --history, that name may be one that we cannot ask about, or have another use.
        let outputs = plan.lists.iter().flat_map(|list| [&list.topics.rankings, &list.topics.updates]);
        visible
            .retain(|name| !outputs.clone().chain(&plan.inputs).chain(&plan.late_topic).any(|it| it == name));
        let histories = lists.iter().map(|list| &list.history).filter(|name| visible.contains(name));
        for name in lists.iter().map(|list| &list.snapshots).chain(histories) {
            self.add_topic(name.clone())?;
        }
        if self.list.is_some() {
            // The counters' positions stay. They are ignored once the list has begun a new life.
            let (group, topic) = (plan.rankers_group(), lists[0].partials.clone());
            if let Some(partitions) = self.add_topic(topic.clone())? {
                let deletion = format!("the offsets of the consumer group {group} in {topic}");
                self.add(deletion, move |it| it.delete_offsets(&group, &topic, partitions).map(|()| None));
            }
            return Ok(());
        }
        self.add_group(plan.group.clone());
        lists.into_iter().try_for_each(|list| self.add_topic(list.partials).map(drop))?;
        self.add_group(plan.rankers_group());
        // They hold no state, but answers name pages. We may have no right to them.
        for name in Plan::question_topics(&plan.group).into_iter().filter(|name| visible.contains(name)) {
            self.add(format!("all records of the topic {name}"), move |cluster| {
                let refused = cluster.job.connection.explaining(|| empty(cluster, &name, 1)).err();
                Ok(refused.map(|refused| format!("The topic {name} is left to expire: {refused}")))
            });
        }
        Ok(())
    }

    fn add(&mut self, deletion: String, step: impl Fn(&Cluster<'_>) -> Result<Option<String>> + 'static) {
        self.steps.push((deletion, Box::new(step)));
    }

    fn add_group(&mut self, group: String) {
        let deletion = format!("the consumer group {group} and its offsets");
        self.add(deletion, move |cluster| cluster.delete_group(&group).map(|()| None));
    }

    /// Returns its number of partitions, if it exists. One that could not be created again is only emptied.
    fn add_topic(&mut self, name: String) -> Result<Option<u32>> {
        let Some(partitions) = self.cluster.observer.topic(&name)? else { return Ok(None) };
        // A broker says that a topic exists before it applies its policy, so the dry run needs a new name.
        let probe = format!("{}.probe", name.rsplit_once('.').map_or(&*name, |(stem, _)| stem));
        if self.cluster.create(vec![Topic::internal(&probe, partitions)], true).is_ok_and(|it| it.is_empty())
        {
            self.add(format!("the topic {name}"), move |cluster| match cluster.delete_topic(&name) {
                Err(refused) if !has_code(&refused, SILENT) => {
                    let refused = cluster.job.connection.explain(&refused);
                    empty(cluster, &name, partitions).context(refused.clone())?;
                    Ok(Some(format!("Emptied the topic {name} instead: {refused}")))
                }
                deleted => deleted.map(|()| None),
            });
        } else {
            let deletion = format!("all records of the topic {name}");
            self.add(deletion, move |cluster| empty(cluster, &name, partitions).map(|()| None));
        }
        Ok(Some(partitions))
    }

    fn ensure_unused(&self) -> Result<()> {
        const KILLED: &str = "one that was killed counts until its session times out";
        let plan = &self.cluster.job.plan;
        if let Some(list) = self.list {
            let assigned = self.cluster.assigned_topics(&plan.rankers_group())?;
            ensure!(
                !assigned.contains(&ListTopics::of(&plan.group, list).partials),
                "list {list:?} is active. Leave it out of the configuration first, and restart every instance; {KILLED}"
            );
            return Ok(());
        }
        for group in [plan.group.clone(), plan.rankers_group()] {
            let members = self.cluster.describe_group(&group)?.members.len();
            ensure!(
                members == 0,
                "group {group:?} is active, with {members} member(s). Stop every instance first; {KILLED}"
            );
        }
        Ok(())
    }
}

fn empty(cluster: &Cluster<'_>, topic: &str, partitions: u32) -> Result<()> {
    cluster.delete_records(topic, (0..partitions).map(|index| (index, -1)))
}
