//! What rides in the metadata of committed offsets: JSON with a `version`, of at most 4 KB.

mod counter;
mod ranker;

pub use counter::{CounterCheckpoint, CountersOrigin, ListPosition};
pub use ranker::{Freshness, Origin, Place, RankerCheckpoint};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::envelope::Unreadable;

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u8,
    #[serde(flatten)]
    body: T,
}

/// Stands for a name or a text of settings where there is no room for it. It must never change.
pub fn id_of(text: &str) -> u32 {
    crc32fast::hash(text.as_bytes())
}

/// Fails for one after `newest`.
fn version_of(metadata: &str, newest: u8) -> Result<u8, Unreadable> {
    match parse::<Versioned<()>>(metadata)?.version {
        0 => Err(Unreadable::Damaged),
        version if version > newest => Err(Unreadable::Newer(version)),
        version => Ok(version),
    }
}

fn parse<T: DeserializeOwned>(metadata: &str) -> Result<T, Unreadable> {
    serde_json::from_str(metadata).map_err(|_| Unreadable::Damaged)
}

fn write(version: u8, body: impl Serialize) -> String {
    serde_json::to_string(&Versioned { version, body }).expect("a checkpoint is a plain struct")
}

/// Version 1 tied the state to its one input topic too. Returns that, and the other settings.
fn split_input(settings: &str) -> Result<(&str, &str), Unreadable> {
    settings.strip_prefix("--input-topic ").and_then(|rest| rest.split_once(' ')).ok_or(Unreadable::Damaged)
}
