//! The global watermark: the lowest among the active partitions.
//!
//! Idleness is judged here, from what the counters report, so that it is a function of the partials.

use serde::{Deserialize, Serialize};

use super::{Partial, Span, Timestamp};

/// How long a report that a partition is at its end holds. Counters repeat it every second at least. If
/// they fall silent, records may be piling up unseen, so the partition holds the watermark again.
const LEASE: Span = Span::seconds(5);

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Progress {
    partitions: Vec<Partition>,
    /// The clock of the newest partial.
    clock: Option<Timestamp>,
    /// The highest partition watermark, and the clock when it was reached.
    lead: Option<(Timestamp, Option<Timestamp>)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Partition {
    watermark: Timestamp,
    next_offset: Option<i64>,
    /// When it was last seen at its end, unless it has had a backlog since.
    seen_at_end: Option<Timestamp>,
    /// How long it has been watched at its end since its last view. Downtime does not count.
    quiet_for: Span,
}

impl Partition {
    const UNHEARD: Self = Self {
        watermark: Timestamp::BEFORE_ALL,
        next_offset: None,
        seen_at_end: None,
        quiet_for: Span::ZERO,
    };

    fn is_at_end(&self, clock: Option<Timestamp>) -> bool {
        self.seen_at_end.zip(clock).is_some_and(|(seen, now)| now - seen <= LEASE)
    }

    fn is_idle(&self, clock: Option<Timestamp>, idle_after: Span) -> bool {
        self.is_at_end(clock) && self.quiet_for >= idle_after
    }
}

impl Progress {
    /// Takes in what a partial says about its partition, before any of its steps.
    pub fn observe(&mut self, partial: &Partial, idle_after: Span) {
        let header = &partial.header;
        let all_were_idle = self.partitions.iter().all(|partition| partition.quiet_for >= idle_after);
        if header.restarted || (partial.had_views && all_were_idle) {
            // The others may be about to resume too, with a backlog that must not find its windows closed.
            for partition in &mut self.partitions {
                (partition.seen_at_end, partition.quiet_for) = (None, Span::ZERO);
            }
        }
        if self.partitions.len() < header.partitions as usize {
            self.partitions.resize(header.partitions as usize, Partition::UNHEARD);
        }
        self.clock = header.clock;

        let partition = &mut self.partitions[header.partition as usize];
        let seen_at_end = header.clock.filter(|_| header.at_end);
        if partial.had_views {
            partition.quiet_for = Span::ZERO;
        } else if let Some((now, before)) = seen_at_end.zip(partition.seen_at_end)
            && (Span::ZERO..=LEASE).contains(&(now - before))
        {
            partition.quiet_for.0 += (now - before).0;
        }
        partition.seen_at_end = seen_at_end;
        partition.next_offset = Some(header.offsets.end);
    }

    pub fn advance(&mut self, partition: u32, watermark: Timestamp) {
        let partition = &mut self.partitions[partition as usize];
        partition.watermark = partition.watermark.max(watermark);
        if watermark > self.highest() {
            self.lead = Some((watermark, self.clock));
        }
    }

    /// How far the partitions let the global watermark go. It may be lower than before.
    pub fn allowed(&self, idle_after: Span) -> Timestamp {
        match self.holder(idle_after) {
            Some(partition) => self.partitions[partition as usize].watermark,
            None => self.highest(),
        }
    }

    /// The active partition with the lowest watermark.
    pub fn holder(&self, idle_after: Span) -> Option<u32> {
        let active =
            (0..).zip(&self.partitions).filter(|(_, partition)| !partition.is_idle(self.clock, idle_after));
        active.min_by_key(|(_, partition)| partition.watermark).map(|(index, _)| index)
    }

    /// Whether each partition is idle.
    pub fn idleness(&self, idle_after: Span) -> impl Iterator<Item = bool> {
        self.partitions.iter().map(move |partition| partition.is_idle(self.clock, idle_after))
    }

    pub fn highest(&self) -> Timestamp {
        self.lead.map_or(Timestamp::BEFORE_ALL, |(watermark, _)| watermark)
    }

    pub fn clock(&self) -> Option<Timestamp> {
        self.clock
    }

    pub fn next_offset(&self, partition: u32) -> Option<i64> {
        self.partitions.get(partition as usize)?.next_offset
    }

    /// Where the watermark would be had event time kept pace with the clock. `None` during a backlog.
    pub fn projected(&self) -> Option<Timestamp> {
        let now = self.clock?;
        if !self.partitions.iter().all(|partition| partition.is_at_end(self.clock)) {
            return None;
        }
        Some(match self.lead {
            Some((watermark, reached_at)) => watermark + (now - reached_at?).max(Span::ZERO),
            None => now,
        })
    }
}
