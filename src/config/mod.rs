//! Flags, variables and the configuration file, turned into typed and validated settings.

mod problems;

pub use problems::Problems;
