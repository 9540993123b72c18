//! What the service does, apart from its I/O.
//!
//! ```text
//! input ─► counter ─► a list's partials ─► its ranker ─► rankings, updates
//!             └─► late                          └─► its journal, in the snapshots topic
//! ```
//!
//! Each stage works in *sessions*. A session starts from what is committed, takes records and the time, and
//! hands out transactions. On any failure, or when its partitions move, it is dropped with all that it had
//! in memory. So recovery, failover and a normal start are one path. `kafka` runs sessions on a cluster, and
//! the simulation runs the same ones in memory.

mod counter;
mod deployment;
mod journal;
mod list_watch;
mod logs;
mod newest_headers;
mod outlook;
mod plan;
mod ranker;
mod refusal;
#[cfg(test)]
mod simulation;
mod timer;
mod transaction;

pub use counter::{COMMON, CounterSession, InputRecord};
pub use deployment::{Deployment, ListLayout, RankerId, Sizes};
pub use journal::Kept;
pub use list_watch::ListWatch;
pub use logs::{EachRecord, Logs};
pub use outlook::Outlook;
pub use plan::{DEFAULT_LIST, List, ListTopics, Plan, StartFrom};
pub use ranker::RankerSession;
pub use refusal::Refusal;
use timer::Timer;
pub use transaction::{Committed, Destination, Outlet, Transaction};
