//! A real Apache Kafka cluster and real `hotpages` processes, for black-box tests.
//!
//! Each test binary uses a part of this, so declare it as `pub mod support`.

mod client;
mod cluster;
mod instance;
mod java;
mod job;
mod metrics;
pub mod model;
mod outcome;
mod process;
mod tail;
mod traffic;
mod wait;

pub use client::{Client, Transaction};
pub use cluster::{Cluster, Setup, free_port};
pub use instance::{Instance, hotpages};
pub use java::{java, kafka_tool, run_to_end};
pub use job::Job;
pub use metrics::Metrics;
pub use outcome::{Outcome, top};
pub use process::{Process, Scratch};
pub use tail::{Record, Tail};
pub use traffic::{ORIGIN, Traffic, View, at, rfc3339, view};
pub use wait::{PATIENCE, wait_for, wait_until};
