//! Deletes the stored state of a deployment or of one list, and spares the output topics.
//!
//! A reset may be interrupted at any step. The rankers' offsets therefore go last: while they point at
//! snapshots or partials that are gone, `run` refuses the list, and so never takes a part of the state for
//! the whole. Snapshots go first, so a cluster that lets us delete nothing has lost nothing.

use anyhow::{Result, anyhow, ensure};

use super::cluster::Cluster;
use super::creation::Creator;
use super::stored_lists::{ensure_own_list, ensure_own_topics, unconfigured_lists};
use super::topics::{Role, ServiceTopic, service_topics};
use crate::kafka::client::{error_code, is_silence};
use crate::kafka::settings::Job;
use crate::service::{List, ListTopics, Plan};

pub struct Reset<'a> {
    job: &'a Job,
    /// `None` for the whole deployment.
    list: Option<&'a str>,
    cluster: Cluster<'a>,
    steps: Vec<Step>,
}

enum Step {
    /// A topic that could not be created again is only emptied.
    Topic {
        name: String,
        partitions: u32,
        can_return: bool,
    },
    Group(String),
    Questions(String),
    RankerOffsets {
        topic: String,
        partitions: u32,
    },
}

impl<'a> Reset<'a> {
    /// Changes nothing. Fails while the state is in use.
    pub fn plan(job: &'a Job, list: Option<&'a str>) -> Result<Self> {
        let plan = || {
            let mut reset = Self { job, list, cluster: Cluster::new(job)?, steps: Vec::new() };
            reset.cluster.observer.ping()?;
            reset.steps = reset.steps()?;
            reset.ensure_unused()?;
            Ok(reset)
        };
        plan().map_err(|error| anyhow!(job.connection.explain(&error)))
    }

    /// What `execute` will delete.
    pub fn deletions(&self) -> impl Iterator<Item = String> {
        self.steps.iter().map(|step| match step {
            Step::Topic { name, can_return: true, .. } => format!("the topic {name}"),
            Step::Topic { name, can_return: false, .. } => format!("all records of the topic {name}"),
            Step::Questions(name) => format!("all records of the topic {name}"),
            Step::Group(group) => format!("the consumer group {group} and its offsets"),
            Step::RankerOffsets { topic, .. } => {
                format!("the offsets of the consumer group {} in {topic}", self.job.plan.rankers_group())
            }
        })
    }

    /// Returns a note for each topic that the cluster only let us empty.
    pub fn execute(self) -> Result<Vec<String>> {
        let explain = |error| self.job.connection.explain(&error);
        // The user may have taken a while to confirm.
        self.ensure_unused().map_err(|error| anyhow!(explain(error)))?;
        let mut notes = Vec::new();
        for (done, step) in self.steps.iter().enumerate() {
            notes.extend(self.take(step).map_err(|error| match done {
                0 => anyhow!("{}\nThe reset failed at its first step.", explain(error)),
                _ => anyhow!("{}\nThe reset is not finished. Mend the cause and repeat it.", explain(error)),
            })?);
        }
        Ok(notes)
    }

    fn take(&self, step: &Step) -> Result<Option<String>> {
        let empty =
            |topic, &partitions| self.cluster.delete_records(topic, (0..partitions).map(|index| (index, -1)));
        match step {
            Step::Topic { name, partitions, can_return: true } => match self.cluster.delete_topic(name) {
                Err(refused) if !error_code(&refused).is_some_and(is_silence) => {
                    let refused = self.job.connection.explain(&refused);
                    empty(name, partitions).map_err(|error| error.context(refused.clone()))?;
                    return Ok(Some(format!("Emptied the topic {name} instead: {refused}")));
                }
                deleted => deleted?,
            },
            Step::Topic { name, partitions, .. } => empty(name, partitions)?,
            Step::Questions(name) => {
                let refused = empty(name, &1).err().map(|error| self.job.connection.explain(&error));
                return Ok(refused.map(|it| format!("The topic {name} is left to expire: {it}")));
            }
            Step::Group(group) => self.cluster.delete_group(group)?,
            Step::RankerOffsets { topic, partitions } => {
                self.cluster.delete_offsets(&self.job.plan.rankers_group(), topic, *partitions)?;
            }
        }
        Ok(None)
    }

