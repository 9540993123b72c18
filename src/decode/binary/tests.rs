use std::sync::Arc;

use apache_avro::types::Value as AvroValue;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use prost_reflect::prost::Message;
use prost_reflect::prost::encoding::encode_varint;
use prost_reflect::{DynamicMessage, Value as ProtoValue};
use serde_json::{Value, json};

use super::avro::Avro;
use super::fuzzing::{AVRO, MAX_RECORD_BYTES, PROTO_FILE, SCHEMAS, fuzz};
use super::json::MAX_DEPTH;
use super::proto_file::ProtoFile;
use super::registry::Unread;
use super::transcoder::{FINGERPRINT_BYTES, SINGLE_OBJECT_MAGIC, Schemas, Transcoder};
use super::{avro_schema, wire};

fn read(schemas: &Schemas, record: &[u8]) -> Result<Value, String> {
    match Transcoder::new(schemas, MAX_RECORD_BYTES).text(record, None) {
        Ok(text) => Ok(serde_json::from_slice(text).unwrap()),
        Err(Unread::Rejected(rejection)) => Err(format!("{:?}: {}", rejection.reason, rejection.detail)),
        Err(Unread::Unavailable(problem)) => panic!("{problem}"),
    }
}

fn avro(schema: &str) -> Schemas {
    Schemas::Avro(Arc::new(Avro::parse(schema, &[]).unwrap()))
}

fn zigzags(numbers: &[i64]) -> Vec<u8> {
    let mut bytes = Vec::new();
    numbers.iter().for_each(|number| encode_varint((number << 1 ^ number >> 63) as u64, &mut bytes));
    bytes
}

fn framed(id: u32, payload: &[u8]) -> Vec<u8> {
    [&[0], &id.to_be_bytes()[..], payload].concat()
}

/// Written by the Avro project's own encoder.
fn avro_view(url: &str, count: i64, score: f64) -> Vec<u8> {
    let fields = [
        ("url", url.into()),
        ("time", AvroValue::TimestampMicros(1_431_858_349_123_456)),
        ("kind", AvroValue::Enum(1, "CLICK".into())),
        ("id", AvroValue::Fixed(2, vec![b'a', 0xff])),
        ("score", AvroValue::Union(3, Box::new(score.into()))),
        ("counts", AvroValue::Map([(url.to_owned(), count.into())].into())),
        ("gaps", AvroValue::Array(vec![AvroValue::Null; 2])),
        ("referrer", AvroValue::Union(0, Box::new(AvroValue::Null))),
    ];
    avro_schema::accept_any_name();
    let schema = apache_avro::Schema::parse_str(AVRO).unwrap();
    let writer = apache_avro::writer::datum::GenericDatumWriter::builder(&schema).build().unwrap();
    writer
        .write_value_to_vec(AvroValue::Record(fields.map(|(name, value)| (name.to_owned(), value)).into()))
        .unwrap()
}

