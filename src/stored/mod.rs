//! Every format that is stored in Kafka, by version.
//!
//! The layout of each is defined here, so that the engine's types can change without changing what is stored.

pub mod checkpoint;
mod decision;
mod envelope;
pub mod journal;
pub mod partial;

pub mod snapshot;
#[cfg(test)]
mod tests;

pub use decision::Decision;
pub use envelope::Unreadable;
