//! What counts as a page: which records are views, and which spellings are one page.

mod bots;
mod events;
mod requests;
mod rewrite;
mod rules;
mod static_files;

pub use requests::RequestFilter;
pub use rewrite::Rewriter;
pub use rules::{Affix, Collapse, OtherEvents, PageRules, agent_patterns};
