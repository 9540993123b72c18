//! Groups, visitors and quieter output on a broker.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::{ORIGIN, Outcome, Scratch, Traffic, at, view, wait_until};
use crate::{QUICK_FAILOVER, TUMBLING, assert_top, job};

#[test]
fn two_hundred_sites_on_three_instances_rank_as_on_one_through_a_kill() {
    let job = job("sites", 6)
        .with(Traffic::WINDOWS)
        .with(QUICK_FAILOVER)
        .with("--group-by site --snapshot-every 2s");
    let mut traffic = Traffic::new(4, 6).over_sites(200);
    let mut views = traffic.views(9_000);
    views.extend(traffic.closing_views());
    let mut instances = [job.start(), job.start(), job.start()];
    wait_until("every instance to rank", || instances.iter_mut().all(|it| it.metric("ranker_active") > 0.0));

    let (before, after) = views.split_at(5_000);
    job.produce_views(before);
    wait_until("the victim to rank", || instances[0].metric(r#"emitted_total{type="ranking"}"#) > 0.0);
    let (during, after) = after.split_at(1_000);
    job.produce_views(during);
    instances[0].kill();
    job.produce_views(after);
    wait_until("the others to take over", || {
        instances[1..].iter_mut().map(|it| it.metric("ranker_active")).sum::<f64>() == 4.0
    });
    for survivor in &mut instances[1..] {
        wait_until("a survivor to rank", || survivor.metric(r#"emitted_total{type="ranking"}"#) > 0.0);
        survivor.stop();
    }
    job.catch_up("");

    let alone = job.twin("sites-alone");
    alone.catch_up("");
    let outcome = Outcome::of(&job);
    outcome.assert_equals(&Outcome::of(&alone));
    outcome.assert_equals(&Outcome::modelled(&views, true));

    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let mut newest = BTreeMap::new();
    for record in job.tail("rankings").read_to_end() {
        let (group, end) = (text(&record.json["group"]), text(&record.json["window_end"]));
        assert_eq!(record.key, format!("{group}|{end}").as_bytes());
        if record.json["status"] == "on_time" {
            assert!(newest.insert(group, end.clone()) < Some(end), "out of order: {}", record.json);
        }
    }
    assert_eq!(newest.len(), 200);
}

#[test]
fn internal_topics_hold_only_hashes_of_visitors_and_a_restart_recognises_them() {
    let scratch = Scratch::default();
    let key = "a key that only the operator knows";
    let key_file = format!("--visitor-key-file {}", scratch.write("key", key).display());
    let job =
        job("visitors", 1).with(TUMBLING).with(&key_file).with("--visitor-field user --snapshot-every 1s");
    let visit = |second: i64, name: &str| {
        let user = format!("{name}@mail.example");
        (0, json!({"timestamp": ORIGIN + second * 1000, "url": "/some-page", "user": user}).to_string())
    };
    job.produce([visit(1, "first"), visit(2, "first"), visit(3, "second")]);

    let mut instance = job.start();
    for topic in ["partials", "snapshots"] {
        let mut tail = job.tail(topic);
        let mut holds = |text: &str| {
            let mut stored = tail.read_to_end().iter().flat_map(|record| [&record.key, &record.value]);
            stored.any(|bytes| memchr::memmem::find(bytes, text.as_bytes()).is_some())
        };
        wait_until(&format!("the page to show in {topic}"), || holds("/some-page"));
        assert!(!holds("mail.example") && !holds(key), "{topic} gives a visitor away");
    }
    instance.stop();

    job.produce([visit(4, "first"), visit(5, "third"), visit(15, "first")]);
    job.catch_up("");
    let ranking = job.wait_for_ranking(10);
    assert_eq!(
        (&ranking["views"], &ranking["visitors"], &ranking["top"][0]["visitors"]),
        (&json!(5), &json!(3), &json!(3))
    );
}

#[test]
fn latest_rankings_go_under_one_key_per_group() {
    let views = [(1, "a"), (2, "b"), (11, "a"), (21, "a"), (3, "a"), (22, "a")];
    let views = views.map(|(second, site)| (0, view(second, &format!("https://{site}.example/"))));
    for (name, grouping, expected) in [
        ("latest", "", &[("latest", 10), ("latest", 20)][..]),
        (
            "latest-by-site",
            "--group-by site",
            &[("a.example|latest", 10), ("a.example|latest", 20), ("b.example|latest", 10)],
        ),
    ] {
        let job = job(name, 1).with("--window 10s --slide 10s --delay 0s --rankings latest");
        job.produce(views.clone());
        job.catch_up(grouping);

        let mut tail = job.tail("rankings");
        let records = tail.read_to_end().iter();
        let mut seen: Vec<_> =
            records.map(|it| (str::from_utf8(&it.key).unwrap(), it.json["window_end"].clone())).collect();
        seen.sort_by_key(|(key, _)| *key);
        assert_eq!(seen, expected.iter().map(|&(key, end)| (key, json!(at(end)))).collect::<Vec<_>>());
    }
}

#[test]
fn without_a_late_topic_no_record_is_copied_but_all_are_counted() {
    let job = job("late-off", 1).with(TUMBLING).with("--late-topic off");
    job.produce(
        [view(1, "/a"), view(25, "/b"), view(2, "/private"), "private rubbish".into()].map(|it| (0, it)),
    );
    let mut instance = job.start();

    assert_top(&job.wait_for_ranking(10), &[("/a", 1)]);
    instance.wait_for_metric(r#"records_total{outcome="window_closed"}"#, 1.0);
    instance.wait_for_metric(r#"records_total{outcome="malformed"}"#, 1.0);
    assert_eq!((job.client.partitions(&job.topic("late")), job.client.partitions("off")), (0, 0));
    assert!(!instance.log().contains("private"), "the log copies a record");
}

#[test]
fn a_line_of_the_hide_file_also_hides_what_its_page_is_rewritten_to() {
    let scratch = Scratch::default();
    let file = scratch.write("hidden", "/amp/a # as a reader pasted it\n");
    let job = job("hide-rewritten", 1).with(TUMBLING).with("--rewrite ^/amp/=>/news/");
    job.produce([
        (0, view(1, "/news/a")),
        (0, view(2, "/amp/a")),
        (0, view(3, "/amp/b")),
        (0, view(11, "/")),
    ]);
    job.catch_up(&format!("--hide-file {}", file.display()));
    assert_top(&job.wait_for_ranking(10), &[("/news/b", 1)]);
}
