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
    ) -> Result<Self, String> {
        assert!((1..=MAX_LISTS).contains(&lists.len()));
        for field in
            input.url_field.iter().chain(input.time_name()).filter_map(|name| Field::parse(name).ok())
        {
            if let Some(name) = field.names().find(|name| definitions.get(name).is_some()) {
                return Err(format!(
                    "take the URL or the time from {name:?} of fields, but those come first; see --rewrite"
                ));
            }
        }
        let mut settings = Self { input, pages, lists, conditions, definitions, plan: Plan::default() };
        settings.plan = Planner::plan(&settings);
        let Self { input, pages, lists, plan, .. } = &mut settings;
        let count = plan.fields.len();
        if count > MAX_FIELDS {
            return Err(format!("name {count} different fields, and the limit is {MAX_FIELDS}"));
        }
        input.wanted.clone_from(&plan.paths);
        input.needs_details = pages.needs_details() || plan.texts.len() > 1 || !plan.fields.is_empty();
        input.needs_url = lists.iter().all(|list| list.key.is_none());
        Ok(settings)
    }

    /// Differs between instances that would give this list different views of the same records.
    pub fn fingerprint(&self, list: usize) -> u32 {
        let (input, list) = (&self.input, &self.lists[list]);
        let layout = (input.format, &input.template, &input.columns, &input.url_field, &input.id_field);
        let time = (&input.time_field, &input.time_format, input.input_time_zone, input.max_skew);
        let limits = (input.max_record_bytes, input.max_url_bytes);
        let common = self.conditions.iter().map(Condition::as_str);
        let mut conditions: Vec<_> = common.chain(list.conditions.iter().map(Condition::as_str)).collect();
        conditions.sort_unstable();
        let values = (&self.definitions, conditions, Vec::from_iter(list.label_fields()));
        crc32fast::hash(format!("{:?}", (layout, time, limits, &self.pages, values)).as_bytes())
    }
}

impl Default for Settings {
    fn default() -> Self {
        let lists = vec![Selection::default()];
        Self::new(
            decode::Settings::default(),
            PageRules::default(),
            Definitions::default(),
            Vec::new(),
            lists,
        )
        .expect("no field is named")
    }
}
