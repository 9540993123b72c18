//! What the service needs from a cluster, as shell commands for its administrator.

use super::creation::{Creator, Wish};
use super::question_topics::QuestionTopics;
use super::topics::{Role, service_topics};
use crate::service::Plan;

pub fn requirements(plan: &Plan) -> String {
    let (group, topics) = (&plan.group, service_topics(plan));
    let prefix = format!("{group}.");
    let acl = |resource: String, operations: &[&str]| {
        let operations: String =
            operations.iter().map(|operation| format!(" --operation {operation}")).collect();
        format!("kafka-acls.sh --add --allow-principal User:hotpages {resource}{operations}")
    };
    let prefixed = |kind: &str, name: &str| format!("--resource-pattern-type prefixed --{kind} {name}");

    let mut lines = vec![
        "# Add --bootstrap-server to each command. Topics, unless hotpages may create them.".to_owned(),
        "# Give each 3 replicas, and the late topic no longer a retention than the input's.".to_owned(),
        "# Leave out segment sizes and compaction where the cluster refuses them.".to_owned(),
    ];
    let written = topics.iter().filter(|topic| topic.role != Role::Input);
    lines.extend(written.map(|topic| {
        format!("kafka-topics.sh {}", Creator::default().arguments(topic, Wish::SmallSegments))
    }));
    lines.push("# Only /api/v1/page and /api/v1/pages need these two.".into());
    lines.extend(QuestionTopics::of(plan).commands(Wish::SmallSegments));
    lines.push("# ACLs, here for the user hotpages. Leave out Create if the topics exist.".into());
    for topic in topics.iter().filter(|topic| !topic.name.starts_with(&prefix)) {
        lines.push(acl(
            format!("--topic {}", topic.name),
            &[topic.operations(), &["DescribeConfigs"]].concat(),
        ));
    }
    lines.push(acl(prefixed("topic", &prefix), &["Create", "Read", "Write", "Delete", "DescribeConfigs"]));
    lines.push(acl(prefixed("group", group), &["Read", "Delete"]));
    lines.push(acl(prefixed("transactional-id", &prefix), &["Write"]));
    lines.join("\n") + "\n"
}
