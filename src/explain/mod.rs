//! Follows one page through an input: which rules dropped or rewrote its records, and where it ranks.

mod explanation;
mod findings;
mod standing;
mod target;

pub use explanation::Explanation;
