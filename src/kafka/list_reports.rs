//! Tells the API, the metrics and the log how each list is doing, on whichever instances it runs.

use std::time::Duration;

use crate::clock::now;
use crate::engine::Timestamp;
use crate::service::{Deployment, ListWatch, Outlook, freshness};
use crate::telemetry::{Health, ListState, ListStatus, Throttle};

pub struct ListReports<'a> {
    deployment: &'a Deployment<'a>,
    health: &'a Health,
    watches: Vec<ListWatch>,
    logs: Vec<ListLog>,
}

#[derive(Default)]
struct ListLog {
    /// The last one that was logged.
    state: Option<ListState>,
    progress: Throttle,
    mixed_filters: Throttle,
    is_resting: bool,
}

impl<'a> ListReports<'a> {
    pub fn new(deployment: &'a Deployment<'a>, health: &'a Health) -> Self {
        let (watches, logs) =
            deployment.layouts.iter().map(|_| (ListWatch::new(now()), ListLog::default())).unzip();
        Self { deployment, health, watches, logs }
    }

    pub fn publish(&mut self, outlook: &Outlook) {
        let metrics = self.deployment.metrics;
        for (list, status) in ListWatch::review(&mut self.watches, outlook, now()).into_iter().enumerate() {
            let (name, label) = (&self.deployment.plan.lists[list].name, self.deployment.list_label(list));
            let (is_mixed, watermark) = (freshness(outlook, list).is_mixed, outlook.watermark(list));
            self.health.set_list(name, status);
            for state in ListState::ALL {
                metrics
                    .list_state
                    .with_label_values(&[label, state.name()])
                    .set(i64::from(state == status.state));
            }
            metrics.list_unread.with_label_values(&[label]).set(status.unread_records as f64);
            metrics.list_catch_up.with_label_values(&[label]).set(status.seconds_left.unwrap_or(0) as f64);
            metrics.settings_mismatch.with_label_values(&[label]).set(is_mixed.into());
            if watermark > Timestamp::BEFORE_ALL {
                metrics.watermark.with_label_values(&[label]).set(watermark.as_seconds());
            }
            self.logs[list].write(name, status, is_mixed, outlook.is_resting(list));
        }
    }
}

impl ListLog {
    fn write(&mut self, list: &str, status: ListStatus, is_mixed: bool, is_resting: bool) {
        if !std::mem::replace(&mut self.is_resting, is_resting) && is_resting {
            tracing::warn!(list, "list {list} rests until its ranker moves again, and catches up then");
        }
        if is_mixed && self.mixed_filters.pass().is_some() {
            tracing::warn!(
                list,
                "instances count with different filters or fields, and their counts are blended; \
                 unless this is a rolling restart, give them the same settings"
            );
        }
        let ListStatus { state, unread_records, seconds_left, .. } = status;
        let was_troubled = self.state.is_some_and(|before| before != ListState::Live);
        match state {
            ListState::CatchingUp if unread_records > 0 && self.progress.pass().is_some() => {
                let left =
                    seconds_left.map(|seconds| humantime::format_duration(Duration::from_secs(seconds)));
                let left = left.map(|left| format!(", about {left} left")).unwrap_or_default();
                tracing::info!(list, "list {list} is catching up: {unread_records} records to go{left}");
            }
            ListState::Stalled if self.state != Some(state) => {
                tracing::warn!(
                    list,
                    "list {list} is stalled: a ranker, or the counter of a partition, is silent"
                );
            }
            ListState::Live if was_troubled => tracing::info!(list, "list {list} is live"),
            _ => return,
        }
        self.state = Some(state);
    }
}
