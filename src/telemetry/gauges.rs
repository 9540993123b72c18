//! The gauges of something that can move to another instance, such as a ranker or a partition.

use std::collections::BTreeMap;

use prometheus::GaugeVec;

/// Series that share their labels. They leave the metrics when this is dropped.
pub struct Gauges {
    labels: Vec<String>,
    /// By their place in `Metrics`.
    owned: BTreeMap<usize, GaugeVec>,
}

impl Gauges {
    pub fn new(labels: &[&str]) -> Self {
        Self { labels: labels.iter().map(|&label| label.into()).collect(), owned: BTreeMap::new() }
    }

    pub fn set(&mut self, gauge: &GaugeVec, value: impl Into<f64>) {
        gauge.with_label_values(&self.labels).set(value.into());
        self.owned.entry(std::ptr::from_ref(gauge).addr()).or_insert_with(|| gauge.clone());
    }
}

impl Drop for Gauges {
    fn drop(&mut self) {
        self.owned.values().for_each(|gauge| _ = gauge.remove_label_values(&self.labels));
    }
}