    fn steps(&self) -> Result<Vec<Step>> {
        let plan = &self.job.plan;
        let (mut snapshots, mut histories, mut partials) = (Vec::new(), Vec::new(), Vec::new());
        // Without --history, that name may be one that we cannot ask about, or have another use.
        let mut visible = self.cluster.topics()?;
        for topic in service_topics(plan).iter().filter(|topic| !matches!(topic.role, Role::History { .. })) {
            visible.retain(|name| name != topic.name);
        }
        for list in self.lists()? {
            let topics = ListTopics::of(&plan.group, &list);
            snapshots.extend(self.topic_step(topics.snapshots)?);
            if visible.contains(&topics.history) {
                histories.extend(self.topic_step(topics.history)?);
            }
            partials.extend(self.topic_step(topics.partials)?);
        }
        // They hold no state, but answers name pages. We may have no right to them.
        let names = Plan::question_topics(&plan.group).into_iter().filter(|name| visible.contains(name));
        let questions = Vec::from_iter(names.filter(|_| self.list.is_none()).map(Step::Questions));
        let (counters, rankers) = match (self.list, partials.first()) {
            (None, _) => (Some(Step::Group(plan.group.clone())), Some(Step::Group(plan.rankers_group()))),
            // The counters' positions stay. They are ignored once the list has begun a new life.
            (Some(_), Some(Step::Topic { name, partitions, .. })) => {
                (None, Some(Step::RankerOffsets { topic: name.clone(), partitions: *partitions }))
            }
            (Some(_), _) => (None, None),
        };
        let state = snapshots.into_iter().chain(histories).chain(counters).chain(partials).chain(rankers);
        Ok(state.chain(questions).collect())
    }

    fn lists(&self) -> Result<Vec<String>> {
        let plan = &self.job.plan;
        if let Some(list) = self.list {
            ensure!(List::is_name(list), "{list:?} is not the name of a list");
            ensure_own_list(list, &self.cluster)?;
            return Ok(vec![list.to_owned()]);
        }
        ensure_own_topics(&self.cluster)?;
        let configured = plan.lists.iter().map(|list| list.name.clone());
        Ok(configured.chain(unconfigured_lists(&self.cluster)?).collect())
    }

    fn topic_step(&self, name: String) -> Result<Option<Step>> {
        let Some(partitions) = self.cluster.observer.topic(&name)? else { return Ok(None) };
        // A broker says that a topic exists before it applies its policy, so the dry run needs a new name.
        let probe = format!("{}.probe", name.rsplit_once('.').map_or(&*name, |(stem, _)| stem));
        let probe = ServiceTopic { name: &probe, role: Role::Internal { rankers: partitions } };
        let can_return =
            Creator::default().create(&self.cluster, &[probe], true).is_ok_and(|it| it[0].is_none());
        Ok(Some(Step::Topic { name, partitions, can_return }))
    }

    fn ensure_unused(&self) -> Result<()> {
        let plan = &self.job.plan;
        if let Some(list) = self.list {
            let partials = ListTopics::of(&plan.group, list).partials;
            ensure!(
                !self.cluster.assigned_topics(&plan.rankers_group())?.contains(&partials),
                "list {list:?} is active. Leave it out of the configuration first, and restart every instance; \
                 one that was killed counts until its session times out"
            );
            return Ok(());
        }
        for group in [plan.group.clone(), plan.rankers_group()] {
            let members = self.cluster.describe_group(&group)?.members.len();
            ensure!(
                members == 0,
                "group {group:?} is active, with {members} member(s). Stop every instance first; \
                 one that was killed counts until its session times out"
            );
        }
        Ok(())
    }
}
