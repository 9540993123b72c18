use std::sync::Arc;

use apache_avro::types::Value as AvroValue;
use prost_reflect::prost::encoding::encode_varint;
use serde_json::{Value, json};

use super::invariants::{AVRO, MAX_RECORD_BYTES, PROTO_FILE, SCHEMAS, check};
use super::json::MAX_DEPTH;
use super::{Avro, ProtoFile, Schemas, Transcoder, wire};
use crate::decode::tests::{damage, pick};
use crate::engine::tests::for_each_seed;

fn read(schemas: &Schemas, record: &[u8]) -> Result<Value, String> {
    let mut transcoder = Transcoder::new(schemas, MAX_RECORD_BYTES);
    let text = transcoder.text(record, None).map_err(|unread| format!("{unread:?}"))?;
    Ok(serde_json::from_slice(text).unwrap())
}

fn avro(schema: Value) -> Schemas {
    Schemas::Avro(Arc::new(Avro::parse(&schema.to_string(), &[]).unwrap()))
}

fn proto(text: &str) -> Result<ProtoFile, String> {
    let text = text.to_owned();
    ProtoFile::compile("view.proto", move |_| Some(text.clone()))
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
    let schema = apache_avro::Schema::parse_str(AVRO).unwrap();
    let writer = apache_avro::writer::datum::GenericDatumWriter::builder(&schema).build().unwrap();
    writer.write_value_to_vec(AvroValue::Record(fields.map(|(name, it)| (name.into(), it)).into())).unwrap()
}

/// A view of `/`, inside so many others as their referrer.
fn proto_view(outer: usize) -> Vec<u8> {
    (0..outer).fold(b"\x0a\x01/".to_vec(), |inner, _| [&[0x42, inner.len() as u8], &inner[..]].concat())
}

#[test]
fn a_record_reads_back_in_any_frame_and_if_damaged_is_rejected_or_json() {
    for_each_seed(300, |rng| {
        let url =
            String::from_iter((0..rng.usize(..40)).map(|_| pick(rng, &['\0', '\n', '"', '\\', 'a', '页'])));
        let (count, score) = (rng.i64(..) >> rng.u32(..64), f64::from(rng.i32(..)) + 0.5);
        let view = json!({
            "url": url, "path": url, "time": "2015-05-17T10:25:49.123Z", "kind": "CLICK", "id": "a%FF",
            "score": score, "counts": {&url: count}, "gaps": [null, null], "referrer": null,
        });
        let (datum, referred) = (avro_view(&url, count, score), json!({"referrer": {"url": "/"}}));
        let indexes = zigzags(&[3, rng.i64(0..5000), 0, rng.i64(0..5000)]);
        for (schemas, mut record, expected) in [
            (&SCHEMAS[0], framed(rng.u32(..), &datum), &view),
            (&SCHEMAS[0], [&b"\xc3\x0112345678"[..], &datum].concat(), &view),
            (&SCHEMAS[0], datum, &view),
            (&SCHEMAS[1], framed(rng.u32(..), &[indexes, proto_view(1)].concat()), &referred),
            (&SCHEMAS[1], proto_view(1), &referred),
            (&Schemas::None, framed(3, view.to_string().as_bytes()), &view),
        ] {
            assert_eq!(read(schemas, &record).as_ref(), Ok(expected));
            for _ in 0..10 {
                damage(rng, &mut record);
                check(&record);
            }
        }
    });
}

