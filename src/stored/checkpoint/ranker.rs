//! Committed with an offset in a log of partials. Every instance reads these to learn how a list is doing.

use serde::{Deserialize, Serialize};

use super::{CountersOrigin, id_of, parse, split_input, version_of, write};
use crate::engine::{Cause, Timestamp};
use crate::stored::envelope::Unreadable;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RankerCheckpoint {
    /// The settings that the list's state is tied to, as flags.
    pub settings: String,
    /// How far the results of the partial at the offset are committed, if any are.
    pub sent: Option<Place>,
    /// How many decisions the journal has had.
    pub epoch: u32,
    pub watermark: Timestamp,
    #[serde(flatten)]
    pub origin: Origin,
    #[serde(flatten)]
    pub freshness: Freshness,
}

/// A place among the results of one partial. Places ascend as results come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    pub step: u32,
    /// The number of a cut that follows the step, or 0 for the step itself.
    pub epoch: u32,
    pub cause: Cause,
    /// So many of the cause's results, in the order of their names, or `ALL`. A name could outgrow the metadata.
    pub results: u32,
}

impl Place {
    pub const ALL: u32 = u32::MAX;
}

/// How a list began. Its first ranker decides, so that all counters agree.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    /// Tells the list from one of the same name that was reset. 0 for one that began under version 1.
    pub life: u32,
    /// `None` if it began at the earliest records.
    pub since: Option<Timestamp>,
    /// It began at each partition's end, whatever the timestamps there.
    #[serde(rename = "began_at_end")]
    pub is_at_end: bool,
    /// The ID of each input topic's name, and how many partitions it had.
    pub inputs: Vec<(u32, u32)>,
    /// The topic that partials and snapshots of version 1 are about. They do not say.
    #[serde(rename = "released_input")]
    pub v1_input: Option<String>,
}

impl Origin {
    /// How many partitions the topic is known to have had, if the list began with it.
    pub fn partitions_of(&self, topic: &str) -> Option<u32> {
        let known = self.inputs.iter().find(|(input, _)| *input == id_of(topic)).map(|&(_, count)| count);
        known.or((self.v1_input.as_deref() == Some(topic)).then_some(0))
    }
}

/// What the counters have reported, as far as the ranker has read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Freshness {
    /// Every partition has reported since this time,
    pub heard_at: Option<Timestamp>,
    /// and has been at its end since this one.
    pub current_at: Option<Timestamp>,
    #[serde(rename = "unread")]
    pub unread_records: u64,
    /// Some partition has yet to reach the other lists.
    #[serde(rename = "behind")]
    pub is_behind_others: bool,
    /// The partitions are counted with different filters.
    #[serde(rename = "mixed")]
    pub is_mixed: bool,
}

impl RankerCheckpoint {
    /// Of a ranker that has read nothing.
    pub fn first(settings: String, origin: Origin) -> Self {
        let (watermark, freshness) = (Timestamp::BEFORE_ALL, Freshness::default());
        Self { settings, sent: None, epoch: 0, watermark, origin, freshness }
    }

    /// Earlier versions counted a partial's results in an order of their own, so that partial's are sent again.
    /// They are totals, and a reader ends up right.
    pub fn read(metadata: &str, counters: Option<&CountersOrigin>) -> Result<Self, Unreadable> {
        let version = version_of(metadata, 3)?;
        let mut checkpoint: Self = parse(metadata)?;
        let Self { settings, origin, .. } = &mut checkpoint;
        if version == 1 {
            let (input, rest) = split_input(settings)?;
            (origin.v1_input, *settings) = (Some(input.into()), rest.into());
        }
        if let Some(counters) = counters.filter(|_| origin.life == 0 && origin.inputs.is_empty()) {
            origin.clone_from(&counters.origin);
        }
        Ok(checkpoint)
    }

    pub fn write(&self) -> String {
        write(3, self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stored::tests::{assert_is_fixture, fixture};

    #[test]
    fn every_version_is_read_whole_and_the_newest_written_unchanged() {
        let origin = Origin { v1_input: Some("page-views".into()), ..Origin::default() };
        let mut first = RankerCheckpoint::first("--window 10m --slide 5s".into(), origin.clone());
        (first.epoch, first.watermark) = (2, Timestamp(1_700_000_000_000));
        let [since, heard_at, current_at] = [1, 2, 3].map(|time| Some(Timestamp(time)));
        let origin = Origin { life: 4, since, is_at_end: true, inputs: vec![(5, 6)], ..origin };
        let freshness =
            Freshness { heard_at, current_at, unread_records: 7, is_behind_others: true, is_mixed: false };
        let second = RankerCheckpoint { origin, freshness, ..first.clone() };
        let cause = parse(r#"{"Window":[9,"Final"]}"#).unwrap();
        let sent = Some(Place { step: 8, epoch: 0, cause, results: 10 });
        let third = RankerCheckpoint { sent, ..second.clone() };
        assert_is_fixture(third.write().as_bytes(), "v3/ranker-checkpoint.json");
        let metadata = [1, 2, 3].map(|version| fixture(&format!("v{version}/ranker-checkpoint.json")));
        let read = metadata.map(|it| RankerCheckpoint::read(str::from_utf8(&it).unwrap(), None));
        assert_eq!(read, [first, second, third].map(Ok));
    }
}
