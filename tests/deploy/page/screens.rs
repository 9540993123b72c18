//! What fits on a phone, a desktop and a wall.

use serde_json::{Value, json};

use super::NO_ERRORS;
use crate::browser::Browser;
use crate::newsroom::{Newsroom, pages, ranking};

/// The lowest ratio of contrast, as WCAG defines it, between a row's texts and its background.
const LOWEST_CONTRAST: &str = r"(() => {
    const linear = value => value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4;
    const luminance = colour => colour.match(/\d+/g).slice(0, 3)
        .reduce((sum, value, index) => sum + [0.2126, 0.7152, 0.0722][index] * linear(value / 255), 0.05);
    return Math.min(...[...document.querySelectorAll('li :is(.rank, .movement, .headline, .url, .value)')].map(e => {
        const ratio = luminance(getComputedStyle(e).color) / luminance(getComputedStyle(e.closest('li')).backgroundColor);
        return Math.max(ratio, 1 / ratio);
    }));
})()";

#[test]
fn it_is_readable_from_a_phone_to_a_wall_and_in_many_tabs() {
    let newsroom = Newsroom::open("screens", "");
    let long = |end| format!("/{}{end}", "the-same-beginning/".repeat(6));
    let (first, second) = (long("first"), long("second"));
    let urls = [
        &first,
        &second,
        "/%D0%BC%D0%B8%D1%80/a%2Fb",
        "/%FF%E2",
        "/%E2%80%AEfdp",
        "/6",
        "/7",
        "/8",
        "/9",
        "/10",
    ];
    newsroom.publish([ranking(1, json!({ "top": pages(&urls) }))]);
    let browser = Browser::chromium(&newsroom.url("/"));
    let mut readable = urls;
    readable[2] = "/мир/a%2Fb";
    browser.sees(".headline", &readable);

    for (width, height, scheme) in [(360, 740, "dark"), (1920, 1080, "light"), (3840, 2160, "dark")] {
        browser.set_screen(width, height, scheme);
        browser.sees("#connection", &["Live"]);
        assert!(browser.evaluate("document.documentElement.scrollWidth").as_u64() <= Some(width.into()));
        let is_whole = "e.scrollHeight <= e.clientHeight + 2 && e.scrollWidth <= e.clientWidth";
        browser.sees_each(".headline", is_whole, json!(vec![true; 10]));
        let contrast = browser.evaluate(LOWEST_CONTRAST).as_f64().unwrap();
        assert!(contrast >= 4.5, "{contrast} in {scheme}");
        let filled =
            browser.evaluate("document.querySelector('.rows').getBoundingClientRect().bottom / innerHeight");
        assert!(width < 1000 || (0.7..1.0).contains(&filled.as_f64().unwrap()), "{filled} of {height}");
    }
    assert_eq!(browser.errors(), NO_ERRORS);
    let inject = "(() => { try { document.body.innerHTML = '<b>' } catch (e) { return e.name } })()";
    assert_eq!(browser.evaluate(inject), "TypeError", "the policy forbids markup from strings");

    // Nobody scrolls a wall, so longer rankings side by side shrink to fit.
    newsroom.publish([ranking(2, json!({ "top": pages(&[&urls[..], &["/11", "/12"]].concat()) }))]);
    browser.visit(&newsroom.url("/?list=default&list=default&list=default"));
    browser.sees("li:last-child .rank", &["12"; 3]);
    assert_eq!(browser.evaluate("document.documentElement.scrollHeight"), 2160);
    newsroom.publish([ranking(3, json!({ "top": pages(&urls) }))]);

    // A browser has six connections to a host.
    for _ in 0..7 {
        browser.visit_in_new_tab(&newsroom.url("/"));
        browser.sees(".headline", &readable);
    }
}

#[test]
fn long_names_and_long_rankings_crowd_nothing_out() {
    let lists = "sum-field: se_value|properties.seconds\nlists: {first-of-several: {}, second-of-several: {}, \
        third-of-several: {top: 150}, titled: {title: Time well spent}}";
    let newsroom = Newsroom::open("crowding", lists);
    let of = |list, measure, titles: &[String]| {
        let entry = |(title, index)| json!({ "url": format!("/{index}"), "views": 9, "sum": 7, "labels": { "title": title } });
        let top: Value = titles.iter().zip(1..).map(entry).collect();
        ranking(1, json!({ "list": list, "ranked_by": measure, "pages": 400, "top": top }))
    };
    let mut titles: Vec<_> = (1..=150).map(|index| format!("Story {index}")).collect();
    titles[0] = "A headline that never ends ".repeat(30);
    titles[1] = "Safe \u{202e}gnp.exe".into();
    newsroom.publish([
        of("first-of-several", "sum", &titles[..10]),
        of("second-of-several", "views", &titles[..10]),
        of("third-of-several", "views", &titles),
        of("titled", "views", &titles[..10]),
    ]);
    let browser =
        Browser::chromium(&newsroom.url("/?list=first-of-several&list=second-of-several&list=titled"));
    browser.set_screen(1920, 1080, "light");
    browser.sees(".title", &["Most seconds over 1 minute", "Most viewed over 1 minute", "Time well spent"]);
    browser.has_in_sight(".rows li", 30);
    browser.sees("li:nth-child(2) .headline", &["Safe gnp.exe"; 3]);

    browser.set_screen(360, 740, "light");
    browser.visit(&newsroom.url("/?list=titled"));
    browser.sees("li:first-child .detail", &["7 seconds"]);
    browser.sees_each("li:first-child .story", "e.clientWidth > innerWidth / 2", json!([true]));
    browser.has_in_sight(".alone[aria-current=true]", 1);
    browser.click("[aria-label='Show third-of-several alongside']");
    browser.has_in_sight(".panel + .panel :is(.title:focus, li:first-child)", 2);

    browser.visit(&newsroom.url("/?list=third-of-several"));
    browser.sees("li:last-child :is(.rank, .headline), .extent", &["150", "Story 150", "Top 150 of 400"]);
    assert_eq!(browser.errors(), NO_ERRORS);
}
