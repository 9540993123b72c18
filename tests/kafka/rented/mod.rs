//! A cluster with policies that its users do not control.

mod broker;
mod msk_iam;

use self::broker::RentedBroker;
use crate::support::{Job, at, config_flag, view, wait_until};
use crate::{TUMBLING, assert_mentions, assert_top};

fn job(name: &str) -> Job {
    Job::new(&RentedBroker::shared().cluster, name, 1).with(TUMBLING)
}

/// Leaves the window that ends at 20 s open, with a view that only a snapshot holds.
fn store_state(job: &Job, flags: &str, lists: &[&str]) {
    job.produce([(0, view(1, "/a")), (0, view(11, "/a"))]);
    let mut instance = job.start_with(&format!("--snapshot-every 1s {flags}"));
    job.wait_for_ranking(10);
    for partials in lists.iter().map(|list| job.topic(&format!("{list}partials"))) {
        wait_until(&format!("{partials} to be trimmed"), || job.client.offsets(&partials, 0).start > 1);
    }
    instance.stop();
}

fn is_empty(job: &Job, suffix: &str) -> bool {
    job.client.offsets(&job.topic(suffix), 0).is_empty()
}

#[test]
fn validation_waits_for_a_fresh_cluster_and_needs_no_report_of_rights() {
    let said = &RentedBroker::shared().first_validation;
    assert_mentions(
        said,
        &["views-of-first\" needs Read; the broker does not report rights", "will be created"],
    );
    assert!(!said.contains("ACL"), "{said}");
}

#[test]
fn topics_are_created_without_the_settings_that_only_save_space() {
    let job = job("no-segments");
    job.produce([(0, view(1, "/a")), (0, view(11, "/b"))]);
    job.catch_up("--rankings latest");
    assert_top(&job.wait_for_ranking(10), &[("/a", 1)]);
    assert_eq!(job.client.topic_setting(&job.topic("rankings"), "cleanup.policy"), "compact,delete");
    assert_eq!(job.client.topic_setting(&job.topic("snapshots"), "retention.ms"), "-1");
    assert_mentions(&job.expect_exit(0, "validate", "--connect"), &["fit the stored state"]);
}

#[test]
fn a_policy_is_quoted_and_reset_deletes_no_topic_that_could_not_return() {
    let job = job("capped");
    let words = ["capped.partials", "this plan keeps records for a week at most", "ask the cluster's owner"];
    let validated = job.expect_exit(1, "validate", "--connect");
    assert_mentions(&validated, &words);
    assert!(!validated.contains("segment.bytes") && !validated.contains("kafka-topics.sh"), "{validated}");
    let mut instance = job.start();
    instance.wait_for_log(&words);

    let _refusal = RentedBroker::shared().refuse("ALTER_CONFIGS", "capped.snapshots");
    instance.unwatch();
    for internal in ["partials", "snapshots"] {
        job.client.create_topic(&job.topic(internal), 1, &[]);
    }
    assert_eq!(instance.wait_for_exit().code(), Some(2));
    assert_mentions(&instance.log(), &["\"capped.snapshots\" needs retention.ms=-1", "--allow-lossy-topics"]);
    let mut instance = job.start_with("--allow-lossy-topics");
    instance.wait_for_log(&["WARN", "capped.snapshots", "retention.ms=-1"]);
    instance.wait_until_ready();
    instance.stop();
    let said = job.expect_exit(0, "reset", "--yes");
    assert_mentions(&said, &["all records of the topic capped.partials"]);
    assert!(!said.contains("instead") && is_empty(&job, "partials"), "{said}");
}

