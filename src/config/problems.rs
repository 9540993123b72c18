//! Collects every wrong setting, so that one run reports them all. Checking goes on with a default in its place.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;

#[derive(Debug, Default)]
pub struct Problems {
    messages: Vec<Message>,
    /// The variable or file behind each setting that no flag gave.
    pub(super) origins: HashMap<String, String>,
    /// The names of all commands' settings.
    pub(super) settings: HashSet<String>,
    /// The settings whose parser refused a value, each with the list that gave it.
    refused: HashSet<(Option<String>, String)>,
    /// The list that is being checked.
    scope: Option<Scope>,
    /// Those that have been.
    lists: HashSet<String>,
}

#[derive(Debug)]
struct Message {
    place: String,
    problem: String,
    /// The lists that inherit the wrong setting.
    lists: Vec<String>,
}

/// A list, and the settings that it does not inherit.
#[derive(Clone, Debug)]
pub struct Scope {
    pub list: String,
    pub own_keys: HashSet<String>,
}

/// At least one message.
#[derive(Debug)]
pub struct WrongSettings(pub Vec<String>);

impl Problems {
    /// `flag` is the setting's long name without dashes.
    ///
    /// A problem that names a refused setting, as `--name`, is left out: it was found with a default in its place.
    pub fn add(&mut self, flag: &str, problem: impl Display) {
        let problem = problem.to_string();
        let mut named = problem.split([' ', ',']).filter_map(|word| word.strip_prefix("--"));
        if !named.any(|name| self.refused.contains(&(self.giver_of(name), name.to_owned()))) {
            self.report(flag, problem);
        }
    }

    fn report(&mut self, flag: &str, problem: String) {
        let (setting, place, lists) = match self.giver_of(flag) {
            Some(list) => ("lists", format!("lists.{list}.{flag}"), None),
            None => (flag, format!("--{flag}"), self.scope.as_ref().map(|scope| scope.list.clone())),
        };
        let place =
            self.origins.get(setting).map_or(place.clone(), |origin| format!("{place} (from {origin})"));
        match self.messages.iter_mut().find(|known| known.place == place && known.problem == problem) {
            Some(known) => known.lists.extend(lists),
            None => self.messages.push(Message { place, problem, lists: Vec::from_iter(lists) }),
        }
    }

    /// For a value that is left out, so that the other settings can still be checked.
    pub(super) fn refuse(&mut self, flag: &str, problem: String) {
        self.refused.insert((self.giver_of(flag), flag.to_owned()));
        self.report(flag, problem);
    }

    /// The list that is being checked, unless it inherits this setting.
    fn giver_of(&self, flag: &str) -> Option<String> {
        self.scope.as_ref().filter(|scope| scope.own_keys.contains(flag)).map(|scope| scope.list.clone())
    }

    /// For a problem that belongs to no flag.
    pub fn add_at(&mut self, place: impl Display, problem: impl Display) {
        let (place, problem) = (place.to_string(), problem.to_string());
        self.messages.push(Message { place, problem, lists: Vec::new() });
    }

    /// The problems that `check` adds name this list.
    pub(super) fn within<T>(&mut self, scope: Option<&Scope>, check: impl FnOnce(&mut Self) -> T) -> T {
        self.lists.extend(scope.map(|scope| scope.list.clone()));
        self.scope = scope.cloned();
        let checked = check(self);
        self.scope = None;
        checked
    }

    pub fn check<T>(&mut self, flag: &str, parsed: Result<T, impl Display>) -> Option<T> {
        parsed.map_err(|problem| self.add(flag, problem)).ok()
    }

    /// Hands `settings` over if nothing was wrong. Whatever made them `None` has added a problem.
    pub fn finish<T>(self, settings: Option<T>) -> Result<T, WrongSettings> {
        let line = |Message { place, problem, lists }: &Message| match lists.len() {
            count if count == 0 || count == self.lists.len() => format!("{place}: {problem}"),
            _ => format!("{place}, for list {}: {problem}", lists.join(", ")),
        };
        let lines: Vec<_> = self.messages.iter().map(line).collect();
        settings.filter(|_| lines.is_empty()).ok_or(WrongSettings(lines))
    }
}

pub fn not_a_setting<'a>(key: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    format!("is not a setting; did you mean {:?}?", nearest(key, known))
}

/// The known name that a wrong one is most like.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> &'a str {
    let likeness = |other: &&str| strsim::jaro_winkler(name, other) + strsim::sorensen_dice(name, other);
    known.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).unwrap_or_default()
}
