//! How to reach one cluster. Every client is made here.

use std::ffi::{CString, c_char, c_void};
use std::sync::Arc;

use anyhow::Result;
use rdkafka::admin::AdminClient;
use rdkafka::client::Client;
use rdkafka::config::FromClientConfigAndContext;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::KafkaError;
use rdkafka::producer::{BaseProducer, Producer, ThreadedProducer};
use rdkafka::types::RDKafkaType;
use rdkafka::{ClientConfig, bindings as sys};

use super::context::{Context, Deliveries, Shared};
use super::properties::{Properties, Table, number};
use super::roster::{Connected, Roster};
use super::tokens::{TokenSource, Tokens};
use crate::sync::lock;

pub type ConsumerWith<O> = Connected<BaseConsumer<Context<O>>>;

/// It has no `Debug`, since the properties may hold secrets.
#[derive(Clone)]
pub struct Connection {
    pub brokers: String,
    properties: Properties,
    tokens: Option<Arc<Tokens>>,
    pub(super) shared: Arc<Shared>,
    roster: Roster,
}

impl Connection {
    /// Without TLS, credentials or any other property.
    pub fn plain(brokers: String) -> Self {
        Self::new(brokers, Properties::default(), None).expect("no properties need no tokens")
    }

    /// Fails unless OAUTHBEARER and exactly one source of its tokens come together.
    pub fn new(
        brokers: String,
        mut properties: Properties,
        source: Option<TokenSource>,
    ) -> Result<Self, String> {
        properties.set_default("bootstrap.servers", &brokers);
        if source.is_some() {
            properties.set_default("security.protocol", "sasl_ssl");
            properties.set_default("sasl.mechanism", "OAUTHBEARER");
        }
        let needs_tokens =
            ["sasl_ssl", "sasl_plaintext"].iter().any(|it| properties.is("security.protocol", it))
                && properties.is("sasl.mechanism", "OAUTHBEARER")
                && !properties.is("sasl.oauthbearer.method", "oidc")
                && !properties.is("enable.sasl.oauthbearer.unsecure.jwt", "true");
        let extensions = properties.get("sasl.oauthbearer.extensions").unwrap_or_default();
        let roster = Roster::default();
        let tokens = match (source, needs_tokens) {
            (None, false) => None,
            (Some(source), true) => Some(Arc::new(Tokens::new(source, extensions, roster.clone())?)),
            (None, true) => Err("sasl.mechanism=OAUTHBEARER needs a source of tokens: --aws-msk-iam, \
                                 --oauth-token-file or sasl.oauthbearer.method=oidc")?,
            (Some(_), false) => Err("with --aws-msk-iam or --oauth-token-file, leave out \
                                     security.protocol, sasl.mechanism and sasl.oauthbearer.method")?,
        };
        Ok(Self { brokers, properties, tokens, shared: Arc::default(), roster })
    }

    /// Creates each kind of client without connecting. Only then does librdkafka check the properties
    /// against each other, and load certificates and keys.
    pub fn prove(&self) -> Result<(), String> {
        let producer = self.properties.producer("proof");
        let transaction_timeout = number(&producer, "transaction.timeout.ms").unwrap_or_default();
        let kinds = [
            (self.properties.consumer("proof", "read_committed"), RDKafkaType::RD_KAFKA_CONSUMER),
            (producer, RDKafkaType::RD_KAFKA_PRODUCER),
            (self.properties.admin(), RDKafkaType::RD_KAFKA_PRODUCER),
        ];
        let created = kinds.into_iter().try_for_each(|(config, kind)| self.create_unconnected(config, kind));
        created.map_err(|error| match error {
            KafkaError::ClientCreation(problem) if problem.starts_with("`message.timeout.ms` must be set <=") => {
                format!(
                    "delivery.timeout.ms (message.timeout.ms) must be at most transaction.timeout.ms, which is \
                     {transaction_timeout}; leave it out, since a failed transaction is retried anyway"
                )
            }
            KafkaError::ClientCreation(problem) | KafkaError::ClientConfig(_, problem, ..) => problem,
            other => other.to_string(),
        })
    }

