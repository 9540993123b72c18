//! Patterns and conditions match a page however either is spelled, and sessions make no new pages.

use crate::program::hotpages;
use crate::{TUMBLING, views};

/// The pages that these URLs count for, in order of their bytes. Both are separated by spaces.
fn pages(flags: &str, urls: &str) -> String {
    let input = views(&Vec::from_iter(urls.split(' ').map(|url| (0, url))));
    let replay = hotpages(&format!("replay - --output json --rankings final {TUMBLING} {flags}"));
    let results = replay.input(input).exits(0).json();
    let mut pages = Vec::from_iter(results.iter().filter_map(|update| update["url"].as_str()));
    pages.sort_unstable();
    pages.join(" ")
}

#[test]
fn a_pattern_matches_before_and_after_the_page_rules() {
    // The last URL is the only one that must not match.
    for (rules, pattern, urls) in [
        ("--pages-only", "/entwürfe/*", "/entw%C3%BCrfe/a /entw%c3%bcrfe/b /entwürfe/c /z"),
        ("--percent-encoding decode", "/entw%C3%BCrfe/*", "/entw%C3%BCrfe/a /entwürfe/c /z"),
        ("--letter-case lower", "/Drafts/*", "/Drafts/a /drafts/b /DRAFTS/c /z"),
        ("", "/Z", "/Z /./Z /%5A /z"),
        ("--trailing-slash drop", "/a/", "/a /a/ /z"),
        ("--trailing-slash add", "/a", "/a /a/ /z/"),
        ("--trailing-slash drop", "/z/*", "/z/a /z/a/ /z"),
        ("", "https://a.example/a?utm_source=x#top", "/a http://a.example/a /a?b https://b.example/a"),
        ("--pages-only", "https://a.example/a?ref=home", "/a /a?page=2 /z"),
        ("", "/z?id=7", "/z?id=7 /z?b&id=7 /z"),
        ("", "https://a.example/*", "http://a.example/a /z"),
        ("", "news/a", "/news/a /z"),
        ("", "/a", "/a;jsessionid=1 /z"),
        ("--pages-only", "/*?preview=*", "/a?preview=1 /z"),
        ("--pages-only", "~preview=1", "/a?b&preview=1 /z"),
        ("", r"~^/é/\d+$", "/%C3%A9/1 https://a.example/é/2 /z"),
    ] {
        let other = urls.rsplit(' ').next().unwrap();
        assert_eq!(pages(&format!("{rules} --exclude {pattern}"), urls), other, "{pattern}");
        let matching = urls.strip_suffix(other).unwrap().trim();
        assert_eq!(pages(&format!("{rules} --include {pattern}"), urls), pages(rules, matching), "{pattern}");
    }
}

#[test]
fn what_the_rules_drop_counts_only_for_a_pattern_that_names_it() {
    assert_eq!(
        pages("--pages-only --exclude */admin/* --exclude ~/admin/", "/a?from=/admin/ /admin/b"),
        "/a"
    );
    assert_eq!(pages("--pages-only --exclude /a?id=7", "/a?id=7 /a?id=8"), "/a");
    let of_two_sites = "https://a.example/a https://b.example/b";
    assert_eq!(pages("--origin drop --exclude https://a.example/*", of_two_sites), "/b");
    assert_eq!(pages("--origin drop --exclude https://a.example/b", of_two_sites), "/a /b");
    assert_eq!(pages("--trailing-slash drop --include /news/*", "/news/ /news/a/"), "/news/a");
}

#[test]
fn collapsing_takes_every_spelling() {
    assert_eq!(pages("--collapse /büro/*", "/b%C3%BCro/1 /büro/2?a /büro/"), "/büro/ /büro/*");
    assert_eq!(pages("--letter-case lower --collapse https://a.example/U/*", "/u/1 /U/2"), "/U/*");
}

