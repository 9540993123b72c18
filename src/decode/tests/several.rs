use serde_json::json;

use super::entries;
use crate::decode::Settings;
use crate::engine::MAX_VALUES;

/// Each entry's values, joined by `+`. They are the same with and without a slot of their own.
fn values(record: &str, path: &str) -> Vec<String> {
    let [with_slot, without] = [0, 30].map(|index| {
        let wanted = (0..index).map(|other| format!("f{other}")).chain([path.to_owned()]).collect();
        entries(&Settings { wanted, ..Settings::default() }, record, |entry| {
            let mut values = entry.fields.values(index);
            assert_eq!(entry.fields.named(index), values.next());
            assert!(values.next().is_none() || entry.fields.may_have_several());
            let values = entry.fields.values(index).map(|text| text.bytes(&mut Vec::new()).unwrap().to_vec());
            String::from_utf8(Vec::from_iter(values).join(&b'+')).unwrap()
        })
    });
    assert_eq!(with_slot, without, "{record}");
    with_slot
}

#[test]
fn a_path_gives_every_value_that_it_leads_to() {
    let authors = r#""authors":[{"name":"A","of":["x","y"]},{"id":2},null,{"name":"B\u00e9","of":"z"}]"#;
    for (members, paths, expected) in [
        (r#""tags":[null,"a","",2,true,{"b":1},["c"],"a"]"#, "tags tags[*]", "a+2+true+a"),
        (r#""tags":"a""#, "tags tags[*]", "a"),
        (r#""tags":[]"#, "tags tags[*]", ""),
        (r#""tags":["a","b"]"#, "tags[1]", "b"),
        (r#""tags":["a","b"],"tags[*]":"c""#, "tags[*]", "c"),
        (r#""p.tags":["a","b"],"p":{"tags":["c","d"]}"#, "p.tags", "a+b"),
        (r#""p":{"tags":["c","d"]},"p.tags":["a","b"]"#, "p.tags", "a+b"),
        (r#""tags":"[\"a\",\"b\"]""#, "tags tags[*]", "a+b"),
        (r#""tags":"[]""#, "tags tags[*]", ""),
        (r#""title":"[1] A title""#, "title", "[1] A title"),
        (r#""xff":["192.0.2.1","192.0.2.2"]"#, "xff", "192.0.2.1+192.0.2.2"),
        (authors, "authors[*].name authors.name", "A+Bé"),
        (authors, "authors[*].of authors[*].of[*]", "x+y+z"),
        (authors, "authors[*].of[1] authors[name=A].of[1]", "y"),
        (authors, "authors", ""),
        (
            r#""attributes":[{"key":"tags","value":{"arrayValue":{"values":[{"stringValue":"a"},{"intValue":2}]}}}]"#,
            "tags tags[*]",
            "a+2",
        ),
    ] {
        for path in paths.split(' ') {
            assert_eq!(
                values(&format!(r#"{{"url":"/a",{members}}}"#), path),
                [expected],
                "{path} in {members}"
            );
        }
    }
}

#[test]
fn lists_are_found_in_batches_and_cells() {
    let batch =
        r#"{"tags":["a","b"],"batch":[{"url":"/1"},{"url":"/2","tags":["c","d"]},{"url":"/3","tags":"e"}]}"#;
    assert_eq!(values(batch, "tags"), ["a+b", "c+d", "e"]);
    assert_eq!(values("ts,url,tags\n1,/a,\"[\"\"a\"\",\"\"b\"\"]\"", "tags"), ["a+b"]);

    let contexts = [("web_page", json!({"id": "1"})), ("story", json!({"tags": ["a", "b"]}))]
        .map(|(schema, data)| json!({"schema": schema, "data": data}));
    let contexts = json!({"data": contexts}).to_string();
    let mut snowplow = [""; 131];
    snowplow[126] = "page_view";
    (snowplow[3], snowplow[35], snowplow[52]) = ("2024-03-05 10:00:01", "/a", &contexts);
    for path in ["contexts.data[*].data.tags", "contexts.data[schema=story].data.tags[*]"] {
        assert_eq!(values(&snowplow.join("\t"), path), ["a+b"], "{path}");
    }
}

#[test]
fn values_end_one_past_the_limit_and_a_url_is_the_first() {
    let record = json!({"url": "/a", "n": Vec::from_iter(0..5000)}).to_string();
    assert_eq!(values(&record, "n")[0].split('+').count(), MAX_VALUES + 1);
    let settings = Settings { url_field: Some("n[*]".into()), ..Settings::default() };
    assert_eq!(entries(&settings, &record, |entry| entry.url.unwrap().to_owned()), ["0"]);
}
