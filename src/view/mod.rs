//! Fields to what each list counts: page rules, conditions, keys, groups, visitors, sums and labels.
//!
//! ```text
//! records ─► Reader ─► Rows of raw values ─► Viewer ─► Batch of ids ─► each list's columns
//! ```
//!
//! Any thread may read. One views, in input order: it turns each text into an id once, and remembers what follows
//! from that id, such as a URL's page and the page's section. `plan` says which columns the lists need.

mod batch;
mod channel;
mod condition;
mod definitions;
mod derive;
mod field;
#[cfg(any(test, fuzzing))]
pub mod invariants;
mod notes;
mod outcome;
mod pages;
mod plan;
mod planner;
mod reader;
mod rows;
mod selection;
mod settings;
mod template;
#[cfg(test)]
mod tests;
mod viewer;
mod warnings;

pub use batch::{Batch, Event, Item, Selected};
pub use definitions::{Definitions, Rule, Value};
pub use field::Field;
pub use notes::Notes;
pub use outcome::{Filter, Rewrite};
pub use pages::{Affix, Collapse, OtherEvents, PageRules, Rewriter, agent_patterns};
pub use reader::Reader;
pub use rows::Rows;
pub use selection::{MAX_LISTS, Selection};
pub use settings::Settings;
pub use template::Template;
pub use viewer::Viewer;
