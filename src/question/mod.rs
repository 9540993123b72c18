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

/// A page is named by its URL or key, in any spelling.
#[derive(Debug, Serialize, Deserialize)]
pub enum Wanted {
    Page(String),
    Stretch { search: String, offset: usize, limit: usize },
}

/// The API's JSON.
pub type Answer = Result<String, Declined>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Declined {
    #[error("no window has been ranked yet")]
    NoWindowYet,
    #[error("no ranking of this group; see /api/v1/groups")]
    UnknownGroup,
    #[error("this page is hidden")]
    HiddenPage,
    #[error(
        "this list is behind its input, as in a backlog or a failover, so its figures are old; see /api/v1/lists"
    )]
    Behind,
    #[error("an instance takes {} questions a second", crate::kafka::QUESTIONS_PER_SECOND)]
    TooMany,
    #[error("the ranker has as many questions as it can answer")]
    Busy,
    #[error("this list's ranker does not answer, as in a failover")]
    Unanswered,
    /// With what the cluster's owner has to do.
    #[error("{0}")]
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
