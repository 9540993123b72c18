//! Reads a stretch of a topic with read-only rights: it joins no group and writes nothing.

use std::ops::Range;

use anyhow::{Result, anyhow};

use super::client::{Connection, Message, Observer, Reader, error_code};
use super::tail::Tail;
use crate::service::StartFrom;

/// librdkafka wants a name even for a consumer that never joins.
const UNUSED_GROUP: &str = "hotpages.replay";

/// Reads one partition, at its own pace.
pub struct TopicReader {
    pub tail: Tail,
    connection: Connection,
    /// The stretch may have begun among records that were deleted.
    pub starts_after_deletion: bool,
    /// The partition has records beyond the stretch.
    pub stops_early: bool,
}

impl TopicReader {
    /// One for each partition. An end that is a time is at the first record with a Kafka timestamp from then on.
    pub fn open(connection: &Connection, topic: &str, stretch: Range<StartFrom>) -> Result<Vec<Self>> {
        connection.explaining(|| {
            let observer = Observer::new(connection, UNUSED_GROUP)?;
            let (kept, reader) = (observer.retained(topic)?, Reader::new(connection, UNUSED_GROUP)?);
            let starts = observer.offsets(topic, stretch.start)?;
            let ends = observer.offsets(topic, stretch.end)?;
            let open = |index: usize| {
                let (offsets, kept) = (starts[index]..ends[index].max(starts[index]), &kept[index]);
                let starts_after_deletion = kept.start > 0 && offsets.start <= kept.start;
                let stops_early = offsets.end < kept.end;
                let tail = Tail::over(&reader, topic, index as u32, offsets)?;
                Ok(Self { tail, connection: connection.clone(), starts_after_deletion, stops_early })
            };
            (0..kept.len()).map(open).collect()
        })
    }

    /// Hands over the next records, about a megabyte of them. An error from `handle` comes back unchanged, and
    /// ends the reading.
    pub fn read(&mut self, mut handle: impl FnMut(&Message<'_>) -> Result<()>) -> Result<()> {
        let before = self.tail.offsets_left();
        while before > 0 && self.tail.offsets_left() == before {
            self.tail.read(&mut handle).map_err(|error| match error_code(&error) {
                Some(_) => anyhow!(self.connection.explain(&error)),
                None => error,
            })?;
        }
        Ok(())
    }
}
