//! What the URL of a record is.

use serde_json::json;

use crate::replay::{json_lines, log_line, replay, timed};

#[test]
fn a_url_is_whole_however_it_is_split() {
    for members in [
        r#""properties":{"path":"/a","url":"https://x.example/a?p=1#/b"}"#,
        r#""properties":{"path":"/a","search":"?p=1","url":"https:\/\/x.example\/a?old#\/b"}"#,
        r##""properties":{"path":"/a","search":"?p=1","hash":"#/b"}"##,
        r#""pathname":"/a","href":"/a?p=1#/b""#,
        r#""url_path":"/a#/b","url_query":"p=1""#,
        r#""url":{"original":"/a?p=1","path":"/a","query":"p=1","fragment":"/b"}"#,
        r#""page_urlpath":"/a","page_urlquery":"p=1","page_urlfragment":"/b""#,
        r#""event_properties":{"[Amplitude] Page Path":"/a","[Amplitude] Page Location":"https://x.example/a?p=1#/b"}"#,
    ] {
        assert_eq!(replay(timed(members), &[]).pages(), ["/a?p=1#/b"], "{members}");
    }
    assert_eq!(
        replay("ts,url_path,url_query,url_fragment\n1709632801,/a,p=1,/b", &[]).pages(),
        ["/a?p=1#/b"]
    );
}

#[test]
fn nothing_else_is_added_to_a_url() {
    for members in [
        r#""path":"/a","page":"C# or F#?""#,
        r#""path":"/a","hash":"9e107d9d","search":"shoes""#,
        r#""path":"/a","href":"https://x.example/a?#""#,
        r#""request_uri":"/a","url":"/index.php?page=a""#,
    ] {
        assert_eq!(replay(timed(members), &[]).pages(), ["/a"], "{members}");
    }
    let chosen = replay(timed(r#""pathname":"/a","href":"/a?p=1""#), &["--url-field", "pathname"]);
    assert_eq!(chosen.pages(), ["/a"]);
}

#[test]
fn a_screens_name_is_its_page() {
    let input = [
        r#""type":"screen","name":"Home","anonymousId":"a","properties":{"tab":"news"}"#,
        r#""type":"screen","event":"Home","anonymousId":"a""#,
        r#""event":"$screen","distinct_id":"d","properties":{"$screen_name":"Home"}"#,
        r#""type":"identify","name":"Ada","anonymousId":"a""#,
        r#""type":"screen","name":"No tracker's""#,
    ];
    for flags in [&[][..], &["--static-files", "drop"]] {
        let found = replay(input.map(timed).concat(), flags);
        assert_eq!((found.pages(), found.rejected().len()), (vec!["Home".to_owned(); 3], 1));
    }
}

#[test]
fn credentials_are_no_part_of_a_url() {
    for (url, page) in [
        ("https://ada:secret@x.example/a", "https://x.example/a"),
        ("HTTP://token@x.example:8080", "HTTP://x.example:8080"),
        ("ftp://ada@mail.example:se%2Fc&r@t@x.example/é", "ftp://x.example/é"),
        ("//ada:secret@x.example/a", "//x.example/a"),
        ("/in?to=https://ada:secret@x.example/&b=http://c:d@e", "/in?to=https://x.example/&b=http://e"),
    ] {
        assert_eq!(replay(json_lines(&[url]), &[]).pages(), [page]);
    }
    for url in
        ["https://x.example/@a", "https://x.example?to=a@b", "//@a", "/?a=http://b&to=c@d", "mailto:a@b"]
    {
        assert_eq!(replay(json_lines(&[url]), &[]).pages(), [url]);
    }
    assert_eq!(
        replay(log_line("GET http://a:secret@x.example/", 200, "-"), &[]).pages(),
        ["http://x.example/"]
    );
}

#[test]
fn credentials_are_in_no_key_group_or_label() {
    let input = json!({"ts": 1_709_632_801, "url": "/", "from": "https://ada:secret@x.example/"});
    let found = replay(input.to_string(), &["--key", "from", "--group-by", "from", "--label", "from=from"]);
    let ranking = found.of_type("ranking").next().unwrap();
    let entry = &ranking["top"][0];
    assert_eq!([&ranking["group"], &entry["key"], &entry["labels"]["from"]], ["https://x.example/"; 3]);
}

#[test]
fn a_search_term_in_another_encoding_stays_as_written() {
    let input = json_lines(&["/?q=%A5A+B", "/?q=%A5a+B", "/?q=+%C3%89T%C3%89"]);
    let found = replay(input, &["--group-by", "@query:q", "--query", "drop"]);
    assert_eq!(found.pages(), ["%A5A+B|/", "%A5a+B|/", "été|/"]);
}

#[test]
fn credentials_are_in_no_late_or_rejected_record() {
    let record = |time: &str| format!("{{\"ts\":{time},\"url\":\"https://ann:hunter2@a.example/\"}}\n");
    let input = [record("1709632801"), record("1000000000"), record("\"soon\"")].concat();
    let found = replay(input, &[]);
    let set_aside =
        Vec::from_iter(found.of_type("late").chain(found.of_type("rejected")).map(ToString::to_string));
    assert_eq!(set_aside.len(), 2);
    assert!(set_aside.iter().all(|it| it.contains("a.example") && !it.contains("hunter2")), "{set_aside:?}");
}
