//! What happens to the input topic and the group's offsets behind the service's back.

use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::{Offset, TopicPartitionList};

use crate::support::{Job, view};
use crate::{TUMBLING, assert_mentions, assert_nothing_late, assert_top, job};

#[test]
fn partitions_added_while_running_are_read() {
    let job = job("grows", 1).with(TUMBLING).with("--idle-after 1h");
    job.produce([(0, view(1, "/a"))]);
    let mut instance = job.start();
    instance.wait_for_metric("records_total", 1.0);

    job.client.grow_topic(&job.input, 3);
    job.produce([(1, view(2, "/a")), (2, view(3, "/a"))]);
    instance.wait_for_metric("records_total", 3.0);

    // From now on the new partitions hold the watermark back like any other.
    job.produce([(0, view(15, "/b")), (1, view(15, "/b"))]);
    instance.wait_for_metric("records_total", 5.0);
    job.produce([(2, view(4, "/a")), (2, view(15, "/b"))]);
    assert_top(&job.wait_for_ranking(10), &[("/a", 4)]);
    assert_nothing_late(&job);
}

#[test]
fn input_of_an_aborted_transaction_is_not_counted() {
    let job = job("aborted", 1).with(TUMBLING);
    job.client.begin(&job.input, [(0, view(1, "/a"))]).commit();
    job.client.begin(&job.input, [(0, view(2, "/aborted")), (0, view(500, "/aborted"))]).abort();
    job.produce([(0, view(3, "/a")), (0, view(15, "/b"))]);

    let mut instance = job.start();
    assert_top(&job.wait_for_ranking(10), &[("/a", 2)]);
    instance.wait_for_metric("records_total", 3.0);
    assert_nothing_late(&job);
}

/// A stopped job that has ranked one window and holds the next open.
fn with_state(name: &str) -> Job {
    let job = job(name, 1).with(TUMBLING);
    job.produce([(0, view(1, "/a")), (0, view(11, "/b"))]);
    job.catch_up("");
    job
}

#[test]
fn input_that_retention_removed_is_not_skipped_silently() {
    let job = with_state("retention");
    job.produce([12, 13, 14, 15, 21, 41, 51].map(|second| (0, view(second, "/b"))));
    job.client.delete_records(&job.input, 0, 5);

    let mut instance = job.start();
    instance.wait_for_log(&["ERROR", "retention"]);
    instance.wait_for_metric("skipped_offsets_total", 3.0);
    let cut = job.wait_for_ranking(20);
    assert_top(&cut, &[("/b", 2)]);
    assert_eq!(cut["incomplete"], true);
    assert_eq!(job.wait_for_ranking(50).get("incomplete"), None);
}

#[track_caller]
fn assert_stops_without_recounting(job: &Job) {
    // Twice, since the first try must leave nothing behind that makes the second succeed.
    for _ in 0..2 {
        assert_mentions(&job.expect_exit(1, "run", ""), &["hotpages reset"]);
    }
    assert_eq!(job.read("rankings").len(), 1);
    assert_nothing_late(job);
}

#[test]
fn expired_input_offsets_are_not_recounted_silently() {
    let job = with_state("offsets-gone");
    job.client.delete_group(&job.group);
    assert_stops_without_recounting(&job);
}

#[test]
fn expired_ranker_offsets_do_not_repeat_results() {
    let job = with_state("ranker-offsets-gone");
    job.client.delete_group(&job.topic("rankers"));
    assert_stops_without_recounting(&job);
}

#[test]
fn offsets_moved_by_another_tool_are_refused() {
    let job = with_state("offsets-moved");
    let consumer: BaseConsumer = job.client.config().set("group.id", &job.group).create().unwrap();
    let mut offsets = TopicPartitionList::new();
    offsets.add_partition_offset(&job.input, 0, Offset::Offset(0)).unwrap();
    consumer.commit(&offsets, CommitMode::Sync).unwrap();
    assert_stops_without_recounting(&job);
}

#[test]
fn an_input_topic_that_was_made_anew_is_not_skipped_silently() {
    let job = with_state("input-anew");
    job.client.delete_topic(&job.input);
    job.client.create_topic(&job.input, 1, &[]);
    assert_stops_without_recounting(&job);
}

#[test]
fn a_deleted_partials_topic_is_not_taken_for_a_fresh_start() {
    let job = with_state("partials-gone");
    job.client.delete_topic(&job.topic("partials"));
    assert_stops_without_recounting(&job);
}
