//! What goes into the engine and what comes out.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::ranker::Labels;
use super::{RankBy, TextId, Timestamp};
use crate::named_enum::named_enum;

/// What one list takes from consecutive records of a partition: columns, each with a value for every row.
/// One that the list does not use is empty.
#[derive(Clone, Debug, Default)]
pub struct Views<'a> {
    /// From `Timestamp::EARLIEST` to `Timestamp::LATEST`.
    pub times: &'a [Timestamp],
    pub arrivals: &'a [Timestamp],
    /// The page, or the list's key. A view counts once under each value of a set, here and in `groups`.
    pub urls: &'a [TextId],
    pub groups: &'a [TextId],
    /// Keyed hashes. A view with 0 counts as a view, but not as a visitor.
    pub visitors: &'a [u64],
    /// What each view adds to its page's sum, in thousandths. At most `MAX_SUM`.
    pub sums: &'a [u64],
    /// Hashes of each event's ID and page, or 0. It is also empty if no row has one.
    pub ids: &'a [u64],
    /// In the order of `Rules::labels`, each at most `MAX_LABEL_BYTES`. An empty value casts no vote.
    pub labels: Vec<&'a [TextId]>,
    /// Who votes on the labels.
    pub voters: &'a [Voter],
}

/// Tells one person's views from the next one's. Every view with 0 is another person's.
pub type Voter = u16;

/// The most that one view may add to a sum: a million million, in thousandths.
pub const MAX_SUM: u64 = 1_000_000_000_000_000;
pub const MAX_LABELS: usize = 8;
pub const MAX_LABEL_BYTES: usize = 512;

/// What a counter did with a view.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Counted, and its partition had fired none of its windows.
    OnTime,
    /// Counted, though its partition had fired some of its windows.
    Correction,
    /// Not counted: this watermark of its partition had closed all its windows.
    Late { watermark: Timestamp },
    /// Not counted: too far ahead of its arrival.
    Future,
}

/// How many views had each verdict. Those from the future are left out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Verdicts {
    pub on_time: u64,
    pub corrected: u64,
    pub late: u64,
}

impl Verdicts {
    pub fn add(&mut self, verdict: Verdict) {
        self.on_time += u64::from(verdict == Verdict::OnTime);
        self.corrected += u64::from(verdict == Verdict::Correction);
        self.late += u64::from(matches!(verdict, Verdict::Late { .. }));
    }

    pub fn timed(&self) -> u64 {
        self.on_time + self.corrected + self.late
    }
}

/// Exceptions to exactness that cause no result of their own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Notes {
    /// Views that missed some or all of their windows because their partition was idle or unknown.
    pub behind_watermark_views: u64,
    /// Visits that were left out of the sample from which visitors are estimated.
    pub dropped_visitors: u64,
    /// Views that did not count, as they were copies of others.
    pub copies: u64,
    /// Events' IDs that were given up early to make room, so that their copies would count.
    pub forgotten_ids: u64,
}

/// One of a ranker's results.
#[derive(Clone, Debug)]
pub enum Output<'a> {
    Ranking(Ranking<'a>),
    /// The last ranking of a window that history keeps. These ascend by window, and then by group.
    History(Ranking<'a>),
    Update(Update<'a>),
    Dropped(Dropped<'a>),
}

named_enum! {
    pub enum Status {
        OnTime = "on_time",
        Corrected = "corrected",
        Early = "early",
        Final = "final",
    }
}

/// One window of one group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window<'a> {
    pub start: Timestamp,
    pub end: Timestamp,
    /// `None` without grouping.
    pub group: Option<&'a str>,
}

#[derive(Clone, Debug)]
pub struct Ranking<'a> {
    pub window: Window<'a>,
    pub status: Status,
    /// `None` for an early ranking.
    pub revision: Option<u32>,
    pub latest: bool,
    pub incomplete: bool,
    /// Its visitors are estimates.
    pub estimated: bool,
    pub ranked_by: RankBy,
    pub views: u64,
    pub pages: u64,
    pub visitors: Option<u64>,
    /// In thousandths, like every sum.
    pub sum: Option<u64>,
    pub top: Vec<RankedPage<'a>>,
}

#[derive(Clone, Debug)]
pub struct RankedPage<'a> {
    pub url: &'a str,
    pub views: u64,
    pub visitors: Option<u64>,
    pub sum: Option<u64>,
    pub growth: Option<Growth>,
    /// `None` if the list has no labels.
    pub labels: Option<Labels<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Growth {
    pub previous_views: u64,
    /// Only if the score is from visitors.
    pub previous_visitors: Option<u64>,
    pub score: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Update<'a> {
    pub window: Window<'a>,
    pub url: &'a str,
    pub views: u64,
    pub visitors: Option<u64>,
    pub sum: Option<u64>,
    /// Never `Early`.
    pub status: Status,
}

/// Views that a counter had summed and the ranker could not count, or has evicted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dropped<'a> {
    pub reason: DropReason,
    /// `None` without grouping, and for pages of several groups.
    pub group: Option<&'a str>,
    /// Empty for several pages.
    pub url: &'a str,
    /// How many pages the views belong to. Only evictions sum several.
    pub pages: u64,
    pub views: u64,
    /// The start of the newest window that the views belong to.
    pub event_time: Timestamp,
    pub watermark: Timestamp,
    /// Empty for a file.
    pub topic: &'a str,
    pub partition: u32,
    /// The offsets, or for a file the line numbers, among which the views are. For an eviction, those of
    /// the views that needed the room.
    pub offsets: Range<i64>,
}

named_enum! {
    #[derive(Serialize, Deserialize)]
    pub enum DropReason {
        WindowClosed = "window_closed",
        PageLimit = "page_limit",
        GroupLimit = "group_limit",
        MemoryLimit = "memory_limit",
    }
}
