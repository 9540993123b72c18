//! Avro container files.

use std::io::Write;

use serde_json::{Value, json};

use crate::replay::{MEMORY_CAP_BYTES, replay};

const SCHEMA: &str =
    r#"{"type":"record","name":"V","fields":[{"name":"ts","type":"long"},{"name":"url","type":"string"}]}"#;
const MARKER: &[u8; 16] = b"0123456789abcdef";

fn long(number: usize) -> Vec<u8> {
    let (mut rest, mut bytes) = (number << 1, Vec::new());
    while rest >= 0x80 {
        bytes.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    [bytes, vec![rest as u8]].concat()
}

fn sized(bytes: &[u8]) -> Vec<u8> {
    [&long(bytes.len()), bytes].concat()
}

fn header(codec: &str) -> Vec<u8> {
    header_with(SCHEMA, codec)
}

fn header_with(schema: &str, codec: &str) -> Vec<u8> {
    let entries = ["avro.schema", schema, "avro.codec", codec].map(|text| sized(text.as_bytes())).concat();
    [b"Obj\x01", &long(2)[..], &entries, &long(0), MARKER].concat()
}

fn block(codec: &str, urls: &[&str]) -> Vec<u8> {
    let plain: Vec<u8> =
        urls.iter().flat_map(|url| [long(1_709_632_801), sized(url.as_bytes())].concat()).collect();
    let stored = match codec {
        "deflate" => {
            let mut encoder = flate2::write::DeflateEncoder::new(Vec::new(), flate2::Compression::fast());
            encoder.write_all(&plain).unwrap();
            encoder.finish().unwrap()
        }
        "snappy" => {
            let compressed = snap::raw::Encoder::new().compress_vec(&plain).unwrap();
            [&compressed[..], &crc32fast::hash(&plain).to_be_bytes()].concat()
        }
        "zstandard" => zstd::encode_all(&plain[..], 1).unwrap(),
        _ => plain,
    };
    [&long(urls.len())[..], &sized(&stored), MARKER].concat()
}

#[test]
fn every_block_is_read_in_each_codec() {
    for codec in ["null", "deflate", "snappy", "zstandard"] {
        let file = [header(codec), block(codec, &["/a", "/\n\"é"]), block(codec, &[]), block(codec, &["/b"])];
        assert_eq!(replay(file.concat(), &[]).pages(), ["/\n\"é", "/a", "/b"], "{codec}");
    }
}

#[test]
fn inspect_calls_it_avro() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, [header("null"), block("null", &["/a"])].concat()).unwrap();
    let mut inspect = std::process::Command::new(env!("CARGO_BIN_EXE_hotpages"));
    let report = String::from_utf8(inspect.arg("inspect").arg(file.path()).output().unwrap().stdout).unwrap();
    assert!(report.contains("Format: Avro"), "{report}");
}

#[test]
fn what_the_avro_library_writes_is_read() {
    use apache_avro::types::Value;
    let schema = apache_avro::Schema::parse_str(SCHEMA).unwrap();
    let mut writer = apache_avro::Writer::new(&schema, Vec::new()).unwrap();
    let view = vec![("ts".to_owned(), Value::Long(1_709_632_801)), ("url".to_owned(), Value::from("/a"))];
    writer.append_value(Value::Record(view)).unwrap();
    assert_eq!(replay(writer.into_inner().unwrap(), &[]).views(), ["10:00:01 /a"]);
}

#[test]
fn a_damaged_file_fails_with_its_cause() {
    let whole = block("null", &["/a"]);
    let bomb = zstd::encode_all(&vec![0; 1 << 20][..], 1).unwrap().repeat(2 * (MEMORY_CAP_BYTES >> 20));
    for (codec, rest, cause) in [
        ("null", whole[..whole.len() - 1].to_vec(), "cut short"),
        ("null", [&whole[..whole.len() - 1], b"?"].concat(), "marker"),
        ("null", [&long(2), &whole[1..]].concat(), "does not fit its Avro schema"),
        ("null", [long(1), long(1 << 40)].concat(), "over 32 MiB"),
        ("zstandard", [&long(1)[..], &sized(&bomb), MARKER].concat(), "over 32 MiB"),
        ("xz", whole.clone(), "codec"),
    ] {
        let found = replay([header(codec), rest].concat(), &[]);
        assert_eq!(found.status, Some(1), "{cause}");
        found.assert_says(&[cause]);
    }
}

