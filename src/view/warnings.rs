//! Says when results are probably not what the user meant, and what would help.
//!
//! Each takes the notes of all records so far. No text holds a count, so that a service can log each once.

use super::field::{Derived, Field};
use super::notes::Notes;
use super::outcome::Filter;
use super::selection::Selection;
use super::settings::Settings;
use crate::decode::DATE_ORDER_WARNING;

impl Settings {
    /// Each field that a setting names, and whether it is missing: there were records, and none had it.
    pub fn named_fields(&self, total: &Notes) -> Vec<(&str, bool)> {
        let missing = total.fields_sought & !total.fields_found;
        let mut named: Vec<(&str, bool)> = Vec::new();
        for (index, bound) in self.plan.fields.iter().enumerate() {
            let (name, is_missing) = (bound.field.as_str(), missing & (1 << index) != 0);
            match named.iter_mut().find(|(known, _)| *known == name) {
                Some((_, known_is_missing)) => *known_is_missing |= is_missing,
                // Pages at the top of a site are rightly in no section.
                None if !bound.field.derives(&Derived::Section) => {
                    named.push((name, is_missing));
                }
                None => {}
            }
        }
        named
    }

    pub fn warnings(&self, total: &Notes) -> Vec<String> {
        let missing = self.named_fields(total).into_iter().filter(|&(_, is_missing)| is_missing);
        let mut warnings: Vec<_> = missing.map(|(name, _)| self.missing_field(name)).collect();
        warnings.extend(total.evidence.warnings(&self.pages));
        warnings.extend(nothing_counted(total));
        let is_unserved = |index: usize| total.events > 0 && total.lists_served & (1 << index) == 0;
        let unserved = self.lists.iter().enumerate().filter(|&(index, _)| is_unserved(index));
        warnings.extend(unserved.filter_map(|(_, list)| empty_list(list)));
        let others = [
            (total.bad_sums > 0, BAD_SUMS),
            (total.guessed_dates > 0, DATE_ORDER_WARNING),
            (total.hostless > 0, HOSTLESS),
        ];
        warnings.extend(others.into_iter().filter(|&(applies, _)| applies).map(|(_, text)| text.to_owned()));
        warnings
    }

    fn missing_field(&self, name: &str) -> String {
        let common = self.conditions.iter().map(|condition| ("--where", &condition.field));
        let uses = common.chain(self.lists.iter().flat_map(uses)).map(|(flag, field)| (flag, field.as_str()));
        let uses = uses.chain(self.input.id_field.name().map(|name| ("--dedupe-field", name.as_str())));
        let mut flags: Vec<_> = uses.filter(|(_, field)| *field == name).map(|(flag, _)| flag).collect();
        flags.sort_unstable();
        flags.dedup();
        format!(
            "no record has the field {name:?} of {}; check its spelling against a record",
            flags.join(" and ")
        )
    }
}

const BAD_SUMS: &str = "some records added 0 to --sum-field, as its value was missing, negative or not a \
                        number up to 10^12; --where can leave them out";
const HOSTLESS: &str = "--origin add finds no host in some records, so their pages are counted by path alone; \
                        log the host, and name it in --nginx-log-format or --columns if need be";

fn uses(list: &Selection) -> impl Iterator<Item = (&'static str, &Field)> {
    let single = [("--key", &list.key), ("--visitor-field", &list.visitor), ("--sum-field", &list.sum)];
    (single.into_iter().filter_map(|(flag, field)| Some((flag, field.as_ref()?))))
        .chain(list.conditions.iter().map(|condition| ("--where", &condition.field)))
        .chain(list.group_by.iter().flat_map(|grouping| &grouping.parts).map(|part| ("--group-by", part)))
        .chain(list.labels.iter().map(|label| ("--label", label)))
}

fn nothing_counted(total: &Notes) -> Option<String> {
    let (filter, count) = Filter::ALL.into_iter().zip(total.dropped).max_by_key(|&(_, count)| count)?;
    (total.events == 0 && count > 0)
        .then(|| format!("every record was dropped, most by the rule {}: {}", filter.name(), filter.remedy()))
}

fn empty_list(list: &Selection) -> Option<String> {
    let name = list.name.as_ref()?;
    let needs = if list.key.is_some() { "its key" } else { "a URL" };
    Some(match list.conditions.as_slice() {
        [] => format!("list {name} counts nothing, as no record has {needs}"),
        _ => format!("list {name} counts nothing, as no record that has {needs} meets its where"),
    })
}
