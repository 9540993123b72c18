//! What a ranker tells operators: its size, its lag, and which partition holds the watermark back.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crate::engine::{Ranker, Timestamp};
use crate::service::{Deployment, Outlook, RankerId, RankerSession};
use crate::telemetry::{Gauges, Throttle};

const INTERVAL: Duration = Duration::from_millis(200);
/// A watermark that stands this long, or half of `--idle-after`, gets a log line.
const STALL: Duration = Duration::from_secs(5);

/// Whether a partition was idle, and whether it held the watermark.
type Reported = Option<(bool, bool)>;

pub struct RankerGauges<'a> {
    deployment: &'a Deployment<'a>,
    id: RankerId,
    gauges: Gauges,
    /// `None` once it has restored.
    restoring_since: Option<Instant>,
    updated_at: Option<Instant>,
    partitions: BTreeMap<(String, u32), (Reported, Gauges)>,
    watermark: (Timestamp, Instant),
    stalls: Throttle,
}

impl<'a> RankerGauges<'a> {
    pub fn new(deployment: &'a Deployment<'a>, id: RankerId) -> Self {
        let gauges = Gauges::new(&[deployment.list_label(id.list), &id.index.to_string()]);
        let (now, (updated_at, partitions, stalls)) = (Instant::now(), Default::default());
        let (restoring_since, watermark) = (Some(now), (Timestamp::BEFORE_ALL, now));
        Self { deployment, id, gauges, restoring_since, updated_at, partitions, watermark, stalls }
    }

    pub fn update(&mut self, session: &RankerSession<'_>, outlook: &Outlook) {
        let (metrics, ranker) = (self.deployment.metrics, session.ranker());
        if let Some(since) = self.restoring_since.take_if(|_| !session.is_replaying()) {
            let (seconds, pages, watermark) =
                (since.elapsed().as_secs_f64(), ranker.pages_held(), ranker.watermark());
            self.gauges.set(&metrics.restore_duration, seconds);
            self.gauges.set(&metrics.ranker_active, true);
            self.watermark = (watermark, Instant::now());
            tracing::info!(list = self.list(), ranker = self.id.index, pages, %watermark, "ranking; restored in {seconds:.2} s");
        }
        if self.updated_at.is_some_and(|at| at.elapsed() < INTERVAL) {
            return;
        }
        self.updated_at = Some(Instant::now());
        let end = outlook.rankers[self.id.list][self.id.index as usize].partials_end;
        for (gauge, value) in [
            (&metrics.ranker_lag, end.map_or(0, |end| (end - session.position()).max(0) as usize)),
            (&metrics.state_pages, ranker.pages_held()),
            (&metrics.state_groups, ranker.groups_held()),
            (&metrics.state_visitors, ranker.visitors_held()),
            (&metrics.state_bytes, ranker.bytes_held()),
            (&metrics.snapshot_bytes, session.snapshot_bytes()),
        ] {
            self.gauges.set(gauge, value as f64);
        }
        if !session.is_replaying() {
            self.report_partitions(ranker);
            self.report_stall(ranker);
        }
    }

    pub fn name_holder(&self, ranker: &Ranker) {
        if let Some((topic, partition)) = holder_behind(ranker) {
            let (list, watermark) = (self.list(), ranker.watermark());
            tracing::info!(list, ranker = self.id.index, topic, partition, %watermark, "partition {partition} is holding the watermark back");
        }
    }

    fn report_partitions(&mut self, ranker: &Ranker) {
        let (deployment, list, index) = (self.deployment, self.list(), self.id.index);
        let mut before = std::mem::take(&mut self.partitions);
        for (topic, partition, is_idle) in ranker.idleness() {
            let (key, is_holder) =
                ((topic.to_owned(), partition), ranker.holder() == Some((topic, partition)));
            let (was, mut gauges) = before.remove(&key).unwrap_or_else(|| {
                let (list, topic) = (deployment.list_label(self.id.list), deployment.topic_label(topic));
                (None, Gauges::new(&[list, &index.to_string(), topic, &partition.to_string()]))
            });
            if was != Some((is_idle, is_holder)) {
                gauges.set(&deployment.metrics.partition_idle, is_idle);
                gauges.set(&deployment.metrics.watermark_holder, is_holder);
            }
            if is_idle && was.is_none_or(|(was_idle, _)| !was_idle) {
                tracing::info!(
                    list,
                    ranker = index,
                    topic,
                    partition,
                    "partition {partition} is idle and holds nobody back"
                );
            }
            self.partitions.insert(key, (Some((is_idle, is_holder)), gauges));
        }
    }

    fn report_stall(&mut self, ranker: &Ranker) {
        if ranker.watermark() != self.watermark.0 {
            self.watermark = (ranker.watermark(), Instant::now());
        }
        let has_stood = self.watermark.1.elapsed() >= STALL.min(ranker.rules().idle_after.as_duration() / 2);
        if has_stood && holder_behind(ranker).is_some() && self.stalls.pass().is_some() {
            self.name_holder(ranker);
        }
    }

    /// `None` where lists have no names.
    fn list(&self) -> Option<&'a str> {
        Some(self.deployment.list_label(self.id.list)).filter(|label| !label.is_empty())
    }
}

/// The partition that the watermark waits for, if another is ahead of it.
fn holder_behind(ranker: &Ranker) -> Option<(&str, u32)> {
    ranker.holder().filter(|_| ranker.highest_watermark() > ranker.watermark())
}
