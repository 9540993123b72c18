//! Counts of records that reach the metrics only if their transaction commits.

use prometheus::local::LocalHistogram;

use crate::counting::{Counts, Outcome};
use crate::engine::{Settings, Timestamp};
use crate::telemetry::Metrics;
use crate::view::{Batch, Filter, Notes};

pub struct Unpublished {
    pub counts: Counts,
    pub notes: Notes,
    pub late_records: u64,
    pub rejected_records: u64,
    ahead_of_arrival: u64,
    disorder: LocalHistogram,
}

impl Unpublished {
    pub fn new(metrics: &Metrics) -> Self {
        let (counts, notes, late_records, rejected_records, ahead_of_arrival) = Default::default();
        let disorder = metrics.event_disorder.local();
        Self { counts, notes, late_records, rejected_records, ahead_of_arrival, disorder }
    }

    /// `newest` is the partition's newest event time before the batch.
    pub fn add_disorder(&mut self, batch: Batch<'_>, mut newest: Timestamp, settings: &Settings) {
        for &row in &batch.columns.events {
            let (time, arrival) = (batch.rows.times[row as usize], batch.rows.arrivals[row as usize]);
            if time <= arrival + settings.max_future {
                self.disorder.observe((newest - time).0.max(0) as f64 / 1000.0);
                self.ahead_of_arrival += u64::from(time - settings.delay > arrival);
                newest = newest.max(time.min(arrival));
            }
        }
    }

    pub fn publish(self, metrics: &Metrics) {
        for (outcome, count) in Outcome::ALL.into_iter().zip(self.counts.outcomes) {
            metrics.records.with_label_values(&[outcome.name()]).inc_by(count);
        }
        for (filter, count) in Filter::ALL.into_iter().zip(self.counts.filtered) {
            metrics.filtered.with_label_values(&[filter.name()]).inc_by(count);
        }
        for (rewrite, count) in self.notes.rewrites() {
            metrics.rewritten.with_label_values(&[rewrite.name()]).inc_by(count);
        }
        metrics.emitted.with_label_values(&["", "late"]).inc_by(self.late_records);
        metrics.emitted.with_label_values(&["", "rejected"]).inc_by(self.rejected_records);
        metrics.skewed_records.inc_by(self.notes.skewed);
        metrics.bad_sums.inc_by(self.notes.bad_sums);
        metrics.ahead_of_arrival_records.inc_by(self.ahead_of_arrival);
        self.disorder.flush();
    }
}

impl Drop for Unpublished {
    fn drop(&mut self) {
        // A local histogram would flush itself, and an aborted transaction's records would show twice.
        self.disorder.clear();
    }
}
