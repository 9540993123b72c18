//! What counts as a page: which records are views, and which spellings are one page.

mod bots;
mod requests;
mod rewrite;
mod rules;

pub use requests::RequestFilter;
pub use rewrite::{Rewriter, other_spellings};
pub use rules::{Affix, Collapse, OtherEvents, PageRules, agent_patterns};
