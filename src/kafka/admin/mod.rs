//! Administration: creating, trimming and checking topics, and deleting stored state.

mod cluster;
mod creation;
mod native;
mod question_topics;
mod requirements;
mod reset;
mod stored_lists;
mod topics;

pub use cluster::{Cluster, patiently};
pub use creation::{Creator, provide_topics};
pub use native::Rights;
pub use question_topics::QuestionTopics;
pub use requirements::requirements;
pub use reset::Reset;
pub use stored_lists::{ensure_own_topics, resting_lists};
pub use topics::{Role, ServiceTopic, service_topics, vet_topics};
