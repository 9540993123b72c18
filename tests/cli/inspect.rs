//! `inspect`

use crate::program::hotpages;
use crate::views;

#[test]
fn it_shows_the_format_the_rate_and_the_disorder() {
    // Of 100 views a second apart, the last is 30 s behind the one before it.
    let times: Vec<_> = (0..99).chain([68]).map(|second| (second, "/a")).collect();
    hotpages("inspect -").input(views(&times)).exits(0).prints(&[
        "Format: JSON\n url url\n time timestamp\n",
        "2024-01-01T00:00:00.000Z /a (line 1)",
        "1.02 views a second",
        "in order 99.00%",
        "to 1m 1.00%",
        "p50 p90 p99 p99.9 max\n 0 100 0s 0s 0s 30s 30s\n",
        "Recommended: --delay 0s --lateness 1m\n",
    ]);
}

#[test]
fn its_shares_are_those_that_replay_reports() {
    let input =
        hotpages("generate --count 3000 --rate 10 --jitter 3s --late-share 10% --late-by 2m").exits(0).stdout;
    let report = hotpages("inspect - --window 20s --delay 700ms --lateness 3s").input(&input).exits(0).stdout;
    let table = report.lines().skip_while(|line| !line.contains("lateness")).skip(1);
    let rows: Vec<Vec<_>> = table
        .map(|row| row.split_whitespace().collect())
        .take_while(|row: &Vec<_>| !row.is_empty())
        .collect();
    assert!(rows.len() > 5 && rows.iter().any(|row| row[..2] == ["700ms", "3s"]), "{report}");
    for row in rows {
        let flags = format!(
            "replay - --window 20s --delay {} --lateness {} --rankings final --updates off",
            row[0], row[1]
        );
        let summary = hotpages(&flags).input(&input).exits(0).stderr;
        let shares: Vec<_> =
            summary.lines().skip(1).take(3).filter_map(|line| line.split(' ').next_back()).collect();
        assert_eq!(shares, row[2..5], "{flags}");
    }
}

#[test]
fn its_advice_follows_the_disorder() {
    for (traffic, advice) in [
        ("--jitter 0s --late-share 0", "--delay 0s --lateness 10s"),
        ("--jitter 500ms --late-by 1m", "--delay 1s --lateness 1m"),
        ("--jitter 8s --late-by 4m", "--delay 10s --lateness 5m"),
        ("--jitter 0s --late-by 30d", "Even so"),
    ] {
        let input = hotpages(&format!("generate --count 5000 --late-share 3% {traffic}")).exits(0).stdout;
        hotpages("inspect -").input(input).exits(0).prints(&[advice]);
    }
}

#[test]
fn without_views_it_says_so() {
    hotpages("inspect - --exclude /*").input(views(&[(0, "/a")])).exits(0).prints(&["exclude 1", "no views"]);
}
