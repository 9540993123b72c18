//! Every format that is stored in Kafka, by version.
//!
//! Plain data of the engine's is stored as it derives `Serialize`: fields and variants by their order. So a change
//! to such a type is a change of format, which the fixtures notice. A released format then needs a copy of the old type.

pub mod checkpoint;
mod decision;
mod earlier_rules;
mod envelope;
pub mod journal;
pub mod partial;
pub mod snapshot;
#[cfg(test)]
mod tests;

pub use decision::Decision;
pub use envelope::Unreadable;
