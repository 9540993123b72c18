//! What the service needs from a cluster, and whether it is there. Nothing is written.

use anyhow::{Context as _, Result, anyhow, bail, ensure};

use super::cluster::{Cluster, patiently};
use super::native::Rights;
use super::topics::{Topic, Wish};
use crate::decode::binary::Schemas;
use crate::kafka::client::Writer;
use crate::kafka::{Job, setup};
use crate::service::{Plan, StartFrom};
use crate::telemetry::Metrics;

/// As shell commands for the cluster's administrator.
pub fn requirements(plan: &Plan) -> String {
    let (group, topics, prefix) = (&plan.group, Topic::all(plan), format!("{}.", plan.group));
    let create = |topic: &Topic| format!("kafka-topics.sh {}\n", topic.arguments(Wish::SmallSegments));
    let acl = |resource: &str, name: &str, operations: &[&str]| {
        let add = "kafka-acls.sh --add --allow-principal User:hotpages";
        format!("{add} --{resource} {name} --operation {}\n", operations.join(" --operation "))
    };
    let prefixed =
        |kind, name, operations| acl(&format!("resource-pattern-type prefixed --{kind}"), name, operations);

    let mut text = "# Add --bootstrap-server to each command. Topics, unless hotpages may create them.\n\
                    # Give each 3 replicas, and the late topic no longer a retention than the input's.\n\
                    # Leave out segment sizes and compaction where the cluster refuses them.\n"
        .to_owned();
    text.extend(topics.iter().filter(|topic| !topic.is_input()).map(create));
    text += "# Only /api/v1/page and /api/v1/pages need these two.\n";
    text.extend(Topic::for_questions(plan).iter().map(create));
    text += "# ACLs, here for the user hotpages. Leave out Create if the topics exist.\n";
    for topic in topics.iter().filter(|topic| !topic.name.starts_with(&prefix)) {
        text += &acl("topic", &topic.name, &[topic.operations, &["DescribeConfigs"]].concat());
    }
    text += &prefixed("topic", &prefix, &["Create", "Read", "Write", "Delete", "DescribeConfigs"]);
    text + &prefixed("group", group, &["Read", "Delete"]) + &prefixed("transactional-id", &prefix, &["Write"])
}

/// Foresees what would stall `run`. One finding per thing checked: what is in order, or what is not.
pub fn check(job: &Job) -> Vec<Result<String, String>> {
    let mut findings = Vec::new();
    let outcome = check_cluster(job, &mut findings);
    findings.extend(outcome.err().map(Err));
    if let Schemas::Registry(registry) = &job.plan.view.input.schemas {
        findings.push(registry.probe(&job.plan.inputs[0]).map_err(anyhow::Error::msg));
    }
    findings.into_iter().map(|finding| finding.map_err(|error| job.connection.explain(&error))).collect()
}

/// Fails where going on would only repeat the failure.
fn check_cluster(job: &Job, findings: &mut Vec<Result<String>>) -> Result<()> {
    let (plan, cluster, mut missing) = (&job.plan, Cluster::new(job)?, Vec::new());
    cluster.observer.ping()?;
    findings.push(Ok(format!("connected to {}", job.connection.brokers)));
    for topic in Topic::all(plan) {
        match cluster.observer.topic(&topic.name) {
            Ok(None) if topic.is_input() => findings.push(Err(setup::lack_of_input(job, &topic.name))),
            Ok(None) => missing.push(topic),
            found => findings.push(found.and_then(|_| check_topic(&topic, &cluster))),
        }
    }
    let refused = cluster.create(missing.clone(), true)?;
    for Topic { name, .. } in &missing {
        findings.push(match refused.iter().find(|it| it.0.name == *name) {
            Some((topic, error)) => Err(anyhow!(cluster.refusal(topic, error))),
            None => Ok(format!("topic {name:?} will be created")),
        });
    }
    let [questions, answers] = Plan::question_topics(&plan.group);
    findings.push(Ok(match cluster.provide_question_topics(true) {
        Ok(()) => format!("topics {questions:?} and {answers:?} exist, or can be created"),
        Err(error) => cluster.explain_lack_of_questions(&error),
    }));
    for group in [plan.group.clone(), plan.rankers_group()] {
        let found = cluster.describe_group(&group);
        findings.push(found.and_then(|found| allows(&format!("group {group:?}"), &found.rights, &["Read"])));
    }
    findings.extend(check_session_timeout(&cluster).err().map(Err));
    let id = format!("{}.validate", plan.group);
    findings.push(Writer::start(&job.connection, &id, &[]).map(|_| format!("transactional ID {id:?} works")));

    if findings.iter().all(Result::is_ok) {
        cluster.ensure_own_topics()?;
        findings.extend(cluster.resting_lists()?.into_iter().map(Ok));
        if missing.is_empty() {
            let is_new = patiently(|| Ok(setup::survey(&cluster, false, &Metrics::default())?.is_new))?;
            let finding = if is_new { "the group is new" } else { "the settings fit the stored state" };
            findings.push(Ok(finding.into()));
        }
    }
    Ok(())
}

fn check_topic(topic @ Topic { name, operations, .. }: &Topic, cluster: &Cluster<'_>) -> Result<String> {
    let finding = allows(&format!("topic {name:?}"), &cluster.describe_topic(name)?.1, operations)?;
    let settings = cluster.topic_settings(name)?;
    let mut dangers = cluster.dangers(topic, &settings)?;
    dangers.extend(topic.loss(&settings).filter(|_| !cluster.job.allows_lossy_topics));
    ensure!(dangers.is_empty(), "{}", dangers.join("; "));
    if operations.contains(&"Delete") {
        // Deleting what is already gone shows whether the cluster would let us trim the topic.
        let starts = (0..).zip(cluster.observer.offsets(name, StartFrom::Earliest)?);
        let trimmed = cluster.delete_records(name, starts);
        trimmed.with_context(|| format!("topic {name:?} would grow without limit"))?;
    }
    Ok(finding)
}

fn allows(resource: &str, rights: &Rights, needed: &[&str]) -> Result<String> {
    let missing = Vec::from_iter(needed.iter().copied().filter(|operation| rights.lack(operation)));
    ensure!(missing.is_empty(), "missing ACL: {resource} needs {}", missing.join(", "));
    Ok(match rights.0.is_empty() {
        true => format!("{resource} needs {}; the broker does not report rights", needed.join(", ")),
        false => format!("{resource} allows {}", needed.join(", ")),
    })
}

/// Joining a group would tell for sure, but would disturb its members. Many clusters hide these settings.
fn check_session_timeout(cluster: &Cluster<'_>) -> Result<()> {
    let settings = cluster.broker_settings().unwrap_or_default();
    let ours = cluster.job.connection.session_millis();
    match ["min", "max"].map(|end| settings.number(&format!("group.{end}.session.timeout.ms"))) {
        [Some(min), Some(max)] if !(min..=max).contains(&ours) => {
            bail!("the brokers refuse session.timeout.ms={ours}; set it from {min} to {max} with -X")
        }
        _ => Ok(()),
    }
}
