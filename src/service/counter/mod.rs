//! The counter stage: input records in; partials, late records and input offsets out, in one transaction.
//!
//! Each list has its own position in each partition. Lists at the same position share a *cursor*, so a
//! record is read and decoded once for them all. Usually there is only the common cursor. A list that is
//! behind it, because it is new, has rested, or was unknown to the partition's last owner, gets another
//! cursor, which merges into the next one ahead when it reaches it.

mod cursor;
mod late_topic;
mod lead;
mod partition;
mod session;
mod start;
mod unpublished;

pub use partition::COMMON;
pub use session::{CounterSession, InputRecord};
