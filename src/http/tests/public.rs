//! What strangers are told.

use serde_json::{Value, json};

use super::fixture::{Fixture, GROUPS, LATEST, LISTS, RECENT, STREAM, Setup, TOKEN, TREND, ranking, with};
use crate::http::{Access, PublicRules, Token};

fn public(group_by: &'static [(&str, Option<&str>)], public_rules: PublicRules) -> Fixture {
    let (token, public_lists) = (Token::new(b"sesame").ok(), vec!["default".into()]);
    let access = Access { token, public_lists, public_rules, ..Access::default() };
    Fixture::start(Setup { lists: group_by, access, ..Setup::default() })
}

fn plain(rules: PublicRules) -> Fixture {
    public(&[("default", None)], rules)
}

fn with_top(top: Value) -> Value {
    with(ranking(5, "on_time", true, 777), json!({ "pages": 777, "visitors": 777, "sum": 777, "top": top }))
}

/// Those of the entries that a stranger is shown, each made of a name by `entry`.
fn shown(rules: PublicRules, names: &[&str], field: &str) -> Vec<String> {
    let server = plain(rules);
    server.publish(with_top(names.iter().map(|name| json!({ field: name, "views": 9 })).collect()));
    let top = server.get(LATEST).json()["top"].take();
    top.as_array().unwrap().iter().map(|entry| entry[field].as_str().unwrap().into()).collect()
}

#[test]
fn no_route_tells_a_count_unless_that_is_asked_for() {
    for counts in [false, true] {
        let server = public(&[("default", Some("@section"))], PublicRules { counts, ..Default::default() });
        let entry = json!({ "rank": 1, "url": "/a", "labels": { "title": "A" } });
        let figures =
            json!({ "views": 777, "visitors": 777, "sum": 777, "previous_views": 777, "score": 777 });
        let whole = with(with_top(json!([with(entry.clone(), figures)])), json!({ "group": "g" }));
        server.publish(whole.clone());
        let of_group = [LATEST, TREND, RECENT].map(|path| format!("{path}?group=g"));
        for path in of_group.iter().map(String::as_str).chain([GROUPS]) {
            assert_eq!(server.get(path).text().contains("777"), counts, "{path}");
            let insider = server.request("GET", path, TOKEN);
            assert_eq!(insider.header("cache-control"), Some("no-store"));
            assert!(insider.text().contains("777"), "{path}");
        }
        let streamed = server.get(&format!("{STREAM}?group=g")).events().next().unwrap();
        assert_eq!(streamed, server.get(&of_group[0]).json());
        assert_eq!(streamed["top"], if counts { whole["top"].clone() } else { json!([entry]) });
        assert_eq!(server.get(LISTS).json()["lists"][0]["unread_records"].is_number(), counts);
    }
}

#[test]
fn an_entry_needs_enough_readers_and_the_next_moves_up() {
    let server = plain(PublicRules { min: 5, ..Default::default() });
    server.publish(with_top(json!([
        { "url": "/reloaded", "views": 500, "visitors": 4 },
        { "url": "/read", "views": 5, "visitors": 5 },
        { "key": "ann@example.com", "views": 4 },
        { "url": "/falling", "views": 9, "score": -1.5 },
        { "key": "storm", "views": 5 },
        { "key": "flood", "views": 5 },
    ])));
    let top = json!([{ "rank": 1, "url": "/read" }, { "rank": 2, "key": "storm" }]);
    assert_eq!(server.get(&format!("{LATEST}?top=2")).json()["top"], top);
}

#[test]
fn only_plain_links_to_the_public_hosts_are_shown() {
    let hosts = ["https://News.example/", "*.bücher.example:8443"].map(|it| it.parse().unwrap()).to_vec();
    let rules = PublicRules { hosts, ..Default::default() };
    let good = ["/a", "HTTP://NEWS.example/a", "https://m.xn--bcher-kva.example:8443/", "/Salt;Pepper"];
    let foreign =
        ["https://evil.example/", "https://news.example.evil.example/", "https://m.bücher.example/"];
    let private = ["/reset?token=1", "/a#token", "/a;jsessionid=1", "https://ann@news.example/"];
    let no_links =
        ["//evil.example/", "/\\evil.example", "/\t/evil.example", "ftp://news.example/", "http://["];
    let all = [&no_links[..], &private, &foreign, &good].concat();
    assert_eq!(shown(rules.clone(), &all, "key"), good);
    let all = [&["javascript:alert(1)", "data:text/html,x", "a", "https:evil.example"][..], &all].concat();
    assert_eq!(shown(rules.clone(), &all, "url"), good);
    assert_eq!(shown(PublicRules::default(), &all, "url"), [&foreign[..], &good].concat());
    assert_eq!(shown(PublicRules { queries: true, ..rules.clone() }, &private, "url"), [private[0]]);
    assert_eq!(shown(PublicRules { fragments: true, ..rules.clone() }, &private, "url"), [private[1]]);

    let server = plain(rules);
    let kept = json!({ "title": "/r/place: why?", "image": "https://cdn.example/1?w=9", "link": "/a" });
    let labels = with(kept.clone(), json!({ "url": "/a?token=1", "source": "https://evil.example/" }));
    server.publish(with_top(json!([{ "key": "17", "views": 9, "labels": labels }])));
    assert_eq!(server.get(LATEST).json()["top"][0]["labels"], kept);
    for wrong in ["", "*", "a.*.example", "news.example/a", "/a", "a b"] {
        assert!(wrong.parse::<crate::http::PublicHost>().is_err(), "{wrong}");
    }
}

