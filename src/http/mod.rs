//! The read API as `docs/openapi.yaml` describes it, the live page, the widget, metrics and probes.
//!
//! Rankings come from the rankings topics by way of the `Feed`, so any instance can serve them, and no reader shares
//! anything with the processing loops. A request to the API becomes a `Reader`, whose `Sieve` decides what it sees.

mod access;
mod api;
mod archive;
mod bodies;
mod feed;
mod groups;
mod history;
mod lists;
mod loader;
mod pages;
mod past;
mod peer;
mod public;
mod ranking;
mod rankings;
mod reader;
mod refusal;
mod routes;
mod server;
mod sieve;
mod stream;
#[cfg(test)]
mod tests;
mod token;
mod turns;

pub use access::Access;
pub use feed::Feed;
pub use server::Server;
pub use token::Token;
