//! What must hold for any bytes at all. Property tests and fuzzing both check it.

use std::sync::LazyLock;

use serde::de::IgnoredAny;
use serde_json::Value;

use super::fault::{Fault, MAX_ENTRIES};
use super::json::{Child, ValueType, children};
use super::text::Text;
use super::{Decoded, Decoder, Entry, KafkaRecord, Record, Role, Settings, site};
use crate::engine::Timestamp;
use crate::flags::from_flags;

/// Settings that between them reach every parser.
static SETTINGS: LazyLock<Vec<Settings>> = LazyLock::new(|| {
    let template = r#"$http_x_forwarded_for $time_local $request "$http_user_agent" $host$request_uri"#;
    let of = |flags: &[&str], wanted: &[&str]| Settings {
        wanted: wanted.iter().map(|&it| it.into()).collect(),
        ..from_flags(flags)
    };
    vec![
        Settings::default(),
        Settings { needs_details: true, ..Settings::default() },
        of(&["--input-time-zone=Europe/Berlin", "--max-skew=1m"], &["remote_user"]),
        of(&["--url-field=a.b", "--time-field=t", "--time-format=%d/%m/%y %H:%M"], &["a"]),
        Settings { needs_url: false, ..of(&[], &["tags[*].a", "a[0]", "batch[type=page].url"]) },
        of(&["--nginx-log-format", template], &[]),
        of(&["--columns=time,url,host"], &[]),
    ]
});

/// Checks each line and the whole as a record, and the first also as a setting. `choice` picks the other settings.
pub fn check(choice: u8, text: &[u8]) {
    assert_agrees(text);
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
        assert_forgets(&mut used, &settings, line);
    }
}

/// Panics unless a decoder that has read other records reads this one as a new decoder does.
pub fn assert_forgets(used: &mut Decoder, settings: &Settings, bytes: &[u8]) {
    let kafka =
        KafkaRecord { topic: "views", timestamp: Some(Timestamp(1_709_632_801_000)), schema_id: &|| None };
    let [used, new] =
        [used, &mut Decoder::new(settings)].map(|it| readings(it, &Record::new(bytes), Some(kafka)));
    assert_eq!(used, new, "records before matter to {}", bytes.escape_ascii());
}

/// All that can be asked of each entry of a record, as text.
fn readings(decoder: &mut Decoder, record: &Record<'_>, kafka: Option<KafkaRecord<'_>>) -> Vec<String> {
    let (mut all, [site, agent, id]) = (Vec::new(), &mut <[Vec<u8>; 3]>::default());
    let read = decoder.read(record, kafka, |decoded| match decoded {
        Decoded::Entry(entry @ Entry { fields, url, time, .. }) => {
            assert!(time.iter().all(|it| (Timestamp::EARLIEST..=Timestamp::LATEST).contains(&it.instant)));
            assert!(url.iter().all(|url| !url.is_empty() && str::from_utf8(url.as_bytes()).is_ok()));
            let client = fields.get(Role::Address).map(|address| site::client(address.raw));
            let values = Vec::from_iter(fields.values(0).map(|it| it.bytes(&mut Vec::new()).map(Vec::from)));
            let details = (fields.site(site), fields.agent(agent), fields.get(Role::Referrer), entry.id(id));
            all.push(format!("{url:?} {time:?} {client:?} {values:?} {details:?}"));
        }
        Decoded::Rejected(rejection, part) => all.push(format!("{rejection:?} {part:?}")),
        other => all.push(format!("{:?}", std::mem::discriminant(&other))),
    });
    assert!(read.is_ok() && !all.is_empty(), "a record was lost");
    all
}

/// Panics unless the scanner and `serde_json` read the same from the same objects. Returns whether they read one.
pub fn assert_agrees(json: &[u8]) -> bool {
    assert!(json.len() < 2 * MAX_ENTRIES, "`children` would not list them all");
    let (shown, scanned) = (json.escape_ascii(), children(json).map(drop));
    if scanned != Err(Fault::DeepJson) {
        assert_eq!(scanned.is_ok(), serde_json::from_slice::<IgnoredAny>(json).is_ok(), "{shown}");
    }
    let is_object = json.trim_ascii().starts_with(b"{");
    let ours = value(ValueType::Object, Text::plain(json)).filter(|_| is_object);
    assert_eq!(ours, serde_json::from_slice(json).ok().filter(Value::is_object), "{shown}");
    ours.is_some()
}

fn value(value_type: ValueType, text: Text<'_>) -> Option<Value> {
    let string = |text: Text<'_>| String::from_utf8(text.bytes(&mut Vec::new()).ok()?.to_vec()).ok();
    let item = |child: Child<'_>| value(child.value_type, child.text);
    let member = |child: Child<'_>| Some((string(child.key)?, item(child)?));
    let children = || children(text.raw).ok().map(IntoIterator::into_iter);
    match value_type {
        ValueType::Object => children()?.map(member).collect::<Option<_>>().map(Value::Object),
        ValueType::Array => children()?.map(item).collect::<Option<_>>().map(Value::Array),
        ValueType::String => string(text).map(Value::String),
        ValueType::Number => serde_json::from_slice(text.raw).ok().map(Value::Number),
        ValueType::Boolean => Some(Value::Bool(text.raw == b"true")),
        ValueType::Null => Some(Value::Null),
    }
}
