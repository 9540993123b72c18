//! Hidden pages.

use super::*;

#[path = "../../../tests/support/spelling.rs"]
mod spelling;

const DESK: &str = "--hide-file=./hide --http-token-file=./token --public-list=default,one,first,middle \
    --lists={default: {}, one: {group-by: url}, first: {group-by: '@page,referrer'}, middle: {group-by: 'a,@page,b'}}";

/// Returns what the API says of the hide file.
fn hide(server: &Fixture, lines: &str) -> Value {
    std::fs::write(server.folder.path().join("hide"), lines).unwrap();
    (0..2).for_each(|_| server.feed.job.hide_file.as_ref().unwrap().refresh());
    server.feed.review_hide_file();
    server.get_with_token(LISTS).json()["hide_file"].take()
}

#[test]
fn no_spelling_of_a_hidden_page_is_in_any_answer() {
    for seed in 0..20 {
        let (server, rng) = (Fixture::start(DESK), &mut fastrand::Rng::with_seed(seed));
        let (mut top, mut paths) = (Vec::new(), Vec::from([LATEST, RECENT, TREND, LISTS].map(String::from)));
        for story in [spelling::WITHDRAWN, spelling::KEPT] {
            let mut page = || spelling::of(story, rng);
            top.extend([json!({ "url": page() }), json!({ "key": page() })]);
            top.push(json!({ "key": story.len().to_string(), "labels": { "title": "A", "link": page() } }));
            let groups = [page(), format!("{}/https://search.example/a", page()), format!("DE/{}/", page())];
            for (list, group) in ["one", "first", "middle"].into_iter().zip(groups) {
                server.publish(5, 1, json!({ "list": list, "group": group }));
                let group = String::from_iter(url::form_urlencoded::byte_serialize(group.as_bytes()));
                paths.extend([LATEST, RECENT, TREND].map(|path| format!("{path}?list={list}&group={group}")));
                paths.push(format!("{GROUPS}?list={list}"));
            }
        }
        server.publish(5, 3, json!({ "top": top }));
        let mentions = || {
            let answers =
                paths.iter().flat_map(|it| [server.get(it).text(), server.get_with_token(it).text()]);
            let event = server.get_with_token(STREAM).events().next().unwrap().to_string();
            let all = String::from_iter(answers.chain([event])).to_lowercase();
            ["withdrawn", "kept"].map(|word| all.matches(word).count())
        };
        let (before, line) = (mentions(), spelling::of(spelling::WITHDRAWN, rng));
        assert!(before.iter().all(|&count| count >= 24), "seed {seed}: {before:?}");
        assert_eq!(hide(&server, &line)["unmatched_lines"], json!([]), "seed {seed}: {line}");
        assert_eq!(mentions(), [0, before[1]], "seed {seed}: {line}");
    }
}

#[test]
fn the_others_move_up_and_a_page_comes_back_with_its_line_gone() {
    let server = Fixture::start(DESK);
    let top = |urls: &[&str]| entries("url", urls);
    server.publish(5, 3, json!({ "top": top(&["/a", "/b", "/c"]) }));
    let shown = || server.get(&format!("{LATEST}?top=2")).json()["top"].take();
    let report = hide(&server, "/a\n\n(withdrawn 31 Dec)\n/typo");
    assert_eq!((shown(), &report["unmatched_lines"]), (top(&["/b", "/c"]), &json!([4])));
    assert!(report["problems"][0].as_str().unwrap().starts_with("line 3 is ignored"), "{report}");
    assert!(server.get(LISTS).json()["hide_file"].is_null());
    hide(&server, "");
    assert_eq!(shown(), top(&["/a", "/b"]));
}