#[test]
fn claimed_lengths_and_nesting_are_limited() {
    let [longs, nulls] = ["long", "null"].map(|items| avro(json!({"type": "array", "items": items})));
    let [list, endless] = [json!(["null", "L"]), json!("L")]
        .map(|next| avro(json!({"type": "record", "name": "L", "fields": [{"name": "next", "type": next}]})));
    let links = |depth| [vec![2; depth - 1], vec![0]].concat();
    assert!(read(&list, &links(MAX_DEPTH)).is_ok() && read(&SCHEMAS[1], &proto_view(MAX_DEPTH - 1)).is_ok());
    assert_eq!(read(&nulls, &zigzags(&[-2, 0, 1, 0])), Ok(json!([null, null, null])));
    let too_deep = "TooLarge, detail: \"the record's nesting is over 32 levels";
    for length in [i64::MAX, i64::MIN, 1 << 32, -1] {
        for (schemas, record, cause) in [
            (&avro(json!("string")), zigzags(&[length]), "does not fit its Avro schema"),
            (&longs, zigzags(&[length, 1]), "does not fit its Avro schema"),
            (&nulls, zigzags(&[i64::MAX, 0]), "TooLarge, detail: \"the record expands to over 32768 bytes"),
            (&list, links(MAX_DEPTH + 1), too_deep),
            (&endless, vec![1], too_deep),
            (&SCHEMAS[1], proto_view(MAX_DEPTH), too_deep),
            (&SCHEMAS[1], vec![0x7b; MAX_RECORD_BYTES], "does not fit its Protobuf schema"),
        ] {
            assert!(read(schemas, &record).unwrap_err().contains(cause), "{cause}");
        }
        assert_eq!(wire::message_indexes(&zigzags(&[length, 1])), None);
    }
}

#[test]
fn protobuf_values_are_plain_and_as_they_were_written() {
    let (time, kinds, id) = (&b"\x12\x02\x08\x05"[..], b"\x22\x04\x08\x07\x10\x01", b"\x3a\x03\x0a\x01\xfe");
    let properties = b"\x32\x0b\x0a\x09\x0a\x01u\x12\x04\x1a\x02/a";
    let view = json!({"time": "1970-01-01T00:00:05.000Z", "kinds": {"7": "CLICK"}, "properties": {"u": "/a"}, "id": "%FE"});
    assert_eq!(read(&SCHEMAS[1], &[time, kinds, properties, id].concat()), Ok(view));
    // A wrapper of `false` is not a missing one, and a float is not widened.
    let record = [&b"\x4a\x00\x55"[..], &0.1_f32.to_le_bytes()].concat();
    assert_eq!(read(&SCHEMAS[1], &record), Ok(json!({"paid": false, "share": 0.1})));
}

#[test]
fn proto_files_compile_as_a_registry_holds_them_or_are_refused_by_name() {
    let confluent = r#"syntax = "proto3";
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
    let edition = r#"// edition = "1999";
        /* A view. */ edition = "2023";
        option features.field_presence = IMPLICIT;
        message View {
            option features.json_format = LEGACY_BEST_EFFORT;
            int32 seconds = 2 [features.field_presence = EXPLICIT];
            repeated int32 scores = 3;
            enum Kind { option features.enum_type = CLOSED; PAGE = 1; }
            Kind kind = 4;
            map<string, string> tags = 5;
        }"#;
    let alike = "message View { optional string user_id = 1; optional string userId = 2; }";
    let record = b"\x10\x00\x1a\x02\x07\x08\x20\x01\x2a\x06\x0a\x01k\x12\x01v";
    for (text, record, expected) in [
        (edition, &record[..], json!({"seconds": 0, "scores": [7, 8], "kind": "PAGE", "tags": {"k": "v"}})),
        (confluent, b"\x0a\x01/\x1a\x06\x0a\x01k\x12\x01v", json!({"url": "/", "tags": {"k": "v"}})),
        (alike, b"\x0a\x01a\x12\x01b", json!({"user_id": "a", "userId": "b"})),
    ] {
        let message = proto(text).unwrap().message_at(&[0]).unwrap();
        assert_eq!(read(&Schemas::Protobuf(message), record), Ok(expected));
    }
    // Message indexes count the messages that the text declares.
    assert_eq!(proto(confluent).unwrap().message_at(&[0, 1]).unwrap().name(), "Inner");
    assert_eq!(PROTO_FILE.message_at(&[0, 0]).unwrap().name(), "Inner");
    assert_eq!(PROTO_FILE.message_at(&[1]), None);
    for (text, cause) in [
        (r#"edition = "2023"; message V { V v = 1 [features.message_encoding = DELIMITED]; }"#, "DELIMITED"),
        (r#"edition = "2024"; export message V {}"#, "edition 2024, of which only"),
        (r#"edition = '2099'; message V {}"#, "edition 2099, which is not supported"),
        (&"message M {".repeat(100_000), "nests deeper"),
    ] {
        assert!(proto(text).unwrap_err().contains(cause), "{cause}");
    }
}
