//! The recipe "A publisher's lists" as printed, on Snowplow's rows in one topic and Segment's JSON in another.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{Cluster, Instance, Job, Results, at, config_flag, hotpages};

const RECIPES: &str = include_str!("../../docs/recipes.md");
const AGENT: &str = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0";
const HOUR: i64 = 3600;
const NOON: i64 = 12 * HOUR;
const MIDNIGHT_IN_BERLIN: i64 = 23 * HOUR;
const HEARTBEAT_SECONDS: usize = 10;

struct Story {
    site: &'static str,
    section: &'static str,
    name: &'static str,
    tags: &'static [&'static str],
    authors: &'static [&'static str],
}

const STORIES: [Story; 4] = [
    Story {
        site: "news.example",
        section: "politics",
        name: "vote",
        tags: &["eu", "law"],
        authors: &["a", "b"],
    },
    Story { site: "news.example", section: "sport", name: "cup", tags: &["eu"], authors: &["b"] },
    Story { site: "news.example", section: "sport", name: "race", tags: &[], authors: &[] },
    Story { site: "food.example", section: "recipes", name: "soup", tags: &["law", "veg"], authors: &["c"] },
];
/// A referrer, its host and its channel. The last is a page of `news.example`.
const SOURCES: [(&str, &str, &str); 5] = [
    ("", "(direct)", "direct"),
    ("https://www.google.de/", "google.de", "search"),
    ("https://t.co/x", "t.co", "social"),
    ("https://chatgpt.com/", "chatgpt.com", "ai"),
    ("https://m.news.example/", "m.news.example", "other"),
];
/// A query, and what was searched for.
const QUERIES: [(&str, &str); 4] =
    [("", ""), ("q=Cup+Final", "cup final"), ("page=2&q=cup%20final", "cup final"), ("utm_medium=email", "")];

#[derive(Clone, Copy)]
struct Event {
    id: u64,
    second: i64,
    is_heartbeat: bool,
    is_from_app: bool,
    story: &'static Story,
    edition: &'static str,
    query: (&'static str, &'static str),
    source: (&'static str, &'static str, &'static str),
    /// Those below 3 are signed in.
    reader: u8,
}

impl Event {
    fn random(rng: &mut Rng, second: i64) -> Self {
        Self {
            id: rng.u64(..),
            second,
            is_heartbeat: rng.bool(),
            is_from_app: rng.bool(),
            story: &STORIES[rng.usize(..STORIES.len())],
            edition: ["www.", "amp.", ""][rng.usize(..3)],
            query: QUERIES[rng.usize(..QUERIES.len())],
            source: SOURCES[rng.usize(..SOURCES.len())],
            reader: rng.u8(..9),
        }
    }

    fn path(&self) -> String {
        format!("/{}/{}", self.story.section, self.story.name)
    }

    fn page(&self) -> String {
        format!("https://{}{}", self.story.site, self.path())
    }

    fn channel(&self) -> &str {
        match (self.query.0, self.source.1, self.story.site) {
            ("utm_medium=email", ..) => "email",
            (_, "m.news.example", "news.example") => "internal",
            _ => self.source.2,
        }
    }

    /// The user's ID and the device's.
    fn ids(&self) -> (Option<String>, String) {
        (
            (self.reader < 3).then(|| format!("user-{}", self.reader)),
            format!("{}-{}", self.is_from_app, self.reader),
        )
    }

