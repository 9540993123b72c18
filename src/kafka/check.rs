//! Foresees what would stall `run`, without writing anything.

use anyhow::{Result, anyhow, bail, ensure};

use super::admin::{
    Admin, Creator, QuestionTopics, Role, ServiceTopic, ensure_own_topics, patiently, resting_lists,
    service_topics,
};
use super::client::{Observer, Writer};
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
    let plan = &job.plan;
    let observer = Observer::new(&job.connection, &plan.rankers_group())?;
    let admin = Admin::new(job)?;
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
            Ok(Some(_)) => findings.push(check_topic(topic, job, &observer, &admin)),
            Err(error) => findings.push(Err(error)),
        }
    }
    let creator = Creator::new(job, &admin)?;
    for (topic, outcome) in missing.iter().zip(creator.create(&admin, &missing, true)?) {
        let outcome = outcome.map_err(|error| anyhow!(creator.refusal(topic, job, &error)));
        findings.push(outcome.map(|()| format!("topic {:?} will be created", topic.name)));
    }
    findings.push(Ok(QuestionTopics::of(plan).check(job, &observer, &admin)));
    for group in [plan.group.clone(), plan.rankers_group()] {
        let described = admin.describe_group(&group);
        findings
            .push(described.and_then(|found| allows(&format!("group {group:?}"), &found.rights, &["Read"])));
    }
    findings.extend(check_session_timeout(job, &admin).err().map(Err));
    let id = format!("{}.validate", plan.group);
    let initialised = Writer::start(&job.connection, &id, &[]).map(drop);
    findings.push(initialised.map(|()| format!("transactional ID {id:?} works")));

    if findings.iter().all(Result::is_ok) {
        ensure_own_topics(plan, &admin)?;
        findings.extend(resting_lists(job, &observer, &admin)?.iter().map(|list| Ok(list.to_string())));
        if missing.is_empty() {
            findings.push(patiently(|| stored_state(job, &observer, &admin)));
        }
    }
    Ok(())
}

fn check_topic(topic: ServiceTopic<'_>, job: &Job, observer: &Observer, admin: &Admin) -> Result<String> {
    let rights = admin.describe_topic(topic.name)?.rights;
    let finding = allows(&format!("topic {:?}", topic.name), &rights, topic.operations())?;
    let settings = admin.topic_settings(topic.name)?;
    let mut dangers = topic.dangers(&settings, admin)?;
    dangers.extend(topic.loss(&settings).filter(|_| !job.allows_lossy_topics));
    ensure!(dangers.is_empty(), "{}", dangers.join("; "));
    if let Role::Internal { .. } = topic.role {
        // Deleting what is already gone shows whether the cluster would let us trim the topic.
        let starts: Vec<_> = (0..).zip(observer.offsets(topic.name, StartFrom::Earliest)?).collect();
        let trimmed = admin.delete_records(topic.name, &starts);
        trimmed.map_err(|error| error.context(format!("topic {:?} would grow without limit", topic.name)))?;
    }
    Ok(finding)
}

fn allows(resource: &str, rights: &[String], needed: &[&str]) -> Result<String> {
    // Whoever may describe a resource has at least that right.
    if rights.is_empty() {
        return Ok(format!("{resource} needs {}; the broker does not report rights", needed.join(", ")));
    }
    let mut missing = needed.to_vec();
    missing.retain(|needed| !rights.iter().any(|right| right == "ALL" || right.eq_ignore_ascii_case(needed)));
    ensure!(missing.is_empty(), "missing ACL: {resource} needs {}", missing.join(", "));
    Ok(format!("{resource} allows {}", needed.join(", ")))
}

/// Joining a group would tell for sure, but would disturb its members. Many clusters hide these settings.
fn check_session_timeout(job: &Job, admin: &Admin) -> Result<()> {
    let settings = admin.broker_settings().unwrap_or_default();
    let [min, max] = ["min", "max"].map(|end| settings.number(&format!("group.{end}.session.timeout.ms")));
    if let (Some(min), Some(max), Some(ours)) =
        (min, max, job.connection.consumer_property("session.timeout.ms"))
        && !(min..=max).contains(&(ours as i64))
    {
        bail!("the brokers refuse session.timeout.ms={ours}; set it from {min} to {max} with -X");
    }
    Ok(())
}

fn stored_state(job: &Job, observer: &Observer, admin: &Admin) -> Result<String> {
    // Such a run passes over no list.
    let strict = Job { until_caught_up: true, ..job.clone() };
    let is_new = setup::survey(&strict, observer, admin, &Metrics::default())?.is_new;
    Ok(if is_new { "the group is new" } else { "the settings fit the stored state" }.into())
}
