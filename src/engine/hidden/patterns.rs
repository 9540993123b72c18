//! Patterns that match a page in every spelling.
//!
//! A pattern has up to three readings, each a regular expression: `news/a` may be a key, or a path that lacks
//! its slash. Those that name a page run on its `Address`, and the others on each spelling of the text.

use std::collections::BTreeSet;

use regex::{Regex, RegexSet, RegexSetBuilder, escape};

use super::address::{Address, escaped, split_scheme, unescaped};

/// Which differences between URLs do not make another page.
#[derive(Clone, Debug, Default)]
pub struct Likeness {
    pub any_case: bool,
    pub any_final_slash: bool,
    /// The only parameters that pages keep, if not all.
    pub parameters: Option<Vec<String>>,
    /// Also `www.`, `m.` and `amp.`, and doubled slashes.
    pub errs_on_matching: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Syntax {
    /// `*` is any text. After a leading `~`, as in nginx, comes a regular expression.
    #[default]
    Wildcards,
    /// `*` is any text in the path, but never none.
    Paths,
    /// One page, without parameters other than its own.
    Literal,
}

#[derive(Clone, Debug, Default)]
pub struct Patterns {
    pub(super) written: Vec<String>,
    syntax: Syntax,
    likeness: Likeness,
    of_addresses: Readings,
    of_texts: Readings,
}

#[derive(Clone, Debug, Default)]
struct Readings {
    expressions: RegexSet,
    readings: Vec<Reading>,
}

#[derive(Clone, Debug)]
struct Reading {
    expression: String,
    /// Whether it sees a query or fragment that the page rules drop. `*/a/*` is not about `/b?from=/a/`.
    sees_all: bool,
    parameters: Vec<Parameter>,
}

#[derive(Clone, Debug)]
struct Parameter {
    name: String,
    value: String,
    /// A page may lack it, but not have another value.
    is_optional: bool,
}

impl Patterns {
    pub fn new(patterns: &[String], syntax: Syntax, likeness: Likeness) -> Result<Self, String> {
        let (mut of_addresses, mut of_texts) = (Vec::new(), Vec::new());
        let any_case = if likeness.any_case { "(?i)" } else { "" };
        for text in patterns {
            if syntax == Syntax::Wildcards {
                check_pattern(text)?;
            }
            if let Some(expression) = text.strip_prefix('~').filter(|_| syntax == Syntax::Wildcards) {
                let sees_all = expression.contains(['=', '#']) || expression.contains(r"\?");
                // Both, since `[^a-z]` matches less in any case.
                let cases = BTreeSet::from([expression.to_owned(), [any_case, expression].concat()]);
                let reading = |expression| Reading { expression, sees_all, parameters: vec![] };
                of_texts.extend(cases.into_iter().map(reading));
                continue;
            }
            let sees_all = text.contains(['=', '?', '#']);
            let is_relative = !text.starts_with('/') && split_scheme(text).is_none();
            let address = likeness.address(text);
            if is_relative || address.as_ref().is_none_or(|address| address.host.contains('*')) {
                let tail = if syntax == Syntax::Literal { "" } else { "(?:[?#].*)?" };
                let expression =
                    format!("{any_case}(?s)^{}{tail}$", syntax.translate(&unescaped(text, b"/?#")));
                of_texts.push(Reading { expression, sees_all, parameters: vec![] });
            }
            let may_lack_slash = is_relative && !text.is_empty() && !text.starts_with('*');
            let as_path = may_lack_slash.then(|| likeness.address(&format!("/{text}"))).flatten();
            let reading = |address| Reading::of(address, sees_all, syntax, &likeness);
            of_addresses.extend(address.iter().chain(&as_path).map(reading));
        }
        let (of_addresses, of_texts) = (Readings::new(of_addresses)?, Readings::new(of_texts)?);
        Ok(Self { written: patterns.to_vec(), syntax, likeness, of_addresses, of_texts })
    }

    pub fn is_empty(&self) -> bool {
        self.written.is_empty()
    }

    /// Whether any matches the page, or the URL that the page rules made it of.
    pub fn matches(&self, page: &str, url: &str) -> bool {
        if self.is_empty() {
            return false;
        }
        let is_rewritten = url != page;
        let without_tail = url.split(['?', '#']).next().unwrap_or(url);
        if self.matches_text(page, false)
            || (is_rewritten && (self.matches_text(without_tail, false) || self.matches_text(url, true)))
        {
            return true;
        }
        let Some(mut after) = self.likeness.address(page) else {
            return self.matches_text(&unescaped(page, b"/?#"), false);
        };
        let Some(mut before) = is_rewritten.then(|| self.likeness.address(url)).flatten() else {
            return self.matches_address(&after, &after, false);
        };
        // The rules may have dropped or added the host, and a final slash that `/news/*` would take for a story.
        if after.host.is_empty() {
            after.host.clone_from(&before.host)
        } else {
            before.host.clone_from(&after.host)
        }
        if before.path.trim_end_matches('/') == after.path.trim_end_matches('/') {
            before.path.clone_from(&after.path);
        }
        let with_old_path = || Address { path: before.path.clone(), ..after.clone() };
        self.matches_address(&after, &before, false)
            || (before.path != after.path && self.matches_address(&with_old_path(), &before, false))
            || self.matches_address(&before, &before, true)
    }

    /// `is_all` if the text has what the rules drop.
    fn matches_text(&self, text: &str, is_all: bool) -> bool {
        self.of_texts.any(text, |reading| reading.sees_all || !is_all)
    }

