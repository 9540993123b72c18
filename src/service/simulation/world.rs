//! One schedule: sessions take turns at random, and faults strike between and within their steps.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use anyhow::{Result, bail};
use fastrand::Rng;

use super::audit::Audit;
use super::cluster::{Cluster, Lease, Log, Place};
use super::scenario::{Arrival, CLOCK_START, Kind, Scenario};
use super::{damage, pick};
use crate::decode::KafkaRecord;
use crate::engine::{Span, Timestamp};
use crate::mark::mark;
use crate::service::deployment::Sizes;
use crate::service::{
    CounterSession, Deployment, InputRecord, ListLayout, Logs, Outlet, Outlook, PartitionId, RankerId,
    RankerSession, Refusal, Transaction,
};
use crate::telemetry::Metrics;

/// Far more than it takes to finish once the faults have ended, unless the sessions wait for each other.
const CALM_STEPS: usize = 30_000;

/// A record's offset and value.
type Fetched = (i64, Vec<u8>);

/// Kafka, and what watches and disturbs the commits to it.
struct Broker<'a> {
    cluster: Cluster,
    audit: Audit<'a>,
    rng: Rng,
    /// Two in so many commits fail, one before it takes effect and one after.
    odds: Option<usize>,
}

/// Holds one transaction in flight, as the real one does.
struct SimulatedOutlet<'w, 'a> {
    broker: &'w RefCell<Broker<'a>>,
    deployment: &'a Deployment<'a>,
    /// When its session began.
    began: Timestamp,
    lease: Lease,
    pending: Option<Transaction<'a>>,
}

impl SimulatedOutlet<'_, '_> {
    fn wait(&mut self) -> Result<()> {
        let Some(transaction) = self.pending.take() else { return Ok(()) };
        let Broker { cluster, audit, rng, odds } = &mut *self.broker.borrow_mut();
        let fate = odds.map_or(usize::MAX, |odds| rng.usize(..odds));
        let commits = fate != 0 && cluster.holds(&self.lease);
        if commits {
            audit.check(self.deployment, self.began, &transaction, cluster);
        }
        match (commits, fate) {
            (false, 0) => mark!("a commit fails"),
            (false, _) => mark!("a zombie is fenced"),
            (true, 1) => mark!("the answer to a commit is lost"),
            (true, _) => {}
        }
        cluster.write(&transaction, commits);
        if !commits || fate == 1 {
            bail!("the commit failed, or its answer was lost");
        }
        Ok(())
    }
}

impl<'a> Outlet<'a> for SimulatedOutlet<'_, 'a> {
    fn is_free(&mut self) -> Result<bool> {
        if self.broker.borrow_mut().rng.u8(..4) > 0 {
            self.wait()?;
        }
        Ok(self.pending.is_none())
    }

    fn submit(&mut self, transaction: Transaction<'a>) -> Result<()> {
        self.wait()?;
        self.pending = Some(transaction);
        Ok(())
    }
}

enum Session<'a> {
    /// With each cursor's reader: where it is in each partition.
    Counter(Box<CounterSession<'a>>, Vec<BTreeMap<PartitionId, i64>>),
    Ranker(Box<RankerSession<'a>>, RankerId),
}

/// A lease in the hands of an instance, which is a zombie once the lease has moved on.
struct Worker<'w, 'a> {
    /// Which plan the instance runs.
    plan: usize,
    ranker: Option<RankerId>,
    outlet: SimulatedOutlet<'w, 'a>,
    session: Option<Session<'a>>,
}

impl Worker<'_, '_> {
    fn crash(&mut self) {
        // What was in flight commits or not, before the successor reads the offsets.
        let _ = self.outlet.wait();
        self.session = None;
    }
}

struct World<'w, 'a> {
    scenario: &'a Scenario,
    deployments: &'a [Deployment<'a>; 2],
    broker: &'w RefCell<Broker<'a>>,
    /// What each plan's instances last heard.
    outlooks: [Arc<Outlook>; 2],
    workers: Vec<Worker<'w, 'a>>,
    unsent: std::slice::Iter<'a, Arrival>,
    now: Timestamp,
    /// A snapshot is to be damaged as soon as one can be.
    is_damage_due: bool,
    rng: Rng,
}