#[test]
fn without_the_topics_for_questions_all_else_works_and_their_routes_say_what_to_create() {
    let job = job("unasked").with("--idle-after 1h");
    let topics = [job.topic("questions"), job.topic("answers")];
    let commands = ["--create --topic unasked.questions", "--create --topic unasked.answers"];
    job.produce([(0, view(1, "/a")), (0, view(11, "/a"))]);
    job.catch_up("");
    // As where the ACLs name each topic.
    let refusal = RentedBroker::shared().refuse("METADATA", &topics[0]);
    assert_mentions(&job.expect_exit(0, "validate", "--connect"), &[commands[0], "missing ACL"]);
    drop(refusal);
    assert_mentions(&job.expect_exit(0, "validate", "--print-kafka"), &commands);

    job.produce([(0, view(12, "/a")), (0, view(21, "/b"))]);
    let mut instance = job.start();
    for route in ["page?url=/a", "pages"] {
        assert_mentions(&instance.wait_for_status(&format!("/api/v1/{route}"), 501), &commands);
    }
    instance.wait_until_ready();
    assert_top(&job.wait_for_ranking(20), &[("/a", 2)]);

    topics.iter().for_each(|topic| job.client.create_topic(topic, 1, &[("flush.ms", "1000")]));
    assert_mentions(&instance.wait_for_status("/api/v1/page?url=/a", 200), &[r#""views":2"#]);
    instance.stop();
    job.expect_exit(0, "reset", "--yes");
    assert!(is_empty(&job, "questions") && is_empty(&job, "answers"));
}

#[test]
fn a_reset_that_fails_at_any_step_can_be_repeated() {
    let (job, broker) = (job("halting"), RentedBroker::shared());
    store_state(&job, "", &[""]);
    let fail_at = |request, resource: &str| {
        let _refusal = broker.refuse(request, resource);
        assert_mentions(&job.expect_exit(1, "reset", "--yes"), &[resource]);
    };

    // Nothing is lost if the cluster lets us delete nothing.
    fail_at("DELETE_RECORDS", "halting.snapshots");
    job.produce([(0, view(12, "/a")), (0, view(21, "/b"))]);
    job.catch_up("--start-from latest");
    assert_top(&job.wait_for_ranking(20), &[("/a", 2)]);

    for (request, resource) in [
        ("DELETE_GROUPS", "halting"),
        ("DELETE_RECORDS", "halting.partials"),
        ("DELETE_GROUPS", "halting.rankers"),
    ] {
        fail_at(request, resource);
        assert_mentions(&job.expect_exit(1, "run", ""), &["hotpages reset"]);
    }
    assert_mentions(&job.expect_exit(0, "reset", "--yes"), &["Emptied the topic halting.partials instead"]);
    assert!(is_empty(&job, "partials") && is_empty(&job, "snapshots"));

    job.catch_up("--window 20s --slide 20s");
    let afresh = job.read("rankings").pop().unwrap();
    assert_eq!(afresh["window_start"], at(0));
    assert_top(&afresh, &[("/a", 3)]);
}

#[test]
fn so_can_the_reset_of_a_list() {
    let (job, broker) = (job("halting-list"), RentedBroker::shared());
    let lists =
        |other| config_flag(&format!("lists:\n  default: {{}}\n  other: {{start-from: earliest, {other}}}"));
    store_state(&job, &lists(""), &["", "other."]);
    for (request, resource) in [("DELETE_RECORDS", "other.partials"), ("OFFSET_DELETE", "rankers")] {
        let refusal = broker.refuse(request, &job.topic(resource));
        assert_mentions(&job.expect_exit(1, "reset", "--list other --yes"), &["not finished"]);
        drop(refusal);
        let mut instance = job.start_with(&lists(""));
        instance.wait_for_log(&["cannot resume list \"other\""]);
        assert_mentions(&job.expect_exit(1, "reset", "--list other --yes"), &["active"]);
        instance.stop();
    }
    job.expect_exit(0, "reset", "--list other --yes");
    assert!(is_empty(&job, "other.partials") && is_empty(&job, "other.snapshots"));

    job.produce([(0, view(12, "/a")), (0, view(21, "/b"))]);
    let log = job.catch_up(&lists("window: 20s, slide: 20s"));
    assert!(!log.contains("rests"), "{log}");
    let rankings = job.read("rankings");
    for (list, views) in [("default", 2), ("other", 3)] {
        let last =
            rankings.iter().rfind(|ranking| ranking["list"] == list && ranking["window_end"] == at(20));
        assert_top(last.unwrap(), &[("/a", views)]);
    }
}

#[test]
fn internal_topics_that_cannot_be_trimmed_are_foreseen_and_counted() {
    let job = job("untrimmed");
    let _refusal = RentedBroker::shared().refuse("DELETE_RECORDS", "untrimmed.partials");
    job.produce([(0, view(1, "/a")), (0, view(11, "/a"))]);
    let mut instance = job.start_with("--snapshot-every 1s");
    instance.wait_for_log(&["WARN", "cannot delete records", "untrimmed.partials"]);
    wait_until("the failure to be counted", || instance.metric("trim_failures_total") > 0.0);
    assert_mentions(
        &job.expect_exit(1, "validate", "--connect"),
        &["untrimmed.partials\" would grow without limit"],
    );
}
