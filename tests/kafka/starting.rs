//! A new group: its topics, where it starts and when it has caught up.

use std::thread;
use std::time::Duration;

use rdkafka::producer::BaseRecord;

use crate::support::{Cluster, Job, ORIGIN, Setup, at, config_flag, view};
use crate::{TUMBLING, assert_mentions, assert_top, job};

#[test]
fn missing_topics_are_created_and_nothing_needed_can_expire() {
    let job = job("creates", 3);
    job.catch_up("");

    let mut topics: Vec<String> =
        job.client.topics().into_iter().filter(|t| t.starts_with("creates")).collect();
    topics.sort();
    assert_eq!(topics, ["late", "partials", "rankings", "snapshots", "updates"].map(|name| job.topic(name)));
    assert_eq!(job.client.partitions(&job.topic("rankings")), 1);
    for internal in [job.topic("partials"), job.topic("snapshots")] {
        assert_eq!(job.client.topic_setting(&internal, "retention.ms"), "-1");
        assert_eq!(job.client.topic_setting(&internal, "retention.bytes"), "-1");
        assert_eq!(job.client.topic_setting(&internal, "cleanup.policy"), "delete");
    }
    job.expect_exit(0, "validate", "--connect");
}

#[test]
fn an_internal_topic_that_would_lose_state_is_repaired() {
    let job = job("expiring", 1);
    let partials = job.topic("partials");
    job.client.create_topic(&partials, 1, &[("retention.ms", "60000"), ("flush.ms", "12345")]);
    assert_mentions(&job.expect_exit(1, "validate", "--connect"), &[&partials, "retention.ms"]);
    assert_mentions(&job.catch_up(""), &["repaired", &partials]);
    assert_eq!(
        ["retention.ms", "flush.ms"].map(|key| job.client.topic_setting(&partials, key)),
        ["-1", "12345"]
    );
}

#[test]
fn a_topic_that_is_created_later_has_a_partition_for_each_ranker_that_there_is() {
    let job = job("more-rankers", 1).with("--group-by site");
    job.catch_up("--rankers 3");
    assert_mentions(&job.catch_up("--rankers 2 --history 1d"), &["there are 3 rankers"]);
    assert_eq!(job.client.partitions(&job.topic("history")), 3);
}

#[test]
fn created_topics_keep_no_more_than_is_needed() {
    let job = Job::without_input(Cluster::shared(), "frugal").with_second_input(1);
    job.client.create_topic(&job.input, 1, &[("retention.ms", "3600000")]);
    job.catch_up(&config_flag(
        "lists: {default: {rankings: 'latest,final'}, closed: {rankings: final}, every: {rankings-topic: frugal.every},
                 slow: {rankings: latest, window: 10d, slide: 10d, rankings-topic: frugal.slow}}",
    ));
    let settings = |topic| {
        ["cleanup.policy", "retention.ms"].map(|key| job.client.topic_setting(&job.topic(topic), key))
    };
    assert_eq!(settings("late"), ["delete", "3600000"]);
    assert_eq!(settings("rankings"), ["compact,delete", "604800000"]);
    assert_eq!(settings("slow"), ["compact,delete", "1728000000"]);
    assert_eq!(settings("every")[0], "delete");
}

#[test]
fn created_topics_are_replicated_where_the_brokers_default_is_not() {
    let properties = "default.replication.factor=1\nmin.insync.replicas=1".into();
    let cluster = Cluster::start_with(2, &Setup { properties, ..Setup::default() });
    let job = Job::new(&cluster, "replicated", 1);
    job.start().wait_for_log(&["starting with"]);
    assert_eq!(job.client.replicas(&job.input), 1);
    for topic in ["late", "partials", "rankings", "snapshots", "updates"] {
        assert_eq!(job.client.replicas(&job.topic(topic)), 2, "{topic}");
    }
}

#[test]
fn a_missing_input_topic_is_named_and_waited_for() {
    let job = Job::without_input(Cluster::shared(), "no-input").with(TUMBLING);
    assert_mentions(&job.expect_exit(1, "validate", "--connect"), &[&job.input]);
    let mut instance = job.start();
    instance.wait_for_log(&[&job.input, "not exist"]);
    assert_eq!((instance.get("/readyz").0, instance.get("/healthz").0), (503, 200));
    assert_eq!(job.client.partitions(&job.input), 0);

    job.client.create_topic(&job.input, 1, &[]);
    job.produce([(0, view(1, "/a")), (0, view(15, "/b"))]);
    assert_top(&job.wait_for_ranking(10), &[("/a", 1)]);
    instance.wait_until_ready();
}

