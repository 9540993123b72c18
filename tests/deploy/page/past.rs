//! Stepping back to a kept time.

use serde_json::json;

use super::NO_ERRORS;
use crate::browser::Browser;
use crate::newsroom::{Newsroom, millis, view};

#[test]
fn the_past_is_reached_and_never_looks_live() {
    let newsroom = Newsroom::open("past", "lists: {kept: {history: 1d, lateness: 0s}, brief: {}}");
    let urls = ["/first", "/second", "/third", "/fourth"];
    newsroom.job.produce((0..).zip(urls).map(|(minute, url)| view(60 * minute + 1, url, "", "")));
    let browser = Browser::chromium(&newsroom.url("/?list=brief"));
    browser.sees(".headline, #look-back", &["/third"]);
    browser.click(".alone");
    browser.click("#look-back");
    let none =
        "No ranking is kept for this time. A window with views is added when it ends, and stays for 1 day.";
    browser.sees(".notice, .headline", &[none]);

    browser.evaluate(&format!(
        "(field => {{
            field.valueAsNumber = {0} - new Date({0}).getTimezoneOffset() * 60000;
            field.dispatchEvent(new Event('change'));
        }})(document.querySelector('#time'))",
        millis(60)
    ));
    browser.sees(".headline", &["/second"]);
    browser.click("#earlier");
    browser.sees(".headline", &["/first"]);
    browser.reload();
    browser.sees("#connection, .badge, .headline", &["Not live", "Past", "/first"]);
    browser.sees("#pause, #finder, .movement, .chart", &[]);
    browser.has_in_sight("#past", 1);
    browser.wait_for_value("document.title.startsWith('Past: ')", json!(true));
    browser.wait_for_value("Date.parse(new URLSearchParams(location.search).get('at'))", json!(millis(0)));
    browser.click(".download");
    assert!(browser.take_download("kept-").contains(r#","/first","#));

    browser.click("#later");
    browser.click("[aria-label='Show brief alongside']");
    let no_past = "This list keeps no past. Whoever runs the service can give it a “history”.";
    browser.sees(".notice, .headline", &["/second", no_past]);
    browser.click("#to-present");
    browser.sees("#past, #connection, .headline", &["Live", "/third", "/third"]);
    assert_eq!(browser.errors(), NO_ERRORS);
}
