//! Administration: creating, trimming and checking topics, and deleting stored state.

mod cluster;
mod native;
mod reset;
mod stored_lists;
mod topics;
mod upkeep;
mod validation;

pub use cluster::Cluster;
pub use reset::Reset;
pub use validation::{check, requirements};