    fn matches_address(&self, address: &Address, received: &Address, is_all: bool) -> bool {
        let Address { host, path, query, fragment } = address;
        let origin = if host.is_empty() { String::new() } else { ["https://", host].concat() };
        let tail = [query.as_str(), fragment].concat();
        let is_lenient = self.likeness.errs_on_matching;
        let admits = |reading: &Reading| {
            let is_named = |(name, _): (&str, &str)| reading.parameters.iter().any(|it| it.name == name);
            (reading.sees_all || !is_all)
                && reading.parameters.iter().all(|wanted| wanted.fits(received))
                && (self.syntax != Syntax::Literal || address.parameters().all(is_named))
        };
        if self.of_addresses.any(&[origin.as_str(), path, &tail].concat(), admits) {
            return true;
        }
        let bare = path.strip_suffix('/').filter(|bare| !bare.is_empty());
        let other_path = is_lenient.then(|| bare.map_or(format!("{path}/"), String::from));
        let in_any_spelling = |path: &String| {
            let ends = [("", ""), ("", &*tail), (&*origin, ""), (&*origin, &*tail)];
            let mut texts = ends.into_iter().map(|(origin, tail)| [origin, path, tail].concat());
            texts.any(|text| self.matches_text(&text, is_all) || self.matches_text(&escaped(&text), is_all))
        };
        !self.of_texts.readings.is_empty() && [path].into_iter().chain(&other_path).any(in_any_spelling)
    }
}

impl Likeness {
    fn address(&self, text: &str) -> Option<Address> {
        let mut address = Address::parse(text)?;
        if self.any_case {
            for part in [&mut address.path, &mut address.query, &mut address.fragment] {
                *part = part.to_lowercase();
            }
        }
        while self.errs_on_matching && address.path.contains("//") {
            address.path = address.path.replace("//", "/");
        }
        Some(address)
    }

    fn drops(&self, parameter: &str) -> bool {
        self.parameters.as_ref().is_some_and(|kept| !kept.iter().any(|it| it.eq_ignore_ascii_case(parameter)))
    }
}

impl Syntax {
    fn translate(self, pattern: &str) -> String {
        let wildcard = match self {
            Self::Wildcards => ".*",
            Self::Paths => "[^?#]+",
            Self::Literal => r"\*",
        };
        pattern.split('*').map(escape).collect::<Vec<_>>().join(wildcard)
    }
}

impl Reading {
    fn of(address: &Address, sees_all: bool, syntax: Syntax, likeness: &Likeness) -> Self {
        const ALIASES: [&str; 3] = ["www.", "m.", "amp."];
        let Address { host, path, query, fragment } = address;
        let host = match ALIASES.iter().find_map(|alias| host.strip_prefix(alias)).unwrap_or(host) {
            "" => "[^/]*".into(),
            site if likeness.errs_on_matching => {
                format!("(?:{})?{}", ALIASES.map(escape).join("|"), escape(site))
            }
            _ => escape(host),
        };
        // A page without a host may be of any site, but a pattern for a whole site is not about it.
        let if_known = if path == "/*" && !address.host.is_empty() { "" } else { "?" };
        let origin = format!("(?:https://{}){if_known}", host.replace(r"\*", "[^/]*"));
        let path = match path.trim_end_matches('/') {
            bare if likeness.any_final_slash && !bare.is_empty() => syntax.translate(bare) + "/?",
            _ => syntax.translate(path),
        };
        let has_wildcard = [&address.path, query, fragment].iter().any(|part| part.contains('*'));
        // In `/?p=7` the parameter is all that names the page.
        let parameter = |(name, value): (&str, &str)| Parameter {
            name: name.into(),
            value: value.into(),
            is_optional: likeness.drops(name) && address.path != "/",
        };
        let (tail, parameters) = if has_wildcard && syntax != Syntax::Literal {
            (syntax.translate(&[query.as_str(), fragment].concat()), Vec::new())
        } else {
            let route = |route: &str| format!(r"(?:\?[^#]*)?{}/?", escape(route.trim_end_matches('/')));
            (address.route().map(route).unwrap_or_default(), address.parameters().map(parameter).collect())
        };
        Self { expression: format!("(?s)^{origin}{path}{tail}(?:[?#].*)?$"), sees_all, parameters }
    }
}

impl Parameter {
    fn fits(&self, page: &Address) -> bool {
        let mut values = page.parameters().filter(|(name, _)| *name == self.name).peekable();
        (self.is_optional && values.peek().is_none()) || values.any(|(_, value)| value == self.value)
    }
}

impl Readings {
    fn new(readings: Vec<Reading>) -> Result<Self, String> {
        let mut builder = RegexSetBuilder::new(readings.iter().map(|reading| &reading.expression));
        let expressions = builder.size_limit(64 << 20).build().map_err(|error| error.to_string())?;
        Ok(Self { expressions, readings })
    }

    fn any(&self, text: &str, admits: impl Fn(&Reading) -> bool) -> bool {
        // To find out which match takes much longer.
        self.expressions.is_match(text)
            && self.expressions.matches(text).iter().any(|it| admits(&self.readings[it]))
    }
}

/// Refuses what is no pattern of `Syntax::Wildcards`.
pub fn check_pattern(pattern: &str) -> Result<(), String> {
    match pattern.strip_prefix('~') {
        Some(expression) => compile_regex(expression).map(drop),
        None if pattern.starts_with(['^', '(', '\\']) => {
            Err(format!("{pattern:?} is no path or URL; if it is a regular expression, put ~ before it"))
        }
        None => Ok(()),
    }
}

/// With an error of one line.
pub fn compile_regex(expression: &str) -> Result<Regex, String> {
    Regex::new(expression).map_err(|error| {
        let error = error.to_string();
        format!("{expression:?}: {}", error.rsplit("error: ").next().unwrap_or_default())
    })
}
