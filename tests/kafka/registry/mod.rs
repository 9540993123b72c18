//! Avro and Protobuf, from a schema file and from a registry.

mod stand_in;

use prost_reflect::prost::encoding::encode_varint;

use self::stand_in::{Outage, Registry};
use crate::support::{Instance, Job, ORIGIN, Scratch, view, wait_until};
use crate::trial::{read_topic, replay};
use crate::{TUMBLING, assert_mentions, assert_nothing_late, assert_top, job};

const AVRO: &str = r#"{"type": "record", "name": "View", "fields": [
    {"name": "timestamp", "type": {"type": "long", "logicalType": "timestamp-millis"}},
    {"name": "url", "type": "string"}]}"#;
/// Renames the URL, changes the time's unit and refers to another subject.
const AVRO_EVOLVED: &str = r#"{"type": "record", "name": "View", "fields": [
    {"name": "timestamp", "type": {"type": "long", "logicalType": "timestamp-micros"}},
    {"name": "seen", "type": "string", "aliases": ["url"]},
    {"name": "device", "type": ["null", "web.Device"], "default": null}]}"#;
const DEVICE: &str =
    r#"{"type": "enum", "name": "Device", "namespace": "web", "symbols": ["DESK", "PHONE"]}"#;
const PROTO: &str = r#"syntax = "proto3";
    import "google/protobuf/timestamp.proto";
    import "web/page.proto";
    message Other { int32 other = 1; }
    message Events { message View { google.protobuf.Timestamp timestamp = 1; Page page = 2; } }"#;
const PAGE: &str = r#"syntax = "proto3"; message Page { string url = 1; }"#;
/// Two indexes, 1 and 0, as zigzag numbers.
const EVENTS_VIEW: [u8; 3] = [4, 2, 0];

fn varint(number: i64) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode_varint(number as u64, &mut bytes);
    bytes
}

fn avro(ticks: i64, url: &str) -> Vec<u8> {
    [varint(ticks * 2), varint(url.len() as i64 * 2), url.into()].concat()
}

fn avro_view(seconds: i64, url: &str) -> Vec<u8> {
    avro(ORIGIN + seconds * 1000, url)
}

fn evolved_view(seconds: i64, url: &str) -> Vec<u8> {
    [avro((ORIGIN + seconds * 1000) * 1000, url), vec![2, 2]].concat()
}

fn proto_view(seconds: i64, url: &str) -> Vec<u8> {
    let field = |number: u8, bytes: &[u8]| [&[number << 3 | 2, bytes.len() as u8], bytes].concat();
    [field(1, &[vec![8], varint(ORIGIN / 1000 + seconds)].concat()), field(2, &field(1, url.as_bytes()))]
        .concat()
}

fn framed(id: u32, payload: impl AsRef<[u8]>) -> Vec<u8> {
    [&[0], &id.to_be_bytes()[..], payload.as_ref()].concat()
}

fn produce(job: &Job, records: impl IntoIterator<Item = Vec<u8>>) {
    job.produce(records.into_iter().map(|record| (0, record)));
}

fn start(job: &Job, flags: &str) -> Instance {
    Instance::spawn(&job.group, job.command("run", flags).env("no_proxy", "*"))
}

#[test]
fn one_topic_may_mix_every_encoding_and_each_schema_is_fetched_once() {
    let (job, registry) = (job("registry-mixed", 1), Registry::start());
    registry.register(1, "views-v1", "AVRO", AVRO, &[]);
    registry.register(2, "device", "AVRO", DEVICE, &[]);
    registry.register(3, "views-v2", "AVRO", AVRO_EVOLVED, &[("web.Device", "device")]);
    registry.register(4, "web/page.proto", "PROTOBUF", PAGE, &[]);
    registry.register(5, "views-proto", "PROTOBUF", PROTO, &[("web/page.proto", "web/page.proto")]);
    registry.register(6, "views-json", "JSON", "{}", &[]);
    let records = [
        framed(1, avro_view(1, "/avro")),
        framed(3, evolved_view(2, "/avro")),
        framed(5, [&EVENTS_VIEW[..], &proto_view(3, "/protobuf")].concat()),
        framed(6, view(4, "/framed")),
        view(5, "/plain").into(),
    ];
    produce(&job, records.into_iter().cycle().take(50));

    let flags = format!("{TUMBLING} --schema-registry {}/", registry.url);
    assert_top(
        &replay(&job, &flags)[0],
        &[("/avro", 20), ("/framed", 10), ("/plain", 10), ("/protobuf", 10)],
    );
    assert_eq!(registry.take_requests().len(), 6);
    let (report, _) = read_topic(&job, 0, &format!("inspect {flags}"));
    assert_mentions(&report, &["Format: Avro", "Format: Protobuf", "Format: JSON"]);
}

