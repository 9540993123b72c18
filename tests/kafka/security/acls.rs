//! The ACLs in the manual are enough, and each is needed.

use std::sync::Once;

use super::broker::SecuredBroker;
use super::{assert_refused, password_from_file, sasl_job};
use crate::assert_top;
use crate::support::{Job, hotpages, kafka_tool, view, wait_until};

fn documented_commands() -> Vec<&'static str> {
    include_str!("../../../docs/security.md")
        .lines()
        .filter_map(|line| line.strip_prefix("kafka-acls.sh "))
        .collect()
}

/// Runs the manual's commands. The user `lacks-N` is left out of command N.
fn grant(broker: &SecuredBroker) {
    let commands = documented_commands();
    assert_eq!(commands.len(), 4);
    for (number, command) in commands.iter().enumerate() {
        let others = (0..commands.len()).filter(|other| *other != number);
        let others: String = others.map(|other| format!(" --allow-principal User:lacks-{other}")).collect();
        let args = format!("{command}{others}");
        kafka_tool("AclCommand", &broker.cluster.brokers(), &args.split(' ').collect::<Vec<_>>());
    }
    broker.cluster.client().create_topic("page-views", 1, &[]);
}

fn job_as(user: &str, group: &str) -> Job {
    static GRANTED: Once = Once::new();
    GRANTED.call_once(|| grant(SecuredBroker::shared()));
    let mut job = sasl_job(group, "PLAIN").with(&format!("-X sasl.username={user}"));
    job.input = "page-views".to_owned();
    job.with(&password_from_file("sasl.password"))
}

#[test]
fn the_documented_acls_are_enough_to_run_trim_restore_and_reset() {
    let job = job_as("hotpages", "hotpages").with("--snapshot-every 1s --idle-after 1s");
    job.produce([(0, view(1, "/a"))]);
    let mut instance = job.start();
    instance.wait_until_ready();
    for internal in [job.topic("partials"), job.topic("snapshots")] {
        wait_until(&format!("{internal} to be trimmed"), || job.client.offsets(&internal, 0).start > 0);
    }
    instance.wait_for_status("/api/v1/rankings/latest", 200);
    instance.stop();

    job.produce([(0, view(2, "/a")), (0, "rubbish".to_owned()), (0, view(15, "/b"))]);
    let log = instance.log() + &job.catch_up("");
    assert!(!log.contains("ACL"), "{log}");
    assert_top(&job.wait_for_ranking(10), &[("/a", 2)]);
    job.expect_exit(0, "validate", "--connect");
    job.expect_exit(0, "reset", "--yes");
}

#[test]
fn each_missing_acl_is_named() {
    for (number, resource) in ["page-views", "topic", "group", "transactional"].into_iter().enumerate() {
        let user = format!("lacks-{number}");
        let said = assert_refused(&job_as(&user, &format!("hotpages.{user}")), &["ACL", resource]);
        assert!(!said.contains("certificate") && !said.contains("authentication"), "{said}");
    }
}

#[test]
fn a_topic_that_may_not_be_created_is_named_with_the_way_to_create_it() {
    let job = job_as("hotpages", "hotpages.elsewhere").with("--updates-topic elsewhere");
    let describe =
        ["--add", "--allow-principal", "User:hotpages", "--topic", "elsewhere", "--operation", "Write"];
    kafka_tool("AclCommand", job.client.brokers(), &describe);
    let mut instance = job.start();
    instance.wait_for_log(&["elsewhere", "kafka-topics.sh", "--create"]);

    job.client.create_topic("elsewhere", 1, &[]);
    instance.wait_until_ready();
}

#[test]
fn print_kafka_lists_the_documented_resources() {
    let output = hotpages().args(["validate", "--print-kafka"]).output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    for command in documented_commands() {
        let rights = command.split_once("User:hotpages ").unwrap().1;
        assert!(printed.contains(rights), "{rights:?} is missing from:\n{printed}");
    }
}

#[test]
fn replay_needs_no_rights_on_any_group() {
    // This user lacks the manual's command for groups.
    let mut job = job_as("lacks-2", "hotpages.trial");
    job.input = "trial".to_owned();
    job.client.create_topic(&job.input, 2, &[]);
    job.produce([(0, view(1, "/a")), (1, view(2, "/a"))]);
    let read = ["--add", "--allow-principal", "User:lacks-2", "--topic", "trial", "--operation", "Read"];
    kafka_tool("AclCommand", job.client.brokers(), &read);

    let trusted = SecuredBroker::shared().file("broker.pem");
    let security = format!(
        "-X security.protocol=sasl_ssl -X ssl.ca.location={trusted} -X sasl.mechanism=PLAIN \
        -X sasl.username=lacks-2 {}",
        password_from_file("sasl.password")
    );
    assert_top(&crate::trial::replay(&job, &security)[0], &[("/a", 2)]);
}