#[test]
fn a_group_is_listed_only_if_it_has_something_to_show() {
    let server = public(&[("default", Some("a,b"))], PublicRules { min: 5, ..Default::default() });
    for (group, views) in
        [("sport/DE", 5), ("ann@example.com/DE", 4), ("/reset?token=1/DE", 9), ("DE//a?b", 9)]
    {
        server.publish(with(ranking(5, "on_time", true, views), json!({ "group": group })));
    }
    assert_eq!(server.get(GROUPS).json(), json!({ "total": 1, "groups": [{ "group": "sport/DE" }] }));
    assert_eq!(server.get(&format!("{LATEST}?group=/reset?token=1/DE")).status, 404);
    assert_eq!(server.request("GET", GROUPS, TOKEN).json()["total"], 4);
}

#[test]
fn a_group_answers_to_its_name_escaped_or_not() {
    let server = public(&[("default", Some("@section"))], PublicRules::default());
    let publish =
        |group, views| server.publish(with(ranking(5, "on_time", true, views), json!({ "group": group })));
    // As they are sent, and so escaped once more.
    let (letters, escapes) = ("%D1%8F", "%25D1%258F");
    let found =
        |name, token| server.request("GET", &format!("{LATEST}?group={name}"), token).json()["group"].take();
    publish("%d1%8f", 9);
    assert_eq!([found(letters, ""), found(escapes, TOKEN)], ["%d1%8f"; 2]);
    assert_eq!(server.get(&format!("{STREAM}?group={letters}")).events().next().unwrap()["group"], "%d1%8f");
    assert_eq!(server.get(&format!("{GROUPS}?search={letters}")).json()["total"], 1);
    publish("я", 1);
    assert_eq!([found(letters, ""), found(letters, TOKEN)], ["%d1%8f", "я"]);
}

#[test]
fn beside_a_public_list_all_else_needs_the_token_or_is_closed() {
    for token in [Token::new(b"sesame").ok(), None] {
        let with_token = if token.is_some() { 200 } else { 401 };
        let access = Access { token, public_lists: vec!["box".into()], ..Access::default() };
        let lists = &[("secret", None), ("box", None)];
        let server = Fixture::start(Setup { lists, access, ..Setup::default() });
        let pulse = server.health.watch("ranker of secret");
        for path in [GROUPS, "/metrics"] {
            assert_eq!(
                [server.get(path).status, server.request("GET", path, TOKEN).status],
                [401, with_token]
            );
        }
        assert!(![LISTS, "/readyz"].iter().any(|path| server.get(path).text().contains("secret")));
        assert_eq!([server.get("/healthz").status, server.get("/readyz").status], [200, 503]);
        drop(pulse);
    }
}

#[test]
fn any_page_and_the_past_are_never_public() {
    let server = plain(PublicRules { counts: true, ..Default::default() });
    for path in ["/api/v1/page?url=/a", "/api/v1/pages", "/api/v1/rankings?at=now"] {
        assert_eq!(server.get(path).status, 401, "{path}");
        assert_ne!(server.request("GET", path, TOKEN).status, 401, "{path}");
    }
}

#[test]
fn a_table_tells_no_more_than_the_json() {
    let server = plain(PublicRules::default());
    server.publish(with_top(json!([{ "url": "/a?secret", "views": 777 }, { "url": "/b", "views": 777 }])));
    for path in [LATEST, RECENT] {
        let path = format!("{path}?format=csv");
        let (public, whole) = (server.get(&path).text(), server.request("GET", &path, TOKEN).text());
        assert!(public.contains(r#",1,"/b",,"#) && public.lines().count() == 2, "{public}");
        assert!(whole.contains(r#""/a?secret",777,"#) && whole.lines().count() == 3, "{whole}");
    }
}
