//! Metrics, logs and health.

mod gauges;
mod health;
mod logs;
mod metrics;

pub use gauges::Gauges;
pub use health::{Health, ListState, ListStatus, Pulse};
pub use logs::{Throttle, init_logs};
pub use metrics::Metrics;
