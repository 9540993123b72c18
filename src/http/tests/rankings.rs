//! The rankings of one list.

use serde_json::{Value, json};

use super::fixture::{Fixture, GROUPS, LATEST, LISTS, RECENT, STREAM, Setup, TOPIC, TREND, ranking, with};
use crate::engine::Timestamp;
use crate::kafka::TailRecord;

fn top(urls: &[&str]) -> Value {
    json!({ "top": (1..).zip(urls).map(|(rank, url)| json!({ "rank": rank, "url": url, "views": url.len() })).collect::<Value>() })
}

#[test]
fn a_correction_to_an_old_window_is_recent_but_not_latest() {
    let server = Fixture::start(Setup::default());
    assert_eq!(server.get(LATEST).status, 503);

    server.publish(ranking(5, "on_time", true, 1));
    let newest = server.publish(ranking(10, "on_time", true, 2));
    let correction = server.publish(ranking(5, "corrected", false, 3));
    assert_eq!(server.get(LATEST).json(), newest);
    assert_eq!(server.get(RECENT).json(), json!({ "rankings": [newest, correction] }));
    assert_eq!(server.get("/api/v1/rankings/recent?limit=1").json(), json!({ "rankings": [newest] }));
    assert_eq!(server.get("/api/v1/rankings/recent?limit=all").status, 400);
    assert_eq!(server.request("POST", LATEST, "").status, 405);
}

#[test]
fn a_stream_starts_at_the_latest_ranking_or_with_the_recent_ones() {
    let server = Fixture::start(Setup::default());
    let old = server.publish(ranking(5, "on_time", true, 1));
    let latest = server.publish(ranking(10, "on_time", true, 2));
    let (mut plain, mut recent) = (server.get(STREAM), server.get(&format!("{STREAM}?recent=true")));
    let correction = server.publish(ranking(5, "corrected", false, 3));
    assert_eq!(plain.events().take(2).collect::<Value>(), json!([latest, correction]));
    assert_eq!(recent.events().take(3).collect::<Value>(), json!([old, latest, correction]));
}

#[test]
fn grouped_rankings_are_asked_for_by_group() {
    let server = Fixture::start(Setup::default());
    let (mut unaware, mut of_b) = (server.get(STREAM), server.get(&format!("{STREAM}?group=b%26c")));
    let [nameless, b] = [("", 1), ("b&c", 7)].map(|(group, views)| {
        let mut ranking = ranking(5, "on_time", true, views);
        ranking["group"] = group.into();
        server.publish(ranking)
    });
    assert_eq!(unaware.events().next(), None);
    assert_eq!(of_b.events().next(), Some(b));
    assert_eq!(server.get(&format!("{LATEST}?group=")).json(), nameless);
    assert_eq!(server.get(&format!("{LATEST}?group=x")).status, 404);
    assert_eq!([server.get(LATEST).status, server.get(STREAM).status], [400, 400]);
    let groups = json!([{ "group": "b&c", "views": 7 }, { "group": "", "views": 1 }]);
    assert_eq!(server.get(GROUPS).json(), json!({ "total": 2, "groups": groups }));
    assert_eq!(
        server.get(&format!("{GROUPS}?search=B%26")).json(),
        json!({ "total": 1, "groups": [groups[0]] })
    );
}

#[test]
fn groups_have_their_visitors_where_the_list_counts_them() {
    let server = Fixture::start(Setup::default());
    server.publish(with(ranking(5, "on_time", true, 7), json!({ "group": "a", "visitors": 3 })));
    assert_eq!(server.get(GROUPS).json()["groups"], json!([{ "group": "a", "views": 7, "visitors": 3 }]));
}

#[test]
fn recent_says_when_it_lacks_windows_that_were_asked_for() {
    let truncated =
        |server: &Fixture, query| server.get(&format!("{RECENT}{query}")).json()["truncated"] == true;
    let server = Fixture::start(Setup::default());
    (1..=120).for_each(|end| _ = server.publish(ranking(end, "on_time", true, 1)));
    assert!(!truncated(&server, "?limit=500"));
    server.publish(ranking(121, "on_time", true, 1));
    assert_eq!(["", "?limit=121", "?limit=120"].map(|query| truncated(&server, query)), [true, true, false]);
    assert_eq!(server.get(&format!("{RECENT}?format=csv")).header("hotpages-truncated"), Some("true"));

    let restarted = Fixture::starting(Setup::default());
    let latest = restarted.publish(ranking(5, "on_time", true, 1));
    restarted.feed.finish_stretch(TOPIC, Timestamp(5000), true);
    assert_eq!(restarted.get(RECENT).json(), json!({ "rankings": [latest], "truncated": true }));
}

