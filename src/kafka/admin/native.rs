//! The administration requests that `rdkafka` lacks, in safe form. It can create topics, but drops the words
//! in which a cluster's policy refuses one.
//!
//! Ask an `Observer` for a group's offsets: from a client like this one, which is in no group, that request
//! makes librdkafka follow a null pointer when the coordinator has moved.

use std::ffi::{CStr, CString, c_char};
use std::ptr::{self, NonNull};
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow};
use rdkafka::Offset;
use rdkafka::bindings::{self as sys, rd_kafka_consumer_group_state_t as GroupState};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as ErrorCode};
use rdkafka::types::RDKafkaRespErr as Code;

use super::cluster::{Cluster, request};
use crate::kafka::client::partition_list;

pub const TIMEOUT: Duration = Duration::from_secs(20);

pub struct NewTopic<'a> {
    pub name: &'a str,
    /// `None` leaves either to the broker.
    pub partitions: Option<u32>,
    pub replicas: Option<u32>,
    pub settings: Vec<(&'static str, String)>,
}

#[derive(Debug, Default)]
pub struct TopicDescription {
    /// As much of it as checkpoints hold. `None` where the broker gives none.
    pub id: Option<u32>,
    /// Of the partition that has the fewest.
    pub replicas: usize,
    pub rights: Rights,
}

/// By default, one that does not exist.
#[derive(Debug, Default)]
pub struct GroupDescription {
    pub exists: bool,
    pub rights: Rights,
    /// Each one's host.
    pub members: Vec<String>,
    pub is_rebalancing: bool,
    /// The topics of the members' partitions. During a rebalance the broker does not say.
    pub assigned_topics: Vec<String>,
}

/// What we may do with a topic or group, in capitals such as `READ`. Empty where the broker does not say.
#[derive(Debug, Default)]
pub struct Rights(pub Vec<String>);

impl Rights {
    /// Those of `needed` that we are known not to have.
    pub fn lacking<'n>(&self, needed: &[&'n str]) -> Vec<&'n str> {
        // Whoever may describe a resource has at least that right.
        let has = |needed| {
            self.0.is_empty() || self.0.iter().any(|it| it == "ALL" || it.eq_ignore_ascii_case(needed))
        };
        needed.iter().copied().filter(|needed| !has(needed)).collect()
    }
}

