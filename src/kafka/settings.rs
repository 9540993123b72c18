//! What the service is asked to do, and the names that follow from it.

use std::time::Duration;

use super::Connection;
use crate::engine::{Span, Timestamp};
use crate::{decode, engine};

#[derive(Clone)]
pub struct Job {
    pub connection: Connection,
    pub group: String,
    pub topics: Topics,
    pub engine: engine::Settings,
    pub decode: decode::Settings,
    pub start_from: StartFrom,
    pub until_caught_up: bool,
    pub commit_every: Duration,
    pub snapshot_every: Duration,
    /// Partitions for the internal topics, should they need creating.
    pub rankers: u32,
    pub visitor_secret: Option<Vec<u8>>,
    /// The broker is librdkafka's embedded cluster, which cannot administer topics.
    pub embedded: bool,
}

#[derive(Clone, Debug)]
pub struct Topics {
    pub input: String,
    pub rankings: String,
    pub updates: String,
    pub late: Option<String>,
    pub partials: String,
    pub snapshots: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StartFrom {
    Earliest,
    Latest,
    Time(Timestamp),
}

impl Topics {
    /// With the default names.
    pub fn of(group: &str, input: &str) -> Self {
        let name = |role| format!("{group}.{role}");
        Self {
            input: input.into(),
            rankings: name("rankings"),
            updates: name("updates"),
            late: Some(name("late")),
            partials: name("partials"),
            snapshots: name("snapshots"),
        }
    }
}

impl Job {
    pub(super) fn rankers_group(&self) -> String {
        format!("{}.rankers", self.group)
    }

    /// How often a counter reports on a partition that has no records.
    pub(super) fn heartbeat(&self) -> Duration {
        Span(self.engine.rules.idle_after.0 / 4).clamp(Span(50), Span::seconds(1)).as_duration()
    }
}
