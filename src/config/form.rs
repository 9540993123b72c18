//! How a setting's values may be written, which follows from the placeholder in its help.
//!
//! | Placeholder | In YAML, also |
//! |---|---|
//! | `NAME,...` | A sequence |
//! | `NAME=FIELD` | A map |
//! | `KEY=VALUE` | A map, of which a higher layer overrides single keys |
//! | `TOPIC\|off` | `false`, which is how Helm and other YAML 1.1 tools rewrite `off` |
//! | `YAML` | Anything |

use std::error::Error;

use clap::{Arg, ArgAction, Command};

use super::problems::Problems;
use super::yaml::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Switch,
    One,
    Many,
    Map,
    Yaml,
}

impl Form {
    pub fn of(setting: &Arg) -> Self {
        match setting.get_action() {
            ArgAction::SetTrue => Self::Switch,
            ArgAction::Append if placeholder(setting).starts_with("KEY=") => Self::Map,
            ArgAction::Append => Self::Many,
            _ if placeholder(setting) == "YAML" => Self::Yaml,
            _ => Self::One,
        }
    }

    pub fn is_repeatable(self) -> bool {
        matches!(self, Self::Many | Self::Map)
    }
}

fn placeholder(setting: &Arg) -> &str {
    setting.get_value_names().map_or("", |names| &names[0])
}

/// The values as flags would give them. The error completes a sentence about the setting.
pub fn texts(setting: &Arg, value: &Value) -> Result<Vec<String>, String> {
    let (placeholder, one) = (placeholder(setting), |text: &str| Ok(vec![text.to_owned()]));
    match (Form::of(setting), value) {
        (Form::Switch, _) => match value.to_string().trim_matches([' ', '"']).to_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => one("true"),
            "false" | "no" | "off" | "0" => one("false"),
            _ => Err(format!("takes true or false, not {value}")),
        },
        (_, Value::One(text)) if text == "false" && placeholder.ends_with("|off") => one("off"),
        (_, Value::One(text)) => one(text),
        (Form::Yaml, _) => one(&value.to_string()),
        (Form::One, _) => match value.items() {
            Some(items) if placeholder.ends_with(",...") => one(&items.join(",")),
            _ => Err("takes one value; quote it if it starts with [ or {".into()),
        },
        _ if placeholder.contains('=') => (value.items().or_else(|| value.pairs()))
            .ok_or_else(|| format!("takes plain keys with values, or a list of {placeholder}")),
        _ => value.items().ok_or_else(|| "takes a list of plain values".into()),
    }
}

/// Makes a switch take `true` or `false`, so that every setting can be given as `--name=value`.
pub fn taking_a_value(setting: Arg) -> Arg {
    let is_switch = Form::of(&setting) == Form::Switch;
    if is_switch { setting.action(ArgAction::Set).default_value("false") } else { setting }
}

/// `--name=text` for each text that the setting's parser takes. Clap itself stops at the first wrong value.
pub fn checked_flags(setting: &Arg, texts: &[String], problems: &mut Problems) -> Vec<String> {
    let name = setting.get_long().unwrap_or_default();
    let mut alone = Command::new("setting").no_binary_name(true).arg(taking_a_value(setting.clone()));
    // Clap's own message quotes the text, which may be a secret.
    let cause =
        |error: clap::Error| error.source().map_or_else(|| error.kind().to_string(), ToString::to_string);
    let is_right = |flag: &String| {
        alone.try_get_matches_from_mut([flag]).map_err(|it| problems.refuse(name, cause(it))).is_ok()
    };
    texts.iter().map(|text| format!("--{name}={text}")).filter(is_right).collect()
}