fn proto_view(url: &str, depth: usize) -> Vec<u8> {
    let view = || DynamicMessage::new(PROTO_FILE.message_named(Some("View")).unwrap());
    let mut innermost = view();
    innermost.set_field_by_name("url", ProtoValue::String(url.to_owned()));
    let refer = |inner, _| {
        let mut outer = view();
        outer.set_field_by_name("referrer", ProtoValue::Message(inner));
        outer
    };
    (1..depth).fold(innermost, refer).encode_to_vec()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn avro_reads_back_bare_and_framed(url in "(?s).{0,40}", count: i64, score: i32, id: u32) {
        let expected = json!({
            "url": url, "path": url, "time": "2015-05-17T10:25:49.123Z", "kind": "CLICK", "id": "a%FF",
            "score": f64::from(score) + 0.5, "counts": {&url: count}, "gaps": [null, null], "referrer": null,
        });
        let datum = avro_view(&url, count, f64::from(score) + 0.5);
        let single_object = [&SINGLE_OBJECT_MAGIC[..], &[7; FINGERPRINT_BYTES], &datum].concat();
        for record in [framed(id, &datum), single_object, datum] {
            prop_assert_eq!(read(&SCHEMAS[0], &record), Ok(expected.clone()));
        }
    }

    #[test]
    fn framing_reads_back(id: u32, indexes in prop::collection::vec(0..5000_i64, 1..6), url in "(?s).{1,40}") {
        let message = proto_view(&url, 1);
        let record = framed(id, &[zigzags(&[indexes.len() as i64]), zigzags(&indexes), message.clone()].concat());
        let (read_id, payload) = wire::unframe(&record).unwrap();
        let indexes = indexes.into_iter().map(|index| index as usize).collect();
        prop_assert_eq!((read_id, wire::message_indexes(payload)), (id, Some((indexes, &message[..]))));
        prop_assert_eq!(read(&SCHEMAS[1], &record), Ok(json!({"url": url})));
    }

    #[test]
    fn a_damaged_record_is_rejected_or_becomes_json(damage: Vec<(prop::sample::Index, u8)>, cut: prop::sample::Index) {
        let proto = proto_view("/a", 3);
        for mut record in [avro_view("/a", -7, 0.5), framed(9, &[&[0], &proto[..]].concat()), proto] {
            fuzz(&record[..cut.index(record.len())]);
            for (at, byte) in &damage {
                *at.get_mut(&mut record) = *byte;
                fuzz(&record);
            }
        }
    }
}

