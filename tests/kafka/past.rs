//! `--history` and `/api/v1/rankings`.

use serde_json::{Value, json};

use crate::support::{
    Instance, List, ORIGIN, Outcome, Scratch, Traffic, View, at, config_flag, lists_flag, rfc3339, top, view,
    wait_for,
};
use crate::{QUICK_FAILOVER, assert_mentions, assert_top, job};

const PAGES: List = List { has_updates: false, more: "history: 30d, rankings: latest", ..List::DEFAULT };
const SITES: List = List {
    name: "sites",
    window: 120,
    slide: 60,
    is_by_site: true,
    more: "history: 30d, rankers: 2",
    ..PAGES
};

fn get(instance: &mut Instance, query: &str) -> Value {
    serde_json::from_str(&instance.wait_for_status(&format!("/api/v1/rankings?{query}"), 200)).unwrap()
}

/// Follows `next`.
fn all(instance: &mut Instance, query: &str) -> Vec<Value> {
    let (mut rankings, mut from) = (Vec::new(), Some(at(-3600)));
    while let Some(time) = from {
        let page = get(instance, &format!("{query}&from={time}"));
        rankings.extend(page["rankings"].as_array().unwrap().iter().cloned());
        from = page["next"].as_str().map(str::to_owned);
    }
    rankings
}

#[track_caller]
fn assert_equals_the_model(instance: &mut Instance, list: &List, views: &[View]) {
    let modelled = Outcome::modelled_for(list, views).rankings;
    for group in
        if list.is_by_site { &["site-0.example", "site-1.example", "site-2.example"][..] } else { &[""] }
    {
        let kept = modelled.iter().filter(|((own, end), _)| own == group && end.ends_with(":00.000Z"));
        let expected =
            Vec::from_iter(kept.map(|((_, end), it)| (end.clone(), it.views, it.pages, it.top.clone())));
        assert!(expected.len() > 2, "the input is too short");
        let summary = |it: &Value| {
            let number = |field: &str| it[field].as_u64().unwrap();
            (it["window_end"].as_str().unwrap().to_owned(), number("views"), number("pages"), top(it))
        };
        let query = format!(
            "list={}{}",
            list.name,
            if list.is_by_site { format!("&group={group}") } else { String::new() }
        );
        wait_for(&format!("the history of {query}"), || {
            let found = Vec::from_iter(all(instance, &format!("{query}&limit=2")).iter().map(summary));
            if found == expected { Ok(()) } else { Err(format!("{found:?} is not {expected:?}")) }
        });
        for ranking in &expected {
            let end = chrono::DateTime::parse_from_rfc3339(&ranking.0).unwrap().timestamp_millis();
            assert_eq!(summary(&get(instance, &format!("{query}&at={}", rfc3339(end - 1)))), *ranking);
        }
    }
}

#[test]
fn history_equals_a_plain_count_from_either_instance_before_and_after_a_kill() {
    let job = job("past", 2).with(Traffic::WINDOWS).with(QUICK_FAILOVER);
    let mut traffic = Traffic::new(25, 2).over_sites(3);
    let mut views = traffic.views(25_000);
    job.produce_views(&views);
    job.catch_up(&lists_flag(&[PAGES]));
    // This list catches up with the other.
    let both = lists_flag(&[PAGES, List { more: "history: 30d, rankers: 2, start-from: earliest", ..SITES }]);
    let [mut first, mut second] = [(); 2].map(|()| job.start_with(&both));
    for instance in [&mut first, &mut second] {
        [PAGES, SITES].iter().for_each(|list| assert_equals_the_model(instance, list, &views));
    }

    let more = [traffic.views(15_000), traffic.closing_views()].concat();
    job.produce_views(&more[..9000]);
    first.kill();
    job.produce_views(&more[9000..]);
    views.extend(more);
    for instance in [&mut second, &mut job.start_with(&both)] {
        [PAGES, SITES].iter().for_each(|list| assert_equals_the_model(instance, list, &views));
    }
    assert_eq!(job.read("history").len(), all(&mut second, "list=default").len(), "each window is kept once");
}

