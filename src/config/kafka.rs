//! How to reach Kafka.

use super::problems::Problems;
use crate::kafka::{Connection, Properties, TokenSource};
use crate::small_file::read_secret;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Kafka")]
pub struct KafkaArgs {
    /// Kafka brokers to start from
    #[arg(long, value_name = "HOST:PORT,...", default_value = "localhost:9092", value_parser = brokers)]
    brokers: String,

    /// A librdkafka property, such as security.protocol=SASL_SSL; repeatable
    #[arg(short = 'X', long, value_name = "KEY=VALUE")]
    kafka_option: Vec<String>,

    /// A librdkafka property whose value is in a file, such as sasl.password=/run/secrets/kafka; repeatable
    #[arg(long, value_name = "KEY=FILE")]
    kafka_option_file: Vec<String>,

    /// File with an OAUTHBEARER token, which something else keeps fresh; it is read every second
    #[arg(long, value_name = "FILE")]
    oauth_token_file: Option<String>,

    /// Sign in to Amazon MSK in this region with IAM; needs a build with the feature aws-msk-iam
    #[arg(long, value_name = "REGION")]
    aws_msk_iam: Option<String>,
}

impl KafkaArgs {
    pub fn resolve(&self, problems: &mut Problems) -> Option<Connection> {
        let (mut properties, mut is_whole) = (Properties::default(), true);
        let plain = self.kafka_option.iter().map(|option| ("kafka-option", option, false));
        let files = self.kafka_option_file.iter().map(|option| ("kafka-option-file", option, true));
        for (flag, option, is_file) in plain.chain(files) {
            is_whole &= problems.check(flag, set_property(&mut properties, option, is_file)).is_some();
        }
        let tokens = match (&self.oauth_token_file, &self.aws_msk_iam) {
            (None, None) => Ok(None),
            // The file may be missing for now, since its writer often starts at the same time as we do.
            (Some(path), None) => Ok(Some(TokenSource::file(path.clone(), read_secret))),
            (None, Some(region)) => msk_iam(region).map(Some),
            (Some(_), Some(_)) => Err("cannot be used with --oauth-token-file"),
        };
        let tokens = problems.check("aws-msk-iam", tokens).filter(|_| is_whole)?;
        problems.check("kafka-option", Connection::new(self.brokers.clone(), properties, tokens))
    }
}

fn brokers(text: &str) -> Result<String, &'static str> {
    let is_address = |broker: &str| !broker.trim().is_empty() && !broker.contains(['@', '\0']);
    let brokers = text.split(',').all(is_address).then(|| text.into());
    brokers.ok_or("needs addresses like kafka-1:9092,kafka-2:9092")
}

#[cfg(feature = "aws-msk-iam")]
fn msk_iam(region: &str) -> Result<TokenSource, &'static str> {
    let is_legal = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    let is_region = region.contains('-') && region.bytes().all(is_legal);
    let tokens = is_region.then(|| TokenSource::msk_iam(region.to_owned()));
    tokens.ok_or("needs the cluster's region, such as eu-west-1")
}

#[cfg(not(feature = "aws-msk-iam"))]
fn msk_iam(_region: &str) -> Result<TokenSource, &'static str> {
    Err("this build lacks it; use the container image, or build with `--features aws-msk-iam`")
}

/// No message quotes the value, or text that may be one.
fn set_property(properties: &mut Properties, option: &str, is_file: bool) -> Result<(), String> {
    let (key, value) = option.split_once('=').ok_or("needs the form key=value")?;
    properties.set(key.trim(), &if is_file { read_secret(value)? } else { value.into() })
}
