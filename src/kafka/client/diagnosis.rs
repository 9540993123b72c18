//! Names the cause of a failed request. librdkafka fails requests with a bare time-out, and tells the
//! real reason, such as a wrong password, through its error callback.

use std::time::{Duration, Instant};

use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};

/// librdkafka repeats an unchanged connection error only every 30 s.
const FRESH_FOR: Duration = Duration::from_secs(40);

#[derive(Default)]
pub struct Diagnosis(Option<(Cause, String, Instant)>);

/// The later ones say more, and are often followed by a plain disconnect.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cause {
    Unreachable,
    Tls,
    UntrustedBroker,
    Credentials,
}

impl Diagnosis {
    pub fn note(&mut self, error: &KafkaError, reason: &str) {
        let cause = match error.rdkafka_error_code() {
            Some(Code::Authentication | Code::SaslAuthenticationFailed) => Cause::Credentials,
            _ if reason.contains("certificate verify failed") => Cause::UntrustedBroker,
            Some(Code::SSL) => Cause::Tls,
            _ if reason.contains("SSL routines") => Cause::Tls,
            Some(Code::BrokerTransportFailure | Code::Resolve | Code::OperationTimedOut) => {
                Cause::Unreachable
            }
            _ => return,
        };
        if self.fresh().is_none_or(|(known, _)| cause >= known) {
            self.0 = Some((cause, reason.into(), Instant::now()));
        }
    }

    pub fn explain(&self, brokers: &str, error: &anyhow::Error) -> String {
        let code = error.chain().find_map(|cause| match cause.downcast_ref::<KafkaError>() {
            Some(KafkaError::Transaction(error)) => Some(error.code()),
            Some(KafkaError::AdminOp(code)) => Some(*code),
            other => other.and_then(KafkaError::rdkafka_error_code),
        });
        match code {
            Some(
                Code::TopicAuthorizationFailed
                | Code::GroupAuthorizationFailed
                | Code::ClusterAuthorizationFailed
                | Code::TransactionalIdAuthorizationFailed,
            ) => format!("missing ACL: {error:#}. `hotpages validate --print-kafka` lists the ACLs needed"),
            Some(
                Code::BrokerTransportFailure | Code::AllBrokersDown | Code::OperationTimedOut | Code::Resolve,
            ) => match self.fresh() {
                Some((cause, reason)) => format!("{}: {reason}", cause.headline(brokers)),
                None => format!("no answer from Kafka at {brokers}: {error:#}"),
            },
            _ => format!("{error:#}"),
        }
    }

    fn fresh(&self) -> Option<(Cause, &str)> {
        let (cause, reason, at) = self.0.as_ref()?;
        (at.elapsed() < FRESH_FOR).then_some((*cause, reason))
    }
}

impl Cause {
    fn headline(self, brokers: &str) -> String {
        match self {
            Self::Unreachable => {
                format!("cannot reach Kafka at {brokers} (check --brokers and security.protocol)")
            }
            Self::Tls => format!(
                "TLS with Kafka at {brokers} failed (check security.protocol and the client certificate)"
            ),
            Self::UntrustedBroker => {
                format!("the certificate of Kafka at {brokers} is not trusted (check ssl.ca.location)")
            }
            Self::Credentials => {
                format!(
                    "authentication with Kafka at {brokers} failed (check the SASL mechanism, username and password)"
                )
            }
        }
    }
}
