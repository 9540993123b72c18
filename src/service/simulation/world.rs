//! One schedule: sessions take turns at random, and faults strike between and within their steps.

use std::cell::RefCell;
use std::iter::zip;
use std::sync::{Arc, LazyLock};

use anyhow::{Result, ensure};
use fastrand::Rng;

use super::audit::Audit;
use super::cluster::{self, Cluster, Log, Place};
use super::pick;
use super::scenario::{Arrival, CLOCK_START, Kind, Scenario, record};
use crate::decode::KafkaRecord;
use crate::engine::{Span, Timestamp};
use crate::mark::mark;
use crate::service::*;
use crate::telemetry::Metrics;

/// Far more than it takes to finish once the faults have ended, unless the sessions wait for each other.
const CALM_STEPS: usize = 30_000;

/// Kafka, and what watches and disturbs the commits to it.
struct Broker<'a> {
    scenario: &'a Scenario,
    cluster: Cluster,
    audit: Audit,
    rng: Rng,
    /// Two in so many commits fail, one before it takes effect and one after.
    odds: Option<usize>,
}

/// A lease in the hands of an instance, which is a zombie once the lease has moved on. Like the real outlet, it
/// holds one transaction in flight.
struct Worker<'w, 'a> {
    broker: &'w RefCell<Broker<'a>>,
    deployment: &'a Deployment<'a>,
    ranker: Option<RankerId>,
    /// What it may commit offsets of, and under which grant.
    lease: Vec<(Place, u64)>,
    /// When its session began.
    began: Timestamp,
    pending: Option<Transaction<'a>>,
    session: Option<Session<'a>>,
}

