//! What a counter tells a ranker: one stretch of one input partition, summed.
//!
//! `stored` writes the fields that serde skips, in a shorter form. A hash is shortest at a fixed length.

use std::num::NonZeroU32;
use std::ops::Range;

use postcard::fixint;
use serde::{Deserialize, Serialize};

use super::names::Names;
use super::records::Voter;
use super::time::{Span, Timestamp};
use super::windows::{Run, WindowId};

const MAX_PARTITIONS: u32 = 1_000_000;
/// The unit of the time for which an event's ID is remembered. Stored state depends on it.
pub const PERIOD: Span = Span::seconds(10);

pub fn period_of(watermark: Timestamp) -> WindowId {
    WindowId(watermark.0.max(0) / PERIOD.0)
}

/// Columns, and steps that say in which order their stretches apply.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Partial {
    pub header: Header,
    /// Whether the partition had views in this stretch, even if they were for another ranker or list.
    pub had_views: bool,
    /// Groups, URLs and labels' values.
    #[serde(skip)]
    pub names: Names,
    pub pages: Vec<PageName>,
    /// The labels that the counter was asked for. The ranker may have been asked for others.
    pub labels: Vec<String>,
    pub counts: Vec<Count>,
    /// One for each count, in thousandths, or none.
    pub sums: Vec<u64>,
    pub visits: Vec<Visit>,
    pub identified: Vec<Identified>,
    /// One for each of those, or none.
    pub identified_sums: Vec<u64>,
    /// Views that the counter knew for copies, and left out.
    pub copies: u32,
    pub votes: Vec<Vote>,
    #[serde(skip)]
    pub steps: Vec<Step>,
}

/// What the counter's surroundings know about the stretch.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Header {
    /// A checksum of the settings that stored state is tied to.
    pub identity: u32,
    /// Empty in a replay.
    pub topic: String,
    pub partition: u32,
    /// How many partitions the topic has, so that the ranker waits for them all.
    pub partitions: u32,
    pub offsets: Range<i64>,
    #[serde(skip)]
    pub link: Link,
    /// The counter's wall clock, the only one that a ranker sees. `None` in a replay.
    pub clock: Option<Timestamp>,
    /// The stretch reaches the partition's high watermark.
    pub at_end: bool,
    /// The first partials of a new process.
    pub restarted: bool,
    pub report: Option<Report>,
}

/// How a partial's offsets stand to those of the one before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Link {
    #[default]
    Follows,
    /// They are the same, since the stretch did not fit one partial.
    Continues,
    /// There may be offsets between them.
    MayLeap,
}

/// What the service's counter stage tells its ranker stage. The engine only carries it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    /// Tells a list from an earlier one of the same name that was reset.
    pub life: u32,
    /// A checksum of the settings that decide which views the list gets.
    pub filters: u32,
    /// Tells the input topic from an earlier one of the same name.
    pub topic_id: Option<u32>,
    /// How many offsets of the partition follow the stretch.
    pub unread: u64,
    pub is_catching_up: bool,
    /// As of the stretch's end, so that counting can resume without the committed offsets.
    pub counter: CounterState,
}

/// All that a counter remembers once its partials are sealed. It is committed with the input offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CounterState {
    pub watermark: Timestamp,
    pub last_closed: WindowId,
    /// Records were lost, and none has been read since.
    pub after_gap: bool,
    /// How many more moves of the watermark are put down to the last gap.
    #[serde(default)]
    pub gap_watch: u16,
}

impl Default for CounterState {
    fn default() -> Self {
        Self {
            watermark: Timestamp::BEFORE_ALL,
            last_closed: WindowId::BEFORE_ALL,
            after_gap: false,
            gap_watch: 0,
        }
    }
}

/// Indexes into `Partial::names`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PageName {
    pub group: u32,
    pub url: u32,
}

/// Here and below, `page` is an index into `Partial::pages`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Count {
    pub page: u32,
    pub views: u32,
}

