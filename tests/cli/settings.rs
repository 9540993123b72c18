//! Flags: what is taken, what is refused, and how that is said.

use crate::program::hotpages;
use crate::views;

#[test]
fn the_defaults_are_the_documented_ones() {
    hotpages("validate").exits(0).prints(&[
        "\nwindow: 10m\n",
        "\ndelay: 1s\n",
        "\nlateness: 1m\n",
        "\ntop: 10\n",
        "\nwatermark-step: 100ms\n",
        "\nupdates: all\n",
        "\nmax-future: 10m\n",
        "\nidle-after: 30s\n",
    ]);
}

#[test]
fn every_wrong_setting_is_reported_at_once() {
    let finished = hotpages("validate --slide 20m --top 0 --delay 5 --updates some --config c.yaml")
        .file("c.yaml", "latenes: 1m")
        .env("HOTPAGES_MAX_FUTURE", "soon")
        .exits(2);
    finished.says(&[
        "--slide: 20m is longer than --window 10m",
        "--top: \"0\" is not a whole number from 1 to 1000",
        "--delay: \"5\" has no unit",
        "--updates: \"some\" is not one of all, changed, corrections, final, off",
        "c.yaml: \"latenes\" is not a setting; did you mean \"lateness\"?",
        "--max-future (from HOTPAGES_MAX_FUTURE): \"soon\" is not a duration",
    ]);
    assert_eq!((finished.stderr.lines().count(), finished.stdout.as_str()), (6, ""));
}

#[test]
fn a_wrong_value_is_reported_once_and_hides_only_what_follows_from_it() {
    let flags = "--window dya --slide 20m --time-zone UTC --visitor-field | --rank-by visitors \
                 --where a --where b --schema-registry x --schema-registry-auth-file f --rankers 2";
    let finished = hotpages(&format!("validate {flags}")).exits(2);
    let places = finished.stderr.lines().map(|line| line.split(": ").nth(1).unwrap());
    let expected = ["--window", "--where", "--where", "--visitor-field", "--schema-registry", "--rankers"];
    assert_eq!(Vec::from_iter(places), expected);

    let lists = "{a: {window: 60, slide: 1h}, b: {window: 1m, slide: 1h}}";
    let finished = hotpages("validate").env("HOTPAGES_LISTS", lists).exits(2);
    finished.says(&["lists.a.window (from HOTPAGES_LISTS)", "lists.b.slide (from HOTPAGES_LISTS)"]);
    assert_eq!(finished.stderr.lines().count(), 2);
}

#[test]
fn local_time_east_of_utc_is_not_taken_for_utc() {
    let ahead = |minutes: i64| chrono::Utc::now().timestamp() + minutes * 60;
    let input =
        [9, 59].map(|minutes| format!("{{\"timestamp\":{},\"url\":\"/{minutes}\"}}\n", ahead(minutes)));
    let results = hotpages("replay - --output json --updates off").input(input.concat()).exits(0).json();
    let rejected = Vec::from_iter(results.iter().filter(|result| result["reason"] == "future"));
    assert_eq!(Vec::from_iter(rejected.iter().map(|result| &result["source"]["line"])), [2]);
}

#[test]
fn what_cannot_be_exact_is_refused_with_the_reason() {
    for (flags, reason) in [
        ("--rank-by visitors", "needs --visitor-field"),
        ("--rank-by growth --window 10s --slide 3s", "--slide 3s does not divide --window 10s"),
        ("--rankings final --early-every 10s", "one ranking per window"),
        ("--window day --slide 1h", "do not slide"),
        ("--window 1d --time-zone Europe/Berlin", "only --window day, week and month"),
        ("--window day --time-zone Berlin", "did you mean Europe/Berlin?"),
        ("--window day --time-zone +02:00", "not an IANA time zone"),
        ("--window 0s", "longer than 0s"),
        ("--watermark-step 0s", "longer than 0s"),
        ("--delay -1s", "not a duration"),
        ("--top -1", "not a whole number"),
        ("--lateness 1us", "finer than a millisecond"),
    ] {
        hotpages(&format!("validate {flags}")).exits(2).says(&[reason]);
    }
}

#[test]
fn each_limit_is_taken_and_one_more_is_refused() {
    for (within, beyond, limit) in [
        ("--top 1000", "--top 1001", "1 to 1000"),
        ("--slide 1s --window 1000000s", "--slide 1s --window 1000001s", "the limit is 1000000"),
        ("--slide 1s --lateness 100000s", "--slide 1s --lateness 100001s", "more than 100000 fired windows"),
    ] {
        hotpages(&format!("validate {within}")).exits(0);
        hotpages(&format!("validate {beyond}")).exits(2).says(&[limit]);
    }
}

#[test]
fn a_week_may_slide_by_five_seconds() {
    let replayed = hotpages("replay - --window 7d --updates off --top 1").input(views(&[(0, "/")])).exits(0);
    replayed.says(&["120,960 rankings"]);
}

#[test]
fn a_window_below_the_default_slide_tumbles() {
    let results =
        hotpages("replay - --window 2s --updates off --output json").input(views(&[(3, "/")])).exits(0);
    let starts: Vec<_> = results.json().iter().map(|ranking| ranking["window_start"].clone()).collect();
    assert_eq!(starts, ["2024-01-01T00:00:02.000Z"]);
}