enum Session<'a> {
    Counter(Box<CounterSession<'a>>),
    Ranker(Box<RankerSession<'a>>),
}

/// The session, if it goes on.
type Turn<'a> = Result<Option<Session<'a>>>;
/// Each record's offset and value, and the log's end if they reach it.
type Fetched = (Vec<(i64, Vec<u8>)>, Option<i64>);

impl<'a> Outlet<'a> for Worker<'_, 'a> {
    fn is_free(&mut self) -> Result<bool> {
        if self.broker.borrow_mut().rng.u8(..4) > 0 {
            self.wait()?;
        }
        Ok(self.pending.is_none())
    }

    fn submit(&mut self, transaction: Transaction<'a>) -> Result<()> {
        self.wait().map(|()| self.pending = Some(transaction))
    }
}

impl<'a> Worker<'_, 'a> {
    fn is_zombie(&self) -> bool {
        self.lease.iter().any(|(place, grant)| self.broker.borrow().cluster[place].grants != *grant)
    }

    fn wait(&mut self) -> Result<()> {
        let (Some(transaction), is_zombie) = (self.pending.take(), self.is_zombie()) else { return Ok(()) };
        let Broker { scenario, cluster, audit, rng, odds } = &mut *self.broker.borrow_mut();
        let fate = odds.map_or(usize::MAX, |odds| rng.usize(..odds));
        let commits = fate != 0 && !is_zombie;
        match fate {
            0 => mark!("a commit fails"),
            _ if is_zombie => mark!("a zombie is fenced"),
            1 => mark!("the answer to a commit is lost"),
            _ => {}
        }
        if commits {
            audit.check(scenario, (self.deployment, self.began), &transaction, cluster);
        }
        cluster::write(cluster, &transaction, commits);
        ensure!(commits && fate != 1, "the commit failed, or its answer was lost");
        Ok(())
    }

    fn crash(&mut self) {
        // What was in flight commits or not, before the successor reads the offsets.
        let _ = self.wait();
        self.session = None;
    }

    fn work(&mut self, outlook: &Arc<Outlook>, now: Timestamp, rng: &mut Rng) -> Turn<'a> {
        let Some(mut session) = self.session.take() else { return self.resume(outlook, now, rng) };
        let is_stopped = rng.u8(..100) == 0;
        match &mut session {
            Session::Counter(counter) => {
                self.count(counter, now, rng)?;
                counter.tick(outlook.clone(), now, self)?;
                if counter.paused_partitions() > 0 {
                    mark!("a partition is paused");
                }
                if is_stopped || counter.is_outdated(outlook) {
                    return counter.finish(now, self).map(|()| None);
                }
            }
            Session::Ranker(ranker) => {
                let partials = self.lease[0].0.clone();
                let (records, end) = self.fetch(&partials, ranker.position, rng.usize(1..40))?;
                records.iter().try_for_each(|(offset, record)| ranker.take(*offset, record, self))?;
                end.into_iter().for_each(|end| ranker.move_to(end));
                ranker.ranker.check_invariants();
                if let Some(fallback) = ranker.tick(outlook, now, self)? {
                    self.wait()?;
                    mark!("the logs are trimmed");
                    let cluster = &mut self.broker.borrow_mut().cluster;
                    cluster.get_mut(&journal_of(&partials)).unwrap().delete_before(fallback.offset);
                    cluster.get_mut(&partials).unwrap().delete_before(fallback.partials_offset);
                }
                if is_stopped {
                    return ranker.finish(now, self).map(|()| None);
                }
            }
        }
        Ok(Some(session))
    }

    fn resume(&mut self, outlook: &Arc<Outlook>, now: Timestamp, rng: &mut Rng) -> Turn<'a> {
        self.began = now;
        let (deployment, broker) = (self.deployment, self.broker.borrow());
        let (logs, places) = (&broker.cluster, self.lease.iter().map(|(place, _)| place));
        let mut committed = Vec::from_iter(places.clone().filter_map(|place| logs[place].committed.clone()));
        if let Some(id) = self.ranker {
            let (journal, at) = (&logs[&journal_of(&self.lease[0].0)], committed.pop());
            if journal.is_newest_snapshot_spoilt() {
                mark!("a ranker resumes with its newest snapshot damaged");
            }
            match at.as_ref().map(|at| deployment.ranker_checkpoint(id.list, at).unwrap().sent) {
                None if !journal.records.is_empty() => mark!("a ranker resumes after its offset has expired"),
                Some(Some(_)) => mark!("a ranker resumes within a partial"),
                _ => {}
            }
            let mut session = RankerSession::resume(deployment, id, at, rng.u32(1..), logs, now)?;
            session.ranker.disguise(rng);
            return Ok(Some(Session::Ranker(Box::new(session))));
        }
        let lists = deployment.layouts.len();
        let needed = if broker.scenario.kind == Kind::Backlog { lists } else { 1 };
        if (0..lists).filter_map(|list| outlook.checkpoint(list)).count() < needed {
            return Ok(None);
        }
        let leased = Vec::from_iter(places.map(|(topic, index)| (&**topic, *index)));
        let mut session =
            CounterSession::resume(deployment, &leased, &committed, outlook.clone(), logs, now)?;
        drop(broker);
        session.positions(2).for_each(|_| mark!("lists catch up from two places"));
        session.announce(rng.bool(), now, self)?;
        Ok(Some(Session::Counter(Box::new(session))))
    }

    /// Some records of one cursor in one partition. Some partitions are read far more often than others.
    fn count(&mut self, counter: &mut CounterSession<'a>, now: Timestamp, rng: &mut Rng) -> Result<()> {
        let cursor =
            rng.choice(Vec::from_iter((0..3).filter(|&it| counter.positions(it).count() > 0))).unwrap();
        let choices = Vec::from_iter(counter.positions(cursor));
        let (place, _, _, position) = choices[rng.usize(..choices.len()).min(rng.usize(..choices.len()))];
        let input @ (topic, _) = &self.lease[place].0.clone();
        let at_most = rng.usize(1..=self.broker.borrow().scenario.arrivals.len() / 8);
        let (records, end) = self.fetch(input, position, at_most)?;
        for &(offset, ref value) in &records {
            if !counter.is_reading(cursor, place) {
                return Ok(());
            }
            let kafka = KafkaRecord { topic, timestamp: None, schema_id: &|| None };
            let record = InputRecord { place, offset, value, kafka, arrival: now };
            assert!(counter.take(cursor, &record, now, self)?.is_ok());
        }
        end.into_iter().for_each(|end| counter.reach_end(cursor, place, end));
        Ok(())
    }

    fn fetch(&self, place: &Place, offset: i64, at_most: usize) -> Result<Fetched> {
        let Log { retained, records, .. } = &self.broker.borrow().cluster[place];
        ensure!((retained.start..=retained.end).contains(&offset), "offset out of range");
        let records = Vec::from_iter(records.range(offset..).take(at_most).map(|(&at, it)| (at, it.clone())));
        let end = (records.len() < at_most).then_some(retained.end);
        Ok((records, end))
    }
}

