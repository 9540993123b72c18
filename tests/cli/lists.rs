//! `lists` and the settings that name fields, from the file to the results.

use serde_json::{Value, json};

use crate::program::{Program, hotpages};

fn with_file(command: &str, yaml: &str) -> Program {
    hotpages(&format!("{command} --config c.yaml")).file("c.yaml", yaml)
}

/// The text of the first such block after the heading.
fn block<'a>(page: &'a str, heading: &str, language: &str) -> &'a str {
    let section = page.split_once(heading).unwrap().1;
    section.split_once(&format!("```{language}\n")).unwrap().1.split_once("```").unwrap().0
}

/// JSON lines, a second apart.
fn events(events: &[Value]) -> String {
    let line = |(second, event): (i64, &Value)| {
        let mut event = event.clone();
        event["timestamp"] = json!(1_704_067_200 + second);
        format!("{event}\n")
    };
    (0..).zip(events).map(line).collect()
}

/// The list's first ranking of each group, as `group: name measure, ...`.
fn tops(results: &[Value], list: &str, measure: &str) -> Vec<String> {
    let rankings = results.iter().filter(|result| result["type"] == "ranking" && result["list"] == list);
    let rankings: Vec<_> = rankings.filter(|ranking| ranking["status"] == "on_time").collect();
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let top = |ranking: &&Value| {
        let entries = ranking["top"].as_array().unwrap().iter();
        let entries =
            entries.map(|entry| format!("{}{} {}", text(&entry["url"]), text(&entry["key"]), entry[measure]));
        format!("{}: {}", text(&ranking["group"]), entries.collect::<Vec<_>>().join(", "))
    };
    let mut tops: Vec<_> = rankings
        .iter()
        .filter(|ranking| ranking["window_end"] == rankings[0]["window_end"])
        .map(top)
        .collect();
    tops.sort();
    tops
}

#[test]
fn top_level_settings_are_defaults_and_conditions_add_up() {
    let yaml =
        "window: 1m\nslide: 1m\ntime-zone: Europe/Berlin\ntop: 1\ngroup-by: country\nwhere: paid!=yes\nlists:
  default:
  all: {group-by: '', top: 5}
  de: {where: {country: DE}, group-by: [country, '@section']}
  today: {window: day, group-by: []}
  terms: {key: term, group-by: ''}";
    let input = events(&[
        json!({"url": "/news/a", "country": "DE"}),
        json!({"url": "/news/a", "country": "FR"}),
        json!({"url": "/b", "country": "FR", "paid": "yes"}),
        json!({"url": "/c", "country": "US"}),
        json!({"term": "rain"}),
    ]);
    let replayed = with_file("replay - --output json", yaml).input(input).exits(0);
    let tops = |list| tops(&replayed.json(), list, "views");
    assert_eq!(tops("default"), ["DE: /news/a 1", "FR: /news/a 1", "US: /c 1"]);
    assert_eq!(tops("all"), [": /news/a 2, /c 1"]);
    assert_eq!(tops("de"), ["DE/news: /news/a 1"]);
    assert_eq!(tops("today"), [": /news/a 2"]);
    assert_eq!(tops("terms"), [": rain 1"]);
    replayed.prints(&["2024-01-01T23:00:00.000Z"]).says(&["where 1"]).never_shows("warning");
}

#[test]
fn an_error_names_the_list_and_the_key() {
    let too_many = format!("{{{}}}", (0..65).map(|number| format!("l{number}: {{}},")).collect::<String>());
    for (lists, reason) in [
        ("{a: {window: 600}}", "lists.a.window (from c.yaml): \"600\" has no unit"),
        ("{a: {windw: 1h}}", "lists.a.windw (from c.yaml): is not a setting; did you mean \"window\"?"),
        ("{a: {delay: 5s}}", "lists.a.delay (from c.yaml): is common to all lists"),
        (
            "{a: {rankings: latest,final}}",
            "lists.a.final (from c.yaml): is not a setting; between { and }, quote",
        ),
        ("{a: {where: [country=DE,FR]}}", "quote a condition that has a comma"),
        ("{a: {key: @referrer}}", "quote a value that starts with @"),
        ("{a: {top: [1]}}", "lists.a.top (from c.yaml): takes one value"),
        ("{a: {rank-by: sum}}", "lists.a.rank-by (from c.yaml): sum needs --sum-field"),
        ("{a: {label: [t=a, t=b]}}", "\"t\" is given twice"),
        ("{a: {rankers: 2}}", "lists.a.rankers (from c.yaml): one ranking has one ranker"),
        ("{a: {updates-topic: hotpages.rankings}}", "is already a rankings topic"),
        ("{a: {}, b: {rankings-topic: hotpages.a.partials}}", "is already an internal topic"),
        ("{a: {window: 1s}, b: {}}\nslide: 2s", "--slide (from c.yaml), for list a: 2s is longer"),
        ("{a: {}, b: {}}\ntop: 0", "--top (from c.yaml): \"0\" is not"),
        ("{Hour: {}}", "\"Hour\" is not a name"),
        ("{a: 1h}", "\"a\" takes settings"),
        ("[a, b]", "takes names with settings"),
        (&too_many, "has 65 lists, and the limit is 64"),
    ] {
        let refused = with_file("validate", &format!("lists: {lists}")).exits(2);
        assert_eq!(refused.says(&[reason]).stderr.lines().count(), 1, "{refused:?}");
    }
}

