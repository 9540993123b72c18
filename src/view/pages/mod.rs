//! What counts as a page: which records are views, and which spellings are one page.

mod bots;
mod events;
mod requests;
mod rewrite;
mod rules;
mod static_files;

pub use requests::{Evidence, RequestFilter};
pub use rewrite::Rewriter;
pub use rules::{
    Collapse, OriginRule, OtherEvents, PageRules, Query, TrailingSlash, agent_patterns, pattern_set,
};
