//! The settings that say what a page is.

use std::ops::RangeInclusive;

use regex::bytes;

use super::rewrite::Rewriter;
use crate::engine::hidden::{Likeness, Patterns, Syntax, compile_regex, split_scheme};
use crate::view::{Rewrite, Template};

/// By default only `other_events` applies. A rule passes a record that lacks the field it looks at.
#[derive(Clone, Debug, Default)]
pub struct PageRules {
    /// Empty for any.
    pub methods: Vec<String>,
    /// Empty for any.
    pub statuses: Vec<RangeInclusive<u16>>,
    pub other_events: OtherEvents,
    pub drop_bots: bool,
    /// User agents that are bots besides the known ones.
    pub bots: bytes::RegexSet,
    /// User agents that are never bots.
    pub not_bots: bytes::RegexSet,
    pub drop_static_files: bool,
    pub origin: Affix,
    pub drop_session_ids: bool,
    pub drop_fragment: bool,
    /// The only parameters that the query keeps, in this order. `None` keeps it whole.
    pub parameters: Option<Vec<String>>,
    pub decode_percent: bool,
    pub lowercase: bool,
    pub trailing_slash: Affix,
    pub rewrites: Vec<Template>,
    pub include: Patterns,
    pub exclude: Patterns,
    pub collapse: Vec<Collapse>,
}

/// Where events that are no page views count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OtherEvents {
    /// A known tracker's, only in lists that ask for them by a condition, a key or a sum.
    #[default]
    WhereAsked,
    /// Anybody's, only in lists that have a condition on the event's name.
    WhereNamed,
    Everywhere,
}

/// What becomes of the origin before a path, or of the slash after it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Affix {
    #[default]
    Keep,
    Drop,
    Add,
}

impl PageRules {
    /// The patterns, and what `--rewrite` makes of each that is no regular expression.
    pub fn and_rewritten(&self, patterns: &[String]) -> Vec<String> {
        let (include, exclude, collapse) = Default::default();
        let mut rewriter = Rewriter::new(Self { include, exclude, collapse, ..self.clone() });
        let rewritten = patterns.iter().filter(|pattern| !pattern.starts_with('~')).filter_map(|pattern| {
            let (page, applied) = rewriter.page(pattern, b"").ok()?;
            applied[Rewrite::Replace as usize].then(|| page.to_owned())
        });
        patterns.iter().cloned().chain(rewritten).collect()
    }

    /// What these rules tidy away in pages no longer matters in their patterns.
    pub fn likeness(&self) -> Likeness {
        Likeness {
            any_case: self.lowercase,
            any_final_slash: self.trailing_slash != Affix::Keep,
            parameters: self.parameters.clone(),
            errs_on_matching: false,
        }
    }

    pub fn ignores_query(&self) -> bool {
        self.parameters.as_ref().is_some_and(Vec::is_empty) && !self.has_patterns()
    }

    fn has_patterns(&self) -> bool {
        !self.include.is_empty() || !self.exclude.is_empty() || !self.collapse.is_empty()
    }

    pub fn adds_origin(&self) -> bool {
        self.origin == Affix::Add
    }

    pub fn checks_request(&self) -> bool {
        let drops = self.other_events == OtherEvents::WhereNamed || self.drop_bots || self.drop_static_files;
        drops || !self.methods.is_empty() || !self.statuses.is_empty()
    }

    pub fn checks_url(&self) -> bool {
        let cuts = self.origin != Affix::Keep || self.parameters.is_some() || self.drop_fragment;
        let respells = self.decode_percent || self.lowercase || self.trailing_slash != Affix::Keep;
        cuts || respells || self.drop_session_ids || self.has_patterns() || !self.rewrites.is_empty()
    }
}

/// Matches a user agent in which any of these regular expressions is found, in any letter case.
pub fn agent_patterns(expressions: &[String]) -> Result<bytes::RegexSet, String> {
    for expression in expressions {
        if compile_regex(expression)?.is_match("") {
            return Err(format!("{expression:?} matches every user agent"));
        }
    }
    bytes::RegexSetBuilder::new(expressions).case_insensitive(true).build().map_err(|error| error.to_string())
}

/// A pattern such as `/users/*`, which is the one page for all paths that match it. Its `*` is never empty,
/// so `/users/` stays a page of its own.
#[derive(Clone, Debug)]
pub struct Collapse {
    pub(super) pattern: Patterns,
    pub(super) path: String,
}

impl Collapse {
    pub fn new(pattern: &str, likeness: Likeness) -> Result<Self, String> {
        let path = split_scheme(pattern).map_or(Some(pattern), |(_, rest)| Some(&rest[rest.find('/')?..]));
        let path = path.filter(|path| path.starts_with('/') && path.contains('*'));
        let path =
            path.ok_or_else(|| format!("{pattern:?} is not a path with a *, such as /users/*"))?.into();
        Ok(Self { pattern: Patterns::new(&[pattern.into()], Syntax::Paths, likeness)?, path })
    }
}
