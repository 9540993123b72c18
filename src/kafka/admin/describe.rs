//! What the broker lets us do with a topic or group. `rdkafka` has no safe form of these two requests.

use std::ffi::{CStr, CString};
use std::ptr::{self, NonNull};

use anyhow::{Context as _, Result};
use rdkafka::bindings as sys;
use rdkafka::error::KafkaError;
use rdkafka::types::RDKafkaRespErr;

use super::{Admin, TIMEOUT};

#[derive(Debug)]
pub struct Description {
    /// In capitals, such as `READ`.
    pub operations: Vec<String>,
    /// Of a group.
    pub members: usize,
}

impl Admin {
    pub(super) fn describe_topic(&self, topic: &str) -> Result<Description> {
        let name = CString::new(topic)?;
        // SAFETY: librdkafka copies the names, and what is read from the event is copied while it is alive.
        let described = unsafe {
            let send = |client, options, queue| {
                let topics = sys::rd_kafka_TopicCollection_of_topic_names([name.as_ptr()].as_mut_ptr(), 1);
                sys::rd_kafka_DescribeTopics(client, topics, options, queue);
                sys::rd_kafka_TopicCollection_destroy(topics);
            };
            self.request(send, |event| {
                let result = sys::rd_kafka_event_DescribeTopics_result(event);
                let topics = array(|count| sys::rd_kafka_DescribeTopics_result_topics(result, count));
                let topic = *topics.first().context("an empty answer")?;
                succeeded(sys::rd_kafka_TopicDescription_error(topic))?;
                let operations =
                    array(|count| sys::rd_kafka_TopicDescription_authorized_operations(topic, count));
                Ok(Description { operations: names(operations), members: 0 })
            })
        };
        described.with_context(|| format!("cannot describe topic {topic:?}"))
    }

    pub(super) fn describe_group(&self, group: &str) -> Result<Description> {
        let name = CString::new(group)?;
        // SAFETY: as above.
        let described = unsafe {
            let send = |client, options, queue| {
                sys::rd_kafka_DescribeConsumerGroups(client, [name.as_ptr()].as_mut_ptr(), 1, options, queue);
            };
            self.request(send, |event| {
                let result = sys::rd_kafka_event_DescribeConsumerGroups_result(event);
                let groups = array(|count| sys::rd_kafka_DescribeConsumerGroups_result_groups(result, count));
                let group = *groups.first().context("an empty answer")?;
                succeeded(sys::rd_kafka_ConsumerGroupDescription_error(group))?;
                let operations =
                    array(|count| sys::rd_kafka_ConsumerGroupDescription_authorized_operations(group, count));
                let members = sys::rd_kafka_ConsumerGroupDescription_member_count(group);
                Ok(Description { operations: names(operations), members })
            })
        };
        described.with_context(|| format!("cannot describe group {group:?}"))
    }

    /// `send` gets pointers that are valid during its call, and so does `read`, if the request succeeded.
    fn request(
        &self,
        send: impl FnOnce(*mut sys::rd_kafka_t, *const sys::rd_kafka_AdminOptions_t, *mut sys::rd_kafka_queue_t),
        read: impl FnOnce(*mut sys::rd_kafka_event_t) -> Result<Description>,
    ) -> Result<Description> {
        let client = self.client.inner().native_ptr();
        // SAFETY: the client is alive, and each object made here is destroyed once, after its last use.
        unsafe {
            let options =
                sys::rd_kafka_AdminOptions_new(client, sys::rd_kafka_admin_op_t::RD_KAFKA_ADMIN_OP_ANY);
            sys::rd_kafka_error_destroy(sys::rd_kafka_AdminOptions_set_include_authorized_operations(
                options, 1,
            ));
            let queue = sys::rd_kafka_queue_new(client);
            send(client, options, queue);
            let event = NonNull::new(sys::rd_kafka_queue_poll(queue, TIMEOUT.as_millis() as i32));
            let answer = match event.map(|event| (event, sys::rd_kafka_event_error(event.as_ptr()))) {
                Some((event, RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR)) => read(event.as_ptr()),
                Some((_, error)) => Err(KafkaError::AdminOp(error.into()).into()),
                None => Err(KafkaError::AdminOp(RDKafkaRespErr::RD_KAFKA_RESP_ERR__TIMED_OUT.into()).into()),
            };
            sys::rd_kafka_event_destroy(event.map_or(ptr::null_mut(), NonNull::as_ptr));
            sys::rd_kafka_queue_destroy(queue);
            sys::rd_kafka_AdminOptions_destroy(options);
            answer
        }
    }
}

/// # Safety
/// `get` returns null, or an array whose length it stores and which outlives the result.
unsafe fn array<'a, T>(get: impl FnOnce(*mut usize) -> *const T) -> &'a [T] {
    let mut count = 0;
    let items = get(&raw mut count);
    // SAFETY: as the caller promises.
    if items.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(items, count) } }
}

/// # Safety
/// `error` is null or valid.
unsafe fn succeeded(error: *const sys::rd_kafka_error_t) -> Result<(), KafkaError> {
    // SAFETY: the call takes null as no error.
    match unsafe { sys::rd_kafka_error_code(error) } {
        RDKafkaRespErr::RD_KAFKA_RESP_ERR_NO_ERROR => Ok(()),
        code => Err(KafkaError::AdminOp(code.into())),
    }
}

fn names(operations: &[sys::rd_kafka_AclOperation_t]) -> Vec<String> {
    // SAFETY: the name of any operation is a static C string.
    let name = |&operation| unsafe { CStr::from_ptr(sys::rd_kafka_AclOperation_name(operation)) };
    operations.iter().map(|operation| name(operation).to_string_lossy().into_owned()).collect()
}
