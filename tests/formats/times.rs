//! The spellings of a time.

use chrono::{DateTime, FixedOffset};
use fastrand::Rng;
use serde_json::Value;

use crate::replay::{Replay, pick, replay};

/// Each text is a row's time, and its place is the row's page.
fn read(texts: &[&str], flags: &[&str]) -> Replay {
    let rows = texts.iter().enumerate().map(|(place, text)| format!("{text}\t/{place}\n"));
    replay(format!("time\turl\n{}", String::from_iter(rows)), flags)
}

fn second(text: &str, flags: &[&str]) -> String {
    let found = read(&[text], flags);
    let note = if found.summary.contains("UTC") { " assumed" } else { "" };
    format!("{}{note}", &found.results[0]["window_start"].as_str().unwrap()[..19])
}

#[test]
fn reads_what_chrono_prints() {
    let spellings = [
        "%Y-%m-%dT%T%.3f%:z",
        "%Y-%m-%d %T%.9f %z",
        "%Y-%m-%dt%T,%6f%:z[Europe/Berlin]",
        "%Y-%m-%d %T%.3f %z CET m=+0.5",
        "%a %Y-%m-%d %T%.3f %z",
        "%Y/%m/%d %T%.3f%z",
        "%Y%m%dT%H%M%S%.3f%z",
        "%d/%b/%Y:%T%.3f %z",
        "[%d/%b/%Y:%T%.3f %z]",
        "%d-%b-%Y %T%.3f %:z",
        "%d.%m.%Y, %T%.3f %z",
        "%a, %-d %b %Y %T%.3f %z",
        "%A, %B %-d, %Y %-I:%M:%S%.3f %p %z",
        "%a %b %d %Y %T%.3f GMT%z (Some Time)",
        "%a %b %e %T%.3f %z %Y",
    ];
    let epochs = ["%s%3f", "%s%6f", "%s%9f", "%s%.3f", "%s%.9f", "%s%3f.0", "%s,%3f", "%s%3fe-3"];
    let (rng, mut texts, mut expected) = (&mut Rng::with_seed(1), Vec::new(), Vec::new());
    for _ in 0..5000 {
        let utc = DateTime::from_timestamp_millis(rng.i64(210_000_000_000..1_400_000_000_000)).unwrap();
        let local = utc.with_timezone(&FixedOffset::east_opt(rng.i32(-48..=56) * 900).unwrap());
        texts.extend(
            [pick(rng, &spellings), pick(rng, &epochs)].map(|spelling| local.format(spelling).to_string()),
        );
        expected.extend([(); 2].map(|()| utc.format("%FT%T%.3fZ").to_string()));
    }
    // After a view over a decade later every other is late, and a late record says its time to the millisecond.
    let rows = texts.iter().map(|text| format!("{text}\t/\n"));
    let found = replay(format!("time\turl\n2025-06-01 00:00\t/\n{}", String::from_iter(rows)), &[]);
    let times: Vec<&Value> = found.of_type("late").map(|late| &late["event_time"]).collect();
    assert_eq!(times.len(), texts.len(), "{}", found.summary);
    for ((time, expected), text) in times.into_iter().zip(&expected).zip(&texts) {
        assert_eq!(time, expected, "{text}");
    }
}

#[test]
fn notes_when_it_assumes_utc() {
    let compact = ["20240325100000", "202403251000", "20240325T1000"];
    for text in
        ["2024-03-25 10:00", "25/03/2024 10:00:00", "3/25/2024 10:00:00\u{202f}AM"].iter().chain(&compact)
    {
        assert_eq!(second(text, &[]), "2024-03-25T10:00:00 assumed", "{text}");
    }
    assert_eq!(second("2024-03-25 10:00:00 UTC", &[]), "2024-03-25T10:00:00");
}

#[test]
fn does_not_guess() {
    let unknown = [
        "2024-02-30T10:00:00Z",
        "2024-03-05T24:00:00Z",
        "2024-03-05T10:00:61Z",
        "2024-03-05T10:00:00+25:00",
        "2024-03-05 10:00:00 CST",
        "2024-03-05 13:00:00 PM",
        "1,709,632,801",
        "17096328O1000",
        "202413051000",
        "20240305100061",
        "NaN",
        "5 marraskuuta 2024 10:00:00",
    ];
    for (texts, cause) in [
        (&unknown[..], "not valid"),
        (&["03/04/2024 10:00:00", "3-4-2024 10:00", "03/04/2024:10:00:00 +0000"], "ambiguous"),
        (&["2024-03-05", "20240305", "10:00:01.250", "Mar  5 10:00:00"], "lacks its year"),
        (&["45356.4167", "1.70963E+12"], "spreadsheet"),
    ] {
        let rejected = read(texts, &[]).rejected();
        assert_eq!(
            rejected.iter().filter(|detail| detail.contains(cause)).count(),
            texts.len(),
            "{rejected:?}"
        );
    }
}

#[test]
fn a_format_settles_it() {
    let second = |text, format| second(text, &["--time-format", format]);
    assert_eq!(second("03/04/2024 10:00", "%m/%d/%Y %H:%M"), "2024-03-04T10:00:00 assumed");
    assert_eq!(second("202403051000", "epoch-ms"), "1976-05-31T15:04:11");
    assert_eq!(second("1500", "epoch-ms"), "1970-01-01T00:00:01");
    assert_eq!(second("1500000000000", "epoch-ns"), "1970-01-01T00:25:00");
    read(&["1709632801000"], &["--time-format", "%F %T"]).assert_says(&["does not fit --time-format"]);
}

#[test]
fn a_zone_applies_only_where_none_is_known() {
    let berlin = |text| second(text, &["--input-time-zone", "Europe/Berlin"]);
    assert_eq!(berlin("2024-07-01 12:00:00"), "2024-07-01T10:00:00");
    assert_eq!(berlin("2024-03-31 02:30:00"), "2024-03-31T01:30:00");
    assert_eq!(berlin("2024-10-27 02:30:00"), "2024-10-27T00:30:00");
    assert_eq!(berlin("2024-07-01 12:00:00Z"), "2024-07-01T12:00:00");
}
