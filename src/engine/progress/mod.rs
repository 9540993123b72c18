//! The global watermark: the lowest among the active partitions of all input topics.
//!
//! Idleness is judged here, from what the counters report, so that it is a function of the partials.

#[cfg(test)]
mod tests;

use std::cmp::Ordering;
use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Header, Link, Partial, Rules, Span, Timestamp};

/// How long a report that a partition is at its end holds. Counters repeat it every second at least. If
/// they fall silent, records may be piling up unseen, so the partition holds the watermark again.
const LEASE: Span = Span::seconds(5);

/// How a partial's offsets relate to those of its partition's last one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Continuity {
    Follows,
    Repeats,
    Skips,
}

/// What a snapshot holds of [`Progress`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ProgressState {
    pub topics: Vec<TopicProgress>,
    /// The clock of the newest partial.
    pub clock: Option<Timestamp>,
    /// The highest partition watermark, and the clock when it was reached.
    pub highest: Option<(Timestamp, Option<Timestamp>)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TopicProgress {
    pub name: String,
    /// The clock of its newest partial.
    pub heard_at: Option<Timestamp>,
    pub partitions: Vec<PartitionProgress>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PartitionProgress {
    pub watermark: Timestamp,
    pub next_offset: Option<i64>,
    /// When it was last seen at its end, unless it has had a backlog since.
    pub seen_at_end: Option<Timestamp>,
    /// How long it has been watched at its end since its last view. Downtime does not count.
    pub quiet_for: Span,
}

impl PartitionProgress {
    fn is_idle(&self, clock: Option<Timestamp>, idle_after: Span) -> bool {
        self.quiet_for >= idle_after && self.seen_at_end.is_some_and(|seen| seen >= oldest_valid(clock))
    }
}

/// The oldest report whose lease still holds.
fn oldest_valid(clock: Option<Timestamp>) -> Timestamp {
    clock.map_or(Timestamp::AFTER_ALL, |now| now - LEASE)
}

/// A topic's index in [`ProgressState::topics`], and a partition of it.
type Place = (usize, usize);

/// Each partial and each of its steps costs the logarithm of the number of partitions.
#[derive(Debug, Default)]
pub struct Progress {
    pub(super) state: ProgressState,
    idle_after: Span,
    /// The topics to wait for. Where there are none, every topic that is heard is one.
    inputs: Vec<String>,
    /// The partition of the partial that is being applied.
    current: Place,
    /// Every partition that is not idle, lowest watermark first.
    active: BTreeSet<(Timestamp, Place)>,
    /// Every partition with a `seen_at_end`, in the order in which the leases run out.
    leases: BTreeSet<(Timestamp, Place)>,
    /// How many partitions have been quiet for less than `idle_after`.
    busy: usize,
}

impl Progress {
    pub fn new(state: ProgressState, rules: &Rules) -> Self {
        let mut progress = Self { state, ..Self::default() };
        progress.change_rules(rules);
        progress
    }

    pub fn change_rules(&mut self, rules: &Rules) {
        (self.idle_after, self.inputs) = (rules.idle_after, rules.topics.clone());
        // Every topic has a first partition, whose first word tells of the others.
        for name in &rules.topics {
            self.grow(name, 1);
        }
        self.reindex();
    }

    /// Takes in what a partial says about its partition, before any of its steps.
    pub fn observe(&mut self, partial: &Partial) {
        let header = &partial.header;
        self.forget_former_inputs(header);
        let all_resume = header.restarted || (partial.had_views && self.busy == 0);
        if all_resume && self.state.clock.is_some() {
            // The others may be about to resume too, with a backlog that must not find its windows closed.
            for partition in self.state.topics.iter_mut().flat_map(|topic| &mut topic.partitions) {
                (partition.seen_at_end, partition.quiet_for) = (None, Span::ZERO);
            }
            self.reindex();
        }
        let topic = self.grow(&header.topic, header.partitions as usize);
        self.state.topics[topic].heard_at = header.clock;
        self.current = (topic, header.partition as usize);
        self.set_clock(header.clock);

        self.change(self.current, |partition| {
            let seen_at_end = header.clock.filter(|_| header.at_end);
            if partial.had_views {
                partition.quiet_for = Span::ZERO;
            } else if let Some((now, before)) = seen_at_end.zip(partition.seen_at_end)
                && (Span::ZERO..=LEASE).contains(&(now - before))
            {
                partition.quiet_for.0 += (now - before).0;
            }
            (partition.seen_at_end, partition.next_offset) = (seen_at_end, Some(header.offsets.end));
        });
    }

    /// Moves the watermark of the partition that was observed last.
    pub fn advance(&mut self, watermark: Timestamp) {
        self.change(self.current, |partition| partition.watermark = partition.watermark.max(watermark));
        if watermark > self.highest() {
            self.state.highest = Some((watermark, self.state.clock));
        }
    }

    /// How far the partitions let the global watermark go. It may be lower than before.
    pub fn allowed(&self) -> Timestamp {
        self.active.first().map_or_else(|| self.highest(), |&(watermark, _)| watermark)
    }

    /// What `allowed` will be once the partition that was observed last is at `watermark`.
    pub fn allowed_after(&self, watermark: Timestamp) -> Timestamp {
        let other = self.active.iter().find(|&&(_, place)| place != self.current);
        other.map_or(watermark, |&(lowest, _)| lowest.min(watermark))
    }

    /// The topic and partition that the watermark waits for. `None` when all are idle.
    pub fn holder(&self) -> Option<(&str, u32)> {
        let &(_, (topic, partition)) = self.active.first()?;
        Some((&self.state.topics[topic].name, partition as u32))
    }

    /// Each topic's partitions, and whether they are idle.
    pub fn idleness(&self) -> impl Iterator<Item = (&str, u32, bool)> {
        self.partitions().map(|((topic, index), partition)| {
            let is_idle = partition.is_idle(self.state.clock, self.idle_after);
            (self.state.topics[topic].name.as_str(), index as u32, is_idle)
        })
    }

    pub fn continuity(&self, header: &Header) -> Continuity {
        let topic = self.state.topics.iter().find(|topic| topic.name == header.topic);
        let next = topic.and_then(|topic| topic.partitions.get(header.partition as usize)?.next_offset);
        let joint = if header.link == Link::Continues { header.offsets.end } else { header.offsets.start };
        match next.map(|next| joint.cmp(&next)) {
            None | Some(Ordering::Equal) => Continuity::Follows,
            Some(Ordering::Greater) if header.link == Link::MayLeap => Continuity::Follows,
            Some(Ordering::Less) => Continuity::Repeats,
            Some(Ordering::Greater) => Continuity::Skips,
        }
    }

    pub fn highest(&self) -> Timestamp {
        self.state.highest.map_or(Timestamp::BEFORE_ALL, |(watermark, _)| watermark)
    }

    /// Where the watermark would be had event time kept pace with the clock. `None` during a backlog.
    pub fn projected(&self) -> Option<Timestamp> {
        let now = self.state.clock?;
        let has_lapsed = self.leases.first().is_some_and(|&(seen, _)| seen < oldest_valid(Some(now)));
        if has_lapsed || self.leases.len() < self.state.topics.iter().map(|it| it.partitions.len()).sum() {
            return None;
        }
        Some(match self.state.highest {
            Some((watermark, reached_at)) => watermark + (now - reached_at?).max(Span::ZERO),
            None => now,
        })
    }

    fn partitions(&self) -> impl Iterator<Item = (Place, &PartitionProgress)> {
        self.state.topics.iter().enumerate().flat_map(|(topic, TopicProgress { partitions, .. })| {
            partitions.iter().enumerate().map(move |(index, partition)| ((topic, index), partition))
        })
    }

    /// Gives the topic at least so many partitions, and returns its index.
    fn grow(&mut self, name: &str, partitions: usize) -> usize {
        let topics = &mut self.state.topics;
        let index = topics.iter().position(|topic| topic.name == name).unwrap_or_else(|| {
            topics.push(TopicProgress { name: name.to_owned(), heard_at: None, partitions: Vec::new() });
            topics.len() - 1
        });
        if topics[index].partitions.len() < partitions {
            let (watermark, quiet_for) = (Timestamp::BEFORE_ALL, Span::ZERO);
            let unheard = PartitionProgress { watermark, next_offset: None, seen_at_end: None, quiet_for };
            topics[index].partitions.resize(partitions, unheard);
            self.reindex();
        }
        index
    }

    /// In a rolling restart, other instances may read a topic that this one does not. It counts for as
    /// long as they report on it.
    fn forget_former_inputs(&mut self, header: &Header) {
        let (inputs, before) = (&self.inputs, self.state.topics.len());
        self.state.topics.retain(|topic| {
            inputs.is_empty()
                || inputs.contains(&topic.name)
                || topic.name == header.topic
                || topic.heard_at.is_some_and(|heard| heard >= oldest_valid(header.clock))
        });
        if self.state.topics.len() < before {
            self.reindex();
        }
    }

    /// The clocks of two counters differ, so a lease may also come back to life.
    fn set_clock(&mut self, clock: Option<Timestamp>) {
        let (before, after) = (oldest_valid(self.state.clock), oldest_valid(clock));
        self.state.clock = clock;
        let crossed = self.leases.range((before.min(after), (0, 0))..(before.max(after), (0, 0)));
        for place in crossed.map(|&(_, place)| place).collect::<Vec<_>>() {
            self.change(place, |_| {});
        }
    }

    /// Takes a partition out of the indexes, changes it, and puts it back.
    fn change(&mut self, place: Place, change: impl FnOnce(&mut PartitionProgress)) {
        let partition = &mut self.state.topics[place.0].partitions[place.1];
        self.active.remove(&(partition.watermark, place));
        partition.seen_at_end.inspect(|&seen| _ = self.leases.remove(&(seen, place)));
        self.busy -= usize::from(partition.quiet_for < self.idle_after);
        change(partition);
        self.index(place);
    }

    fn index(&mut self, place: Place) {
        let partition = &self.state.topics[place.0].partitions[place.1];
        let is_idle = partition.is_idle(self.state.clock, self.idle_after);
        self.active.extend((!is_idle).then_some((partition.watermark, place)));
        self.leases.extend(partition.seen_at_end.map(|seen| (seen, place)));
        self.busy += usize::from(partition.quiet_for < self.idle_after);
    }

    fn reindex(&mut self) {
        (self.active, self.leases, self.busy) = Default::default();
        for place in self.partitions().map(|(place, _)| place).collect::<Vec<_>>() {
            self.index(place);
        }
    }
}
