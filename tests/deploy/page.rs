//! The live page in a real browser, fed by the real service.

use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::browser::{Browser, DOWN, ENTER, HOME};
use crate::support::{Cluster, Job, Scratch, free_port, wait_until};

const HOSTILE: &str = "/<img src=x onerror=alert(1)>";
const MINUTE_WINDOWS: &str = "--window 1m --slide 1m --delay 0s --lateness 5m";

/// `second` counts from the start of a minute about ten minutes ago.
pub fn view(second: i64, url: &str, site: &str, visitor: &str) -> (i32, String) {
    static START: LazyLock<i64> = LazyLock::new(|| chrono::Utc::now().timestamp() / 60 - 10);
    let timestamp = (*START * 60 + second) * 1000;
    (0, json!({ "timestamp": timestamp, "url": url, "shop": site, "who": visitor }).to_string())
}

fn views(second: i64, urls: &[&str]) -> Vec<(i32, String)> {
    urls.iter().map(|url| view(second, url, "", "")).collect()
}

#[test]
fn it_updates_survives_a_restart_and_shows_urls_as_text() {
    let address = format!("127.0.0.1:{}", free_port());
    let job = Job::new(Cluster::shared(), "page", 1).with(MINUTE_WINDOWS).with("--idle-after 1h");
    let mut service = job.start_with(&format!("--http {address}"));
    let browser = Browser::open(&format!("http://{}/", service.address()));
    browser.sees("h1", &["Waiting for the first window"]);

    let long = format!("/\u{202e}{}", "long".repeat(100));
    job.produce(
        [views(0, &["/a", "/a", HOSTILE]), views(61, &[HOSTILE, HOSTILE, HOSTILE, "/a", "/a"])].concat(),
    );
    browser.sees(".url", &["/a", HOSTILE]);
    browser.sees(".value", &["2", "1"]);
    browser.sees("#connection", &["Behind"]);
    assert_eq!(browser.evaluate("document.querySelectorAll('main img').length"), 0);

    job.produce([views(60, &[&long]), views(121, &["/b"])].concat());
    browser.sees(".url", &[HOSTILE, "/a", &long.replace('\u{202e}', "%E2%80%AE")]);
    let movements = browser.evaluate("[...document.querySelectorAll('.movement')].map(e => e.ariaLabel)");
    assert_eq!(movements, json!(["up 1", "down 1", "new"]));

    // A correction to the older window shows in the chart and leaves the ranking alone.
    job.produce([views(0, &["/old"; 9]), views(122, &["/b"])].concat());
    browser.sees("#disorder strong", &["1 of 2 windows corrected"]);
    browser.sees(".value", &["3", "2", "1"]);
    browser.sees(".badge", &[]);
    browser.tab_to("disorder");
    browser.press([HOME]);
    browser.sees("#disorder strong", &["9 views added"]);

    service.stop();
    browser.sees("#connection", &["Disconnected"]);
    browser.sees(".value", &["3", "2", "1"]);
    job.produce([views(60, &["/a"; 5]), views(123, &["/b"])].concat());
    let _restarted = job.start_with(&format!("--http {address}"));
    browser.sees(".value", &["7", "3", "1"]);
    browser.sees(".badge", &["Corrected by late views"]);

    let paper = || browser.evaluate("getComputedStyle(document.body).backgroundColor");
    let light = paper();
    browser.become_a_dark_phone();
    assert_ne!(paper(), light);
    assert_eq!(browser.evaluate("document.documentElement.scrollWidth"), 360);

    browser.tab_to("pause");
    browser.press([ENTER]);
    browser.sees("#connection", &["Paused"]);
    assert_eq!(browser.errors(), [] as [Value; 0]);

    let inject = "(() => { try { document.body.innerHTML = '<b>' } catch (e) { return e.name } })()";
    assert_eq!(browser.evaluate(inject), "TypeError", "the policy forbids markup from strings");
}

#[test]
fn it_asks_for_the_token_and_offers_groups_with_visitors_and_growth() {
    let files = Scratch::default();
    let job = Job::new(Cluster::shared(), "groups", 1)
        .with(MINUTE_WINDOWS)
        .with("--idle-after 1h --group-by shop --visitor-field who --rank-by growth")
        .with(&format!("--http-token-file {}", files.write("token", "sesame\n").display()));
    let mut service = job.start();
    let browser = Browser::open(&format!("http://{}/", service.address()));
    browser.sees("h1", &["These rankings need a token"]);
    browser.press("wrong".chars().chain([ENTER]));
    browser.sees("#unlock-hint", &["That token was not accepted."]);
    browser.press("sesame".chars().chain([ENTER]));
    browser.sees("h1", &["Waiting for the first window"]);

    job.produce([
        view(0, "/rising", "a & co", "ann"),
        view(60, "/rising", "a & co", "ann"),
        view(60, "/rising", "a & co", "ann"),
        view(60, "/rising", "a & co", "bob"),
        view(60, "/other", "b<b>", "ann"),
        view(121, "/", "a & co", "ann"),
    ]);
    browser.sees("h1", &["Rising fastest over 1 minute"]);
    browser.sees(".detail", &["from 1\n2 visitors"]);
    browser.sees("#total-visitors", &["2"]);

    browser.reload();
    browser.sees(".url", &["/rising"]);
    wait_until("both groups", || browser.evaluate("document.querySelector('#group').length") == 2);
    browser.tab_to("group");
    browser.press([DOWN]);
    browser.sees(".url", &["/other"]);
    assert_eq!(browser.evaluate("location.search"), "?group=b%3Cb%3E");
    browser.reload();
    browser.sees(".url", &["/other"]);
    assert_eq!(browser.errors(), [] as [Value; 0]);
}

#[test]
fn it_marks_the_early_ranking_of_a_quiet_site() {
    let job = Job::new(Cluster::shared(), "quiet", 1).with("--window 1h --slide 1s --idle-after 1s");
    job.produce([(
        0,
        json!({ "timestamp": chrono::Utc::now().timestamp_millis(), "url": "/only" }).to_string(),
    )]);
    let mut service = job.start();
    let browser = Browser::open(&format!("http://{}/", service.address()));
    browser.sees(".badge", &["Early: may still change"]);
    browser.sees(".url", &["/only"]);
    browser.sees("#connection", &["Live"]);
}
