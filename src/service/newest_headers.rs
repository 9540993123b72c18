//! The header of each input partition's newest partial.
//!
//! It says how the counter is doing, and where it stood when the partial committed. So it also stands in for
//! an offset that has expired.

use std::collections::BTreeMap;

use crate::engine::{Header, Partial, Timestamp};
use crate::stored;
use crate::stored::checkpoint::Freshness;

/// By topic and partition, each with the clock when the partition was last at its end.
#[derive(Default)]
pub struct NewestHeaders(pub BTreeMap<(String, u32), (Header, Option<Timestamp>)>);

impl NewestHeaders {
    pub fn note(&mut self, header: Header) {
        let (newest, at_end_at) = self.0.entry((header.topic.clone(), header.partition)).or_default();
        *at_end_at = if header.at_end { header.clock } else { *at_end_at };
        *newest = header;
    }

    pub fn to_partials(&self) -> Vec<Vec<u8>> {
        let partial = |(header, _): &(Header, _)| Partial { header: header.clone(), ..Partial::default() };
        self.0.values().map(|newest| stored::partial::to_bytes(&partial(newest))).collect()
    }

    /// `None` until every partition of `inputs` has been heard.
    pub fn freshness(&self, inputs: &[String]) -> Option<Freshness> {
        let all = || self.0.values().filter(|(header, _)| inputs.contains(&header.topic));
        let is_heard = |topic: &String| {
            let counts =
                all().filter(|(header, _)| header.topic == *topic).map(|(header, _)| header.partitions);
            counts.clone().max().is_some_and(|partitions| partitions as usize <= counts.count())
        };
        let reports = || all().filter_map(|(header, _)| header.report);
        let filters = || reports().map(|report| report.filters);
        inputs.iter().all(is_heard).then(|| Freshness {
            heard_at: all().map(|(header, _)| header.clock).min().flatten(),
            current_at: all().map(|&(_, at_end_at)| at_end_at).min().flatten(),
            unread_records: reports().map(|report| report.unread).fold(0, u64::saturating_add),
            is_behind_others: reports().any(|report| report.is_catching_up),
            is_mixed: filters().min() != filters().max(),
        })
    }
}
