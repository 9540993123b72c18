//! The failures that retrying cannot cure. Every other error is retried.

/// Stored state that the service will not run on.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Refusal {
    #[error(
        "these settings do not fit the state of group {group:?}\nstored:  {stored}\ncurrent: {current}\n\
         Restore the stored settings, choose another --group, or start afresh with `hotpages reset`."
    )]
    Settings { group: String, stored: String, current: String },
    #[error(
        "cannot resume group {group:?}: {cause}.\n\
         Going on would skip or recount views. Start afresh with `hotpages reset`, or choose another --group."
    )]
    State { group: String, cause: String },
    #[error("cannot resume group {group:?}: {what} was written by a newer hotpages. Upgrade this instance.")]
    Newer { group: String, what: String },
}

impl Refusal {
    pub(super) fn state(group: &str, cause: impl Into<String>) -> Self {
        Self::State { group: group.into(), cause: cause.into() }
    }
}
