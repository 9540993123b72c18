//! Applies the rules that look at a URL.

use std::borrow::Cow;

use percent_encoding::{CONTROLS, utf8_percent_encode};
use unicode_normalization::UnicodeNormalization;

use super::rules::{Affix, PageRules};
use crate::decode::site::parts;
use crate::decode::text::{each_byte, lossless};
use crate::engine::hidden::{spellings, unescaped, without_session_ids};
use crate::engine::same::same;
use crate::view::Template;
use crate::view::outcome::{Filter, Rewrite};

/// Which rules changed a URL, in the order of `Rewrite::ALL`.
type Applied = [bool; Rewrite::ALL.len()];

pub struct Rewriter {
    pub rules: PageRules,
    page: String,
}

impl Rewriter {
    pub fn new(rules: PageRules) -> Self {
        Self { rules, page: String::new() }
    }

    /// The page that `url` counts for. `host` is only for `--origin add`, and may be empty.
    pub fn page(&mut self, url: &str, host: &[u8]) -> Result<(&str, Applied), Filter> {
        let Self { rules, page } = self;
        let (tidied, mut applied) = tidied_parts(url, host, rules);
        page.clear();
        page.extend(tidied);
        for rule in &rules.rewrites {
            if let Some(replaced) = rewritten(page, rule) {
                applied[Rewrite::Replace as usize] |= replaced != *page;
                *page = replaced;
            }
        }
        if !rules.include.is_empty() && !rules.include.matches(page, url) {
            return Err(Filter::Include);
        }
        if rules.exclude.matches(page, url) {
            return Err(Filter::Exclude);
        }
        if let Some(collapse) = rules.collapse.iter().find(|collapse| collapse.pattern.matches(page, url)) {
            page.replace_range(parts(page)[0].len().., &collapse.path);
            applied[Rewrite::Collapse as usize] = true;
        }
        Ok((if page.is_empty() { "/" } else { page }, applied))
    }
}

/// `None` if the rule matches no spelling of the page. A page in escapes stays in escapes, and one in letters in letters.
fn rewritten(page: &str, Template { regex, text }: &Template) -> Option<String> {
    let replace = |page: &str| if let Cow::Owned(new) = regex.replace(page, text) { Some(new) } else { None };
    let escape = |page: &str| utf8_percent_encode(page, CONTROLS).to_string();
    replace(page).or_else(|| {
        let letters = has_others(page).then(|| String::from_iter(decoded(page).nfc()))?;
        // To a rule that spells no escapes, their digits must not pass for the page's own.
        let new = replace(&letters)
            .or_else(|| regex.as_str().contains('%').then(|| replace(&escape(&letters)))?)?;
        Some(if page.is_ascii() { escape(&new) } else { decoded(&new).into() })
    })
}

fn tidied_parts<'u>(url: &'u str, host: &[u8], rules: &PageRules) -> ([Cow<'u, str>; 4], Applied) {
    let ([origin, path, tail], mut applied) = (parts(url), Applied::default());
    let (query, fragment) = tail.split_at(tail.find('#').unwrap_or(tail.len()));
    let [mut origin, mut path, mut query, mut fragment] = [origin, path, query, fragment].map(Cow::from);
    let mut apply = |is_set, rule: Rewrite, part: &mut Cow<'_, str>, tidy: &dyn Fn(&str) -> Cow<'_, str>| {
        if is_set
            && let Some(changed) = Some(tidy(part)).filter(|tidied| !same(tidied.as_bytes(), part.as_bytes()))
        {
            (*part, applied[rule as usize]) = (changed.into_owned().into(), true);
        }
    };
    // It is a parameter too, only in another place.
    apply(rules.drop_session_ids, Rewrite::Query, &mut path, &without_session_ids);
    let lacks_origin = origin.is_empty() && path.starts_with('/');
    if path.is_empty() && rules.origin != Affix::Keep {
        path = "/".into();
    }
    apply(rules.origin == Affix::Drop, Rewrite::Origin, &mut origin, &|_| "".into());
    apply(lacks_origin && !host.is_empty(), Rewrite::Origin, &mut origin, &|_| origin_of(host).into());
    apply(rules.lowercase, Rewrite::LetterCase, &mut origin, &lowercase);
    apply(rules.decode_percent && path.contains('%'), Rewrite::PercentEncoding, &mut path, &decoded);
    apply(rules.lowercase, Rewrite::LetterCase, &mut path, &lowercase);
    apply(rules.trailing_slash == Affix::Drop, Rewrite::TrailingSlash, &mut path, &without_slash);
    apply(rules.trailing_slash == Affix::Add, Rewrite::TrailingSlash, &mut path, &with_slash);
    if let Some(names) = &rules.parameters {
        apply(true, Rewrite::Query, &mut query, &|query| with_only(names, query).into());
    }
    apply(rules.drop_fragment, Rewrite::Fragment, &mut fragment, &|_| "".into());
    ([origin, path, query, fragment], applied)
}

/// A client may send anything as its host, and what is added here ends up in links.
fn origin_of(host: &[u8]) -> String {
    let is_name = host.iter().all(|it| it.is_ascii_alphanumeric() || !it.is_ascii() || b".-_:".contains(it));
    let (open, close) = if host.contains(&b':') { ("[", "]") } else { ("", "") };
    if is_name { ["https://", open, &String::from_utf8_lossy(host), close].concat() } else { String::new() }
}

fn lowercase(part: &str) -> Cow<'_, str> {
    if part.chars().any(char::is_uppercase) { part.to_lowercase().into() } else { part.into() }
}

/// Decodes the escapes that do not change a URL's meaning, and writes the others in capitals.
fn decoded(path: &str) -> Cow<'_, str> {
    let mut bytes = Vec::new();
    each_byte(path.as_bytes(), |byte, spelling| {
        let is_plain = !byte.is_ascii() || byte.is_ascii_alphanumeric() || b"-._~".contains(&byte);
        if is_plain { bytes.push(byte) } else { bytes.extend(spelling.iter().map(u8::to_ascii_uppercase)) }
    });
    lossless(&bytes).into_owned().into()
}

/// The root keeps its slash.
fn without_slash(path: &str) -> Cow<'_, str> {
    Some(path.trim_end_matches('/')).filter(|path| !path.is_empty()).unwrap_or("/").into()
}

/// A file name gets none.
fn with_slash(path: &str) -> Cow<'_, str> {
    let is_file = path.rsplit('/').next().is_some_and(|name| name.contains('.'));
    if is_file || path.ends_with('/') { path.into() } else { [path, "/"].concat().into() }
}

fn with_only(names: &[String], query: &str) -> String {
    let parameters = query.get(1..).unwrap_or_default().split('&');
    let kept =
        names.iter().flat_map(|name| parameters.clone().filter(|it| it.split('=').next() == Some(name)));
    kept.enumerate().flat_map(|(index, parameter)| [if index == 0 { "?" } else { "&" }, parameter]).collect()
}

/// The spellings that a pattern may have in mind for this text, if it can have others.
pub fn other_spellings(text: &str) -> impl Iterator<Item = String> {
    let forms = has_others(text).then(|| [text.into(), unescaped(text, b"%")]);
    forms.into_iter().flatten().flat_map(|form| spellings(&form))
}

/// A letter of a URL may be escaped or not, and composed or not: `é`, `%C3%A9`, and `e` with an accent after it.
fn has_others(text: &str) -> bool {
    text.contains('%') || !text.is_ascii()
}
