//! The rules that look at what kind of request or event an entry is.

use super::bots::{Bots, Sender};
use super::events;
use super::rules::{OtherEvents, PageRules};
use super::static_files::is_static_file;
use crate::decode::{Entry, Fields, Role};
use crate::view::{Filter, Notes};

pub struct RequestFilter {
    has_rules: bool,
    bots: Bots,
    agent: Vec<u8>,
}

impl RequestFilter {
    pub fn new(rules: &PageRules) -> Self {
        Self { has_rules: rules.checks_request(), bots: Bots::default(), agent: Vec::new() }
    }

    /// Gives the first rule that drops the entry, or else whether it is only for the lists that ask for it.
    #[inline]
    pub fn check(&mut self, entry: &Entry<'_>, rules: &PageRules, notes: &mut Notes) -> Result<bool, Filter> {
        let fields = entry.fields;
        let is_page_view = if self.has_rules { self.check_request(entry, rules, notes)? } else { None };
        Ok(match rules.other_events {
            OtherEvents::WhereAsked => {
                fields.tracker().is_some() && events::is_page_view(fields) == Some(false)
            }
            OtherEvents::WhereNamed => is_page_view == Some(false),
            OtherEvents::Everywhere => false,
        })
    }

    fn check_request(
        &mut self,
        entry: &Entry<'_>,
        rules: &PageRules,
        notes: &mut Notes,
    ) -> Result<Option<bool>, Filter> {
        let fields = entry.fields;
        let (method, status, is_page_view) =
            (fields.get(Role::Method), fields.status(), events::is_page_view(fields));
        match is_page_view {
            Some(true) => notes.page_views += 1,
            Some(false) => notes.other_events += 1,
            None => {
                notes.requests += 1;
                let lacks = [status.is_none(), method.is_none(), !fields.has(Role::Agent)];
                notes.lacking.iter_mut().zip(lacks).for_each(|(count, lacks)| *count += u64::from(lacks));
            }
        }
        let is_allowed =
            |method: &[u8]| rules.methods.iter().any(|m| m.as_bytes().eq_ignore_ascii_case(method));
        let is_counted = |status| rules.statuses.iter().any(|range| range.contains(&status));
        if rules.other_events == OtherEvents::WhereNamed && fields.has(Role::Subrequest) {
            Err(Filter::Event)
        } else if !rules.methods.is_empty() && method.is_some_and(|method| !is_allowed(method.raw)) {
            Err(Filter::Method)
        } else if !rules.statuses.is_empty() && status.is_some_and(|status| !is_counted(status)) {
            Err(Filter::Status)
        } else if rules.drop_bots && self.is_bot(fields, is_page_view.is_some(), rules) {
            Err(Filter::Bot)
        } else if rules.drop_static_files && is_page_view != Some(true) && entry.url.is_ok_and(is_static_file)
        {
            Err(Filter::StaticFile)
        } else {
            Ok(is_page_view)
        }
    }

    fn is_bot(&mut self, fields: &Fields<'_>, is_tracked: bool, rules: &PageRules) -> bool {
        match fields.agent(&mut self.agent).map(|agent| self.bots.sender(agent, rules)) {
            None | Some(Sender::Person) => false,
            // An app sends its events through a library, on a person's behalf.
            Some(Sender::Library) => !is_tracked,
            Some(Sender::Bot) => true,
        }
    }
}
