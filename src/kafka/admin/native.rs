//! The administration requests that `rdkafka` lacks, in safe form. It can create topics, but drops the words
//! in which a cluster's policy refuses one.
//!
//! Ask an `Observer` for a group's offsets: from a client like this one, which is in no group, that request
//! makes librdkafka follow a null pointer when the coordinator has moved.

use std::ffi::{CStr, CString, c_char};
use std::ptr;

use anyhow::{Context as _, Result, anyhow};
use rdkafka::Offset;
use rdkafka::bindings::{rd_kafka_consumer_group_state_t as GroupState, *};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};

use super::cluster::{Cluster, TIMEOUT, request};
use super::topics::{Topic, Wish};
use crate::kafka::client::partition_list;

/// By default, one that does not exist.
#[derive(Debug, Default)]
pub struct Group {
    pub exists: bool,
    pub rights: Rights,
    /// Each one's host.
    pub members: Vec<String>,
    pub is_rebalancing: bool,
    /// The topics of the members' partitions. During a rebalance the broker does not say.
    pub assigned_topics: Vec<String>,
}

/// What we may do with a topic or group. Whoever may describe it has that right, so none means that the broker
/// does not say.
#[derive(Debug, Default)]
pub struct Rights(pub Vec<String>);

impl Rights {
    /// Whether we are known not to have this one.
    pub fn lack(&self, operation: &str) -> bool {
        !self.0.is_empty() && !self.0.iter().any(|it| it == "ALL" || it.eq_ignore_ascii_case(operation))
    }
}

