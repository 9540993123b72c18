//! What must hold for any bytes. The property tests and the fuzzer share it.

use std::sync::{Arc, LazyLock};

use super::json::MAX_EXPANSION;
use super::{Avro, ProtoFile, Schemas, Transcoder, avro_file, wire};

pub const MAX_RECORD_BYTES: usize = 4096;

/// Has every kind of type, one that holds itself, and items that take no bytes.
pub const AVRO: &str = r#"{"type": "record", "name": "View", "namespace": "web", "fields": [
    {"name": "url", "type": "string", "aliases": ["path"]},
    {"name": "time", "type": {"type": "long", "logicalType": "timestamp-micros"}},
    {"name": "kind", "type": {"type": "enum", "name": "Kind", "symbols": ["PAGE", "CLICK"]}},
    {"name": "id", "type": {"type": "fixed", "name": "Id", "size": 2}},
    {"name": "score", "type": ["null", "boolean", "float", "double", "bytes", "Id"]},
    {"name": "counts", "type": {"type": "map", "values": "long"}},
    {"name": "gaps", "type": {"type": "array", "items": "null"}},
    {"name": "referrer", "type": ["null", "View"]}]}"#;

pub const PROTO: &str = r#"syntax = "proto3";
    package web;
    import "google/protobuf/struct.proto";
    import "google/protobuf/timestamp.proto";
    import "google/protobuf/wrappers.proto";
    message View {
        string url = 1;
        google.protobuf.Timestamp time = 2;
        enum Kind { PAGE = 0; CLICK = 1; }
        Kind kind = 3;
        map<int32, Kind> kinds = 4;
        repeated double scores = 5;
        google.protobuf.Struct properties = 6;
        google.protobuf.BytesValue id = 7;
        View referrer = 8;
        google.protobuf.BoolValue paid = 9;
        float share = 10;
        message Inner { string path = 1; }
    }"#;

pub static PROTO_FILE: LazyLock<ProtoFile> =
    LazyLock::new(|| ProtoFile::compile("view.proto", |_| Some(PROTO.to_owned())).expect("a valid schema"));

pub static SCHEMAS: LazyLock<[Schemas; 2]> = LazyLock::new(|| {
    let avro = Avro::parse(AVRO, &[]).expect("a valid schema");
    [Schemas::Avro(Arc::new(avro)), Schemas::Protobuf(PROTO_FILE.message_named(None).expect("one message"))]
});

/// A record is rejected, or becomes valid JSON of bounded size.
pub fn check(record: &[u8]) {
    // A container becomes several lines, and has a fuzz target of its own.
    let record = if record.starts_with(avro_file::MAGIC) { &record[1..] } else { record };
    let indexes = wire::unframe(record).and_then(|(_, payload)| wire::message_indexes(payload));
    indexes.and_then(|(indexes, _)| PROTO_FILE.message_at(&indexes));
    assert!(wire::schema_id(record).is_none_or(|(id, _)| id.to_string().len() <= 36));
    if let Ok(text) = Transcoder::new(&Schemas::None, MAX_RECORD_BYTES).text(record, None) {
        assert!(record.ends_with(text));
    }
    for schemas in SCHEMAS.iter().filter(|_| (1..=MAX_RECORD_BYTES).contains(&record.len())) {
        if let Ok(text) = Transcoder::new(schemas, MAX_RECORD_BYTES).text(record, None) {
            assert!(text.len() <= MAX_RECORD_BYTES * MAX_EXPANSION);
            let json = serde_json::from_slice::<serde::de::IgnoredAny>(text);
            assert!(json.is_ok() && str::from_utf8(text).is_ok(), "{}", text.escape_ascii());
        }
    }
}
