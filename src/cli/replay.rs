//! `hotpages replay`

use std::io::{self, Write};

use super::failure::{Failure, written};
use crate::config::{Problems, ScanArgs, one_of};
use anyhow::Context;

use crate::replay::{Format, Replay};
use crate::scan::Scan;

#[derive(Debug, clap::Args)]
pub struct ReplayArgs {
    /// How results are written: text for people, json with one object a line, or csv with a row for each ranked page
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    #[arg(value_parser = one_of([("text", Format::Text), ("json", Format::Json), ("csv", Format::Csv)]))]
    output: Format,

    #[command(flatten)]
    scan: ScanArgs,
}

impl ReplayArgs {
    pub fn execute(self, mut problems: Problems) -> Result<(), Failure> {
        let settings = self.scan.resolve(&mut problems);
        let (origin, processing) = problems.finish(settings)?;

        let scan = Scan::open(&origin, &processing.view)?;
        let mut replay = Replay::new(&scan, &processing, self.output).context("cannot start a thread")?;
        let read = scan.run(&mut replay);
        if let error @ Err(_) = replay.finish() {
            return written(error);
        }
        replay.summary().check_readable(&origin)?;
        if read.is_ok() || replay.summary().records() > 0 {
            let _ = io::stderr().write_all(replay.report().to_string().as_bytes());
        }
        Ok(read?)
    }
}
