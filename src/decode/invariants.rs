//! What must hold for any bytes at all. Property tests and fuzzing both check it.

use std::sync::LazyLock;

use super::binary::KafkaRecord;
use super::decoder::Decoder;
use super::entry::{Decoded, Entry};
use super::fault::Fault;
use super::record::Record;
use super::role::Role;
use super::settings::{Settings, TimeField};
use super::{json, site};
use crate::engine::{Span, Timestamp};

/// Settings that between them reach every parser.
static SETTINGS: LazyLock<Vec<Settings>> = LazyLock::new(|| {
    let name = |name: &str| Some(name.to_owned());
    let template = r#"$http_x_forwarded_for $time_local $request "$http_user_agent" $host$request_uri"#;
    vec![
        Settings::default(),
        Settings { needs_details: true, ..Settings::default() },
        Settings {
            time_zone: Some(chrono_tz::Europe::Berlin),
            max_skew: Some(Span::seconds(60)),
            wanted: vec!["remote_user".into()],
            ..Settings::default()
        },
        Settings {
            url_field: name("a.b"),
            time_field: TimeField::Named("t".into()),
            time_format: "%d/%m/%y %H:%M".parse().expect("a time format"),
            wanted: vec!["a".into()],
            ..Settings::default()
        },
        Settings {
            needs_url: false,
            wanted: ["tags[*].a", "a[0]", "batch[type=page].url"].map(String::from).into(),
            ..Settings::default()
        },
        Settings { template: Some(template.parse().expect("a template")), ..Settings::default() },
        Settings { columns: ["time", "url", "host"].map(String::from).into(), ..Settings::default() },
    ]
});

const KAFKA_TIME: Option<Timestamp> = Some(Timestamp(1_709_632_801_000));

/// Checks each line and the whole as a record, and the first also as a setting. `choice` picks the other settings.
pub fn check(choice: u8, text: &[u8]) {
    json::oracle::assert_agrees(text);
    let mut settings = SETTINGS[usize::from(choice) % SETTINGS.len()].clone();
    let lines = text.split(|&byte| byte == b'\n').take(4);
    let first = lines.clone().next().unwrap_or_default();
    match choice {
        253 => settings.template = String::from_utf8_lossy(first).parse().ok(),
        254 => settings.time_format = String::from_utf8_lossy(first).parse().unwrap_or(settings.time_format),
        _ => {}
    }
    let mut used = Decoder::new(&settings);
    let table = used.header(first);
    for line in lines.chain([text]) {
        let record = Record { table: table.as_ref(), ..Record::new(line) };
        readings(&mut used, &record, None);
        used.describe(&record, None);
        let read = readings(&mut used, &Record::new(line), KAFKA_TIME);
        let afresh = readings(&mut Decoder::new(&settings), &Record::new(line), KAFKA_TIME);
        assert_eq!(read, afresh, "records before matter");
        for Reading { time, url, .. } in read.into_iter().flatten() {
            assert!((Timestamp::EARLIEST..=Timestamp::LATEST).contains(&time));
            assert!(!url.is_empty() && std::str::from_utf8(url.as_bytes()).is_ok());
        }
    }
}

/// An entry that owns its parts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reading {
    pub time: Timestamp,
    pub is_skewed: bool,
    pub url: String,
    /// The client's address, the user agent, the values of the first wanted field, and the event's ID.
    pub details: [Vec<u8>; 4],
}

/// Each entry of a record, or what was wrong with it.
pub fn readings(
    decoder: &mut Decoder,
    record: &Record<'_>,
    timestamp: Option<Timestamp>,
) -> Vec<Result<Reading, String>> {
    let reading = |entry: Entry<'_>| -> Result<Reading, Fault> {
        let (url, time, fields) = (entry.url?.to_owned(), entry.time?, entry.fields);
        // These must not panic either.
        let _ = (fields.site(&mut Vec::new()), fields.get(Role::Referrer), fields.agent(&mut Vec::new()));
        let mut details: [Vec<u8>; 4] = Default::default();
        let texts = [fields.get(Role::Address), fields.get(Role::Agent)];
        for (text, bytes) in texts.into_iter().zip(&mut details) {
            text.map_or(Ok(()), |text| text.append_to(bytes))?;
        }
        fields.values(0).try_for_each(|value| value.append_to(&mut details[2]))?;
        details[3] = entry.id(&mut Vec::new()).unwrap_or_default().to_vec();
        details[0] = site::client(&details[0]).to_vec();
        Ok(Reading { time: time.instant, is_skewed: time.is_skewed, url, details })
    };
    let mut all = Vec::new();
    let read =
        decoder.read(record, Some(KafkaRecord { topic: "views", timestamp, header: &|_| None }), |decoded| {
            all.push(match decoded {
                Decoded::Entry(entry) => reading(entry).map_err(|fault| format!("{fault:?}")),
                other => Err(format!("{other:?}")),
            });
        });
    read.expect("no registry is set");
    assert!(!all.is_empty(), "a record was lost");
    all
}
