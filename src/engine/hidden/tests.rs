use super::Hidden;

fn hidden(pattern: &str) -> Hidden {
    Hidden::new(&[pattern.into()]).unwrap()
}

/// Each case is a pattern, what it hides and what it leaves, separated by ` | `.
fn check(cases: &[(&str, &str, &str)], covers: impl Fn(&Hidden, &str) -> bool) {
    for &(pattern, gone, left) in cases {
        let hidden = hidden(pattern);
        gone.split(" | ").for_each(|text| assert!(covers(&hidden, text), "{pattern} leaves {text}"));
        left.split(" | ").for_each(|text| assert!(!covers(&hidden, text), "{pattern} hides {text}"));
    }
}

#[test]
fn a_pattern_hides_every_spelling_of_its_page_and_no_other_page() {
    let cases = [
        (
            "https://host/b?utm_source=letter",
            "/b | https://host/b | /b?utm_source=x",
            "https://other/b | /bb",
        ),
        ("https://host/d/#comments", "https://host/d/ | /d | /d#top", "/d/e"),
        ("/café", "/caf%C3%A9 | /caf%c3%a9 | /CAF%C3%89 | /cafe\u{301}", "/cafe | /caf%E9"),
        ("/caf%c3%a9", "/café | /caf%C3%A9", "/caf%25C3%25A9"),
        ("/caf%e9 x", "/caf%E9%20x", "/caf%E8%20x"),
        ("/n/d", "/n/d/ | /N/D | /n/./d | /x/../n/%64 | //n//d | /n/d;jsessionid=1", "/n%2Fd | /x/n/d | n/d"),
        (
            "https://h.example/a",
            "http://H.example:80/a | https://u:p@www.h.example./a",
            "http://h.example:81/a",
        ),
        (
            "www.h.example/a",
            "https://m.h.example/a | h.example/a | //h.example/a | /a",
            "https://g.example/a",
        ),
        ("https://bücher.example/a", "https://xn--bcher-kva.example/a", "https://bucher.example/a"),
        ("news/a", "/news/a | https://host/news/a/ | news/a", "/x/news/a"),
        ("/", "/ | https://host | /?a", "/a | "),
        ("/a?id=7&ref=x", "/a | /a?id=7 | /a?x=1&id=7", "/a?id=8"),
        ("/?p=7", "/?p=7&fbclid=1", "/ | /?p=8 | /?s=7"),
        ("https://host/#/a", "/#/a | /?x#/a/", "/ | /#/b"),
        ("/drafts/*", "/Drafts/a/b | https://host/drafts/", "/drafts | /drafts-b | /b?c=/drafts/"),
        ("/*?preview=*", "/a?preview=1", "/a"),
        ("https://spam.example/*", "http://spam.example | https://spam.example/a", "/a | https://host/a"),
        ("https://*.example/a", "https://b.example/a", "https://b.example/b | https://host/a"),
        ("*entw%C3%BCrfe*", "/a/Entwürfe | /entw%c3%bcrfe/a", "/a"),
        (r"/a.*\b(c)", "/A.x/b(c)/", "/ax/b(c)"),
        ("A-17", "a-17 | /a-17", "A-170 | x/A-17"),
        ("rude words", "Rude words", "rude"),
        (r"~^/é/\d+$", "/%C3%A9/1 | https://host/É/1/?a", "/é/a"),
        ("~caf%C3%A9", "/café", "/cafe"),
    ];
    check(&cases, Hidden::covers);
}

#[test]
fn any_value_of_a_joined_group_may_be_the_page() {
    let cases = [
        (
            "/n/a",
            "/n/a/DE | DE//n/a | /n/a/ | /n/a/Europe/Berlin | /n/a/https://r/x/y",
            "/n/ab/DE | /x/n/a/DE",
        ),
        ("/n/a", "https://r/x/https://host/N/A/ | https://r///n/a | /n/a?b=/c/DE", "https://n/a/DE"),
        (
            "/n",
            "/n/DE | /n/https://r/x | DE/https://host/n",
            "/n/a/DE | /n/a/https://r/ | a.example/n | n/DE",
        ),
        ("/", "//DE | https://host//DE | https://host/DE", "/n/a/DE | https://host/a/DE | a.example/ | /a/"),
        ("17", "17/DE | DE/17", "/n/17/DE"),
    ];
    check(&cases, |hidden, group| hidden.covers_group(group, "a,b"));
    check(&[("/n", "/n | https://host/n/", "n | /n/a")], |hidden, group| hidden.covers_group(group, "a"));
    assert!(hidden("/a").covers_group(&"/".repeat(2000), "a,b"), "too many ways to take it apart");
}
