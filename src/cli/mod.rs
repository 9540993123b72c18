//! Arguments in, exit status out.

mod demo;
mod failure;
mod generate;
#[cfg(test)]
mod reference;
mod reset;
mod run;
mod scan;
mod validate;

use std::io::Write;
use std::path::PathBuf;

use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use clap_complete::Shell;

use self::failure::{Failure, print, say};
use crate::config::{Layers, Problems, ScanArgs, ServiceArgs};

const AFTER_HELP: &str = "\
Settings come from flags, then variables (--max-pages is HOTPAGES_MAX_PAGES), then the --config file
(max-pages: 500000), then defaults. Durations are written 250ms, 5s, 10m or 1d.
Exit status: 0 success, 1 failure while running, 2 wrong usage or configuration.";

/// Tells a site which pages are hot right now: exact sliding-window rankings, Kafka to Kafka
#[derive(Parser)]
#[command(name = "hotpages", version, max_term_width = 120, after_help = AFTER_HELP)]
struct Program {
    #[command(subcommand)]
    command: Command,

    /// YAML file of settings; one file serves every command
    #[arg(long, global = true, env = "HOTPAGES_CONFIG", hide_env = true, value_name = "FILE")]
    #[arg(value_parser = OsStringValueParser::new().map(PathBuf::from))]
    config: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// Run the service: page views from Kafka in, rankings, updates and late records out
    Run(Box<ServiceArgs>),
    /// Run the service against an embedded broker, with generated traffic
    Demo(Box<demo::DemoArgs>),
    /// Run the engine on files, streams or topics, and print its results
    Replay(Box<scan::ReplayArgs>),
    /// Measure the format, rate and disorder of a file or topic, and advise on settings
    Inspect(Box<ScanArgs>),
    /// Follow one page through a file or topic, to see why it is or is not in the ranking
    Explain(Box<scan::ExplainArgs>),
    /// Print the records of files that overlap in time as one stream, to load into Kafka
    Merge(Box<ScanArgs>),
    /// Write seeded, realistic, out-of-order page views to standard output or a topic
    Generate(Box<generate::GenerateArgs>),
    /// Check a configuration without connecting, and print it without its secrets
    Validate(Box<validate::ValidateArgs>),
    /// Start a group afresh: delete its offsets and state, and keep its output topics
    Reset(Box<reset::ResetArgs>),
    /// Print a completion script for a shell
    Completions {
        #[arg(value_enum)]
        shell: Shell,
    },
}

/// `save_time` lets the allocator spend memory on speed.
pub fn main(save_time: fn()) -> ! {
    let status = execute(save_time).map_or_else(Failure::report, |()| 0);
    let _ = std::io::stdout().flush();
    // Each thread that made a Kafka client has state in OpenSSL, with or without TLS. OpenSSL's exit handler
    // frees it, and so does a thread that is ending just then: a double free.
    // SAFETY: nothing is left to flush, and the call has no other requirement.
    unsafe { libc::_exit(status.into()) }
}

fn execute(save_time: fn()) -> Result<(), Failure> {
    let mut problems = Problems::default();
    let (matches, layers) = Layers::parse(&definition(), &mut problems).unwrap_or_else(|error| error.exit());
    let command = Program::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()).command;
    // The service has a log for them.
    for warning in layers.warnings.iter().filter(|_| !matches!(command, Command::Run(_))) {
        say(format!("warning: {warning}\n"));
    }
    match command {
        Command::Run(args) => run::run(*args, &layers.warnings, problems),
        Command::Demo(args) => args.execute(problems),
        Command::Reset(args) => args.execute(problems),
        Command::Replay(args) => scan::replay(&args, problems, save_time),
        Command::Inspect(args) => scan::inspect(&args, &layers, problems),
        Command::Explain(args) => scan::explain(&args, problems),
        Command::Merge(args) => scan::merge(&args, problems),
        Command::Generate(args) => args.execute(problems),
        Command::Validate(args) => args.execute(&layers, problems),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut definition(), "hotpages", &mut script);
            print(script)
        }
    }
}

fn definition() -> clap::Command {
    // `--delay -1s` should get the setting's own message, and a switch may be given twice.
    Program::command().args_override_self(true).mut_subcommands(|command| {
        command.after_help(AFTER_HELP).mut_args(|arg| {
            let is_duration = arg.get_value_names().is_some_and(|names| names[0] == "DURATION");
            let takes_value = arg.get_long().is_some() && arg.get_action().takes_values();
            arg.allow_negative_numbers(takes_value).allow_hyphen_values(is_duration)
        })
    })
}