impl Cluster<'_> {
    /// An outcome for each topic, in their order, which is an error if it exists. There must be one.
    pub fn create_topics(&self, topics: &[NewTopic<'_>], dry_run: bool) -> Result<Vec<Result<()>>> {
        // SAFETY, here and below: librdkafka copies what a request is made of, and all that is read from an
        // answer is copied while the answer is alive.
        request("create topics", &[], || unsafe {
            let mut owned = Vec::new();
            for topic in topics {
                let [partitions, replicas] =
                    [topic.partitions, topic.replicas].map(|it| it.map_or(-1, |n| n as i32));
                let new = sys::rd_kafka_NewTopic_new(
                    c(topic.name)?.as_ptr(),
                    partitions,
                    replicas,
                    [0].as_mut_ptr(),
                    1,
                );
                owned.push(Owned::new(new, sys::rd_kafka_NewTopic_destroy)?);
                for (key, value) in &topic.settings {
                    sys::rd_kafka_NewTopic_set_config(new, c(key)?.as_ptr(), c(value)?.as_ptr());
                }
            }
            let mut topics: Vec<_> = owned.iter().map(Owned::get).collect();
            let answer = self.call(|client, options, queue| {
                sys::rd_kafka_AdminOptions_set_validate_only(options, dry_run.into(), [0].as_mut_ptr(), 1);
                sys::rd_kafka_CreateTopics(client, topics.as_mut_ptr(), topics.len(), options, queue);
            })?;
            let results = array(|count| sys::rd_kafka_CreateTopics_result_topics(answer.get(), count));
            let each = |&result| {
                outcome(
                    sys::rd_kafka_topic_result_error(result),
                    sys::rd_kafka_topic_result_error_string(result),
                )
            };
            Ok(results.iter().map(each).collect())
        })
    }

    pub fn describe_topic(&self, topic: &str) -> Result<TopicDescription> {
        // SAFETY: see `create_topics`.
        request(&format!("describe topic {topic:?}"), &[], || unsafe {
            let topics = sys::rd_kafka_TopicCollection_of_topic_names(&mut c(topic)?.as_ptr(), 1);
            let topics = Owned::new(topics, sys::rd_kafka_TopicCollection_destroy)?;
            let answer = self.call(|client, options, queue| {
                sys::rd_kafka_DescribeTopics(client, topics.get(), options, queue);
            })?;
            let topic = only(|count| sys::rd_kafka_DescribeTopics_result_topics(answer.get(), count))?;
            error_outcome(sys::rd_kafka_TopicDescription_error(topic))?;
            let id = sys::rd_kafka_TopicDescription_topic_id(topic);
            let id = sys::rd_kafka_Uuid_least_significant_bits(id);
            let replicas = array(|count| sys::rd_kafka_TopicDescription_partitions(topic, count))
                .iter()
                .map(|&partition| array(|n| sys::rd_kafka_TopicPartitionInfo_replicas(partition, n)).len());
            Ok(TopicDescription {
                id: (id != 0).then_some(id as u32),
                replicas: replicas.min().unwrap_or_default(),
                rights: rights(array(|n| sys::rd_kafka_TopicDescription_authorized_operations(topic, n))),
            })
        })
    }

    /// A group that does not exist is one without members.
    pub fn describe_group(&self, group: &str) -> Result<GroupDescription> {
        let name = c(group)?;
        // SAFETY: see `create_topics`.
        request(&format!("describe group {group:?}"), &[ErrorCode::GroupIdNotFound], || unsafe {
            let answer = self.call(|client, options, queue| {
                sys::rd_kafka_DescribeConsumerGroups(client, &mut name.as_ptr(), 1, options, queue);
            })?;
            let group =
                only(|count| sys::rd_kafka_DescribeConsumerGroups_result_groups(answer.get(), count))?;
            error_outcome(sys::rd_kafka_ConsumerGroupDescription_error(group))?;
            let (mut members, mut assigned_topics) = (Vec::new(), Vec::new());
            for index in 0..sys::rd_kafka_ConsumerGroupDescription_member_count(group) {
                let member = sys::rd_kafka_ConsumerGroupDescription_member(group, index);
                let assignment = sys::rd_kafka_MemberDescription_assignment(member);
                members.push(text(sys::rd_kafka_MemberDescription_host(member)).unwrap_or_default());
                assigned_topics.extend(topics_of(sys::rd_kafka_MemberAssignment_partitions(assignment))?);
            }
            let state = sys::rd_kafka_ConsumerGroupDescription_state(group);
            let is_stable = state == GroupState::RD_KAFKA_CONSUMER_GROUP_STATE_STABLE;
            Ok(GroupDescription {
                exists: state != GroupState::RD_KAFKA_CONSUMER_GROUP_STATE_DEAD,
                rights: rights(array(|n| {
                    sys::rd_kafka_ConsumerGroupDescription_authorized_operations(group, n)
                })),
                is_rebalancing: !is_stable && !members.is_empty(),
                members,
                assigned_topics,
            })
        })
    }

    pub fn delete_offsets(&self, group: &str, topic: &str, partitions: u32) -> Result<()> {
        let partitions = partition_list((0..partitions).map(|index| (topic, index, Offset::Invalid)))?;
        let what = format!("delete the offsets of group {group:?} in topic {topic:?}");
        // Kafka deletes a topic's offsets along with it.
        let absent = [ErrorCode::GroupIdNotFound, ErrorCode::UnknownTopicOrPartition];
        // SAFETY: see `create_topics`.
        request(&what, &absent, || unsafe {
            let offsets = sys::rd_kafka_DeleteConsumerGroupOffsets_new(c(group)?.as_ptr(), partitions.ptr());
            let offsets = Owned::new(offsets, sys::rd_kafka_DeleteConsumerGroupOffsets_destroy)?;
            let answer = self.call(|client, options, queue| {
                sys::rd_kafka_DeleteConsumerGroupOffsets(client, &mut offsets.get(), 1, options, queue);
            })?;
            let result = only(|n| sys::rd_kafka_DeleteConsumerGroupOffsets_result_groups(answer.get(), n))?;
            error_outcome(sys::rd_kafka_group_result_error(result))?;
            topics_of(sys::rd_kafka_group_result_partitions(result)).map(drop)
        })
    }

    /// `send` gets pointers that are valid while it runs. The answer is of the kind that it asked for.
    fn call(
        &self,
        send: impl FnOnce(*mut sys::rd_kafka_t, *mut sys::rd_kafka_AdminOptions_t, *mut sys::rd_kafka_queue_t),
    ) -> Result<Owned<sys::rd_kafka_event_t>> {
        let (client, timeout) = (self.admin.inner().native_ptr(), TIMEOUT.as_millis() as i32);
        // SAFETY: the client is alive, and each object is given the function that destroys it.
        unsafe {
            let options =
                sys::rd_kafka_AdminOptions_new(client, sys::rd_kafka_admin_op_t::RD_KAFKA_ADMIN_OP_ANY);
            let options = Owned::new(options, sys::rd_kafka_AdminOptions_destroy)?;
            sys::rd_kafka_AdminOptions_set_request_timeout(options.get(), timeout, [0].as_mut_ptr(), 1);
            sys::rd_kafka_AdminOptions_set_operation_timeout(options.get(), timeout / 2, [0].as_mut_ptr(), 1);
            let error = sys::rd_kafka_AdminOptions_set_include_authorized_operations(options.get(), 1);
            sys::rd_kafka_error_destroy(error);
            let queue = Owned::new(sys::rd_kafka_queue_new(client), sys::rd_kafka_queue_destroy)?;
            send(client, options.get(), queue.get());
            // A request made of several, such as one per broker, may outlast its timeout.
            let answer =
                Owned::new(sys::rd_kafka_queue_poll(queue.get(), 2 * timeout), sys::rd_kafka_event_destroy);
            // The client's connection errors would pile up otherwise.
            sys::rd_kafka_poll(client, 0);
            let answer =
                answer.map_err(|_| KafkaError::AdminOp(Code::RD_KAFKA_RESP_ERR__TIMED_OUT.into()))?;
            outcome(sys::rd_kafka_event_error(answer.get()), sys::rd_kafka_event_error_string(answer.get()))?;
            Ok(answer)
        }
    }
}

