//! The records users read.

pub mod csv;
pub mod json;
mod subject;
pub mod text;

pub use subject::{List, Source};
