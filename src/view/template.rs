//! A regular expression, and a text that is made from its captures.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use unicode_normalization::UnicodeNormalization;

use crate::engine::hidden::compile_regex;

static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$(?:\$|([0-9]+|\w+)|\{(\w+)\})").expect("the expression is valid"));

#[derive(Clone, Debug)]
pub struct Template {
    pub regex: Regex,
    /// As the regex crate wants it, which would take `$1st` for a capture named `1st`.
    pub text: String,
}

impl Template {
    /// Without a text, it is the first capture, or else the whole match.
    pub fn new(expression: &str, text: Option<&str>) -> Result<Self, String> {
        let (regex, mut unknown) = (compile_regex(expression)?, None);
        let text = text.unwrap_or(if regex.captures_len() > 1 { "$1" } else { "$0" });
        let text = REFERENCE.replace_all(text, |reference: &Captures<'_>| {
            let Some(name) = reference.get(1).or(reference.get(2)).map(|name| name.as_str()) else {
                return "$$".to_owned();
            };
            let mut captures = regex.capture_names().enumerate();
            if !captures.any(|(number, known)| known == Some(name) || name.parse() == Ok(number)) {
                unknown = Some(format!("{expression:?} has no capture ${name}; write $$ for a dollar sign"));
            }
            format!("${{{name}}}")
        });
        let text = text.into_owned();
        unknown.map_or(Ok(Self { regex, text }), Err)
    }

    /// For `--rewrite`, which tries a page in composed letters too.
    pub fn parse_rewrite(rule: &str) -> Result<Self, String> {
        match rule.rsplit_once("=>").map(|(expression, text)| (expression.trim(), text.trim())) {
            None | Some(("", _)) => Err(format!("{rule:?} is not REGEX => TEXT, such as '/amp$ => /'")),
            Some((expression, text)) => Self::new(&String::from_iter(expression.nfc()), Some(text)),
        }
    }
}

impl PartialEq for Template {
    fn eq(&self, other: &Self) -> bool {
        (self.regex.as_str(), &self.text) == (other.regex.as_str(), &other.text)
    }
}
