//! librdkafka's properties: our defaults, the user's `-X` over them, and what exactness needs over both.

use std::collections::BTreeMap;

use rdkafka::ClientConfig;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::error::KafkaError;

pub type Table<'a> = &'a [(&'a str, &'a str)];

/// Properties that the guarantees depend on, with the one value that `-X` may repeat.
const RESERVED: [(&str, Option<&str>, &str); 11] = [
    ("group.id", None, "use --group"),
    ("transactional.id", None, "it is derived from --group"),
    ("auto.offset.reset", None, "use --start-from"),
    ("enable.partition.eof", Some("true"), "it tells when a partition is read to its end"),
    ("enable.auto.commit", Some("false"), "offsets commit in transactions"),
    ("enable.idempotence", Some("true"), "transactions need it"),
    ("acks", Some("all"), "transactions need it"),
    ("isolation.level", Some("read_committed"), "aborted records must not count"),
    ("group.protocol", Some("classic"), "zombies are fenced by the group's generation"),
    ("partition.assignment.strategy", Some("cooperative-sticky"), "rebalancing is cooperative"),
    ("allow.auto.create.topics", Some("false"), "topics need settings of their own"),
];

/// Other names of the properties that we set or look at. librdkafka gets them in no particular order, so
/// under two names either value could win.
const ALIASES: Table<'static> = &[
    ("metadata.broker.list", "bootstrap.servers"),
    ("request.required.acks", "acks"),
    ("auto.commit.enable", "enable.auto.commit"),
    ("queue.buffering.max.ms", "linger.ms"),
    ("delivery.timeout.ms", "message.timeout.ms"),
    ("compression.codec", "compression.type"),
    ("sasl.mechanisms", "sasl.mechanism"),
];

const COMMON_DEFAULTS: Table<'static> = &[
    ("client.id", "hotpages"),
    ("reconnect.backoff.max.ms", "2000"),
    ("socket.keepalive.enable", "true"),
    ("socket.nagle.disable", "true"),
];

const CONSUMER_DEFAULTS: Table<'static> = &[
    ("session.timeout.ms", "20000"),
    // Members learn of a rebalance from a heartbeat, and of new partitions from a refresh.
    ("heartbeat.interval.ms", "1000"),
    ("topic.metadata.refresh.interval.ms", "5000"),
    ("fetch.wait.max.ms", "100"),
    // A short queue that is refilled at once is as fast as the default of 64 MB, which waits a second.
    ("queued.max.messages.kbytes", "1024"),
    ("fetch.queue.backoff.ms", "1"),
    // Unpacked into records, a fetch takes some twenty times this.
    ("fetch.max.bytes", "1000000"),
];

const PRODUCER_DEFAULTS: Table<'static> = &[
    // A dead instance's open transaction blocks readers for this long.
    ("transaction.timeout.ms", "10000"),
    // Keys land where Java clients would put them.
    ("partitioner", "murmur2_random"),
    // Long enough for the writer to hand over a whole batch.
    ("linger.ms", "3"),
    ("retry.backoff.ms", "10"),
    // As small as gzip makes results at a third of its CPU. lz4 leaves them half as large again.
    ("compression.type", "zstd"),
    ("compression.level", "1"),
];

/// Requests wait for the broker that was last named as the controller, and when that dies nothing else makes this
/// client ask again. librdkafka's default is five minutes.
const ADMIN_DEFAULTS: Table<'static> = &[("topic.metadata.refresh.interval.ms", "1000")];

/// A default of ours, and a property that librdkafka checks it against. If the user sets that one, the
/// default is left for librdkafka to choose.
const YIELDING_DEFAULTS: Table<'static> = &[
    ("fetch.max.bytes", "message.max.bytes"),
    ("fetch.max.bytes", "receive.message.max.bytes"),
    ("reconnect.backoff.max.ms", "reconnect.backoff.ms"),
];

/// What the user has set, each property under one name. Values may be secrets.
#[derive(Clone, Default)]
pub struct Properties(BTreeMap<String, String>);

