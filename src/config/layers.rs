//! Takes each setting from the command line, a `HOTPAGES_*` variable or the file, whichever has it first.

use std::collections::{BTreeMap, HashMap};
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};

use super::form::{Form, checked_flags, taking_a_value, texts};
use super::problems::{Problems, nearest, not_a_setting};
use super::yaml::{self, Value, scalar};
use crate::output::text::Printable;
use crate::small_file::read_text;

const PREFIX: &str = "HOTPAGES_";
/// Flags that say what to do this once. A file that held `yes: true` would disarm `reset`.
const NOT_SETTINGS: [&str; 5] = ["config", "yes", "print-kafka", "connect", "list"];
const REDACTED: &str = "<redacted>";
/// Parts of the names of librdkafka's secret properties.
const SECRET_WORDS: [&str; 7] =
    ["password", "passphrase", "secret", "key.pem", "ssl_key", "jaas", "oauthbearer.config"];

/// A setting's effective value.
pub struct Setting {
    pub name: String,
    pub form: Form,
    /// In a map, a later pair overrides an earlier one with the same key.
    pub values: Vec<String>,
    /// `flag`, a variable or the file. `None` at its default.
    pub origin: Option<String>,
}

#[derive(Default)]
pub struct Layers {
    /// Every setting of the command, in the order of its help.
    pub settings: Vec<Setting>,
    /// Of flags that take one value and were given several.
    pub warnings: Vec<String>,
    /// `HOTPAGES_*` variables that neither are nor resemble a setting.
    pub ignored_variables: Vec<String>,
}

/// A setting's values, and their origin.
type Source = (Vec<String>, String);
type Layer = HashMap<String, Source>;
/// The settings of all commands, since one file and one environment serve them all.
type Known<'a> = BTreeMap<&'a str, &'a Arg>;

impl Layers {
    /// Parses the arguments, with the other layers below them and without the values that are wrong.
    pub fn parse(program: &Command, problems: &mut Problems) -> Result<(ArgMatches, Self), clap::Error> {
        let given = program.clone().mut_subcommands(|command| command.mut_args(as_text)).try_get_matches()?;
        let (name, given) = given.subcommand().expect("a command is required");
        let all = program.get_subcommands().flat_map(Command::get_arguments);
        let mut known: Known = all.filter_map(|arg| Some((arg.get_long()?, arg))).collect();
        known.retain(|name, _| !NOT_SETTINGS.contains(name));
        problems.settings.extend(known.keys().map(|&name| name.to_owned()));

        let mut layers = Self::default();
        let mut variables = layers.read_variables(&known, problems);
        let path = given.get_one::<PathBuf>("config").filter(|path| !path.as_os_str().is_empty());
        let mut file = path.and_then(|path| read_file(path, &known, problems)).unwrap_or_default();
        let (mut flags, mut operands) = (vec![program.get_name().into(), name.into()], vec!["--".into()]);
        for arg in program.find_subcommand(name).into_iter().flat_map(Command::get_arguments) {
            let Some(name) = arg.get_long() else {
                operands
                    .extend(given.get_raw(arg.get_id().as_str()).into_iter().flatten().map(OsString::from));
                continue;
            };
            let below = Vec::from_iter(file.remove(name).into_iter().chain(variables.remove(name)));
            let setting = layers.stack(arg, given, below, problems);
            if setting.origin.is_some() {
                flags.extend(checked_flags(arg, &setting.values, problems).into_iter().map(OsString::from));
            }
            layers.settings.extend(known.contains_key(name).then_some(setting));
        }
        let typed = program.clone().mut_subcommands(|command| command.mut_args(taking_a_value));
        Ok((typed.try_get_matches_from([flags, operands].concat())?, layers))
    }

    /// The effective configuration as YAML that `--config` reads back, without its secrets.
    pub fn to_yaml(&self) -> String {
        let ignored = |name: &String| format!("# {} is not a setting and is ignored\n", Printable(name));
        self.settings.iter().map(Setting::to_yaml).chain(self.ignored_variables.iter().map(ignored)).collect()
    }

    /// The chosen ones of the settings that are not at their defaults.
    pub fn given_as_yaml(&self, is_chosen: impl Fn(&str) -> bool) -> String {
        let given = self.settings.iter().filter(|setting| setting.origin.is_some());
        given.filter(|setting| is_chosen(&setting.name)).map(Setting::to_yaml).collect()
    }

    /// `sources` are those below the flags, and ascend in precedence.
    fn stack(
        &mut self,
        arg: &Arg,
        flags: &ArgMatches,
        mut sources: Vec<Source>,
        problems: &mut Problems,
    ) -> Setting {
        let (name, id, form) = (arg.get_long().unwrap_or_default(), arg.get_id().as_str(), Form::of(arg));
        let flagged =
            Vec::from_iter(flags.get_raw(id).into_iter().flatten().map(|it| it.to_string_lossy().into()));
        if flags.value_source(id) == Some(ValueSource::CommandLine) {
            sources.push((flagged.clone(), "flag".into()));
        } else if let Some((_, origin)) = sources.last() {
            problems.origins.insert(name.into(), origin.clone());
        }
        let (mut values, origin): (Vec<_>, Vec<_>) = sources.into_iter().unzip();
        let values = if form == Form::Map { Some(values.concat()) } else { values.pop() };
        let mut values = values.filter(|values| !values.is_empty()).unwrap_or(flagged);
        if !form.is_repeatable()
            && let Some(last) = values.pop()
        {
            let warning = format!("--{name} takes one value and is given several; only the last counts");
            self.warnings.extend(values.iter().any(|value| *value != last).then_some(warning));
            values = vec![last];
        }
        Setting { name: name.into(), form, values, origin: origin.last().cloned() }
    }

