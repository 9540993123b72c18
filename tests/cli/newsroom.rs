//! What a newsroom counts with no job in front: several values, copies, heartbeats, `fields` and `--rewrite`.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::program::{Finished, hotpages};

const NOON: i64 = 1_704_110_400_000;
const ONE_WINDOW: &str = "--window day --rankings final --updates off --top 1000";

/// Each record gets a time and a URL unless it has them.
fn lines(records: &[Value]) -> String {
    let line = |fields: &Value| {
        let mut record = json!({"timestamp": NOON, "url": "https://a.example/news/x"});
        record.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        format!("{record}\n")
    };
    records.iter().map(line).collect()
}

fn run(command: &str, config: &str, records: &[Value], status: i32) -> Finished {
    hotpages(&format!("{command} - {ONE_WINDOW} --config c.yaml"))
        .file("c.yaml", config)
        .input(lines(records))
        .exits(status)
}

/// The total, and then each entry.
fn counted(config: &str, records: &[Value]) -> String {
    let results = run("replay --output json", config, records, 0).json();
    let ranking = |ranking: &Value| {
        let entry = |it: &Value| {
            format!(" {}={}", it.get("key").unwrap_or(&it["url"]).as_str().unwrap(), it["views"])
        };
        let entries = ranking["top"].as_array().map(|top| top.iter().map(entry).collect::<String>());
        entries.map_or(ranking["reason"].as_str().unwrap_or_default().into(), |entries| {
            format!("{}:{entries}", ranking["views"])
        })
    };
    Vec::from_iter(results.iter().map(ranking)).join("; ")
}

fn one_of<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