struct World<'w, 'a> {
    scenario: &'a Scenario,
    deployments: &'a [Deployment<'a>; 2],
    broker: &'w RefCell<Broker<'a>>,
    /// What each plan's instances last heard.
    outlooks: [Arc<Outlook>; 2],
    /// Each with the plan that its instance runs.
    workers: Vec<(usize, Worker<'w, 'a>)>,
    unsent: std::slice::Iter<'a, (Place, Arrival)>,
    now: Timestamp,
    rng: Rng,
}

pub fn simulate(scenario: &Scenario, mut rng: Rng) {
    static METRICS: LazyLock<Metrics> = LazyLock::new(Metrics::default);
    let (transaction_records, chunk_bytes) = (pick(&mut rng, [3, 20, 1000]), pick(&mut rng, [150, 100_000]));
    let deployments = &[0, 1].map(|index| (index, &scenario.plans[index])).map(|(index, plan)| Deployment {
        plan,
        layouts: plan.lists.iter().map(|list| ListLayout::new(list, list.rankers, 1, 0)).collect(),
        visitor_key: [0; 16],
        // The lists that begin under the second plan are added ones.
        is_new: index == 0,
        counters_origin: None,
        sizes: Sizes { transaction_records, chunk_bytes },
        metrics: &METRICS,
    });
    let internal = logs_of(&deployments[1]).flat_map(|(_, partials)| [journal_of(&partials), partials]);
    let cluster = internal.chain(scenario.inputs.clone()).map(|place| (place, Log::default())).collect();
    let odds = Some(pick(&mut rng, [15, 60]));
    let broker = &RefCell::new(Broker { scenario, cluster, audit: Audit::default(), rng: rng.fork(), odds });
    let ((outlooks, workers), unsent) = (Default::default(), scenario.arrivals.iter());
    World { scenario, deployments, broker, outlooks, workers, unsent, now: CLOCK_START, rng }.run();
    broker.borrow().audit.check_end(scenario, &broker.borrow().cluster);
}

/// Each ranker's log of partials.
fn logs_of<'d>(deployment: &'d Deployment<'_>) -> impl Iterator<Item = (RankerId, Place)> + 'd {
    deployment.rankers().map(|id| (id, (deployment.plan.lists[id.list].topics.partials.clone(), id.index)))
}

fn journal_of((partials, index): &Place) -> Place {
    (partials.replace(".partials", ".snapshots"), *index)
}

