//! Several lists: who may read them, and when their rankings are current.

use super::*;

const OF_A_LIST: [&str; 5] = [LATEST, TREND, RECENT, STREAM, GROUPS];
const TWO: &str = "--lists={default: {}, other: {}}";
const ALLOWED: &str = "access-control-allow-origin";

fn guarded(flags: &str) -> Fixture {
    let server = Fixture::start(&format!("{TWO} --http-token-file=./token {flags}"));
    ["default", "other"].iter().for_each(|list| _ = server.publish(5, 1, json!({ "list": list })));
    server
}

#[test]
fn the_token_guards_every_route_of_the_api_and_nothing_else() {
    let server = guarded("");
    for path in OF_A_LIST.into_iter().chain([LISTS]) {
        let status = |value| server.request("GET", path, &format!("Authorization: {value}\r\n")).status;
        assert_eq!(server.get(path).header("www-authenticate"), "Bearer");
        assert_eq!(["Bearer sesam", "Bearer sesamee", "Basic sesame", "Bearer"].map(status), [401; 4]);
        assert_eq!(["Bearer sesame", "bearer sesame"].map(status), [200; 2]);
    }
    let open = ["/healthz", "/metrics", "/widget.js", "/", "/page/main.js", "/example", "/page/example.css"];
    assert_eq!(server.statuses(open, ""), [200; 7]);
}

