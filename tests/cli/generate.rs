//! `generate` to standard output.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::time::SystemTime;

use crate::program::hotpages;

const START: i64 = 1_735_689_600_000;

fn generate(flags: &str) -> String {
    hotpages(&format!("generate {flags}")).exits(0).stdout
}

/// The last ranking of everything that `generate` writes.
fn ranking(traffic: &str, settings: &str) -> serde_json::Value {
    let flags = format!("replay - --window month --updates off --output json {settings}");
    hotpages(&flags).input(generate(&format!("--start 2025-01-15 {traffic}"))).exits(0).json().pop().unwrap()
}

#[test]
fn the_seed_decides_the_views() {
    assert!(generate("--count 900").starts_with(&generate("--count 500")));
    assert_ne!(generate("--count 5 --seed 2"), generate("--count 5"));
}

#[test]
fn views_keep_the_rate_and_the_disorder_asked_for() {
    let delays = |flags: &str| -> Vec<i64> {
        let views = hotpages(&format!("generate --count 10000 --rate 50 {flags}")).exits(0).json();
        (0..)
            .zip(views)
            .map(|(index, view)| START + index * 20 - view["timestamp"].as_i64().unwrap())
            .collect()
    };
    assert!(delays("--jitter 0s --late-share 0").iter().all(|&delay| delay == 0));
    let delays = delays("--jitter 100ms --late-share 10% --late-by 1m");
    assert!(delays.iter().all(|delay| (0..=60_000).contains(delay)));
    assert!((900..1100).contains(&delays.iter().filter(|&&delay| delay > 100).count()));
}

#[test]
fn both_styles_tell_of_the_same_pages_sites_and_visitors() {
    let traffic = "--count 5000 --pages 30 --sites 3 --visitors 40";
    let json = ranking(traffic, "--group-by site --visitor-field visitor");
    assert_eq!(
        json,
        ranking(&format!("{traffic} --style combined"), "--group-by site --visitor-field client")
    );
    assert_eq!((json["pages"].as_u64(), json["visitors"].as_u64()), (Some(30), Some(40)));
    assert!(json["group"].as_str().unwrap().starts_with("site"));
}

#[test]
fn popularity_follows_zipf() {
    let top = ranking("--count 20000 --drift 0s", "")["top"].clone();
    let ratio = top[0]["views"].as_f64().unwrap() / top[3]["views"].as_f64().unwrap();
    assert!((3.5..4.5).contains(&ratio), "{top}");
}

#[test]
fn the_lead_changes_hands_only_with_drift() {
    let leaders = |drift| {
        let input = generate(&format!("--count 10000 --late-share 0 --jitter 0s --drift {drift}"));
        let rankings =
            hotpages("replay - --window 10s --updates off --output json").input(input).exits(0).json();
        rankings.iter().map(|ranking| ranking["top"][0]["url"].to_string()).collect::<BTreeSet<_>>().len()
    };
    assert_eq!(leaders("0s"), 1);
    assert!(leaders("20s") >= 4);
}

#[test]
fn live_views_never_run_ahead_of_the_clock_and_stop_at_a_closed_pipe() {
    let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as u64;
    let (started, mut program) = (now(), hotpages("generate --live --rate 20 --jitter 0s --late-share 0"));
    let mut child = program.spawn();
    for line in BufReader::new(child.stdout.take().unwrap()).lines().take(10) {
        let view: serde_json::Value = serde_json::from_str(&line.unwrap()).unwrap();
        assert!((started..=now()).contains(&view["timestamp"].as_u64().unwrap()));
    }
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn wrong_traffic_settings_are_all_reported() {
    hotpages("generate --rate 0 --late-share 2 --start soon --zipf nan --style xml").exits(2).says(&[
        "--rate:",
        "--late-share:",
        "--start:",
        "--zipf:",
        "--style:",
    ]);
}

#[test]
fn each_page_gets_the_share_that_its_weight_gives_it() {
    for (exponent, shares) in [(1, [0.48, 0.24, 0.16, 0.12]), (0, [0.25; 4])] {
        let top = ranking(&format!("--count 20000 --drift 0s --pages 4 --zipf {exponent}"), "")["top"].take();
        for (rank, share) in shares.into_iter().enumerate() {
            assert!((top[rank]["views"].as_f64().unwrap() / 20_000.0 - share).abs() < 0.01, "{top}");
        }
    }
}
