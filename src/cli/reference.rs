//! Keeps the manual's reference of settings true to the flags, by generating it from them.

use std::{env, fs};

use clap::Arg;

use super::definition;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/configuration.md");
const MARKER: &str =
    "<!-- Generated from the flags. To update: UPDATE_DOCS=1 cargo test --lib reference -->\n";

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

/// The values of each key, both in the order in which they first come.
fn by_key<K: PartialEq, V>(pairs: impl IntoIterator<Item = (K, V)>) -> Vec<(K, Vec<V>)> {
    let mut groups: Vec<(K, Vec<V>)> = Vec::new();
    for (key, value) in pairs {
        match groups.iter_mut().find(|(known, _)| *known == key) {
            Some((_, values)) => values.push(value),
            None => groups.push((key, vec![value])),
        }
    }
    groups
}

/// A table for the flags under one heading of the help that the same commands take.
fn reference() -> String {
    let (program, mut flags) = (definition(), Vec::new());
    let rows_of =
        |name| Vec::from_iter(program.find_subcommand(name).unwrap().get_arguments().filter_map(row));
    for command in program.get_subcommands() {
        let name = command.get_name();
        let of_run = if matches!(name, "validate" | "reset") { rows_of("run") } else { Vec::new() };
        assert!(of_run.iter().all(|row| rows_of(name).contains(row)), "{name} takes the settings of run");
        for arg in command.get_arguments() {
            let heading = arg.get_help_heading().map_or(format!("Options of `{name}`"), str::to_owned);
            let own = row(arg).filter(|row| !of_run.contains(row));
            flags.extend(own.map(|row| ((heading, row), format!("`{name}`"))));
        }
    }
    let rows =
        by_key(flags).into_iter().map(|((heading, row), commands)| ((heading, commands.join(", ")), row));
    let table = |((heading, commands), rows): ((String, String), Vec<String>)| {
        let users = if heading.contains('`') { String::new() } else { format!("For {commands}.\n\n") };
        let rows = rows.join("\n");
        format!("\n### {heading}\n\n{users}| Setting | Default | Meaning |\n|---|---|---|\n{rows}\n")
    };
    by_key(rows).into_iter().map(table).collect()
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
    for (name, flag) in flags.iter().filter_map(|flag| Some((flag.get_long()?, flag))) {
        assert!(flag.get_help().is_some(), "{name} has no help");
        let mut namesakes = flags.iter().filter(|other| other.get_long() == Some(name));
        assert!(namesakes.all(|other| shape(other) == shape(flag)), "{name} differs between commands");
    }
}