pub fn simulate(scenario: &Scenario, rng: &mut Rng) {
    static METRICS: LazyLock<Metrics> = LazyLock::new(Metrics::default);
    let sizes =
        Sizes { transaction_records: pick(rng, [3, 20, 1000]), chunk_bytes: pick(rng, [150, 100_000]) };
    let deployments = [0, 1].map(|index| (index, &scenario.plans[index])).map(|(index, plan)| Deployment {
        plan,
        layouts: plan.lists.iter().map(|list| ListLayout::new(list, list.rankers, 1, 0)).collect(),
        visitor_key: [0; 16],
        // The lists that begin under the second plan are added ones.
        is_new: index == 0,
        counters_origin: None,
        sizes,
        metrics: &METRICS,
    });
    let (mut cluster, mut audit) = (Cluster::default(), Audit::new(scenario));
    let logs = |count: u32| (0..count).map(|_| Log::default()).collect();
    for (topic, &count) in scenario.plans[1].inputs.iter().zip(&scenario.partitions) {
        cluster.topics.insert(topic.clone(), logs(count));
        audit.input.extend((0..count).map(|partition| ((topic.clone(), partition), BTreeMap::new())));
    }
    for list in &scenario.plans[1].lists {
        cluster.topics.extend(
            [&list.topics.partials, &list.topics.snapshots].map(|topic| (topic.clone(), logs(list.rankers))),
        );
    }
    let broker = RefCell::new(Broker { cluster, audit, rng: rng.fork(), odds: Some(pick(rng, [15, 60])) });
    let mut world = World {
        scenario,
        deployments: &deployments,
        broker: &broker,
        outlooks: Default::default(),
        workers: Vec::new(),
        unsent: scenario.input.iter(),
        now: CLOCK_START,
        is_damage_due: false,
        rng: rng.fork(),
    };
    world.run();
    broker.borrow().audit.check_end();
}

impl<'w, 'a> World<'w, 'a> {
    fn run(&mut self) {
        let is_backlog = self.scenario.kind == Kind::Backlog;
        self.restart_all();
        self.produce(if is_backlog { usize::MAX } else { 0 });
        self.rebalance(Some(0));
        for _ in 0..self.rng.usize(60..if is_backlog { 1500 } else { 260 }) {
            match self.rng.u8(..160) {
                0..16 => self.produce(12),
                16..20 => self.rebalance(None),
                20..23 => self.crash_one(),
                23..25 => self.is_damage_due = true,
                // Leads expire with the offsets, and a list that catches up takes on the others' pace.
                25 if !is_backlog => self.expire_offsets(),
                26 if !is_backlog => self.reset_list(),
                _ => self.step(),
            }
            self.is_damage_due = self.is_damage_due && !self.damage_snapshot();
        }
        self.broker.borrow_mut().odds = None;
        self.produce(usize::MAX);
        self.rebalance(Some(1));
        self.calm_until("the counters", |Broker { cluster, audit, .. }| audit.has_counted_all(cluster));
        let logs = self.deployments[1].rankers().map(|id| self.log_of(1, id));
        let end =
            |place: Place| (self.broker.borrow_mut().cluster.log(&place.0, place.1).retained.end, place);
        let ends: Vec<_> = logs.map(end).collect();
        self.calm_until("the rankers", |Broker { cluster, .. }| {
            ends.iter().all(|(end, place)| cluster.offsets.get(place).is_some_and(|at| at.offset >= *end))
        });
    }