impl World<'_, '_> {
    fn run(&mut self) {
        let (scenario, is_backlog) = (self.scenario, self.scenario.kind == Kind::Backlog);
        let mut is_damage_due = false;
        self.produce(if is_backlog { usize::MAX } else { 0 });
        self.restart_all(Some(0));
        for _ in 0..self.rng.usize(60..if is_backlog { 1500 } else { 260 }) {
            match self.rng.u8(..160) {
                0..16 => self.produce(12),
                16..20 => self.rebalance(None),
                20..23 => _ = self.rng.choice(&mut self.workers).map(|(_, worker)| worker.crash()),
                23..25 => is_damage_due = true,
                // Leads expire with the offsets, and a list that catches up takes on the others' pace.
                25 if !is_backlog => self.expire_offsets(),
                26 if !is_backlog => self.reset_list(),
                _ => self.step(),
            }
            is_damage_due = is_damage_due && !self.damage_snapshot();
        }
        self.broker.borrow_mut().odds = None;
        self.produce(usize::MAX);
        self.rebalance(Some(1));
        // A list may begin at the end, while unreadable records before it are still to be reported.
        self.calm_until_committed(&scenario.inputs, |audit, place, end| {
            let lists = &audit.lists[..scenario.lists.len()];
            lists.iter().all(|it| it.counted.get(place).is_some_and(|it| it.end == end))
        });
        let logs = Vec::from_iter(logs_of(&self.deployments[1]).map(|(_, place)| place));
        self.calm_until_committed(&logs, |_, _, _| true);
    }

    /// Up to where the logs end now. `is_done` is a further condition on each and its end.
    fn calm_until_committed(&mut self, logs: &[Place], is_done: impl Fn(&Audit, &Place, i64) -> bool) {
        let ends = Vec::from_iter(logs.iter().map(|place| self.broker.borrow().cluster[place].retained.end));
        let is_done = (0..CALM_STEPS).any(|_| {
            self.step();
            let Broker { cluster, audit, .. } = &*self.broker.borrow();
            let committed = |place| cluster[place].committed.as_ref().map(|at| at.offset);
            zip(logs, &ends).all(|(place, &end)| committed(place) >= Some(end) && is_done(audit, place, end))
        });
        assert!(is_done, "{logs:?} were never read to their ends");
    }

    fn produce(&mut self, at_most: usize) {
        let cluster = &mut self.broker.borrow_mut().cluster;
        for (place, arrival) in self.unsent.by_ref().take(at_most) {
            let log = cluster.get_mut(place).unwrap();
            // They run ahead of the clock, so that a list's start often falls among them.
            let before = log.arrivals.values().last().map_or(self.now, |(_, time)| self.now.max(*time));
            log.arrivals.insert(log.retained.end, (arrival.clone(), before + Span(self.rng.i64(0..30))));
            log.append(Some(record(arrival).as_bytes()));
            log.retained.end += i64::from(self.rng.u8(..8) == 0);
        }
    }

    /// Gives everything to instances of one plan, or some of it to instances of either, as in a rolling
    /// restart. Those who lose a lease do not hear of it.
    fn rebalance(&mut self, only: Option<usize>) {
        let (first, second): (Vec<_>, _) =
            self.scenario.inputs.iter().cloned().partition(|_| self.rng.bool());
        for (plan, mut places) in [(only.unwrap_or(0), first), (only.unwrap_or(1), second)] {
            places.retain(|(topic, _)| self.scenario.plans[plan].inputs.contains(topic));
            self.hire(plan, None, places);
        }
        let plan = only.unwrap_or_else(|| self.rng.usize(..2));
        for (id, place) in logs_of(&self.deployments[plan]) {
            let is_moved = only.is_some() || self.rng.bool();
            self.hire(plan, Some(id), Vec::from_iter(is_moved.then_some(place)));
        }
    }

    fn hire(&mut self, plan: usize, ranker: Option<RankerId>, places: Vec<Place>) {
        let (broker, deployment) = (self.broker, &self.deployments[plan]);
        places.iter().for_each(|place| broker.borrow_mut().cluster.get_mut(place).unwrap().grants += 1);
        let lease = places.iter().map(|it| (it.clone(), broker.borrow().cluster[it].grants)).collect();
        let worker =
            Worker { broker, deployment, ranker, lease, began: self.now, pending: None, session: None };
        self.workers.extend((!worker.lease.is_empty()).then_some((plan, worker)));
    }

    fn restart_all(&mut self, only: Option<usize>) {
        self.workers.clear();
        let blank = |it: &Deployment<'_>| Arc::new(Outlook::new(it.layouts.iter().map(|it| it.rankers)));
        self.outlooks = self.deployments.each_ref().map(blank);
        self.rebalance(only);
    }

