//! Settings for what detection cannot know.

use crate::replay::{log_line, replay};

#[test]
fn chosen_fields_replace_the_usual_ones() {
    let flags = ["--url-field", "page.地址", "--time-field", ".at.0"];
    let input = r#"{"url":"/usual","timestamp":1,"page":{"地址":"/nested"},"at":{"0":1709632801}}
{"page.地址":42,"at.0":"2024-03-05T10:00:02Z"}
{"url":"/usual","at.0":1709632801}
{"page.地址":"/a","timestamp":1709632801,"date":1709632801}"#;
    let found = replay(input, &flags);
    assert_eq!(found.views(), ["10:00:01 /nested", "10:00:02 42"]);
    assert_eq!(found.rejected(), ["3 malformed: no field \"page.地址\"", "4 malformed: no field \"at.0\""]);
}

#[test]
fn a_shippers_time_can_be_chosen() {
    let input =
        serde_json::json!({"@timestamp": "2024-03-05T10:07:00Z", "message": log_line("GET /", 200, "-")});
    assert_eq!(replay(input.to_string(), &["--time-field", "@timestamp"]).views(), ["10:07:00 /"]);
}

#[test]
fn a_header_with_unusual_names() {
    let flags = ["--url-field", "Seite", "--time-field", "Zeit", "--input-time-zone", "Europe/Berlin"];
    let found = replay("Zeit;Seite\n05.03.2024 11:00:01;/a\n", &flags);
    assert_eq!(found.views(), ["10:00:01 /a"]);
    assert!(!found.summary.contains("UTC"), "{}", found.summary);
}

#[test]
fn a_time_without_a_zone_is_utc_and_the_summary_says_so_once() {
    let found = replay("time,url\n2024-03-05 10:00:01,/a\n2024-03-05 10:00:02,/b\n", &[]);
    assert_eq!(found.views(), ["10:00:01 /a", "10:00:02 /b"]);
    assert_eq!(found.summary.lines().filter(|line| line.contains("UTC")).count(), 1, "{}", found.summary);
}

#[test]
fn an_ambiguous_date_needs_a_format() {
    let input = "time,url\n03/04/2024 10:00:01,/a\n";
    let found = replay(input, &[]);
    assert_eq!(found.status, Some(1));
    found.assert_says(&["ambiguous", "--time-format", "03/04/2024"]);
    let found = replay(input, &["--time-format", "%m/%d/%Y %T"]);
    assert_eq!(found.results[0]["window_start"], "2024-03-04T10:00:01.000Z");
}

#[test]
fn columns_name_rows_without_a_header() {
    let found = replay("1709632801,x,/a\n1709632802\t\t/b\n1709632803,/c\n", &["--columns", "ts,,url"]);
    assert_eq!(found.views(), ["10:00:01 /a", "10:00:02 /b"]);
    assert_eq!(found.rejected().len(), 1);
}

#[test]
fn an_nginx_log_format_may_be_the_whole_directive() {
    let directive = r#"log_format pipes escape=json '$msec|$cookie_id|'
                           "\"$host$uri$is_args$args\"";"#;
    let input = "1709632801.000|c1|\"a.example/\\\"b\\\"?c\"\nsomething else\n";
    let found = replay(input, &["--nginx-log-format", directive, "--group-by", "cookie_id"]);
    assert_eq!(found.views(), ["10:00:01 c1|/\"b\"?c"]);
    assert_eq!(found.rejected(), ["2 malformed: does not fit --nginx-log-format"]);
}

#[test]
fn groups_come_from_any_format() {
    let line = log_line("GET /a", 404, "-");
    let wrapped = serde_json::json!({"kubernetes": {"namespace": "shop"}, "log": line}).to_string();
    for (input, field, group) in [
        (line.as_str(), "status", "404"),
        (&line, "remote_addr", "192.0.2.1"),
        (&line, "country", ""),
        (&wrapped, "kubernetes.namespace", "shop"),
        ("ts,url,Country\n1709632801,/a,\"D\"\"E\"", "country", "D\"E"),
        (r#"{"ts":1709632801,"url":"/a","geo":{"eu":true}}"#, "geo.eu", "true"),
        (r#"{"ts":1709632801,"url":"/a","host":"[2001:DB8::1]:80"}"#, "site", "2001:db8::1"),
    ] {
        assert_eq!(replay(input, &["--group-by", field]).pages(), [format!("{group}|/a")], "{field}");
    }
}

#[test]
fn a_visitor_is_a_value_however_it_is_spelled() {
    let input = ["7", "\"7\"", "\"\\u0037\"", "8", "null", "\"\""]
        .map(|id| format!("{{\"ts\":1709632801,\"url\":\"/\",\"user\":{{\"id\":{id}}}}}\n"));
    let found = replay(input.concat(), &["--visitor-field", "user.id"]);
    let ranking = found.of_type("ranking").next().unwrap();
    assert_eq!((&ranking["views"], &ranking["visitors"]), (&6.into(), &2.into()));
}

#[test]
fn wrong_settings_are_all_reported() {
    let wrong = [
        ["--format", "xml"],
        ["--time-format", "%H:%M"],
        ["--input-time-zone", "Mars"],
        ["--max-skew", "5"],
        ["--url-field", ""],
        ["--nginx-log-format", "no variables"],
        ["--max-record-bytes", "67108865"],
        ["--max-url-bytes", "65537"],
        ["--statuses", "2x"],
        ["--methods", "GET,"],
        ["--bots", "yes"],
        ["--include", "~("],
        ["--exclude", "^/admin"],
        ["--collapse", "/users"],
    ];
    let found = replay("", wrong.as_flattened());
    assert_eq!(found.status, Some(2));
    found.assert_says(&wrong.map(|[flag, _]| flag));
    replay("", &["--nginx-log-format", "$remote_addr $status"]).assert_says(&["no URL", "no time"]);
}
