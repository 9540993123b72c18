//! The service on a real Apache Kafka broker, seen from outside.

#[path = "../support/mod.rs"]
pub mod support;

#[path = "../upgrade/history.rs"]
pub mod history;

mod administration;
mod any_page;
mod backfill;
mod bad_input;
mod catching_up;
mod certificate;
mod changing_lists;
mod demo;
mod formats;
mod idleness;
mod input_topic;
mod limits;
mod lists;
mod lost_input;
mod main_job;
mod members;
mod metrics_reference;
mod neighbours;
mod offsets;
mod options;
mod outage;
mod own_topics;
mod past;
mod properties;
mod publisher;
mod rankings_api;
mod recovery;
mod registry;
mod rented;
mod restarts;
mod security;
mod snapshots;
mod starting;
mod trial;
mod upgrade;

use serde_json::Value;
use support::{Cluster, Job};

/// Windows of ten seconds that close as they fire, for scenarios that are worked out on paper.
const TUMBLING: &str = "--window 10s --slide 10s --delay 0s --lateness 0s";

/// So that a killed instance is replaced sooner than by default.
const QUICK_FAILOVER: &str = "-X session.timeout.ms=6000 -X heartbeat.interval.ms=500";

/// A job on the shared broker.
fn job(name: &str, partitions: i32) -> Job {
    Job::new(Cluster::shared(), name, partitions)
}

#[track_caller]
fn assert_top(ranking: &Value, expected: &[(&str, u64)]) {
    let top = support::top(ranking);
    let top: Vec<(&str, u64)> = top.iter().map(|(url, views)| (url.as_str(), *views)).collect();
    assert_eq!(top, expected, "{ranking}");
}

#[track_caller]
fn assert_nothing_late(job: &Job) {
    assert_eq!(job.read("late").first(), None);
}

#[track_caller]
fn assert_mentions(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.contains(word), "{word:?} is missing from:\n{text}");
    }
}
