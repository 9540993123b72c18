//! The rankings of one list.

use super::*;

fn top(urls: &[&str]) -> Value {
    let entry = |(rank, url): (u32, &&str)| json!({ "rank": rank, "url": url, "views": url.len() });
    json!({ "top": Value::from_iter((1..).zip(urls).map(entry)) })
}

fn corrected(fields: Value) -> Value {
    with(json!({ "status": "corrected", "latest": false }), fields)
}

#[test]
fn a_correction_to_an_old_window_is_recent_and_streamed_but_not_latest() {
    let server = Fixture::start("");
    let (old, latest) = (server.publish(5, 1, json!({})), server.publish(10, 2, json!({})));
    let (mut plain, mut recent) = (server.get(STREAM), server.get(&format!("{STREAM}?recent=true")));
    let correction = server.publish(5, 3, corrected(json!({})));
    assert_eq!(server.get(LATEST).json(), latest);
    assert_eq!(server.get(RECENT).json(), json!({ "rankings": [latest, correction] }));
    assert_eq!(server.get(&format!("{RECENT}?limit=1")).json(), json!({ "rankings": [latest] }));
    assert_eq!(plain.events().take(2).collect::<Value>(), json!([latest, correction]));
    assert_eq!(recent.events().take(3).collect::<Value>(), json!([old, latest, correction]));
    assert_eq!(server.request("POST", LATEST, "").status, 405);
}

#[test]
fn a_sum_has_more_digits_than_a_float() {
    const SUM: &str = "1000000000000000.001";
    let (server, sum) = (Fixture::start("--sum-field=n"), serde_json::from_str::<Value>(SUM).unwrap());
    server.publish(5, 1, json!({ "top": [{ "rank": 1, "url": "/a", "views": 1, "sum": sum }] }));
    for query in ["", "?top=1", "?format=csv"] {
        assert!(server.get(&format!("{LATEST}{query}")).text().contains(SUM), "{query}");
    }
}

#[test]
fn grouped_rankings_are_asked_for_by_group() {
    let server = Fixture::start("");
    let (mut unaware, mut of_b) = (server.get(STREAM), server.get(&format!("{STREAM}?group=b%26c")));
    let nameless = server.publish(5, 1, json!({ "group": "" }));
    let b = server.publish(5, 7, json!({ "group": "b&c", "visitors": 3 }));
    assert_eq!((unaware.events().next(), of_b.events().next()), (None, Some(b)));
    assert_eq!(server.get(&format!("{LATEST}?group=")).json(), nameless);
    assert_eq!(server.statuses([&format!("{LATEST}?group=x"), LATEST, STREAM], ""), [404, 400, 400]);
    let groups = json!([{ "group": "b&c", "views": 7, "visitors": 3 }, { "group": "", "views": 1 }]);
    assert_eq!(server.get(GROUPS).json(), json!({ "total": 2, "groups": groups }));
    let found = server.get(&format!("{GROUPS}?search=B%26")).json();
    assert_eq!(found, json!({ "total": 1, "groups": [groups[0]] }));
}

#[test]
fn recent_says_when_it_lacks_windows_that_were_asked_for() {
    let server = Fixture::start("");
    let truncated = |query| server.get(&format!("{RECENT}{query}")).json()["truncated"] == true;
    (1..=120).for_each(|end| _ = server.publish(end, 1, json!({})));
    assert!(!truncated("?limit=500"));
    server.publish(121, 1, json!({}));
    assert_eq!(["", "?limit=121", "?limit=120"].map(truncated), [true, true, false]);
    assert_eq!(server.get(&format!("{RECENT}?format=csv")).header("hotpages-truncated"), "true");

    let restarted = Fixture::starting("", LIMITS);
    let latest = restarted.publish(5, 1, json!({}));
    restarted.feed.finish_stretch(TOPIC, Timestamp(5000), true);
    assert_eq!(restarted.get(RECENT).json(), json!({ "rankings": [latest], "truncated": true }));
}

