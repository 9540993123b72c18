//! Committed with the offset of an input partition.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use postcard::fixint;
use serde::{Deserialize, Serialize};

use super::{Origin, id_of, parse, split_input, version_of, write};
use crate::engine::{CounterState, Timestamp};
use crate::stored::envelope::Unreadable;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CounterCheckpoint {
    /// Part of the topic's ID, which tells it from an earlier one of the same name.
    pub topic_id: Option<u32>,
    /// At most `MAX_LISTS`, resting ones included.
    pub lists: Vec<ListPosition>,
}

/// How far one list has read the partition. Hashes are shorter at a fixed length.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ListPosition {
    /// The ID of its name.
    #[serde(with = "fixint::le")]
    pub list: u32,
    /// The ID of the settings that its state is tied to.
    #[serde(with = "fixint::le")]
    pub identity: u32,
    #[serde(with = "fixint::le")]
    pub life: u32,
    pub offset: i64,
    /// The topic has been recreated since, so the offset means nothing in it.
    pub is_orphaned: bool,
    pub counter: CounterState,
    /// Steps that were sent and that the global watermark had not passed.
    pub lead: u32,
}

/// How the default list began, where the counters' offsets record that and not the ranker's. Those of version 1
/// do, since its counters did not wait for their ranker.
#[derive(Clone, Debug, PartialEq)]
pub struct CountersOrigin {
    pub origin: Origin,
    /// Those that its state is tied to.
    pub settings: String,
}

impl CounterCheckpoint {
    /// As many as fit Kafka's default `offset.metadata.max.bytes`.
    pub const MAX_LISTS: usize = 64;

    /// `offset` is the one that `metadata` was committed with.
    pub fn read(offset: i64, metadata: &str) -> Result<Self, Unreadable> {
        if version_of(metadata, 2)? == 1 {
            let V1 { settings, counter, .. } = parse(metadata)?;
            let (list, identity) = (id_of("default"), id_of(split_input(&settings)?.1));
            let position = ListPosition { list, identity, offset, counter, ..ListPosition::default() };
            return Ok(Self { topic_id: None, lists: vec![position] });
        }
        let V2 { topic_id, lists } = parse(metadata)?;
        let lists = BASE64.decode(lists).ok().and_then(|bytes| postcard::from_bytes(&bytes).ok());
        Ok(Self { topic_id, lists: lists.ok_or(Unreadable::Damaged)? })
    }

    pub fn write(&self) -> String {
        let lists = BASE64.encode(postcard::to_stdvec(&self.lists).expect("positions are plain structs"));
        write(2, V2 { topic_id: self.topic_id, lists })
    }
}

impl CountersOrigin {
    pub fn read(metadata: &str) -> Option<Self> {
        let V1 { settings, origin, .. } = version_of(metadata, 1).and_then(|_| parse(metadata)).ok()?;
        let (input, settings) = split_input(&settings).ok()?;
        let inputs = vec![(id_of(input), origin.partitions)];
        let origin =
            Origin { since: origin.since, inputs, v1_input: Some(input.into()), ..Origin::default() };
        Some(Self { origin, settings: settings.into() })
    }
}

#[derive(Deserialize)]
struct V1 {
    settings: String,
    counter: CounterState,
    origin: OriginV1,
}

#[derive(Deserialize)]
struct OriginV1 {
    partitions: u32,
    since: Option<Timestamp>,
}

#[derive(Serialize, Deserialize)]
struct V2 {
    topic_id: Option<u32>,
    /// `postcard` in Base64: as JSON, a quarter as many lists would fit.
    lists: String,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::WindowId;

    const V1: &str = include_str!("../../../tests/fixtures/v1/counter-checkpoint.json");
    const V2: &str = include_str!("../../../tests/fixtures/v2/counter-checkpoint.json");

    #[test]
    fn version_1_is_the_position_of_the_default_list() {
        let settings = "--window 10m --slide 5s";
        let [position] = CounterCheckpoint::read(77, V1).unwrap().lists[..] else { panic!("one list") };
        assert_eq!((position.list, position.identity), (id_of("default"), id_of(settings)));
        assert_eq!((position.life, position.offset), (0, 77));
        assert_eq!(position.counter.watermark, Timestamp(1_700_000_000_100));
        let CountersOrigin { origin, settings: tied_to } = CountersOrigin::read(V1).unwrap();
        assert_eq!(origin.since, Some(Timestamp(1_699_999_000_000)));
        assert_eq!(origin.partitions_of("page-views"), Some(6));
        assert_eq!((&*tied_to, CountersOrigin::read(V2)), (settings, None));
    }

    #[test]
    fn version_2_is_read_whole_and_written_unchanged() {
        let (watermark, last_closed) = (Timestamp(1_700_000_000_100), WindowId(9));
        let counter = CounterState { watermark, last_closed, after_gap: true, gap_watch: 8 };
        let first =
            ListPosition { list: 1, identity: 2, life: 3, offset: 4, is_orphaned: false, counter, lead: 5 };
        let second = ListPosition { list: 6, is_orphaned: true, counter: CounterState::default(), ..first };
        let checkpoint = CounterCheckpoint { topic_id: Some(7), lists: vec![first, second] };
        assert_eq!(checkpoint.write(), V2.trim());
        assert_eq!(CounterCheckpoint::read(0, V2), Ok(checkpoint));
    }

    #[test]
    fn the_most_lists_fit_kafkas_limit() {
        let counter = CounterState { gap_watch: 1000, ..CounterState::default() };
        let position = ListPosition { offset: 1 << 47, counter, lead: 1 << 27, ..ListPosition::default() };
        let lists = vec![position; CounterCheckpoint::MAX_LISTS];
        assert!(CounterCheckpoint { topic_id: Some(u32::MAX), lists }.write().len() <= 4096);
    }

    #[test]
    fn what_is_not_ours_is_told_from_what_is_newer() {
        assert_eq!(CounterCheckpoint::read(0, r#"{"version":3}"#), Err(Unreadable::Newer(3)));
        assert_eq!(CounterCheckpoint::read(0, r#"{"version":2}"#), Err(Unreadable::Damaged));
        assert_eq!(CounterCheckpoint::read(0, ""), Err(Unreadable::Damaged));
    }
}
