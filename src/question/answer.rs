//! From a question and a copy of the window to the API's JSON.

use std::cell::LazyCell;

use serde_json::{Value, json};

use super::Wanted;
use super::spelling::{SamePage, search};
use crate::engine::hidden::{Address, split_scheme};
use crate::engine::{Excerpt, RankedPage, Sheet};
use crate::service::Plan;
use crate::view::Rewriter;

/// Of the names and labels in one answer.
const MAX_TEXT_BYTES: usize = 8 << 20;
/// What a page's answer leaves out of its ranking.
const OF_A_RANKING_ONLY: [&str; 4] = ["type", "revision", "latest", "top"];

pub struct Inquiry<'a> {
    plan: &'a Plan,
    list: usize,
    wanted: &'a Wanted,
    /// The text as given, and the page that the rules make of it, if it is an address.
    texts: Vec<String>,
}

impl<'a> Inquiry<'a> {
    pub fn new(plan: &'a Plan, list: usize, wanted: &'a Wanted) -> Self {
        let (Wanted::Page(text) | Wanted::Stretch { search: text, .. }) = wanted;
        let address = Address::parse(text).filter(|_| plan.lists[list].engine.shape.key.is_none());
        let page = address.and_then(|address| {
            let lacks_scheme = !address.host.is_empty() && split_scheme(text.trim()).is_none();
            let url = [if lacks_scheme { "https://" } else { "" }, text.trim()].concat();
            // A part of a path is searched for as it is.
            let is_whole = !address.host.is_empty() || matches!(wanted, Wanted::Page(_));
            let mut rewriter = Rewriter::new(plan.view.pages.clone());
            Some(rewriter.page(&url, b"").ok().filter(|_| is_whole)?.0.to_owned())
        });
        Self { plan, list, wanted, texts: [text.clone()].into_iter().chain(page).collect() }
    }

    /// What to ask the ranker for.
    pub fn names(&self) -> Vec<String> {
        if let Wanted::Page(_) = self.wanted { self.texts.clone() } else { Vec::new() }
    }

    pub fn answer(&self, sheet: &mut Sheet) -> String {
        let name = &self.texts[self.texts.len() - 1];
        let &Wanted::Stretch { offset, limit, .. } = self.wanted else { return self.page(sheet, name) };
        let (search, pasted) = (search(&self.texts), self.texts.get(1).map(|url| SamePage::new(url)));
        let is_wanted =
            |text: &str| search.is_match(text) || pasted.as_ref().is_some_and(|page| page.is(text));
        let Excerpt { mut ranking, ranks, total } =
            sheet.stretch((!name.is_empty()).then_some(is_wanted), offset..offset.saturating_add(limit));
        let mut bytes = 0;
        ranking.top.retain(|entry| {
            let labels = entry.labels.iter().flat_map(|labels| labels.iter());
            bytes += entry.url.len() + labels.map(|(_, value)| value.len()).sum::<usize>();
            bytes <= MAX_TEXT_BYTES
        });
        let (mut json, next) = (Vec::new(), offset + ranking.top.len());
        self.plan.json_writer().stretch(&mut json, self.list, &ranking, ranks);
        let next = if next < total { format!(r#","next":{next}"#) } else { String::new() };
        String::from_utf8(json).expect("JSON is text") + &format!(r#","total":{total}{next}}}"#)
    }

    fn page(&self, sheet: &mut Sheet, name: &str) -> String {
        // Only a page that is not found by its name needs it.
        let same = LazyCell::new(|| SamePage::new(name));
        let (Excerpt { mut ranking, ranks, .. }, series) = sheet.page(|url| same.is(url));
        if ranking.top.is_empty() {
            let (visitors, sum) = (ranking.visitors.and(Some(0)), ranking.sum.and(Some(0)));
            ranking.top.push(RankedPage { url: name, views: 0, visitors, sum, growth: None, labels: None });
        }
        let mut json = Vec::new();
        self.plan.json_writer().ranking(&mut json, self.list, &ranking);
        let mut answer: Value = serde_json::from_slice(&json).expect("a ranking is JSON");
        // The entry's counts take the place of the window's.
        if let (Value::Object(entry), Some(fields)) = (answer["top"][0].take(), answer.as_object_mut()) {
            fields.retain(|name, _| !OF_A_RANKING_ONLY.contains(&name.as_str()));
            fields.extend(entry);
        }
        answer["rank"] = json!(ranks.first());
        answer["series"] =
            series.iter().map(|(at, views)| json!({ "start": at.to_string(), "views": views })).collect();
        answer.to_string()
    }
}