#[test]
fn a_record_that_can_never_be_read_is_rejected_with_its_cause() {
    let (job, registry) = (job("registry-rejects", 1), Registry::start());
    registry.register(1, "views", "AVRO", AVRO, &[]);
    registry.register(2, "broken", "PROTOBUF", "message {", &[]);
    registry.register(3, "orphan", "AVRO", AVRO_EVOLVED, &[("web.Device", "gone")]);
    registry.register(4, "loop", "PROTOBUF", "import 'loop.proto';", &[("loop.proto", "loop")]);
    registry.register(5, "page", "PROTOBUF", PAGE, &[]);
    let causes = [
        (framed(1, [2]), "does not fit its Avro schema"),
        (framed(2, [0]), "schema 2 cannot be used"),
        (framed(3, [0]), "lacks its reference \"web.Device\""),
        (framed(4, [0]), "schema 4 cannot be used"),
        (framed(5, EVENTS_VIEW), "message indexes"),
        (framed(9, [0]), "no schema with ID 9"),
        (framed(u32::MAX, [0]), "no schema with ID 4294967295"),
    ];
    produce(&job, causes.iter().map(|(record, _)| record.clone()).chain([framed(1, avro_view(1, "/good"))]));

    let results = replay(&job, &format!("{TUMBLING} --schema-registry {}", registry.url));
    for ((_, cause), rejected) in causes.iter().zip(&results) {
        assert_mentions(rejected["detail"].as_str().unwrap(), &[cause]);
    }
    assert_top(&results[causes.len()], &[("/good", 1)]);
    assert_mentions(&read_topic(&job, 1, "replay").1, &["looks like Avro or Protobuf", "--schema-registry"]);
}

#[test]
fn a_schema_file_reads_bare_and_framed_records() {
    let scratch = Scratch::default();
    scratch.write("page.proto", PAGE);
    let avro_file = scratch.write("view.avsc", AVRO);
    let proto_file = scratch.write("view.proto", PROTO.replace("web/", ""));

    let avro_job = job("schema-file-avro", 1);
    produce(&avro_job, [avro_view(1, "/a"), framed(7, avro_view(2, "/a"))]);
    assert_top(
        &replay(&avro_job, &format!("{TUMBLING} --schema-file {}", avro_file.display()))[0],
        &[("/a", 2)],
    );

    let proto_job = job("schema-file-proto", 1);
    produce(&proto_job, [proto_view(1, "/p"), framed(7, [&EVENTS_VIEW[..], &proto_view(2, "/p")].concat())]);
    let flags = format!("{TUMBLING} --schema-file {} --proto-message Events.View", proto_file.display());
    assert_top(&replay(&proto_job, &flags)[0], &[("/p", 2)]);
}

#[test]
fn the_service_waits_out_every_kind_of_outage_and_loses_nothing() {
    let (job, registry) = (job("registry-outage", 1).with(TUMBLING), Registry::start());
    registry.register(1, "views-v1", "AVRO", AVRO, &[]);
    registry.register(2, "device", "AVRO", DEVICE, &[]);
    registry.register(3, "views-v2", "AVRO", AVRO_EVOLVED, &[("web.Device", "device")]);
    produce(&job, [framed(1, avro_view(1, "/before"))]);
    let mut instance = start(&job, &format!("--schema-registry {}", registry.url));
    instance.wait_for_metric("records_total{outcome=\"counted\"}", 1.0);

    registry.set_outage(Some(Outage::Status(500)));
    produce(&job, [framed(1, avro_view(11, "/cached"))]);
    assert_top(&job.wait_for_ranking(10), &[("/before", 1)]);
    produce(
        &job,
        [
            framed(1, avro_view(12, "/cached")),
            framed(3, evolved_view(13, "/new")),
            framed(1, avro_view(21, "/after")),
        ],
    );
    instance.wait_for_log(&["schema registry", "HTTP 500"]);
    // Together these outlast a transaction. A 404 that is not the registry's own is an outage too.
    for outage in [Outage::Status(404), Outage::HangUp, Outage::Silence] {
        registry.set_outage(Some(outage));
        registry.take_requests();
        let mut attempts = 0;
        wait_until(&format!("three attempts during {outage:?}"), || {
            attempts += registry.take_requests().len();
            attempts >= 3
        });
    }
    assert_eq!(instance.get("/healthz").0, 200);

    registry.set_outage(None);
    assert_top(&job.wait_for_ranking(20), &[("/cached", 2), ("/new", 1)]);
    instance.wait_for_metric("records_total{outcome=\"counted\"}", 5.0);
    assert_nothing_late(&job);
}

#[test]
fn tls_and_basic_authentication_work_and_each_failure_is_named() {
    let (job, scratch) = (job("registry-secured", 1), Scratch::default());
    let (registry, certificate) = Registry::start_secured("reader:hunter2:x");
    registry.register(1, "views", "AVRO", AVRO, &[]);
    produce(&job, [framed(1, avro_view(1, "/a"))]);
    let file = |name: &str, text: &[u8]| scratch.write(name, text).display().to_string();
    let url = format!("--schema-registry {}", registry.url);
    let trust = format!("--schema-registry-ca-file {}", file("ca.pem", &certificate));
    let right = format!("--schema-registry-auth-file {}", file("right", b"reader:hunter2:x\n"));
    let wrong = format!("--schema-registry-auth-file {}", file("wrong", b"reader:hunter2:y\n"));

    assert_top(&replay(&job, &format!("{TUMBLING} {url} {trust} {right}"))[0], &[("/a", 1)]);
    std::thread::scope(|scope| {
        for (flags, cause) in
            [([&url, &trust, &wrong], "refused access (HTTP 401)"), ([&url, &right, &right], "not trusted")]
        {
            let job = &job;
            scope.spawn(move || {
                let (results, message) =
                    read_topic(job, 1, &format!("replay {}", flags.map(String::as_str).join(" ")));
                assert_mentions(&message, &[cause]);
                assert!(results.is_empty() && !message.contains("hunter2"), "{results}{message}");
            });
        }
    });
}
