//! What the engine is asked to compute. `config` validates these before the engine sees them.

use std::fmt;

use serde::{Deserialize, Serialize};

pub use super::hidden::Hidden;
use super::{Budget, Limits, Span, Windows};
use crate::named_enum::named_enum;

#[derive(Clone, Debug)]
pub struct Settings {
    pub shape: Shape,
    pub delay: Span,
    /// Above zero.
    pub watermark_step: Span,
    pub max_future: Span,
    /// At most 30 days.
    pub dedupe_for: Span,
    pub rules: Rules,
    pub limits: Limits,
    /// Shared by all lists.
    pub memory: Budget,
}

/// The settings that stored state is tied to. Each text is the value of the flag of its name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shape {
    pub windows: Windows,
    pub group_by: Option<String>,
    pub visitor_field: Option<String>,
    pub key: Option<String>,
    pub sum_field: Option<String>,
}

/// As flags. Stored state is tied to this text, so it must never change.
impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.windows)?;
        let fields = [
            ("group-by", &self.group_by),
            ("visitor-field", &self.visitor_field),
            ("key", &self.key),
            ("sum-field", &self.sum_field),
        ];
        let mut given = fields.into_iter().filter_map(|(flag, field)| Some((flag, field.as_ref()?)));
        given.try_for_each(|(flag, field)| write!(f, " --{flag} {field}"))
    }
}

/// The ranker's settings, which may change with a restart. A snapshot records them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rules {
    pub lateness: Span,
    /// Above zero.
    pub top: usize,
    pub updates: Updates,
    pub rankings: Rankings,
    /// Whether `latest` leaves out a ranking that the same partial replaces.
    pub skips_replaced: bool,
    /// For how long closed windows are kept. The engine only needs to know whether.
    pub history: Option<Span>,
    pub rank_by: RankBy,
    pub hide: Hidden,
    /// Above zero.
    pub early_every: Option<Span>,
    pub idle_after: Span,
    /// The labels' names, at most `MAX_LABELS`.
    pub labels: Vec<String>,
    /// The input topics. Empty in a replay of files.
    pub topics: Vec<String>,
}

impl Rules {
    /// Whether anything shows a window before it closes. If not, a ranker lets it wait until then, and a
    /// correction is a view like any other.
    pub fn shows_open_windows(&self) -> bool {
        self.rankings.has_interim() || self.updates.has_corrections()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Updates {
    All,
    Changed,
    Corrections,
    Final,
    Off,
}

impl Updates {
    pub fn has_corrections(self) -> bool {
        !matches!(self, Self::Final | Self::Off)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Rankings {
    All,
    Latest,
    /// Not with `early_every`.
    Final,
    AllAndFinal,
    LatestAndFinal,
}

impl Rankings {
    /// Whether windows are ranked before they close.
    pub fn has_interim(self) -> bool {
        self != Self::Final
    }

    /// Whether an interim ranking is left out unless it is `latest`.
    pub fn is_latest_only(self) -> bool {
        matches!(self, Self::Latest | Self::LatestAndFinal)
    }

    pub fn has_final(self) -> bool {
        matches!(self, Self::Final | Self::AllAndFinal | Self::LatestAndFinal)
    }
}

named_enum! {
    #[derive(Serialize, Deserialize)]
    pub enum RankBy {
        Views = "views",
        /// Needs a visitor field.
        Visitors = "visitors",
        /// Needs a slide that divides the window.
        Growth = "growth",
        /// Needs both.
        VisitorGrowth = "growth",
        /// Needs a sum field.
        Sum = "sum",
    }
}

impl RankBy {
    pub fn is_growth(self) -> bool {
        matches!(self, Self::Growth | Self::VisitorGrowth)
    }
}
