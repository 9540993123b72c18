//! The conditions of `--where`, and of the rules of `fields`.

use std::str::FromStr;
use std::sync::LazyLock;

use regex::Regex;

use super::channel::CHANNELS;
use super::derive::DIRECT;
use super::field::{Derived, Field, Source};
use super::pages::{PageRules, other_spellings};
use crate::decode::site::referring_host;
use crate::decode::split_outside_brackets;
use crate::engine::hidden::{Patterns, Syntax, compile_regex, unescaped};

/// As in `a=1 and b=2` or `a=1,b=2`.
static SECOND_CONDITION: LazyLock<Regex> = LazyLock::new(|| {
    let expression = r#"^[^"']*(,| (?i:and|or) |&&|\|\|)\s*[@A-Za-z_][\w.:]*\s*(!?=|!~)"#;
    Regex::new(expression).expect("the expression is valid")
});

#[derive(Clone, Debug)]
pub struct Condition {
    pub(super) spelling: String,
    pub(super) field: Field,
    is_negated: bool,
    test: Test,
}

#[derive(Clone, Debug)]
enum Test {
    OneOf(Vec<String>),
    Matches(Regex),
    /// It is the same for every spelling of a page.
    Page(Patterns),
}

impl Condition {
    /// What stands in for it if it is about `@page`.
    pub fn for_pages(&self, rules: &PageRules) -> Option<Self> {
        self.field.derives(&Derived::Page).then_some(())?;
        let (patterns, syntax) = match &self.test {
            Test::OneOf(pages) => (rules.and_rewritten(pages), Syntax::Literal),
            Test::Matches(regex) => (vec![format!("~{regex}")], Syntax::Wildcards),
            Test::Page(_) => return None,
        };
        let patterns = Patterns::new(&patterns, syntax, rules.likeness()).ok()?;
        Some(Self { test: Test::Page(patterns), ..self.clone() })
    }

    /// A missing field has one value, which is empty. `url` is as received.
    pub(super) fn holds<'a>(&self, mut values: impl Iterator<Item = &'a str>, url: &str) -> bool {
        let fits = |value: &str| match &self.test {
            Test::OneOf(wanted) => wanted.iter().any(|wanted| wanted == value),
            Test::Matches(regex) => regex.is_match(value),
            Test::Page(patterns) => patterns.matches(value, url),
        };
        // A section is a part of a URL.
        let is_section = self.field.derives(&Derived::Section);
        values.any(|value| fits(value) || (is_section && other_spellings(value).any(|it| fits(&it))))
            != self.is_negated
    }
}

impl PartialEq for Condition {
    fn eq(&self, other: &Self) -> bool {
        self.spelling == other.spelling
    }
}

impl FromStr for Condition {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let wrong =
            |hint| format!("{text:?} is not FIELD=A,B, FIELD!=A,B, FIELD~REGEX or FIELD!~REGEX{hint}");
        let at = split_outside_brackets(text, "=~").next().map_or(0, str::len);
        let operator =
            text[at..].chars().next().ok_or(wrong("; in YAML, quote a condition that has a comma"))?;
        let (name, operand) = (text[..at].trim_end(), &text[at + 1..]);
        // Taken as they stand, `a==1`, `a>=1` and `a=~1` would quietly match nothing.
        if name.ends_with(['<', '>']) || (operator == '=' && operand.starts_with(['=', '~'])) {
            return Err(wrong(""));
        }
        let field = Field::parse(name.strip_suffix('!').unwrap_or(name))?;
        let values = operand.split(',').map(str::trim);
        if let Some(problem) = values.clone().find_map(|value| objection(&field, operator, value)) {
            return Err(format!("{text:?} {problem}"));
        }
        let test = match operator {
            '=' if SECOND_CONDITION.is_match(operand) => {
                return Err(wrong("; give each condition apart, or quote a value that has an ="));
            }
            '=' => Test::OneOf(values.flat_map(|value| as_derived(&field, unquoted(value))).collect()),
            _ => Test::Matches(compile_regex(operand)?),
        };
        Ok(Self { spelling: text.to_owned(), field, is_negated: name.ends_with('!'), test })
    }
}

/// Why the value cannot mean what it seems to.
fn objection(field: &Field, operator: char, value: &str) -> Option<String> {
    let only = field.sources.first().filter(|_| operator == '=').and_then(|source| source.derived.as_ref());
    Some(match only {
        _ if Source::new(value).derived.is_some() => format!(
            "compares with the text {value:?}, not with that field. For a site's own pages as referrers, use \
             @channel=internal or @channel!=internal; for the text, quote it"
        ),
        Some(Derived::Channel) if !CHANNELS.contains(&unquoted(value)) => {
            format!("names no channel; they are {}", CHANNELS.join(", "))
        }
        Some(Derived::Referrer | Derived::Site | Derived::Section) if value.contains('*') => {
            "has a *, but = compares whole values; use ~ and a regular expression".into()
        }
        Some(Derived::Section) if unquoted(value).trim_matches('/').contains('/') => {
            "is more than a section, which has no slash; use @page~REGEX".into()
        }
        _ => return None,
    })
}

/// The value as it is written, and as the field would spell it.
fn as_derived(field: &Field, value: &str) -> Vec<String> {
    let lowercase = value.to_lowercase();
    let host = String::from_utf8_lossy(referring_host(lowercase.as_bytes()));
    let spelled = field.sources.iter().filter_map(|source| match source.derived {
        Some(Derived::Section) => Some(unescaped(value.trim_matches('/'), b"").into()),
        Some(Derived::Referrer) if ["", "direct"].contains(&&*lowercase) => Some(DIRECT.into()),
        Some(Derived::Referrer) if !host.is_empty() => Some(host.trim_start_matches("www.").into()),
        Some(Derived::Site) if !host.is_empty() => Some(host.to_string()),
        Some(Derived::Query(_)) => Some(lowercase.clone()),
        _ => None,
    });
    spelled.chain([value.into()]).collect()
}

/// People write `country='DE'` as in SQL, and `title!=""`.
fn unquoted(value: &str) -> &str {
    ['"', '\''].iter().find_map(|&quote| value.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(value)
}