#[test]
fn the_manuals_lists_are_valid_and_read_back() {
    let recipe = block(include_str!("../../docs/recipes.md"), "## A publisher's lists", "yaml");
    for yaml in [block(include_str!("../../docs/lists.md"), "# Lists", "yaml"), recipe] {
        let printed = with_file("validate", yaml).exits(0).stdout;
        let again =
            with_file("validate", &printed).exits(0).prints(&["\n today: {", "window: day,"]).stdout.clone();
        assert_eq!(again.replace("  # c.yaml", ""), printed.replace("  # c.yaml", ""));
    }
    hotpages("validate").env("HOTPAGES_LISTS", "a: {top: 3}\nb:").exits(0).prints(&["a: {top: 3}\n b: null"]);
}

#[test]
fn the_hot_items_job_runs_as_printed() {
    let command = block(include_str!("../../docs/from-flink.md"), "## Hot items", "sh").replace("\\\n", "");
    let rows = "1,171,9,pv,1511658000\n2,172,9,buy,1511658001\n3,172,9,cart,1511658002\n2,171,9,pv,1511658003\n\
                4,172,9,pv,1511658004\n4,173,9,pv,1511661600\n";
    let command = format!("{} --output json", command.trim().strip_prefix("hotpages ").unwrap());
    let results = hotpages(&command).file("UserBehavior.csv", rows).exits(0).json();
    let first = results.iter().find(|result| result["type"] == "ranking").unwrap();
    assert_eq!(first["window_end"], "2017-11-26T01:05:00.000Z");
    assert_eq!(
        first["top"],
        json!([{"rank": 1, "key": "171", "views": 2}, {"rank": 2, "key": "172", "views": 1}])
    );
}

#[test]
fn topics_add_up_and_other_repeated_flags_warn() {
    hotpages(
        "validate --print-kafka --input-topic web,app --input-topic tv --input-topic web --top 3 --top 4",
    )
    .exits(0)
    .prints(&["--topic web", "--topic app", "--topic tv"])
    .says(&["warning: --top takes one value"])
    .never_shows("warning: --input-topic");
    hotpages("validate --top 3 --top 3 --hide /a --hide /b").exits(0).never_shows("warning");
    hotpages("validate --input-topic web,").exits(2).says(&["--input-topic: \"\" is not a name"]);
}

#[test]
fn settings_that_come_to_nothing_are_warned_of() {
    let input = events(&[
        json!({"url": "/a", "event": "article_read", "seconds": 2}),
        json!({"url": "/b", "event": "article_read", "seconds": "long"}),
    ]);
    for (flags, warning) in [
        ("--group-by event,typo", "no record has the field \"typo\" of --group-by"),
        (
            "--visitor-field a|b --label t=a|b",
            "no record has the field \"a|b\" of --label and --visitor-field",
        ),
        ("--key @referrer", "no record has the field \"@referrer\" of --key"),
        ("--sum-field seconds", "some records added 0 to --sum-field"),
        ("--origin add", "--origin add finds no host"),
        ("--where event=Article_Read", "every record was dropped, most by the rule where"),
        ("--pages-only", "--where event=article_read"),
        ("--lists {\"a\":{},\"b\":{\"where\":\"seconds=3\"}}", "list b counts nothing"),
    ] {
        let replayed = hotpages(&format!("replay - {flags}")).input(&input).exits(0);
        assert_eq!(replayed.says(&[warning]).stderr.matches("\nwarning: ").count(), 1, "{replayed:?}");
    }
    let meant = "replay - --pages-only --other-events keep --where event=article_read --group-by @section";
    hotpages(meant).input(&input).exits(0).says(&["on time 2"]).never_shows("warning");
    hotpages("replay - --pages-only")
        .input(events(&[json!({"url": "/a", "method": "GET"})]))
        .exits(0)
        .says(&["warning: most records have no status and no user agent", "--statuses any --bots keep"]);
}

#[test]
fn the_budget_follows_from_the_memory() {
    hotpages("validate --max-memory 544Mi")
        .exits(0)
        .prints(&["all lists together: 120MiB"])
        .never_shows("advice");
    hotpages("validate --max-memory 576Mi --threads 2").exits(0).prints(&["all lists together: 120MiB"]);
    hotpages("validate --window 1d")
        .exits(0)
        .prints(&["17,280 slides of 5s", "With --slide 1m it has 1,440"]);

    let validate = "validate --max-memory";
    let refused = hotpages(&format!("{validate} 100MB")).exits(2).stderr;
    let needed = refused.split_once("need at least ").unwrap().1;
    hotpages(&format!("{validate} {needed}")).exits(0);
}
