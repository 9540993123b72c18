//! The wall clock, which the engine only ever gets as an argument.

use crate::engine::Timestamp;

pub fn now() -> Timestamp {
    Timestamp(chrono::Utc::now().timestamp_millis())
}
