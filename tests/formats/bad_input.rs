//! Records that cannot be read.

use crate::replay::{json_lines, replay};

#[test]
fn each_cause_is_named_and_the_rest_still_counts() {
    let bad = [
        (r#"{"timestamp":1}"#, "no field \"url\""),
        (r#"{"timestamp":1,"url":7}"#, "no field \"url\""),
        (r#"{"url":"/"}"#, "no field \"timestamp\""),
        (r#"{"timestamp":1,"url":"/",}"#, "invalid JSON"),
        (r#"{"timestamp":1,"url":"/\ud800"}"#, "surrogate"),
        (r#"{"timestamp":"soon","url":"/"}"#, "--time-format"),
        (r#"{"timestamp":-1,"url":"/"}"#, "before 1970"),
        (r#"{"timestamp":1e300,"url":"/"}"#, "after 9999"),
        (r#"[{"timestamp":1,"url":"/"},{"timestamp":1,"url":"/"}"#, "invalid JSON"),
        (r#"{"timestamp":"2024-03-05","url":"/"}"#, "lacks its year, its date or its time of day"),
        (r#"{"date":20240305,"url":"/"}"#, "lacks its year"),
        (r#"{"date":"2024-03-05","time":100001,"url":"/"}"#, "lacks its year"),
        (r#"{"timestamp":"Mar  5 10:00:01","url":"/"}"#, "lacks its year"),
        (
            r#"{"@timestamp":1,"@version":"1","host":"web1","path":"/srv/out","message":"up"}"#,
            "no field \"url\"",
        ),
        (
            r#"{"ts":1709632801,"event":"Order","properties":{"products":[{"url":"/shoe"}]}}"#,
            "no field \"url\"",
        ),
        (
            r#"2024/03/05 10:00:01 [error] 7#0: *1 open() failed, request: "GET /x HTTP/1.1", host: "a""#,
            "error log",
        ),
        (
            "[Tue Mar 05 10:00:01.1 2024] [core:error] [pid 7] Invalid URI in request GET /x HTTP/1.1",
            "error log",
        ),
        (
            r#"{"ts":1709632801,"request":"/x","message":"2024/03/05 10:00:01 [crit] 7#0: no /x"}"#,
            "error log",
        ),
        (r#"[05/Mar/2024:10:00:01 +0000] - 200 200 - GET https a.example "/x" [Client 192.0.2.1]"#, "layout"),
        (r#"192.0.2.1 - - [05/Mar/2024:10:00:01 +0000] 404 "GET /x HTTP/1.1" 200"#, "layout"),
        (r#"192.0.2.1 404 [05/Mar/2024:10:00:01 +0000] "GET /x HTTP/1.1" 200 "-""#, "layout"),
        (r#"192.0.2.1 - - [05/Mar/2024:10:00:01 +0000] "GET /x HTTP/1.1 200 0" - Mozilla"#, "layout"),
        (r#"2024/03/05 10:00:01 [error] 7#0: *1 upstream said {"url":"/x"}"#, "error log"),
        (r#"{"@timestamp":1709632801,"path":"/opt/logs/out","message":"up"}"#, "no field \"url\""),
        (r#"2024-03-05 10:00:01,123 DEBUG https://api.example:443 "GET /x HTTP/1.1" 200 12"#, "layout"),
        (r#"2024-03-05T10:00:01Z ERROR upstream failed for "GET /x HTTP/1.1" 502 0"#, "layout"),
        (r#"192.0.2.1 - - [05/Mar/2024:10:00:01 +0000] "GET https a.example /x" 200 1"#, "layout"),
        ("2024-03-05 10:00:01 WARN retrying GET /x", "layout"),
        ("2024-03-05 10:00:01 GET /x failed after 3 tries", "layout"),
        (
            "2024-03-05 10:00:01 W3SVC1 GET /x - 192.0.2.1 HTTP/1.1 Mozilla/5.0 - a.example 404 0 0 15",
            "layout",
        ),
        (r#"{"timestamp":1,"path":"/var/log/error.log","message":"disk full"}"#, "no field \"url\""),
        (
            r#"192.0.2.1 - - [05/Mar/2024:10:00:01 +0000] "-" 408 0 "-" "GET /forged""#,
            "without an HTTP request",
        ),
        (r#"192.0.2.1 - - [32/Mar/2024:10:00:01 +0000] "GET / HTTP/1.1" 200 0"#, "time is not valid"),
        (r#"2024-03-05T10:07:00Z web1 nginx: 192.0.2.1 - - [oops] "GET / HTTP/1.1" 200 0"#, "layout"),
        ("\0\u{1}\u{2}", "not JSON"),
    ];
    let good = json_lines(&["/good"]);
    let found = replay(good.clone() + &bad.map(|(line, _)| format!("{line}\n")).concat() + &good, &[]);
    assert_eq!((found.status, found.pages()), (Some(0), vec!["/good".to_owned(); 2]));
    assert_eq!(found.rejected().len(), bad.len());
    for ((line, (record, cause)), rejected) in (2..).zip(bad).zip(found.rejected()) {
        assert!(
            rejected.starts_with(&format!("{line} malformed")) && rejected.contains(cause),
            "{record}: {rejected}"
        );
    }
}

#[test]
fn a_bad_first_line_is_rejected_and_not_taken_for_a_title() {
    for first in ["garbage", "#garbage", "{", "{\"a\":1,", "{\"a\":{", "[[["] {
        let found = replay(format!("{first}\n{}", json_lines(&["/a", "/b"])), &[]);
        assert_eq!((found.pages().len(), found.rejected().len()), (2, 1), "{first}");
    }
}

#[test]
fn a_row_whose_cells_have_shifted_is_rejected() {
    let found = replay("ts,url\n1709632801,/a,b\n1709632801,/c\nTotal,2\n", &[]);
    assert_eq!(found.pages(), ["/c"]);
    assert_eq!(found.rejected()[0], "2 malformed: the row has more cells than the header");
}

#[test]
fn when_nothing_parses_a_flag_is_suggested() {
    for (input, flag) in [
        ("{\"ts\":1709632801,\"message\":\"2024-03-05|/a|200\"}\n", "--nginx-log-format"),
        ("2024-03-05|/a|200\n", "--nginx-log-format"),
        ("Wann,Seite\n1709632801,/a\n", "--url-field"),
        ("{\"ts\":1709632801,\"seite\":\"/a\"}\n", "--url-field"),
        ("{\"wann\":1709632801,\"url\":\"/a\"}\n", "--time-field"),
    ] {
        let found = replay(input, &[]);
        assert_eq!(found.status, Some(1));
        found.assert_says(&[input.lines().next().unwrap(), "Tried", flag]);
    }
}

#[test]
fn no_flag_is_suggested_that_cannot_help() {
    for input in [
        "2024/03/05 10:00:01 [error] 7#0: *1 no file, request: \"GET /x HTTP/1.1\"\n",
        "192.0.2.1 - - [05/Mar/2024:10:00:01 +0000] \"-\" 408 0\n",
        "date,url\n2024-03-05,/a\n",
        "time,url\n45356.4167,/a\n",
        "time,url\n1709632801,/a,b\n",
    ] {
        let found = replay(input, &[]);
        assert_eq!(found.status, Some(1));
        for flag in ["--time-format", "--nginx-log-format", "--url-field", "--columns"] {
            assert!(!found.summary.contains(flag), "{flag} for {input}");
        }
    }
}
