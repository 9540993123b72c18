//! The failures that retrying cannot cure. Every other error is retried.

use crate::stored::Unreadable;

/// Stored state or topics that the service will not run on.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub enum Refusal {
    Settings(String),
    State(String),
    Newer(String),
}

/// Whose state is refused.
pub struct Owner {
    name: String,
    /// How to do without the state.
    ways_out: String,
}

impl Owner {
    /// `list` is `None` for the whole group's, and where lists have no names.
    pub fn new(group: &str, list: Option<&str>) -> Self {
        let Some(list) = list else {
            let ways_out = "choose another --group, or start afresh with `hotpages reset`".into();
            return Self { name: format!("group {group:?}"), ways_out };
        };
        let ways_out = format!(
            "give the list a new name, which catches up by itself, or start it afresh with \
             `hotpages reset --list {list}`"
        );
        Self { name: format!("list {list:?} of group {group:?}"), ways_out }
    }

    pub fn refuse(&self, cause: &str) -> Refusal {
        let Self { name, ways_out } = self;
        Refusal::State(format!(
            "cannot resume {name}: {cause}.\nGoing on would skip or recount views. To go on all the same, {ways_out}."
        ))
    }

    /// `damage` is what to say of it unless it is only too new.
    pub fn refuse_unreadable(&self, what: &str, cause: &Unreadable, damage: &str) -> Refusal {
        match cause {
            Unreadable::Damaged => self.refuse(&format!("{what} {damage}")),
            Unreadable::Newer(_) => Refusal::Newer(format!(
                "cannot resume {}: {what} was written by a newer hotpages. Upgrade this instance.",
                self.name
            )),
        }
    }

    pub fn refuse_settings(&self, stored: &str, current: &str) -> Refusal {
        let Self { name, ways_out } = self;
        Refusal::Settings(format!(
            "these settings do not fit the state of {name}\nstored:  {stored}\ncurrent: {current}\n\
             Restore the stored settings, {ways_out}."
        ))
    }
}