#[test]
fn hide_takes_the_patterns_that_exclude_takes() {
    let input = views(&[(0, "/a/1"), (0, "/a/2"), (0, "/b/a/1"), (0, "/a")]);
    let ranking = |flag| {
        let flags = format!("replay - --window 5s --updates off --output json {flag} /a/*");
        hotpages(&flags).input(&input).exits(0).json().remove(0)
    };
    assert_eq!(ranking("--hide")["top"].as_array().unwrap().len(), 2);
    assert_eq!(ranking("--hide")["top"], ranking("--exclude")["top"]);
}

#[test]
fn schema_settings_are_checked_without_a_registry() {
    let validate = |flags: &str| {
        hotpages(&format!("validate {flags}"))
            .file(
                "web/view.proto",
                "syntax = 'proto3'; import 'web/page.proto'; message A { Page page = 1; } message B {}",
            )
            .file("web/page.proto", "syntax = 'proto3'; message Page { string url = 1; }")
            .file("bad.proto", "syntax = 'proto3';\nmessage A { Missing field = 1; }")
            .file("view.avsc", "\u{feff}{\"type\": \"record\", \"name\": \"V\", \"fields\": []}")
            .file("auth", "hunter2")
    };
    validate("--schema-file web/view.proto --proto-message A").exits(0);
    validate("--schema-file view.avsc").exits(0);
    for (flags, reason) in [
        ("--schema-file web/view.proto", "one of A, B"),
        ("--schema-file bad.proto", "'Missing' is not defined"),
        ("--schema-file auth", "is not an Avro schema"),
        ("--schema-file none.avsc", "cannot read none.avsc"),
        ("--schema-file view.avsc --schema-registry http://127.0.0.1", "cannot be used with"),
        ("--schema-registry 127.0.0.1:8081", "is not one URL"),
        ("--schema-registry http://me:hunter2@127.0.0.1", "must not hold credentials"),
        (
            "--schema-registry http://127.0.0.1 --schema-registry-auth-file auth",
            "does not hold USER:PASSWORD",
        ),
        ("--schema-registry https://127.0.0.1 --schema-registry-ca-file auth", "holds no certificate"),
    ] {
        validate(flags).exits(2).says(&[reason]).never_shows("hunter2");
    }
}

#[test]
fn wrong_usage_exits_with_2_and_a_hint() {
    hotpages("").exits(2).says(&["replay"]);
    hotpages("replay").exits(2).says(&["<SOURCE>"]);
    hotpages("replay - --windwo 5s").exits(2).says(&["--window"]);
    hotpages("replay tcp://localhost").exits(2).says(&["tcp://HOST:PORT"]);
    hotpages("replay kafka://127.0.0.1:9092/views").exits(2).says(&["--brokers"]);
    hotpages("replay kafka://views --start-from 1h --until 2h").exits(2).says(&["is not after --start-from"]);
    hotpages("replay - --until 1h").exits(2).says(&["only applies to kafka://TOPIC"]);
    hotpages("inspect s3://logs/today").exits(2).says(&["kafka://TOPIC"]);
}

#[test]
fn completions_know_the_commands_and_flags() {
    for shell in ["bash", "zsh", "fish"] {
        hotpages(&format!("completions {shell}")).exits(0).prints(&["inspect", "watermark-step"]);
    }
}

#[test]
fn every_spelling_of_a_size() {
    let validate = |size: &str| hotpages("validate").env("HOTPAGES_MAX_MEMORY", size);
    let budget = |size: &&str| validate(size).exits(0).stdout.lines().nth(1).unwrap().to_owned();
    let sizes =
        [&["2147483648", "2Gi", "2 GiB", "2048mi", "2.147483648e+09"][..], &["1500000000", "1.5G", "1500MB"]];
    for spellings in sizes {
        assert!(spellings.iter().all(|size| budget(size) == budget(&spellings[0])), "{spellings:?}");
    }
    assert_ne!(budget(&"2Gi"), budget(&"2G"));
    for size in [" ", "0", "-1G", "GB", "2 gigs", "1,5G", "inf", "9999T"] {
        validate(size).exits(2).says(&["is not a size"]);
    }
}

#[test]
fn every_spelling_of_a_time() {
    let generate =
        |start: &str| hotpages("generate --count 1 --jitter 0s --late-share 0").env("HOTPAGES_START", start);
    let time = |start| generate(start).exits(0).json()[0]["timestamp"].as_i64().unwrap();
    for start in ["1970-01-02", "1970-01-02 00:00", "1970-01-02T01:00:00+01:00"] {
        assert_eq!(time(start), 86_400_000, "{start}");
    }
    for start in ["2h", "2h ago"] {
        let (before, ago, after) = (time("now"), time(start), time("now"));
        assert!((before..=after).contains(&(ago + 7_200_000)), "{start}");
    }
    for start in [" ", "2", "yesterday", "03/04/2024", "1969-12-31"] {
        generate(start).exits(2).says(&["is neither a time"]);
    }
}

#[test]
fn an_address_needs_a_host_and_a_port() {
    for address in ["off", "localhost:80", "[::]:0"] {
        hotpages(&format!("validate --http {address}")).exits(0);
    }
    for wrong in ["8080", ":8080", "0.0.0.0", "0.0.0.0:65536", "http://127.0.0.1:80"] {
        hotpages(&format!("validate --http {wrong}")).exits(2).says(&["like 127.0.0.1:8080"]);
    }
}
