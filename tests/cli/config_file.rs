//! Variables and the configuration file.

use crate::program::{Program, hotpages};
use crate::views;

fn validate(yaml: impl AsRef<[u8]>) -> Program {
    hotpages("validate --config c.yaml").file("c.yaml", yaml)
}

#[test]
fn flags_beat_variables_which_beat_the_file() {
    hotpages("--config c.yaml validate --top 1 --hide /flag")
        .file("c.yaml", "top: 3\ndelay: 3s\nlateness: 3m\nhide: [/file]\npages-only: true")
        .env("HOTPAGES_TOP", "2")
        .env("HOTPAGES_DELAY", "2s")
        .env("HOTPAGES_LATENESS", "")
        .env("HOTPAGES_PAGES_ONLY", "false")
        .exits(0)
        .prints(&[
            "top: 1 # flag",
            "delay: 2s # HOTPAGES_DELAY",
            "lateness: 3m # c.yaml",
            "pages-only: false",
        ])
        .prints(&["hide: # flag\n - /flag\n"])
        .never_shows("/file");
}

#[test]
fn the_layers_reach_the_engine() {
    let replayed = hotpages("replay -")
        .env("HOTPAGES_CONFIG", "c.yaml")
        .env("HOTPAGES_HIDE", "/a\n/b\n")
        .file("c.yaml", "window: 5s\noutput: json\nupdates: off\npages-only: true")
        .input(views(&[(0, "/a"), (0, "/b"), (0, "/c?x=1"), (0, "/d.png")]))
        .exits(0);
    let tops: Vec<_> = replayed.json().iter().map(|ranking| ranking["top"].clone()).collect();
    assert_eq!(tops, [serde_json::json!([{"rank": 1, "url": "/c", "views": 1}])]);
}

#[test]
fn one_file_serves_every_command() {
    let yaml = "window: 5s\noutput: json\ncount: 3\nlog-format: json\ngroup: shop\nstart-from: latest";
    for command in ["validate", "generate", "replay -", "inspect -"] {
        hotpages(&format!("{command} --config c.yaml")).file("c.yaml", yaml).exits(0);
    }
}

#[test]
fn the_manuals_example_is_valid() {
    let (_, example) = include_str!("../../docs/configuration.md").split_once("```yaml\n").unwrap();
    validate(example.split_once("```").unwrap().0).exits(0).prints(&["window: 1h # c.yaml"]);
}

