//! The failures that retrying cannot cure. Every other error is retried.

use std::fmt::Display;

use super::deployment::Deployment;
use crate::stored::Unreadable;

/// Stored state or topics that the service will not run on.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Refusal {
    #[error("{0}")]
    Settings(String),
    #[error("{0}")]
    State(String),
    #[error("{0}")]
    Newer(String),
    #[error(
        "group {0:?} counts other topics than {1:?}, so this looks like a second deployment, whose pages would \
         blend into its rankings.\nChoose another --group. To move the group to these topics, pass \
         --replace-input once."
    )]
    OtherInput(String, String),
    #[error("{0}.\nTo run all the same, pass --allow-lossy-topics.")]
    LossyTopic(String),
}

impl Refusal {
    pub fn is_about_settings(&self) -> bool {
        !matches!(self, Self::State(_) | Self::Newer(_))
    }
}

/// Each is about the state of a list, or with `None` of the whole group.
impl Deployment<'_> {
    pub(super) fn refuse(&self, list: Option<usize>, cause: impl Display) -> Refusal {
        let (owner, ways_out) = self.owner(list);
        Refusal::State(format!(
            "cannot resume {owner}: {cause}.\nGoing on would skip or recount views. To go on all the same, {ways_out}."
        ))
    }

    /// `damage` is what to say of it unless it is only too new.
    pub(super) fn refuse_unreadable(
        &self,
        list: Option<usize>,
        what: &str,
        cause: &Unreadable,
        damage: &str,
    ) -> Refusal {
        let (owner, _) = self.owner(list);
        match cause {
            Unreadable::Damaged => self.refuse(list, format!("{what} {damage}")),
            Unreadable::Newer(_) => Refusal::Newer(format!(
                "cannot resume {owner}: {what} was written by a newer hotpages. Upgrade this instance."
            )),
        }
    }

    pub(super) fn refuse_settings(&self, list: usize, stored: &str) -> Refusal {
        let ((owner, ways_out), current) = (self.owner(Some(list)), &self.layouts[list].settings);
        Refusal::Settings(format!(
            "these settings do not fit the state of {owner}\nstored:  {stored}\ncurrent: {current}\n\
             Restore the stored settings, {ways_out}."
        ))
    }

    /// Whose state it is, and the ways to do without it.
    fn owner(&self, list: Option<usize>) -> (String, String) {
        let group = format!("group {:?}", self.plan.group);
        let Some(list) = list.and_then(|list| self.plan.lists[list].shown_name()) else {
            return (group, "choose another --group, or start afresh with `hotpages reset`".into());
        };
        let rename = "give the list a new name, which catches up by itself";
        (
            format!("list {list:?} of {group}"),
            format!("{rename}, or start it afresh with `hotpages reset --list {list}`"),
        )
    }
}
