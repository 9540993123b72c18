//! What must hold for any bytes at all. Property tests and fuzzing both check it.

use std::sync::LazyLock;

use super::{Decoded, Decoder, PageRules, Query, Settings, TimeField, TrailingSlash, json, pattern_set};
use crate::engine::{Span, Timestamp};
use crate::source::Record;

/// Settings that between them reach every parser and rule.
static SETTINGS: LazyLock<Vec<Settings>> = LazyLock::new(|| {
    let name = |name: &str| Some(name.to_owned());
    let pages = PageRules {
        methods: vec!["GET".into()],
        statuses: vec![200..=299],
        drop_other_events: true,
        drop_bots: true,
        drop_static_files: true,
        drop_fragment: true,
        query: Query::KeepOnly(vec!["id".into()]),
        decode_percent: true,
        lowercase: true,
        trailing_slash: TrailingSlash::Drop,
        exclude: pattern_set(&["/admin/*".into()]).expect("a pattern"),
        collapse: vec!["/users/*".parse().expect("a pattern")],
        ..PageRules::default()
    };
    let template = r#"$http_x_forwarded_for $time_local $request "$http_user_agent" $host$request_uri"#;
    vec![
        Settings::default(),
        Settings { pages, group_by: name("site"), visitor_field: name("client"), ..Settings::default() },
        Settings {
            pages: PageRules { drop_origin: true, trailing_slash: TrailingSlash::Add, ..Default::default() },
            time_zone: Some(chrono_tz::Europe::Berlin),
            max_skew: Some(Span::seconds(60)),
            group_by: name("remote_user"),
            max_url_bytes: 20,
            ..Settings::default()
        },
        Settings {
            url_field: name("a.b"),
            time_field: TimeField::Named("t".into()),
            time_format: "%d/%m/%y %H:%M".parse().expect("a time format"),
            visitor_field: name("a"),
            ..Settings::default()
        },
        Settings { template: Some(template.parse().expect("a template")), ..Settings::default() },
        Settings { columns: ["time", "url", "host"].map(String::from).into(), ..Settings::default() },
    ]
});

const KAFKA_TIME: Option<Timestamp> = Some(Timestamp(1_709_632_801_000));

/// Checks each line as a record, and the first also as a setting. `choice` picks the other settings.
pub fn check(choice: u8, text: &[u8]) {
    json::oracle::assert_agrees(text);
    let mut settings = SETTINGS[usize::from(choice) % SETTINGS.len()].clone();
    let lines = text.split(|&byte| byte == b'\n').take(4);
    let first = lines.clone().next().unwrap_or_default();
    match choice {
        253 => settings.template = String::from_utf8_lossy(first).parse().ok(),
        254 => settings.time_format = String::from_utf8_lossy(first).parse().unwrap_or(settings.time_format),
        255 if first.len() < 24 => settings.pages.collapse.extend(String::from_utf8_lossy(first).parse()),
        _ => {}
    }
    let mut used = Decoder::new(&settings, [7; 16]);
    let table = used.header(first);
    for line in lines {
        let record = Record { table: table.as_ref(), ..Record::new(line) };
        used.decode_framed(&record);
        used.describe(&record);
        let decoded = used.decode(line, KAFKA_TIME);
        assert_eq!(
            decoded,
            Decoder::new(&settings, [7; 16]).decode(line, KAFKA_TIME),
            "records before matter"
        );
        if let Decoded::View(view) = decoded {
            assert!((Timestamp::EARLIEST..=Timestamp::LATEST).contains(&view.time));
            assert!((1..=settings.max_url_bytes).contains(&view.url.len()));
            assert!([view.url, view.group].iter().all(|text| std::str::from_utf8(text.as_bytes()).is_ok()));
        }
    }
}