    /// With a default of this client's own, which `-X` still overrides.
    pub fn with_default(&self, name: &str, value: &str) -> Self {
        let mut connection = self.clone();
        connection.properties.set_default(name, value);
        connection
    }

    /// The `session.timeout.ms` of group members, from the user or from us.
    pub fn session_millis(&self) -> i64 {
        number(&self.properties.consumer("", "read_committed"), "session.timeout.ms").unwrap_or_default()
    }

    /// A cluster whose last broker is shutting down answers that it has none. librdkafka then forgets all addresses,
    /// the configured ones too, and never connects again. Each call costs each client a few bytes for good.
    pub fn remind_clients_of_brokers(&self) {
        let brokers = self.properties.get("bootstrap.servers").unwrap_or(&self.brokers);
        let Ok(brokers) = CString::new(brokers) else { return };
        // SAFETY: the client is alive.
        self.roster.each(|client| _ = unsafe { sys::rd_kafka_brokers_add(client, brokers.as_ptr()) });
    }

    /// Puts the error in words that name the cause and the cure, where the clients have seen one.
    pub fn explain(&self, error: &anyhow::Error) -> String {
        let token_problem = self.tokens.as_ref().and_then(|tokens| tokens.problem());
        lock(&self.shared.diagnosis).explain(&self.brokers, error, token_problem.as_deref())
    }

    /// Runs `work`, and explains its error.
    pub fn explaining<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        work().map_err(|error| anyhow::anyhow!(self.explain(&error)))
    }

    pub fn consumer<O: Default + Send + Sync>(&self, group: &str, isolation: &str) -> Result<ConsumerWith<O>>
    where
        Context<O>: ConsumerContext,
    {
        self.connect(self.properties.consumer(group, isolation), Consumer::client)
    }

    pub fn producer(&self, transactional_id: &str) -> Result<Connected<BaseProducer<Deliveries>>> {
        self.connect(self.properties.producer(transactional_id), Producer::client)
    }

    pub fn admin(&self) -> Result<Connected<AdminClient<Context>>> {
        self.connect(self.properties.admin(), AdminClient::inner)
    }

    /// A producer without transactions, which a thread of its own polls.
    pub fn plain_producer(&self, defaults: Table<'_>) -> Result<Connected<ThreadedProducer<Deliveries>>> {
        self.connect(self.properties.config(defaults, &[]), Producer::client)
    }

    fn connect<O, T>(&self, config: ClientConfig, base: fn(&T) -> &Client<Context<O>>) -> Result<Connected<T>>
    where
        O: Default + Send + Sync,
        T: FromClientConfigAndContext<Context<O>>,
    {
        let context = Context { shared: Arc::clone(&self.shared), own: O::default() };
        let client = self.roster.list(config.create_with_context(context)?, base);
        self.tokens.iter().try_for_each(Tokens::supply)?;
        Ok(client)
    }

    fn create_unconnected(&self, mut config: ClientConfig, kind: RDKafkaType) -> Result<(), KafkaError> {
        extern "C" fn fetch_no_token(_: *mut sys::rd_kafka_t, _: *const c_char, _: *mut c_void) {}

        let native = config.remove("bootstrap.servers").create_native_config()?;
        if self.properties.is("sasl.oauthbearer.method", "oidc") {
            // Otherwise librdkafka would call the identity provider at once.
            // SAFETY: the configuration is alive, and the callback does nothing.
            unsafe {
                sys::rd_kafka_conf_set_oauthbearer_token_refresh_cb(native.ptr(), Some(fetch_no_token))
            };
        }
        Client::new(&config, native, kind, <Context>::default()).map(drop)
    }
}
