//! Membership of a consumer group. The group only says which partitions are ours; other clients read them.
//! So no amount of work delays a rebalance, and a session can be dropped without leaving the group.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext, ConsumerGroupMetadata};
use rdkafka::error::RDKafkaErrorCode;
use rdkafka::types::RDKafkaRespErr;
use rdkafka::{TopicPartitionList, bindings as sys};

use super::diagnosis::SILENT;
use super::queries::QUERY_TIMEOUT;
use super::{Connection, ConsumerWith, Context};
use crate::sync::lock;

const REBALANCE_TIMEOUT: Duration = Duration::from_secs(10);
/// How much longer than a session the group waits for a member to rejoin.
const REJOIN_MARGIN_MILLIS: i64 = 10_000;

/// Leaves the group when dropped.
pub struct Membership {
    consumer: ConsumerWith<Member>,
    group: String,
}

#[derive(Default)]
struct Member {
    assignment: Mutex<Assignment>,
    rebalanced: Condvar,
}

#[derive(Default)]
struct Assignment {
    grants: Grants,
    rebalances: u64,
    generation: Option<Arc<ConsumerGroupMetadata>>,
}

/// Unbroken ownership of some partitions. Once one is revoked the claim is void, even if it comes back.
#[derive(Clone)]
pub struct Claim {
    member: Arc<Context<Member>>,
    grants: Grants,
}

/// Each topic and partition, with the number of the rebalance that granted it.
type Grants = BTreeMap<(Arc<str>, u32), u64>;

impl Membership {
    pub fn join(connection: &Connection, group: &str, topics: &[&str]) -> Result<Self> {
        // After an outage librdkafka joins under a new ID, and the broker may wait for the old one for all of
        // this interval. Its default of five minutes is meant for a client that works between polls.
        let patience = connection.session_millis() + REJOIN_MARGIN_MILLIS;
        let connection = connection.with_default("max.poll.interval.ms", &patience.to_string());
        let consumer = connection.consumer(group, "read_uncommitted")?;
        // With the topics known, librdkafka joins at once and not on its next timer.
        let _ =
            topics.iter().try_for_each(|topic| consumer.fetch_metadata(Some(topic), QUERY_TIMEOUT).map(drop));
        consumer.subscribe(topics)?;
        Ok(Self { consumer, group: group.into() })
    }

    /// Fails once the client can never be a member again, as when another has taken its `group.instance.id`.
    pub fn check_alive(&self) -> Result<()> {
        let Some((code, reason)) = self.consumer.client().fatal_error() else { return Ok(()) };
        *lock(&self.consumer.context().own.assignment) = Assignment::default();
        let is_fenced = code == RDKafkaErrorCode::FencedInstanceId;
        bail!("{reason}{}", if is_fenced { "; give each instance its own group.instance.id" } else { "" })
    }

    /// Serves rebalances. An error means that the group does not admit us for now.
    pub fn poll(&self, timeout: Duration) -> Result<()> {
        match self.consumer.poll(timeout) {
            Some(Err(error)) if !error.rdkafka_error_code().is_some_and(|code| SILENT.contains(&code)) => {
                Err(error).with_context(|| format!("cannot take part in group {:?}", self.group))
            }
            _ => Ok(()),
        }
    }

    pub fn has_joined(&self) -> bool {
        lock(&self.consumer.context().own.assignment).generation.is_some()
    }

    /// All the partitions that are ours now.
    pub fn claim(&self) -> Claim {
        let member = self.consumer.context();
        Claim { member: Arc::clone(member), grants: lock(&member.own.assignment).grants.clone() }
    }
}

impl Claim {
    pub fn partitions(&self) -> Vec<(&str, u32)> {
        self.grants.keys().map(|(topic, partition)| (&**topic, *partition)).collect()
    }

    /// Holds while both do.
    pub(super) fn union(mut self, other: Self) -> Self {
        self.grants.extend(other.grants);
        self
    }

