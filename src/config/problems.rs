//! Collects every wrong setting, so that one run reports them all.

use std::fmt::Display;
use std::ops::RangeInclusive;

use crate::engine::Span;

#[derive(Debug, Default)]
pub struct Problems(Vec<String>);

impl Problems {
    /// `flag` is the setting's long name without dashes.
    pub fn add(&mut self, flag: &str, problem: impl Display) {
        self.0.push(format!("--{flag}: {problem}"));
    }

    pub fn check<T>(&mut self, flag: &str, parsed: Result<T, impl Display>) -> Option<T> {
        parsed.map_err(|problem| self.add(flag, problem)).ok()
    }

    pub fn span(&mut self, flag: &str, text: &str) -> Option<Span> {
        self.check(flag, text.parse::<Span>())
    }

    pub fn number(&mut self, flag: &str, text: &str, range: RangeInclusive<usize>) -> Option<usize> {
        let (min, max) = (range.start(), range.end());
        let number = text.trim().parse().ok().filter(|number| range.contains(number));
        self.check(flag, number.ok_or_else(|| format!("{text:?} is not a whole number from {min} to {max}")))
    }
}
