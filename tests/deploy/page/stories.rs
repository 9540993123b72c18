//! Searching, the full ranking, and one story's view.

use serde_json::json;

use super::{MARKUP, NO_ERRORS};
use crate::browser::{Browser, ENTER, HOME};
use crate::newsroom::{Newsroom, millis, view};

const LISTS: &str = "label: [title=title]\nlists:\n  default: {window: 3m}\n  \
    sites: {window: 3m, group-by: '@site', visitor-field: who}\n  readers: {window: 3m, group-by: who}\n  \
    sources: {window: 4m, slide: 2m, group-by: '@page', key: '@referrer', label: []}";

#[test]
fn any_story_is_found_and_followed() {
    let newsroom = Newsroom::open("stories", LISTS);
    // The windows of `sources` end with this second, and two minutes later.
    let even = if millis(0) % 120_000 == 0 { 0 } else { 60 };
    let (storm, late) = ("https://news.example/%D0%BC%D0%B8%D1%80", "https://news.example/late");
    let others =
        (100..220).flat_map(|n| vec![view(even - 100, &format!("https://sport.example/{n}"), "", ""); 4]);
    newsroom.job.produce(others.chain([
        view(even - 90, storm, "Шторм closes the port", "https://search.example/"),
        view(even - 30, storm, "Шторм closes the port", "https://search.example/"),
        view(even - 20, storm, "Шторм closes the port", ""),
        view(even + 30, late, MARKUP, ""),
        view(even + 61, late, MARKUP, ""),
    ]));
    let browser = Browser::chromium(&newsroom.url("/"));
    browser.sees(".extent", &["Top 10 of 122"]);
    browser.click(".all");
    browser.sees(".extent", &["1–100 of 122 in all"]);
    browser.click(".next");
    browser.sees("li:is(:first-child, :last-child) .rank", &["101", "122"]);
    browser.is_at("?list=default&search=&offset=100");
    browser.click(".download");
    assert_eq!(browser.take_download("default-").lines().count(), 1 + 122);

    browser.click("#finder input");
    browser.press("шторм".chars());
    browser.sees(".rank, .headline, .extent", &["121", "Шторм closes the port", "1 found"]);
    browser.tab_to(".more");
    browser.press([ENTER]);
    browser.sees(".title:focus", &["Шторм closes the port"]);
    browser.reload();
    browser.sees(".lead dd, .lead .reading strong", &["121 of 122", "3", "Views per minute"]);
    browser.sees(".others :is(.where, dd)", &["news.example", "1 of 2", "3", "1"]);
    browser.sees(".headline, .value", &["search.example", "2", "(direct)", "1"]);
    browser.tab_to(".lead .curve");
    browser.press([HOME]);
    browser.sees(".lead .reading strong", &["1 view"]);
    browser.click(".back");
    browser.sees_each("#finder input", "e.value", json!(["шторм"]));
    browser.click("#finder input");
    browser.press("!".chars());
    browser.sees(".nobody", &["Nothing in this window has “шторм!” in its headline or address."]);

    // It opens in sight, from wherever it was clicked.
    for (width, height, part) in [(1920, 1080, ".breakdowns .notice"), (360, 740, ".breakdowns .title")] {
        browser.set_screen(width, height, "light");
        browser.visit(&newsroom.url("/?list=default&list=default&list=default&search=late"));
        browser.click(".panel:last-child .more");
        browser.sees("#story > header .title", &[MARKUP]);
        browser.has_in_sight(&format!("#story > header .title, {part}"), 2);
    }
    let not_yet = "This list’s last window did not have this story. \
        If it is new, its sources come with the next one, within about 2 minutes.";
    browser.sees(".notice", &[not_yet]);

    browser.visit(&newsroom.url("/?story=https://news.example/none"));
    browser.sees(".nobody", &["No views in this window."; 2]);

    // The service's refusals cannot be had at will, so its answers are replaced.
    browser.visit(&newsroom.url(&format!("/?story={late}")));
    browser.sees(".place, .others .group", &["122", "2", "Choose a group"]);
    browser.click(".others .group:not([hidden])");
    browser.click("#choices button");
    browser.sees(".place, .others .group", &["122", "2", "ann", "122"]);
    for (status, notice) in [
        (429, "The service has too many questions to answer just now. Trying again."),
        (503, "The service cannot answer this just now. Trying again. It says: why"),
    ] {
        browser.intercept(
            "/page?",
            &format!("async () => Response.json({{ error: 'why' }}, {{ status: {status} }})"),
        );
        browser.sees(".lead .is-stale :is(.notice, .place), #connection", &["Waiting", notice, "122"]);
    }
    browser.intercept("/page?", "real => real()");
    browser.sees(".lead .notice, #connection", &["Live"]);
    assert_eq!(browser.errors(), NO_ERRORS);
}
