//! `/api/v1/page` and `/api/v1/pages` against a plain count of the input.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use serde_json::{Value, json};

use crate::support::{Instance, Job, ORIGIN, at, config_flag, wait_for};
use crate::{QUICK_FAILOVER, job};

const CONFIGURATION: &str = r#"
window: 20s
delay: 0s
idle-after: 1h
updates: off
hide: [/story/3]
label: [title=title]
lists:
  default: {visitor-field: user}
  sites: {group-by: "@site", rankers: 3, window: 13s, sum-field: user, rank-by: sum}
  today: {window: day}
  rising: {rank-by: growth, top: 50}
  readers: {key: user}
"#;
const PAGES: u32 = 4000;

struct View {
    second: i64,
    page: u32,
    user: u64,
}

/// One list and group, in the window that the input has reached.
struct Window {
    query: &'static str,
    site: Option<u32>,
    seconds: Range<i64>,
    slide: i64,
}

fn url(page: u32) -> String {
    let section = if page % 10 == 7 { "%D0%BC%D0%B8%D1%80" } else { "story" };
    format!("https://site-{}.example/{section}/{page}", page % 2)
}

/// So long that a whole ranking is more than a Kafka message.
fn title(page: u32) -> String {
    format!("{} {page} {}", if page.is_multiple_of(9) { "Ünusual" } else { "Plain" }, ".".repeat(450))
}

/// In order, and with a last view in each partition that has the window ranked which ends with these seconds.
fn send(job: &Job, views: &mut Vec<View>, seconds: Range<i64>) {
    let (mut random, first) = (fastrand::Rng::with_seed(seconds.start as u64), views.len());
    for second in seconds.clone().flat_map(|second| [second; 200]).chain([seconds.end + 1; 2]) {
        views.push(View {
            second,
            page: (random.f64().powi(2) * f64::from(PAGES)) as u32,
            user: random.u64(..50),
        });
    }
    job.produce(views[first..].iter().zip([0, 1].into_iter().cycle()).map(|(view, partition)| {
        let (url, title, timestamp) = (url(view.page), title(view.page), ORIGIN + view.second * 1000);
        (
            partition,
            json!({ "timestamp": timestamp, "url": url, "title": title, "user": view.user }).to_string(),
        )
    }));
}

impl Window {
    /// Once the input has passed this second, which is a multiple of 5.
    fn all_at(end: i64) -> [Self; 4] {
        let of_site = |query, site| Self { query, site: Some(site), seconds: end - 15..end - 2, slide: 5 };
        [
            Self { query: "list=default", site: None, seconds: end - 20..end, slide: 5 },
            of_site("list=sites&group=site-0.example", 0),
            of_site("list=sites&group=site-1.example", 1),
            Self { query: "list=today", site: None, seconds: 0..86_400, slide: 86_400 },
        ]
    }

    /// Each page that has views, with its entry and its series, in the order of ranks.
    fn count(&self, views: &[View]) -> Vec<(u32, Value, Value)> {
        let mut by_page = BTreeMap::<_, Vec<_>>::new();
        for view in views.iter().filter(|view| self.seconds.contains(&view.second)) {
            if self.site.is_none_or(|site| view.page % 2 == site) && view.page != 3 {
                by_page.entry(view.page).or_default().push(view);
            }
        }
        let sum = |views: &[&View]| views.iter().map(|view| view.user).sum::<u64>();
        let score = |views: &[&View]| if self.site.is_some() { sum(views) } else { views.len() as u64 };
        let mut pages = Vec::from_iter(by_page);
        pages.sort_by_cached_key(|(page, views)| (Reverse(score(views)), url(*page)));
        let describe = |(rank, (page, views)): (u32, (u32, Vec<&View>))| {
            let mut entry = json!({ "rank": rank, "url": url(page), "views": views.len(), "labels": { "title": title(page) } });
            if self.site.is_some() {
                entry["sum"] = sum(&views).into();
            } else if self.query == "list=default" {
                entry["visitors"] = BTreeSet::from_iter(views.iter().map(|view| view.user)).len().into();
            }
            let point = |start: i64| {
                let views = views.iter().filter(|view| (start..start + self.slide).contains(&view.second));
                json!({ "start": at(start), "views": views.count() })
            };
            (page, entry, self.seconds.clone().step_by(self.slide as usize).map(point).collect())
        };
        (1..).zip(pages).map(describe).collect()
    }

    fn ask(&self, instance: &mut Instance, question: &str) -> Value {
        ask(instance, &format!("{question}&{}", self.query))
    }

