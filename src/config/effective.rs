//! The effective configuration as YAML that `--config` reads back, without its secrets.

use std::collections::BTreeMap;

use super::form::Form;
use super::layers::{Layers, Setting};
use super::yaml::{self, Value, scalar};
use crate::output::text::Printable;

const REDACTED: &str = "<redacted>";
/// Parts of the names of librdkafka's secret properties.
const SECRET_WORDS: [&str; 7] =
    ["password", "passphrase", "secret", "key.pem", "ssl_key", "jaas", "oauthbearer.config"];

impl Layers {
    pub fn to_yaml(&self) -> String {
        let ignored =
            |variable: &String| format!("# {} is not a setting and is ignored\n", Printable(variable));
        self.settings.iter().map(Setting::to_yaml).chain(self.ignored_variables.iter().map(ignored)).collect()
    }

    /// The chosen ones of the settings that are not at their defaults.
    pub fn given_as_yaml(&self, is_chosen: impl Fn(&str) -> bool) -> String {
        let given = self.settings.iter().filter(|setting| setting.origin.is_some());
        given.filter(|setting| is_chosen(&setting.name)).map(Setting::to_yaml).collect()
    }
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
    match value.split_once("://").and_then(|(scheme, rest)| Some((scheme, rest.rsplit_once('@')?.1))) {
        Some((scheme, host)) => format!("{scheme}://{REDACTED}@{host}"),
        None => value.to_owned(),
    }
}