#[test]
fn a_new_group_says_how_much_history_it_will_read() {
    let job = job("history", 2).with(TUMBLING);
    job.produce((0..123).map(|second| (second as i32 % 2, view(second, "/a"))));
    let announces =
        |log: String| log.lines().any(|line| line.contains("123") && line.contains("--start-from"));
    assert!(announces(job.catch_up("")));
    assert!(!announces(job.catch_up("")));
}

/// A view a second for a minute, each sent at its event time.
fn job_with_history(name: &str) -> Job {
    let job = Job::without_input(Cluster::shared(), name).with(TUMBLING);
    job.client.create_topic(&job.input, 1, &[("retention.ms", "-1")]);
    for second in 0..60 {
        let (sent, value) = (ORIGIN + second * 1000, view(second, "/old"));
        job.client.send(BaseRecord::to(&job.input).partition(0).timestamp(sent).payload(value.as_bytes()));
    }
    job.client.flush();
    job
}

#[test]
fn start_from_a_time_skips_history_and_marks_the_window_it_cuts() {
    let job = job_with_history("from-time");
    job.catch_up(&format!("--start-from {}", at(25)));

    let rankings = job.read("rankings");
    let seen: Vec<_> =
        rankings.iter().map(|r| (r["views"].as_u64().unwrap(), r["incomplete"] == true)).collect();
    assert_eq!(seen, [(5, true), (10, false), (10, false)]);
    assert_eq!(rankings[0]["window_end"], at(30));
}

#[test]
fn start_from_a_duration_ago_skips_what_was_sent_before() {
    let job = job_with_history("from-duration");
    job.produce([(0, view(61, "/new")), (0, view(75, "/new"))]);
    job.catch_up("--start-from 1h");

    let [ranking] = &job.read("rankings")[..] else { panic!("not one ranking") };
    assert_top(ranking, &[("/new", 1)]);
}

#[test]
fn start_from_latest_applies_to_a_new_group_only() {
    let job = job_with_history("from-latest").with("--start-from latest");
    job.catch_up("");
    job.produce([(0, view(61, "/new")), (0, view(75, "/new"))]);
    job.catch_up("");

    let [ranking] = &job.read("rankings")[..] else { panic!("not one ranking") };
    assert_top(ranking, &[("/new", 1)]);
}

#[test]
fn until_caught_up_flushes_no_window() {
    let job = job("no-flush", 1).with(TUMBLING);
    job.produce([(0, view(1, "/a")), (0, view(12, "/b"))]);
    job.catch_up("");
    assert_eq!(job.read("rankings").len(), 1);

    job.produce([(0, view(13, "/b")), (0, view(21, "/c"))]);
    job.catch_up("");
    let rankings = job.read("rankings");
    assert_eq!(rankings.len(), 2);
    assert_top(&rankings[1], &[("/b", 2)]);
}

#[test]
fn until_caught_up_waits_for_input_behind_an_open_transaction() {
    let job = job("open-input", 1).with(TUMBLING);
    job.produce([(0, view(1, "/a"))]);
    let transaction = job.client.begin(&job.input, [(0, view(2, "/a"))]);
    job.produce([(0, view(3, "/a")), (0, view(15, "/b"))]);

    let mut instance = job.start_with("--until-caught-up");
    instance.wait_for_metric("records_total", 1.0);
    instance.wait_for_metric("state_pages", 1.0);
    thread::sleep(Duration::from_secs(3)); // Time to exit wrongly.
    instance.assert_running();

    transaction.commit();
    assert!(instance.wait_for_exit().success());
    assert_top(&job.read("rankings")[0], &[("/a", 3)]);
}

#[test]
fn until_caught_up_fails_if_it_is_stopped_before() {
    let job = job("stopped-early", 1).with(TUMBLING);
    job.produce([(0, view(1, "/a"))]);
    let transaction = job.client.begin(&job.input, [(0, view(2, "/a"))]);

    let mut instance = job.start_with("--until-caught-up");
    instance.wait_for_metric("records_total", 1.0);
    assert_eq!(instance.terminate().code(), Some(1));
    instance.wait_for_log(&["before", "caught up"]);
    transaction.abort();
}