#[test]
fn a_condition_on_a_section_takes_its_name_escaped_or_not() {
    for condition in ["=я", "=%D1%8F", "~^я$"] {
        let found = pages(&format!("--where @section{condition}"), "/%D1%8F/a /%d1%8f/b /я/c /z/d");
        assert_eq!(found, "/%D1%8F/a /%d1%8f/b /я/c", "{condition}");
    }
}

#[test]
fn pages_only_drops_session_ids_from_the_path() {
    for url in [
        "/shop/lamp;jsessionid=0A1B2C.node2?from=home",
        "/shop/lamp;JSESSIONID=Gv2h!-1234!NONE",
        "/shop/lamp%3Bjsessionid%3D0A1B",
        "/shop;jsessionid=0A1B/lamp",
        "/shop/lamp;PHPSESSID=9f8e7d",
        "/shop/lamp&PHPSESSID=9f8e7d",
        "/shop/lamp/PHPSESSID/0123456789abcdef0123456789abcdef",
        "/shop/lamp;sid=Xy-z_1=",
        "/(S(lit3py55t21z5v55vlm25s55))/shop/lamp",
        "/shop/(X(1)S(lit3py55t21z5v55vlm25s55)F(a_B-c))/lamp",
        "/%28S%28lit3py55t21z5v55vlm25s55%29%29/shop/lamp",
        "/(lit3py55t21z5v55vlm25s55)/shop/lamp",
    ] {
        assert_eq!(pages("--pages-only", url), "/shop/lamp", "{url}");
    }
    assert_eq!(pages("--session-ids drop", "/(S(a)) /;jsessionid=1 /a;jsessionid=1;b=2?c"), "/ /a;b=2?c");
    let no_sessions = "/(draft)/a /a;side=left /wiki/JSESSIONID /wiki/Mercury_(planet) /wiki/Salt;Pepper";
    assert_eq!(pages("--pages-only", no_sessions), no_sessions);
    assert_eq!(pages("--pages-only --session-ids keep", "/a;jsessionid=1"), "/a;jsessionid=1");
}

#[test]
fn a_condition_on_the_page_takes_every_spelling() {
    let urls = "/caf%C3%A9 /café?id=2 /café?utm_source=x /z https://a.example/caf%c3%a9";
    for (flags, counted) in [
        ("--where @page=/café", "/caf%C3%A9 /café?utm_source=x https://a.example/caf%c3%a9"),
        ("--where @page!=https://a.example/caf%C3%A9#top", "/café?id=2 /z"),
        ("--where @page!~^/café$", "/z"),
        ("--pages-only --where @page~id=2", "/café"),
        ("--letter-case lower --trailing-slash drop --where @page=/Z/", "/z"),
        ("--collapse /c* --where @page=/café,/z", "/c* /z https://a.example/c*"),
    ] {
        assert_eq!(pages(flags, urls), counted, "{flags}");
    }
}

#[test]
fn a_rewrite_takes_every_spelling_and_keeps_the_pages_own() {
    let urls = "/café/ü /cafe\u{301}/ü /caf%C3%A9/%C3%BC /cafe%cc%81/%c3%bc /cafe/ü";
    for expression in ["/café/", "/cafe\u{301}/", "/caf%C3%A9/"] {
        assert_eq!(pages(&format!("--rewrite {expression}=>/tea/"), urls), "/cafe/ü /tea/%C3%BC /tea/ü");
    }
    assert_eq!(pages(r"--rewrite \d+$=>", "/café /a1"), "/a /café");
}

#[test]
fn sections_and_the_rules_of_fields_take_decomposed_letters() {
    let urls = "/café/a /cafe\u{301}/b /cafe%CC%81/c /cafe/d";
    for flags in [
        "--where @section=café",
        "--where @section=cafe\u{301}",
        "--where @section~^café$",
        r#"--where found=café --fields {"found":{"from":"@page","match":"café"}}"#,
    ] {
        assert_eq!(pages(flags, urls), "/cafe%CC%81/c /cafe\u{301}/b /café/a", "{flags}");
    }
}
