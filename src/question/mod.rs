//! Questions about any page of a list's current window, and their answers. `kafka` carries them to the ranker.

mod answer;
mod spelling;

use serde::{Deserialize, Serialize};

pub use self::answer::Inquiry;
use crate::engine::NoSheet;

/// Instances of different releases exchange these as JSON, and pass over what they cannot read.
#[derive(Debug, Serialize, Deserialize)]
pub struct Question {
    pub list: String,
    /// Empty without grouping.
    pub group: String,
    pub wanted: Wanted,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Wanted {
    /// By its URL or key, in any spelling.
    Page(String),
    Stretch {
        search: String,
        offset: usize,
        limit: usize,
    },
}

pub type Answer = Result<serde_json::Value, Declined>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Declined {
    NoWindowYet,
    UnknownGroup,
    HiddenPage,
    /// The figures would be old, or lack a part of the input.
    Behind,
    /// For the instance that was asked.
    TooMany,
    /// The ranker has more than it can answer in time.
    Busy,
    Unanswered,
    /// With what the cluster's owner has to do.
    NoTopics(String),
}

impl From<NoSheet> for Declined {
    fn from(cause: NoSheet) -> Self {
        match cause {
            NoSheet::NoWindowYet => Self::NoWindowYet,
            NoSheet::UnknownGroup => Self::UnknownGroup,
            NoSheet::HiddenPage => Self::HiddenPage,
        }
    }
}
