//! What counts as a page: which records are views, and which spellings are one page.

mod bots;
mod events;
mod pattern;
mod requests;
mod rewrite;
mod rules;
mod static_files;

pub use pattern::{Collapse, agent_patterns, pattern_set};
pub use requests::{Evidence, RequestFilter};
pub use rewrite::Rewriter;
pub use rules::{OriginRule, OtherEvents, PageRules, Query, TrailingSlash};
