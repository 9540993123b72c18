//! Files and streams, cut into numbered records.

mod batches;
mod documents;
mod framer;
#[cfg(any(test, fuzzing))]
pub mod invariants;
mod line_ends;
mod lines;
mod stream;
#[cfg(test)]
mod tests;

pub use batches::{Batch, Location, Source};
