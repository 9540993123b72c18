//! Foresees what would stall `run`, without writing anything.

use anyhow::{Result, anyhow, bail, ensure};

use super::admin::{
    Cluster, Creator, QuestionTopics, Rights, Role, ServiceTopic, ensure_own_topics, patiently,
    resting_lists, service_topics,
};
use super::client::Writer;
use super::settings::Job;
use super::setup;
use crate::decode::binary::Schemas;
use crate::service::StartFrom;
use crate::telemetry::Metrics;

/// One finding per thing checked: what is in order, or what is not.
pub fn check(job: &Job) -> Vec<Result<String, String>> {
    let mut findings = Vec::new();
    if let Err(error) = check_cluster(job, &mut findings) {
        findings.push(Err(error));
    }
    if let Schemas::Registry(registry) = &job.plan.view.input.schemas {
        findings.push(registry.probe(&job.plan.inputs[0]).map_err(anyhow::Error::msg));
    }
    findings.into_iter().map(|finding| finding.map_err(|error| job.connection.explain(&error))).collect()
}

/// Fails where going on would only repeat the failure.
fn check_cluster(job: &Job, findings: &mut Vec<Result<String>>) -> Result<()> {
    let (plan, cluster) = (&job.plan, Cluster::new(job)?);
    let observer = &cluster.observer;
    observer.ping()?;
    findings.push(Ok(format!("connected to {}", job.connection.brokers())));

    let mut missing = Vec::new();
    for topic in service_topics(plan) {
        match observer.topic(topic.name) {
            Ok(None) if topic.role == Role::Input => findings.push(Err(anyhow!(
                "the input topic {:?} does not exist (create it, or set --input-topic)",
                topic.name
            ))),
            Ok(None) => missing.push(topic),
            Ok(Some(_)) => findings.push(check_topic(topic, &cluster)),
            Err(error) => findings.push(Err(error)),
        }
    }
    let creator = Creator::new(&cluster)?;
    for (topic, error) in missing.iter().zip(creator.create(&cluster, &missing, true)?) {
        let refusal = error.map(|error| anyhow!(creator.refusal(topic, job, &error)));
        findings.push(refusal.map_or(Ok(format!("topic {:?} will be created", topic.name)), Err));
    }
    findings.push(Ok(QuestionTopics::of(plan).check(&cluster)));
    for group in [plan.group.clone(), plan.rankers_group()] {
        let described = cluster.describe_group(&group);
        findings
            .push(described.and_then(|found| allows(&format!("group {group:?}"), &found.rights, &["Read"])));
    }
    findings.extend(check_session_timeout(&cluster).err().map(Err));
    let id = format!("{}.validate", plan.group);
    let initialised = Writer::start(&job.connection, &id, &[]).map(drop);
    findings.push(initialised.map(|()| format!("transactional ID {id:?} works")));

    if findings.iter().all(Result::is_ok) {
        ensure_own_topics(&cluster)?;
        findings.extend(resting_lists(&cluster)?.into_iter().map(Ok));
        if missing.is_empty() {
            let metrics = Metrics::default();
            let is_new = patiently(|| setup::survey(&cluster, false, &metrics)).map(|found| found.is_new);
            let finding =
                |is_new| if is_new { "the group is new" } else { "the settings fit the stored state" };
            findings.push(is_new.map(finding).map(String::from));
        }
    }
    Ok(())
}

fn check_topic(topic: ServiceTopic<'_>, cluster: &Cluster<'_>) -> Result<String> {
    let rights = cluster.describe_topic(topic.name)?.rights;
    let finding = allows(&format!("topic {:?}", topic.name), &rights, topic.operations())?;
    let settings = cluster.topic_settings(topic.name)?;
    let mut dangers = topic.dangers(&settings, cluster)?;
    dangers.extend(topic.loss(&settings).filter(|_| !cluster.job.allows_lossy_topics));
    ensure!(dangers.is_empty(), "{}", dangers.join("; "));
    if let Role::Internal { .. } = topic.role {
        // Deleting what is already gone shows whether the cluster would let us trim the topic.
        let starts = cluster.observer.offsets(topic.name, StartFrom::Earliest)?;
        let trimmed = cluster.delete_records(topic.name, (0..).zip(starts));
        trimmed.map_err(|error| error.context(format!("topic {:?} would grow without limit", topic.name)))?;
    }
    Ok(finding)
}

fn allows(resource: &str, rights: &Rights, needed: &[&str]) -> Result<String> {
    if rights.0.is_empty() {
        return Ok(format!("{resource} needs {}; the broker does not report rights", needed.join(", ")));
    }
    let missing = rights.lacking(needed);
    ensure!(missing.is_empty(), "missing ACL: {resource} needs {}", missing.join(", "));
    Ok(format!("{resource} allows {}", needed.join(", ")))
}

/// Joining a group would tell for sure, but would disturb its members. Many clusters hide these settings.
fn check_session_timeout(cluster: &Cluster<'_>) -> Result<()> {
    let settings = cluster.broker_settings().unwrap_or_default();
    let [min, max] = ["min", "max"].map(|end| settings.number(&format!("group.{end}.session.timeout.ms")));
    if let (Some(min), Some(max), Some(ours)) =
        (min, max, cluster.job.connection.consumer_property("session.timeout.ms"))
        && !(min..=max).contains(&(ours as i64))
    {
        bail!("the brokers refuse session.timeout.ms={ours}; set it from {min} to {max} with -X");
    }
    Ok(())
}
