//! Logs that are neither JSON nor tables.

mod access;
mod balancers;
mod line;
mod pairs;
pub mod prefix;
mod template;

pub use access::{diagnose, is_error_line, read_plain, read_quoted};
pub use line::split_request;
pub use pairs::read_pairs;
pub use template::Template;