/// What a record of these numbers stands for. `merge` prints it, whether or not it is a view.
fn as_json(schema: &Value, numbers: &[i64]) -> Value {
    let zigzag = |&number: &i64| {
        let mut bytes = long(if number < 0 { !number } else { number } as usize);
        bytes[0] |= u8::from(number < 0);
        bytes
    };
    let datum = Vec::from_iter(numbers.iter().flat_map(zigzag));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(
        &file,
        [header_with(&schema.to_string(), "null"), long(1), sized(&datum), MARKER.into()].concat(),
    )
    .unwrap();
    let mut merge = std::process::Command::new(env!("CARGO_BIN_EXE_hotpages"));
    let output = merge.env_clear().arg("merge").arg(file.path()).output().unwrap();
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{schema}: {output:?}"))
}

#[test]
fn times_keep_their_unit() {
    for (logical_type, ticks, expected) in [
        ("timestamp-millis", 1500, "1970-01-01T00:00:01.500Z"),
        ("timestamp-nanos", 1_500_000_000, "1970-01-01T00:00:01.500Z"),
        ("timestamp-micros", -1000, "1969-12-31T23:59:59.999Z"),
        ("local-timestamp-micros", 1_500_000, "1970-01-01T00:00:01.500"),
    ] {
        assert_eq!(as_json(&json!({"type": "long", "logicalType": logical_type}), &[ticks]), expected);
    }
}

#[test]
fn schemas_that_java_accepts_are_read() {
    for namespace in ["shop-prod.public.views", "com.1password.web", "com.shop.View$", ""] {
        let schema = json!({"type": "error", "name": "Übersicht", "namespace": namespace, "doc": null, "fields": [
            {"name": "größe", "type": {"type": "long", "logicalType": 7}, "aliases": ["页面"], "order": "any"},
            {"name": "kind", "type": {"type": "enum", "name": "Kind", "namespace": null, "symbols": ["a-b", "é"]}},
            {"name": "again", "type": format!("{namespace}.Kind").trim_start_matches('.')},
            {"name": "cause", "type": ["null", {"type": "error", "name": "Cause", "fields": []}]},
        ]});
        let expected = json!({"größe": 3, "页面": 3, "kind": "é", "again": "a-b", "cause": {}});
        assert_eq!(as_json(&schema, &[3, 1, 0, 1]), expected, "{namespace}");
    }
    for name in ["V", "", ".", "a.", ".a", "a..b", "é.é"] {
        let schema = json!({"type": "record", "name": name, "fields": [{"name": "n", "type": "long", "default": null}]});
        assert_eq!(as_json(&schema, &[3]), json!({"n": 3}), "{name:?}");
    }
}

#[test]
fn a_schema_that_cannot_be_followed_is_refused_with_its_cause() {
    for (schema, cause) in [
        (
            r#"{"type":"record","name":"a.V","fields":[{"name":"d","type":"Device"}]}"#,
            "no type named \"a.Device\"",
        ),
        (r#"{"type":"record","name":"V","fields":[{"name":"d"}]}"#, "lacks a valid \"type\""),
        (r#"{"type":"fixed","name":"V","size":-1}"#, "lacks a valid \"size\""),
        (r#"["null",{"type":["long"]}]"#, "a union holds a union"),
        ("7", "lacks a valid \"type\""),
    ] {
        replay(header_with(schema, "null"), &[]).assert_says(&["its schema is not valid", cause]);
    }
}