/// An object of librdkafka's that is ours to destroy.
struct Owned<T>(NonNull<T>, unsafe extern "C" fn(*mut T));

impl<T> Owned<T> {
    /// # Safety
    /// `object` is null, or `destroy` may be called on it once.
    unsafe fn new(object: *mut T, destroy: unsafe extern "C" fn(*mut T)) -> Result<Self> {
        Ok(Self(NonNull::new(object).context("librdkafka refused the request")?, destroy))
    }

    fn get(&self) -> *mut T {
        self.0.as_ptr()
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: as the caller of `new` promised.
        unsafe { (self.1)(self.get()) }
    }
}

fn c(text: &str) -> Result<CString> {
    Ok(CString::new(text)?)
}

/// # Safety
/// `text` is null or a C string.
unsafe fn text(text: *const c_char) -> Option<String> {
    // SAFETY: as the caller promises.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned())
}

/// # Safety
/// `get` returns null, or an array whose length it stores and which outlives the result.
unsafe fn array<'a, T>(get: impl FnOnce(*mut usize) -> *const T) -> &'a [T] {
    let mut count = 0;
    let items = get(&raw mut count);
    // SAFETY: as the caller promises.
    if items.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(items, count) } }
}

/// The one result of a request about one thing.
///
/// # Safety
/// As for `array`.
unsafe fn only<T: Copy>(get: impl FnOnce(*mut usize) -> *const T) -> Result<T> {
    // SAFETY: as the caller promises.
    unsafe { array(get) }.first().copied().context("an empty answer")
}

/// An error has the broker's words, where they say more than its code.
///
/// # Safety
/// `words` is null or a C string.
unsafe fn outcome(code: Code, words: *const c_char) -> Result<()> {
    if code == Code::RD_KAFKA_RESP_ERR_NO_ERROR {
        return Ok(());
    }
    let error = anyhow!(KafkaError::AdminOp(code.into()));
    // SAFETY: as the caller promises.
    Err(match unsafe { text(words) } {
        Some(words) if !error.to_string().contains(&words) => error.context(words),
        _ => error,
    })
}

/// # Safety
/// `error` is null, which means none, or valid.
unsafe fn error_outcome(error: *const sys::rd_kafka_error_t) -> Result<()> {
    // SAFETY: both calls take null.
    unsafe { outcome(sys::rd_kafka_error_code(error), sys::rd_kafka_error_string(error)) }
}

/// The topic of each partition, or the first error that one has.
///
/// # Safety
/// `list` is null or valid.
unsafe fn topics_of(list: *const sys::rd_kafka_topic_partition_list_t) -> Result<Vec<String>> {
    // SAFETY: a valid list has `cnt` elements, each with a topic.
    unsafe {
        let Some(list) = list.as_ref() else { return Ok(Vec::new()) };
        let topic = |index| {
            let partition = &*list.elems.add(index);
            outcome(partition.err, ptr::null()).map(|()| text(partition.topic).unwrap_or_default())
        };
        (0..list.cnt as usize).map(topic).collect()
    }
}

fn rights(operations: &[sys::rd_kafka_AclOperation_t]) -> Rights {
    // SAFETY: the name of any operation is a static C string.
    Rights(operations.iter().filter_map(|&it| unsafe { text(sys::rd_kafka_AclOperation_name(it)) }).collect())
}
