//! The event-time engine.

mod records;
mod settings;
mod time;
mod windows;

pub use records::*;
pub use settings::*;
pub use time::{Span, Timestamp};
pub use windows::{CalendarUnit, Windows};
