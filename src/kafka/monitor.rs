//! Keeps the outlook: where the topics end, and how far the rankers have come.
//!
//! A consumer's own idea of the end goes stale when it cannot fetch, and stops at the first open
//! transaction. Idleness and `--until-caught-up` need the high watermark, fresh from the broker.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;

use super::admin::Cluster;
use super::service::Service;
use crate::clock::now;
use crate::service::{Committed, Deployment, ListWatch, Outlook, PartitionId, StartFrom};
use crate::sync::lock;
use crate::telemetry::{Gauges, Pulse, Throttle};

const REFRESH_EVERY: Duration = Duration::from_millis(250);

pub struct Monitor<'a> {
    cluster: &'a Cluster<'a>,
    deployment: &'a Deployment<'a>,
    outlook: Mutex<Arc<Outlook>>,
    /// The partitions that this instance counts, each with its committed offset.
    pub counted: Mutex<BTreeMap<PartitionId, (i64, Gauges)>>,
}

impl<'a> Monitor<'a> {
    pub fn new(cluster: &'a Cluster<'a>, deployment: &'a Deployment<'a>) -> Self {
        let outlook = Outlook::new(deployment.layouts.iter().map(|layout| layout.rankers));
        Self { cluster, deployment, outlook: Mutex::new(Arc::new(outlook)), counted: Mutex::default() }
    }

    /// Also says when Kafka stops and starts answering, and helps the clients to find it again.
    pub fn run(&self, Service { health, stop, .. }: &Service, pulse: &Pulse) {
        let (connection, plan) = (&self.cluster.job.connection, self.deployment.plan);
        let mut watches = Vec::from_iter(plan.lists.iter().map(|_| ListWatch::default()));
        let (mut is_out, mut reminders) = (false, Throttle::default());
        while !stop.is_requested() {
            pulse.beat();
            let outcome = self.refresh();
            let has_ended = std::mem::replace(&mut is_out, outcome.is_err()) && !is_out;
            match outcome {
                Ok(()) if has_ended => tracing::info!("Kafka answers again"),
                Ok(()) => pulse.ready(),
                Err(error) => pulse.complain(connection.explain(&error)),
            }
            // Once more at the end, for the clients that lost their brokers after the one that asked.
            if has_ended || (is_out && reminders.pass().is_some()) {
                connection.remind_clients_of_brokers();
            }
            // The lag must keep growing while a counter is stuck.
            self.note_counters(&[]);
            ListWatch::review(&mut watches, self.deployment, &self.outlook(), health, now());
            stop.sleep(REFRESH_EVERY.min(plan.heartbeat()));
        }
        health.stop();
    }

    pub fn outlook(&self) -> Arc<Outlook> {
        Arc::clone(&lock(&self.outlook))
    }

    pub fn change(&self, change: impl FnOnce(&mut Outlook)) {
        change(Arc::make_mut(&mut lock(&self.outlook)));
    }

    /// Whether the cluster has answered lately.
    pub fn is_fresh(&self) -> bool {
        lock(&self.outlook).is_fresh(now())
    }

    pub fn note_counters(&self, offsets: &[Committed]) {
        let (mut counted, outlook, deployment) = (lock(&self.counted), self.outlook(), self.deployment);
        for Committed { topic, partition, offset, .. } in offsets {
            let Some(id) = deployment.plan.partition(topic, *partition) else { continue };
            let gauges = || Gauges::new(&[deployment.topic_label(topic), &partition.to_string()]);
            let (known, gauges) = counted.entry(id).or_insert_with(|| (0, gauges()));
            gauges.own(&deployment.metrics.partition_watermark);
            *known = *offset;
        }
        for (id, (offset, gauges)) in counted.iter_mut() {
            if let Some(end) = outlook.input_end(id.topic, id.index) {
                gauges.set(&deployment.metrics.consumer_lag, (end - *offset).max(0) as f64);
            }
        }
    }

    /// An offset that does not fit is for its list's ranker to refuse, and must not stop the other lists.
    pub fn note_rankers(&self, offsets: &[Committed]) {
        for committed in offsets {
            if let Some(id) = self.deployment.ranker_of(&committed.topic, committed.partition)
                && let Ok(checkpoint) = self.deployment.ranker_checkpoint(id.list, committed)
            {
                self.change(|outlook| outlook.note_commit(id, committed.offset, checkpoint));
            }
        }
    }

    fn refresh(&self) -> Result<()> {
        let (deployment, plan, observer) = (self.deployment, self.deployment.plan, &self.cluster.observer);
        // The counters start on this, so it comes before the ends that make the outlook fresh.
        self.note_rankers(&observer.committed_in(deployment.partials())?);

        let asked_at = now();
        let ends = plan.inputs.iter().map(|topic| observer.offsets(topic, StartFrom::Latest));
        let ends = ends.collect::<Result<_>>()?;
        let ids = plan.inputs.iter().map(|topic| self.cluster.topic_id(topic)).collect::<Result<_>>()?;
        self.change(|outlook| {
            (outlook.asked_at, outlook.input_ends, outlook.input_ids) = (Some(asked_at), ends, ids);
            outlook.unwritable_until.retain(|_, until| asked_at < *until);
        });

        let journals =
            deployment.rankers().map(|id| (plan.lists[id.list].topics.snapshots.as_str(), id.index));
        let ends = observer.ends_where_known(deployment.partials().chain(journals))?;
        self.change(|outlook| {
            for (index, ranker) in outlook.rankers.iter_mut().flatten().enumerate() {
                (ranker.partials_end, ranker.journal_end) = (ends[index], ends[index + ends.len() / 2]);
            }
        });
        Ok(())
    }
}
