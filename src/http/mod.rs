//! The read API, the live page, metrics and probes.
//!
//! Rankings come from the rankings topic by way of the `Feed`, so any instance can serve them,
//! and no reader shares anything with the processing loops.

mod api;
mod feed;
mod history;
mod page;
mod routes;
mod server;
#[cfg(test)]
mod tests;
mod token;

use std::net::SocketAddr;

pub use feed::Feed;
pub use server::Server;
pub use token::Token;

#[derive(Clone, Debug)]
pub struct Settings {
    pub address: SocketAddr,
    /// Guards the API. Metrics, probes and the page's own files hold no rankings and stay open.
    pub token: Option<Token>,
}
