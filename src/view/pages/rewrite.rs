//! Applies the rules that look at a URL.

use std::borrow::Cow;

use super::rules::{OriginRule, PageRules, Query, TrailingSlash};
use crate::decode::site::split_origin;
use crate::decode::text::{hex_byte, push_percent_encoded};
use crate::engine::hidden::without_session_ids;
use crate::view::Template;
use crate::view::outcome::{Filter, Rewrite};

/// Which rules changed a URL, in the order of `Rewrite::ALL`.
type Applied = [bool; Rewrite::ALL.len()];

#[derive(Default)]
pub struct Rewriter {
    page: String,
    decoded: Vec<u8>,
    applied: Applied,
}

impl Rewriter {
    /// The page that `url` counts for. `host` is only for `--origin add`, and may be empty.
    pub fn page(&mut self, url: &str, host: &[u8], rules: &PageRules) -> Result<(&str, Applied), Filter> {
        let (origin, rest) = url.split_at(split_origin(url.as_bytes()).0.len());
        let (rest, fragment) = rest.split_at(rest.find('#').unwrap_or(rest.len()));
        let (path, query) = rest.split_at(rest.find('?').unwrap_or(rest.len()));
        let tidy_path = if rules.drop_session_ids { without_session_ids(path) } else { path.into() };
        let (has_session_id, path) = (tidy_path.len() != path.len(), &*tidy_path);
        self.page.clear();
        self.applied = Default::default();

        let drops_origin = rules.origin == OriginRule::Drop;
        self.push_unless(drops_origin, Rewrite::Origin, origin);
        if origin.is_empty() && path.starts_with('/') && is_host_name(host) {
            self.push_origin(host);
        }
        self.lowercase(0, rules);
        self.push_path(if path.is_empty() && rules.origin != OriginRule::Keep { "/" } else { path }, rules);
        self.push_query(query, &rules.query);
        // It is a parameter too, only in another place.
        self.applied[Rewrite::Query as usize] |= has_session_id;
        self.push_unless(rules.drop_fragment, Rewrite::Fragment, fragment);
        for Template { regex, text } in &rules.rewrites {
            if let Cow::Owned(page) = regex.replace(&self.page, text) {
                self.applied[Rewrite::Replace as usize] |= page != self.page;
                self.page = page;
            }
        }

        if !rules.include.is_empty() && !rules.include.matches(&self.page, url) {
            return Err(Filter::Include);
        }
        if rules.exclude.matches(&self.page, url) {
            return Err(Filter::Exclude);
        }
        if let Some(collapse) =
            rules.collapse.iter().find(|collapse| collapse.pattern.matches(&self.page, url))
        {
            self.page.replace_range(split_origin(self.page.as_bytes()).0.len().., &collapse.path);
            self.note(Rewrite::Collapse, true);
        }
        if self.page.is_empty() {
            self.page.push('/');
        }
        Ok((&self.page, self.applied))
    }

    fn note(&mut self, rule: Rewrite, changed: bool) {
        self.applied[rule as usize] = changed;
    }

    fn push_unless(&mut self, drop: bool, rule: Rewrite, part: &str) {
        if drop { self.note(rule, !part.is_empty()) } else { self.page.push_str(part) }
    }

    fn push_origin(&mut self, host: &[u8]) {
        let (open, close) = if host.contains(&b':') { ("[", "]") } else { ("", "") };
        self.page.extend(["https://", open, &String::from_utf8_lossy(host), close]);
        self.note(Rewrite::Origin, true);
    }

    fn push_path(&mut self, path: &str, rules: &PageRules) {
        let start = self.page.len();
        if rules.decode_percent && path.contains('%') {
            self.push_decoded(path);
            self.note(Rewrite::PercentEncoding, self.page[start..] != *path);
        } else {
            self.page.push_str(path);
        }
        self.lowercase(start, rules);
        let path = &self.page[start..];
        let (length, trimmed) = (self.page.len(), path.trim_end_matches('/'));
        let is_file = || path.rsplit('/').next().is_some_and(|name| name.contains('.'));
        match rules.trailing_slash {
            // The root keeps its slash.
            TrailingSlash::Drop if trimmed.is_empty() => self.page.replace_range(start.., "/"),
            TrailingSlash::Drop => self.page.truncate(start + trimmed.len()),
            TrailingSlash::Add if !path.ends_with('/') && !is_file() => self.page.push('/'),
            _ => {}
        }
        self.note(Rewrite::TrailingSlash, self.page.len() != length);
    }

    /// Decodes the escapes that do not change a URL's meaning, and writes the others in capitals.
    fn push_decoded(&mut self, path: &str) {
        self.decoded.clear();
        let mut rest = path.as_bytes();
        while let Some(&first) = rest.first() {
            let escaped = if let [b'%', high, low, ..] = *rest { hex_byte(high, low) } else { None };
            match escaped {
                None => self.decoded.push(first),
                Some(byte) if !byte.is_ascii() || byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) => {
                    self.decoded.push(byte);
                }
                Some(_) => self.decoded.extend(rest[..3].iter().map(u8::to_ascii_uppercase)),
            }
            rest = &rest[if escaped.is_some() { 3 } else { 1 }..];
        }
        for chunk in self.decoded.utf8_chunks() {
            self.page.push_str(chunk.valid());
            chunk.invalid().iter().for_each(|&byte| push_percent_encoded(byte, &mut self.page));
        }
    }

    fn lowercase(&mut self, start: usize, rules: &PageRules) {
        let part = &mut self.page[start..];
        if !rules.lowercase || !part.chars().any(char::is_uppercase) {
            return;
        }
        if part.is_ascii() {
            part.make_ascii_lowercase();
        } else {
            let lowercase = part.to_lowercase();
            self.page.replace_range(start.., &lowercase);
        }
        self.note(Rewrite::LetterCase, true);
    }

    fn push_query(&mut self, query: &str, rule: &Query) {
        let Query::KeepOnly(names) = rule else { return self.page.push_str(query) };
        let start = self.page.len();
        for name in names {
            let parameters = query.get(1..).unwrap_or_default().split('&');
            for parameter in parameters.filter(|parameter| parameter.split('=').next() == Some(name)) {
                self.page.push(if self.page.len() == start { '?' } else { '&' });
                self.page.push_str(parameter);
            }
        }
        self.note(Rewrite::Query, self.page[start..] != *query);
    }
}

/// A client may send anything as its host, and what is added here ends up in links.
fn is_host_name(host: &[u8]) -> bool {
    !host.is_empty()
        && host.iter().all(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii() || b".-_:".contains(byte))
}
