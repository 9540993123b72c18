//! Instances under load, and the faults that strike them.

#[path = "verdict.rs"]
mod verdict;

use std::collections::BTreeMap;
use std::thread;
use std::time::{Duration, Instant};

use crate::support::{
    Cluster, Instance, Job, List, Load, Results, Traffic, lists_flag, wait_for, wait_until,
};

/// Of each of the two input topics.
const PARTITIONS: i32 = 3;
/// Shorter than the default, so that more faults fit in a run.
const SESSION_TIMEOUT: Duration = Duration::from_secs(4);
const LONG_OUTAGE: Duration = Duration::from_secs(70);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// `kill -9`, and a new instance in its place.
    KillRanker,
    KillAny,
    KillAll,
    /// SIGSTOP past the session timeout, until the others have taken over. Then it wakes as a zombie.
    FreezeRanker,
    FreezeAny,
    /// Instances start, or get SIGTERM, all at once.
    ScaleTo(usize),
    RollingRestart,
    /// `kill -9` of the broker that leads a partition which the service depends on.
    KillLeader,
    /// Each in turn, so also the one that a client takes for the controller or a coordinator.
    KillEachBroker,
    RestartBroker,
    /// `kill -9` of every broker, for longer than all the timeouts of sessions and transactions.
    LongOutage,
}

pub struct Rig {
    instances: Vec<Instance>,
    load: Load,
    job: Job,
    cluster: Cluster,
    random: fastrand::Rng,
    injected: BTreeMap<Fault, usize>,
    started: Instant,
}

impl Rig {
    /// Starts with one instance.
    pub fn start(brokers: usize, seed: u64) -> Self {
        println!("seed {seed}");
        let cluster = Cluster::start(brokers);
        let timeout = SESSION_TIMEOUT.as_millis();
        let job = Job::new(&cluster, "disturbed", PARTITIONS)
            .with_second_input(PARTITIONS)
            .with(Traffic::WINDOWS)
            .with(List::DEDUPE)
            .with(&lists_flag(&verdict::all_lists()))
            .with("--threads 2 --snapshot-every 3s --commit-every 250ms -X heartbeat.interval.ms=500")
            .with(&format!("-X session.timeout.ms={timeout}"));
        let traffic = Traffic::new(seed, PARTITIONS).with_second_topic(PARTITIONS);
        let load = Load::start(&job, traffic.over_sites(3).with_unique_urls(0.15).with_copies(0.05));
        let (instances, random) = (vec![job.start()], fastrand::Rng::with_seed(seed));
        let mut rig = Self {
            instances,
            load,
            job,
            cluster,
            random,
            injected: BTreeMap::new(),
            started: Instant::now(),
        };
        rig.wait_for_fresh_results();
        rig
    }

    pub fn random_fault(&mut self) -> Fault {
        if self.instances.len() == 1 && self.random.u32(..3) > 0 {
            return Fault::ScaleTo(3);
        }
        match self.random.u32(..100) {
            0..22 => Fault::KillRanker,
            22..40 => Fault::KillAny,
            40..45 => Fault::KillAll,
            45..58 => Fault::FreezeRanker,
            58..68 => Fault::FreezeAny,
            68..78 => Fault::ScaleTo(if self.instances.len() == 1 { 3 } else { 1 }),
            78..84 => Fault::RollingRestart,
            84..93 => Fault::KillLeader,
            93..97 => Fault::LongOutage,
            _ => Fault::RestartBroker,
        }
    }

    /// Strikes, and waits until results flow again.
    pub fn inject(&mut self, fault: Fault) {
        *self.injected.entry(fault).or_default() += 1;
        let number: usize = self.injected.values().sum();
        println!("{:>5.0?} fault {number}: {fault:?}", self.started.elapsed());
        // Out of step with the commit that ended the last wait.
        thread::sleep(Duration::from_millis(self.random.u64(..300)));
        let any = self.random.usize(..self.instances.len());
        match fault {
            Fault::KillRanker => {
                let ranker = self.ranker();
                self.kill(ranker);
            }
            Fault::KillAny => self.kill(any),
            Fault::KillAll => (0..self.instances.len()).for_each(|index| self.kill(index)),
            Fault::FreezeRanker => {
                let ranker = self.ranker();
                self.freeze(ranker);
            }
            Fault::FreezeAny => self.freeze(any),
            Fault::ScaleTo(count) => self.scale_to(count),
            Fault::RollingRestart => {
                for instance in &mut self.instances {
                    let mut old = std::mem::replace(instance, self.job.start());
                    instance.wait_until_ready();
                    old.stop();
                }
            }
            Fault::KillLeader => {
                let broker = self.some_leader();
                self.cluster.kill(broker);
                self.revive(broker);
            }
            Fault::KillEachBroker => {
                for broker in 0..self.cluster.size() {
                    self.cluster.kill(broker);
                    self.revive(broker);
                }
            }
            Fault::RestartBroker => {
                let broker = self.some_leader();
                self.cluster.stop(broker);
                self.revive(broker);
            }
            Fault::LongOutage => {
                self.instances.iter_mut().for_each(Instance::wait_until_ready);
                (0..self.cluster.size()).for_each(|broker| self.cluster.kill(broker));
                thread::sleep(LONG_OUTAGE);
                for instance in &mut self.instances {
                    assert_eq!(instance.get("/healthz").0, 200);
                    assert_eq!(instance.get("/api/v1/rankings/latest").0, 200);
                }
                self.cluster.revive_all();
            }
        }
        self.wait_for_fresh_results();
    }

