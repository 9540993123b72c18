use super::Hidden;

fn hidden(pattern: &str) -> Hidden {
    Hidden::new(&[pattern.into()]).unwrap()
}

/// Each line is a pattern, what it hides and what it leaves.
fn check(cases: &str, covers: impl Fn(&Hidden, &str) -> bool) {
    for case in cases.trim().lines() {
        let (pattern, texts) = case.trim().split_once(" hides ").unwrap();
        let ((gone, left), hidden) = (texts.split_once(" but not ").unwrap(), hidden(pattern));
        gone.split('|').for_each(|text| assert!(covers(&hidden, text.trim()), "{pattern} leaves {text}"));
        left.split('|').for_each(|text| assert!(!covers(&hidden, text.trim()), "{pattern} hides {text}"));
    }
}

#[test]
fn a_pattern_hides_every_spelling_of_its_page_and_no_other_page() {
    let cases = r"
        https://host/b?utm_source=letter hides /b | https://host/b | /b?utm_source=x but not https://other/b | /bb
        https://host/d/#comments hides https://host/d/ | /d | /d#top but not /d/e
        /café hides /caf%C3%A9 | /caf%c3%a9 | /CAF%C3%89 | /cafe%CC%81 but not /cafe | /caf%E9
        /caf%c3%a9 hides /café | /caf%C3%A9 but not /caf%25C3%25A9
        /caf%e9 x hides /caf%E9%20x but not /caf%E8%20x
        /n/d hides /n/d/ | /N/D | /n/./d | /x/../n/%64 | //n//d | /n/d;jsessionid=1 but not /n%2Fd | /x/n/d | n/d
        https://h.example/a hides http://H.example:80/a | https://u:p@www.h.example./a but not http://h.example:81/a
        www.h.example/a hides https://m.h.example/a | h.example/a | //h.example/a | /a but not https://g.example/a
        https://bücher.example/a hides https://xn--bcher-kva.example/a but not https://bucher.example/a
        news/a hides /news/a | https://host/news/a/ | news/a but not /x/news/a
        / hides / | https://host | /?a but not /a |
        /a?id=7&ref=x hides /a | /a?id=7 | /a?x=1&id=7 but not /a?id=8
        /?p=7 hides /?p=7&fbclid=1 but not / | /?p=8 | /?s=7
        https://host/#/a hides /#/a | /?x#/a/ but not / | /#/b
        /drafts/* hides /Drafts/a/b | https://host/drafts/ but not /drafts | /drafts-b | /b?c=/drafts/
        /*?preview=* hides /a?preview=1 but not /a
        https://spam.example/* hides http://spam.example | https://spam.example/a but not /a | https://host/a
        https://*.example/a hides https://b.example/a but not https://b.example/b | https://host/a
        *entw%C3%BCrfe* hides /a/Entwürfe | /entw%c3%bcrfe/a but not /a
        /a.*\b(c) hides /A.x/b(c)/ but not /ax/b(c)
        A-17 hides a-17 | /a-17 but not A-170 | x/A-17
        rude words hides Rude words but not rude
        ~^/é/\d+$ hides /%C3%A9/1 | https://host/É/1/?a but not /é/a
        ~caf%C3%A9 hides /café but not /cafe
    ";
    check(cases, Hidden::covers);
    assert!(hidden("/café").covers("/cafe\u{301}"));
}

#[test]
fn any_value_of_a_joined_group_may_be_the_page() {
    let cases = r"
        /n/a hides /n/a/DE | DE//n/a | /n/a/ | /n/a/Europe/Berlin | /n/a/https://r/x/y but not /n/ab/DE | /x/n/a/DE
        /n/a hides https://r/x/https://host/N/A/ | https://r///n/a | /n/a?b=/c/DE but not https://n/a/DE
        /n hides /n/DE | /n/https://r/x | DE/https://host/n but not /n/a/DE | /n/a/https://r/ | a.example/n | n/DE
        / hides //DE | https://host//DE | https://host/DE but not /n/a/DE | https://host/a/DE | a.example/ | /a/
        17 hides 17/DE | DE/17 but not /n/17/DE
    ";
    check(cases, |hidden, group| hidden.covers_group(group, "a,b"));
    check("/n hides /n | https://host/n/ but not n | /n/a", |hidden, group| hidden.covers_group(group, "a"));
    assert!(hidden("/a").covers_group(&"/".repeat(2000), "a,b"), "too many ways to take it apart");
}
