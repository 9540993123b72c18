//! Runs the service's sessions on a Kafka cluster, and administers its topics.
//!
//! Each stage is a consumer group. `stage` takes part in it, and gives each claim to a `worker`, which runs one
//! session after another. `counter` and `ranker` feed the sessions, and `outlet` commits what they hand out.

mod admin;
mod client;
mod cluster_logs;
mod counter;
mod input_warnings;
mod monitor;
mod outlet;
mod questions;
mod ranker;
mod ranker_gauges;
mod service;
mod setup;
mod sorted_log;
mod stage;
mod stop;
mod tail;
mod topic_reader;
mod turns;
mod worker;

pub use admin::{Reset, check, requirements};
pub use client::{Connected, Connection, Deliveries, Properties, Reader, TokenSource};
pub use questions::QUESTIONS_PER_SECOND;
pub use service::{Job, Service};
pub use sorted_log::SortedLog;
pub use stop::Stop;
pub use tail::{Stretch, Tail};
pub use topic_reader::TopicReader;

pub use crate::service::{Refusal, StartFrom};
