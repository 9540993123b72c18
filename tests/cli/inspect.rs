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

#[test]
fn it_foresees_the_rankings_that_lateness_costs() {
    let input = hotpages("generate --count 2000 --rate 10 --late-share 3% --late-by 4m").exits(0).stdout;
    let rankings = |lateness| {
        let flags = format!("replay - --window 1m --updates off --output json --top 1 --lateness {lateness}");
        hotpages(&flags).input(&input).exits(0).stdout.matches("\"ranking\"").count() as f64
    };
    let report = hotpages("inspect - --window 1m").input(&input).exits(0);
    report.prints(&["--lateness 5m\nCorrections then make about", "--rankings latest"]);
    let row = report.stdout.lines().find(|row| row.ends_with("x  recommended")).unwrap();
    let foreseen: f64 = row.split_whitespace().nth(6).unwrap().trim_end_matches('x').parse().unwrap();
    assert!((foreseen / (rankings("5m") / rankings("0s")) - 1.0).abs() < 0.1, "{foreseen}");
}

#[test]
fn it_ends_with_a_configuration_that_keeps_sites_apart() {
    let input = hotpages("generate --count 500 --sites 12").exits(0).stdout;
    let inspect = |flags| hotpages(&format!("inspect - {flags}")).input(&input).exits(0);
    inspect("--group-by site").never_shows("warning");
    let report = inspect("--top 3");
    report.prints(&["warning: the views are of 12 sites", "--group-by site"]);
    let yaml = &report.stdout[report.stdout.find("# A configuration").unwrap()..];
    let replayed = hotpages("replay - --config c.yaml --output json --updates off").file("c.yaml", yaml);
    let top = replayed.input(&input).exits(0).json().pop().unwrap()["top"].take();
    assert!(top[2]["url"].as_str().unwrap().starts_with("https://site") && top[3].is_null(), "{top}");
}

#[test]
fn it_measures_each_list() {
    let yaml = "lateness: 0s\nlists: {hour: {window: 1h, slide: 1m}, b: {window: 10s, where: '@page=/b'}}";
    let input = views(&[(0, "/b"), (40, "/a"), (1, "/b")]);
    hotpages("inspect - --config c.yaml").file("c.yaml", yaml).input(input).exits(0).prints(&[
        "3 100.00% 0.00% 0.00% hour",
        "2 50.00% 0.00% 50.00% b",
        "Choices, for list b",
        "\n hour: {window: 1h, slide: 1m}",
    ]);
}

#[test]
fn it_counts_the_copies_that_an_events_id_shows() {
    // Every tenth event is delivered twice.
    let events = |members: &dyn Fn(u32) -> String| -> String {
        let line = |n| format!("{{\"ts\":{},\"url\":\"/{}\",{}}}\n", 1_709_632_801 + n, n % 7, members(n));
        (0..100).map(|n| line(n).repeat(if n % 10 == 0 { 2 } else { 1 })).collect()
    };
    let inspect = |flags: &str, input: &str| hotpages(&format!("inspect - {flags}")).input(input).exits(0);
    let own = events(&|n| format!(r#""event_id":{},"requestId":"r{n}""#, n % 7));
    inspect("", &own).prints(&["Copies: 10 of 110 events", "with --dedupe-field requestid they count once"]);
    inspect("--dedupe-field requestId", &own).prints(&["event ID requestId", "10 of 110", "and count once"]);
    inspect("", &format!("[{}]", own.trim().replace('\n', ","))).prints(&["Copies: 10 of 110 events"]);
    inspect("--dedupe-field nothing", &own).prints(&["no event has --dedupe-field nothing"]);
    let tracked = events(&|n| format!(r#""type":"page","anonymousId":"a","messageId":"m{n}""#));
    inspect("", &tracked).prints(&["event ID messageId", "10 of 110", "--dedupe-field off"]);
    // A concert's ID stays with its page, and a visitor's does not.
    inspect("", &events(&|n| format!(r#""event_id":{},"id":{}"#, n % 7, n / 2))).never_shows("Copies");
}

#[test]
fn it_names_fields_as_the_record_spells_them() {
    let json = r#"{"a":[{"b":1}],"Page":{"x":{"y":1},"URL":"/"},"eventTime":1709632801}"#;
    hotpages("inspect -").input(json).exits(0).prints(&["JSON\n url Page.URL\n time eventTime\n\n"]);
}
