//! Lists and deployments that share a cluster, and must not harm each other.

use crate::support::{Cluster, Job, Results, at, config_flag, view, wait_until};
use crate::{TUMBLING, assert_mentions, assert_top, job};

#[track_caller]
fn assert_ranks(job: &Job, list: &str, end: i64, top: &[(&str, u64)]) {
    let is_it = |ranking: &serde_json::Value| {
        ranking["list"] == list && ranking["window_end"] == at(end) && ranking["status"] == "on_time"
    };
    assert_top(&job.tail("rankings").wait_for(&format!("list {list} to rank at {end} s"), is_it), top);
}

#[test]
fn a_list_with_a_stray_record_or_a_foreign_offset_stops_no_other() {
    let job = job("stray", 1).with(TUMBLING).with(&config_flag("lists: {default: {}, b: {}}"));
    job.produce([(0, view(1, "/a"))]);
    job.catch_up("");
    job.client.produce(&job.topic("b.partials"), [(0, "stray")]);
    // A partition without an offset makes the counter look through every list's partials.
    job.client.grow_topic(&job.input, 2);
    job.produce([(1, view(2, "/a")), (0, view(11, "/b")), (1, view(11, "/b"))]);
    let mut instance = job.start();
    instance.wait_for_log(&["cannot resume list \"b\"", "damaged"]);
    assert_ranks(&job, "default", 10, &[("/a", 2)]);
    instance.stop();

    let (rankers, partials) = (job.topic("rankers"), job.topic("b.partials"));
    let mut offsets = job.client.committed(&rankers, &partials);
    offsets[0].metadata.clear();
    job.client.commit(&rankers, &partials, &offsets);
    job.produce([(0, view(21, "/c")), (1, view(21, "/c"))]);
    let mut instance = job.start();
    instance.wait_for_log(&["cannot resume list \"b\"", "not written by hotpages"]);
    assert_ranks(&job, "default", 20, &[("/b", 2)]);
}

#[test]
fn a_stalled_list_rests_and_catches_up_once_its_ranker_moves() {
    let lists = "lists: {default: {}, b: {updates-topic: narrow-updates}}";
    let job =
        job("rests", 1).with(TUMBLING).with(&config_flag(lists)).with("--commit-every 1ms --idle-after 1h");
    job.client.create_topic("narrow-updates", 1, &[("max.message.bytes", "1000")]);
    let url = format!("/{}", String::from_iter((0..3000).map(|_| fastrand::alphanumeric())));
    job.produce([(0, view(1, &url)), (0, view(11, "/a"))]);
    let (mut instance, mut views) = (job.start(), 1);
    let mut add_view = || {
        job.produce([(0, view(12, "/a"))]);
        views += 1;
    };
    wait_until("list b to rest", || {
        (0..20).for_each(|_| add_view());
        instance.log().contains("list b rests")
    });

    let ends = || ["partials", "b.partials"].map(|topic| job.client.offsets(&job.topic(topic), 0).end);
    let mut before = ends();
    wait_until("only the other list's partials to grow", || {
        add_view();
        let now = ends();
        before = if now[1] > before[1] { now } else { before };
        now[0] > before[0] + 40
    });
    job.produce([(0, view(21, "/b"))]);
    assert_ranks(&job, "default", 20, &[("/a", views)]);

    job.client.change_topic("narrow-updates", "max.message.bytes", "1048588");
    assert_ranks(&job, "b", 20, &[("/a", views)]);
    instance.wait_for_list("b", "live");
    assert_eq!(Results::of(&job).of_list("b").rankings.len(), 2);
}

#[test]
fn a_list_whose_partials_cannot_be_written_stops_no_other_and_catches_up_later() {
    let job = job("unwritable", 1).with(TUMBLING).with(&config_flag("lists: {default: {}, b: {}}"));
    job.produce([(0, view(1, "/a"))]);
    job.catch_up("");
    let partials = job.topic("b.partials");
    job.client.change_topic(&partials, "max.message.bytes", "80");
    job.produce([(0, view(2, "/a")), (0, view(11, "/b"))]);
    let mut instance = job.start();
    instance.wait_for_log(&["list b rests", &partials, "max.message.bytes"]);
    assert_ranks(&job, "default", 10, &[("/a", 2)]);

    job.client.change_topic(&partials, "max.message.bytes", "1048588");
    assert_ranks(&job, "b", 10, &[("/a", 2)]);
}

#[test]
fn a_deployment_with_other_input_does_not_join_the_group_unless_told_to() {
    let first = job("taken", 1).with(TUMBLING);
    let mut second = Job::new(Cluster::shared(), "intruder", 1).with(TUMBLING);
    second.group = first.group.clone();
    first.produce([(0, view(1, "/first"))]);
    let mut running = first.start();
    running.wait_for_metric("state_pages", 1.0);

    let words = ["group \"taken\" counts other topics", &second.input, "--group", "--replace-input"];
    assert_mentions(&second.expect_exit(2, "run", &config_flag("lists: {other: {}}")), &words);
    running.stop();
    assert_mentions(&second.expect_exit(2, "run", ""), &words);
    assert_mentions(&second.expect_exit(1, "validate", "--connect"), &words);

    second.produce([(0, view(2, "/second"))]);
    second.catch_up("--replace-input");
    second.produce([(0, view(15, "/second"))]);
    // The former topic holds the watermark until nobody has reported on it for a few seconds.
    let mut running = second.start();
    assert_top(&first.wait_for_ranking(10), &[("/first", 1), ("/second", 1)]);
    running.stop();
}
