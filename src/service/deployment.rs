//! The plan, together with what an instance learns from the cluster at its start.

use anyhow::{Result, bail};

use super::refusal::Owner;
use super::{Committed, DEFAULT_LIST, List, Logs, Outlook, Plan, Refusal, StartFrom};
use crate::engine::Timestamp;
use crate::stored::Unreadable;
use crate::stored::checkpoint::{
    CounterCheckpoint, CountersOrigin, ListPosition, Origin, RankerCheckpoint, id_of,
};
use crate::telemetry::Metrics;

pub struct Deployment<'a> {
    pub plan: &'a Plan,
    /// In the order of the plan's lists.
    pub layouts: Vec<ListLayout>,
    pub visitor_key: [u8; 16],
    /// Nothing had been counted, so no list was added to others.
    pub is_new: bool,
    pub counters_origin: Option<CountersOrigin>,
    pub sizes: Sizes,
    pub metrics: &'a Metrics,
}

/// The simulation makes these tiny, so that small inputs reach every edge.
#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    pub transaction_records: usize,
    pub chunk_bytes: usize,
}

impl Sizes {
    /// A transaction commits well within its timeout, and a chunk fits Kafka's default message size.
    pub const USUAL: Self = Self { transaction_records: 20_000, chunk_bytes: 512 << 10 };
}

#[derive(Clone, Debug)]
pub struct ListLayout {
    pub rankers: u32,
    pub rankings_partitions: u32,
    /// The settings that the state is tied to, as flags.
    pub settings: String,
}

/// One ranker of one list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RankerId {
    pub list: usize,
    pub index: u32,
}

impl ListLayout {
    /// `visitor_key_id` tells keys apart without revealing them.
    pub fn new(list: &List, rankers: u32, rankings_partitions: u32, visitor_key_id: u32) -> Self {
        let shape = &list.engine.shape;
        let mut settings = shape.to_string();
        if shape.group_by.is_some() {
            settings += &format!(" --rankers {rankers}");
        }
        if shape.visitor_field.is_some() {
            settings += &format!(" (visitor key {visitor_key_id:08x})");
        }
        Self { rankers, rankings_partitions, settings }
    }

    pub fn identity(&self) -> u32 {
        id_of(&self.settings)
    }
}

impl Deployment<'_> {
    pub fn rankers(&self) -> impl Iterator<Item = RankerId> + Clone {
        let lists = self.layouts.iter().enumerate();
        lists.flat_map(|(list, layout)| (0..layout.rankers).map(move |index| RankerId { list, index }))
    }

    /// Each ranker's topic and partition of partials.
    pub fn partials(&self) -> Vec<(&str, u32)> {
        self.rankers().map(|id| (self.plan.lists[id.list].topics.partials.as_str(), id.index)).collect()
    }

    /// The one that reads this partition, if any does.
    pub fn ranker_of(&self, topic: &str, index: u32) -> Option<RankerId> {
        let list = self.plan.lists.iter().position(|list| list.topics.partials == topic)?;
        (index < self.layouts[list].rankers).then_some(RankerId { list, index })
    }

    /// From the offset in its log of partials, and the metadata.
    pub fn offset_of(&self, id: RankerId, (offset, metadata): (i64, String)) -> Committed {
        let topic = self.plan.lists[id.list].topics.partials.clone();
        Committed { topic, partition: id.index, offset, metadata }
    }

    /// The value of a metric's label `topic`.
    pub fn topic_label<'t>(&self, topic: &'t str) -> &'t str {
        if self.plan.inputs.len() > 1 { topic } else { "" }
    }

    /// Of a list's state, or with `None` of the whole group's.
    pub fn owner(&self, list: Option<usize>) -> Owner {
        Owner::new(&self.plan.group, list.and_then(|list| self.plan.lists[list].shown_name()))
    }

    pub fn counter_checkpoint(&self, committed: &Committed) -> Result<CounterCheckpoint, Refusal> {
        CounterCheckpoint::read(committed.offset, &committed.metadata)
            .map_err(|cause| self.unreadable_offset(None, committed, &cause))
    }

    /// The list's position in its present life, if the checkpoint has one.
    pub fn position(&self, list: usize, life: u32, at: &CounterCheckpoint) -> Result<Option<ListPosition>> {
        let id = id_of(&self.plan.lists[list].name);
        let found = at.lists.iter().find(|position| (position.list, position.life) == (id, life));
        if found.is_some_and(|position| position.identity != self.layouts[list].identity()) {
            let stored = self.counters_origin.as_ref().map_or("other settings", |known| &known.settings);
            bail!(self.owner(Some(list)).refuse_settings(stored, &self.layouts[list].settings));
        }
        Ok(found.copied())
    }

    /// That of each list, if it is counted and has one.
    pub fn positions(&self, outlook: &Outlook, checkpoint: &CounterCheckpoint) -> Vec<Option<ListPosition>> {
        (0..).zip(outlook.lives()).map(|(list, life)| self.position(list, life?, checkpoint).ok()?).collect()
    }

    pub fn ranker_checkpoint(&self, list: usize, committed: &Committed) -> Result<RankerCheckpoint, Refusal> {
        let checkpoint = RankerCheckpoint::read(&committed.metadata, self.counters_origin.as_ref())
            .map_err(|cause| self.unreadable_offset(Some(list), committed, &cause))?;
        let (stored, current) = (&checkpoint.settings, &self.layouts[list].settings);
        if stored != current {
            return Err(self.owner(Some(list)).refuse_settings(stored, current));
        }
        Ok(checkpoint)
    }

    /// For a ranker that has found nothing stored, but perhaps partials.
    pub fn begin(
        &self,
        list: usize,
        life: u32,
        has_partials: bool,
        logs: &dyn Logs,
        now: Timestamp,
    ) -> Result<RankerCheckpoint> {
        let (settings, list) = (self.layouts[list].settings.clone(), &self.plan.lists[list]);
        let inputs = self.plan.inputs.iter().map(|it| Ok((id_of(it), logs.retained(it)?.len() as u32)));
        let (since, is_at_end) = (list.since(!self.is_new, now), list.start_from == Some(StartFrom::Latest));
        let origin = match &self.counters_origin {
            Some(counters) if list.name == DEFAULT_LIST && has_partials => counters.origin.clone(),
            _ => Origin { life, since, is_at_end, inputs: inputs.collect::<Result<_>>()?, v1_input: None },
        };
        let mut checkpoint = RankerCheckpoint::first(settings, origin);
        checkpoint.freshness.is_behind_others = !self.is_new;
        Ok(checkpoint)
    }

    fn unreadable_offset(&self, list: Option<usize>, at: &Committed, cause: &Unreadable) -> Refusal {
        let what = format!("the offset committed for partition {} of {:?}", at.partition, at.topic);
        let damage = "was not written by hotpages, so it was reset or another program uses the group";
        self.owner(list).refuse_unreadable(&what, cause, damage)
    }
}
