use super::entries;
use crate::decode::{IdField, Settings};

fn ids(record: &str, id_field: IdField) -> Vec<String> {
    entries(&Settings { id_field, ..Settings::default() }, record, |entry| {
        String::from_utf8_lossy(entry.id(&mut Vec::new()).unwrap_or_default()).into_owned()
    })
}

#[test]
fn each_tracker_has_its_own_id() {
    let all = r#""event_id":"event","messageId":"message","uuid":"uuid","insert_id":"insert""#;
    for (members, expected) in [
        (r#""collector_tstamp":"2024-03-05 10:00:01","page_url":"/a""#, "event"),
        (r#""type":"page","anonymousId":"a","properties":{"path":"/a"}"#, "message"),
        (r#""type":"track","userId":"a","properties":{"page":"/a"}"#, "message"),
        (r#""event":"$pageview","distinct_id":"a","url":"/a""#, "uuid"),
        (r#""event":"paid","distinct_id":"a","properties":{"$lib":"web"}"#, "uuid"),
        (r#""event_type":"Page Viewed","event_properties":{"url":"/a"}"#, "insert"),
        (r#""event":"view","properties":{"mp_lib":"web","$current_url":"/a"}"#, "insert"),
        (r#""event":"view","url":"/a""#, ""),
        (r#""event":"view","distinct_id":"a","url":"/a""#, ""),
        (r#""type":"opened","user_id":"a","url":"/a""#, ""),
    ] {
        let record = format!("{{{all},{members}}}");
        assert_eq!(ids(&record, IdField::Detected), [expected], "{members}");
        assert_eq!(ids(&record, IdField::Off), [""], "{members}");
        assert_eq!(ids(&record, IdField::Named("nothing|uuid".into())), ["uuid"], "{members}");
    }
    let mut snowplow = [""; 131];
    (snowplow[3], snowplow[6], snowplow[35]) = ("2024-03-05 10:00:01", "7", "/a");
    for (record, expected) in [
        (snowplow.join("\t").as_str(), "7"),
        (r#"{"e":"pv","tv":"js-3","eid":"\u0037","url":"/a"}"#, "7"),
        (r#"{"event":"view","properties":{"$insert_id":"7","url":"/a"}}"#, "7"),
        (r#"{"event_type":"view","event_properties":{},"event_id":"7"}"#, ""),
        (r#"{"e":"pv","tv":"js-3","eid":"00000000-0000-0000-0000-000000000000","url":"/a"}"#, ""),
    ] {
        assert_eq!(ids(record, IdField::Detected), [expected], "{record}");
    }
}

#[test]
fn events_that_take_their_batchs_id_do_not_repeat_each_other() {
    let batch = r#"{"id":7,"batch":[{"url":"/a"},{"url":"/a"},{"url":"/a","id":8}]}"#;
    assert_eq!(ids(batch, IdField::Named("id".into())), ["7", "7\0\x01\0\0\0", "8"]);
}