#[test]
fn foreign_records_are_ignored() {
    let server = Fixture::start(Setup::default());
    let as_array = br#"[null,"2015-05-17T10:25:50.000Z",null,"on_time",true,1]"#;
    for value in [&b""[..], b"\xff", b"{}", br#"{"type":"update"}"#, as_array] {
        server.feed.add(&TailRecord { topic: TOPIC, value, sent: None, is_past_end: false });
    }
    server.publish(with(ranking(5, "on_time", true, 1), json!({ "list": "of-another-configuration" })));
    assert_eq!(server.get(LATEST).status, 503);
}

#[test]
fn latest_can_be_shortened_and_its_tag_follows_its_text() {
    let server = Fixture::start(Setup::default());
    let first = server.publish(with(ranking(5, "on_time", true, 3), top(&["/a", "/b", "/c"])));
    assert_eq!(server.get(&format!("{LATEST}?top=2")).json(), with(first.clone(), top(&["/a", "/b"])));
    assert_eq!(server.get(&format!("{LATEST}?top=99")).json(), first);
    assert_eq!(server.get(&format!("{LATEST}?top=0")).status, 400);

    let tag = server.get(LATEST).header("etag").unwrap().to_owned();
    let status = |query, tags: &str| {
        server.request("GET", &format!("{LATEST}{query}"), &format!("If-None-Match: {tags}\r\n")).status
    };
    assert_eq!(
        [status("", &tag), status("", &format!("\"x\", W/{tag}")), status("?top=2", &tag)],
        [304, 304, 200]
    );
    server.publish(first);
    assert_eq!(status("", &tag), 304, "as another instance would answer");
    server.publish(ranking(10, "on_time", true, 1));
    assert_eq!(status("", &tag), 200);
}

#[test]
fn the_trend_follows_the_latest_entries_through_earlier_windows() {
    let server = Fixture::start(Setup::default());
    let old = server.publish(with(ranking(5, "on_time", true, 3), top(&["/gone"])));
    let latest = server.publish(with(ranking(10, "on_time", true, 7), top(&["/new", "/a"])));
    assert_eq!(server.get(TREND).json()["windows"][1]["ranks"], json!([null, null]));
    server.publish(with(ranking(5, "corrected", false, 5), top(&["/a", "/gone"])));
    let windows = json!([
        { "window_end": latest["window_end"], "views": 7, "on_time_views": 7, "ranks": [1, 2], "values": [4, 2] },
        { "window_end": old["window_end"], "views": 5, "on_time_views": 3, "ranks": [null, 1], "values": [null, 2] },
    ]);
    assert_eq!(
        server.get(TREND).json(),
        json!({ "ranking": latest, "sent_at": latest["window_end"], "windows": windows })
    );
}

#[test]
fn a_parameter_that_a_route_does_not_know_is_refused_by_name() {
    let server = Fixture::start(Setup::default());
    server.publish(ranking(5, "on_time", true, 1));
    for (path, name) in [
        (LATEST, "limit"),
        (TREND, "top"),
        (RECENT, "lsit"),
        (STREAM, "top"),
        (GROUPS, "group"),
        (LISTS, "list"),
    ] {
        let refusal = server.get(&format!("{path}?_=1&{name}=1"));
        assert_eq!((refusal.status, server.get(&format!("{path}?_=1&")).status), (400, 200), "{path}");
        assert!(refusal.text().contains(&format!("`{name}`")), "{path}");
    }
}

#[test]
fn a_wrong_question_is_refused_by_name_and_too_many_are_told_to_wait() {
    let server = Fixture::start(Setup::default());
    let long = format!("pages?search={}", "a".repeat(1001));
    for (query, cause) in [
        ("page", "url"),
        ("page?key=a", "`key`"),
        ("page?url=/a&group=a", "not grouped"),
        ("pages?top=5", "`top`"),
        ("pages?limit=10001", "`limit`"),
        ("pages?offset=-1", "offset"),
        ("pages?format=xls", "format"),
        (&long, "`search`"),
    ] {
        let refusal = server.get(&format!("/api/v1/{query}"));
        assert!(refusal.status == 400 && refusal.text().contains(cause), "{query}");
    }
    // No ranker answers here.
    let mut answers = (0..10_000).map(|_| server.get("/api/v1/pages"));
    assert!(answers.by_ref().take(50).all(|it| it.status == 503 && it.header("retry-after").is_some()));
    assert_eq!(answers.find(|it| it.status == 429).unwrap().header("retry-after"), Some("1"));
}
