//! The effective configuration as YAML that `--config` reads back, without its secrets.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::layers::{Kind, Layers, Origin, Setting};
use crate::output::text::Printable;

const REDACTED: &str = "<redacted>";
/// Parts of the names of librdkafka's secret properties.
const SECRET_WORDS: [&str; 7] =
    ["password", "passphrase", "secret", "key.pem", "ssl_key", "jaas", "oauthbearer.config"];

impl Layers {
    pub fn to_yaml(&self) -> String {
        let mut yaml = String::new();
        for setting in self.settings.iter().filter(|setting| !setting.values.is_empty()) {
            write_setting(&mut yaml, setting);
        }
        for variable in &self.ignored_variables {
            let _ = writeln!(yaml, "# {} is not a setting and is ignored", Printable(variable));
        }
        yaml
    }
}

fn write_setting(yaml: &mut String, Setting { name, kind, values, origin }: &Setting) {
    let origin = match origin {
        Origin::Default => String::new(),
        origin => format!("  # {}", Printable(&origin.to_string())),
    };
    match kind {
        Kind::Switch | Kind::One => {
            let _ = writeln!(yaml, "{name}: {}{origin}", scalar(&without_credentials(&values[0])));
        }
        Kind::List => {
            let _ = writeln!(yaml, "{name}:{origin}");
            for value in values {
                let _ = writeln!(yaml, "  - {}", scalar(value));
            }
        }
        Kind::Map => {
            let _ = writeln!(yaml, "{name}:{origin}");
            let pairs: BTreeMap<_, _> = values.iter().filter_map(|pair| pair.split_once('=')).collect();
            for (key, value) in pairs {
                let is_secret =
                    !name.ends_with("-file") && SECRET_WORDS.iter().any(|word| key.contains(word));
                let value = if is_secret { REDACTED.to_owned() } else { without_credentials(value) };
                let _ = writeln!(yaml, "  {}: {}", scalar(key), scalar(&value));
            }
        }
    }
}

/// Hides the `user:password@` of a URL.
fn without_credentials(value: &str) -> String {
    match value.split_once("://").and_then(|(scheme, rest)| Some((scheme, rest.rsplit_once('@')?.1))) {
        Some((scheme, host)) => format!("{scheme}://{REDACTED}@{host}"),
        None => value.to_owned(),
    }
}

fn scalar(value: &str) -> String {
    let is_plain = value.starts_with(|first: char| first.is_ascii_alphanumeric() || first == '/')
        && value.chars().all(|character| character.is_ascii_alphanumeric() || "/._-:,*".contains(character))
        && !value.ends_with(':')
        && !value.eq_ignore_ascii_case("null");
    if is_plain {
        return value.to_owned();
    }
    let escape = |character: char| match character {
        '"' | '\\' => format!("\\{character}"),
        control if control.is_control() => format!("\\u{:04x}", control as u32),
        other => other.to_string(),
    };
    format!("\"{}\"", value.chars().map(escape).collect::<String>())
}
