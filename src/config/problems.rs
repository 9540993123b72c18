//! Collects every wrong setting, so that one run reports them all.

use std::collections::HashMap;
use std::fmt::Display;
use std::ops::RangeInclusive;

use crate::engine::Span;

#[derive(Debug, Default)]
pub struct Problems {
    messages: Vec<String>,
    /// The variable or file behind each setting that no flag gave.
    origins: HashMap<String, String>,
}

/// At least one message.
#[derive(Debug)]
pub struct WrongSettings(pub Vec<String>);

impl Problems {
    /// `flag` is the setting's long name without dashes.
    pub fn add(&mut self, flag: &str, problem: impl Display) {
        match self.origins.get(flag) {
            Some(origin) => self.add_at(format!("--{flag} (from {origin})"), problem),
            None => self.add_at(format!("--{flag}"), problem),
        }
    }

    /// For a problem that belongs to no flag.
    pub fn add_at(&mut self, place: impl Display, problem: impl Display) {
        self.messages.push(format!("{place}: {problem}"));
    }

    pub(super) fn note_origin(&mut self, flag: &str, origin: impl Display) {
        self.origins.insert(flag.to_owned(), origin.to_string());
    }

    /// Whether a variable or the file gave this setting.
    pub(super) fn has_origin(&self, flag: &str) -> bool {
        self.origins.contains_key(flag)
    }

    pub fn check<T>(&mut self, flag: &str, parsed: Result<T, impl Display>) -> Option<T> {
        parsed.map_err(|problem| self.add(flag, problem)).ok()
    }

    pub fn span(&mut self, flag: &str, text: &str) -> Option<Span> {
        self.check(flag, text.parse::<Span>())
    }

    pub fn positive_span(&mut self, flag: &str, text: &str) -> Option<Span> {
        let span = self.span(flag, text)?;
        self.check(flag, if span > Span::ZERO { Ok(span) } else { Err("must be longer than 0s") })
    }

    /// Takes `2_000_000` too, and `2e+06`, which is how Helm writes large numbers.
    pub fn number(&mut self, flag: &str, text: &str, range: RangeInclusive<usize>) -> Option<usize> {
        let (min, max) = (range.start(), range.end());
        let digits = text.trim().replace('_', "");
        let is_exact = |number: &f64| number.fract() == 0.0 && (0.0..9e15).contains(number);
        let number = digits.parse().ok().or_else(|| Some(digits.parse().ok().filter(is_exact)? as usize));
        let number = number.filter(|number| range.contains(number));
        self.check(flag, number.ok_or_else(|| format!("{text:?} is not a whole number from {min} to {max}")))
    }

    /// One of several named values.
    pub fn choice<T: Copy>(&mut self, flag: &str, text: &str, choices: &[(&str, T)]) -> Option<T> {
        let chosen = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text.trim()));
        if chosen.is_none() {
            let names: Vec<_> = choices.iter().map(|&(name, _)| name).collect();
            self.add(flag, format!("{text:?} is not one of {}", names.join(", ")));
        }
        chosen.map(|&(_, value)| value)
    }

    /// Hands `settings` over if nothing was wrong. Whatever made them `None` has added a problem.
    pub fn finish<T>(self, settings: Option<T>) -> Result<T, WrongSettings> {
        settings.filter(|_| self.messages.is_empty()).ok_or(WrongSettings(self.messages))
    }
}