    fn read_variables(&mut self, known: &Known, problems: &mut Problems) -> Layer {
        let mut layer = Layer::new();
        for (variable, text) in env::vars_os().collect::<BTreeMap<_, _>>() {
            let variable = variable.to_string_lossy().into_owned();
            let Some(name) = variable.strip_prefix(PREFIX).map(flag_spelling) else { continue };
            // Kubernetes gives every pod such variables for each Service whose name starts with `hotpages`.
            let is_link = name.ends_with("service-host") || name.split('-').any(|word| word == "port");
            // Compose and Helm templates leave a variable empty to mean that it is not set.
            if name == "config" || text.is_empty() || is_link {
                continue;
            }
            let values = match (known.get(name.as_str()), text.into_string()) {
                (Some(arg), Ok(text)) if Form::of(arg).is_repeatable() => {
                    Ok(text.lines().filter(|line| !line.trim().is_empty()).map(str::to_owned).collect())
                }
                (Some(arg), Ok(text)) => texts(arg, &Value::One(text)),
                (Some(_), Err(_)) => Err("is not UTF-8".to_owned()),
                (None, _) if let Some(meant) = misspelt(&name, known) => {
                    Err(format!("no such setting; did you mean {meant}?"))
                }
                (None, _) => {
                    self.ignored_variables.push(variable);
                    continue;
                }
            };
            match values {
                Ok(values) => drop(layer.insert(name, (values, variable))),
                Err(problem) => problems.add_at(variable, problem),
            }
        }
        layer
    }
}

fn read_file(path: &Path, known: &Known, problems: &mut Problems) -> Option<Layer> {
    let (mut layer, origin) = (Layer::new(), path.display().to_string());
    let entries = yaml::parse(&problems.check("config", read_text(path))?)
        .and_then(|file| file.into_map("expected one setting a line, such as `window: 10m`"));
    for (key, value) in entries.map_err(|problem| problems.add_at(&origin, problem)).ok()? {
        let values = match known.get(key.as_str()) {
            Some(_) if value == Value::Unset => continue,
            Some(arg) => texts(arg, &value),
            None if NOT_SETTINGS.contains(&key.as_str()) => Err("can only be given as a flag".to_owned()),
            None => Err(not_a_setting(&flag_spelling(&key), known.keys().copied())),
        };
        match values {
            Ok(values) => drop(layer.insert(key, (values, origin.clone()))),
            Err(problem) => problems.add_at(&origin, format!("{key:?} {problem}")),
        }
    }
    Some(layer)
}

/// Makes a flag keep all its values as they are spelled.
fn as_text(arg: Arg) -> Arg {
    if arg.is_positional() || !arg.get_action().takes_values() {
        return arg;
    }
    arg.action(ArgAction::Append).value_parser(value_parser!(String)).value_delimiter(None)
}

fn flag_spelling(name: &str) -> String {
    name.trim_start_matches('-').to_lowercase().replace('_', "-")
}

/// The variable that was meant. The environment is shared with other programs, so only a near miss is a mistake.
fn misspelt(name: &str, known: &Known) -> Option<String> {
    let near = nearest(name, known.keys().copied());
    let is_typo = strsim::damerau_levenshtein(name, near) <= if near.len() > 5 { 2 } else { 1 };
    is_typo.then(|| format!("{PREFIX}{}", near.to_uppercase().replace('-', "_")))
}

impl Setting {
    /// Empty if it has no value.
    fn to_yaml(&self) -> String {
        let Self { name, form, values, origin } = self;
        let origin = origin.as_ref().map(|origin| format!("  # {}", Printable(origin))).unwrap_or_default();
        let lines: String = match (form, values.first()) {
            (Form::Switch | Form::One, Some(value)) => {
                return format!("{name}: {}{origin}\n", scalar(&without_credentials(value)));
            }
            (Form::Many, _) => values.iter().map(|value| format!("  - {}\n", scalar(value))).collect(),
            (Form::Yaml, Some(text)) if let Ok(Value::Map(pairs)) = yaml::parse(text) => {
                pairs.iter().map(|(key, value)| format!("  {}: {value}\n", scalar(key))).collect()
            }
            (Form::Map, _) => {
                let pairs = BTreeMap::from_iter(values.iter().filter_map(|pair| pair.split_once('=')));
                let line = |(key, value): (&str, &str)| {
                    let is_secret =
                        !name.ends_with("-file") && SECRET_WORDS.iter().any(|word| key.contains(word));
                    let value = if is_secret { REDACTED.to_owned() } else { without_credentials(value) };
                    format!("  {}: {}\n", scalar(key), scalar(&value))
                };
                pairs.into_iter().map(line).collect()
            }
            _ => String::new(),
        };
        if lines.is_empty() { lines } else { format!("{name}:{origin}\n{lines}") }
    }
}

/// Hides the `user:password@` of a URL.
fn without_credentials(value: &str) -> String {
    let parts = value.split_once("://").and_then(|(scheme, rest)| Some((scheme, rest.rsplit_once('@')?.1)));
    parts.map_or(value.to_owned(), |(scheme, host)| format!("{scheme}://{REDACTED}@{host}"))
}
