//! The records users read.
