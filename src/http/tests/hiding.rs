//! Hidden pages.

use serde_json::{Value, json};

use super::fixture::{Fixture, GROUPS, LATEST, LISTS, RECENT, STREAM, Setup, TOKEN, TREND, ranking, with};
use crate::hide_file::HideFile;
use crate::http::{Access, Token};

#[path = "../../../tests/support/spelling.rs"]
mod spelling;

const LISTS_BY_GROUPING: &[(&str, Option<&str>)] = &[
    ("default", None),
    ("one", Some("url")),
    ("first", Some("@page,referrer")),
    ("middle", Some("a,@page,b")),
];

struct Desk {
    server: Fixture,
    hide_file: HideFile,
    file: tempfile::NamedTempFile,
}

impl Desk {
    fn open() -> Self {
        let file = tempfile::NamedTempFile::new().unwrap();
        let hide_file = HideFile::open(file.path(), &Default::default(), []).unwrap();
        let public_lists = LISTS_BY_GROUPING.iter().map(|(name, _)| (*name).into()).collect();
        let access = Access { token: Token::new(b"sesame").ok(), public_lists, ..Access::default() };
        let setup = Setup {
            lists: LISTS_BY_GROUPING,
            access,
            hide_file: Some(hide_file.clone()),
            ..Setup::default()
        };
        Self { server: Fixture::start(setup), hide_file, file }
    }

    fn hide(&self, lines: &str) {
        std::fs::write(&self.file, lines).unwrap();
        (0..2).for_each(|_| self.hide_file.refresh());
        self.server.feed.review_hide_file();
    }
}

#[test]
fn no_spelling_of_a_hidden_page_is_in_any_answer() {
    for seed in 0..20 {
        let (desk, rng) = (Desk::open(), &mut fastrand::Rng::with_seed(seed));
        let mut top = Vec::new();
        let mut paths = Vec::from([LATEST, RECENT, TREND, LISTS].map(String::from));
        for story in [spelling::WITHDRAWN, spelling::KEPT] {
            let mut page = || spelling::of(story, rng);
            top.extend([json!({ "url": page() }), json!({ "key": page() })]);
            top.push(json!({ "key": story.len().to_string(), "labels": { "title": "A", "link": page() } }));
            let groups = [page(), format!("{}/https://search.example/a", page()), format!("DE/{}/", page())];
            for (&(list, _), group) in LISTS_BY_GROUPING[1..].iter().zip(groups) {
                let fields = json!({ "list": list, "group": group });
                desk.server.publish(with(ranking(5, "on_time", true, 1), fields));
                let group = String::from_iter(url::form_urlencoded::byte_serialize(group.as_bytes()));
                paths.extend([LATEST, RECENT, TREND].map(|path| format!("{path}?list={list}&group={group}")));
                paths.push(format!("{GROUPS}?list={list}"));
            }
        }
        desk.server.publish(with(ranking(5, "on_time", true, 3), json!({ "top": top })));
        let mentions = |word: &str| {
            let answers = paths
                .iter()
                .flat_map(|it| ["", TOKEN].map(|token| desk.server.request("GET", it, token).text()));
            let event = desk.server.request("GET", STREAM, TOKEN).events().next().unwrap().to_string();
            answers.chain([event]).map(|text| text.to_lowercase().matches(word).count()).sum::<usize>()
        };
        let before = ["withdrawn", "kept"].map(mentions);
        assert!(before.iter().all(|&count| count >= 24), "seed {seed}: {before:?}");
        let line = spelling::of(spelling::WITHDRAWN, rng);
        desk.hide(&line);
        assert_eq!(["withdrawn", "kept"].map(mentions), [0, before[1]], "seed {seed}: {line}");
        assert_eq!(desk.hide_file.unmatched_lines(), [0; 0], "seed {seed}: {line}");
    }
}

#[test]
fn the_others_move_up_and_a_page_comes_back_with_its_line_gone() {
    let desk = Desk::open();
    let top = |urls: &[&str]| {
        (1..).zip(urls).map(|(rank, url)| json!({ "rank": rank, "url": url })).collect::<Value>()
    };
    desk.server.publish(with(ranking(5, "on_time", true, 3), json!({ "top": top(&["/a", "/b", "/c"]) })));
    let shown = || desk.server.get(&format!("{LATEST}?top=2")).json()["top"].take();
    desk.hide("/a\n\n(withdrawn 31 Dec)\n/typo");
    assert_eq!(shown(), top(&["/b", "/c"]));
    let report = desk.server.request("GET", LISTS, TOKEN).json()["hide_file"].take();
    assert!(report["problems"][0].as_str().unwrap().starts_with("line 3 is ignored"), "{report}");
    assert_eq!(
        (&report["unmatched_lines"], &desk.server.get(LISTS).json()["hide_file"]),
        (&json!([4]), &json!(null))
    );
    desk.hide("");
    assert_eq!(shown(), top(&["/a", "/b"]));
}
