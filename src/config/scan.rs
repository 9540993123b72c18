//! What `replay`, `inspect` and `explain` read.

use std::path::{Path, PathBuf};

use super::kafka::KafkaArgs;
use super::problems::Problems;
use super::processing::{Processing, ProcessingArgs};
use super::values::{moment, start_from, topic_name};
use crate::decode::binary::Schemas;
use crate::engine::Timestamp;
use crate::kafka::StartFrom;
use crate::scan::{Origin, Stretch};
use crate::source::Location;

#[derive(Clone, Debug, clap::Args)]
pub struct ScanArgs {
    /// Files, folders, - for standard input, tcp://HOST:PORT to connect to, or kafka://TOPIC
    #[arg(value_name = "SOURCE", required = true, help_heading = None::<&str>)]
    sources: Vec<PathBuf>,

    #[command(flatten)]
    processing: ProcessingArgs,
    #[command(flatten)]
    kafka: KafkaArgs,
    #[command(flatten)]
    stretch: StretchArgs,
}

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Stretch of a topic")]
struct StretchArgs {
    /// Where reading starts: earliest, latest, a time or a duration ago, by the records' Kafka timestamps
    #[arg(long, value_name = "WHEN", default_value = "earliest", value_parser = start_from)]
    start_from: StartFrom,

    /// Where reading ends: a time or a duration ago [default: the topic's end when reading starts]
    #[arg(long, value_name = "TIME", value_parser = moment)]
    until: Option<Timestamp>,
}

impl ScanArgs {
    pub fn resolve(&self, problems: &mut Problems) -> Option<(Origin, Processing)> {
        let (origin, mut processing) = self.origin(problems).zip(self.processing.resolve(problems))?;
        if let Origin::Streams(_) = origin {
            // The configuration file may be the service's too, so only a typed flag is a mistake.
            for (flag, is_set) in [
                ("start-from", self.stretch.start_from != StartFrom::Earliest),
                ("until", self.stretch.until.is_some()),
            ] {
                if is_set && !problems.origins.contains_key(flag) {
                    problems.add(flag, "only applies to kafka://TOPIC; a file or stream is read whole");
                }
            }
            processing.view.input.schemas = Schemas::None;
        }
        Some((origin, processing))
    }

    pub fn names_topics(&self) -> bool {
        self.sources.iter().any(|source| matches!(parse_source(source), Ok(Source::Topic(_))))
    }

    fn origin(&self, problems: &mut Problems) -> Option<Origin> {
        let (mut locations, mut topics) = (Vec::new(), Vec::new());
        for text in &self.sources {
            match parse_source(text) {
                Ok(Source::Stream(location)) => locations.push(location),
                Ok(Source::Topic(topic)) => topics.push(topic),
                Err(problem) => problems.add_at(text.to_string_lossy(), problem),
            }
        }
        if locations.len() + topics.len() < self.sources.len() {
            return None;
        }
        if topics.is_empty() {
            return Some(Origin::Streams(locations));
        }
        if !locations.is_empty() {
            problems.add_at("SOURCE", "topics cannot be read together with files or streams");
        }
        topics.sort();
        topics.dedup();
        self.stretch(topics, problems).map(Origin::Topics)
    }

    fn stretch(&self, topics: Vec<String>, problems: &mut Problems) -> Option<Stretch> {
        let StretchArgs { start_from: start, until } = self.stretch;
        if let (StartFrom::Time(start), Some(until)) = (start, until)
            && until <= start
        {
            problems.add("until", format!("{until} is not after --start-from, {start}"));
        }
        Some(Stretch { connection: self.kafka.resolve(problems)?, topics, start, until })
    }
}

enum Source {
    Stream(Location),
    Topic(String),
}

fn parse_source(source: &Path) -> Result<Source, String> {
    let text = source.to_string_lossy();
    let problem = match text.split_once("://") {
        None if text == "-" => return Ok(Source::Stream(Location::Stdin)),
        Some(("tcp", address)) if has_port(address) => {
            return Ok(Source::Stream(Location::Tcp(address.to_owned())));
        }
        Some(("kafka", topic)) if !topic.contains([':', '/']) => return topic_name(topic).map(Source::Topic),
        Some(("kafka", _)) => "write kafka://TOPIC, and give the address with --brokers",
        Some(("tcp", _)) => "write tcp://HOST:PORT, such as tcp://localhost:7777",
        Some(_) if !source.exists() => "a source is a file, a folder, -, tcp://HOST:PORT or kafka://TOPIC",
        _ => return Ok(Source::Stream(Location::File(source.to_owned()))),
    };
    Err(problem.to_owned())
}

fn has_port(address: &str) -> bool {
    address.rsplit_once(':').is_some_and(|(host, port)| !host.is_empty() && port.parse::<u16>().is_ok())
}
