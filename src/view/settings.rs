//! Which records each list counts, and as what.

use super::condition::Condition;
use super::definitions::Definitions;
use super::field::Field;
use super::pages::PageRules;
use super::plan::{MAX_FIELDS, Plan};
use super::planner::Planner;
use super::selection::{MAX_LISTS, Selection};
use crate::decode;

#[derive(Clone, Debug)]
pub struct Settings {
    pub input: decode::Settings,
    pub pages: PageRules,
    pub(super) lists: Vec<Selection>,
    /// Those that are common to all lists.
    pub(super) conditions: Vec<Condition>,
    pub(super) definitions: Definitions,
    pub(super) plan: Plan,
}

impl Settings {
    /// `conditions` are common to all lists. It tells `input` what to look for.
    pub fn new(
        input: decode::Settings,
        pages: PageRules,
        definitions: Definitions,
        conditions: Vec<Condition>,
        lists: Vec<Selection>,
    ) -> Self {
        assert!((1..=MAX_LISTS).contains(&lists.len()));
        let mut settings = Self { input, pages, lists, conditions, definitions, plan: Plan::default() };
        settings.plan = Planner::plan(&settings);
        let Self { input, pages, lists, plan, .. } = &mut settings;
        input.wanted.clone_from(&plan.paths);
        input.needs_details =
            pages.checks_request() || pages.adds_origin() || plan.texts.len() > 1 || !plan.fields.is_empty();
        input.needs_url = lists.iter().all(|list| list.key.is_none());
        settings
    }

    /// No record may be read unless this passes.
    pub fn check(&self) -> Result<(), String> {
        let fields = self.input.url_field.iter().chain(self.input.time_name());
        let fields = Vec::from_iter(fields.filter_map(|name| Field::parse(name).ok()));
        let defined = fields.iter().flat_map(Field::names).find(|name| self.definitions.get(name).is_some());
        match (defined, self.plan.fields.len()) {
            (Some(name), _) => Err(format!(
                "take the URL or the time from {name:?} of fields, but those come first; see --rewrite"
            )),
            (None, ..=MAX_FIELDS) => Ok(()),
            (None, count) => Err(format!("name {count} different fields, and the limit is {MAX_FIELDS}")),
        }
    }

    /// Differs between instances that would give this list different views of the same records.
    pub fn fingerprint(&self, list: usize) -> u32 {
        let (input, list) = (&self.input, &self.lists[list]);
        let layout = (input.format, &input.template, &input.columns, &input.url_field, &input.id_field);
        let time = (&input.time_field, &input.time_format, input.input_time_zone, input.max_skew);
        let limits = (input.max_record_bytes, input.max_url_bytes);
        let conditions = self.conditions.iter().chain(&list.conditions);
        let mut conditions = Vec::from_iter(conditions.map(|condition| &condition.spelling));
        conditions.sort_unstable();
        let values = (&self.definitions, conditions, Vec::from_iter(list.label_fields()));
        crc32fast::hash(format!("{:?}", (layout, time, limits, &self.pages, values)).as_bytes())
    }
}
