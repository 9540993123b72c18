//! The pages that rankings leave out, and the patterns that name pages here and in the page rules.

mod address;
mod patterns;

use std::sync::Arc;

pub use address::{Address, spellings, split_scheme, unescaped, without_session_ids};
pub use patterns::{Likeness, Patterns, Syntax, check_pattern, compile_regex};

/// Patterns are stored as regular expressions, and one with wildcards stands between these.
const STORED_AROUND: [&str; 2] = ["(?s)^(?:[A-Za-z0-9]+://[^/]*)?", "(?:[?#].*)?$"];
/// Bounds the ways to take a joined group apart. One with more counts as hidden.
const MAX_SLASHES: usize = 40;

/// Cheap to clone.
#[derive(Clone, Debug, Default)]
pub struct Hidden(Arc<Compiled>);

#[derive(Debug, Default)]
struct Compiled {
    expressions: Vec<String>,
    patterns: Patterns,
}

impl Hidden {
    /// `patterns` are written as for `--hide`.
    pub fn new(patterns: &[String]) -> Result<Self, String> {
        let likeness = Likeness {
            any_case: true,
            any_final_slash: true,
            parameters: Some(Vec::new()),
            errs_on_matching: true,
        };
        let compiled = Patterns::new(patterns, Syntax::Wildcards, likeness)?;
        Ok(Self(Arc::new(Compiled {
            expressions: patterns.iter().map(|it| to_stored(it)).collect(),
            patterns: compiled,
        })))
    }

    /// What both hide.
    pub fn and(&self, other: &Self) -> Result<Self, String> {
        if self.is_empty() {
            Ok(other.clone())
        } else {
            [self.expressions(), other.expressions()].concat().try_into()
        }
    }

    pub fn is_empty(&self) -> bool {
        self.expressions().is_empty()
    }

    /// `text` is a URL or path in any spelling, a key, or a label's value.
    pub fn covers(&self, text: &str) -> bool {
        self.0.patterns.matches(text, text)
    }

    /// `group` is the values of the fields in `group_by`, joined by `/`. Any of them may be a page.
    pub fn covers_group(&self, group: &str, group_by: &str) -> bool {
        let other_values = group_by.matches(',').count();
        if self.is_empty() || other_values == 0 {
            return self.covers(group);
        }
        let parts: Vec<_> = group.split('/').collect();
        let runs = (0..parts.len()).flat_map(|start| (start + 1..=parts.len()).map(move |end| (start, end)));
        let mut values = runs.filter(|&(start, end)| may_be_value(&parts, start, end, other_values));
        parts.len() > MAX_SLASHES + 1 || values.any(|(start, end)| self.covers(&parts[start..end].join("/")))
    }

    /// What is stored, and what `try_from` takes.
    pub fn expressions(&self) -> &[String] {
        &self.0.expressions
    }
}

/// Whether `parts[start..end]` of a joined group may be one of its values. Values have slashes of their own, so
/// this errs on hiding, except that the home page and a section's front must not take their stories with them.
fn may_be_value(parts: &[&str], start: usize, end: usize, other_values: usize) -> bool {
    let begins_url = |part: &&str| part.is_empty() || part.ends_with(':');
    // A URL is one value at least, and so is each part before it.
    let values_in = |parts: &[&str]| parts.iter().position(begins_url).map_or(parts.len(), |at| at + 1);
    let fits = values_in(&parts[..start]) + values_in(&parts[end..]) <= other_values;
    match &parts[start..end] {
        [""] => false,
        [_] => fits,
        ["", ..] if start > 0 && parts[start - 1].ends_with(':') => false,
        ["", path @ ..] => fits || path.len() > 1,
        [scheme, "", _, path @ ..] if scheme.ends_with(':') => fits || path.len() > 1,
        // Not `site/section`, which only looks like a page.
        [_, path @ ..] => path.len() > 1,
        [] => false,
    }
}

fn to_stored(pattern: &str) -> String {
    let with_wildcards = || STORED_AROUND.join(&Syntax::Wildcards.translate(pattern));
    pattern.strip_prefix('~').map_or_else(with_wildcards, String::from)
}

fn from_stored(expression: &str) -> String {
    let inner = expression.strip_prefix(STORED_AROUND[0]).and_then(|it| it.strip_suffix(STORED_AROUND[1]));
    let unescape = |piece: &str| piece.replace(".*", "*").replace('\\', "");
    let pattern = inner.map(|inner| Vec::from_iter(inner.split(r"\\").map(unescape)).join("\\"));
    let is_right = |it: &String| to_stored(it) == expression && check_pattern(it).is_ok();
    pattern.filter(is_right).unwrap_or_else(|| format!("~{expression}"))
}

impl TryFrom<Vec<String>> for Hidden {
    type Error = String;

    fn try_from(expressions: Vec<String>) -> Result<Self, String> {
        Self::new(&expressions.iter().map(|it| from_stored(it)).collect::<Vec<_>>())
    }
}

impl PartialEq for Hidden {
    fn eq(&self, other: &Self) -> bool {
        self.expressions() == other.expressions()
    }
}

#[cfg(test)]
mod tests;
