//! Fields with several values.

use serde_json::json;

use crate::replay::{replay, timed};

/// Each page's values, joined by `+`. They are the same however many other fields are named.
fn values(input: &str, path: &str) -> Vec<String> {
    let [few, many] = [0, 30].map(|others| {
        let flags =
            (0..others).map(|other| format!("--where=f{other}=")).chain([format!("--label=v={path}")]);
        let flags = Vec::from_iter(flags);
        let found = replay(input, &Vec::from_iter(flags.iter().map(String::as_str)));
        let top = found.of_type("ranking").next().unwrap()["top"].as_array().unwrap();
        Vec::from_iter(top.iter().map(|page| page["labels"]["v"].as_str().unwrap_or("").replace(", ", "+")))
    });
    assert_eq!(few, many, "{input}");
    few
}

#[test]
fn a_path_gives_every_value_that_it_leads_to() {
    let authors = r#""authors":[{"name":"A","of":["x","y"]},{"id":2},null,{"name":"B\u00e9","of":"z"}]"#;
    for (members, paths, expected) in [
        (r#""tags":[null,"a","",2,true,{"b":1},["c"],"a"]"#, "tags tags[*]", "a+2+true"),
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
            // The second line is read by the first one's skeleton.
            let input = ["/a", "/b"].map(|url| timed(&format!(r#""url":"{url}",{members}"#))).concat();
            assert_eq!(values(&input, path), [expected; 2], "{path} in {members}");
        }
    }
}

#[test]
fn lists_are_found_in_batches_and_cells() {
    let batch =
        r#""tags":["a","b"],"batch":[{"url":"/1"},{"url":"/2","tags":["c","d"]},{"url":"/3","tags":"e"}]"#;
    assert_eq!(values(&timed(batch), "tags"), ["a+b", "c+d", "e"]);
    assert_eq!(values("ts,url,tags\n1,/a,\"[\"\"a\"\",\"\"b\"\"]\"", "tags"), ["a+b"]);

    let contexts = [("web_page", json!({"id": "1"})), ("story", json!({"tags": ["a", "b"]}))]
        .map(|(schema, data)| json!({"schema": schema, "data": data}));
    let contexts = json!({"data": contexts}).to_string();
    let mut snowplow = [""; 131];
    (snowplow[3], snowplow[35], snowplow[52]) = ("2024-03-05 10:00:01", "/a", &contexts);
    for path in ["contexts.data[*].data.tags", "contexts.data[schema=story].data.tags[*]"] {
        assert_eq!(values(&snowplow.join("\t"), path), ["a+b"], "{path}");
    }
}

#[test]
fn a_hundred_values_are_the_limit_and_a_url_is_the_first() {
    let input = [100, 101, 5000]
        .map(|count| timed(&format!(r#""url":"/a","n":{:?}"#, Vec::from_iter(0..count))))
        .concat();
    let found = replay(&input, &["--key", "n"]);
    assert_eq!((found.of_type("update").count(), found.rejected().len()), (100, 2));
    assert_eq!(replay(&input, &["--url-field", "n[*]"]).pages(), ["0"; 3]);
}