    /// Compares the results with those of an undisturbed run and of the model.
    pub fn finish(mut self) {
        let views = self.load.finish();
        self.job.catch_up("");
        self.instances.iter_mut().for_each(Instance::stop);
        let undisturbed = self.job.twin("undisturbed");
        undisturbed.catch_up("");

        let results = Results::of(&self.job);
        verdict::assert_exact(&results, &Results::of(&undisturbed), &views);
        let evicted = verdict::assert_eviction_loses_nothing(&results, &views);
        println!(
            "After {:.0?} and the faults {:?}, {} views gave {} rankings and {} late records. Three lists equal \
            an undisturbed run and the model, and the fourth accounts for {evicted} evicted views.",
            self.started.elapsed(),
            self.injected,
            views.len(),
            results.rankings.len(),
            results.late.len(),
        );
    }

    fn kill(&mut self, index: usize) {
        self.instances[index].assert_running();
        self.instances[index].kill();
        self.instances[index] = self.job.start();
    }

    fn freeze(&mut self, index: usize) {
        self.instances[index].signal(libc::SIGSTOP);
        thread::sleep(SESSION_TIMEOUT + Duration::from_millis(500));
        if self.instances.len() > 1 {
            self.wait_for_fresh_results();
        }
        self.instances[index].signal(libc::SIGCONT);
        self.instances[index].wait_until_ready();
    }

    fn scale_to(&mut self, count: usize) {
        self.random.shuffle(&mut self.instances);
        let mut leaving = self.instances.split_off(count.min(self.instances.len()));
        leaving.iter_mut().for_each(|instance| instance.signal(libc::SIGTERM));
        for instance in &mut leaving {
            assert!(instance.wait_for_exit().success());
        }
        self.instances.resize_with(count, || self.job.start());
        wait_until("every instance to count", || {
            self.instances.iter_mut().all(|instance| instance.metrics().sum("consumer_lag_records").is_some())
        });
    }

    fn revive(&mut self, broker: usize) {
        if self.cluster.size() > 1 {
            self.wait_for_fresh_results();
            // One that still waits for the dead broker would stall its partitions at its next session.
            for instance in &mut self.instances {
                instance.wait_for_list("default", "live");
                instance.wait_for_metric("ready", 1.0);
            }
        }
        self.cluster.revive(broker);
    }

    fn ranker(&mut self) -> usize {
        let list = self.random.choice(verdict::all_lists()).unwrap().name;
        let selector = format!(r#"ranker_active{{list="{list}"}}"#);
        wait_for("a ranker", || {
            let ranks = |instance: &mut Instance| instance.metric(&selector) > 0.0;
            self.instances.iter_mut().position(ranks).ok_or("there is none".to_owned())
        })
    }

    fn some_leader(&mut self) -> usize {
        let (job, coordinator) = (&self.job, self.random.i32(0..3));
        let partitions = [
            (job.topic("partials"), 0),
            (job.topic("snapshots"), 0),
            (job.topic("sites.partials"), 1),
            (job.topic("rankings"), 0),
            (job.input.clone(), self.random.i32(0..PARTITIONS)),
            ("__consumer_offsets".to_owned(), coordinator),
            ("__transaction_state".to_owned(), coordinator),
        ];
        let (topic, partition) = self.random.choice(partitions).unwrap();
        job.client.leader(&topic, partition)
    }

    fn wait_for_fresh_results(&mut self) {
        let lists = Vec::from_iter(verdict::all_lists().iter().map(|list| list.name));
        self.load.wait_for_fresh_rankings(&self.job, &lists);
        self.instances.iter_mut().for_each(|instance| instance.assert_running());
    }
}