#[test]
fn history_is_searched_exported_hidden_from_and_reset() {
    let lists = "lists:
      default: {title: Heute, window: day, time-zone: Asia/Tokyo, history: 30d}
      paths: {window: 2m, slide: 1m, group-by: '@page', history: 1h}
      forgetful: {window: 1d, slide: 1d}";
    let files = Scratch::default();
    let job =
        job("past-routes", 1).with("--lateness 0s --updates off --rankings final").with(&config_flag(lists));
    let job = job.with(&format!("--hide-file {}", files.write("hide", "").display()));
    // Enough for many fetches. A page has a view every tenth minute.
    job.produce((0..6000).map(|index| (0, view(index / 200 * 60, &format!("/{}", index % 2000)))));
    job.produce(
        [(1800, "/pulled"); 4]
            .into_iter()
            .chain([(200_000, "/end")])
            .map(|(second, url)| (0, view(second, url))),
    );
    let mut instance = job.start();

    // Tokyo's first of January began at 15:00 UTC.
    let day = get(&mut instance, "at=2024-01-01");
    assert_eq!(
        (&day["window_start"], &day["status"]),
        (&rfc3339(ORIGIN - 9 * 3_600_000).into(), &"final".into())
    );
    assert_eq!(top(&day)[0], ("/pulled".into(), 4));
    for (page, minute) in [(0, 0), (1999, 9), (777, 3)] {
        let query = format!("list=paths&group=/{page}");
        let ends = Vec::from_iter([1, 2, 11, 12, 21, 22].map(|end| Value::from(at((minute + end) * 60))));
        get(&mut instance, &format!("{query}&at={}", at((minute + 21) * 60)));
        assert_eq!(
            Vec::from_iter(all(&mut instance, &query).iter().map(|it| it["window_end"].clone())),
            ends
        );
        // The first window that holds this time has no view of the page.
        assert_top(
            &get(&mut instance, &format!("{query}&at={}", at((minute + 9) * 60))),
            &[(&format!("/{page}"), 1)],
        );
    }
    // On a busy machine a search may run out of time, and leave the rest to `next`.
    let query = format!("list=paths&group=/0&from={}&to={}&limit=2", at(60), at(660));
    let stretch = wait_for("a stretch in one answer", || {
        let stretch = get(&mut instance, &query);
        if stretch.get("next").is_none() { Ok(stretch) } else { Err(stretch.to_string()) }
    });
    assert_eq!(stretch["rankings"].as_array().unwrap().len(), 2);
    let table = instance.wait_for_status("/api/v1/rankings?list=paths&group=/0&to=now&format=csv", 200);
    let row = format!(r#""paths","/0","{}","{}",1,"/0",1,"final",0,false"#, at(0), at(120));
    assert_eq!((table.lines().count(), table.lines().nth(2)), (7, Some(&*row)));

    let lists: Value = serde_json::from_str(&instance.wait_for_status("/api/v1/lists", 200)).unwrap();
    assert_eq!(["title", "history"].map(|key| &lists["lists"][0]["settings"][key]), ["Heute", "30d"]);
    let taken_back = format!(r#"{{"window_end":"{}"}}"#, at(1_004_400));
    job.client.begin(&job.topic("history"), [(0, taken_back)]).abort();
    job.client.produce(&job.topic("history"), [(0, "a stray record")]);
    assert_eq!(all(&mut instance, "list=default").len(), 1);
    // Only the history has this group, and only escaped.
    let old = json!({
        "window_end": at(1_004_400), "group": "/caf%C3%A9", "status": "final", "latest": true, "views": 1
    });
    job.client.produce(&job.topic("paths.history"), [(0, old.to_string())]);
    assert_eq!(all(&mut instance, "list=paths&group=/caf%C3%A9"), [old]);

    for (query, status, words) in [
        ("at=2023-12-31", 404, "no kept window"),
        ("list=paths&group=/0&at=2024-01-01T00:05Z", 404, "no kept window"),
        ("list=forgetful&at=now", 404, "--history"),
        ("list=paths&at=now", 400, "group"),
        ("at=noon", 400, "noon"),
        ("at=now&to=now", 400, "either"),
        ("from=1h&to=2h", 400, "before"),
    ] {
        assert_mentions(&instance.wait_for_status(&format!("/api/v1/rankings?{query}"), status), &[words]);
    }

    get(&mut instance, &format!("list=paths&group=/pulled&at={}", at(1800)));
    files.write("hide", "/pulled\n");
    instance.wait_for_status(&format!("/api/v1/rankings?list=paths&group=/pulled&at={}", at(1800)), 404);
    for query in ["at=2024-01-01", "to=now", "at=2024-01-01&format=csv", "to=now&format=csv"] {
        let body = instance.wait_for_status(&format!("/api/v1/rankings?{query}"), 200);
        assert!(body.contains("\"/0\"") && !body.contains("pulled"), "{body}");
    }
    instance.stop();

    let (topic, other) = (job.topic("history"), job.topic("paths.history"));
    assert_eq!(
        [&topic, &other].map(|it| job.client.topic_setting(it, "retention.ms")),
        ["2592000000", "3600000"]
    );
    assert!(!job.client.topics().contains(&job.topic("forgetful.history")));
    job.client.change_topic(&topic, "retention.ms", "86400000");
    assert_mentions(&job.expect_exit(1, "validate", "--connect"), &[&topic, "retention.ms=2592000000"]);
    let mut public = job.start_with("--public-list default");
    public.wait_for_status("/api/v1/rankings/latest", 200);
    public.wait_for_status("/api/v1/rankings?at=2024-01-01", 401);
    public.stop();
    assert_eq!(job.client.topic_setting(&topic, "retention.ms"), "2592000000");
    assert_mentions(
        &job.expect_exit(0, "validate", "--print-kafka"),
        &[&format!("--topic {other} --partitions 1")],
    );
    job.expect_exit(0, "reset", "--yes");
    wait_for("the topics to go", || {
        match job.client.topics().into_iter().find(|it| [&topic, &other].contains(&it)) {
            Some(left) => Err(left),
            None => Ok(()),
        }
    });
}
