//! What was noticed about records on the way. It feeds summaries, metrics and warnings.

use std::ops::AddAssign;

use super::outcome::{Filter, Rewrite};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Notes {
    /// Events whose Kafka timestamp stood in for a time beyond `--max-skew`.
    pub skewed: u64,
    /// Events whose time had no zone and was taken as UTC.
    pub zoneless: u64,
    /// Events that added 0 to a sum, as its field was missing, negative or not a number.
    pub bad_sums: u64,
    /// Events whose URL was changed, by rule.
    pub rewritten: [u64; Rewrite::ALL.len()],
    pub(super) events: u64,
    /// Events whose time had no zone and looks like local time.
    pub(super) shifted: u64,
    /// Events whose date was only readable because its day is past the 12th.
    pub(super) guessed_dates: u64,
    /// Events that `--origin add` found no host for.
    pub(super) hostless: u64,
    /// Entries that a common rule dropped.
    pub(super) dropped: [u64; Filter::ALL.len()],
    /// What the rules on requests saw: trackers' events of both kinds, and other entries.
    pub(super) page_views: u64,
    pub(super) other_events: u64,
    pub(super) requests: u64,
    /// Those requests without a status, a method and a user agent.
    pub(super) lacking: [u64; 3],
    /// Sums that may be a thousand times as much.
    pub(super) unclear_numbers: u64,
    /// A bit for each field that was looked for, and for each that some entry had.
    pub(super) fields_sought: u128,
    pub(super) fields_found: u128,
    /// A bit for each list that some event concerned.
    pub(super) lists_served: u64,
}

impl Notes {
    pub fn rewrites(&self) -> impl Iterator<Item = (Rewrite, u64)> + use<> {
        Rewrite::ALL.into_iter().zip(self.rewritten)
    }
}

impl AddAssign for Notes {
    fn add_assign(&mut self, other: Self) {
        self.skewed += other.skewed;
        self.zoneless += other.zoneless;
        self.bad_sums += other.bad_sums;
        self.events += other.events;
        self.guessed_dates += other.guessed_dates;
        self.hostless += other.hostless;
        self.shifted += other.shifted;
        self.page_views += other.page_views;
        self.other_events += other.other_events;
        self.requests += other.requests;
        self.unclear_numbers += other.unclear_numbers;
        self.fields_sought |= other.fields_sought;
        self.fields_found |= other.fields_found;
        self.lists_served |= other.lists_served;
        let sums = self.rewritten.iter_mut().chain(&mut self.dropped).chain(&mut self.lacking);
        let counts = other.rewritten.iter().chain(&other.dropped).chain(&other.lacking);
        sums.zip(counts).for_each(|(sum, count)| *sum += count);
    }
}
