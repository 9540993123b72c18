//! What rides in the metadata of committed offsets, as versioned JSON that `kafka-consumer-groups` users can read.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Refusal;
use super::client::Committed;
use crate::engine::{CounterState, Timestamp};

const VERSION: u32 = 1;

/// The settings that a group's state is tied to, as flags.
#[derive(Clone, Debug)]
pub struct Identity {
    pub group: String,
    pub settings: String,
}

/// Committed with an input offset.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CounterCheckpoint {
    pub counter: CounterState,
    pub origin: Origin,
}

/// How the group began. It tells a partition that was added later from one that has yet to start.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub partitions: u32,
    /// `None` if it began at the earliest records.
    pub since: Option<Timestamp>,
}

/// Committed with an offset in the partials log.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct RankerCheckpoint {
    /// How many results of the partial at that offset are committed.
    pub results: u64,
    /// Counts the changes of rules. Only a snapshot of the same epoch replays to this position.
    pub epoch: u32,
    pub watermark: Timestamp,
}

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    version: u32,
    settings: String,
    #[serde(flatten)]
    checkpoint: T,
}

#[derive(Deserialize)]
struct Version {
    version: u32,
}

impl Identity {
    pub fn checksum(&self) -> u32 {
        crc32fast::hash(self.settings.as_bytes())
    }

    pub fn write(&self, checkpoint: impl Serialize) -> String {
        serde_json::to_string(&Envelope { version: VERSION, settings: self.settings.clone(), checkpoint })
            .expect("checkpoints are plain structs")
    }

    pub fn read<T: DeserializeOwned>(&self, committed: &Committed) -> Result<T, Refusal> {
        let group = self.group.clone();
        let what = format!("the offset committed for partition {}", committed.partition);
        if serde_json::from_str(&committed.metadata).is_ok_and(|Version { version }| version > VERSION) {
            return Err(Refusal::Newer { group, what });
        }
        let Ok(Envelope { settings, checkpoint, .. }) = serde_json::from_str(&committed.metadata) else {
            let cause = format!(
                "{what} was not written by hotpages, so it was reset or another program uses the group"
            );
            return Err(Refusal::State { group, cause });
        };
        if settings != self.settings {
            return Err(Refusal::Settings { group, stored: settings, current: self.settings.clone() });
        }
        Ok(checkpoint)
    }
}