#[test]
fn a_field_with_several_values_is_a_key_a_group_a_condition_and_a_label() {
    let records = [
        json!({"tags": ["a", "b", "a"], "by": [{"name": "x"}, {"name": "y"}]}),
        json!({"tags": ["b"]}),
        json!({"tags": []}),
    ];
    for (config, expected) in [
        ("key: tags", "2: b=2 a=1"),
        ("key: by[*].name", "1: x=1 y=1"),
        ("key: tags[0]", "2: a=1 b=1"),
        ("{key: '@section', group-by: tags}", "1: news=1; 1: news=1; 2: news=2"),
        ("{key: '@section', where: [tags=a]}", "1: news=1"),
        ("{key: '@section', where: [tags!=b]}", "1: news=1"),
        ("{key: '@section', where: ['tags!~^a']}", "2: news=2"),
    ] {
        assert_eq!(counted(config, &records), expected, "{config}");
    }
    run("replay --output json", "label: [by=by.name]", &records, 0).prints(&[r#""labels":{"by":"x, y"}"#]);
}

#[test]
fn too_many_values_are_refused_by_the_lists_that_need_them() {
    let tags = |count| json!({"tags": Vec::from_iter(0..count), "text": Vec::from_iter((0..count).map(|tag: u32| tag.to_string())).join(",")});
    assert!(counted("key: tags", &[tags(100)]).starts_with("1: 0=1 1=1"));
    for config in [
        "key: tags",
        "group-by: tags",
        "where: [tags!=x]",
        "label: [t=tags]",
        "{key: t, fields: {t: [{from: text, split: ','}]}}",
    ] {
        assert!(counted(config, &[tags(101), tags(1)]).starts_with("too_large; 1:"), "{config}");
    }
    assert_eq!(counted("{key: tags, group-by: tags}", &[tags(32), tags(1)]), "too_large; 1: 0=1");
    assert_eq!(
        counted("lists: {a: {key: tags}, b: {key: '@section'}}", &[tags(101)]),
        "too_large; 1: news=1"
    );
}

fn call(kind: &str, id: u32, more: Value) -> Value {
    let mut call = json!({"type": kind, "anonymousId": "a", "messageId": format!("m{id}")});
    call.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    call
}

#[test]
fn a_trackers_copies_count_once_and_no_other_id_is_guessed() {
    let (first, other_page) =
        (call("page", 1, json!({"n": 2})), call("page", 1, json!({"url": "/y", "n": 2})));
    let calls = [first.clone(), other_page, call("page", 2, json!({"n": 2})), first];
    run("replay --output json", "sum-field: n", &calls, 0)
        .prints(&[r#""views":3,"pages":2,"sum":6"#])
        .says(&["Dropped 1 view as duplicate"]);
    assert!(counted("dedupe-field: off", &calls).starts_with("4:"));

    let own = [
        json!({"event_id": "concert", "url": "/?id=7"}),
        json!({"event_id": "concert", "url": "/?id=7"}),
        json!({"url": "/"}),
        json!({"url": "/"}),
    ];
    assert!(counted("{}", &own).starts_with("4:"));
    for config in [
        "dedupe-field: event_id",
        "dedupe-field: '@query:id'",
        "{dedupe-field: d, fields: {d: [{from: event_id}]}}",
    ] {
        assert!(counted(config, &own).starts_with("3:"), "{config}");
    }
    run("replay", "dedupe-field: eventid", &own[2..], 0)
        .says(&["no record has the field \"eventid\" of --dedupe-field"]);
}

#[test]
fn an_id_is_remembered_for_as_long_as_was_asked_whichever_file_is_read_first() {
    // Long spans turn several periods at a time, and are up to that much longer.
    for (span, more) in [(60, 10), (600, 30), (3600, 60)] {
        for (apart, views) in [(0, 3), (span, 3), (span + more, 4)] {
            let at = |id, second: i64| call("page", id, json!({"timestamp": NOON + second * 1000}));
            // The file that starts first is read first.
            for (start, first) in [(-101, 0), (-99, 0), (-101, 1), (-99, 1), (-101, 31), (-99, 59)] {
                let replay = hotpages(&format!("replay a b {ONE_WINDOW} --output json --dedupe-for {span}s"))
                    .file("a", lines(&[at(2, -100), at(1, first)]))
                    .file("b", lines(&[at(3, start), at(1, first + apart)]));
                assert_eq!(replay.exits(0).json()[0]["views"], views, "{span} {apart} {start} {first}");
            }
        }
    }
}

/// The contract's rule for a tracker's events that are no page views.
#[test]
fn each_list_gets_page_views_unless_it_asks_for_more() {
    let rng = &mut Rng::with_seed(1);
    for _ in 0..30 {
        let mode = one_of(rng, &["", "pages-only: true\n", "other-events: keep\n"]);
        let (condition, key, sum) = (
            one_of(rng, &[None, None, Some("event=ping"), Some("type!=page"), Some("shop=a")]),
            one_of(rng, &[None, Some("shop"), Some("@section")]),
            one_of(rng, &[None, Some("seconds")]),
        );
        let records = Vec::from_iter((0..40).map(|id| {
            let (kind, event) =
                one_of(rng, &[("page", None), ("track", Some("ping")), ("track", Some("click"))]);
            call(kind, id, json!({"event": event, "shop": one_of(rng, &["a", "b"]), "seconds": 1}))
        }));
        let asks = condition.is_some_and(|it| it != "shop=a")
            || match mode {
                "" => key == Some("shop") || sum.is_some(),
                _ => mode.starts_with("other"),
            };
        let holds = |record: &Value| match condition {
            Some("event=ping") => record["event"] == "ping",
            Some("type!=page") => record["type"] != "page",
            Some(_) => record["shop"] == "a",
            None => true,
        };
        let views =
            records.iter().filter(|record| (asks || record["type"] == "page") && holds(record)).count();
        let list = json!({"where": condition, "key": key, "sum-field": sum});
        let config = format!("{mode}lists: {{a: {list}, b: {{where: [event=click]}}}}");
        assert!(counted(&config, &records).starts_with(&format!("{views}:")), "{views} with {config}");
    }
}

#[test]
fn a_call_about_no_page_is_filtered_and_a_home_made_event_counts() {
    let records =
        [call("identify", 1, json!({"url": null})), call("page", 2, json!({})), json!({"event": "read"})];
    for config in ["{}", "sum-field: n", "lists: {a: {}, b: {key: n}}"] {
        assert_eq!(counted(config, &records), "2: https://a.example/news/x=2", "{config}");
    }
    run("replay", "{}", &[call("track", 1, json!({"event": "ping"}))], 0)
        .says(&["every record was dropped", "--other-events keep"]);
}

#[test]
fn fields_equal_their_rules_followed_one_by_one() {
    let rng = &mut Rng::with_seed(2);
    for _ in 0..30 {
        let records = Vec::from_iter((0..40).map(|_| {
            json!({"a": one_of(rng, &[None, Some("x1"), Some("y2, x3"), Some("z")]), "b": one_of(rng, &["p", "q"])})
        }));
        let rules = Vec::from_iter((0..rng.usize(1..4)).map(|_| {
            let mut rule = one_of(
                rng,
                &[
                    r#"{"value": "fixed"}"#,
                    r#"{"value": ""}"#,
                    r#"{"from": "a"}"#,
                    r#"{"from": "a", "split": ","}"#,
                    r#"{"from": "a", "value": "has"}"#,
                    r#"{"from": "a", "match": "x(\\d)", "value": "$1st"}"#,
                ],
            )
            .parse::<Value>()
            .unwrap();
            rule["when"] = json!(one_of(rng, &[&[][..], &["b=p"], &["b=q", "a~x"]]));
            rule
        }));
        let values = |record: &Value| {
            let (a, b) = (record["a"].as_str().unwrap_or_default(), &record["b"]);
            rules.iter().find_map(|rule| {
                let holds =
                    [true, b == "p", b == "q" && a.contains('x')][rule["when"].as_array().unwrap().len()];
                (holds && (rule["from"].is_null() || !a.is_empty())).then_some(())?;
                Some(match rule["value"].as_str() {
                    Some("$1st") => vec![format!("{}st", &a.split_once('x')?.1[..1])],
                    Some(text) => vec![text.to_owned()],
                    None if rule["split"].is_null() => vec![a.to_owned()],
                    None => a.split(", ").map(String::from).collect(),
                })
            })
        };
        let mut expected = BTreeMap::<String, u64>::new();
        records
            .iter()
            .flat_map(values)
            .flatten()
            .filter(|it| !it.is_empty())
            .for_each(|it| *expected.entry(it).or_default() += 1);
        let config =
            json!({"key": "outer", "fields": {"outer": [{"from": "inner"}], "inner": rules}}).to_string();
        let results = run("replay --output json", &config, &records, 0).json();
        let top = results.iter().flat_map(|ranking| ranking["top"].as_array().unwrap());
        let actual = BTreeMap::from_iter(
            top.map(|it| (it["key"].as_str().unwrap().to_owned(), it["views"].as_u64().unwrap())),
        );
        assert_eq!(actual, expected, "{config}");
    }
}

#[test]
fn explain_says_which_rule_applied() {
    let config = "{rewrite: ['/x$ => /y'], fields: {desk: [{when: ['@section=sport'], value: s}, {from: '@section'}], by: [{from: author}]}}";
    run("explain /news/x", config, &[json!({})], 0).prints(&[
        "1 have desk \"news\" by its rule 2",
        "1 have no by",
        "rewritten by the rule rewrite",
    ]);
}

#[test]
fn what_cannot_mean_what_it_says_is_refused_with_its_place() {
    for (config, words) in [
        ("fields: {desk: [{value: a}, {from: '@sektion'}]}", "desk, rule 2: @sektion is none of @page"),
        (
            "fields: {a: [{from: b}], b: [{when: [a=1], value: x}]}",
            "a, rule 1: the field is made from itself",
        ),
        ("fields: {a: [{from: b, match: '('}]}", "a, rule 1:"),
        ("fields: {a: [{from: b, match: '(x)', value: $2}]}", "has no capture $2"),
        ("fields: {a: [{form: b}]}", "did you mean \"from\""),
        ("fields: {a: [{when: [b=1]}]}", "needs a value"),
        ("{url-field: a, fields: {a: [{from: b}]}}", "see --rewrite"),
        ("rewrite: ['/amp']", "is not REGEX => TEXT"),
        ("where: ['@referrer!=@site']", "@channel!=internal"),
        ("where: ['@channel=Search']", "names no channel"),
        ("where: ['@referrer=*.example.com']", "regular expression"),
        ("where: ['a=1 and b=2']", "give each condition apart"),
        ("{rank-by: growth, growth-of: visitors}", "needs --visitor-field"),
    ] {
        run("replay", config, &[], 2).says(&[words]);
    }
    let record = [json!({"referrer": "https://www.b.example/", "url": "/news/x?q=Soup", "by": "@site"})];
    for condition in ["@referrer=https://WWW.b.example/", "@query:q=Soup", "@section=/news/", "by='@site'"] {
        assert!(
            counted(&json!({"where": [condition]}).to_string(), &record).starts_with("1:"),
            "{condition}"
        );
    }
}

#[test]
fn a_channel_follows_from_the_medium_and_then_from_the_referrer() {
    let hosts = [
        ("direct", &[""][..]),
        ("internal", &["a.example", "www.a.example", "m.a.example", "amp.a.example"]),
        (
            "search",
            &[
                "www.google.com",
                "google.co.uk",
                "www.google.com.br",
                "cn.bing.com",
                "uk.search.yahoo.com",
                "yandex.ru",
            ],
        ),
        (
            "social",
            &["t.co", "l.facebook.com", "m.facebook.com", "old.reddit.com", "www.pinterest.de", "bsky.app"],
        ),
        (
            "ai",
            &["chatgpt.com", "gemini.google.com", "www.perplexity.ai", "claude.ai", "copilot.microsoft.com"],
        ),
        ("email", &["mail.google.com", "outlook.live.com", "mail.yahoo.co.jp"]),
        (
            "other",
            &["docs.google.com", "google.example.com", "notfacebook.com", "t.co.example", "shop.a.example"],
        ),
    ];
    let (rng, mut records, mut expected) = (&mut Rng::with_seed(3), Vec::new(), BTreeSet::new());
    for (channel, host) in
        hosts.iter().flat_map(|(channel, hosts)| hosts.iter().map(move |host| (*channel, *host)))
    {
        for (query, channel) in
            [(one_of(rng, &["", "?utm_medium=social"]), channel), ("?utm_medium=Email", "email")]
        {
            let referrer = if host.is_empty() { String::new() } else { format!("https://{host}/") };
            let name = format!("{host}{query}!");
            records.push(
                json!({"referrer": referrer, "url": format!("https://www.a.example/{query}"), "name": name}),
            );
            expected.insert((channel.to_owned(), name));
        }
    }
    let results =
        run("replay --output json", "{key: name, group-by: '@channel', pages-only: true}", &records, 0)
            .json();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let keys = |it: &Value| {
        Vec::from_iter(
            it["top"].as_array().unwrap().iter().map(|entry| (text(&it["group"]), text(&entry["key"]))),
        )
    };
    assert_eq!(BTreeSet::from_iter(results.iter().flat_map(keys)), expected);
}

#[test]
fn rewrites_make_one_page_on_one_site_of_every_address() {
    let config = r"{pages-only: true, group-by: 'site,@section', exclude: ['/news/7'],
                    rewrite: ['^https://(www|amp)\. => https://', '/amp$ =>', '/old/(\d+)-.* => /news/$1']}";
    let (rng, mut records, mut expected) = (&mut Rng::with_seed(4), Vec::new(), BTreeMap::<_, u32>::new());
    for story in (0..200).map(|_| rng.u8(..9)).collect::<Vec<_>>() {
        let path = [format!("/news/{story}"), format!("/news/{story}/amp"), format!("/old/{story}-a-title")];
        let (host, query) = (one_of(rng, &["", "www.", "amp."]), one_of(rng, &["", "?from=/amp"]));
        records.push(json!({"url": format!("https://{host}a.example{}{query}", path[rng.usize(..3)])}));
        *expected.entry(format!("https://a.example/news/{story}")).or_default() += 1;
    }
    expected.remove("https://a.example/news/7");
    let [ranking] = &run("replay --output json", config, &records, 0).json()[..] else {
        panic!("there is one group")
    };
    let entry = |it: &Value| (it["url"].as_str().unwrap().to_owned(), it["views"].as_u64().unwrap() as u32);
    assert_eq!(ranking["group"], "a.example/news");
    assert_eq!(BTreeMap::from_iter(ranking["top"].as_array().unwrap().iter().map(entry)), expected);

    let records = [json!({"url": "/old/1"}), json!({"url": "/news/1"}), json!({"url": "/news/2"})];
    assert_eq!(counted("{rewrite: ['/old/ => /news/'], hide: [/old/1]}", &records), "3: /news/2=1");
    assert_eq!(counted("{rewrite: ['/old/ => /news/'], where: ['@page=/old/1']}", &records), "2: /news/1=2");
}

#[test]
fn a_canonical_url_leaves_the_readers_own_address_to_query_and_channel() {
    let record = |url: &str, referrer: &str| json!({"canonical_url": "https://a.example/x", "url": url, "referrer": referrer});
    let records = [
        record("https://a.example/x?utm_medium=email&q=soup", ""),
        record("https://b.example/x", "https://b.example/"),
    ];
    assert_eq!(counted("{url-field: canonical_url|url, key: '@channel'}", &records), "2: email=1 internal=1");
    assert_eq!(counted("{url-field: canonical_url|url, key: '@query:q'}", &records), "1: soup=1");
    assert_eq!(counted("{url-field: canonical_url|url}", &records), "2: https://a.example/x=2");
}