#[test]
fn the_file_may_come_from_windows() {
    let yaml = "\u{feff}# Settings\r\ntop: 7\r\nhide:\r\n  - /café\r\n";
    let utf16 = |to_bytes: fn(u16) -> [u8; 2]| yaml.encode_utf16().flat_map(to_bytes).collect::<Vec<_>>();
    for bytes in [yaml.as_bytes().to_vec(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        validate(bytes).exits(0).prints(&["top: 7", "- \"/café\"\n"]);
    }
}

#[test]
fn the_file_may_come_from_helm() {
    validate("max-pages: 5e+06\nupdates: false\nslide: null\nhide: []").exits(0).prints(&["updates: off"]);
    validate("{}").exits(0);
}

/// A field's type and its parser's are only compared once the setting has a value.
#[test]
fn settings_without_a_default_take_values_in_each_of_their_forms() {
    let yaml = "brokers: [a:1, b:2]\ninput-topic: [a, 'b, c']\nrankings-topic: r\nupdates-topic: u\nlate-topic: false
start-from: 2h\nrankers: 2\nslide: 1m\nearly-every: 5s\nrankings: [final, latest]\nmax-groups: 1_000\nmax-memory: 2Gi
key: k\ngroup-by: [site, '@section']\nvisitor-field: client\nsum-field: s\nlabel: {title: t}\nwhere: {a: b}
columns: [timestamp, url]\nurl-field: url\ntime-field: timestamp\ninput-time-zone: europe/berlin\nmax-skew: 1m
methods: [GET, HEAD]\nstatuses: any\nstatic-files: drop\nbots: drop\nother-events: keep\nquery: drop\nfragment: keep
keep-parameter: [id]\ncollapse: /u/*\nletter-case: lower\nhttp: false\npublic-list: default\nhttp-allow-origin: '*'";
    validate(yaml).exits(0).prints(&[
        "brokers: a:1,b:2 #",
        "late-topic: off #",
        "rankings: final,latest #",
        "- \"title=t\"\n",
        "methods: GET,HEAD #",
        "http: off #",
    ]);
}

#[test]
fn a_wrong_file_is_explained() {
    for (yaml, reason) in [
        (&b"max_pages: 5"[..], "did you mean \"max-pages\"?"),
        (b"Window: 5s", "did you mean \"window\"?"),
        (b"top: [1, 2]", "\"top\" takes one value"),
        (b"pages-only: maybe", "takes true or false"),
        (b"hide: {a: b}", "takes a list"),
        (b"window: 600", "--window (from c.yaml): \"600\" has no unit"),
        (b"top: 1\ntop: 2", "line 2"),
        (b"top: 1\nwindow: \"5s", "not valid YAML"),
        ("delay: 1s\ntop:\u{a0}1\nwindow: 5s".as_bytes(), "no-break space in line 2"),
        (b"top = 1", "one setting a line"),
        (b"yes: true", "only be given as a flag"),
        (b"hide: /caf\xe9", "save it as UTF-8"),
        (&vec![b'#'; (1 << 20) + 1], "larger than 1 MiB"),
    ] {
        validate(yaml).exits(2).says(&["c.yaml", reason]);
    }
    hotpages("validate --config none.yaml").exits(2).says(&["--config: cannot read none.yaml"]);
}

#[test]
fn a_misspelt_variable_is_an_error_but_those_of_kubernetes_are_not() {
    hotpages("validate").env("HOTPAGES_WINDOWS", "5s").exits(2).says(&["did you mean HOTPAGES_WINDOW?"]);
    hotpages("validate")
        .env("HOTPAGES_PORT", "tcp://127.0.0.1:8080")
        .env("HOTPAGES_PORT_8080_TCP_ADDR", "127.0.0.1")
        .env("HOTPAGES_SERVICE_HOST", "127.0.0.1")
        .env("HOTPAGES_KAFKA_SERVICE_PORT_HTTP", "8080")
        .env("HOTPAGES_IMAGE", "hotpages:latest")
        .exits(0)
        .prints(&["# HOTPAGES_IMAGE is not a setting and is ignored"])
        .never_shows("HOTPAGES_PORT");
}

#[test]
fn kafka_options_merge_by_key_and_secrets_never_show() {
    hotpages("validate --config c.yaml -X client.rack=flag")
        .file("c.yaml", "kafka-option:\n  client.rack: file\n  client.id: 007\n  sasl.password: hunter2")
        .env("HOTPAGES_KAFKA_OPTION", "ssl.key.password=hunter2")
        .exits(0)
        .prints(&[
            "client.rack: flag",
            "client.id: 007",
            "sasl.password: \"<redacted>\"",
            "ssl.key.password:",
        ])
        .never_shows("hunter2");
    validate("kafka-option:\n  sasl.pasword: hunter2")
        .exits(2)
        .says(&["sasl.pasword"])
        .never_shows("hunter2");
}

#[test]
fn what_validate_prints_reads_back() {
    let printed = hotpages("validate --window day --hide *\"#\\x --hide null --pages-only").exits(0).stdout;
    let without_origins = |yaml: &str| yaml.replace("  # flag", "").replace("  # c.yaml", "");
    assert_eq!(without_origins(&validate(&printed).exits(0).stdout), without_origins(&printed));
}

#[test]
fn values_keep_their_spelling() {
    let yaml = "lists: {404: {title: 1.10, updates: off, hide: ['/a,b', 007, true, 0x10], slide: , key: ''}}";
    let line = r#" 404: {title: 1.10, updates: off, hide: ["/a,b", 007, true, 0x10], slide: null, key: ""}"#;
    validate(validate(yaml).exits(0).prints(&[line]).stdout.as_str()).exits(0).prints(&[line]);
}

#[test]
fn a_file_of_comments_sets_nothing() {
    for yaml in ["# window: 5m\n", ""] {
        validate(yaml).exits(0).never_shows("c.yaml");
    }
}

#[test]
fn a_syntax_error_gives_its_line_but_not_its_text() {
    validate("top: 3\nkafka-option: {sasl.password: \"hunter2}\n")
        .exits(2)
        .says(&["line"])
        .never_shows("hunter2");
}
