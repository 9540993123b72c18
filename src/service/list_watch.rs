//! Tells from a list's checkpoints whether it is live, catching up or stalled, on whichever instances it runs.

use std::time::Duration;

use super::{Deployment, Outlook, Timer};
use crate::engine::{Span, Timestamp};
use crate::stored::checkpoint::{Freshness, RankerCheckpoint};
use crate::telemetry::{Health, ListState, ListStatus, Throttle};

/// Counters report every second, but a rebalance or a restore may take several.
const PATIENCE: Span = Span::seconds(15);
/// The pace of catching up is measured over this long.
const PACE_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct ListWatch {
    /// Each ranker's last sign of progress, and the time since.
    signs: Vec<(Option<RankerCheckpoint>, Timer)>,
    /// Unread records when the pace was last measured.
    unread: Option<(u64, Timer)>,
    records_per_second: Option<f64>,
    logged: Option<ListState>,
    is_resting: bool,
    progress: Throttle,
    mixed_filters: Throttle,
}

impl ListWatch {
    /// Tells `health`, the metrics and the log. One list that is not live while another is has old rankings.
    pub fn review(
        watches: &mut [Self],
        deployment: &Deployment<'_>,
        outlook: &Outlook,
        health: &Health,
        now: Timestamp,
    ) {
        let statuses =
            Vec::from_iter((0..).zip(&mut *watches).map(|(list, it)| it.status(outlook, list, now)));
        let any_is_live = statuses.iter().any(|status| status.state == ListState::Live);
        for (list, mut status) in statuses.into_iter().enumerate() {
            status.is_behind_others |= any_is_live && status.state != ListState::Live;
            let (metrics, name) = (deployment.metrics, &deployment.plan.lists[list].name);
            let label = deployment.plan.lists[list].label();
            let (is_mixed, watermark) = (freshness(outlook, list).is_mixed, outlook.watermark(list));
            health.set_list(name, status);
            for state in ListState::ALL {
                let gauge = metrics.list_state.with_label_values(&[label, state.name()]);
                gauge.set((state == status.state).into());
            }
            metrics.list_unread.with_label_values(&[label]).set(status.unread_records as f64);
            metrics.list_catch_up.with_label_values(&[label]).set(status.seconds_left.unwrap_or(0) as f64);
            metrics.settings_mismatch.with_label_values(&[label]).set(is_mixed.into());
            if watermark > Timestamp::BEFORE_ALL {
                metrics.watermark.with_label_values(&[label]).set(watermark.as_seconds());
            }
            watches[list].log(name, status, is_mixed, outlook.is_resting(list));
        }
    }

    fn status(&mut self, outlook: &Outlook, list: usize, now: Timestamp) -> ListStatus {
        let Freshness { current_at, unread_records, is_behind_others, .. } = freshness(outlook, list);
        self.signs.resize(outlook.rankers[list].len(), (None, Timer { started: now }));
        for (known, sign) in self.signs.iter_mut().zip(outlook.checkpoints(list).map(|at| at.map(sign_of))) {
            if known.0 != sign {
                *known = (sign, Timer { started: now });
            }
        }
        self.measure_pace(unread_records, now);
        let state = if !is_behind_others && current_at.is_some_and(|at| now - at <= PATIENCE) {
            ListState::Live
        } else if self.signs.iter().any(|(_, since)| since.has_run_for(PATIENCE.as_duration(), now)) {
            ListState::Stalled
        } else {
            ListState::CatchingUp
        };
        let pace = self.records_per_second.filter(|_| state == ListState::CatchingUp);
        let seconds_left = pace.map(|pace| (unread_records as f64 / pace).ceil() as u64);
        ListStatus { state, is_behind_others, unread_records, seconds_left }
    }

