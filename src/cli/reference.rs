//! Keeps the manual's reference of settings true to the flags, by generating it from them.

use std::fmt::Write;
use std::{env, fs};

use clap::Arg;

use super::definition;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/configuration.md");
const MARKER: &str =
    "<!-- Generated from the flags. To update: UPDATE_DOCS=1 cargo test --lib reference -->\n";

/// Flags under one heading of the help that the same commands take.
struct Section {
    heading: String,
    commands: Vec<String>,
    rows: Vec<String>,
}

fn row(arg: &Arg) -> Option<String> {
    let short = arg.get_short().map(|short| format!("-{short}, ")).unwrap_or_default();
    let value = arg.get_value_names().filter(|_| arg.get_action().takes_values());
    let value = value.map(|names| format!(" {}", names[0])).unwrap_or_default();
    let help = arg.get_help()?.to_string().replace('<', "&lt;").replace('*', "\\*").replace('$', "\\$");
    let (meaning, default) = match (help.split_once(" [default: "), arg.get_default_values()) {
        (Some((meaning, default)), _) => (meaning, default.trim_end_matches(']').to_owned()),
        (None, [default]) => (help.as_str(), format!("`{}`", default.display())),
        (None, _) => (help.as_str(), String::new()),
    };
    let cells = [format!("`{short}--{}{value}`", arg.get_long()?), default, meaning.to_owned()];
    Some(format!("| {} |", cells.map(|cell| cell.replace('|', "\\|")).join(" | ")))
}

fn reference() -> String {
    let program = definition();
    let rows_of = |name: &str| -> Vec<_> {
        program.find_subcommand(name).unwrap().get_arguments().filter_map(row).collect()
    };
    let mut flags: Vec<(String, String, Vec<String>)> = Vec::new();
    for command in program.get_subcommands() {
        let name = command.get_name();
        let of_run = if matches!(name, "validate" | "reset") { rows_of("run") } else { Vec::new() };
        assert!(of_run.iter().all(|row| rows_of(name).contains(row)), "{name} takes the settings of run");
        for arg in command.get_arguments() {
            let Some(row) = row(arg).filter(|row| !of_run.contains(row)) else { continue };
            let heading =
                arg.get_help_heading().map_or_else(|| format!("Options of `{name}`"), str::to_owned);
            match flags
                .iter_mut()
                .find(|(known_heading, known, _)| (known_heading, known) == (&heading, &row))
            {
                Some((.., commands)) => commands.push(format!("`{name}`")),
                None => flags.push((heading, row, vec![format!("`{name}`")])),
            }
        }
    }

    let mut sections: Vec<Section> = Vec::new();
    for (heading, row, commands) in flags {
        match sections.iter_mut().find(|section| section.heading == heading && section.commands == commands) {
            Some(section) => section.rows.push(row),
            None => sections.push(Section { heading, commands, rows: vec![row] }),
        }
    }
    sections.iter().fold(String::new(), |mut text, Section { heading, commands, rows }| {
        let users =
            if heading.contains('`') { String::new() } else { format!("For {}.\n\n", commands.join(", ")) };
        let _ = writeln!(
            text,
            "\n### {heading}\n\n{users}| Setting | Default | Meaning |\n|---|---|---|\n{}",
            rows.join("\n")
        );
        text
    })
}

#[test]
fn the_reference_lists_every_flag_as_it_is() {
    let page = fs::read_to_string(PAGE).unwrap();
    let (prose, tables) = page.split_once(MARKER).unwrap();
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(PAGE, [prose, MARKER, &reference()].concat()).unwrap();
    } else {
        assert!(tables == reference(), "{PAGE} is out of date; run UPDATE_DOCS=1 cargo test --lib reference");
    }
}

#[test]
fn every_flag_has_help_and_one_meaning_in_a_shared_file() {
    let program = definition();
    program.clone().debug_assert();
    let flags: Vec<_> = program.get_subcommands().flat_map(clap::Command::get_arguments).collect();
    let shape = |flag: &Arg| format!("{:?} {:?}", flag.get_action(), flag.get_value_names());
    for flag in flags.iter().filter(|flag| flag.get_long().is_some()) {
        assert!(flag.get_help().is_some(), "{:?} has no help", flag.get_long());
        let mut namesakes = flags.iter().filter(|other| other.get_long() == flag.get_long());
        assert!(
            namesakes.all(|other| shape(other) == shape(flag)),
            "{:?} differs between commands",
            flag.get_long()
        );
    }
}
