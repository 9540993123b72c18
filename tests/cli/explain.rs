//! `explain`

use crate::program::hotpages;
use crate::{TUMBLING, views};

#[test]
fn it_names_the_rule_that_drops_a_page() {
    let input = views(&[(0, "/a"), (1, "/digital/all-about-node.js"), (2, "/digital/all-about-node.js?x=1")]);
    hotpages("explain /digital/all-about-node.js - --pages-only").input(&input).exits(0).prints(&[
        "is in 2 of 3 records",
        "2 dropped by the rule static_file",
        "--static-files keep",
        "first at line 2",
    ]);
    hotpages("explain /nowhere -").input(&input).exits(0).prints(&["is in none of 3 records"]);
    hotpages("explain /a -")
        .input("nonsense\n")
        .exits(1)
        .says(&["no record of standard input could be read"]);
}

#[test]
fn it_follows_spellings_lateness_and_rank() {
    let early = [(0, "/a"), (11, "/b"), (12, "/b"), (12, "/b"), (13, "/a?utm=1"), (14, "/a"), (15, "/A/")];
    let input =
        views(&early) + &views(&[(3, "/a"), (16, "/about")]) + "{\"url\":\"/a\",\"timestamp\":\"soon\"}\n";
    let explain =
        |flags| hotpages(&format!("explain /a - {TUMBLING} --query drop {flags}")).input(&input).exits(0);
    explain("--top 1").prints(&[
        "/a is in 6 of 10 records",
        "1 rejected: the time is not valid",
        "1 rewritten by the rule query\n first at line 5",
        "4 views counted, 1 late.",
        "first at line 8",
        "2024-01-01T00:00:10.000Z to 2024-01-01T00:00:20.000Z",
        "/a (4 records in all): 2 views, rank 2 of 4, which is below --top 1\n",
        "/A/ (1 record in all): 1 view, rank 3 of 4",
        "Each spelling ranks apart",
    ]);
    explain("--hide /a").prints(&["2 views, kept out of rankings by --hide"]);
}

#[test]
fn it_follows_each_list_through_several_files() {
    let record = |second: i64, host, url| {
        format!(
            "{{\"timestamp\":{},\"host\":\"{host}\",\"url\":\"{url}\",\"item\":7}}\n",
            1_704_067_200 + second
        )
    };
    let explain = |url| {
        hotpages(&format!("explain {url} new.json old.json {TUMBLING} --config c.yaml"))
            .file(
                "c.yaml",
                "lists: {sites: {group-by: site}, b: {where: site=b.example}, items: {key: item}}",
            )
            .file("old.json", record(1, "a.example", "/x") + &record(11, "b.example", "/x"))
            .file("new.json", record(12, "a.example", "/x") + &record(13, "a.example", "/y"))
            .exits(0)
    };
    explain("a.example/x")
        .prints(&[
            "is in 2 of 4",
            "List sites: 2 views counted",
            "/x [a.example] (2 records in all): 1 view, rank 1 of 2",
        ])
        .prints(&["List b: 0 views counted, 0 late.\n 2 dropped by the rule where"])
        .never_shows("List items");
    explain("7").prints(&["List items: 4 views counted", "3 views, rank 1 of 1"]);
}

#[test]
fn records_may_share_a_line() {
    let input =
        r#"[{"ts":1709632801,"url":"/b"},{"ts":1709632801,"url":"/a?x"},{"ts":1709632801,"url":"/a?y"}]"#;
    let report = hotpages("explain /a - --query drop").input(input).exits(0);
    report.prints(&["/a is in 2 of 3 records", "2 rewritten by the rule query"]);
}
