//! `hotpages replay`

use std::io::{self, Write};

use super::failure::{Failure, written};
use crate::config::{OriginArgs, Problems, ProcessingArgs};
use crate::replay::{Format, Replay};
use crate::scan::Scan;

#[derive(Debug, clap::Args)]
pub struct ReplayArgs {
    /// How results are written: text for people, or json with one object a line
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    output: String,

    #[command(flatten)]
    processing: ProcessingArgs,
    #[command(flatten)]
    origin: OriginArgs,
}

impl ReplayArgs {
    pub fn execute(self, mut problems: Problems) -> Result<(), Failure> {
        let format =
            problems.choice("output", &self.output, &[("text", Format::Text), ("json", Format::Json)]);
        let processing = self.processing.resolve(&mut problems);
        let origin = self.origin.resolve(&mut problems);
        let ((format, processing), origin) = problems.finish(format.zip(processing).zip(origin))?;

        let scan = Scan::open(&origin, &processing.decode)?;
        let mut replay = Replay::new(&origin, &scan, &processing, format);
        let read = scan.run(&mut replay);
        if let error @ Err(_) = replay.finish() {
            return written(error);
        }
        replay.tally().check_readable(&origin)?;
        if read.is_ok() || replay.tally().records() > 0 {
            let _ = io::stderr().write_all(replay.summary().as_bytes());
        }
        Ok(read?)
    }
}
