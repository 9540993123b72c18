"""Measures hotpages beside Flink, Kafka Streams and a bare Kafka reader."""