    fn record(&self) -> String {
        let (host, path, (user, device)) =
            (format!("{}{}", self.edition, self.story.site), self.path(), self.ids());
        let url = format!("https://{host}{path}?{}", self.query.0).trim_end_matches('?').to_owned();
        let (id, title, Story { tags, authors, .. }) =
            (format!("{:032x}", self.id), format!("All about {}", self.story.name), self.story);
        if self.is_from_app {
            let mut event = json!({
                "type": "page", "messageId": id, "timestamp": at(self.second), "anonymousId": device, "userId": user,
                "context": {"userAgent": AGENT},
                "properties": {"url": url, "title": title, "referrer": self.source.0, "tags": tags, "authors": authors},
            });
            if self.is_heartbeat {
                (event["type"], event["event"]) = ("track".into(), "heartbeat".into());
            }
            return event.to_string();
        }
        let article = json!({"schema": "iglu:example/article/jsonschema/1-0-0", "data": {"tags": tags, "authors": authors}});
        let contexts =
            json!({"data": [{"schema": "iglu:example/page/jsonschema/1-0-0", "data": {}}, article]})
                .to_string();
        let (time, user) = (at(self.second).replace('T', " ").replace('Z', ""), user.unwrap_or_default());
        let name = if self.is_heartbeat { "page_ping" } else { "page_view" };
        let mut cells = [""; 131];
        (cells[0], cells[1], cells[3], cells[5], cells[6]) = ("site", "web", &time, name, &id);
        (cells[12], cells[15], cells[29], cells[30], cells[31]) =
            (&user, &device, &url, &title, self.source.0);
        (cells[32], cells[33], cells[35], cells[36]) = ("https", &host, &path, self.query.0);
        (cells[52], cells[77], cells[124], cells[126]) = (&contexts, AGENT, &time, name);
        cells.join("\t")
    }

