//! Values in the shapes in which producers and spreadsheets write them.

use serde_json::{Value, json};

use crate::replay::{log_line, replay, timed};

fn ranking(input: &str, flags: &[&str]) -> Value {
    replay(input, flags).of_type("ranking").next().unwrap().clone()
}

#[test]
fn a_databases_null_is_missing_in_a_table_and_text_in_json() {
    let rows =
        ["NULL", "null", r"\N", r#""\N""#, r"\\N", "Nullarbor"].map(|cell| format!("1709632801,/a,{cell}\n"));
    let found = replay(format!("ts,url,place\n{}1709632801,NULL,x", rows.concat()), &["--group-by", "place"]);
    assert_eq!(found.pages(), ["Nullarbor|/a", "|/a", "|/a", "|/a", "|/a", "|/a"]);
    assert_eq!(found.rejected(), ["8 malformed: no field \"url\""]);
    assert_eq!(replay(timed(r#""url":"/a","q":"NULL""#), &["--group-by", "q"]).pages(), ["NULL|/a"]);
}

#[test]
fn a_placeholder_is_no_visitor_and_the_next_alternative_is_taken() {
    let ids = json!([
        "Anonymous",
        "None",
        "[object Object]",
        "00000000-0000-0000-0000-000000000000",
        0,
        -1,
        false,
        " "
    ]);
    let line = |(at, id)| timed(&format!(r#""url":"/a","user":{id},"device":"d{at}""#));
    let input: String = ids.as_array().unwrap().iter().cycle().take(16).enumerate().map(line).collect();
    assert_eq!(ranking(&input, &["--visitor-field", "user|device"])["visitors"], 16);
    assert_eq!(ranking(&input, &["--visitor-field", "user"])["visitors"], 1, "only the lone 0");
    assert_eq!(ranking(&input, &["--visitor-field", "user|device", "--key", "user|device"])["pages"], 8);
}

#[test]
fn behind_a_private_proxy_the_client_is_the_forwarded_one() {
    let direct = log_line("GET /a", 200, "-");
    let logged =
        |peer: &str, tail: &str| format!("{} {tail}\n", direct.trim_end().replace("192.0.2.1", peer));
    let is_same_client = |record: &str| {
        let ranking = ranking(&format!("{direct}{record}"), &["--visitor-field", "client"]);
        assert_eq!(ranking["views"], 2, "{record}");
        ranking["visitors"] == 1
    };
    for record in [
        logged("172.31.0.9", r#""192.0.2.1:51234""#),
        logged("::ffff:10.0.0.2", r#""192.0.2.1, 198.51.100.7""#),
        logged("10.0.0.2", r#""shop.example" "192.0.2.1""#),
        logged("unix:", r#""192.0.2.1""#),
        logged("192.0.2.1", r#""198.51.100.7""#),
        timed(r#""url":"/a","remote_addr":"fd00::1","http_x_forwarded_for":"192.0.2.1""#),
        timed(
            r#""request":{"uri":"/a","client_ip":"127.0.0.1","headers":{"X-Forwarded-For":["192.0.2.1"]}}"#,
        ),
        timed(r#""url":"/a","ip":"100.64.0.3:80","x_real_ip":"192.0.2.1""#),
        "2024-03-05 10:00:01 10.0.0.5 GET /a - 443 - 10.0.0.2 - - 200 0 0 26 192.0.2.1:5000,+10.0.0.1"
            .to_owned(),
        "#Fields: date time cs-uri-stem c-ip cs(X-Forwarded-For)\n2024-03-05 10:00:01 /a 10.0.0.2 192.0.2.1"
            .to_owned(),
    ] {
        assert!(is_same_client(&record), "{record}");
    }
    let upstreams = [r#""10.0.1.1:80""#, r#""10.0.1.2:80""#, r#""-""#].map(|tail| logged("10.0.0.2", tail));
    assert_eq!(ranking(&upstreams.concat(), &["--visitor-field", "client"])["visitors"], 1);
}

#[test]
fn a_referrer_needs_no_scheme() {
    let logged = |headers: &str| log_line("GET /a", 200, "-").replace(r#""-" "-""#, headers);
    let haproxy = r#"192.0.2.1:1 [05/Mar/2024:10:00:01.000] www app/1 0/0/0/1/1 200 1 - - ---- 1/1/0/0/0 0/0 {from.example/b|Odd/1} "GET /a HTTP/1.1""#;
    for (record, referrer) in [
        (logged(r#""From.Example:8080" "Odd/1""#), "from.example"),
        (logged(r#""//from.example/b" "-""#), "from.example"),
        (logged(r#""shop.example" "-" "Mozilla/5.0""#), "(direct)"),
        (logged(r#""shop.example" "https://from.example/" "Mozilla/5.0""#), "from.example"),
        (haproxy.to_owned(), "from.example"),
        (timed(r#""url":"/a","ref":"from.example\/b?u=https://c""#), "from.example"),
        (timed(r#""url":"/a","ref":"main""#), "(direct)"),
    ] {
        assert_eq!(
            replay(&record, &["--group-by", "@referrer"]).pages(),
            [format!("{referrer}|/a")],
            "{record}"
        );
    }
}

#[test]
fn a_path_leads_into_json_that_is_held_as_text() {
    let properties = json!({"$current_url": "/é\"", "geo": {"country": "DE"}}).to_string();
    let event = json!({"event": "$pageview", "ts": 1_709_632_801, "properties": properties});
    let cell = properties.replace('"', "\"\"");
    let earlier = timed(r#""properties":"""#);
    for (input, field) in [
        (event.to_string(), "properties.geo.country"),
        (json!({"uuid": "u", "data": event.to_string()}).to_string(), "properties.geo.country"),
        (format!("event,ts,properties\n$pageview,1709632801,\"{cell}\""), "properties.geo.country"),
        (format!("ts\turl\tmore\n1709632801\t/é\"\t[{properties}]"), "more[0].geo.country"),
        (earlier + &timed(&format!(r#""properties":{}"#, json!(properties))), "properties.geo.country"),
        (timed(&format!(r#""payload":{}"#, json!(r#"{"url":"/é\"","country":"DE"}"#))), "payload.country"),
    ] {
        assert_eq!(replay(&input, &["--pages-only", "--group-by", field]).pages(), ["DE|/é\""], "{input}");
    }
    let flags = ["--url-field", "row.at", "--time-field", "row.when"];
    assert_eq!(replay("id\trow\n1\t{\"at\":\"/a\",\"when\":1709632801}", &flags).views(), ["10:00:01 /a"]);
}

#[test]
fn json_is_read_three_strings_deep() {
    for (depth, group) in [(3, "DE"), (4, "")] {
        let geo = (1..depth).fold(json!({"country": "DE"}), |inner, _| json!([inner.to_string()]));
        let input = timed(&format!(r#""url":"/a","geo":{}"#, json!(geo.to_string())));
        assert_eq!(replay(input, &["--group-by", "geo.country"]).pages(), [format!("{group}|/a")]);
    }
}

#[test]
fn a_path_leads_through_a_list() {
    for (members, group) in [
        (r#""geo":{"country":[null,"DE"]}"#, "DE"),
        (r#""geo":[{"country":"DE"}]"#, "DE"),
        (r#""geo":[{"country":"DE"},{"country":"DE"}]"#, "DE"),
        (r#""geo":{"country":[]}"#, ""),
        (
            r#""attributes":[{"key":"geo.country","value":{"arrayValue":{"values":[{"stringValue":"DE"}]}}}]"#,
            "DE",
        ),
    ] {
        let found =
            replay(timed(&format!(r#""url":"/a",{members}"#)).repeat(2), &["--group-by", "geo.country"]);
        assert_eq!(found.pages(), vec![format!("{group}|/a"); 2], "{members}");
    }
}

#[test]
fn a_spreadsheets_numbers_are_summed_unless_they_are_ambiguous() {
    for (separator, cell, sum) in [
        (";", "27,5", 27.5),
        (";", "1,234", 1.234),
        (";", "1.234,5", 1234.5),
        (";", "1\u{a0}234,5", 1234.5),
        (";", "27.5", 27.5),
        ("\t", "0,125", 0.125),
        (",", "\"1,234.5\"", 1234.5),
        (",", "\"1,234,567\"", 1_234_567.0),
        (",", "\"1,500\"", 0.0),
        (";", "1.500", 1.5),
        (";", "1E+03", 1000.0),
        (";", "1,2,3", 0.0),
    ] {
        let input = format!("ts{separator}url{separator}n\n1709632801{separator}/a{separator}{cell}");
        let found = replay(input, &["--sum-field", "n"]);
        assert_eq!(found.of_type("ranking").next().unwrap()["sum"], sum, "{cell}");
        assert_eq!(found.summary.contains("added 0"), sum == 0.0, "{cell}");
        assert_eq!(found.summary.contains("separators of thousands"), cell.contains("500"), "{cell}");
    }
}

#[test]
fn a_snowplow_row_may_end_in_its_contexts() {
    let mut row = [""; 131];
    (row[3], row[35], row[52]) = ("2024-03-05 10:00:01", "/a", r#"{"data":[{"data":{"desk":"sport"}}]}"#);
    assert_eq!(replay(row.join("\t"), &["--group-by", "contexts.data.data.desk"]).pages(), ["sport|/a"]);
}