impl Properties {
    /// Fails if librdkafka or the service cannot take the property. The error never quotes a secret.
    pub fn set(&mut self, key: &str, value: &str) -> Result<(), String> {
        let name = canonical_name(key);
        if let Some((_, fixed, reason)) = RESERVED.iter().find(|&&(reserved, ..)| reserved == name)
            && fixed.is_none_or(|fixed| as_read(name, fixed) != as_read(name, value))
        {
            return Err(format!("{key} cannot be changed: {reason}"));
        }
        match ClientConfig::new().set(key, value).create_native_config() {
            Ok(_) => self.0.insert(name.to_owned(), value.to_owned()),
            Err(KafkaError::ClientConfig(_, description, ..)) => return Err(description),
            Err(_) => return Err(format!("{key} has a NUL character")),
        };
        Ok(())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// Whether the property is set to this value, in any of its spellings.
    pub fn is(&self, name: &str, value: &str) -> bool {
        let read = |value| as_read(name, value).map(|value| value.to_ascii_lowercase());
        self.get(name).is_some_and(|set| read(set) == read(value))
    }

    pub(super) fn set_default(&mut self, name: &str, value: &str) {
        self.0.entry(name.to_owned()).or_insert_with(|| value.to_owned());
    }

    pub(super) fn admin(&self) -> ClientConfig {
        let mut config = self.config(ADMIN_DEFAULTS, &[("allow.auto.create.topics", "false")]);
        // `rdkafka` passes on no log of this client. The others report the same trouble.
        config.set_log_level(RDKafkaLogLevel::Emerg);
        config
    }

    pub(super) fn consumer(&self, group: &str, isolation: &str) -> ClientConfig {
        let required = [
            ("group.id", group),
            ("isolation.level", isolation),
            ("enable.auto.commit", "false"),
            ("enable.auto.offset.store", "false"),
            ("enable.partition.eof", "true"),
            ("auto.offset.reset", "error"),
            ("partition.assignment.strategy", "cooperative-sticky"),
        ];
        self.config(CONSUMER_DEFAULTS, &required)
    }

    pub(super) fn producer(&self, transactional_id: &str) -> ClientConfig {
        let required = [("transactional.id", transactional_id), ("allow.auto.create.topics", "false")];
        let mut config = self.config(PRODUCER_DEFAULTS, &required);
        // No request can outlast its transaction. Left unset, its timeout is the longest that fits.
        if number(&config, "socket.timeout.ms") > number(&config, "transaction.timeout.ms") {
            config.remove("socket.timeout.ms");
        }
        config
    }

    pub(super) fn config(&self, defaults: Table<'_>, required: Table<'_>) -> ClientConfig {
        let yields = |name: &str| {
            YIELDING_DEFAULTS.iter().any(|&(default, other)| default == name && self.0.contains_key(other))
        };
        let defaults = COMMON_DEFAULTS.iter().chain(defaults).copied().filter(|(name, _)| !yields(name));
        let set = self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let all = defaults.chain(set).chain(required.iter().copied());
        let mut config = ClientConfig::from_iter(all.map(|(name, value)| (name.into(), value.into())));
        config.set_log_level(RDKafkaLogLevel::Debug);
        config
    }
}

pub(super) fn number(config: &ClientConfig, name: &str) -> Option<i64> {
    as_read(name, config.get(name)?)?.parse().ok()
}

/// librdkafka also takes a topic's properties with `topic.` in front, which a few others have in their name.
fn canonical_name(key: &str) -> &str {
    let is_of_topic = |name: &&str| !name.starts_with("metadata.") && *name != "blacklist";
    let name = key.strip_prefix("topic.").filter(is_of_topic).unwrap_or(key);
    ALIASES.iter().find(|&&(alias, _)| alias == name).map_or(name, |&(_, name)| name)
}

/// The value as librdkafka understands it, so that `all` and `-1` compare equal.
fn as_read(name: &str, value: &str) -> Option<String> {
    ClientConfig::new().set(name, value).create_native_config().ok()?.get(name).ok()
}

#[test]
fn an_alias_replaces_our_default() {
    let mut properties = Properties::default();
    properties.set("queue.buffering.max.ms", "7").unwrap();
    properties.set("topic.partitioner", "random").unwrap();
    let config = properties.producer("id");
    assert_eq!((config.get("linger.ms"), config.get("queue.buffering.max.ms")), (Some("7"), None));
    assert_eq!((config.get("partitioner"), config.get("topic.partitioner")), (Some("random"), None));
}
