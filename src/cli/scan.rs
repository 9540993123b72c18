//! `replay`, `inspect`, `explain` and `merge`, which each read their sources once.

use anyhow::Context;
use clap::builder::NonEmptyStringValueParser;

use super::failure::{Failure, print, say, written};
use crate::config::{Layers, Problems, Processing, ScanArgs};
use crate::explain::Explanation;
use crate::flags::one_of;
use crate::inspect::Inspection;
use crate::merge::Merge;
use crate::replay::{Format, Replay};
use crate::scan::{Origin, Scan};

#[derive(clap::Args)]
pub struct ReplayArgs {
    /// How results are written: text for people, json with one object a line, or csv with a row for each ranked page
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    #[arg(value_parser = one_of([("text", Format::Text), ("json", Format::Json), ("csv", Format::Csv)]))]
    output: Format,

    #[command(flatten)]
    scan: ScanArgs,
}

#[derive(clap::Args)]
pub struct ExplainArgs {
    /// The page, as a path or a whole URL; for a list with a key, one of its values
    #[arg(value_name = "URL", value_parser = NonEmptyStringValueParser::new())]
    url: String,

    #[command(flatten)]
    scan: ScanArgs,
}

pub fn replay(args: &ReplayArgs, problems: Problems, save_time: fn()) -> Result<(), Failure> {
    let (scan, origin, processing) = open(&args.scan, problems)?;
    if processing.lists[0].engine.memory.is_ample() {
        save_time();
    }
    let mut replay = Replay::new(&scan, &processing, args.output).context("cannot start a thread")?;
    let read = scan.run(&mut replay);
    if let error @ Err(_) = replay.finish() {
        return written(error);
    }
    replay.counters.summary.check_readable(&origin)?;
    if read.is_ok() || replay.counters.summary.records() > 0 {
        say(replay);
    }
    Ok(read?)
}

pub fn inspect(args: &ScanArgs, layers: &Layers, problems: Problems) -> Result<(), Failure> {
    let (scan, origin, processing) = open(args, problems)?;
    let mut inspection = Inspection::new(&processing, &scan.partitions);
    let read = scan.run(&mut inspection);
    inspection.counters.summary.check_readable(&origin)?;
    if read.is_ok() || inspection.counters.summary.records() > 0 {
        print(format!("{inspection}\n{}", inspection.starting_configuration(&origin, layers)))?;
    }
    Ok(read?)
}

pub fn explain(args: &ExplainArgs, problems: Problems) -> Result<(), Failure> {
    let (scan, origin, processing) = open(&args.scan, problems)?;
    let mut explanation = Explanation::new(&args.url, &processing, scan.partitions.len());
    scan.run(&mut explanation)?;
    explanation.finish();
    explanation.counters.summary.check_readable(&origin)?;
    print(explanation.to_string())
}

pub fn merge(args: &ScanArgs, mut problems: Problems) -> Result<(), Failure> {
    if args.names_topics() {
        problems.add_at("SOURCE", "merge reads files and streams; a topic's records need not be lines");
    }
    let (scan, origin, _) = open(args, problems)?;
    let mut merge = Merge::new(scan.partitions.len());
    let read = scan.run(&mut merge);
    let report = match merge.finish() {
        Ok(report) => report,
        Err(error) => return written(Err(error)),
    };
    say(report.context(format!("no record of {origin} could be read; hotpages inspect says why"))?);
    Ok(read?)
}

fn open(args: &ScanArgs, problems: Problems) -> Result<(Scan, Origin, Processing), Failure> {
    let (origin, processing) = args.resolve(problems)?;
    Ok((Scan::open(&origin, &processing.view)?, origin, processing))
}
