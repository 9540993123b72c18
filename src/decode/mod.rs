//! Bytes to entries of fields. How a record is read never depends on the records before it.
//!
//! `detector` finds the format of a text and has it fill in `Fields`, which only point into the text.
//! `unpack` follows shippers' wrappers and trackers' batches to the requests inside them. `entry` reads each
//! one's URL and time, and `decoder` joins these steps.

mod ambiguous;
pub mod binary;
pub mod block;
mod decoder;
mod describe;
mod detector;
mod entry;
mod escape;
mod event_id;
mod fault;
mod fields;
mod form;
#[cfg(any(test, fuzzing))]
pub mod invariants;
mod json;
mod layout;
mod log;
mod mapping;
mod names;
mod paths;
mod record;
mod rejection;
mod role;
mod settings;
pub mod site;
mod slots;
mod table;
#[cfg(test)]
pub mod tests;
pub mod text;
mod time;
mod unpack;
pub mod value;
mod vocabulary;

pub use binary::SCHEMA_ID_HEADER;
pub use decoder::Decoder;
pub use describe::Description;
pub use entry::{Decoded, Entry};
pub use fault::{Fault, Result};
pub use fields::Fields;
pub use layout::Layout;
pub use names::names_event;
pub use paths::{checked_name, split_outside_brackets, without_root};
pub use record::{Framing, KafkaRecord, Record, is_comment};
pub use rejection::{RejectReason, Rejection, Unavailable};
pub use role::Role;
pub use settings::Settings;
pub use table::Table;
pub use vocabulary::Tracker;
