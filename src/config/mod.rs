//! Flags, variables and the configuration file, turned into typed and validated settings.

mod effective;
mod engine;
mod file;
mod http;
mod input;
mod layers;
mod logs;
mod problems;

pub use engine::EngineArgs;
pub use http::HttpArgs;
pub use input::InputArgs;
pub use layers::Layers;
pub use logs::{LogArgs, LogSettings};
pub use problems::{Problems, WrongSettings};