    fn measure_pace(&mut self, unread: u64, now: Timestamp) {
        if let Some((before, since)) = self.unread.take_if(|(_, since)| since.has_run_for(PACE_INTERVAL, now))
        {
            let seconds = (now - since.started).as_duration().max(PACE_INTERVAL).as_secs_f64();
            let pace = (unread < before).then(|| (before - unread) as f64 / seconds);
            self.records_per_second = pace.map(|pace| self.records_per_second.unwrap_or(pace).midpoint(pace));
        }
        self.unread.get_or_insert((unread, Timer { started: now }));
    }

    fn log(&mut self, list: &str, status: ListStatus, is_mixed: bool, is_resting: bool) {
        if !std::mem::replace(&mut self.is_resting, is_resting) && is_resting {
            tracing::warn!(list, "list {list} rests until its ranker moves again, and catches up then");
        }
        if is_mixed && self.mixed_filters.pass().is_some() {
            let problem = "instances count with different filters or fields, and their counts are blended";
            tracing::warn!(list, "{problem}; unless this is a rolling restart, give them the same settings");
        }
        let ListStatus { state, unread_records, seconds_left, .. } = status;
        match state {
            ListState::CatchingUp if unread_records > 0 && self.progress.pass().is_some() => {
                let left = seconds_left.map(Duration::from_secs).map(humantime::format_duration);
                let left = left.map(|left| format!(", about {left} left")).unwrap_or_default();
                tracing::info!(list, "list {list} is catching up: {unread_records} records to go{left}");
            }
            ListState::Stalled if self.logged != Some(state) => {
                let cause = "a ranker, or the counter of a partition, is silent";
                tracing::warn!(list, "list {list} is stalled: {cause}");
            }
            ListState::Live if self.logged.is_some_and(|it| it != state) => {
                tracing::info!(list, "list {list} is live")
            }
            _ => return,
        }
        self.logged = Some(state);
    }
}

/// A ranker gets on while it hears from every partition, but also while old partials keep it busy with
/// results. What only some partitions report does not count.
fn sign_of(checkpoint: &RankerCheckpoint) -> RankerCheckpoint {
    let freshness = Freshness { heard_at: checkpoint.freshness.heard_at, ..Freshness::default() };
    RankerCheckpoint { freshness, ..checkpoint.clone() }
}

/// That of the ranker which is furthest behind.
fn freshness(outlook: &Outlook, list: usize) -> Freshness {
    let all = outlook.checkpoints(list).map(|checkpoint| checkpoint.map(|c| c.freshness).unwrap_or_default());
    all.min_by_key(|freshness| freshness.heard_at).unwrap_or_default()
}

#[test]
fn a_list_catches_up_with_an_estimate_goes_live_and_stalls_when_nobody_reports() {
    let at = |second: i64| Timestamp(second * 1000);
    let (mut watch, mut outlook) = (ListWatch::default(), Outlook::new([1].into_iter()));
    let mut status = |second, heard, watermark, unread_records| {
        let (heard_at, is_behind_others) = (Some(at(heard)), unread_records > 0);
        let current_at = heard_at.filter(|_| !is_behind_others);
        let mut checkpoint = RankerCheckpoint::first(String::new(), Default::default());
        checkpoint.watermark = at(watermark);
        checkpoint.freshness =
            Freshness { heard_at, current_at, unread_records, is_behind_others, is_mixed: false };
        outlook.rankers[0][0].committed = Some((second, checkpoint));
        let status = watch.status(&outlook, 0, at(second));
        (status.state, status.seconds_left)
    };
    assert_eq!(status(2, 2, 0, 1000), (ListState::CatchingUp, None));
    assert_eq!(status(4, 4, 0, 800), (ListState::CatchingUp, Some(8)));
    // The partials of one commit keep the ranker busy.
    assert_eq!(status(30, 4, 1, 800), (ListState::CatchingUp, None));
    assert_eq!(status(32, 32, 2, 0), (ListState::Live, None));
    assert_eq!(status(47, 32, 2, 0), (ListState::Live, None));
    assert_eq!(status(48, 32, 2, 0), (ListState::Stalled, None));
}
