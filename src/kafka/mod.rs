//! The service: both stages on Kafka.