    /// Deals the partitions out to at most so many claims, none of them empty.
    pub fn split(&self, most: usize) -> Vec<Claim> {
        let share = |first| {
            let grants = self.grants.iter().skip(first).step_by(most);
            let grants = grants.map(|(partition, &grant)| (partition.clone(), grant)).collect();
            Claim { member: Arc::clone(&self.member), grants }
        };
        (0..most.min(self.grants.len())).map(share).collect()
    }

    pub fn holds(&self) -> bool {
        self.generation().is_ok()
    }

    /// Waits for the rebalance that outdated `generation`, and returns whether the claim has outlived it.
    pub(super) fn await_generation_after(&self, generation: &Arc<ConsumerGroupMetadata>) -> bool {
        let member = &self.member.own;
        let is_same = |it: &mut Assignment| it.generation.iter().any(|now| Arc::ptr_eq(now, generation));
        let waited =
            member.rebalanced.wait_timeout_while(lock(&member.assignment), REBALANCE_TIMEOUT, is_same);
        waited.is_ok_and(|(_, wait)| !wait.timed_out()) && self.holds()
    }

    /// What to commit offsets under. The broker refuses it once the group has moved on without us, and it
    /// is newer than the work only if the partitions stayed ours all along.
    pub(super) fn generation(&self) -> Result<Arc<ConsumerGroupMetadata>> {
        let assignment = lock(&self.member.own.assignment);
        let holds =
            self.grants.iter().all(|(partition, grant)| assignment.grants.get(partition) == Some(grant));
        ensure!(holds, "the partitions have moved to another instance");
        assignment.generation.clone().context("this instance has dropped out of the group")
    }
}

impl fmt::Display for Claim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let partitions = self.grants.keys().map(|(topic, partition)| format!("{topic}/{partition}"));
        f.write_str(&partitions.collect::<Vec<_>>().join(","))
    }
}

impl PartialEq for Claim {
    fn eq(&self, other: &Self) -> bool {
        self.grants == other.grants
    }
}

impl ConsumerContext for Context<Member> {
    fn rebalance(&self, consumer: &BaseConsumer<Self>, event: RDKafkaRespErr, list: &mut TopicPartitionList) {
        let is_grant = event == RDKafkaRespErr::RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;
        // librdkafka blanks the member ID when it drops out, and the broker would not check offsets
        // committed under a blank one. It cannot get a new ID before this callback is done.
        let generation =
            consumer.group_metadata().filter(|_| has_member_id(consumer) && !consumer.assignment_lost());
        let mut assignment = lock(&self.own.assignment);
        assignment.generation = generation.map(Arc::new);
        assignment.rebalances += 1;
        let rebalance = assignment.rebalances;
        let changed = list.elements().into_iter().map(|it| (it.topic().into(), it.partition() as u32));
        if is_grant {
            assignment.grants.extend(changed.map(|partition| (partition, rebalance)));
        } else {
            changed.for_each(|partition| _ = assignment.grants.remove(&partition));
        }
        drop(assignment);
        self.own.rebalanced.notify_all();
        // librdkafka waits for an answer. An empty one keeps this client from fetching.
        let answer =
            if is_grant { BaseConsumer::incremental_assign } else { BaseConsumer::incremental_unassign };
        if let Err(error) = answer(consumer, &TopicPartitionList::new()) {
            tracing::debug!(%error, "rebalance not acknowledged");
        }
    }
}

fn has_member_id(consumer: &BaseConsumer<Context<Member>>) -> bool {
    let client = consumer.client().native_ptr();
    // SAFETY: the client is alive, and the ID is null or a C string that is ours to free.
    unsafe {
        let id = sys::rd_kafka_memberid(client);
        let is_set = !id.is_null() && *id != 0;
        sys::rd_kafka_mem_free(client, id.cast());
        is_set
    }
}