    fn calm_until(&mut self, who: &str, is_done: impl Fn(&Broker<'_>) -> bool) {
        let is_done = (0..CALM_STEPS).any(|_| {
            self.step();
            is_done(&self.broker.borrow())
        });
        assert!(is_done, "{who} never finished");
    }

    fn produce(&mut self, at_most: usize) {
        let Broker { cluster, audit, .. } = &mut *self.broker.borrow_mut();
        for arrival in self.unsent.by_ref().take(at_most) {
            let topic = &self.scenario.plans[1].inputs[arrival.topic];
            let log = cluster.log(topic, arrival.partition);
            audit
                .input
                .get_mut(&(topic.clone(), arrival.partition))
                .unwrap()
                .insert(log.retained.end, arrival);
            // They run ahead of the clock, so that a list's start often falls among them.
            let before = log.timestamps.last_key_value().map_or(self.now, |(_, &time)| time.max(self.now));
            log.timestamps.insert(log.retained.end, before + Span(self.rng.i64(0..30)));
            log.append(Some(arrival.record().as_bytes()));
            if self.rng.u8(..8) == 0 {
                log.append(None);
            }
        }
    }

    fn log_of(&self, plan: usize, id: RankerId) -> Place {
        (self.scenario.plans[plan].lists[id.list].topics.partials.clone(), id.index)
    }

    /// Gives everything to instances of one plan, or some of it to instances of either, as in a rolling
    /// restart. Those who lose a lease do not hear of it.
    fn rebalance(&mut self, only: Option<usize>) {
        let mut instances = [(only.unwrap_or(0), Vec::new()), (only.unwrap_or(1), Vec::new())];
        for (index, topic) in self.scenario.plans[1].inputs.iter().enumerate() {
            for partition in 0..self.scenario.partitions[index] {
                let (plan, places) = &mut instances[self.rng.usize(..2)];
                places.extend(
                    (index < self.scenario.plans[*plan].inputs.len()).then(|| (topic.clone(), partition)),
                );
            }
        }
        for (plan, places) in instances.into_iter().filter(|(_, places)| !places.is_empty()) {
            self.hire(plan, None, places);
        }
        let plan = only.unwrap_or_else(|| self.rng.usize(..2));
        for id in self.deployments[plan].rankers() {
            if only.is_some() || self.rng.bool() {
                self.hire(plan, Some(id), vec![self.log_of(plan, id)]);
            }
        }
    }

    fn hire(&mut self, plan: usize, ranker: Option<RankerId>, places: Vec<Place>) {
        let lease = self.broker.borrow_mut().cluster.grant(places);
        let deployment = &self.deployments[plan];
        let outlet =
            SimulatedOutlet { broker: self.broker, deployment, began: self.now, lease, pending: None };
        self.workers.push(Worker { plan, ranker, outlet, session: None });
    }

    fn crash_one(&mut self) {
        if !self.workers.is_empty() {
            let index = self.rng.usize(..self.workers.len());
            self.workers[index].crash();
        }
    }

    fn restart_all(&mut self) {
        self.workers.clear();
        let rankers = |plan: usize| self.deployments[plan].layouts.iter().map(|layout| layout.rankers);
        self.outlooks = [0, 1].map(|plan| Arc::new(Outlook::new(rankers(plan))));
    }

    fn expire_offsets(&mut self) {
        self.restart_all();
        let (counters, rankers) = pick(&mut self.rng, [(true, true), (true, false), (false, true)]);
        let mut broker = self.broker.borrow_mut();
        broker
            .cluster
            .offsets
            .retain(|(topic, _), _| !if topic.ends_with(".partials") { rankers } else { counters });
        broker.audit.offsets_expired |= counters;
        drop(broker);
        self.rebalance(None);
    }

    /// As `reset --list` does it. The counters' checkpoints keep the list's old positions.
    fn reset_list(&mut self) {
        self.restart_all();
        let list = self.rng.usize(..self.scenario.lists.len());
        let topics = &self.scenario.plans[1].lists[list].topics;
        let mut broker = self.broker.borrow_mut();
        let may_delete_topics = self.rng.bool();
        for topic in [&topics.partials, &topics.snapshots] {
            for log in broker.cluster.topics.get_mut(topic).unwrap() {
                if may_delete_topics { *log = Log::default() } else { log.delete_before(log.retained.end) }
            }
        }
        broker.cluster.offsets.retain(|(topic, _), _| *topic != topics.partials);
        broker.audit.reset(list);
        drop(broker);
        self.rebalance(None);
    }

    /// Returns whether there was one to damage. Its ranker then crashes, so that it needs the snapshot.
    fn damage_snapshot(&mut self) -> bool {
        let mut rankers = Vec::from_iter(self.deployments[1].rankers());
        self.rng.shuffle(&mut rankers);
        let damaged = rankers.into_iter().find(|id| {
            let (topics, cluster) =
                (&self.scenario.plans[1].lists[id.list].topics, &mut self.broker.borrow_mut().cluster);
            let partials_start = cluster.log(&topics.partials, id.index).retained.start;
            damage::spoil_newest_snapshot(cluster.log(&topics.snapshots, id.index), partials_start)
        });
        let Some(log) = damaged.map(|id| self.log_of(1, id)) else { return false };
        self.workers.iter_mut().filter(|worker| worker.outlet.lease[0].0 == log).for_each(Worker::crash);
        true
    }

    fn step(&mut self) {
        self.now = self.now + Span(self.rng.i64(0..60));
        if self.rng.u8(..5) == 0 || self.workers.is_empty() {
            return self.refresh_outlook();
        }
        let mut worker = self.workers.swap_remove(self.rng.usize(..self.workers.len()));
        let is_zombie = !self.broker.borrow().cluster.holds(&worker.outlet.lease);
        let outcome = match worker.session.take() {
            None if is_zombie => return,
            None => self.resume(&mut worker),
            Some(session) => self.work(session, worker.plan, &mut worker.outlet),
        };
        worker.session = outcome.unwrap_or_else(|error| {
            // A zombie may find its log trimmed or its list reset, but it cannot commit anything.
            assert!(!error.is::<Refusal>() || is_zombie, "{error}");
            None
        });
        if worker.session.is_none() {
            worker.crash();
        }
        self.workers.push(worker);
    }

    fn refresh_outlook(&mut self) {
        let (plan, cluster) = (self.rng.usize(..2), &self.broker.borrow().cluster);
        let (deployment, mut outlook) = (&self.deployments[plan], Outlook::clone(&self.outlooks[plan]));
        let ends = |topic| cluster.topics[topic].iter().map(|log: &Log| log.retained.end).collect::<Vec<_>>();
        (outlook.asked_at, outlook.input_ends) =
            (Some(self.now), deployment.plan.inputs.iter().map(ends).collect());
        for id in deployment.rankers() {
            let journal = &deployment.plan.lists[id.list].topics.snapshots;
            outlook.rankers[id.list][id.index as usize].journal_end = Some(ends(journal)[id.index as usize]);
            if let Some(committed) = cluster.offsets.get(&self.log_of(plan, id)) {
                let checkpoint = deployment.ranker_checkpoint(id.list, committed).unwrap();
                outlook.note_commit(id, committed.offset, checkpoint);
            }
        }
        self.outlooks[plan] = Arc::new(outlook);
    }

    fn resume(&mut self, worker: &mut Worker<'w, 'a>) -> Result<Option<Session<'a>>> {
        let (deployment, outlook) = (&self.deployments[worker.plan], &self.outlooks[worker.plan]);
        worker.outlet.began = self.now;
        let broker = self.broker.borrow();
        let (logs, mut committed): (&dyn Logs, _) =
            (&broker.cluster, broker.cluster.committed(&worker.outlet.lease));
        if let Some(id) = worker.ranker {
            let journal =
                &broker.cluster.topics[&deployment.plan.lists[id.list].topics.snapshots][id.index as usize];
            if damage::is_newest_snapshot_spoilt(journal) {
                mark!("a ranker resumes with its newest snapshot damaged");
            }
            if committed.is_empty() && !journal.records.is_empty() {
                mark!("a ranker resumes after its offset has expired");
            }
            if committed
                .first()
                .is_some_and(|at| deployment.ranker_checkpoint(id.list, at).unwrap().sent.is_some())
            {
                mark!("a ranker resumes within a partial");
            }
            let mut session =
                RankerSession::resume(deployment, id, committed.pop(), self.rng.u32(1..), logs, self.now)?;
            session.ranker_mut().disguise(&mut self.rng);
            return Ok(Some(Session::Ranker(Box::new(session), id)));
        }
        let lists = deployment.layouts.len();
        let needed = if self.scenario.kind == Kind::Backlog { lists } else { 1 };
        if (0..lists).filter_map(|list| outlook.checkpoint(list)).count() < needed {
            return Ok(None);
        }
        let id = |((topic, index), _): &(Place, u64)| PartitionId {
            topic: deployment.plan.inputs.iter().position(|input| input == topic).unwrap(),
            index: *index,
        };
        let leased: Vec<_> = worker.outlet.lease.iter().map(id).collect();
        let mut session =
            CounterSession::resume(deployment, &leased, &committed, Arc::clone(outlook), logs, self.now)?;
        drop(broker);
        let readers = (0..).map(|cursor| session.positions(cursor).collect::<BTreeMap<_, _>>());
        let readers: Vec<_> = readers.take_while(|reader| !reader.is_empty()).collect();
        if readers.len() > 2 {
            mark!("lists catch up from two places");
        }
        session.announce(self.rng.bool(), self.now, &mut worker.outlet)?;
        Ok(Some(Session::Counter(Box::new(session), readers)))
    }

