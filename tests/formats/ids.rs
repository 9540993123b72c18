//! Which field is an event's ID.

use crate::replay::{replay, timed};

fn views(input: &str, flags: &[&str]) -> usize {
    replay(input, &[&["--other-events", "keep"], flags].concat()).views().len()
}

#[test]
fn each_tracker_has_its_own_id() {
    // Of six events, `event_id` tells two apart, `messageId` three, `uuid` four and `insert_id` five.
    let (event_id, message_id, uuid, insert_id, none) = (2, 3, 4, 5, 6);
    let ids = |n| {
        format!(
            r#""event_id":"e{}","messageId":"m{}","uuid":"u{}","insert_id":"i{}""#,
            n % 2,
            n % 3,
            n % 4,
            n % 5
        )
    };
    for (members, expected) in [
        (r#""collector_tstamp":"2024-03-05 10:00:01","page_url":"/a""#, event_id),
        (r#""type":"page","anonymousId":"a","properties":{"path":"/a"}"#, message_id),
        (r#""type":"track","userId":"a","properties":{"page":"/a"}"#, message_id),
        (r#""event":"$pageview","distinct_id":"a","url":"/a""#, uuid),
        (r#""event":"paid","distinct_id":"a","url":"/a","properties":{"$lib":"web"}"#, uuid),
        (r#""event_type":"Page Viewed","event_properties":{},"url":"/a""#, insert_id),
        (r#""event":"view","properties":{"mp_lib":"web","$current_url":"/a"}"#, insert_id),
        (r#""event":"view","url":"/a""#, none),
        (r#""event":"view","distinct_id":"a","url":"/a""#, none),
        (r#""type":"opened","user_id":"a","url":"/a""#, none),
    ] {
        let input: String = (0..6).map(|n| timed(&format!("{},{members}", ids(n)))).collect();
        assert_eq!(views(&input, &[]), expected, "{members}");
        assert_eq!(views(&input, &["--dedupe-field", "off"]), none, "{members}");
        assert_eq!(views(&input, &["--dedupe-field", "nothing|uuid"]), uuid, "{members}");
    }
}

#[test]
fn an_id_is_found_in_each_of_a_trackers_forms_unless_it_is_a_placeholder() {
    let mut snowplow = [""; 131];
    (snowplow[3], snowplow[6], snowplow[35]) = ("2024-03-05 10:00:01", "7", "/a");
    for (record, expected) in [
        (snowplow.join("\t") + "\n", 1),
        (timed(r#""e":"pv","tv":"js-3","eid":"\u0037","url":"/a""#), 1),
        (timed(r#""event":"view","properties":{"$insert_id":"7","url":"/a"}"#), 1),
        (timed(r#""event_type":"view","event_properties":{},"event_id":"7","url":"/a""#), 2),
        (timed(r#""e":"pv","tv":"js-3","eid":"00000000-0000-0000-0000-000000000000","url":"/a""#), 2),
    ] {
        assert_eq!(views(&record.repeat(2), &[]), expected, "{record}");
    }
}

#[test]
fn events_that_take_their_batchs_id_do_not_repeat_each_other() {
    let batch = timed(r#""id":7,"batch":[{"url":"/a"},{"url":"/a"},{"url":"/a","id":8}]"#);
    assert_eq!(views(&batch.repeat(2), &["--dedupe-field", "id"]), 3);
}