    fn check(&self, instance: &mut Instance, views: &[View]) {
        let counted = self.count(views);
        let entries = |is_wanted: &dyn Fn(u32) -> bool| {
            Vec::from_iter(
                counted.iter().filter(|(page, ..)| is_wanted(*page)).map(|(_, entry, _)| entry.clone()),
            )
        };
        let all = entries(&|_| true);
        let whole = wait_for(&format!("all pages of {}", self.query), || {
            let whole = self.ask(instance, "pages?limit=10000");
            let pairs = whole["top"].as_array().unwrap().iter().zip(&all);
            let seen =
                format!("{} {:?}", whole["window_end"], pairs.clone().find(|(seen, wanted)| seen != wanted));
            if whole["top"] == json!(all) { Ok(whole) } else { Err(seen) }
        });
        let bounds = [self.seconds.start, self.seconds.end].map(at);
        assert_eq!(
            json!([whole["window_start"], whole["window_end"], whole["next"]]),
            json!([bounds[0], bounds[1], null])
        );

        let stretch = self.ask(instance, "pages?offset=395&limit=10");
        assert_eq!(
            json!([stretch["top"], stretch["next"], stretch["total"]]),
            json!([all[395..405], 405, all.len()])
        );
        for (search, found) in [
            ("%C3%BCNUSUAL", entries(&|page| page.is_multiple_of(9))),
            ("/%D0%9C%D0%98%D0%A0/", entries(&|page| page % 10 == 7)),
        ] {
            let found = found.get(2..).unwrap_or_default();
            assert_eq!(
                self.ask(instance, &format!("pages?search={search}&offset=2&limit=1000"))["top"],
                json!(found)
            );
        }
        for (page, entry, series) in [0, 399, counted.len() - 1].map(|index| &counted[index]) {
            // Escapes are undone on the way, and a browser adds the rest.
            let answer = self.ask(instance, &format!("page?url={}%3Futm_source%3Dx%23top", url(*page)));
            entry
                .as_object()
                .unwrap()
                .iter()
                .for_each(|(name, value)| assert_eq!(&answer[name], value, "{answer}"));
            assert_eq!([&answer["series"], &answer["pages"]], [series, &whole["pages"]]);
        }
        let unseen = self.ask(instance, "page?url=/unseen");
        assert_eq!(json!([unseen["rank"], unseen["views"]]), json!([null, 0]));
    }
}

fn ask(instance: &mut Instance, question: &str) -> Value {
    serde_json::from_str(&instance.wait_for_status(&format!("/api/v1/{question}"), 200)).unwrap()
}

#[test]
fn either_instance_answers_for_any_page_before_and_after_a_kill() {
    let job = job("any-page", 2).with(QUICK_FAILOVER).with(&config_flag(CONFIGURATION));
    let (mut instances, mut views) = ([job.start(), job.start()], Vec::new());
    send(&job, &mut views, 0..60);
    wait_for("both instances to hold rankers", || {
        let holds = instances.each_mut().map(|instance| instance.metric("ranker_active") > 0.0);
        if holds == [true; 2] { Ok(()) } else { Err(format!("{holds:?}")) }
    });
    for instance in &mut instances {
        Window::all_at(60).iter().for_each(|window| window.check(instance, &views));
        wait_for("the ranking that the topic has", || {
            let [latest, asked] =
                ["rankings/latest?list=rising", "pages?list=rising&limit=50"].map(|it| ask(instance, it));
            let differs = latest.as_object().unwrap().iter().find(|&(name, value)| asked[name] != *value);
            differs.map_or(Ok(()), |(name, value)| Err(format!("{name}: {value} and {}", asked[name])))
        });
        wait_for("a key's views", || {
            let counted = views.iter().filter(|view| view.user == 7 && (40..60).contains(&view.second));
            let answer = ask(instance, "page?list=readers&key=7");
            let is_right = json!([answer["key"], answer["views"]]) == json!(["7", counted.count()]);
            if is_right { Ok(()) } else { Err(answer.to_string()) }
        });
        for missing in ["page?url=/story/3", "pages?list=sites&group=nowhere"] {
            instance.wait_for_status(&format!("/api/v1/{missing}"), 404);
        }
    }

    let [survivor, killed] = &mut instances;
    killed.kill();
    wait_for("a refusal", || {
        let statuses =
            Window::all_at(60).map(|it| survivor.get(&format!("/api/v1/pages?limit=1&{}", it.query)).0);
        if statuses.contains(&503) { Ok(()) } else { Err(format!("{statuses:?}")) }
    });
    send(&job, &mut views, 61..90);
    // Whichever window is the current one meanwhile, its figures are whole.
    wait_for("the newest window", || {
        let answer = ask(survivor, "pages?limit=10000");
        let end = (60..=90).find(|&end| answer["window_end"] == at(end)).unwrap();
        assert!(
            answer["top"]
                == Window::all_at(end)[0].count(&views).into_iter().map(|it| it.1).collect::<Value>()
        );
        if end == 90 { Ok(()) } else { Err(format!("it ends at {end}")) }
    });
    Window::all_at(90).iter().for_each(|window| window.check(survivor, &views));
}
