//! The JSON Schemas in the manual describe real output, all of it, and nothing else.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use crate::json_schema::satisfies;
use crate::program::hotpages;
use crate::{TUMBLING, views};

const TYPES: [&str; 4] = ["ranking", "update", "late", "rejected"];

fn manual(path: &str) -> String {
    fs::read_to_string(format!("{}/docs/{path}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn schema(name: &str) -> Value {
    serde_json::from_str(&manual(&format!("schemas/{name}.schema.json"))).unwrap()
}

fn is_valid(record: &Value) -> bool {
    let schema = schema(record["type"].as_str().unwrap());
    satisfies(record, &schema, &schema)
}

/// Has every kind of record, with every optional field.
fn real_output() -> Vec<Value> {
    let mut input =
        views(&[(0, "/a"), (1, "/b"), (2, "/c"), (11, "/a"), (3, "/a"), (30, "/a"), (4, "/a")]).into_bytes();
    input.extend(views(&[(4_000_000_000, "/future"), (31, &"/long".repeat(60_000))]).bytes());
    input
        .extend(format!("{{\"timestamp\":1,\"url\":\"/\",\"notes\":\"{}\"}}\n", "x".repeat(200_000)).bytes());
    input.extend(b"\xff\n192.0.2.1 - - 17/05/2015:10:25:49 +0000 GET /\xff\n");
    let options = [
        "--max-pages 2",
        "--group-by site --visitor-field user --rank-by growth --growth-of visitors",
        "--rankings final",
    ];
    let replay = |flags: &str| hotpages(&format!("replay - {TUMBLING} --lateness 5s --output json {flags}"));
    let unnamed = options.iter().flat_map(|flags| replay(flags).input(&input).exits(0).json());

    let lists = "lists: {a: {max-pages: 20}, b: {key: term, sum-field: n, label: name=term, visitor-field: n, max-visitors: 1}}";
    let search =
        |second: i64, term: &str| json!({"timestamp": 1_704_067_200 + second, "term": term, "n": 1.5});
    let searches = [search(0, "comet"), search(30, "comet"), search(1, "late"), search(31, "")];
    let flood: String = (0..200).map(|page| views(&[(0, &format!("/{page}"))])).collect();
    let named = replay("--config c.yaml flood").file("c.yaml", lists).file("flood", flood);
    unnamed
        .chain(named.input(searches.map(|search| format!("{search}\n")).concat()).exits(0).json())
        .collect()
}

#[test]
fn real_output_and_the_manuals_examples_are_valid() {
    let page = manual("output.md");
    let examples: Vec<Value> = page
        .lines()
        .filter(|line| line.starts_with("{\"type\""))
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert!(examples.len() >= TYPES.len());
    real_output().iter().chain(&examples).for_each(|record| assert!(is_valid(record), "{record}"));
}

#[test]
fn the_schemas_have_exactly_the_fields_that_are_written() {
    let keys = |object: &Value| object.as_object().unwrap().keys().cloned().collect::<BTreeSet<_>>();
    let output = real_output();
    for name in TYPES {
        let written: BTreeSet<_> =
            output.iter().filter(|record| record["type"] == name).flat_map(keys).collect();
        assert_eq!(written, keys(&schema(name)["properties"]), "{name}");
    }
    let entries = output.iter().filter_map(|record| record["top"].as_array()).flatten();
    assert_eq!(
        entries.flat_map(keys).collect::<BTreeSet<_>>(),
        keys(&schema("ranking")["$defs"]["page"]["properties"])
    );
}

#[test]
fn the_schemas_refuse_wrong_records() {
    let output = real_output();
    for (name, field, wrong) in [
        ("ranking", "revision", Value::Null),
        ("ranking", "top", json!([{"rank": 0, "url": "/", "views": 1}])),
        ("update", "window_end", json!(1_704_067_200_000_i64)),
        ("update", "key", json!("beside its url")),
        ("late", "source", json!({"topic": "views"})),
        ("rejected", "reason", json!("window_closed")),
    ] {
        let mut record = output.iter().find(|record| record["type"] == name).unwrap().clone();
        record[field] = wrong;
        assert!(!is_valid(&record), "{record}");
    }
}
