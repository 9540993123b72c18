//! Recognises the records of the page that is asked about, however they spell its URL.

use std::collections::VecDeque;

use percent_encoding::percent_decode_str;

use crate::decode::site::{host, split_origin};
use crate::decode::{self, Decoded, Decoder};
use crate::scan::Found;
use crate::view::{self, Item, PageRules, Rewrite, Rewriter};

pub struct Target {
    /// As it was asked for.
    pub url: String,
    /// What the page rules make of it, unless they drop it.
    page: Option<String>,
    host: String,
    path: String,
    rules: PageRules,
    rewriter: Rewriter,
    /// Items do not keep the URL as it was received, so each record is decoded again.
    decoder: Decoder,
    /// The URL and site of each entry that is still to come, of the record being read.
    entries: VecDeque<Option<(String, String)>>,
}

impl Target {
    pub fn new(url: &str, settings: &view::Settings) -> Self {
        // People leave out the scheme. A name without a slash may be a key, such as an item's ID.
        let is_bare = !url.contains("://") && url.split_once('/').is_some_and(|(host, _)| host.contains('.'));
        let whole = if is_bare { format!("https://{url}") } else { url.to_owned() };
        let (mut rewriter, rules) = (Rewriter::default(), settings.pages.clone());
        Self {
            url: url.to_owned(),
            page: rewriter.page(&whole, b"", &rules).ok().map(|(page, _)| page.to_owned()),
            host: host_of(&whole),
            path: loose_path(&whole),
            rules,
            rewriter,
            decoder: Decoder::new(&decode::Settings { needs_details: true, ..settings.input.clone() }),
            entries: VecDeque::new(),
        }
    }

    /// For an item of the page, the rules that rewrote it. Must be given every item, in order.
    pub fn recognise(&mut self, found: &Found<'_>, item: &Item<'_>) -> Option<Vec<Rewrite>> {
        if found.starts_record {
            self.entries.clear();
            found.decode(&mut self.decoder, |decoded| self.entries.push_back(url_and_site(decoded)));
        }
        let page = if let Item::Event(event) = item { event.url } else { None };
        let is_same_page = page.is_some() && page == self.page.as_deref();
        let Some((url, site)) = self.entries.pop_front().flatten() else {
            let mentions = |record: &[u8]| {
                self.path.len() > 1 && memchr::memmem::find(record, self.url.as_bytes()).is_some()
            };
            let is_unreadable = matches!(item, Item::Rejected(_, record) if mentions(record));
            return (is_same_page || is_unreadable).then(Vec::new);
        };
        let is_other_site =
            !self.host.is_empty() && !site.is_empty() && without_www(&site) != without_www(&self.host);
        if !is_same_page && (is_other_site || loose_path(&url) != self.path) {
            return None;
        }
        let host = if self.rules.adds_origin() { site.as_bytes() } else { b"" };
        let applied = self.rewriter.page(&url, host, &self.rules).ok().filter(|_| page.is_some());
        let rules = Rewrite::ALL.into_iter().zip(applied.into_iter().flat_map(|(_, applied)| applied));
        Some(rules.filter_map(|(rule, applied)| applied.then_some(rule)).collect())
    }
}

fn url_and_site(decoded: Decoded<'_>) -> Option<(String, String)> {
    let Decoded::Entry(entry) = decoded else { return None };
    let site = String::from_utf8_lossy(entry.fields.site(&mut Vec::new()).unwrap_or_default()).into_owned();
    Some((entry.url.ok()?.to_owned(), site))
}

fn host_of(url: &str) -> String {
    String::from_utf8_lossy(host(split_origin(url.as_bytes()).0)).to_lowercase()
}

fn without_www(host: &str) -> &str {
    host.strip_prefix("www.").unwrap_or(host)
}

/// The same for all spellings that a person would take for one page.
fn loose_path(url: &str) -> String {
    let path = url[split_origin(url.as_bytes()).0.len()..].split(['?', '#']).next().unwrap_or_default();
    percent_decode_str(path.trim_matches('/')).decode_utf8_lossy().to_lowercase()
}
