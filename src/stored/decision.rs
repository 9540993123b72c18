//! What a ranker was told besides its partials: new rules, and cuts. Snapshots hold rules too.

use serde::{Deserialize, Serialize};

use super::envelope::{Format, Unreadable};
use crate::engine::state::Sampling;
use crate::engine::{Cut, DropReason, RankBy, Rankings, Rules, Span, Updates, WindowId};

const V2: Format = Format { kind: b'R', version: 2 };
const V3: Format = Format { kind: b'R', version: 3 };

// A choice is stored as its place in one of these, so they may only grow at the end.
const UPDATES: [Updates; 5] =
    [Updates::All, Updates::Changed, Updates::Corrections, Updates::Off, Updates::Final];
const RANKINGS: [Rankings; 5] =
    [Rankings::All, Rankings::Latest, Rankings::Final, Rankings::AllAndFinal, Rankings::LatestAndFinal];
const MEASURES: [RankBy; 5] =
    [RankBy::Views, RankBy::Visitors, RankBy::Growth, RankBy::Sum, RankBy::VisitorGrowth];
const REASONS: [DropReason; 3] = [DropReason::PageLimit, DropReason::GroupLimit, DropReason::MemoryLimit];

#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    /// They apply before their partial.
    Rules(Rules),
    /// It follows this step of its partial.
    Cut(u32, Cut),
}

impl Decision {
    pub fn write(&self, out: &mut Vec<u8>) {
        let hashes = |names: &[u64]| names.iter().map(|name| name.to_le_bytes()).collect();
        let wire = match *self {
            Self::Rules(ref rules) => DecisionV3::Rules(RulesV3::of(rules)),
            Self::Cut(step, Cut::Pages(reason, ref names)) => {
                DecisionV3::Pages(step, place(&REASONS, &reason), hashes(names))
            }
            Self::Cut(step, Cut::Groups(reason, ref names)) => {
                DecisionV3::Groups(step, place(&REASONS, &reason), hashes(names))
            }
            Self::Cut(step, Cut::Visitors(Sampling { through, one_in })) => {
                DecisionV3::Visitors(step, through.0, one_in)
            }
            Self::Cut(step, Cut::EventIds(period)) => DecisionV3::EventIds(step, period.0),
        };
        V3.write(&wire, out);
    }

    pub fn read(bytes: &[u8]) -> Result<Self, Unreadable> {
        let wire = if V2.starts(bytes) {
            DecisionV3::Rules(V2.read::<RulesV2>(bytes)?.into())
        } else {
            V3.read(bytes)?
        };
        wire.read().ok_or(Unreadable::Damaged)
    }
}

#[derive(Serialize, Deserialize)]
enum DecisionV3 {
    Rules(RulesV3),
    /// A step, a reason, and hashes of names.
    Pages(u32, u8, Vec<[u8; 8]>),
    Groups(u32, u8, Vec<[u8; 8]>),
    /// A step, the last window, and one in how many.
    Visitors(u32, i64, u32),
    /// A step, and the first period that is kept.
    EventIds(u32, i64),
}

impl DecisionV3 {
    fn read(self) -> Option<Decision> {
        let reason = |place: u8| REASONS.get(usize::from(place)).copied();
        let names = |hashes: Vec<[u8; 8]>| hashes.into_iter().map(u64::from_le_bytes).collect();
        Some(match self {
            Self::Rules(rules) => Decision::Rules(rules.read()?),
            Self::Pages(step, place, hashes) => {
                Decision::Cut(step, Cut::Pages(reason(place)?, names(hashes)))
            }
            Self::Groups(step, place, hashes) => {
                Decision::Cut(step, Cut::Groups(reason(place)?, names(hashes)))
            }
            Self::Visitors(step, through, one_in) => {
                Decision::Cut(step, Cut::Visitors(Sampling { through: WindowId(through), one_in }))
            }
            Self::EventIds(step, period) => Decision::Cut(step, Cut::EventIds(WindowId(period))),
        })
    }
}

/// What the rules of every version start with.
#[derive(Serialize, Deserialize)]
pub(super) struct Basics {
    lateness: i64,
    top: u32,
    updates: u8,
    rankings: u8,
    rank_by: u8,
    hide: Vec<String>,
    early_every: Option<i64>,
    idle_after: i64,
}

#[derive(Serialize, Deserialize)]
pub(super) struct RulesV3 {
    basics: Basics,
    labels: Vec<String>,
    topics: Vec<String>,
    skips_replaced: bool,
    history: Option<i64>,
}

/// Earlier versions had limits among their rules, and worked their evictions out again in a replay. Today's
/// replay of their partials makes none, so it counts exactly what they may have evicted since their snapshot.
#[derive(Deserialize)]
pub(super) struct RulesV1 {
    basics: Basics,
    _limits: [u64; 3],
}

#[derive(Deserialize)]
pub(super) struct RulesV2 {
    first: RulesV1,
    _edition_and_limit: (u8, u64),
    labels: Vec<String>,
    topics: Vec<String>,
}

impl From<RulesV1> for RulesV2 {
    fn from(first: RulesV1) -> Self {
        Self { first, _edition_and_limit: (0, 0), labels: Vec::new(), topics: Vec::new() }
    }
}

impl From<RulesV2> for RulesV3 {
    fn from(RulesV2 { first, labels, topics, .. }: RulesV2) -> Self {
        Self { basics: first.basics, labels, topics, skips_replaced: false, history: None }
    }
}

impl RulesV3 {
    pub fn of(rules: &Rules) -> Self {
        let basics = Basics {
            lateness: rules.lateness.0,
            top: rules.top as u32,
            updates: place(&UPDATES, &rules.updates),
            rankings: place(&RANKINGS, &rules.rankings),
            rank_by: place(&MEASURES, &rules.rank_by),
            hide: rules.hide.expressions().to_vec(),
            early_every: rules.early_every.map(|every| every.0),
            idle_after: rules.idle_after.0,
        };
        let Rules { labels, topics, skips_replaced, .. } = rules.clone();
        Self { basics, labels, topics, skips_replaced, history: rules.history.map(|span| span.0) }
    }

    /// `None` if no release could have written them.
    pub fn read(self) -> Option<Rules> {
        let Self { basics, labels, topics, skips_replaced, history } = self;
        let span = |millis, least| (least..=Span::LONGEST.0).contains(&millis).then_some(Span(millis));
        Some(Rules {
            lateness: span(basics.lateness, 0)?,
            top: (basics.top > 0).then_some(basics.top as usize)?,
            updates: *UPDATES.get(usize::from(basics.updates))?,
            rankings: *RANKINGS.get(usize::from(basics.rankings))?,
            rank_by: *MEASURES.get(usize::from(basics.rank_by))?,
            hide: basics.hide.try_into().ok()?,
            early_every: match basics.early_every {
                Some(millis) => Some(span(millis, 1)?),
                None => None,
            },
            idle_after: span(basics.idle_after, 0)?,
            labels,
            topics,
            skips_replaced,
            history: history.map(Span),
        })
    }
}

/// Of a choice among all that can be stored.
pub(super) fn place<T: PartialEq>(choices: &[T], choice: &T) -> u8 {
    choices.iter().position(|listed| listed == choice).expect("every choice is listed") as u8
}
