//! The ranker stage: one log of partials in; results, journal entries and its position in that log out.

mod outbox;
mod session;
mod snapshots;

pub use session::RankerSession;
