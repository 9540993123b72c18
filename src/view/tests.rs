//! Each form of a field, and properties. The page rules have their examples in `tests/formats`.

use serde_json::{Value, json};
use siphasher::sip::SipHasher13;

use super::condition::Condition;
use super::*;
use crate::decode::tests::{damage, pick};
use crate::decode::{KafkaRecord, Record};
use crate::engine::tests::for_each_seed;
use crate::engine::{Dictionary, Timestamp, Views};
use crate::flags::from_flags;

const KEY: [u8; 16] = [3; 16];

fn settings(pages: PageRules, lists: &[&[&str]]) -> Settings {
    let lists = lists.iter().map(|flags| from_flags(flags)).collect();
    Settings::new(Default::default(), pages, Default::default(), Vec::new(), lists)
}

/// A part of the view that the list with these flags counts, if it counts one. The record gets a time and a URL.
fn read<T>(flags: &[&str], fields: &Value, part: impl Fn(Views<'_>, &Dictionary) -> T) -> Option<T> {
    let mut record = json!({"timestamp": 1_709_632_801, "url": "/"});
    record.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    let kafka = KafkaRecord { topic: "web", timestamp: None, schema_id: &|| None };
    let settings = settings(PageRules { parameters: Some(Vec::new()), ..PageRules::default() }, &[flags]);
    let (mut reader, mut viewer) = (Reader::new(&settings, KEY), Viewer::new(&settings, KEY));
    let (mut rows, record) = (reader.empty_rows(), record.to_string());
    reader.read((0, &Record::new(record.as_bytes())), Some(kafka), Timestamp::LATEST, &mut rows).unwrap();
    let (batch, _) = viewer.view(&rows);
    let Item::Event(event) = batch.item(0, &[]) else { panic!("{record} is no event") };
    matches!(event.for_list(0), Selected::Counts { .. }).then(|| part(batch.views(0), batch.dictionary))
}

#[test]
fn each_form_of_a_field() {
    for (field, fields, value) in [
        ("$.geo.city", json!({"geo": {"city": "Köln"}}), "Köln"),
        ("a|b|c", json!({"a": "", "b": 7, "c": "no"}), "7"),
        ("a|b", json!({"a": "no", "a|b": "namesake"}), "namesake"),
        ("p[k=x|y,z].v|b", json!({"p": [{"k": "x|y,z", "v": true}]}), "true"),
        ("@page", json!({"url": "/a?b"}), "/a"),
        ("@page", json!({"@page": "namesake"}), "namesake"),
        ("@site", json!({"url": "https://WWW.A.example:8443/b"}), "www.a.example"),
        ("@section", json!({"url": "https://a.example/news/x/y"}), "news"),
        ("@section", json!({"url": "/news?from=/a/b"}), ""),
        ("@referrer", json!({"referrer": "https://WWW.Search.example/?q=1"}), "search.example"),
        ("@referrer", json!({}), "(direct)"),
        ("utm|@referrer", json!({"utm": "mail"}), "mail"),
        ("@query:q", json!({"url": "/s?qq=1&q=+CAF%C3%89+au%20lait%2B+#q=2"}), "café au lait+"),
        ("@query:q", json!({"url": "/s?q=caf%E9"}), "caf%E9"),
        ("@query:q|@query:s[]", json!({"url": "/s?q=&s%5B%5D=b"}), "b"),
        ("@topic", json!({}), "web"),
        ("site,@section,x", json!({"host": "A.example", "url": "/news/a"}), "a.example/news/"),
        ("a,b", json!({"a": "no", "a,b": "namesake"}), "namesake"),
        ("client", json!({"client": "shop", "ip": "192.0.2.1"}), "shop"),
    ] {
        let group = read(&["--group-by", field], &fields, |view, texts| texts.get(view.groups[0]).to_owned());
        assert_eq!(group.unwrap(), value, "{field}");
    }
}

#[test]
fn each_form_of_a_condition() {
    let fields = json!({"country": "DE", "n": 2, "p": [{"k": "a", "v": "x=y"}]});
    let holds = |text| read(&["--where", text], &fields, |_, _| ()).is_some();
    for text in
        ["country=FR, DE", "country = 'DE'", "n!=1,3", "no=", "no!=x", "country~^D", "n!~1", "p[k=a].v=x=y"]
    {
        assert!(holds(text), "{text}");
    }
    for text in ["country=de", "country=D", "country!=FR,DE", "no!=", "no~.", "n!~^[1,2]$"] {
        assert!(!holds(text), "{text}");
    }
    for text in ["country", "=DE", "n==2", "n>=2", "n=~2", "n~(", "a|=1"] {
        assert!(text.parse::<Condition>().is_err(), "{text}");
    }
}

#[test]
fn sums_are_exact_to_three_decimals() {
    let sum = |value: Value| read(&["--sum-field=n"], &json!({"n": value}), |view, _| view.sums[0]).unwrap();
    let numbers = [json!(1.001), json!(" 2.5e1"), json!(0.0126), json!(1e12)];
    assert_eq!(numbers.map(sum), [1001, 25_000, 13, 10_u64.pow(15)]);
    let others = [json!(-1), json!("1,500"), json!("NaN"), json!(1.1e12), json!(null), json!([])];
    assert_eq!(others.map(sum), [0; 6]);
    for_each_seed(300, |rng| {
        let thousandths = rng.u64(..10_u64.pow(15));
        assert_eq!(sum(json!(format!("{}.{:03}", thousandths / 1000, thousandths % 1000))), thousandths);
    });
}

#[test]
fn a_long_label_is_cut_and_a_long_key_or_group_refused() {
    let long =
        |bytes| json!({"v": format!("a{}", "é".repeat(bytes / 2)), "url": format!("/{}", "a".repeat(bytes))});
    let label = read(&["--label=v=v"], &long(600), |view, texts| texts.get(view.labels[0][0]).len());
    assert_eq!(label, Some(511));
    for (flag, within) in [("--group-by=v", 254), ("--group-by=@page", 2046), ("--key=v", 8190)] {
        let beyond = json!({"v": long(within + 2)["v"], "url": long(2048)["url"]});
        assert_eq!([long(within), beyond].map(|it| read(&[flag], &it, |_, _| ())), [Some(()), None]);
    }
}

/// Stored state holds these hashes.
#[test]
fn visitors_hash_as_in_the_first_release() {
    let fields = json!({"id": "é1", "ip": "192.0.2.1:80, 10.0.0.1", "user_agent": "A \"B\""});
    for (field, bytes) in [("id", "é1"), ("other|id", "é1"), ("client", "192.0.2.1\0A \"B\"")] {
        let visitor = read(&["--visitor-field", field], &fields, |view, _| view.visitors[0]);
        assert_eq!(visitor, Some(SipHasher13::new_with_key(&KEY).hash(bytes.as_bytes())), "{field}");
    }
}

#[test]
fn a_fingerprint_follows_the_lists_own_filters_only() {
    let first = |lists: &[&[&str]], drop_bots| {
        settings(PageRules { drop_bots, ..Default::default() }, lists).fingerprint(0)
    };
    let usual = first(&[&["--where=a=1"]], false);
    assert_eq!(first(&[&["--where=a=1"], &["--key=k", "--where=b=2"]], false), usual);
    assert_ne!(first(&[&["--where=a=2"]], false), usual);
    assert_ne!(first(&[&["--where=a=1"]], true), usual);
}

#[test]
fn lists_are_independent_even_on_damaged_records() {
    let samples: Vec<_> = include_str!("../../tests/formats/records.txt").lines().collect();
    let mut counted = 0;
    for_each_seed(1000, |rng| {
        let setting = pick(rng, &["url", "status=200", "a|url,@site", "@query:id", "x[0]|host!~^a"]);
        let mut text = [setting, pick(rng, &samples)].join("\n").into_bytes();
        damage(rng, &mut text);
        counted += invariants::check(rng.u8(..), &text);
    });
    assert!(counted > 500, "only {counted} views were compared");
}

#[test]
fn a_rewritten_url_is_not_rewritten_again() {
    let pieces = ["/", "A", "É", "%41", "%c3%89", "%2f", "%ff", "?", "&", "id=1", "x=2", "#", ".", "é"];
    for_each_seed(1000, |rng| {
        let rules = invariants::rules(rng.u8(..));
        let host = if rules.adds_origin() { "b.example" } else { "" };
        let page = |url: &str| Rewriter::new(rules.clone()).page(url, host.as_bytes()).unwrap().0.to_owned();
        let path: String = (0..rng.usize(..6)).map(|_| pick(rng, &pieces)).collect();
        let once = page(&format!("{}/{path}", pick(rng, &["", "https://A.example"])));
        assert_eq!(page(&once), once);
    });
}
