//! The `hotpages` program. Its interface is the command line; this library offers no Rust API.

mod cli;
mod clock;
mod config;
mod counting;
mod decode;
mod demo;
mod engine;
mod explain;
mod flags;
#[cfg(fuzzing)]
pub mod fuzzing;
mod generate;
mod hide_file;
mod http;
mod inspect;
mod kafka;
mod mark;
mod merge;
mod named_enum;
mod output;
mod question;
mod replay;
mod scan;
mod service;
mod small_file;
mod source;
mod stored;
mod sync;
mod telemetry;
mod view;

#[doc(hidden)]
pub use cli::main;
