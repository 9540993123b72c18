//! The service on a real Apache Kafka broker, seen from outside.

#[path = "../support/mod.rs"]
pub mod support;

mod harness;
