//! Names the cause of a failed request. librdkafka fails requests with a bare time-out, and tells the
//! real reason, such as a wrong password, through its error callback.

use std::time::{Duration, Instant};

use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};

/// librdkafka repeats an unchanged error of a connection only every 30 s.
const FRESH_FOR: Duration = Duration::from_secs(40);
/// No broker has answered.
pub const SILENT: &[Code] =
    &[Code::BrokerTransportFailure, Code::AllBrokersDown, Code::OperationTimedOut, Code::Resolve];
/// An ACL is missing.
pub const REFUSED: &[Code] = &[
    Code::TopicAuthorizationFailed,
    Code::GroupAuthorizationFailed,
    Code::ClusterAuthorizationFailed,
    Code::TransactionalIdAuthorizationFailed,
];
pub const TOO_LARGE: &[Code] = &[Code::MessageSizeTooLarge, Code::MessageBatchTooLarge];

#[derive(Default)]
pub struct Diagnosis(Option<Reason>);

struct Reason {
    cause: Cause,
    text: String,
    given_at: Instant,
    /// When it was last known to hold.
    confirmed_at: Instant,
}

/// A rank, a problem and what to check. Those of higher rank say more, and are often followed by a plain disconnect.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Cause(u8, &'static str, &'static str);

const UNREACHABLE: Cause = Cause(0, "cannot reach", "check --brokers and security.protocol");
const TLS: Cause = Cause(1, "TLS failed with", "check security.protocol and the client certificate");
const UNTRUSTED_BROKER: Cause = Cause(2, "untrusted certificate from", "check ssl.ca.location");
const CREDENTIALS: Cause =
    Cause(3, "authentication failed with", "check sasl.mechanism, and the password or token");
const NO_TOKEN: Cause = Cause(4, "no token for", "check --aws-msk-iam or --oauth-token-file");
const PROVIDER: Cause = Cause(
    5,
    "authentication failed with the identity provider of",
    "check sasl.oauthbearer.token.endpoint.url, and the client's ID and secret",
);
const UNTRUSTED_PROVIDER: Cause =
    Cause(6, "untrusted certificate from the identity provider of", "check https.ca.location");
const ACL: Cause = Cause(7, "missing ACL on", "`hotpages validate --print-kafka` lists those needed");

impl Diagnosis {
    pub fn note(&mut self, error: &KafkaError, text: &str) {
        let is_about_token = text.starts_with("Failed to acquire SASL OAUTHBEARER token");
        let cause = match error.rdkafka_error_code() {
            _ if is_about_token && text.contains("certificate") => UNTRUSTED_PROVIDER,
            _ if is_about_token => PROVIDER,
            Some(Code::Authentication | Code::SaslAuthenticationFailed) => CREDENTIALS,
            Some(code) if REFUSED.contains(&code) => ACL,
            _ if text.contains("certificate verify failed") => UNTRUSTED_BROKER,
            Some(Code::SSL) => TLS,
            _ if text.contains("SSL routines") => TLS,
            Some(code) if SILENT.contains(&code) && code != Code::AllBrokersDown => UNREACHABLE,
            _ => return,
        };
        if self.0.as_ref().is_none_or(|known| cause >= known.cause || known.given_at.elapsed() > FRESH_FOR) {
            let now = Instant::now();
            self.0 = Some(Reason { cause, text: text.into(), given_at: now, confirmed_at: now });
        }
    }

    /// `token_problem` is why the connection's source of tokens gives none.
    pub fn explain(&mut self, brokers: &str, error: &anyhow::Error, token_problem: Option<&str>) -> String {
        // The text of a Kafka error includes its source.
        let depth = error.chain().position(|cause| cause.is::<KafkaError>()).map_or(usize::MAX, |at| at + 1);
        let text = error.chain().take(depth).map(ToString::to_string).collect::<Vec<_>>().join(": ");
        let reason = self.0.as_mut().filter(|reason| reason.confirmed_at.elapsed() < FRESH_FOR);
        let describe = |Cause(_, problem, advice), detail: &str| {
            format!("{problem} Kafka at {brokers} ({advice}): {detail}")
        };
        match (token_problem, reason) {
            _ if has_code(error, REFUSED) => describe(ACL, &text),
            _ if !has_code(error, SILENT) => text,
            (Some(problem), _) => describe(NO_TOKEN, problem),
            (_, Some(reason)) => {
                // These are never repeated, so only the failures that go on show that they still hold.
                if reason.cause >= PROVIDER {
                    reason.confirmed_at = Instant::now();
                }
                describe(reason.cause, &format!("{}; then: {text}", reason.text))
            }
            _ if has_code(error, &[Code::OperationTimedOut]) => {
                format!("no answer in time from Kafka at {brokers}: {text}")
            }
            _ => describe(UNREACHABLE, &text),
        }
    }
}

/// What librdkafka or the broker gave as the cause, if either did.
pub fn error_code(error: &anyhow::Error) -> Option<Code> {
    match error.chain().find_map(|cause| cause.downcast_ref())? {
        KafkaError::Transaction(error) => Some(error.code()),
        KafkaError::AdminOp(code) => Some(*code),
        other => other.rdkafka_error_code(),
    }
}

pub fn has_code(error: &anyhow::Error, codes: &[Code]) -> bool {
    error_code(error).is_some_and(|code| codes.contains(&code))
}

#[test]
fn an_outage_that_has_ended_explains_no_later_timeout() {
    let mut diagnosis = Diagnosis::default();
    let timeout = anyhow::anyhow!(KafkaError::MetadataFetch(Code::OperationTimedOut)).context("no offsets");
    diagnosis.note(&KafkaError::Global(Code::BrokerTransportFailure), "Connection refused");
    let mut after_half_the_time = || {
        diagnosis.0.as_mut().unwrap().confirmed_at -= FRESH_FOR / 2;
        diagnosis.explain("kafka:9092", &timeout, None)
    };
    let (during, after) = (after_half_the_time(), after_half_the_time());
    assert!(during.starts_with("cannot reach"), "{during}");
    assert!(during.contains("refused; then: no offsets"), "{during}");
    assert!(after.starts_with("no answer in time from Kafka at kafka:9092: no offsets"), "{after}");
}
