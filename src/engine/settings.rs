//! What the engine is asked to compute. `config` validates these before the engine sees them.

use std::fmt;

use regex::RegexSet;
use serde::{Deserialize, Serialize};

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

/// As flags. Stored state is tied to this text, so it must never change.
impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.windows)?;
        if let Some(field) = &self.group_by {
            write!(f, " --group-by {field}")?;
        }
        if let Some(field) = &self.visitor_field {
            write!(f, " --visitor-field {field}")?;
        }
        Ok(())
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
    pub rank_by: RankBy,
    pub hide: Hidden,
    /// Above zero.
    pub early_every: Option<Span>,
    pub idle_after: Span,
    pub limits: Limits,
}

/// What one ranker holds at most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    pub pages: usize,
    pub groups: usize,
    /// Pairs of a visitor and a page or group.
    pub visitors: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Updates {
    All,
    Changed,
    Corrections,
    Off,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Rankings {
    All,
    Latest,
    /// Not with `early_every`.
    Final,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RankBy {
    Views,
    /// Needs a visitor field.
    Visitors,
    /// Needs a slide that divides the window.
    Growth,
}

/// Regular expressions for the pages that rankings leave out.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(try_from = "Vec<String>", into = "Vec<String>")]
pub struct Hidden(pub RegexSet);

impl Hidden {
    pub fn covers(&self, url: &str) -> bool {
        !self.0.is_empty() && self.0.is_match(url)
    }
}

impl TryFrom<Vec<String>> for Hidden {
    type Error = regex::Error;

    fn try_from(patterns: Vec<String>) -> Result<Self, regex::Error> {
        RegexSet::new(patterns).map(Self)
    }
}

impl From<Hidden> for Vec<String> {
    fn from(hidden: Hidden) -> Self {
        hidden.0.patterns().to_vec()
    }
}

impl PartialEq for Hidden {
    fn eq(&self, other: &Self) -> bool {
        self.0.patterns() == other.0.patterns()
    }
}
