//! Says when results are probably not what the user meant, and what would help.
//!
//! Each takes the notes of all records so far. No text holds a count, so that a service can log each once.

use std::collections::BTreeSet;

use super::field::{Derived, Field};
use super::notes::Notes;
use super::outcome::Filter;
use super::pages::{OtherEvents, PageRules};
use super::selection::Selection;
use super::settings::Settings;

impl Settings {
    /// Each field that a setting names, and whether it is missing: there were records, and none had it.
    pub fn named_fields(&self, total: &Notes) -> Vec<(&str, bool)> {
        let missing = total.fields_sought & !total.fields_found;
        let mut named: Vec<(&str, bool)> = Vec::new();
        for (index, (field, _)) in self.plan.fields.iter().enumerate() {
            let (name, is_missing) = (field.as_str(), missing & (1 << index) != 0);
            match named.iter_mut().find(|(known, _)| *known == name) {
                Some((_, known_is_missing)) => *known_is_missing |= is_missing,
                // Pages at the top of a site are rightly in no section.
                None if field.derives(&Derived::Section) => {}
                None => named.push((name, is_missing)),
            }
        }
        named
    }

    pub fn warnings(&self, total: &Notes) -> Vec<String> {
        let missing = self.named_fields(total).into_iter().filter(|&(_, is_missing)| is_missing);
        let mut warnings: Vec<_> = missing.map(|(name, _)| self.missing_field(name)).collect();
        warnings.extend(blind_rules(total, &self.pages));
        let most = Filter::ALL.into_iter().zip(total.dropped).max_by_key(|&(_, count)| count);
        if let (0, Some((rule, 1..))) = (total.events, most) {
            warnings.push(format!(
                "every record was dropped, most by the rule {}: {}",
                rule.name(),
                rule.remedy()
            ));
        }
        let is_unserved = |index: usize| total.events > 0 && total.lists_served & (1 << index) == 0;
        let unserved = self.lists.iter().enumerate().filter(|&(index, _)| is_unserved(index));
        warnings.extend(unserved.filter_map(|(_, list)| empty_list(list)));
        let has_only_others = total.other_events > 0 && total.page_views == 0 && total.requests > 0;
        let drops_all = format!("--pages-only drops every event that has a name: {}", Filter::Event.remedy());
        let others = [
            (self.pages.other_events == OtherEvents::WhereNamed && has_only_others, drops_all.as_str()),
            // Stragglers and backlogs are late by any amount, and seldom all by the same.
            (total.shifted >= 10 && total.shifted * 4 >= total.zoneless * 3, LOCAL_TIME),
            (total.unclear_numbers > 0, THOUSANDS),
            (total.bad_sums > 0, BAD_SUMS),
            (total.guessed_dates > 0, DATE_ORDER),
            (total.hostless > 0, HOSTLESS),
        ];
        warnings.extend(others.into_iter().filter(|&(applies, _)| applies).map(|(_, text)| text.to_owned()));
        warnings
    }

    fn missing_field(&self, name: &str) -> String {
        let common = self.conditions.iter().map(|condition| ("--where", &condition.field));
        let uses = common.chain(self.lists.iter().flat_map(uses)).map(|(flag, field)| (flag, field.as_str()));
        let uses = uses.chain(self.input.id_name().map(|name| ("--dedupe-field", name.as_str())));
        let flags = BTreeSet::from_iter(uses.filter(|(_, field)| *field == name).map(|(flag, _)| flag));
        let flags = Vec::from_iter(flags).join(" and ");
        format!("no record has the field {name:?} of {flags}; check its spelling against a record")
    }
}

const LOCAL_TIME: &str = "times without a zone are read as UTC, but are steadily hours away from their \
                          Kafka timestamps, so they look like local time; set --input-time-zone";
const DATE_ORDER: &str = "dates such as 25/03/2024 do not say whether the day or the month comes first, and will \
                          be rejected on the 1st to the 12th of a month; set --time-format, as in '%d/%m/%Y %H:%M:%S'";
const THOUSANDS: &str = "--sum-field has numbers such as 1,500 or 1.500 that do not say whether the mark is a \
                         decimal one; export them without separators of thousands";
const BAD_SUMS: &str = "some records added 0 to --sum-field, as its value was missing, negative or not a \
                        number up to 10^12; --where can leave them out";
const HOSTLESS: &str = "--origin add finds no host in some records, so their pages are counted by path alone; \
                        log the host, and name it in --nginx-log-format or --columns if need be";

fn uses(list: &Selection) -> impl Iterator<Item = (&'static str, &Field)> {
    let single = [("--key", &list.key), ("--visitor-field", &list.visitor), ("--sum-field", &list.sum)];
    (single.into_iter().filter_map(|(flag, field)| Some((flag, field.as_ref()?))))
        .chain(list.conditions.iter().map(|condition| ("--where", &condition.field)))
        .chain(list.group_by.iter().flat_map(|grouping| &grouping.parts).map(|part| ("--group-by", part)))
        .chain(list.label_fields().map(|label| ("--label", label)))
}

/// Names the rules that are set and cannot do their job.
fn blind_rules(total: &Notes, rules: &PageRules) -> Option<String> {
    let of_requests = [
        (!rules.statuses.is_empty()).then_some(("status", "error pages", "--statuses any")),
        (!rules.methods.is_empty()).then_some(("method", "posts", "--methods any")),
        rules.drop_bots.then_some(("user agent", "bots", "--bots keep")),
    ];
    let entries = total.requests + total.page_views + total.other_events;
    // A few stray records of another kind are no reason to warn.
    let is_blind = |&(_, without): &(_, u64)| without * 2 > total.requests && without * 20 > entries;
    let blind = of_requests.into_iter().zip(total.lacking).filter(is_blind).filter_map(|(rule, _)| rule);
    let (fields, counted, flags): (Vec<_>, Vec<_>, Vec<_>) = blind.collect();
    let (fields, counted, flags) = (fields.join(" and no "), counted.join(" and "), flags.join(" "));
    (!fields.is_empty()).then_some(format!(
        "most records have no {fields}, so --pages-only and its parts cannot drop {counted}. If they do have \
         that, give the layout with --nginx-log-format or --columns, or filter with --where; if not, {flags} \
         ends this warning"
    ))
}

fn empty_list(list: &Selection) -> Option<String> {
    let name = list.name.as_ref()?;
    let needs = if list.key.is_some() { "its key" } else { "a URL" };
    let (that, meets) = if list.conditions.is_empty() { ("", "") } else { (" that", " meets its where") };
    Some(format!("list {name} counts nothing, as no record{that} has {needs}{meets}"))
}
