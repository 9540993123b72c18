//! What the page offers with the token, and without it.

use serde_json::json;

use super::NO_ERRORS;
use crate::browser::{Browser, ENTER};
use crate::newsroom::{Newsroom, pages, ranking};
use crate::support::{Scratch, wait_until};

#[test]
fn it_asks_for_the_token_and_answers_every_attempt() {
    let files = Scratch::default();
    let token = format!("http-token-file: {}\n", files.write("token", "sesame\n").display());
    let newsroom = Newsroom::open("token", &token);
    newsroom.publish([ranking(1, json!({ "top": pages(&["/a"]) }))]);
    let browser = Browser::chromium(&newsroom.url("/"));
    let enter = |token: &str| {
        wait_until("the field to be ready", || browser.evaluate("document.activeElement.id") == "token");
        browser.press(token.chars().chain([ENTER]));
    };
    browser.sees("h2", &["These rankings need a token"]);
    for (wrong, hint) in [
        ("open sesame", "A token is one word of ASCII letters, digits and punctuation, without spaces."),
        ("wrong", "That token was not accepted. (Attempt 2)"),
        ("wrong", "That token was not accepted. (Attempt 3)"),
    ] {
        enter(wrong);
        browser.sees("#unlock-hint", &[hint]);
    }
    enter("sesame");
    browser.sees(".headline", &["/a"]);
    browser.reload();
    browser.sees(".headline", &["/a"]);

    browser.click(".download");
    assert!(browser.take_download("default-").contains(r#","/a","#));
    browser.evaluate("sessionStorage.setItem('hotpages-token', 'former')");
    browser.visit(&newsroom.url("/?download=csv"));
    browser.sees(
        "#unlock-hint",
        &["Your token is no longer accepted. Ask whoever runs this service for the new one."],
    );
    enter("sesame");
    assert!(browser.take_download("default-").contains(r#","/a","#));
    browser.is_at("");

    let partly_public = Newsroom::open(
        "public",
        &format!("{token}lists: {{a: {{}}, b: {{}}}}\npublic-list: [b]\npublic-min: 1\nhistory: 1d"),
    );
    partly_public.publish([ranking(1, json!({ "list": "b", "top": pages(&["/b"]) }))]);
    for (query, notice) in [
        ("search=b", "Searching needs the token."),
        ("at=2h", "Looking back needs the token."),
        ("story=/b", "A story’s figures need the token."),
    ] {
        browser.visit(&partly_public.url(&format!("/?{query}")));
        browser.sees(".notice", &[notice]);
    }
    browser.visit(&partly_public.url("/"));
    browser.sees(".headline", &["/b"]);
    browser.sees(".alone, #finder, #look-back, .more, .all", &[]);
    browser.click("#sign-in");
    enter("wrong");
    browser.sees("#unlock-hint", &["That token was not accepted."]);
    browser.sees(".headline", &["/b"]);
    enter("sesame");
    browser.sees(".alone, #look-back, .more", &["a", "b", "Look back", "Details"]);

    let only_public = Newsroom::open("tokenless", "public-list: [default]\npublic-min: 1");
    only_public.publish([ranking(1, json!({ "top": pages(&["/c"]) }))]);
    browser.visit(&only_public.url("/"));
    browser.sees("#sign-in, .headline", &["/c"]);
    browser.click(".download");
    assert!(browser.take_download("default-").contains(r#","/c""#));
    assert_eq!(browser.errors(), NO_ERRORS);
}
