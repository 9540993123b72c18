//! What `replay` and `inspect` read.

use std::path::PathBuf;

use super::{Problems, Processing, ProcessingArgs};
use crate::decode::binary::Schemas;
use crate::scan::Origin;
use crate::source::Location;

#[derive(Clone, Debug, clap::Args)]
pub struct ScanArgs {
    /// A file, - for standard input, tcp://HOST:PORT to connect to, or kafka://TOPIC
    #[arg(value_name = "SOURCE", help_heading = None::<&str>)]
    source: PathBuf,

    #[command(flatten)]
    processing: ProcessingArgs,
}

impl ScanArgs {
    pub fn resolve(&self, problems: &mut Problems) -> Option<(Origin, Processing)> {
        let (origin, mut processing) = self.origin(problems).zip(self.processing.resolve(problems))?;
        if origin.topic().is_none() {
            // Lines are text, even when the configuration file is also the service's.
            processing.decode.schemas = Schemas::None;
        }
        Some((origin, processing))
    }

    fn origin(&self, problems: &mut Problems) -> Option<Origin> {
        let text = self.source.to_string_lossy();
        let problem = match text.split_once("://") {
            None if text == "-" => return Some(Origin::Stream(Location::Stdin)),
            Some(("tcp", address)) if has_port(address) => {
                return Some(Origin::Stream(Location::Tcp(address.to_owned())));
            }
            Some(("tcp", _)) => "write tcp://HOST:PORT, such as tcp://localhost:7777",
            Some(_) if !self.source.exists() => "a source is a file, -, tcp://HOST:PORT or kafka://TOPIC",
            _ => return Some(Origin::Stream(Location::File(self.source.clone()))),
        };
        problems.add_at(text, problem);
        None
    }
}

fn has_port(address: &str) -> bool {
    address.rsplit_once(':').is_some_and(|(host, port)| !host.is_empty() && port.parse::<u16>().is_ok())
}