#[test]
fn foreign_records_are_ignored() {
    let server = Fixture::start("");
    let as_array = br#"[null,null,"2015-05-17T10:25:50.000Z","on_time",true,1,null]"#;
    for value in [&b""[..], b"\xff", b"{}", br#"{"type":"update"}"#, as_array] {
        server.take(value, 5, false);
    }
    server.publish(5, 1, json!({ "list": "of-another-configuration" }));
    assert_eq!(server.get(LATEST).status, 503);
}

#[test]
fn latest_can_be_shortened_and_its_tag_follows_its_text() {
    let server = Fixture::start("");
    let first = server.publish(5, 3, top(&["/a", "/b", "/c"]));
    assert_eq!(server.get(&format!("{LATEST}?top=2")).json(), ranking(5, 3, top(&["/a", "/b"])));
    assert_eq!(server.get(&format!("{LATEST}?top=99")).json(), first);

    let tag = server.get(LATEST).header("etag").to_owned();
    let status = |path, tags: &str| server.request("GET", path, &format!("If-None-Match: {tags}\r\n")).status;
    assert_eq!([status(LATEST, &tag), status(LATEST, &format!("\"x\", W/{tag}"))], [304; 2]);
    assert_eq!(status("/api/v1/rankings/latest?top=2", &tag), 200);
    server.publish(5, 3, first);
    assert_eq!(status(LATEST, &tag), 304, "as another instance would answer");
    server.publish(10, 1, json!({}));
    assert_eq!(status(LATEST, &tag), 200);
}

#[test]
fn the_trend_follows_the_latest_entries_through_earlier_windows() {
    let server = Fixture::start("");
    let (old, latest) = (server.publish(5, 3, top(&["/gone"])), server.publish(10, 7, top(&["/new", "/a"])));
    assert_eq!(server.get(TREND).json()["windows"][1]["ranks"], json!([null, null]));
    server.publish(5, 5, corrected(top(&["/a", "/gone"])));
    let end = &latest["window_end"];
    let windows = json!([
        { "window_end": end, "views": 7, "on_time_views": 7, "ranks": [1, 2], "values": [4, 2] },
        { "window_end": old["window_end"], "views": 5, "on_time_views": 3, "ranks": [null, 1], "values": [null, 2] },
    ]);
    assert_eq!(server.get(TREND).json(), json!({ "ranking": latest, "sent_at": end, "windows": windows }));
}

#[test]
fn a_wrong_parameter_is_refused_by_name_and_too_many_questions_are_told_to_wait() {
    let server = Fixture::start("--history=1h");
    server.publish(5, 1, json!({}));
    assert_eq!(server.statuses([LATEST, TREND, RECENT, STREAM, GROUPS, LISTS], "?_=1&"), [200; 6]);
    for (query, cause) in [
        ("rankings/latest?_=1&limit=1", "`limit`"),
        ("rankings/latest?top=0", "top"),
        ("rankings/trend?top=1", "`top`"),
        ("rankings/recent?lsit=1", "`lsit`"),
        ("rankings/recent?limit=all", "limit"),
        ("rankings/stream?top=1", "`top`"),
        ("rankings?to=now&limit=0", "`limit`"),
        ("groups?group=1", "`group`"),
        ("lists?list=1", "`list`"),
        ("page", "`url`"),
        ("page?key=a", "`key`"),
        ("page?url=/a&group=a", "not grouped"),
        ("pages?top=5", "`top`"),
        ("pages?limit=10001", "`limit`"),
        ("pages?offset=-1", "offset"),
        ("pages?format=xls", "format"),
        (&format!("pages?search={}", "a".repeat(1001)), "`search`"),
    ] {
        let refusal = server.get(&format!("/api/v1/{query}"));
        assert!(refusal.status == 400 && refusal.text().contains(cause), "{query}");
    }
    // No ranker answers here.
    let mut answers = (0..10_000).map(|_| server.get("/api/v1/pages"));
    assert!(answers.by_ref().take(50).all(|it| it.status == 503 && it.header("retry-after") == "5"));
    assert_eq!(answers.find(|it| it.status == 429).unwrap().header("retry-after"), "1");
}