impl Cluster<'_> {
    /// An outcome for each topic, in their order, which is an error if it exists. There must be one.
    pub fn create_topics(&self, topics: &[Topic], wish: Wish, dry_run: bool) -> Result<Vec<Result<()>>> {
        let count = |wanted: Option<u32>| wanted.map_or(-1, |count| count as i32);
        // SAFETY, here and below: librdkafka copies what a request is made of, so that is destroyed once it is
        // sent. All that is read from an answer is copied while the answer is alive. It makes no topic only for
        // counts far beyond those that the settings allow.
        let new = |topic @ Topic { name, partitions, .. }: &Topic| unsafe {
            let replicas = topic.replicas.filter(|_| wish >= Wish::Useful);
            let new = rd_kafka_NewTopic_new(c(name).as_ptr(), count(*partitions), count(replicas), &mut 0, 1);
            assert!(!new.is_null(), "librdkafka refuses to describe topic {name:?}");
            for (key, value) in topic.settings(wish) {
                rd_kafka_NewTopic_set_config(new, c(key).as_ptr(), c(value).as_ptr());
            }
            new
        };
        request("create topics", &[], || unsafe {
            let answer = self.call(|client, options, queue| {
                let mut topics = Vec::from_iter(topics.iter().map(new));
                rd_kafka_AdminOptions_set_validate_only(options, dry_run.into(), &mut 0, 1);
                rd_kafka_CreateTopics(client, topics.as_mut_ptr(), topics.len(), options, queue);
                rd_kafka_NewTopic_destroy_array(topics.as_mut_ptr(), topics.len());
            })?;
            let each = |&it| outcome(rd_kafka_topic_result_error(it), rd_kafka_topic_result_error_string(it));
            Ok(array(|n| rd_kafka_CreateTopics_result_topics(answer.0, n)).iter().map(each).collect())
        })
    }

    /// As much of its ID as checkpoints hold, if the broker gives one, and our rights.
    pub(super) fn describe_topic(&self, topic: &str) -> Result<(Option<u32>, Rights)> {
        // SAFETY: see `create_topics`.
        request(&format!("describe topic {topic:?}"), &[], || unsafe {
            let answer = self.call(|client, options, queue| {
                let topics = rd_kafka_TopicCollection_of_topic_names(&mut c(topic).as_ptr(), 1);
                rd_kafka_DescribeTopics(client, topics, options, queue);
                rd_kafka_TopicCollection_destroy(topics);
            })?;
            let topics = array(|n| rd_kafka_DescribeTopics_result_topics(answer.0, n));
            let topic = only(topics, rd_kafka_TopicDescription_error)?;
            let id = rd_kafka_Uuid_least_significant_bits(rd_kafka_TopicDescription_topic_id(topic));
            let rights = rights(array(|n| rd_kafka_TopicDescription_authorized_operations(topic, n)));
            Ok(((id != 0).then_some(id as u32), rights))
        })
    }

    pub fn describe_group(&self, group: &str) -> Result<Group> {
        // SAFETY: see `create_topics`.
        request(&format!("describe group {group:?}"), &[Code::GroupIdNotFound], || unsafe {
            let answer = self.call(|client, options, queue| {
                rd_kafka_DescribeConsumerGroups(client, &mut c(group).as_ptr(), 1, options, queue);
            })?;
            let groups = array(|n| rd_kafka_DescribeConsumerGroups_result_groups(answer.0, n));
            let group = only(groups, rd_kafka_ConsumerGroupDescription_error)?;
            let (mut members, mut assigned_topics) = (Vec::new(), Vec::new());
            for index in 0..rd_kafka_ConsumerGroupDescription_member_count(group) {
                let member = rd_kafka_ConsumerGroupDescription_member(group, index);
                let assignment = rd_kafka_MemberDescription_assignment(member);
                members.push(text(rd_kafka_MemberDescription_host(member)));
                assigned_topics.extend(topics_of(rd_kafka_MemberAssignment_partitions(assignment))?);
            }
            let state = rd_kafka_ConsumerGroupDescription_state(group);
            let exists = state != GroupState::RD_KAFKA_CONSUMER_GROUP_STATE_DEAD;
            let is_rebalancing =
                state != GroupState::RD_KAFKA_CONSUMER_GROUP_STATE_STABLE && !members.is_empty();
            let rights = rights(array(|n| rd_kafka_ConsumerGroupDescription_authorized_operations(group, n)));
            Ok(Group { exists, rights, members, is_rebalancing, assigned_topics })
        })
    }

    pub(super) fn delete_offsets(&self, group: &str, topic: &str, partitions: u32) -> Result<()> {
        let partitions = partition_list((0..partitions).map(|index| (topic, index, Offset::Invalid)))?;
        let what = format!("delete the offsets of group {group:?} in topic {topic:?}");
        // Kafka deletes a topic's offsets along with it.
        // SAFETY: see `create_topics`.
        request(&what, &[Code::GroupIdNotFound, Code::UnknownTopicOrPartition], || unsafe {
            let answer = self.call(|client, options, queue| {
                let mut offsets =
                    rd_kafka_DeleteConsumerGroupOffsets_new(c(group).as_ptr(), partitions.ptr());
                rd_kafka_DeleteConsumerGroupOffsets(client, &mut offsets, 1, options, queue);
                rd_kafka_DeleteConsumerGroupOffsets_destroy(offsets);
            })?;
            let groups = array(|n| rd_kafka_DeleteConsumerGroupOffsets_result_groups(answer.0, n));
            topics_of(rd_kafka_group_result_partitions(only(groups, rd_kafka_group_result_error)?)).map(drop)
        })
    }

    /// `send` gets pointers that are valid while it runs. The answer is of the kind that it asked for.
    fn call(
        &self,
        send: impl FnOnce(*mut rd_kafka_t, *mut rd_kafka_AdminOptions_t, *mut rd_kafka_queue_t),
    ) -> Result<Answer> {
        let (client, timeout) = (self.admin.inner().native_ptr(), TIMEOUT.as_millis() as i32);
        // SAFETY: the client is alive, and the options and the queue are destroyed after their last use.
        unsafe {
            let options = rd_kafka_AdminOptions_new(client, rd_kafka_admin_op_t::RD_KAFKA_ADMIN_OP_ANY);
            rd_kafka_AdminOptions_set_request_timeout(options, timeout, &mut 0, 1);
            rd_kafka_AdminOptions_set_operation_timeout(options, timeout / 2, &mut 0, 1);
            rd_kafka_error_destroy(rd_kafka_AdminOptions_set_include_authorized_operations(options, 1));
            let queue = rd_kafka_queue_new(client);
            send(client, options, queue);
            // A request made of several, such as one per broker, may outlast its timeout.
            let answer = Answer(rd_kafka_queue_poll(queue, 2 * timeout));
            rd_kafka_queue_destroy(queue);
            rd_kafka_AdminOptions_destroy(options);
            // The client's connection errors would pile up otherwise.
            rd_kafka_poll(client, 0);
            anyhow::ensure!(!answer.0.is_null(), KafkaError::AdminOp(Code::OperationTimedOut));
            outcome(rd_kafka_event_error(answer.0), rd_kafka_event_error_string(answer.0)).map(|()| answer)
        }
    }
}