#[test]
fn claimed_lengths_allocate_nothing() {
    let misfit = Err("Malformed: does not fit its Avro schema".to_owned());
    for length in [i64::MAX, i64::MIN, 1 << 32, -1] {
        assert_eq!(read(&avro(r#""string""#), &zigzags(&[length])), misfit);
        assert_eq!(read(&avro(r#"{"type": "array", "items": "long"}"#), &zigzags(&[length, 1])), misfit);
    }
    let nulls = avro(r#"{"type": "array", "items": "null"}"#);
    assert_eq!(read(&nulls, &zigzags(&[-2, 0, 1, 0])), Ok(json!([null, null, null])));
    assert_eq!(
        read(&nulls, &zigzags(&[i64::MAX, 0])),
        Err("TooLarge: the record expands to over 32768 bytes".into())
    );
    assert_eq!(wire::message_indexes(&zigzags(&[i64::MAX, 1])), None);
}

#[test]
fn nesting_is_limited() {
    let too_deep = Err("TooLarge: the record's nesting is over 32 levels".to_owned());
    let list =
        avro(r#"{"type": "record", "name": "L", "fields": [{"name": "next", "type": ["null", "L"]}]}"#);
    let links = |depth| [vec![2; depth - 1], vec![0]].concat();
    assert!(read(&list, &links(MAX_DEPTH)).is_ok());
    assert_eq!(read(&list, &links(MAX_DEPTH + 1)), too_deep);
    let endless = avro(r#"{"type": "record", "name": "E", "fields": [{"name": "e", "type": "E"}]}"#);
    assert_eq!(read(&endless, &[1]), too_deep);

    assert!(read(&SCHEMAS[1], &proto_view("/", MAX_DEPTH)).is_ok());
    assert_eq!(read(&SCHEMAS[1], &proto_view("/", MAX_DEPTH + 1)), too_deep);
    let unknown_groups = [0x7b; MAX_RECORD_BYTES];
    assert_eq!(read(&SCHEMAS[1], &unknown_groups), Err("Malformed: does not fit its Protobuf schema".into()));
    let schema = ProtoFile::compile("deep.proto", |_| Some("message M {".repeat(100_000)));
    assert!(schema.unwrap_err().contains("nests deeper"));
}

#[test]
fn protobuf_well_known_types_become_plain_values() {
    let time = [0x12, 0x02, 0x08, 0x05];
    let kinds = [0x22, 0x04, 0x08, 0x07, 0x10, 0x01];
    let properties = [0x32, 0x0b, 0x0a, 0x09, 0x0a, 0x01, b'u', 0x12, 0x04, 0x1a, 0x02, b'/', b'a'];
    let id = [0x3a, 0x03, 0x0a, 0x01, 0xfe];
    assert_eq!(
        read(&SCHEMAS[1], &[&time[..], &kinds, &properties, &id].concat()),
        Ok(
            json!({"time": "1970-01-01T00:00:05.000Z", "kinds": {"7": "CLICK"}, "properties": {"u": "/a"}, "id": "%FE"})
        )
    );
}

#[test]
fn message_indexes_count_declared_messages() {
    assert_eq!(PROTO_FILE.message_at(&[0, 0]).unwrap().full_name(), "web.View.Inner");
    assert_eq!(PROTO_FILE.message_at(&[1]), None);
}

#[test]
fn schemas_compile_as_a_registry_holds_them() {
    let proto = r#"syntax = "proto3";
        import "confluent/meta.proto";
        import "confluent/type/decimal.proto";
        message View {
            option (confluent.message_meta).doc = "A view";
            string url = 1 [(confluent.field_meta) = { tags: ["public"] }];
            .confluent.type.Decimal price = 2;
            repeated TagsEntry tags = 3;
            message TagsEntry { option map_entry = true; string key = 1; string value = 2; }
            message Inner {}
        }"#;
    let file = ProtoFile::compile("view.proto", move |_| Some(proto.to_owned())).unwrap();
    assert_eq!(file.message_at(&[0, 1]).unwrap().name(), "Inner");
    let record = [0x0a, 0x01, b'/', 0x1a, 0x06, 0x0a, 0x01, b'k', 0x12, 0x01, b'v'];
    let schemas = Schemas::Protobuf(file.message_at(&[0]).unwrap());
    assert_eq!(read(&schemas, &record), Ok(json!({"url": "/", "tags": {"k": "v"}})));
}

#[test]
fn framed_json_needs_no_schema_and_other_frames_say_what_they_need() {
    assert_eq!(read(&Schemas::None, &framed(3, br#"{"url":"/"}"#)), Ok(json!({"url": "/"})));
    assert!(read(&Schemas::None, &framed(3, &[2, b'/'])).unwrap_err().contains("--schema-registry"));
}

fn proto(text: &'static str) -> Result<Schemas, String> {
    let file = ProtoFile::compile("view.proto", move |_| Some(text.to_owned()))?;
    Ok(Schemas::Protobuf(file.message_at(&[0]).unwrap()))
}

#[test]
fn proto2_fields_may_differ_only_in_their_spelling() {
    let schema = proto("message View { optional string user_id = 1; optional string userId = 2; }").unwrap();
    assert_eq!(read(&schema, b"\x0a\x01a\x12\x01b"), Ok(json!({"user_id": "a", "userId": "b"})));
}

#[test]
fn a_protobuf_edition_is_read_or_refused_by_name() {
    let schema = proto(
        r#"// edition = "1999";
        /* A view. */ edition = "2023";
        option features.field_presence = IMPLICIT;
        message View {
            option features.json_format = LEGACY_BEST_EFFORT;
            string url = 1 [features.field_presence = EXPLICIT];
            int32 seconds = 2 [features.field_presence = EXPLICIT];
            repeated int32 scores = 3;
            enum Kind { option features.enum_type = CLOSED; PAGE = 1; }
            Kind kind = 4;
            map<string, string> tags = 5;
        }"#,
    );
    assert_eq!(
        read(&schema.unwrap(), b"\x0a\x01/\x10\x00\x1a\x02\x07\x08\x20\x01\x2a\x06\x0a\x01k\x12\x01v"),
        Ok(json!({"url": "/", "seconds": 0, "scores": [7, 8], "kind": "PAGE", "tags": {"k": "v"}}))
    );
    for (text, cause) in [
        (r#"edition = "2023"; message V { V v = 1 [features.message_encoding = DELIMITED]; }"#, "DELIMITED"),
        (r#"edition = "2024"; export message V {}"#, "edition 2024, of which only"),
        (r#"edition = '2099'; message V {}"#, "edition 2099, which is not supported"),
    ] {
        let problem = proto(text).unwrap_err();
        assert!(problem.contains(cause), "{problem}");
    }
}