    /// The list's group, and its keys.
    fn names(&self, list: &str) -> (String, Vec<String>) {
        let Story { site, section, tags, authors, .. } = *self.story;
        let all =
            |values: &[&str]| values.iter().filter(|it| !it.is_empty()).map(|it| it.to_string()).collect();
        match list {
            "sources" => (self.page(), all(&[self.source.1])),
            "channels" => (site.into(), all(&[self.channel()])),
            "searches" => (String::new(), all(&[self.query.1])),
            "tags" => (String::new(), all(tags)),
            "authors" => (String::new(), all(authors)),
            _ if list.ends_with("by-site") => (site.into(), vec![self.page()]),
            _ if list.ends_with("by-section") => (format!("{site}/{section}"), vec![self.page()]),
            _ => (String::new(), vec![self.page()]),
        }
    }
}

fn produce(job: &Job, events: &[Event]) {
    for (topic, is_from_app) in [("web-events", false), ("app-events", true)] {
        let its = events.iter().filter(|event| event.is_from_app == is_from_app);
        job.client.produce(topic, its.map(|event| ((event.id % 2) as i32, event.record())));
    }
}

/// Moves the watermark past this time, with events that are no views.
fn pass(job: &Job, second: i64) {
    let event = Event { is_heartbeat: true, ..Event::random(&mut Rng::with_seed(0), second + 5) };
    produce(job, &[2, 3, 4, 5].map(|id| Event { id, is_from_app: id > 3, ..event }));
}

/// Of a ranking or an entry: views, visitors and the sum.
fn measures(list: &str, events: &[&Event]) -> Value {
    let readers = BTreeSet::from_iter(
        events.iter().map(|event| event.ids()).map(|(user, device)| user.unwrap_or(device)),
    );
    let has_visitors = ["rising", "today", "readers-now", "reading-time"].contains(&list);
    json!([
        events.len(),
        has_visitors.then_some(readers.len()),
        (list == "reading-time").then_some(HEARTBEAT_SECONDS * events.len())
    ])
}

/// By group, the measures of the ranking and of each entry.
fn plain_count(
    list: &str,
    start: i64,
    events: &[Event],
) -> BTreeMap<String, (Value, BTreeMap<String, Value>)> {
    let mut groups = BTreeMap::<_, (Vec<_>, BTreeMap<_, Vec<_>>)>::new();
    for event in
        events.iter().filter(|event| event.second >= start && event.is_heartbeat == list.starts_with("read"))
    {
        let (group, keys) = event.names(list);
        let (all, by_key) = groups.entry(group).or_default();
        all.extend(keys.first().map(|_| event));
        keys.into_iter().for_each(|key| by_key.entry(key).or_default().push(event));
    }
    let entries = |by_key: BTreeMap<_, Vec<_>>| {
        by_key.into_iter().map(|(key, its)| (key, measures(list, &its))).collect()
    };
    groups
        .into_iter()
        .map(|(group, (all, by_key))| (group, (measures(list, &all), entries(by_key))))
        .collect()
}

fn ranked(ranking: &Value) -> (Value, BTreeMap<String, Value>) {
    let measures = |of: &Value| json!([of["views"], of["visitors"], of["sum"]]);
    let entry = |it: &Value| (it.get("key").unwrap_or(&it["url"]).as_str().unwrap().to_owned(), measures(it));
    (measures(ranking), ranking["top"].as_array().unwrap().iter().map(entry).collect())
}

#[test]
fn the_recipe_equals_a_plain_count() {
    let recipe = RECIPES.split_once("## A publisher's lists").unwrap().1;
    let printed = recipe.split_once("```yaml\n").unwrap().1.split_once("```").unwrap().0;
    let job = Job::without_input(Cluster::shared(), "publisher");
    for topic in ["web-events", "app-events"] {
        job.client.create_topic(topic, 2, &[]);
    }
    let rng = &mut Rng::with_seed(1);
    let seconds = (NOON - 2 * HOUR..NOON - 600).step_by(60).chain((NOON - 600..NOON).step_by(3));
    let events = Vec::from_iter(seconds.map(|second| Event::random(rng, second)));
    produce(
        &job,
        &Vec::from_iter(events.iter().flat_map(|&event| vec![event; 1 + usize::from(event.id % 9 == 0)])),
    );
    pass(&job, NOON);
    let mut command = hotpages();
    command.args(["run", "--brokers", &job.brokers, "--group", &job.group, "--http", "127.0.0.1:0"]);
    let mut instance = Instance::spawn("the publisher", command.args(config_flag(printed).split(' ')));

    let lists = printed.split_once("lists:\n").unwrap().1.lines().filter(|line| !line.starts_with("   "));
    let lists = Vec::from_iter(lists.map(|line| line.trim().split(':').next().unwrap()));
    assert_eq!(lists.len(), 18);
    let mut rankings = job.tail("rankings");
    for &list in lists.iter().filter(|&&list| list != "today") {
        let lengths = [("10m", 600), ("day", 24 * HOUR), ("readers-now", 30)];
        let length =
            lengths.iter().find(|(name, _)| list.starts_with(name)).map_or(HOUR, |&(_, length)| length);
        for (group, expected) in plain_count(list, NOON - length, &events) {
            let ranking = rankings.wait_for(&format!("{list} of {group:?} at noon"), |ranking| {
                (&ranking["list"], &ranking["window_end"]) == (&json!(list), &json!(at(NOON)))
                    && (ranking["group"].as_str().unwrap_or_default(), &ranking["status"])
                        == (&group, &json!("on_time"))
            });
            assert_eq!(ranked(&ranking), expected, "{ranking}");
            if let Some(url) = ranking["top"][0]["url"].as_str() {
                assert_eq!(
                    ranking["top"][0]["labels"]["title"],
                    format!("All about {}", url.rsplit('/').next().unwrap())
                );
            }
        }
    }
    let expected = plain_count("today", 0, &events).remove("").unwrap();
    for status in ["early", "final"] {
        let today = rankings.wait_for(&format!("today's {status} ranking"), |ranking| {
            ranking["list"] == "today" && ranking["status"] == status && ranking["views"] == expected.0[0]
        });
        assert_eq!((&today["window_end"], &ranked(&today)), (&json!(at(MIDNIGHT_IN_BERLIN)), &expected));
        pass(&job, MIDNIGHT_IN_BERLIN + HOUR);
    }
    let copies = events.iter().filter(|event| event.id % 9 == 0 && !event.is_heartbeat).count();
    instance.wait_for_metric(r#"dropped_views_total{list="hour",reason="duplicate"}"#, copies as f64);
    instance.stop();
    assert_eq!(Results::of(&job).late.first().map(|record| &record.json), None);
}
