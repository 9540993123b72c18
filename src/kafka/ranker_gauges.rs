//! What a ranker tells operators: its size, its lag, and which partition holds the watermark back.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use crate::engine::{Ranker, Timestamp};
use crate::service::{Deployment, Outlook, RankerId, RankerSession};
use crate::telemetry::{Gauges, Throttle};

const INTERVAL: Duration = Duration::from_millis(200);
/// A watermark that stands this long, or half of `--idle-after`, gets a log line.
const STALL: Duration = Duration::from_secs(5);

pub struct RankerGauges<'a> {
    deployment: &'a Deployment<'a>,
    id: RankerId,
    gauges: Gauges,
    updated_at: Option<Instant>,
    /// With whether each was idle.
    partitions: BTreeMap<(String, u32), (bool, Gauges)>,
    /// `None` while the ranker restores.
    watermark: Option<Timestamp>,
    /// When that last changed.
    since: Instant,
    stalls: Throttle,
}

impl<'a> RankerGauges<'a> {
    pub fn new(deployment: &'a Deployment<'a>, id: RankerId) -> Self {
        let gauges = Gauges::new(&[deployment.plan.lists[id.list].label(), &id.index.to_string()]);
        let (updated_at, partitions, watermark, stalls) = Default::default();
        Self { deployment, id, gauges, updated_at, partitions, watermark, since: Instant::now(), stalls }
    }

    pub fn update(&mut self, session: &RankerSession<'_>, outlook: &Outlook) {
        let (metrics, ranker) = (self.deployment.metrics, &session.ranker);
        if !session.is_replaying() && self.watermark != Some(ranker.watermark()) {
            let (seconds, watermark) = (self.since.elapsed().as_secs_f64(), ranker.watermark());
            self.since = Instant::now();
            if self.watermark.replace(watermark).is_none() {
                self.gauges.set(&metrics.restore_duration, seconds);
                self.gauges.set(&metrics.ranker_active, true);
                let list = self.deployment.plan.lists[self.id.list].shown_name();
                let pages = ranker.held().pages;
                tracing::info!(list, ranker = self.id.index, pages, %watermark, "ranking; restored in {seconds:.2} s");
            }
        }
        if self.updated_at.is_some_and(|at| at.elapsed() < INTERVAL) {
            return;
        }
        self.updated_at = Some(Instant::now());
        let lag = outlook.ranker(self.id).partials_end.map_or(0, |end| (end - session.position).max(0));
        self.gauges.set(&metrics.ranker_lag, lag as f64);
        self.gauges.set(&metrics.state_pages, ranker.held().pages as f64);
        self.gauges.set(&metrics.state_groups, ranker.held().groups as f64);
        self.gauges.set(&metrics.state_visitors, ranker.held().visitors as f64);
        self.gauges.set(&metrics.state_bytes, ranker.bytes_held() as f64);
        self.gauges.set(&metrics.snapshot_bytes, session.snapshots.newest_bytes() as f64);
        if !session.is_replaying() {
            self.report_partitions(ranker);
            let has_stood = self.since.elapsed() >= STALL.min(ranker.rules.idle_after.as_duration() / 2);
            if has_stood && holder_behind(ranker).is_some() && self.stalls.pass().is_some() {
                self.name_holder(ranker);
            }
        }
    }

    pub fn name_holder(&self, ranker: &Ranker) {
        holder_behind(ranker).inspect(|&holder| self.log(ranker, holder, "is holding the watermark back"));
    }

    fn report_partitions(&mut self, ranker: &Ranker) {
        let (deployment, mut before) = (self.deployment, std::mem::take(&mut self.partitions));
        let (list, index) = (deployment.plan.lists[self.id.list].label(), self.id.index.to_string());
        for (topic, partition, is_idle) in ranker.progress.idleness() {
            let key = (topic.to_owned(), partition);
            let new = || Gauges::new(&[list, &index, deployment.topic_label(topic), &partition.to_string()]);
            let (was_idle, mut gauges) = before.remove(&key).unwrap_or_else(|| (false, new()));
            gauges.set(&deployment.metrics.partition_idle, is_idle);
            let is_holder = ranker.progress.holder() == Some((topic, partition));
            gauges.set(&deployment.metrics.watermark_holder, is_holder);
            if is_idle && !was_idle {
                self.log(ranker, (topic, partition), "is idle and holds nobody back");
            }
            self.partitions.insert(key, (is_idle, gauges));
        }
    }

    fn log(&self, ranker: &Ranker, (topic, partition): (&str, u32), news: &str) {
        let (list, watermark) = (self.deployment.plan.lists[self.id.list].shown_name(), ranker.watermark());
        tracing::info!(list, ranker = self.id.index, topic, partition, %watermark, "partition {partition} {news}");
    }
}

/// The partition that the watermark waits for, if another is ahead of it.
fn holder_behind(ranker: &Ranker) -> Option<(&str, u32)> {
    ranker.progress.holder().filter(|_| ranker.progress.highest() > ranker.watermark())
}