/// Some of the page's counted views were this visitor's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Visit {
    pub page: u32,
    #[serde(with = "fixint::le")]
    pub visitor: u64,
}

/// One of a count's views, which a ranker takes back if it is a copy.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Identified {
    /// An index into `Partial::counts`.
    pub count: u32,
    /// A hash of the event's ID and its page.
    #[serde(with = "fixint::le")]
    pub id: u64,
    /// One more than an index into `Partial::visits`. No other view has that visit.
    pub visit: Option<NonZeroU32>,
}

/// Views of the page that gave a label one value, with no other value between them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Vote {
    pub page: u32,
    /// An index into `Partial::labels`.
    pub label: u8,
    /// An index into `Partial::names`.
    pub value: u32,
    /// One person's views in a row are one vote.
    pub votes: u32,
    pub first_voter: Voter,
    pub last_voter: Voter,
}

/// Steps are in input order, but for summed views. Those wait until just before the first step that can show
/// them, so results do not depend on where a partial ends.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Step<Rows = Range<usize>> {
    Views(Summed<Rows>),
    /// They follow their pages' views.
    Votes(Rows),
    /// The partition's watermark moved.
    Advance(Timestamp),
    /// Views of these windows were never read.
    Incomplete(Run),
}

/// Views in one run of windows. No page is among the counts twice.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summed<Rows = Range<usize>> {
    pub run: Run,
    pub counts: Rows,
    pub visits: Rows,
    /// Their groups have counted them under another key.
    pub is_repeat: bool,
    /// With the periods for which to remember them.
    pub identified: Option<(Run, Rows)>,
}

impl Summed {
    pub fn new(run: Run, counts: Range<usize>, visits: Range<usize>) -> Self {
        Self { run, counts, visits, is_repeat: false, identified: None }
    }
}

impl Partial {
    /// How much the partial adds to a ranker's memory until the watermark passes it.
    pub fn weight(&self) -> usize {
        self.counts.len().max(self.visits.len()).max(self.identified.len())
    }

    pub fn views(&self) -> u64 {
        let counts = self.steps.iter().flat_map(|step| match step {
            Step::Views(Summed { counts, is_repeat: false, .. }) => &self.counts[counts.clone()],
            _ => &[],
        });
        counts.map(|count| u64::from(count.views)).sum()
    }

    /// Whether a ranker can follow every index.
    pub fn is_sound(&self) -> bool {
        let has_name = |index: u32| (index as usize) < self.names.len();
        let has_page = |index: u32| (index as usize) < self.pages.len();
        self.header.partition < self.header.partitions
            && self.header.partitions <= MAX_PARTITIONS
            && (self.sums.is_empty() || self.sums.len() == self.counts.len())
            && self.pages.iter().all(|page| has_name(page.group) && has_name(page.url))
            && self.counts.iter().all(|count| has_page(count.page) && count.views > 0)
            && self.visits.iter().all(|visit| has_page(visit.page))
            && self.votes.iter().all(|vote| {
                has_page(vote.page) && has_name(vote.value) && usize::from(vote.label) < self.labels.len()
            })
            && self.steps.iter().all(|step| match step.clone() {
                Step::Views(Summed { counts, visits, identified, .. }) => {
                    let is_its = |view: &Identified| {
                        counts.contains(&(view.count as usize))
                            && view.visit.is_none_or(|visit| visits.contains(&(visit.get() as usize - 1)))
                    };
                    let are_its = |views: &[Identified]| views.iter().all(is_its);
                    identified.is_none_or(|(_, views)| self.identified.get(views).is_some_and(are_its))
                        && self.counts.get(counts).is_some()
                        && self.visits.get(visits).is_some()
                }
                Step::Votes(votes) => self.votes.get(votes).is_some(),
                Step::Advance(watermark) => {
                    (Timestamp::BEFORE_ALL..=Timestamp::AFTER_ALL).contains(&watermark)
                }
                Step::Incomplete(_) => true,
            })
    }
}