    /// Up to `at_most` records from `offset` on, and the log's end if they reach it.
    fn fetch(
        &self,
        (topic, partition): (&str, u32),
        offset: i64,
        at_most: usize,
    ) -> Result<(Vec<Fetched>, Option<i64>)> {
        let log = &self.broker.borrow().cluster.topics[topic][partition as usize];
        if !(log.retained.start..=log.retained.end).contains(&offset) {
            bail!("offset out of range");
        }
        let records: Vec<_> =
            log.records.range(offset..).take(at_most).map(|(&at, record)| (at, record.clone())).collect();
        let end = (records.len() < at_most).then_some(log.retained.end);
        Ok((records, end))
    }

    fn work(
        &mut self,
        mut session: Session<'a>,
        plan: usize,
        outlet: &mut SimulatedOutlet<'w, 'a>,
    ) -> Result<Option<Session<'a>>> {
        let (outlook, now, is_stopped) =
            (Arc::clone(&self.outlooks[plan]), self.now, self.rng.u8(..100) == 0);
        let plan = &self.scenario.plans[plan];
        match &mut session {
            Session::Counter(counter, readers) => {
                for (cursor, reader) in readers.iter_mut().enumerate() {
                    reader.retain(|&id, _| counter.positions(cursor).any(|(read, _)| read == id));
                }
                let cursor = self.rng.usize(..readers.len());
                // Some partitions are read far more often than others.
                let choices = ..readers[cursor].len().max(1);
                let chosen = self.rng.usize(choices).min(self.rng.usize(choices));
                if let Some((&partition, position)) = readers[cursor].iter_mut().nth(chosen) {
                    let (topic, at_most) =
                        (&plan.inputs[partition.topic], self.rng.usize(1..=self.scenario.input.len() / 8));
                    let (records, end) = self.fetch((topic, partition.index), *position, at_most)?;
                    for &(offset, ref value) in &records {
                        if !counter.is_reading(cursor, partition) {
                            break;
                        }
                        let kafka = KafkaRecord { topic, timestamp: None, header: &|_| None };
                        let record = InputRecord { partition, offset, value, kafka, arrival: now };
                        assert!(counter.take(cursor, &record, now, outlet)?.is_ok());
                        *position = offset + 1;
                    }
                    if let Some(end) = end.filter(|_| counter.is_reading(cursor, partition)) {
                        counter.reach_end(cursor, partition, end);
                    }
                }
                counter.tick(outlook, now, outlet)?;
                if counter.paused_partitions() > 0 {
                    mark!("a partition is paused");
                }
                if is_stopped || counter.is_outdated() {
                    return counter.finish(now, outlet).map(|()| None);
                }
            }
            Session::Ranker(ranker, id) => {
                let (topics, at_most) = (&plan.lists[id.list].topics, self.rng.usize(1..40));
                let (records, end) = self.fetch((&topics.partials, id.index), ranker.position(), at_most)?;
                records.iter().try_for_each(|(offset, record)| ranker.take(*offset, record, outlet))?;
                end.into_iter().for_each(|end| ranker.move_to(end));
                ranker.ranker().check_invariants();
                if let Some(fallback) = ranker.tick(&outlook, now, outlet)? {
                    outlet.wait()?;
                    mark!("the logs are trimmed");
                    let cluster = &mut self.broker.borrow_mut().cluster;
                    cluster.log(&topics.partials, id.index).delete_before(fallback.partials_offset);
                    cluster.log(&topics.snapshots, id.index).delete_before(fallback.offset);
                }
                if is_stopped {
                    return ranker.finish(now, outlet).map(|()| None);
                }
            }
        }
        Ok(Some(session))
    }
}
