//! Tells the metrics and the log how a list is doing, on whichever instances it runs.

use std::time::Duration;

use crate::engine::Timestamp;
use crate::service::{Deployment, Outlook, freshness};
use crate::telemetry::{ListState, ListStatus, Throttle};

#[derive(Default)]
pub struct ListReport {
    /// The last one that was logged.
    state: Option<ListState>,
    progress: Throttle,
    mixed_filters: Throttle,
    is_resting: bool,
}

impl ListReport {
    pub fn publish(
        &mut self,
        deployment: &Deployment<'_>,
        outlook: &Outlook,
        list: usize,
        status: ListStatus,
    ) {
        let (metrics, label) = (deployment.metrics, deployment.list_label(list));
        let (is_mixed, watermark) = (freshness(outlook, list).is_mixed, outlook.watermark(list));
        for state in ListState::ALL {
            metrics.list_state.with_label_values(&[label, state.name()]).set((state == status.state).into());
        }
        metrics.list_unread.with_label_values(&[label]).set(status.unread_records as f64);
        metrics.list_catch_up.with_label_values(&[label]).set(status.seconds_left.unwrap_or(0) as f64);
        metrics.settings_mismatch.with_label_values(&[label]).set(is_mixed.into());
        if watermark > Timestamp::BEFORE_ALL {
            metrics.watermark.with_label_values(&[label]).set(watermark.as_seconds());
        }
        self.log(&deployment.plan.lists[list].name, status, is_mixed, outlook.is_resting(list));
    }

    fn log(&mut self, list: &str, status: ListStatus, is_mixed: bool, is_resting: bool) {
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