#[test]
fn a_public_list_is_shared_and_reveals_nothing_of_the_others() {
    let server = guarded("--public-list=other --http-allow-origin=https://news.example");
    server.feed.service.health.watch("ranker of default").unready("no broker");
    let (site, origin) = ("https://news.example", "Origin: https://news.example\r\n");
    for path in OF_A_LIST {
        let shared = if path == STREAM { "no-store" } else { "public, max-age=" };
        for (query, headers, status, allowed, caching) in [
            ("?list=other", origin, 200, site, shared),
            ("?list=other", "", 200, site, shared),
            ("?list=other", "Origin: https://news.example.org\r\n", 200, "", "no-store"),
            ("?list=other&typo", origin, 400, site, "no-store"),
            ("", origin, 401, "", "no-store"),
            ("?list=default", origin, 401, "", "no-store"),
            ("?list=none", origin, 401, "", "no-store"),
            ("", &format!("{origin}{TOKEN}"), 200, "", "no-store"),
            ("?list=none", TOKEN, 404, "", "no-store"),
        ] {
            let reply = server.request("GET", &format!("{path}{query}"), headers);
            assert_eq!((reply.status, reply.header(ALLOWED)), (status, allowed), "{path}{query} {headers}");
            assert!(reply.header("cache-control").starts_with(caching));
            assert_eq!(reply.header("vary") == "Origin, Authorization", query.contains("other"));
        }
    }
    let listing = server.get(LISTS).text();
    assert_eq!(["other", "default", r#""trouble":null"#].map(|it| listing.contains(it)), [true, false, true]);
    assert_eq!(server.get_with_token(LISTS).json()["lists"][0]["name"], "default");
    assert_eq!(server.request("GET", LISTS, "Authorization: Bearer wrong\r\n").status, 401);

    let preflight = guarded("--public-list=default --http-allow-origin=*").request("OPTIONS", LATEST, origin);
    let allowed = [ALLOWED, "access-control-allow-headers"].map(|it| preflight.header(it));
    assert_eq!(allowed, ["*", "If-None-Match"]);
}

#[test]
fn a_list_that_catches_up_says_so_and_shows_no_old_ranking() {
    let server = Fixture::starting(TWO, LIMITS);
    let health = &server.feed.service.health;
    let other = |end| server.publish(end, 1, json!({ "list": "other" }));
    health.set_list("default", LIVE);
    server.feed.finish_stretch(TOPIC, Timestamp::AFTER_ALL, false);
    let (first, _) = (server.publish(900, 1, json!({})), other(5));
    let statuses = || server.statuses([LATEST, TREND, RECENT], "?list=other");
    let described = |field: &str| server.get(LISTS).json()["lists"][1][field].take();
    assert_eq!((statuses(), described("state")), ([503; 3], json!("starting")));

    let (state, seconds_left) = (ListState::CatchingUp, Some(9));
    health.set_list("other", ListStatus { state, is_behind_others: true, unread_records: 70, seconds_left });
    let mut stream = server.get(&format!("{STREAM}?list=other"));
    other(10);
    assert_eq!((statuses(), server.get(LATEST).json()), ([503; 3], first));
    let figures = ["state", "unread_records", "seconds_left"].map(described);
    assert_eq!(json!(figures), json!(["catching_up", 70, 9]));

    let current = other(900);
    health.set_list("other", LIVE);
    server.publish(905, 1, json!({}));
    assert_eq!((statuses(), &described("last_ranking_at")), ([200; 3], &current["window_end"]));
    assert_eq!(stream.events().next(), Some(current));
}

#[test]
fn no_ranking_is_served_until_all_after_it_is_read() {
    let server = Fixture::starting("--lists={default: {}, rare: {}, sites: {group-by: '@site'}}", LIMITS);
    server.feed.lists().iter().for_each(|list| server.feed.service.health.set_list(&list.name, LIVE));
    let (rare, site) =
        (|latest| json!({ "list": "rare", "latest": latest }), |it| json!({ "list": "sites", "group": it }));
    let older =
        |(end, fields)| server.take(ranking(end, end as u64, fields).to_string().as_bytes(), end, true);
    let finish =
        |oldest_second: i64| server.feed.finish_stretch(TOPIC, Timestamp(oldest_second * 1000), true);
    // The views, which are the second at which the window ends, or the status.
    let served = || {
        ["default", "rare", "sites&group=busy", "sites&group=quiet"].map(|query| {
            let reply = server.get(&format!("{LATEST}?list={query}"));
            if reply.status == 200 { reply.json()["views"].take() } else { reply.status.into() }
        })
    };
    server.publish(45, 45, json!({}));
    assert_eq!(served(), [503; 4]);
    server.publish(50, 50, json!({}));
    server.publish(50, 50, site("busy"));
    assert!(finish(45));
    assert_eq!(served(), [50, 503, 50, 503]);

    assert_eq!([(40, json!({})), (40, site("busy")), (40, site("quiet"))].map(older), [false, false, true]);
    assert_eq!(served(), [50, 503, 50, 503]);
    assert!(finish(40));
    assert_eq!([(10, rare(true)), (15, rare(true)), (5, rare(false))].map(older), [true, true, false]);
    assert_eq!(served(), [50, 503, 50, 40]);
    assert!(!finish(10), "every list has what it needs");
    assert_eq!(served(), [50, 15, 50, 40]);
    assert_eq!(server.get(&format!("{LATEST}?list=sites&group=none")).status, 404);

    // After a failure the topic is read again, and other rankings have the same places in its stretches.
    server.feed.clear();
    assert!(finish(55) && finish(52));
    assert_eq!([(20, rare(true)), (25, rare(true))].map(older), [true; 2]);
    assert!(finish(20));
    assert_eq!(served()[1], 25);
}

#[test]
fn a_flood_of_groups_in_one_list_costs_another_nothing() {
    let server = Fixture::start(TWO);
    let kept = server.publish(5, 1, json!({}));
    let large =
        ranking(5, 1, json!({ "list": "other", "group": "?", "top": "x".repeat(1 << 20) })).to_string();
    (0..34)
        .for_each(|group| _ = server.take(large.replacen('?', &group.to_string(), 1).as_bytes(), 5, false));
    assert_eq!(server.get(LATEST).json(), kept);
    assert_eq!([0, 33].map(|it| server.get(&format!("{LATEST}?list=other&group={it}")).status), [404, 200]);
}
