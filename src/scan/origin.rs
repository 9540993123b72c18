//! What a scan is asked to read.

use std::fmt;

use crate::engine::Timestamp;
use crate::kafka::{Connection, StartFrom};
use crate::source::Location;

/// Never empty.
#[derive(Clone)]
pub enum Origin {
    /// Files, folders and streams.
    Streams(Vec<Location>),
    Topics(Stretch),
}

#[derive(Clone)]
pub struct Stretch {
    pub connection: Connection,
    pub topics: Vec<String>,
    pub start: StartFrom,
    pub until: Option<Timestamp>,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (first, count) = match self {
            Self::Streams(locations) => (locations[0].to_string(), locations.len()),
            Self::Topics(Stretch { topics, .. }) => (format!("kafka://{}", topics[0]), topics.len()),
        };
        if count == 1 { f.write_str(&first) } else { write!(f, "{first} and {} more", count - 1) }
    }
}
