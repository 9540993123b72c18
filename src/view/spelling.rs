//! A letter of a URL may be escaped or not, and composed or not: `é`, `%C3%A9`, and `e` with an accent after it.

use crate::engine::hidden::{spellings, unescaped};

/// The spellings that a pattern may have in mind for this text, if it can have others.
pub fn other_spellings(text: &str) -> impl Iterator<Item = String> {
    let forms = has_others(text).then(|| [text.into(), unescaped(text, b"%")]);
    forms.into_iter().flatten().flat_map(|form| spellings(&form))
}

pub fn has_others(text: &str) -> bool {
    text.contains('%') || !text.is_ascii()
}
