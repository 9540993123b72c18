//! Flags, variables and the configuration file, turned into typed and validated settings.

mod input;
mod problems;

pub use input::InputArgs;
pub use problems::Problems;
