//! Flags, variables and the configuration file, turned into typed and validated settings.
//!
//! A setting is one field of a `clap::Args` struct. Its type or `value_parser` checks a value from any
//! source, its `value_name` says how the file may write it (see `form`), and its doc comment is its help and
//! its row in the manual. A list can override every field under `lists::ListArgs`.
//!
//! A struct whose fields need no more than that is the type that its module uses, as `decode::Settings` is.
//! Each other struct's `resolve` checks what takes several settings or a file to know.

mod engine;
mod fields;
mod form;
mod generate;
mod http;
mod kafka;
mod layers;
mod lists;
mod memory;
mod pages;
mod problems;
mod processing;
mod scan;
mod schema;
mod service;
mod values;
mod yaml;

pub use engine::{CALENDAR_UNITS, RANKINGS, longest_lateness};
pub use generate::{Generation, TrafficArgs};
pub use http::HttpArgs;
pub use kafka::KafkaArgs;
pub use layers::Layers;
pub use memory::Size;
#[cfg(any(test, fuzzing))]
pub use pages::PageArgs;
pub use problems::{Problems, WrongSettings};
pub use processing::{ProcessedList, Processing, ProcessingArgs};
pub use scan::ScanArgs;
pub use service::ServiceArgs;
pub use values::{moment_in, topic_name};
