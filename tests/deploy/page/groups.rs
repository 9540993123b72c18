//! Picking a site or another group, and arranging panels.

use serde_json::json;

use super::NO_ERRORS;
use crate::browser::{Browser, DOWN, ENTER};
use crate::newsroom::{Newsroom, pages, ranking};

#[test]
fn the_address_keeps_the_site() {
    let newsroom = Newsroom::open("sites", "group-by: site");
    let of = |site, views| ranking(1, json!({ "group": site, "views": views, "top": pages(&[site]) }));
    newsroom.publish([of("a & co", 9), of("b<b>", 5)]);
    let browser = Browser::chromium(&newsroom.url("/"));
    let is_at = |site: &str, query: &str| {
        browser.sees(".headline", &[site]);
        browser.wait_for_value(
            "[document.title, location.search]",
            json!([format!("{site} · Hot pages"), query]),
        );
    };
    is_at("a & co", "?group=a+%26+co");

    browser.tab_to(".group");
    browser.press([ENTER]);
    browser.sees("#choices bdi", &["a & co", "b<b>"]);
    browser.press([DOWN, DOWN, ENTER]);
    is_at("b<b>", "?group=b%3Cb%3E");
    browser.press([ENTER]);
    browser.sees("#choices bdi", &["a & co", "b<b>"]);
    newsroom.publish([of("busiest", 99)]);
    browser.sees("#choices bdi", &["a & co", "b<b>", "busiest"]);
    browser.click("#picker form button");
    browser.go_back();
    is_at("a & co", "?group=a+%26+co");
    browser.reload();
    is_at("a & co", "?group=a+%26+co");

    browser.visit(&newsroom.url("/?group=typo"));
    browser.sees(
        ".notice",
        &["There is no ranking for the site “typo”. It has had no views lately, or its name is wrong."],
    );
    browser.visit(&newsroom.url("/?list=typo"));
    browser.sees(".notice", &["There is no list “typo”, or it needs the token."]);
    assert_eq!(browser.errors(), NO_ERRORS);
}

#[test]
fn the_picker_gives_what_was_typed_and_tabs_keep_it() {
    let lists = "lists: {all: {}, sites: {group-by: site, visitor-field: who}, sources: {group-by: '@page', key: '@referrer'}}";
    let newsroom = Newsroom::open("picker", lists);
    let of = |list, group, views: u32| {
        let top = pages(&[group]);
        ranking(1, json!({ "list": list, "group": group, "views": views, "visitors": views / 2, "top": top }))
    };
    let story = json!([{ "url": "/a1", "views": 3, "labels": { "title": "Storm closes the port" } }]);
    newsroom.publish([
        of("sites", "esport.example", 90),
        of("sites", "sport.example", 2),
        of("sources", "/a1", 3),
        of("sources", "/a2", 4),
        ranking(1, json!({ "list": "all", "top": story })),
    ]);
    let browser = Browser::chromium(&newsroom.url("/?list=all"));
    browser.sees(".headline", &["Storm closes the port"]);
    browser.click(".alone[href$=sites]");
    for delay in [0, 3000] {
        browser.sees(".headline", &["esport.example"]);
        browser.click(".group");
        browser.sees("#choices .caption", &["45 visitors · 90 views", "1 visitor · 2 views"]);
        browser
            .intercept("/groups", &format!("real => new Promise(go => setTimeout(go, {delay})).then(real)"));
        browser.press("sport.example".chars().chain([ENTER]));
        browser.sees(".headline", &["sport.example"]);
        browser.intercept("/groups", "real => real()");
        browser.go_back();
    }

    browser.click(".group");
    browser.click("#choices li:last-child button");
    browser.click(".alone[href$=all]");
    browser.click(".alone[href*=sites]");
    browser.is_at("?list=sites&group=sport.example");
    browser.click(".group");
    browser.sees("#choices bdi", &["esport.example", "sport.example"]);
    browser.go_back();
    browser.sees("#picker", &[]);

    browser.click("[aria-label='Show sources alongside']");
    browser.click(".panel + .panel .group");
    browser.sees("#choices bdi", &["/a2", "Storm closes the port"]);
    browser.press("closes the".chars());
    browser.sees("#choices bdi", &["Storm closes the port"]);
    browser.press([ENTER]);
    browser.is_at("?list=all&list=sources&group=%2Fa1");
    assert_eq!(browser.errors(), NO_ERRORS);

    for (close, left) in [(".close", "sport.example"), ("[aria-label='Close sites']", "esport.example")] {
        browser.visit(&newsroom.url("/?list=sites&group=esport.example&list=sites&group=sport.example"));
        browser.sees(".headline", &["esport.example", "sport.example"]);
        browser.click(close);
        browser.sees(".headline", &[left]);
    }
}
