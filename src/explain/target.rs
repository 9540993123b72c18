//! Recognises the records of the page that is asked about, however they spell its URL.

use std::collections::VecDeque;

use percent_encoding::percent_decode_str;

use crate::decode::site::{host, parts};
use crate::decode::{self, Decoded, Decoder};
use crate::scan::Found;
use crate::view::{self, Item, Rewrite, Rewriter};

pub struct Target {
    /// As it was asked for.
    pub url: String,
    /// What the page rules make of it, unless they drop it.
    page: Option<String>,
    /// Without `www.`.
    site: String,
    path: String,
    rewriter: Rewriter,
    /// Items do not keep the URL as it was received, so each record is decoded again.
    decoder: Decoder,
    /// The URL and site of each entry that is still to come, of the record being read.
    entries: VecDeque<(Option<String>, Option<String>)>,
}

impl Target {
    pub fn new(url: &str, settings: &view::Settings) -> Self {
        // People leave out the scheme. A name without a slash may be a key, such as an item's ID.
        let is_bare = !url.contains("://") && url.split_once('/').is_some_and(|(host, _)| host.contains('.'));
        let whole = if is_bare { format!("https://{url}") } else { url.to_owned() };
        let mut rewriter = Rewriter::new(settings.pages.clone());
        let site = String::from_utf8_lossy(host(parts(&whole)[0].as_bytes())).to_lowercase();
        Self {
            url: url.to_owned(),
            page: rewriter.page(&whole, b"").ok().map(|(page, _)| page.to_owned()),
            site: site.strip_prefix("www.").unwrap_or(&site).to_owned(),
            path: loose_path(&whole),
            rewriter,
            decoder: Decoder::new(&decode::Settings { needs_details: true, ..settings.input.clone() }),
            entries: VecDeque::new(),
        }
    }

    /// For an item of the page, the rules that rewrote it. Must be given every item, in order.
    pub fn recognise(&mut self, found: &Found<'_>, item: &Item<'_>) -> Option<Vec<Rewrite>> {
        if found.starts_record {
            self.entries.clear();
            found.decode(&mut self.decoder, |decoded| {
                let url = if let Decoded::Entry(entry) = &decoded { entry.url.ok() } else { None };
                self.entries.push_back((url.map(String::from), decoded.site()));
            });
        }
        let page = if let Item::Event(event) = item { event.url } else { None };
        let is_same_page = page.is_some() && page == self.page.as_deref();
        let Some((Some(url), site)) = self.entries.pop_front() else {
            let mentions = |record| memchr::memmem::find(record, self.url.as_bytes()).is_some();
            let is_unreadable = self.path.len() > 1 && matches!(item, Item::Rejected(_, it) if mentions(it));
            return (is_same_page || is_unreadable).then(Vec::new);
        };
        let is_other_site = !self.site.is_empty() && site.as_ref().is_some_and(|site| *site != self.site);
        if !is_same_page && (is_other_site || loose_path(&url) != self.path) {
            return None;
        }
        let host = site.filter(|_| self.rewriter.rules.adds_origin()).unwrap_or_default();
        let applied = self.rewriter.page(&url, host.as_bytes()).ok().filter(|_| page.is_some());
        let rules = Rewrite::ALL.into_iter().zip(applied.into_iter().flat_map(|(_, applied)| applied));
        Some(rules.filter_map(|(rule, applied)| applied.then_some(rule)).collect())
    }
}

/// The same for all spellings that a person would take for one page.
fn loose_path(url: &str) -> String {
    percent_decode_str(parts(url)[1].trim_matches('/')).decode_utf8_lossy().to_lowercase()
}
