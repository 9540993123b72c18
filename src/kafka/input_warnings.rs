//! Says when the records so far suggest that the settings are not what was meant.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use crate::service::Deployment;
use crate::view::Notes;

/// Fewer records prove little, unless the input is so quiet that there will not be more soon.
const ENOUGH_RECORDS: u64 = 200;
const ENOUGH_TIME: Duration = Duration::from_secs(60);
const INTERVAL: Duration = Duration::from_secs(1);

pub struct InputWarnings<'a> {
    deployment: &'a Deployment<'a>,
    notes: Notes,
    records: u64,
    started: Instant,
    published_at: Instant,
    logged: BTreeSet<String>,
}

impl<'a> InputWarnings<'a> {
    pub fn new(deployment: &'a Deployment<'a>) -> Self {
        let (now, (notes, records, logged)) = (Instant::now(), Default::default());
        Self { deployment, notes, records, started: now, published_at: now, logged }
    }

    pub fn add(&mut self, records: u64, notes: Notes) {
        self.records += records;
        self.notes += notes;
        let is_enough = self.records >= ENOUGH_RECORDS || self.started.elapsed() >= ENOUGH_TIME;
        if is_enough && self.published_at.elapsed() >= INTERVAL {
            self.publish();
        }
    }

    pub fn publish(&mut self) {
        self.published_at = Instant::now();
        for (field, is_missing) in self.deployment.plan.view.named_fields(&self.notes) {
            self.deployment.metrics.field_missing.with_label_values(&[field]).set(i64::from(is_missing));
        }
        for warning in self.deployment.plan.view.warnings(&self.notes) {
            if self.logged.insert(warning.clone()) {
                tracing::warn!("{warning}");
            }
        }
    }
}
