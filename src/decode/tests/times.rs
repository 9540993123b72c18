use chrono::DateTime;
use chrono_tz::Europe;

use super::{for_seeds, pick};
use crate::decode::time::TimeParser;
use crate::decode::{Decoded, Decoder, KafkaRecord, Layout, Record, Settings};
use crate::engine::Timestamp;
use crate::flags::from_flags;

#[test]
fn the_time_before_changes_nothing() {
    let spellings = ["%d/%b/%Y:%T %z", "%d/%m/%Y:%T %z", "%FT%T%.3fZ", "%F %T%.6f%:z", "%F %T,%3f", "%F %r"];
    for_seeds(10_000, |rng| {
        let (start, spelling) = (rng.i64(0..4_000_000_000_000), pick(rng, &spellings));
        let [first, mut second] = [start, start + rng.i64(0..20_000)]
            .map(|millis| DateTime::from_timestamp_millis(millis).unwrap().format(spelling).to_string());
        let at = rng.usize(..second.len());
        if rng.bool() {
            second.replace_range(at..=at, pick(rng, &["0", "3", "6", "9", "a", "M", "-", "/", ":", "."]));
        }
        let parser = || TimeParser::new("auto".parse().unwrap(), Some(Europe::Berlin));
        let read = |parser: &mut TimeParser, text: &str| parser.parse(text.as_bytes(), Layout::Plain);
        let mut used = parser();
        read(&mut used, &first).unwrap();
        assert_eq!(read(&mut used, &second), read(&mut parser(), &second), "{second}");
    });
}

#[test]
fn the_kafka_timestamp_stands_in_when_asked() {
    let sent = Timestamp(1_709_632_801_000);
    let [skew, always]: [Settings; 2] = ["--max-skew=1m", "--time-field=@kafka"].map(|it| from_flags(&[it]));
    for (settings, ahead, timestamp, expected) in [
        (&skew, 60_000, Some(sent), Some((60_000, false))),
        (&skew, -60_000, Some(sent), Some((-60_000, false))),
        (&skew, 60_001, Some(sent), Some((0, true))),
        (&skew, -60_001, Some(sent), Some((0, true))),
        (&skew, -sent.0 - 1, Some(sent), Some((0, true))),
        (&skew, 60_001, None, Some((60_001, false))),
        (&always, 5, Some(sent), Some((0, false))),
        (&always, 5, None, None),
    ] {
        let (record, mut time) = (format!(r#"{{"timestamp":{},"url":"/"}}"#, sent.0 + ahead), None);
        let kafka = KafkaRecord { topic: "views", timestamp, schema_id: &|| None };
        let take =
            |found: Decoded<'_>| time = if let Decoded::Entry(it) = found { it.time.ok() } else { None };
        Decoder::new(settings).read(&Record::new(record.as_bytes()), Some(kafka), take).unwrap();
        assert_eq!(time.map(|time| ((time.instant - sent).0, time.is_skewed)), expected, "{ahead}");
    }
}
