//! How `replay --output json` spells numbers, text and records.

use serde_json::{Value, json};

use crate::TUMBLING;
use crate::program::{Finished, hotpages};

const MAX_RECORD_BYTES: usize = 128 * 1024;

fn replay(flags: &str, input: impl AsRef<[u8]>) -> Finished {
    hotpages(&format!("replay - {TUMBLING} --format json --updates off --output json {flags}"))
        .input(input)
        .exits(0)
}

fn view(url: &str, sum: f64) -> String {
    format!("{}\n", json!({"timestamp": 1_704_067_200_000_i64, "url": url, "n": sum}))
}

/// With its line of output.
fn rejected(record: &[u8]) -> (Value, String) {
    let finished = replay("", [view("/", 0.0).as_bytes(), record, b"\n"].concat());
    let line = finished.stdout.lines().find(|line| line.starts_with(r#"{"type":"rejected""#)).unwrap();
    (serde_json::from_str(line).unwrap(), line.into())
}

#[test]
fn a_sum_is_written_exactly() {
    for (sum, expected) in [(0.0, "0"), (0.005, "0.005"), (1.05, "1.05"), (12.5, "12.5")] {
        replay("--sum-field n", view("/", sum)).prints(&[&format!(r#""sum":{expected}}}"#)]);
    }
    // More digits than a float has.
    replay("--sum-field n", view("/", 1e12).repeat(1000) + &view("/", 0.001))
        .prints(&[r#""sum":1000000000000000.001}"#]);
}

#[test]
fn any_text_reads_back_and_no_control_character_is_raw() {
    let every_kind: String = ['/'].into_iter().chain('\0'..'\u{200}').chain(['\u{2028}', '🔥']).collect();
    let finished = replay("", view(&every_kind, 0.0));
    assert_eq!(finished.json()[0]["top"][0]["url"], every_kind);
    assert!(!finished.stdout.trim_end().contains(char::is_control));
}

#[test]
fn bytes_that_are_not_text_go_in_base64() {
    let (value, _) = rejected(b"\xff\x00");
    assert_eq!((&value["record_base64"], &value["record"]), (&json!("/wA="), &Value::Null));
}

#[test]
fn an_oversized_record_is_cut_between_characters_and_says_so() {
    let (value, _) = rejected("€".repeat(MAX_RECORD_BYTES).as_bytes());
    assert_eq!(value["record"], "€".repeat(MAX_RECORD_BYTES / 3));
    assert_eq!((&value["truncated"], &value["record_bytes"]), (&json!(true), &json!(3 * MAX_RECORD_BYTES)));

    let (value, line) = rejected(&[1; MAX_RECORD_BYTES]);
    assert_eq!(value["truncated"], Value::Null);
    assert!((6 * MAX_RECORD_BYTES..900_000).contains(&line.len()), "the worst case fits a Kafka message");
}
