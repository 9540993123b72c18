//! What `replay`, `inspect` and `explain` read.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::kafka::KafkaArgs;
use super::problems::{Problems, WrongSettings};
use super::processing::{Processing, ProcessingArgs};
use super::values::{moment, start_from, topic_name};
use crate::decode::binary::Schemas;
use crate::engine::Timestamp;
use crate::kafka::StartFrom;
use crate::scan::{Origin, Stretch};
use crate::source::Location;

#[derive(clap::Args)]
pub struct ScanArgs {
    /// Files, folders, - for standard input, tcp://HOST:PORT to connect to, or kafka://TOPIC
    #[arg(value_name = "SOURCE", required = true, help_heading = None::<&str>)]
    sources: Vec<PathBuf>,

    #[command(flatten)]
    processing: ProcessingArgs,
    #[command(flatten)]
    kafka: KafkaArgs,

    /// Where reading starts: earliest, latest, a time or a duration ago, by the records' Kafka timestamps
    #[arg(long, value_name = "WHEN", default_value = "earliest", value_parser = start_from)]
    #[arg(help_heading = "Stretch of a topic")]
    start_from: StartFrom,

    /// Where reading ends: a time or a duration ago [default: the topic's end when reading starts]
    #[arg(long, value_name = "TIME", value_parser = moment, help_heading = "Stretch of a topic")]
    until: Option<Timestamp>,
}

impl ScanArgs {
    pub fn resolve(&self, mut problems: Problems) -> Result<(Origin, Processing), WrongSettings> {
        let (origin, mut processing) = (self.origin(&mut problems), self.processing.resolve(&mut problems));
        if let Some(Origin::Streams(_)) = origin {
            processing.view.input.schemas = Schemas::None;
        }
        Ok((problems.finish(origin)?, processing))
    }

    pub fn names_topics(&self) -> bool {
        self.sources.iter().any(|source| source.to_string_lossy().starts_with("kafka://"))
    }

    fn origin(&self, problems: &mut Problems) -> Option<Origin> {
        let (mut locations, mut topics) = (Vec::new(), BTreeSet::new());
        for source in &self.sources {
            let text = source.to_string_lossy();
            let outcome = match text.strip_prefix("kafka://") {
                Some(topic) if topic.contains([':', '/']) => {
                    Err("write kafka://TOPIC, and give the address with --brokers".into())
                }
                Some(topic) => topic_name(topic).map(|topic| _ = topics.insert(topic)),
                None => location(source).map(|location| locations.push(location)),
            };
            outcome.unwrap_or_else(|problem| problems.add_at(text, problem));
        }
        let Self { start_from: start, until, .. } = *self;
        if !self.names_topics() {
            // The configuration file may be the service's too, so only a typed flag is a mistake.
            for (flag, is_set) in [("start-from", start != StartFrom::Earliest), ("until", until.is_some())] {
                if is_set && !problems.origins.contains_key(flag) {
                    problems.add(flag, "only applies to kafka://TOPIC; a file or stream is read whole");
                }
            }
            return Some(Origin::Streams(locations));
        }
        if !locations.is_empty() {
            problems.add_at("SOURCE", "topics cannot be read together with files or streams");
        }
        if let (StartFrom::Time(start), Some(until)) = (start, until)
            && until <= start
        {
            problems.add("until", format!("{until} is not after --start-from, {start}"));
        }
        let (connection, topics) = (self.kafka.resolve(problems)?, Vec::from_iter(topics));
        Some(Origin::Topics(Stretch { connection, topics, start, until }))
    }
}

fn location(source: &Path) -> Result<Location, String> {
    let has_port = |(host, port): (&str, &str)| !host.is_empty() && port.parse::<u16>().is_ok();
    match source.to_string_lossy().split_once("://") {
        None if source.as_os_str() == "-" => Ok(Location::Stdin),
        Some(("tcp", rest)) if rest.rsplit_once(':').is_some_and(has_port) => Ok(Location::Tcp(rest.into())),
        Some(("tcp", _)) => Err("write tcp://HOST:PORT, such as tcp://localhost:7777".into()),
        Some(_) if !source.exists() => {
            Err("a source is a file, a folder, -, tcp://HOST:PORT or kafka://TOPIC".into())
        }
        _ => Ok(Location::File(source.to_owned())),
    }
}
