//! What strangers are told.

use super::*;

fn public(flags: &str) -> Fixture {
    Fixture::start(&format!("{PUBLIC} {flags}"))
}

fn publish(server: &Fixture, fields: Value) -> Value {
    server.publish(5, 777, with(json!({ "pages": 777, "visitors": 777, "sum": 777 }), fields))
}

/// The first two of the entries, as a stranger is shown them.
fn first_two(flags: &str, top: Value) -> Value {
    let server = public(flags);
    publish(&server, json!({ "top": top }));
    server.get(&format!("{LATEST}?top=2")).json()["top"].take()
}

#[test]
fn no_route_tells_a_count_unless_that_is_asked_for() {
    for (flags, counts) in [("", false), ("--public-counts", true)] {
        let (server, entry) = (public(flags), json!({ "rank": 1, "url": "/a", "labels": { "title": "A" } }));
        let figures =
            json!({ "views": 777, "visitors": 777, "sum": 777, "previous_views": 777, "score": 777 });
        let whole = publish(&server, json!({ "group": "g", "top": [with(entry.clone(), figures)] }));
        let of_group = [LATEST, TREND, RECENT].map(|path| format!("{path}?group=g"));
        for path in of_group.iter().map(String::as_str).chain([GROUPS]) {
            assert_eq!(server.get(path).text().contains("777"), counts, "{path}");
            assert!(server.get_with_token(path).text().contains("777"), "{path}");
        }
        let streamed = server.get(&format!("{STREAM}?group=g")).events().next().unwrap();
        assert_eq!(streamed, server.get(&of_group[0]).json());
        assert_eq!(streamed["top"], if counts { whole["top"].clone() } else { json!([entry]) });
        assert_eq!(server.get(LISTS).json()["lists"][0]["unread_records"].is_number(), counts);
    }
}

#[test]
fn an_entry_needs_enough_readers_and_the_next_moves_up() {
    let top = json!([
        { "url": "/reloaded", "views": 500, "visitors": 4 },
        { "url": "/read", "views": 5, "visitors": 5 },
        { "key": "ann@example.com", "views": 4 },
        { "url": "/falling", "views": 9, "score": -1.5 },
        { "key": "storm", "views": 5 },
        { "key": "flood", "views": 5 },
    ]);
    let shown = json!([{ "rank": 1, "url": "/read" }, { "rank": 2, "key": "storm" }]);
    assert_eq!(first_two("--public-min=5", top), shown);
}

#[test]
fn only_plain_links_to_the_public_hosts_are_shown() {
    let hosts = "--public-host=https://News.example/,*.bücher.example:8443";
    let good = ["/a", "HTTP://NEWS.example/a", "https://m.xn--bcher-kva.example:8443/", "/Salt;Pepper"];
    let foreign =
        ["https://evil.example/", "https://news.example.evil.example/", "https://m.bücher.example/"];
    let private = ["/reset?token=1", "/a#token", "/a;jsessionid=1", "https://ann@news.example/"];
    let no_links =
        ["//evil.example/", "/\\evil.example", "/\t/evil.example", "ftp://news.example/", "http://["];
    let keys = [&no_links[..], &private, &foreign, &good].concat();
    let urls = [&["javascript:alert(1)", "data:text/html,x", "a", "https:evil.example"][..], &keys].concat();
    for (flags, field, names, shown) in [
        (hosts, "key", &keys[..], &good[..]),
        (hosts, "url", &urls, &good),
        ("", "url", &urls, &[&foreign[..], &good].concat()),
        ("--query=keep", "url", &private, &private[..1]),
        ("--fragment=keep", "url", &private, &private[1..2]),
    ] {
        let server = public(flags);
        publish(&server, json!({ "top": entries(field, names) }));
        assert_eq!(server.get(LATEST).json()["top"], entries(field, shown), "{flags}");
    }
    let kept = json!({ "title": "/r/place: why?", "image": "https://cdn.example/1?w=9", "link": "/a" });
    let labels = with(kept.clone(), json!({ "url": "/a?token=1", "source": "https://evil.example/" }));
    assert_eq!(first_two(hosts, json!([{ "key": "17", "labels": labels }]))[0]["labels"], kept);
    for wrong in ["", "*", "a.*.example", "news.example/a", "/a", "a b"] {
        assert!(crate::http::public::PublicHost::parse(wrong).is_err(), "{wrong}");
    }
}

#[test]
fn a_group_is_listed_only_if_it_has_something_to_show() {
    let server = public("--group-by=a,b --public-min=5");
    let groups = [("sport/DE", 5), ("ann@example.com/DE", 4), ("/reset?token=1/DE", 9), ("DE//a?b", 9)];
    for (group, views) in groups {
        server.publish(5, views, json!({ "group": group }));
    }
    assert_eq!(server.get(GROUPS).json(), json!({ "total": 1, "groups": [{ "group": "sport/DE" }] }));
    assert_eq!(server.statuses([LATEST, TREND, RECENT], "?group=DE//a?b"), [404; 3]);
    assert_eq!(server.get_with_token(GROUPS).json()["total"], 4);
}

#[test]
fn a_group_answers_to_its_name_escaped_or_not() {
    // As they are sent, and so escaped once more.
    let (server, letters, escapes) = (public("--group-by=@section"), "%D1%8F", "%25D1%258F");
    let found =
        |name, token| server.request("GET", &format!("{LATEST}?group={name}"), token).json()["group"].take();
    server.publish(5, 9, json!({ "group": "%d1%8f" }));
    assert_eq!([found(letters, ""), found(escapes, TOKEN)], ["%d1%8f"; 2]);
    assert_eq!(server.get(&format!("{STREAM}?group={letters}")).events().next().unwrap()["group"], "%d1%8f");
    assert_eq!(server.get(&format!("{GROUPS}?search={letters}")).json()["total"], 1);
    server.publish(5, 1, json!({ "group": "я" }));
    assert_eq!([found(letters, ""), found(letters, TOKEN)], ["%d1%8f", "я"]);
}

#[test]
fn beside_a_public_list_all_else_needs_the_token_or_is_closed() {
    for (token, admits) in [("--http-token-file=./token", true), ("", false)] {
        let server =
            Fixture::start(&format!("--lists={{secret: , box: }} --public-list=box --public-counts {token}"));
        let _pulse = server.feed.service.health.watch("ranker of secret");
        let never_public =
            ["page?url=/a", "pages?", "rankings?at=now"].map(|it| format!("/api/v1/{it}&list=box"));
        for path in never_public.iter().map(String::as_str).chain([GROUPS, "/metrics"]) {
            assert_eq!(server.get(path).status, 401, "{path}");
            assert_eq!(server.get_with_token(path).status != 401, admits, "{path}");
        }
        assert!(![LISTS, "/readyz"].iter().any(|path| server.get(path).text().contains("secret")));
        assert_eq!(server.get_with_token("/readyz").text() == "ranker of secret: starting\n", admits);
        assert_eq!(server.statuses(["/healthz", "/readyz"], ""), [200, 503]);
    }
}

#[test]
fn a_table_tells_no_more_than_the_json() {
    let server = public("");
    publish(&server, json!({ "top": [{ "url": "/a?secret", "views": 777 }, { "url": "/b", "views": 777 }] }));
    for path in [LATEST, RECENT].map(|path| format!("{path}?format=csv")) {
        let (public, whole) = (server.get(&path).text(), server.get_with_token(&path).text());
        assert!(public.contains(r#",1,"/b",,"#) && public.lines().count() == 2, "{public}");
        assert!(whole.contains(r#""/a?secret",777,"#) && whole.lines().count() == 3, "{whole}");
    }
}
