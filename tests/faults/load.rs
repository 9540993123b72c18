//! A producer that keeps going while faults strike.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crate::support::{Client, Job, Traffic, View};

/// A second of event time.
const BATCH: usize = 100;
const PAUSE: Duration = Duration::from_millis(100);

pub struct Load {
    event_time: Arc<AtomicI64>,
    running: Sender<()>,
    thread: JoinHandle<Vec<View>>,
}

impl Load {
    pub fn start(job: &Job, mut traffic: Traffic) -> Self {
        let (client, topic) = (Client::new(job.client.brokers()), job.input.clone());
        let event_time = Arc::new(AtomicI64::new(traffic.now()));
        let (running, stopped) = mpsc::channel();
        let shared_time = event_time.clone();
        let thread = thread::spawn(move || {
            let mut views = Vec::new();
            let mut produce = |batch: Vec<View>| {
                client.produce(&topic, batch.iter().map(View::record));
                views.extend(batch);
            };
            while stopped.recv_timeout(PAUSE) == Err(RecvTimeoutError::Timeout) {
                let batch = traffic.views(BATCH);
                shared_time.store(traffic.now(), Ordering::Relaxed);
                produce(batch);
            }
            produce(traffic.closing_views());
            views
        });
        Self { event_time, running, thread }
    }

    /// No view so far is newer than this.
    pub fn event_time(&self) -> i64 {
        self.event_time.load(Ordering::Relaxed)
    }

    /// Closes every window, and returns all that was produced.
    pub fn finish(self) -> Vec<View> {
        drop(self.running);
        self.thread.join().unwrap()
    }
}
