//! `replay --output csv`.

use serde_json::json;

use crate::program::{Finished, hotpages};
use crate::{TUMBLING, views};

const WINDOW: &str = r#""2024-01-01T00:00:00.000Z","2024-01-01T00:00:10.000Z""#;

fn replay(flags: &str, config: &str, input: &str) -> Finished {
    let command = format!("replay - {TUMBLING} --output csv --config config.yaml {flags}");
    hotpages(&command).file("config.yaml", config).input(input).exits(0)
}

/// With `WINDOW` for the first window's columns.
fn table(lines: &[&str]) -> String {
    lines.iter().fold("\u{feff}".to_owned(), |table, line| table + &line.replace("WINDOW", WINDOW) + "\r\n")
}

#[test]
fn any_title_stays_one_cell_of_text() {
    let titles = [
        ("=1+1", r#""'=1+1""#),
        ("@SUM(A1)", r#""'@SUM(A1)""#),
        ("-5 degrees", r#""'-5 degrees""#),
        ("+cmd", r#""'+cmd""#),
        ("Köln, \"東京\"\n🔥", "\"Köln, \"\"東京\"\"\n🔥\""),
        ("a\x1b[2J", r#""a\u{1b}[2J""#),
    ];
    for (title, cell) in titles {
        let view = json!({"timestamp": 1_704_067_200_000_i64, "url": "/a", "t": title});
        let printed = replay("--label title=t", "{}", &format!("{view}\n")).stdout;
        let header = "window_start,window_end,rank,url,views,status,revision,incomplete,title";
        assert_eq!(printed, table(&[header, &format!(r#"WINDOW,1,"/a",1,"on_time",0,false,{cell}"#)]));
    }
}

#[test]
fn a_sum_has_more_digits_than_a_float() {
    let view = |n: f64| format!("{}\n", json!({"timestamp": 1_704_067_200_000_i64, "url": "/a", "n": n}));
    replay("--sum-field n", "{}", &(view(1e12).repeat(1000) + &view(0.001)))
        .prints(&[",1000000000000000.001,"]);
}

#[test]
fn lists_share_one_table_with_the_columns_of_each() {
    let lists = "lists: {a: {sum-field: n, label: [status=s], rankings: final}, b: {key: s, group-by: s, label: [status=s]}}";
    let view = json!({"timestamp": 1_704_067_200_000_i64, "url": "/a", "n": 1.25, "s": "x"});
    let printed = replay("", lists, &format!("{view}\n")).stdout;
    let expected = [
        "list,group,window_start,window_end,rank,url,key,views,sum,status,revision,incomplete,\"labels.status\"",
        r#""a",,WINDOW,1,"/a",,1,1.25,"final",0,false,"x""#,
        r#""b","x",WINDOW,1,,"x",1,,"on_time",0,false,"x""#,
    ];
    assert_eq!(printed, table(&expected));
}

#[test]
fn final_updates_give_every_page_once_and_other_records_stay_out_of_the_table() {
    let input = views(&[(0, "/a"), (1, "/b"), (2, "/b"), (11, "/c"), (3, "/late")]) + "nonsense\n";
    let finished = replay("--updates final --top 1", "{}", &input);
    let expected = [
        "window_start,window_end,url,views,status",
        r#"WINDOW,"/a",1,"final""#,
        r#"WINDOW,"/b",2,"final""#,
        r#""2024-01-01T00:00:10.000Z","2024-01-01T00:00:20.000Z","/c",1,"final""#,
    ];
    assert_eq!(finished.stdout, table(&expected));
    finished.says(&["/late", "nonsense"]);
}