    fn expire_offsets(&mut self) {
        let (counters, rankers) = pick(&mut self.rng, [(true, true), (true, false), (false, true)]);
        self.broker.borrow_mut().audit.offsets_expired |= counters;
        for ((topic, _), log) in &mut self.broker.borrow_mut().cluster {
            log.committed.take_if(|_| if topic.ends_with(".partials") { rankers } else { counters });
        }
        self.restart_all(None);
    }

    /// As `reset --list` does it. The counters' checkpoints keep the list's old positions.
    fn reset_list(&mut self) {
        self.restart_all(None);
        let (list, may_delete_topics) = (self.rng.usize(..self.scenario.lists.len()), self.rng.bool());
        let Broker { cluster, audit, .. } = &mut *self.broker.borrow_mut();
        let ListTopics { partials, snapshots, .. } = &self.scenario.plans[1].lists[list].topics;
        for (_, log) in cluster.iter_mut().filter(|((topic, _), _)| topic == partials || topic == snapshots) {
            let end = if may_delete_topics { 0 } else { log.retained.end };
            *log = Log { retained: end..end, grants: log.grants, ..Log::default() };
        }
        // Its late records will come again, under the same keys.
        (audit.lists[list], audit.late_keys) = Default::default();
    }

    /// Returns whether there was one to damage. Its ranker then crashes, so that it needs the snapshot.
    fn damage_snapshot(&mut self) -> bool {
        let mut logs = Vec::from_iter(logs_of(&self.deployments[1]));
        self.rng.shuffle(&mut logs);
        let damaged = logs.into_iter().find(|(_, partials)| {
            let cluster = &mut self.broker.borrow_mut().cluster;
            let start = cluster[partials].retained.start;
            cluster::spoil_newest_snapshot(cluster, &journal_of(partials), start)
        });
        let Some((_, log)) = damaged else { return false };
        self.workers.iter_mut().filter(|(_, it)| it.lease[0].0 == log).for_each(|(_, worker)| worker.crash());
        true
    }

    fn step(&mut self) {
        self.now = self.now + Span(self.rng.i64(0..60));
        if self.rng.u8(..5) == 0 || self.workers.is_empty() {
            return self.refresh_outlook();
        }
        let (plan, mut worker) = self.workers.swap_remove(self.rng.usize(..self.workers.len()));
        let is_zombie = worker.is_zombie();
        if is_zombie && worker.session.is_none() {
            return;
        }
        match worker.work(&self.outlooks[plan], self.now, &mut self.rng) {
            Ok(Some(session)) => worker.session = Some(session),
            // A zombie may find its log trimmed or its list reset, but it cannot commit anything.
            Err(error) if error.is::<Refusal>() && !is_zombie => panic!("{error}"),
            Ok(None) | Err(_) => worker.crash(),
        }
        self.workers.push((plan, worker));
    }

    fn refresh_outlook(&mut self) {
        let (plan, cluster) = (self.rng.usize(..2), &self.broker.borrow().cluster);
        let (deployment, mut outlook) = (&self.deployments[plan], Outlook::clone(&self.outlooks[plan]));
        let ends = |topic: &str| cluster.retained(topic).unwrap().iter().map(|kept| kept.end).collect();
        outlook.asked_at = Some(self.now);
        outlook.input_ends =
            deployment.plan.inputs.iter().map(|topic| (topic.clone(), ends(topic))).collect();
        for (id, log) in logs_of(deployment) {
            outlook.rankers[id.list][id.index as usize].journal_end =
                Some(cluster[&journal_of(&log)].retained.end);
            if let Some(at) = &cluster[&log].committed {
                outlook.note_commit(id, at.offset, deployment.ranker_checkpoint(id.list, at).unwrap());
            }
        }
        self.outlooks[plan] = Arc::new(outlook);
    }
}
