//! Bytes to entries of fields. How a record is read never depends on the records before it.
//!
//! `detector` finds the format of a text and has it fill in `Fields`, which only point into the text.
//! `unpack` follows shippers' wrappers and trackers' batches to the requests inside them. `entry` reads each
//! one's URL and time, and `decoder` joins these steps.

mod advice;
mod ambiguous;
mod arena;
pub mod avro_file;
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
mod url;
pub mod value;
mod vocabulary;

pub use advice::{DATE_ORDER_WARNING, LOCAL_TIME_WARNING, THOUSANDS_WARNING};
pub use binary::{KafkaRecord, SCHEMA_ID_HEADER};
pub use decoder::Decoder;
pub use describe::Description;
pub use entry::{Decoded, Entry, EventTime};
#[allow(unused_imports)]
pub use fault::Fault;
pub use fields::Fields;
pub use layout::{Format, Layout};
pub use log::Template;
#[allow(unused_imports)]
pub use names::names_event;
pub use record::{Framing, Record, is_comment};
pub use rejection::{RejectReason, Rejection, Unavailable};
pub use role::Role;
pub use settings::{IdField, Settings, TimeField};
pub use table::Table;
pub use time::TimeFormat;
pub use vocabulary::Tracker;
