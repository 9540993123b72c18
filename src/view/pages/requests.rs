//! The rules that look at what kind of request or event an entry is.

use std::ops::AddAssign;

use super::bots::{Bots, Sender};
use super::events;
use super::rules::{OtherEvents, PageRules};
use super::static_files::is_static_file;
use crate::decode::{Entry, EventTime, Fields, Role};
use crate::view::outcome::Filter;

const LOCAL_TIME_WARNING: &str = "times without a zone are read as UTC, but are steadily hours away from their \
    Kafka timestamps, so they look like local time; set --input-time-zone";
const THOUSANDS_WARNING: &str = "--sum-field has numbers such as 1,500 or 1.500 that do not say whether the \
    mark is a decimal one; export them without separators of thousands";

pub struct RequestFilter {
    has_rules: bool,
    bots: Bots,
    agent: Vec<u8>,
}

/// How much the rules had to go by, and whether times and sums can be trusted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Evidence {
    /// Entries that are not a tracker's events.
    requests: u64,
    /// Those without a status, a method and a user agent.
    lacking: [u64; 3],
    page_views: u64,
    other_events: u64,
    /// Times without a zone, and those of them that look like local time.
    zoneless: u64,
    shifted: u64,
    pub unclear_numbers: u64,
}

impl RequestFilter {
    pub fn new(rules: &PageRules) -> Self {
        Self { has_rules: rules.checks_request(), bots: Bots::default(), agent: Vec::new() }
    }

    /// Gives the first rule that drops the entry, or else whether it is only for the lists that ask for it.
    #[inline]
    pub fn check(
        &mut self,
        entry: &Entry<'_>,
        rules: &PageRules,
        evidence: &mut Evidence,
    ) -> Result<bool, Filter> {
        let fields = entry.fields;
        let is_page_view = if self.has_rules { self.check_request(entry, rules, evidence)? } else { None };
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
        evidence: &mut Evidence,
    ) -> Result<Option<bool>, Filter> {
        let fields = entry.fields;
        let (method, status, is_page_view) =
            (fields.get(Role::Method), fields.status(), events::is_page_view(fields));
        match is_page_view {
            Some(true) => evidence.page_views += 1,
            Some(false) => evidence.other_events += 1,
            None => {
                evidence.requests += 1;
                let lacks = [status.is_none(), method.is_none(), !fields.has(Role::Agent)];
                evidence.lacking.iter_mut().zip(lacks).for_each(|(count, lacks)| *count += u64::from(lacks));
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

impl Evidence {
    #[inline]
    pub fn note_time(&mut self, time: &EventTime) {
        self.zoneless += u64::from(time.is_zoneless);
        self.shifted += u64::from(time.is_shifted);
    }

    /// For each rule that is set and cannot do its job.
    pub fn warnings(&self, rules: &PageRules) -> Vec<String> {
        let rules_of_requests = [
            (!rules.statuses.is_empty()).then_some(("status", "error pages", "--statuses any")),
            (!rules.methods.is_empty()).then_some(("method", "posts", "--methods any")),
            rules.drop_bots.then_some(("user agent", "bots", "--bots keep")),
        ];
        let entries = self.requests + self.page_views + self.other_events;
        // A few stray records of another kind are no reason to warn.
        let is_blind = |&(_, without): &(_, u64)| without * 2 > self.requests && without * 20 > entries;
        let blind =
            rules_of_requests.into_iter().zip(self.lacking).filter(is_blind).filter_map(|(rule, _)| rule);
        let (fields, counted, flags): (Vec<_>, Vec<_>, Vec<_>) = blind.collect();
        let (fields, counted, flags) = (fields.join(" and no "), counted.join(" and "), flags.join(" "));
        let lacking = format!(
            "most records have no {fields}, so --pages-only and its parts cannot drop {counted}. If they do have \
             that, give the layout with --nginx-log-format or --columns, or filter with --where; if not, {flags} \
             ends this warning"
        );
        let has_only_others = self.other_events > 0 && self.page_views == 0 && self.requests > 0;
        let drops_all = format!("--pages-only drops every event that has a name: {}", Filter::Event.remedy());
        let warnings = [
            (!fields.is_empty()).then_some(lacking),
            (rules.other_events == OtherEvents::WhereNamed && has_only_others).then_some(drops_all),
            // Stragglers and backlogs are late by any amount, and seldom all by the same.
            (self.shifted >= 10 && self.shifted * 4 >= self.zoneless * 3).then(|| LOCAL_TIME_WARNING.into()),
            (self.unclear_numbers > 0).then(|| THOUSANDS_WARNING.into()),
        ];
        warnings.into_iter().flatten().collect()
    }
}

impl AddAssign for Evidence {
    fn add_assign(&mut self, other: Self) {
        self.requests += other.requests;
        self.lacking = std::array::from_fn(|field| self.lacking[field] + other.lacking[field]);
        self.page_views += other.page_views;
        self.other_events += other.other_events;
        self.zoneless += other.zoneless;
        self.shifted += other.shifted;
        self.unclear_numbers += other.unclear_numbers;
    }
}
