//! The read API, the live page, the widget, metrics and probes.
//!
//! Rankings come from the rankings topics by way of the `Feed`, so any instance can serve them,
//! and no reader shares anything with the processing loops.

mod access;
mod api;
mod archive;
mod bodies;
mod feed;
mod groups;
mod history;
mod list_settings;
mod loader;
mod page;
mod pages;
mod parameters;
mod past;
mod peer;
mod public;
mod reader;
mod refusal;
mod routes;
mod server;
mod sieve;
mod stream;
#[cfg(test)]
mod tests;
mod token;
mod trend;
mod turns;

pub use access::{Access, AllowedOrigin};
pub use feed::Feed;
pub use loader::fill_feed;
pub use public::{PublicHost, PublicRules};
pub use server::{Server, Settings};
pub use token::Token;
