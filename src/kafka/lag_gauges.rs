//! How far this instance's counters are behind the ends of their partitions.

use std::collections::BTreeMap;
use std::sync::Mutex;

use crate::service::{Committed, Deployment, Outlook, PartitionId};
use crate::sync::lock;

pub struct LagGauges<'a> {
    deployment: &'a Deployment<'a>,
    committed: Mutex<BTreeMap<PartitionId, i64>>,
}

impl<'a> LagGauges<'a> {
    pub fn new(deployment: &'a Deployment<'a>) -> Self {
        Self { deployment, committed: Mutex::default() }
    }

    /// Also without new `offsets`, since the lag must keep growing while a counter is stuck.
    pub fn update(&self, offsets: &[Committed], outlook: &Outlook) {
        let (mut committed, Deployment { plan, metrics, .. }) = (lock(&self.committed), self.deployment);
        committed.extend(
            offsets.iter().filter_map(|at| Some((plan.partition(&at.topic, at.partition)?, at.offset))),
        );
        for (&id, offset) in committed.iter() {
            if let Some(end) = outlook.input_end(id.topic, id.index) {
                metrics.consumer_lag.with_label_values(&self.labels(id)).set((end - offset).max(0) as f64);
            }
        }
    }

    /// Takes the partition's series out of the metrics.
    pub fn forget(&self, id: PartitionId) {
        let (mut committed, metrics) = (lock(&self.committed), self.deployment.metrics);
        committed.remove(&id);
        // Either may not have been reported yet.
        let _ = metrics.consumer_lag.remove_label_values(&self.labels(id));
        let _ = metrics.partition_watermark.remove_label_values(&self.labels(id));
    }

    fn labels(&self, PartitionId { topic, index }: PartitionId) -> [String; 2] {
        [self.deployment.topic_label(&self.deployment.plan.inputs[topic]).into(), index.to_string()]
    }
}
