//! Keeps the outlook: where the topics end, and how far the rankers have come.
//!
//! A consumer's own idea of the end goes stale when it cannot fetch, and stops at the first open
//! transaction. Idleness and `--until-caught-up` need the high watermark, fresh from the broker.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;

use super::admin::Cluster;
use super::service::Service;
use crate::clock::now;
use crate::engine::Timestamp;
use crate::service::{Committed, Deployment, ListWatch, Outlook, StartFrom};
use crate::sync::lock;
use crate::telemetry::{Gauges, Pulse, Throttle};

const REFRESH_EVERY: Duration = Duration::from_millis(250);

pub struct Monitor<'a> {
    cluster: &'a Cluster<'a>,
    deployment: &'a Deployment<'a>,
    outlook: Mutex<Arc<Outlook>>,
    /// The partitions that this instance counts, each with its committed offset.
    pub counted: Mutex<BTreeMap<(String, u32), (i64, Gauges)>>,
    /// A counter of this process has committed, and so has told the rankers that the process is new.
    pub has_counted: AtomicBool,
}

impl<'a> Monitor<'a> {
    pub fn new(cluster: &'a Cluster<'a>, deployment: &'a Deployment<'a>) -> Self {
        let outlook = Outlook::new(deployment.layouts.iter().map(|layout| layout.rankers));
        let (counted, has_counted) = Default::default();
        Self { cluster, deployment, outlook: Mutex::new(Arc::new(outlook)), counted, has_counted }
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
            self.show_lag();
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

    /// An offset that does not fit is for its session to refuse, and must not stop the other lists.
    pub fn note_commit(&self, at @ Committed { topic, partition, offset, .. }: &Committed) {
        let deployment = self.deployment;
        if let Some(id) = deployment.ranker_of(topic, *partition) {
            let Ok(checkpoint) = deployment.ranker_checkpoint(id.list, at) else { return };
            return self.change(|outlook| outlook.note_commit(id, *offset, checkpoint));
        }
        self.has_counted.store(true, Ordering::Relaxed);
        let positions =
            deployment.positions(&self.outlook(), &deployment.counter_checkpoint(at).unwrap_or_default());
        let watermark = positions.iter().flatten().map(|position| position.counter.watermark).max();
        let mut counted = lock(&self.counted);
        let new = || (0, Gauges::new(&[deployment.topic_label(topic), &partition.to_string()]));
        let (known, gauges) = counted.entry((topic.clone(), *partition)).or_insert_with(new);
        *known = *offset;
        if let Some(watermark) = watermark.filter(|&it| it > Timestamp::BEFORE_ALL) {
            gauges.set(&deployment.metrics.partition_watermark, watermark.as_seconds());
        }
    }

    pub fn show_lag(&self) {
        let outlook = self.outlook();
        for ((topic, partition), (offset, gauges)) in lock(&self.counted).iter_mut() {
            if let Some(end) = outlook.input_end(topic, *partition) {
                gauges.set(&self.deployment.metrics.consumer_lag, (end - *offset).max(0) as f64);
            }
        }
    }

    fn refresh(&self) -> Result<()> {
        let (deployment, plan, observer) = (self.deployment, self.deployment.plan, &self.cluster.observer);
        // The counters start on this, so it comes before the ends that make the outlook fresh.
        observer.committed_in(&deployment.partials())?.iter().for_each(|at| self.note_commit(at));

        let asked_at = now();
        let ends = plan.inputs.iter().map(|it| Ok((it.clone(), observer.offsets(it, StartFrom::Latest)?)));
        let ends = ends.collect::<Result<_>>()?;
        let ids = plan.inputs.iter().map(|it| Ok((it.clone(), self.cluster.topic_id(it)?)));
        let ids = ids.collect::<Result<_>>()?;
        self.change(|outlook| {
            (outlook.asked_at, outlook.input_ends, outlook.input_ids) = (Some(asked_at), ends, ids);
            outlook.unwritable_until.retain(|_, until| asked_at < *until);
        });

        let journals =
            deployment.rankers().map(|id| (plan.lists[id.list].topics.snapshots.as_str(), id.index));
        let ends = observer.ends_where_known(&[deployment.partials(), journals.collect()].concat())?;
        self.change(|outlook| {
            for (index, ranker) in outlook.rankers.iter_mut().flatten().enumerate() {
                (ranker.partials_end, ranker.journal_end) = (ends[index], ends[index + ends.len() / 2]);
            }
        });
        Ok(())
    }
}
