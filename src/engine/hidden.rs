//! The pages that rankings leave out, and the patterns that name pages here and in the page rules.

mod address;
mod patterns;

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub use address::{Address, spellings, split_scheme, unescaped, without_session_ids};
pub use patterns::{Likeness, Patterns, Syntax, check_pattern, compile_regex};

/// Bounds the ways to take a joined group apart. One with more counts as hidden.
const MAX_SLASHES: usize = 40;

/// Cheap to clone.
#[derive(Clone, Debug, Default)]
pub struct Hidden(Arc<Patterns>);

impl Hidden {
    /// `patterns` are written as for `--hide`.
    pub fn new(patterns: &[String]) -> Result<Self, String> {
        let parameters = Some(Vec::new());
        let likeness = Likeness { any_case: true, any_final_slash: true, parameters, errs_on_matching: true };
        Ok(Self(Arc::new(Patterns::new(patterns, Syntax::Wildcards, likeness)?)))
    }

    /// As they were given to `new`.
    pub fn patterns(&self) -> &[String] {
        &self.0.written
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `text` is a URL or path in any spelling, a key, or a label's value.
    pub fn covers(&self, text: &str) -> bool {
        self.0.matches(text, text)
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
}

/// Whether `parts[start..end]` of a joined group may be one of its values. Values have slashes of their own, so
/// this errs on hiding, except that the home page and a section's front must not take their stories with them.
fn may_be_value(parts: &[&str], start: usize, end: usize, other_values: usize) -> bool {
    let begins_url = |part: &&str| part.is_empty() || part.ends_with(':');
    // A URL is one value at least, and so is each part before it.
    let values_in = |parts: &[&str]| parts.iter().position(begins_url).map_or(parts.len(), |at| at + 1);
    let fits = values_in(&parts[..start]) + values_in(&parts[end..]) <= other_values;
    match &parts[start..end] {
        [] | [""] => false,
        [_] => fits,
        ["", ..] if start > 0 && parts[start - 1].ends_with(':') => false,
        ["", path @ ..] => fits || path.len() > 1,
        [scheme, "", _, path @ ..] if scheme.ends_with(':') => fits || path.len() > 1,
        // Not `site/section`, which only looks like a page.
        [_, path @ ..] => path.len() > 1,
    }
}

impl Serialize for Hidden {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.patterns().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Hidden {
    fn deserialize<D: Deserializer<'de>>(patterns: D) -> Result<Self, D::Error> {
        Self::new(&Vec::deserialize(patterns)?).map_err(serde::de::Error::custom)
    }
}

impl PartialEq for Hidden {
    fn eq(&self, other: &Self) -> bool {
        self.patterns() == other.patterns()
    }
}

#[cfg(test)]
mod tests;