struct Answer(*mut rd_kafka_event_t);

impl Drop for Answer {
    fn drop(&mut self) {
        // SAFETY: the event is ours or null, and this is its last use.
        unsafe { rd_kafka_event_destroy(self.0) }
    }
}

fn c(name: &str) -> CString {
    CString::new(name).expect("the names of topics, groups and settings have no NUL")
}

/// # Safety
/// `text` is null or a C string.
unsafe fn text(text: *const c_char) -> String {
    // SAFETY: as the caller promises.
    if text.is_null() { String::new() } else { unsafe { CStr::from_ptr(text) }.to_string_lossy().into() }
}

/// # Safety
/// `get` returns null, or an array whose length it stores and which outlives the result.
unsafe fn array<'a, T>(get: impl FnOnce(*mut usize) -> *const T) -> &'a [T] {
    let mut count = 0;
    let items = get(&raw mut count);
    // SAFETY: as the caller promises.
    if items.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(items, count) } }
}

type ErrorOf<T> = unsafe extern "C" fn(T) -> *const rd_kafka_error_t;

/// The one result of a request about one thing, unless it has an error.
///
/// # Safety
/// The results are valid.
unsafe fn only<T: Copy>(results: &[T], error_of: ErrorOf<T>) -> Result<T> {
    let &result = results.first().context("an empty answer")?;
    // SAFETY: as the caller promises. An error may be null, which means none.
    unsafe { outcome(rd_kafka_error_code(error_of(result)), rd_kafka_error_string(error_of(result)))? };
    Ok(result)
}

/// An error has the broker's words, where they say more than its code.
///
/// # Safety
/// `words` is null or a C string.
unsafe fn outcome(code: rd_kafka_resp_err_t, words: *const c_char) -> Result<()> {
    // SAFETY: as the caller promises.
    match (KafkaError::AdminOp(code.into()), unsafe { text(words) }) {
        (KafkaError::AdminOp(Code::NoError), _) => Ok(()),
        (error, words) if error.to_string().contains(&words) => Err(error.into()),
        (error, words) => Err(anyhow!(error).context(words)),
    }
}

/// The topic of each partition, or the first error that one has.
///
/// # Safety
/// `list` is null or valid.
unsafe fn topics_of(list: *const rd_kafka_topic_partition_list_t) -> Result<Vec<String>> {
    // SAFETY: a valid list has `cnt` elements, each with a topic.
    unsafe {
        let partitions =
            list.as_ref().into_iter().flat_map(|it| (0..it.cnt as usize).map(|i| &*it.elems.add(i)));
        partitions.map(|it| outcome(it.err, ptr::null()).map(|()| text(it.topic))).collect()
    }
}

fn rights(operations: &[rd_kafka_AclOperation_t]) -> Rights {
    // SAFETY: the name of any operation is a static C string.
    Rights(operations.iter().map(|&it| unsafe { text(rd_kafka_AclOperation_name(it)) }).collect())
}
