//! How a setting names a field: paths, alternatives, and values that are derived, such as `@section`.

use crate::decode::{checked_name, split_outside_brackets, without_root};

const DERIVED: [(&str, Derived); 6] = [
    ("@page", Derived::Page),
    ("@site", Derived::Site),
    ("@section", Derived::Section),
    ("@referrer", Derived::Referrer),
    ("@channel", Derived::Channel),
    ("@topic", Derived::Topic),
];
/// Fields that shippers and JSON-LD put into records.
const USUAL_WITH_AT: [&str; 7] =
    ["@timestamp", "@version", "@metadata", "@message", "@fields", "@type", "@id"];

/// The first of its sources that a record has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Field {
    pub(super) written: String,
    pub(super) sources: Vec<Source>,
}

/// One of `fields` if that has the name. Otherwise the record's field, and where that is missing the derived value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Source {
    pub name: String,
    pub is_path: bool,
    pub derived: Option<Derived>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Derived {
    Page,
    Site,
    Section,
    Referrer,
    Channel,
    Query(String),
    Topic,
    /// The address and the user agent.
    Client,
}

/// The value of `--group-by`: its parts' values, joined by `/`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grouping {
    /// The field that is really named so, commas included. It wins over several parts.
    pub(super) whole: Field,
    pub(super) parts: Vec<Field>,
}

impl Source {
    /// Other names with an `@`, such as `@timestamp`, are only paths.
    pub fn new(name: &str) -> Self {
        let derived = DERIVED.into_iter().find(|(known, _)| *known == name).map(|(_, derived)| derived);
        let query = name.strip_prefix("@query:").map(|parameter| Derived::Query(parameter.into()));
        Self { derived: derived.or(query), ..Self::path(name) }
    }

    fn path(name: &str) -> Self {
        Self { name: name.into(), is_path: true, derived: None }
    }
}

impl Field {
    /// For a condition, a key, a sum or a label.
    pub fn parse(text: &str) -> Result<Self, String> {
        Self::parse_with(text, Source { derived: Some(Derived::Site), ..Source::new("site") })
    }

    pub fn parse_visitor(text: &str) -> Result<Self, String> {
        let client = Source { name: "client".into(), is_path: false, derived: Some(Derived::Client) };
        Self::parse_with(text, client)
    }

    /// `word` is a name that has a meaning of its own in this setting.
    fn parse_with(text: &str, word: Source) -> Result<Self, String> {
        let source =
            |name| checked_name(name).map(|it| if it == word.name { word.clone() } else { Source::new(it) });
        let mut sources = split_outside_brackets(text, "|").map(source).collect::<Result<Vec<_>, _>>()?;
        sources.splice(..0, (sources.len() > 1).then(|| Source::path(without_root(text))));
        Ok(Self { written: text.into(), sources })
    }

    pub fn as_str(&self) -> &str {
        without_root(&self.written)
    }

    /// Its alternatives.
    pub(super) fn names(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.sources.iter().skip(usize::from(self.sources.len() > 1)).map(|source| source.name.as_str())
    }

    pub(super) fn derives(&self, derived: &Derived) -> bool {
        self.sources.iter().any(|source| source.derived.as_ref() == Some(derived))
    }

    /// Fails for a name with an `@` that is neither derived nor usual in records.
    pub fn check_derived(&self) -> Result<(), String> {
        let is_usual = |name: &str| USUAL_WITH_AT.contains(&name.split('.').next().unwrap_or(name));
        let mut unknown = self.names().filter(|name| name.starts_with('@') && !is_usual(name));
        let Some(name) = unknown.find(|name| Source::new(name).derived.is_none()) else { return Ok(()) };
        Err(format!("{name} is none of {} and @query:NAME", DERIVED.map(|(name, _)| name).join(", ")))
    }
}

impl Grouping {
    pub fn parse(text: &str) -> Result<Self, String> {
        let site = Source { name: "site".into(), is_path: false, derived: Some(Derived::Site) };
        let parts = split_outside_brackets(text, ",").map(|part| Field::parse_with(part, site.clone()));
        let whole = Field { written: text.into(), sources: vec![Source::path(without_root(text))] };
        Ok(Self { whole, parts: parts.collect::<Result<_, _>>()? })
    }
}
