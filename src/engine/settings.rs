//! What the engine is asked to compute. `config` validates these before the engine sees them.

use regex::RegexSet;

use super::{Span, Windows};

#[derive(Clone, Debug)]
pub struct Settings {
    pub shape: Shape,
    pub delay: Span,
    /// Above zero.
    pub watermark_step: Span,
    pub max_future: Span,
    pub rules: Rules,
}

/// The settings that stored state is tied to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shape {
    pub windows: Windows,
    /// The value of `--group-by`.
    pub group_by: Option<String>,
    /// The value of `--visitor-field`.
    pub visitor_field: Option<String>,
}

/// The ranker's settings, which may change with a restart.
#[derive(Clone, Debug, PartialEq)]
pub struct Rules {
    pub lateness: Span,
    /// Above zero.
    pub top: usize,
    pub updates: Updates,
    pub rankings: Rankings,
    pub rank_by: RankBy,
    pub hide: Hidden,
    /// Above zero.
    pub early_every: Option<Span>,
    pub idle_after: Span,
    pub limits: Limits,
}

/// What one ranker holds at most.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub pages: usize,
    pub groups: usize,
    /// Pairs of a visitor and a page or group.
    pub visitors: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Updates {
    All,
    Changed,
    Corrections,
    Off,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rankings {
    All,
    Latest,
    /// Not with `early_every`.
    Final,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RankBy {
    Views,
    /// Needs a visitor field.
    Visitors,
    /// Needs a slide that divides the window.
    Growth,
}

/// Regular expressions for the pages that rankings leave out.
#[derive(Clone, Debug, Default)]
pub struct Hidden(pub RegexSet);

impl PartialEq for Hidden {
    fn eq(&self, other: &Self) -> bool {
        self.0.patterns() == other.0.patterns()
    }
}
