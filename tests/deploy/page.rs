//! The live page in real browsers.

mod groups;
mod past;
mod screens;
mod stories;
mod token;

use serde_json::{Value, json};

use crate::browser::{Browser, ENTER, HOME};
use crate::newsroom::{Newsroom, pages, ranking, view};
use crate::support::Cluster;

const MARKUP: &str = "<img src=x onerror=alert(1)>";
const NO_ERRORS: [Value; 0] = [];

fn follow_a_story_from_its_views_to_its_sources(name: &str, open: fn(&str) -> Browser) {
    let lists = "label: [title=title]\nlists:\n  default: {}\n  sites: {group-by: '@site'}\n  \
        sources: {group-by: '@page', key: '@referrer', label: []}";
    let newsroom = Newsroom::open(name, lists);
    let browser = open(&newsroom.url("/"));
    browser.sees(".notice", &["Waiting for the first window to be ranked."]);

    let (storm, derby) = ("https://news.example/storm", "https://sport.example/derby");
    newsroom.job.produce([
        view(0, storm, "Storm closes the port", "https://www.search.example/"),
        view(1, storm, "Storm closes the port", "https://www.search.example/"),
        view(2, storm, "Storm closes the port", ""),
        view(3, derby, MARKUP, ""),
        view(4, derby, MARKUP, ""),
        view(5, "javascript:alert(1)", "Click me", ""),
        view(61, storm, "", ""),
    ]);
    browser.sees(".headline", &["Storm closes the port", MARKUP, "Click me"]);
    browser.sees_each(".headline", "e.getAttribute('href')", json!([storm, derby, null]));
    browser.sees(".value", &["3", "2", "1"]);
    browser.sees("#connection", &["Live"]);
    browser.sees("main img", &[]);

    browser.click(".more");
    browser.sees(".title", &["Storm closes the port", "Top sources over 1 minute"]);
    browser.sees(".place", &["1", "1"]);
    browser.sees(".headline", &["search.example", "(direct)"]);
    browser.go_back();
    browser.sees(".title", &["Most viewed over 1 minute"]);

    browser.click("[aria-label='Show sites alongside']");
    browser.sees(".group", &["news.example"]);
    browser.click(".panel + .panel .group");
    browser.press("SPO".chars());
    browser.sees("#choices bdi", &["sport.example"]);
    browser.press([ENTER]);
    browser.sees(".panel + .panel .headline", &[MARKUP]);
    browser.click("[aria-label='Close default']");
    browser.is_at("?list=sites&group=sport.example");
    browser.sees(".headline", &[MARKUP]);
}

#[test]
fn the_main_path_works_in_chromium() {
    follow_a_story_from_its_views_to_its_sources("chromium", Browser::chromium);
}

#[test]
fn the_main_path_works_in_firefox() {
    follow_a_story_from_its_views_to_its_sources("firefox", Browser::firefox);
}

#[test]
fn the_main_path_works_in_webkit() {
    follow_a_story_from_its_views_to_its_sources("webkit", Browser::webkit);
}

#[test]
fn it_is_live_exactly_when_the_service_is() {
    let mut cluster = Cluster::start(1);
    let mut newsroom = Newsroom::on(&cluster, "states", "rankings: final");
    let browser = Browser::chromium(&newsroom.url("/"));
    let is_not_live = || {
        let state = "!['Live', 'Connecting', 'Disconnected'].includes(e.textContent)";
        browser.sees_each("#connection", state, json!([true]));
        browser.sees(".is-stale .headline", &["/a"]);
    };
    // The window ended long ago, as on a quiet site or with `final` rankings.
    newsroom.publish([ranking(-60, json!({ "status": "final", "top": pages(&["/a"]) }))]);
    browser.sees(".badge", &["Final"]);
    browser.sees("#connection", &["Live"]);
    browser.sees_each("#updated", r"/^Updated .*\d:\d\d/.test(e.textContent)", json!([true]));

    cluster.kill(0);
    is_not_live();
    assert_eq!(["/readyz", "/api/v1/rankings/latest"].map(|path| newsroom.service.get(path).0), [200; 2]);
    newsroom.service.kill();
    browser.sees("#connection", &["Disconnected"]);
    newsroom.start_again();
    newsroom.service.wait_for_status("/api/v1/rankings/latest", 503);
    is_not_live();
    cluster.revive(0);
    browser.sees("#connection", &["Live"]);

    browser.tab_to("#pause");
    browser.press([ENTER]);
    browser.sees("#connection", &["Paused"]);

    // A real catch-up is over too soon to be seen for certain, so the service's word is replaced.
    browser.intercept(
        "/lists",
        "async real => {
            const listing = await (await real()).json();
            Object.assign(listing.lists[0], { state: 'catching_up', unread_records: 1200, seconds_left: 200 });
            return Response.json(listing);
        }",
    );
    browser.sees("#connection", &["Catching up"]);
    browser.sees(".notice", &["This list is catching up: 1,200 records still to read, about 3 minutes."]);
    assert_eq!(browser.errors(), NO_ERRORS);
}

#[test]
fn it_shows_the_measure_that_orders_a_ranking() {
    let newsroom = Newsroom::open("measures", "visitor-field: who\nsum-field: seconds");
    let browser = Browser::chromium(&newsroom.url("/"));
    let shows = |minute, measure, top: Value, title: &str, values: &[&str]| {
        newsroom.publish([ranking(minute, json!({ "ranked_by": measure, "top": top }))]);
        browser.sees(".title", &[&format!("{title} over 1 minute")]);
        browser.sees(".value", values);
    };
    // The order fits every measure.
    let both = |first, second| {
        json!([
            { "url": first, "views": 9, "visitors": 5, "sum": 70.5 },
            { "url": second, "views": 8, "visitors": 4, "sum": 6 },
        ])
    };
    shows(1, "visitors", both("/a", "/b"), "Most visitors", &["5", "4"]);
    shows(2, "views", both("/b", "/a"), "Most viewed", &["9", "8"]);
    browser.sees_each(".movement", "e.ariaLabel", json!(["up 1", "down 1"]));
    shows(3, "sum", both("/b", "/c"), "Most seconds", &["70.5", "6"]);
    browser.sees_each(".movement", "e.ariaLabel", json!(["unchanged", "new"]));

    // A correction to an older window shows in the chart and leaves the ranking alone.
    newsroom.publish([ranking(1, json!({ "status": "corrected", "latest": false, "views": 109 }))]);
    browser.sees(".disorder strong", &["1 of 3 windows corrected"]);
    browser.sees(".value", &["70.5", "6"]);
    browser.tab_to(".disorder");
    browser.press([HOME]);
    browser.sees(".disorder strong", &["9 views added"]);

    let falling = json!({ "url": "/falling", "views": 90, "previous_views": 100, "score": -0.725 });
    let rising = json!({ "url": "/rising", "views": 30, "previous_views": 6, "visitors": 20, "previous_visitors": 5, "score": 4.0 });
    shows(4, "growth", json!([rising, falling]), "Rising fastest", &["+4.0"]);
    browser.sees(".detail", &["6 → 30 views\n5 → 20 visitors"]);
    browser.sees(".history", &[]);
    shows(5, "growth", json!([falling]), "Rising fastest", &[]);
    browser.sees(".nobody", &["Nothing is rising in this window."]);
    assert_eq!(browser.errors(), NO_ERRORS);
}
