//! `replay`'s output for people.

use crate::program::hotpages;
use crate::{TUMBLING, views};

#[test]
fn rankings_are_tables_and_the_rest_is_marked() {
    let input =
        views(&[(0, "/a"), (1, "/a"), (2, "/b"), (11, "/c"), (3, "/b"), (16, "/c"), (4, "/b")]) + "{}\n";
    let expected = "\
2024-01-01 00:00:00 to 00:00:10 UTC  3 views, 2 pages
   #  views  page
   1      2  /a
   2      1  /b

correction /b now has 2 views in the window ending 2024-01-01 00:00:10
2024-01-01 00:00:00 to 00:00:10 UTC  corrected (revision 1)  4 views, 2 pages
   #  views  page
   1      2  /a
   2      2  /b

late       line 7: /b at 2024-01-01 00:00:04, when the watermark was at 2024-01-01 00:00:16
rejected   line 8: malformed, no field \"url\": {}
2024-01-01 00:00:10 to 00:00:20 UTC  2 views, 1 page
   #  views  page
   1      2  /c

";
    assert_eq!(
        hotpages(&format!("replay - {TUMBLING} --lateness 5s")).input(input).exits(0).stdout,
        expected
    );
}

#[test]
fn a_view_that_corrects_many_windows_gets_one_line() {
    let replayed = hotpages("replay - --delay 0s").input(views(&[(20, "/a"), (1, "/b")])).exits(0);
    let corrections: Vec<_> = replayed.stdout.lines().filter(|line| line.starts_with("correction")).collect();
    assert_eq!(
        corrections,
        ["correction /b now has 1 view in the window ending 2024-01-01 00:00:20 (and 3 earlier windows)"]
    );
}

#[test]
fn groups_visitors_growth_and_local_days_are_shown() {
    let view = |day| {
        format!("{{\"timestamp\":\"2024-03-{day}T12:00:00Z\",\"url\":\"/a\",\"shop\":\"x\",\"user\":1}}\n")
    };
    let flags =
        "--window day --time-zone Europe/Berlin --group-by shop --visitor-field user --rank-by growth";
    hotpages(&format!("replay - {flags} --rankings final"))
        .input(view(30) + &view(31).repeat(3))
        .exits(0)
        .prints(&[
            "2024-03-31 00:00:00 to 2024-04-01 00:00:00 CEST [x] final 3 views, 1 page, 1 visitor\n",
            "# views visitors before score page\n 1 3 1 1 +1.0 /a\n",
        ]);
}

#[test]
fn no_control_character_is_written_raw() {
    let text = "\u{1b}[2J\u{7}\u{9b}\r\u{202e}";
    let view = |seconds: i64| {
        serde_json::json!({"timestamp": 1_704_067_200 + seconds, "url": format!("/{text}"), "shop": text})
            .to_string()
    };
    let input = [view(0), view(11), view(1), view(99), view(2), format!("x{text}x")].join("\n");
    for command in ["replay", "inspect"] {
        let finished = hotpages(&format!("{command} - --window 10s --group-by shop")).input(&input).exits(0);
        finished.prints(&["/\\u{1b}[2J\\u{7}\\u{9b}\\r\\u{202e}"]);
        for character in text.chars().filter(|character| !character.is_ascii_graphic()) {
            finished.never_shows(&character.to_string());
        }
    }
    hotpages("replay -").input(format!("x{text}x")).exits(1).never_shows("\u{1b}");
    hotpages("validate --config c.yaml").file("c.yaml", "\"\\e[2J\": 1").exits(2).never_shows("\u{1b}");
}
