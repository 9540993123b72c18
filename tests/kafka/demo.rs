//! `demo` runs the service on its embedded broker.

use regex::Regex;

use crate::support::{Client, Instance, free_port, hotpages, wait_for};

#[test]
fn the_demo_shows_rankings_and_takes_views_from_outside() {
    let address = format!("127.0.0.1:{}", free_port());
    let mut demo = Instance::spawn("the demo", hotpages().args(["demo", "--http", &address]));
    demo.wait_for_log(&[&format!("http://{address}/")]);
    let mut demo = demo.listening_on(address);
    // The terminal skips windows while the demo reads its history.
    let story = wait_for("the API's top story in the terminal", || {
        let ranking = demo.wait_for_status("/api/v1/rankings/latest", 200);
        let top = &serde_json::from_str::<serde_json::Value>(&ranking).unwrap()["top"][0];
        let (title, url) = (top["labels"]["title"].as_str().unwrap(), top["url"].as_str().unwrap());
        demo.log().contains(&format!("{title}  {url}")).then(|| url.to_owned()).ok_or(ranking)
    });
    for query in ["rising", "by-site&group=daily.example.com", &format!("sources&group={story}")] {
        demo.wait_for_status(&format!("/api/v1/rankings/latest?list={query}"), 200);
        demo.wait_for_status(&format!("/api/v1/rankings?list={query}&at=5m"), 200);
    }
    assert!(demo.wait_for_status(&format!("/api/v1/page?url={story}"), 200).contains("series"));
    assert!(demo.wait_for_status("/example", 200).contains("<hotpages-list "));

    let hint = demo.wait_for_log(&["kcat"]);
    let broker = Regex::new(r"127\.0\.0\.1:\d+").unwrap().find(&hint).expect("the hint names no broker");
    let view = format!(r#"{{"timestamp":{},"url":"/from-outside"}}"#, chrono::Utc::now().timestamp_millis());
    Client::new(broker.as_str()).produce("page-views", std::iter::repeat_n((0, view), 20_000));
    demo.wait_for_log(&["/from-outside"]);

    wait_for("late records", || match demo.metric(r#"emitted_total{type="late"}"#) {
        0.0 => Err("there are none".to_owned()),
        _ => Ok(()),
    });
    demo.stop();
}
