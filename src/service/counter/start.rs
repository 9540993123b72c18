//! Where each list starts in a partition: at its stored position, at its origin, or after what was deleted.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Context as _, Result, ensure};

use super::cursor::ListCounter;
use super::lead::Lead;
use super::partition::Partition;
use crate::engine::{Counter, Header, Report, Timestamp};
use crate::service::journal::Journal;
use crate::service::newest_headers::NewestHeaders;
use crate::service::{Committed, Deployment, Logs, Outlook};
use crate::stored;
use crate::stored::checkpoint::{CounterCheckpoint, ListPosition, RankerCheckpoint, id_of};

/// Remembers what it has asked, since partitions and lists mostly ask the same.
pub struct Starter<'s> {
    deployment: &'s Deployment<'s>,
    outlook: &'s Outlook,
    logs: &'s dyn Logs,
    now: Timestamp,
    topics: BTreeMap<&'s str, Topic>,
    offsets_at: BTreeMap<(&'s str, Timestamp), Vec<i64>>,
    /// By list.
    newest_headers: BTreeMap<usize, NewestHeaders>,
}

/// An input topic's ID, and the offsets that its partitions keep.
type Topic = (Option<u32>, Vec<Range<i64>>);

/// An input partition as it is now.
struct Input<'s> {
    topic: &'s str,
    topic_id: Option<u32>,
    index: u32,
    kept: Range<i64>,
}

impl Input<'_> {
    fn is_recreated_since(&self, topic_id: Option<u32>) -> bool {
        topic_id.zip(self.topic_id).is_some_and(|(before, now)| before != now)
    }
}

impl<'s> Starter<'s> {
    pub fn new(
        deployment: &'s Deployment<'s>,
        outlook: &'s Outlook,
        logs: &'s dyn Logs,
        now: Timestamp,
    ) -> Result<Self> {
        let topics =
            deployment.plan.inputs.iter().map(|it| Ok((&**it, (logs.topic_id(it)?, logs.retained(it)?))));
        let (topics, (offsets_at, newest_headers)) = (topics.collect::<Result<_>>()?, Default::default());
        Ok(Self { deployment, outlook, logs, now, topics, offsets_at, newest_headers })
    }

    /// How many partitions the whole input has.
    pub fn partitions(&self) -> usize {
        self.topics.values().map(|(_, partitions)| partitions.len()).sum()
    }

    /// A list that has no origin yet is left out. It catches up in a later session.
    pub fn resume(&mut self, topic: &'s str, index: u32, committed: &[Committed]) -> Result<Partition> {
        let (deployment, plan, (topic_id, partitions)) =
            (self.deployment, self.deployment.plan, &self.topics[topic]);
        let (count, kept) = (partitions.len() as u32, partitions.get(index as usize).cloned());
        let kept = kept.with_context(|| format!("the brokers disagree on the partitions of {topic:?}"))?;
        let input = &Input { topic, topic_id: *topic_id, index, kept };

        let committed = committed.iter().find(|it| it.partition == index && it.topic == topic);
        let mut checkpoint =
            committed.map_or(Ok(Default::default()), |it| deployment.counter_checkpoint(it))?;
        let is_recreated = input.is_recreated_since(checkpoint.topic_id);
        checkpoint.topic_id = input.topic_id.or(checkpoint.topic_id);
        checkpoint.lists.iter_mut().for_each(|position| position.is_orphaned |= is_recreated);
        // The common cursor's offset, if there is one that means something.
        let mut common = committed.filter(|_| !is_recreated).map(|committed| committed.offset);
        common.map_or(Ok(()), |offset| self.check_end(input, offset))?;

        let mut lists = Vec::new();
        for (list, name) in plan.lists.iter().map(|list| id_of(&list.name)).enumerate() {
            let Some(ranker) = self.outlook.checkpoint(list) else { continue };
            let mut position = deployment.position(list, ranker.origin.life, &checkpoint)?;
            if position.is_none() {
                // The group's offsets may have expired since the list last ran.
                position = self.position_in_partials(input, list)?;
                let usable = position.filter(|at| committed.is_none() && !at.is_orphaned);
                common = common.max(usable.map(|at| at.offset));
            }
            lists.push(match position {
                Some(position) => self.carry_on(input, list, position)?,
                None => self.begin(input, list, ranker)?,
            });
            checkpoint.lists.retain(|position| position.list != name);
        }
        // Those that have rested longest make room. Their partials still tell where they were.
        checkpoint.lists.sort_by_key(|position| std::cmp::Reverse(position.offset));
        checkpoint.lists.truncate(CounterCheckpoint::MAX_LISTS - lists.len());

        let common = common.or_else(|| lists.iter().map(|list| list.from).min()).unwrap_or(0);
        let cursors = Partition::cursors_for(common.max(input.kept.start), lists);
        Ok(Partition { topic: topic.into(), index, count, cursors, carried: checkpoint })
    }

    fn check_end(&self, input: &Input<'_>, offset: i64) -> Result<()> {
        let (topic, index, end) = (input.topic, input.index, input.kept.end);
        let cause = format!(
            "partition {index} of {topic:?} ends at {end}, before the committed offset {offset}, so it was \
             recreated or truncated"
        );
        ensure!(offset <= end, self.deployment.owner(None).refuse(&cause));
        Ok(())
    }

