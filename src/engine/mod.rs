//! The event-time engine: plain state machines that do no I/O and read no clock.
//!
//! ```text
//! columns of views ─► Counter (one per input partition) ─► Partial ─► Ranker ─► rankings and updates
//! ```
//!
//! Texts come in as numbers from a [`Dictionary`]. A [`Counter`] decides which windows take each view, and a
//! [`Sealer`] sums them per page. A [`Ranker`] is a function of the partials and the cuts that it is given.
//! A replay joins a [`Counter`] and a [`RankerStage`] in memory; the service joins them
//! through a Kafka topic.
//!
//! Here is a straggler at work, in the notation of `tests/scenarios`, where it runs as a test:
//!
//! ```text
#![doc = include_str!("../../tests/scenarios/06-corrections.txt")]
//! ```

mod budget;
mod counter;
mod dictionary;
mod frontier;
pub mod hidden;
mod names;
mod partial;
mod pipeline;
mod prefetch;
mod progress;
mod ranker;
mod records;
pub mod same;
mod settings;
mod time;
mod watermark;
mod window_set;
mod windows;

pub use budget::{Allowance, Budget, Limits};
pub use counter::{Counter, Sealer, shard_of};
pub use dictionary::{Dictionary, MAX_VALUES, Memo, TextId};
pub use hidden::Hidden;
pub use names::Names;
pub use partial::*;
pub use pipeline::{RankerStage, Sealed};
pub use progress::{Continuity, ProgressState, TopicProgress};
pub use ranker::{Cause, Cut, Excerpt, Labels, NoSheet, Paper, Ranker, Results, Sheet, state};
pub use records::*;
pub use settings::*;
pub use time::{Span, Timestamp};
pub use watermark::Watermark;
pub use windows::{CalendarUnit, Run, WindowId, Windows};

#[cfg(test)]
pub mod tests;
