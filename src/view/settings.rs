//! Which records each list counts, and as what.

use super::condition::Condition;
use super::definitions::Definitions;
use super::field::Field;
use super::pages::PageRules;
use super::plan::{MAX_FIELDS, Plan};
use super::planner::plan;
use super::selection::{MAX_LISTS, Selection};
use crate::decode;

#[derive(Clone, Debug)]
pub struct Settings {
    pub input: decode::Settings,
    pub pages: PageRules,
    pub(super) lists: Vec<Selection>,
    /// Those that are common to all lists.
    pub(super) conditions: Vec<Condition>,
    definitions: Definitions,
    pub(super) plan: Plan,
}

impl Settings {
    /// `conditions` are common to all lists. It tells `input` what to look for.
    pub fn new(
        mut input: decode::Settings,
        pages: PageRules,
        definitions: &Definitions,
        conditions: &[Condition],
        lists: Vec<Selection>,
    ) -> Result<Self, String> {
        assert!((1..=MAX_LISTS).contains(&lists.len()));
        let time = if let decode::TimeField::Named(name) = &input.time_field { Some(name) } else { None };
        for field in input.url_field.iter().chain(time).filter_map(|name| Field::parse(name).ok()) {
            if let Some(name) = field.names().find(|name| definitions.get(name).is_some()) {
                return Err(format!(
                    "take the URL or the time from {name:?} of fields, but those come first; see --rewrite"
                ));
            }
        }
        let plan = plan(&input, &pages, definitions, conditions, &lists);
        if plan.fields.len() > MAX_FIELDS {
            return Err(format!(
                "name {} different fields, and the limit is {MAX_FIELDS}",
                plan.fields.len()
            ));
        }
        input.wanted.clone_from(&plan.paths);
        input.needs_details = pages.needs_details() || plan.texts.len() > 1 || !plan.fields.is_empty();
        input.needs_url = lists.iter().all(|list| list.key.is_none());
        Ok(Self {
            input,
            pages,
            lists,
            conditions: conditions.to_vec(),
            definitions: definitions.clone(),
            plan,
        })
    }

    /// Differs between instances that would give this list different views of the same records.
    pub fn fingerprint(&self, list: usize) -> u32 {
        let (input, list) = (&self.input, &self.lists[list]);
        let layout = (input.format, &input.template, &input.columns, &input.url_field, &input.id_field);
        let time = (&input.time_field, &input.time_format, input.time_zone, input.max_skew);
        let limits = (input.max_record_bytes, input.max_url_bytes);
        let common = self.conditions.iter().map(Condition::as_str);
        let mut conditions: Vec<_> = common.chain(list.conditions.iter().map(Condition::as_str)).collect();
        conditions.sort_unstable();
        crc32fast::hash(
            format!("{:?}", (layout, time, limits, &self.pages, &self.definitions, conditions, &list.labels))
                .as_bytes(),
        )
    }
}

impl Default for Settings {
    fn default() -> Self {
        let lists = vec![Selection::default()];
        Self::new(decode::Settings::default(), PageRules::default(), &Definitions::default(), &[], lists)
            .expect("no field is named")
    }
}