    fn carry_on(&self, input: &Input<'_>, list: usize, position: ListPosition) -> Result<ListCounter> {
        let (topic, start, offset) = (input.topic, input.kept.start, position.offset);
        // The first partial's offsets lead from the old position to the new, so that the ranker sees no hole.
        let (mut resumed, list) = (self.list_counter(list, position), &self.deployment.plan.lists[list]);
        resumed.lead.add(position.counter.watermark, position.lead as usize);
        let lost = if position.is_orphaned {
            format!("{topic:?} was recreated, so whatever was unread in the old topic is lost")
        } else if offset < start {
            let skipped = self.deployment.metrics.skipped_offsets.with_label_values(&[list.label()]);
            skipped.inc_by((start - offset) as u64);
            format!("retention removed offsets {offset} to {} of {topic:?} before they were read", start - 1)
        } else {
            return self.check_end(input, offset).map(|()| resumed);
        };
        let (partition, list) = (input.index, list.shown_name());
        tracing::error!(partition, list, "{lost}; the rankings that may lack views are marked incomplete");
        resumed.counter.note_gap();
        Ok(ListCounter { from: start, ..resumed })
    }

    fn begin(&mut self, input: &Input<'s>, list: usize, ranker: &RankerCheckpoint) -> Result<ListCounter> {
        let (origin, engine) = (&ranker.origin, &self.deployment.plan.lists[list].engine);
        let at_origin = origin.partitions_of(input.topic);
        let was_there = at_origin.is_some_and(|count| input.index < count);
        let is_added_topic = at_origin.is_none();
        let (offset, since) = match origin.since {
            // An added topic's older events could only go to the late topic.
            _ if is_added_topic && ranker.watermark > Timestamp::BEFORE_ALL => {
                let windows = engine.shape.windows;
                let oldest_open =
                    windows.start(windows.last_ended(ranker.watermark - engine.rules.lateness) + 1);
                (self.offset_at(input, oldest_open.max(origin.since.unwrap_or(oldest_open)))?, None)
            }
            Some(_) if origin.is_at_end && was_there => (input.kept.end, Some(self.now)),
            Some(since) if was_there || is_added_topic => (self.offset_at(input, since)?, Some(since)),
            // All of a partition that was added later is news.
            _ => (input.kept.start, None),
        };
        let mut begun =
            self.list_counter(list, ListPosition { life: origin.life, offset, ..Default::default() });
        since.into_iter().for_each(|since| begun.counter.start_at(since));
        if offset == input.kept.start && offset > 0 && !(origin.is_at_end && was_there) {
            begun.counter.note_gap();
        }
        Ok(begun)
    }

    fn list_counter(&self, list: usize, position: ListPosition) -> ListCounter {
        let Deployment { plan, layouts, .. } = self.deployment;
        let (own, layout) = (&plan.lists[list], &layouts[list]);
        let (name, identity) = (id_of(&own.name), layout.identity());
        let sealed = ListPosition { list: name, identity, is_orphaned: false, ..position };
        let counter = Counter::new(&own.engine, layout.rankers, sealed.counter);
        let lead = Lead::new(plan, own, self.partitions());
        ListCounter { list, counter, from: sealed.offset, sealed, lead }
    }

    fn offset_at(&mut self, input: &Input<'s>, time: Timestamp) -> Result<i64> {
        let offsets = self.offsets_at.entry((input.topic, time)).or_default();
        if offsets.is_empty() {
            *offsets = self.logs.offsets_at(input.topic, time)?;
        }
        Ok(offsets.get(input.index as usize).map_or(0, |&offset| offset).max(input.kept.start))
    }

    /// Every partial says where its counter stood, and commits with the offset that says the same.
    fn position_in_partials(&mut self, input: &Input<'_>, list: usize) -> Result<Option<ListPosition>> {
        let Some(ranker) = self.outlook.checkpoint(list) else { return Ok(None) };
        if !self.newest_headers.contains_key(&list) {
            self.newest_headers.insert(list, self.read_newest_headers(list, ranker)?);
        }
        let newest = self.newest_headers[&list].0.get(&(input.topic.into(), input.index));
        let Some((Header { report, offsets, .. }, _)) = newest else { return Ok(None) };
        let cause =
            "its input offsets have expired or were deleted, and its partials are too old to tell them";
        let report = report.ok_or_else(|| self.deployment.owner(Some(list)).refuse(cause))?;
        // Kafka deletes a topic's offsets with it.
        let (Report { life, counter, .. }, is_orphaned) = (report, input.is_recreated_since(report.topic_id));
        let position = ListPosition { life, offset: offsets.end, is_orphaned, counter, ..Default::default() };
        Ok((life == ranker.origin.life).then_some(position))
    }

    /// From the log of partials, and from the journal for partitions whose last was trimmed. In this order,
    /// since the log is trimmed after the journal is written.
    fn read_newest_headers(&self, list: usize, ranker: &RankerCheckpoint) -> Result<NewestHeaders> {
        let (topics, logs) = (&self.deployment.plan.lists[list].topics, self.logs);
        // Every ranker hears of every partition, so the first one will do.
        let (mut logged, kept) = (NewestHeaders::default(), logs.retained_in(&topics.partials, 0)?);
        logs.read(&topics.partials, 0, kept, &mut |_, record| {
            // One that is unreadable stops its own list's ranker, and must not stop the counting of the others.
            let _ = stored::partial::read_of(ranker, record).map(|partial| logged.note(partial.header));
        })?;
        // If the only copy is unreadable, the ranker will refuse the repeated input.
        let mut headers = Journal::read(logs, &topics.snapshots, 0)?.newest_headers;
        headers.0.extend(logged.0);
        Ok(headers)
    }
}
