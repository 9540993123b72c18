//! YAML as a tree of texts, without knowing the settings.

use std::fmt;

use serde::de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value as Outline;
use serde_saphyr::with_deserializer_from_str_with_options as read_with;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    /// A key with nothing after it.
    Unset,
    One(String),
    Sequence(Vec<Value>),
    /// In the order of the text.
    Map(Vec<(String, Value)>),
}

impl Value {
    fn text(&self) -> Option<&str> {
        if let Self::One(text) = self { Some(text) } else { None }
    }

    /// Nothing at all is an empty map. `problem` is the error for anything else.
    pub fn into_map(self, problem: &str) -> Result<Vec<(String, Self)>, String> {
        match self {
            Self::Map(pairs) => Ok(pairs),
            Self::Unset => Ok(Vec::new()),
            _ => Err(problem.into()),
        }
    }

    /// Those of a sequence of plain values.
    pub fn items(&self) -> Option<Vec<String>> {
        let Self::Sequence(items) = self else { return None };
        items.iter().map(|item| item.text().map(str::to_owned)).collect()
    }

    /// Those of a map of plain values, as `KEY=VALUE`.
    pub fn pairs(&self) -> Option<Vec<String>> {
        let Self::Map(pairs) = self else { return None };
        let pairs = pairs.iter().filter(|(_, value)| *value != Self::Unset);
        pairs.map(|(key, value)| Some(format!("{key}={}", value.text()?))).collect()
    }
}

/// On one line, as YAML that reads back as the same.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let flow = |text: &str| if text.contains([',', ':']) { quoted(text) } else { scalar(text) };
        match self {
            Self::Unset => f.write_str("null"),
            Self::One(text) => f.write_str(&flow(text)),
            Self::Sequence(items) => {
                write!(f, "[{}]", Vec::from_iter(items.iter().map(Self::to_string)).join(", "))
            }
            Self::Map(pairs) => {
                let pairs = pairs.iter().map(|(key, value)| format!("{}: {value}", flow(key)));
                write!(f, "{{{}}}", Vec::from_iter(pairs).join(", "))
            }
        }
    }
}

/// Quoted where it must be, outside brackets and braces.
pub fn scalar(value: &str) -> String {
    let is_plain = value.starts_with(|first: char| first.is_ascii_alphanumeric() || first == '/')
        && value.chars().all(|character| character.is_ascii_alphanumeric() || "/._-:,*".contains(character))
        && !value.ends_with(':')
        && !value.eq_ignore_ascii_case("null");
    if is_plain { value.to_owned() } else { quoted(value) }
}

fn quoted(value: &str) -> String {
    let escape = |character: char| match character {
        '"' | '\\' => format!("\\{character}"),
        control if control.is_control() => format!("\\u{:04x}", control as u32),
        other => other.to_string(),
    };
    format!("\"{}\"", value.chars().map(escape).collect::<String>())
}

/// Reads the text twice, first for its outline and then for its values as they are spelled,
/// so that a password such as `007` or `1.10` is never taken for a number.
pub fn parse(text: &str) -> Result<Value, String> {
    // A snippet of the file could show a secret.
    let options = || serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    let explain = |error: serde_saphyr::Error| {
        let problem = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
        // Text copied from a web page has these, and no editor shows them.
        let advice = match text.lines().position(|line| line.contains('\u{a0}')) {
            Some(index) => &format!("; replace the no-break space in line {}", index + 1),
            None if problem.contains('@') => "; quote a value that starts with @",
            None => "",
        };
        format!("not valid YAML: {problem}{advice}")
    };
    match serde_saphyr::from_str_with_options(text, options()).map_err(explain)? {
        Outline::Null => Ok(Value::Unset),
        outline => read_with(text, options(), |yaml| Spelled(&outline).deserialize(yaml)).map_err(explain),
    }
}

/// Reads a value that is known to have this outline.
struct Spelled<'a>(&'a Outline);

impl<'de> DeserializeSeed<'de> for Spelled<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, yaml: D) -> Result<Value, D::Error> {
        match self.0 {
            Outline::Null => IgnoredAny::deserialize(yaml).map(|_| Value::Unset),
            Outline::Array(_) => yaml.deserialize_seq(self),
            Outline::Object(_) => yaml.deserialize_map(self),
            _ => String::deserialize(yaml).map(Value::One),
        }
    }
}

impl<'de> Visitor<'de> for Spelled<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("one setting a line")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = sequence.next_element_seed(Spelled(&self.0[items.len()]))? {
            items.push(item);
        }
        Ok(Value::Sequence(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut pairs = Vec::new();
        while let Some(key) = map.next_key::<String>()? {
            let outline = self.0.get(&key).ok_or_else(|| de::Error::custom("a key is not a name"))?;
            pairs.push((key, map.next_value_seed(Spelled(outline))?));
        }
        Ok(Value::Map(pairs))
    }
}
