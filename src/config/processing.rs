//! Everything between a record's bytes and the results, which all commands that read records share.

use super::engine::{LimitArgs, ResultArgs, WatermarkArgs};
use super::fields;
use super::lists::{self, ListArgs, Lists};
use super::memory::{self, Size};
use super::pages::PageArgs;
use super::problems::Problems;
use super::schema::SchemaArgs;
use super::service::ServiceKeys;
use crate::decode::{self, Layout};
use crate::engine::{self, Budget, Hidden, Limits, Rules};
use crate::view::{self, PageRules, Selection};

#[derive(clap::Args)]
pub struct ProcessingArgs {
    #[command(flatten)]
    defaults: ListArgs,

    /// Memory of one instance, such as 2GiB. All lists share it [default: the container's limit, or half of the machine's]
    #[arg(long, value_name = "SIZE", help_heading = "Limits")]
    pub(super) max_memory: Option<Size>,

    /// New fields that every setting can name, each with its rules, such as '{topics: [{from: keywords, split: ","}]}'
    #[arg(long, value_name = "YAML", value_parser = fields::parse)]
    fields: Option<view::Definitions>,

    /// Several lists from one pass, each with settings of its own, such as '{default: {}, hour: {window: 1h}}'
    #[arg(long, value_name = "YAML", value_parser = lists::parse)]
    pub(super) lists: Option<Lists>,

    #[command(flatten)]
    watermark: WatermarkArgs,
    #[command(flatten)]
    input: decode::Settings,
    #[command(flatten)]
    pub(super) pages: PageArgs,
    #[command(flatten)]
    schema: SchemaArgs,
}

#[derive(Clone, Debug)]
pub struct Processing {
    pub view: view::Settings,
    /// In the order in which `view` numbers them, and never empty.
    pub lists: Vec<ProcessedList>,
}

#[derive(Clone, Debug)]
pub struct ProcessedList {
    pub name: String,
    /// Whether `lists` is set, so that results carry the name.
    pub is_named: bool,
    pub title: Option<String>,
    pub engine: engine::Settings,
}

impl ProcessingArgs {
    /// For one process, which has one ranker for each list.
    pub fn resolve(&self, problems: &mut Problems) -> Processing {
        let lists = self.lists(ServiceKeys::default(), problems);
        let memory = memory::budget(self.max_memory, None, lists.len() as u32, problems);
        self.resolve_lists(&lists, &memory, problems)
    }

    /// Never empty, so that the top-level settings are checked even if `lists` cannot be read.
    pub(super) fn lists(&self, service: ServiceKeys, problems: &mut Problems) -> Vec<ListArgs> {
        let mut top = ListArgs { service, ..self.defaults.clone() };
        // The top-level conditions come before the watermark, and so are no list's own.
        top.selection.conditions.clear();
        let given = self.lists.iter().flatten().cloned();
        let lists = Vec::from_iter(given.map(|(name, keys)| top.clone().overlaid(&name, keys, problems)));
        if lists.is_empty() { vec![top] } else { lists }
    }

    pub fn resolve_lists(&self, lists: &[ListArgs], memory: &Budget, problems: &mut Problems) -> Processing {
        let pages = self.pages.resolve(problems);
        let mut input = self.input.clone();
        input.needs_url = lists.iter().all(|list| list.selection.key.is_none());
        check_layout(&input, problems);
        input.schemas = self.schema.resolve(problems).unwrap_or(input.schemas);
        let resolve = |list: &ListArgs| {
            problems.within(list.scope.as_ref(), |it| self.resolve_list(list, &pages, memory, it))
        };
        let (lists, selections) = lists.iter().map(resolve).unzip();
        let (fields, common) = (self.fields.clone(), self.defaults.selection.conditions.clone());
        let view = view::Settings::new(input, pages, fields.unwrap_or_default(), common, selections);
        view.check().unwrap_or_else(|problem| problems.add_at("the settings", problem));
        Processing { view, lists }
    }

    /// Without topics.
    fn resolve_list(
        &self,
        list: &ListArgs,
        pages: &PageRules,
        memory: &Budget,
        problems: &mut Problems,
    ) -> (ProcessedList, Selection) {
        let WatermarkArgs { delay, watermark_step, max_future, dedupe_for, idle_after } = self.watermark;
        let ResultArgs { top, rankings, updates, history, early_every, ref hide, .. } = list.results;
        let (name, is_named) = (list.name().to_owned(), list.scope.is_some());
        let windows = list.time.windows(problems);
        let selection = Selection { name: is_named.then(|| name.clone()), ..list.selection.clone() };
        let shape = selection.shape(windows);
        selection.wrong_labels().for_each(|problem| problems.add("label", problem));
        let rules = Rules {
            skips_replaced: true,
            lateness: list.time.lateness,
            top,
            updates,
            rankings,
            history,
            rank_by: list.results.measure(&shape, problems),
            hide: problems.check("hide", Hidden::new(&pages.and_rewritten(hide))).unwrap_or_default(),
            early_every,
            idle_after,
            labels: selection.labels.iter().map(|(name, _)| name.clone()).collect(),
            topics: Vec::new(),
        };
        let LimitArgs { max_pages, max_groups, max_visitors } = list.limits;
        let [pages, groups, visitors] =
            [max_pages, max_groups, max_visitors].map(|it| it.unwrap_or(Limits::MOST));
        let (limits, memory) = (Limits { pages, groups, visitors }, memory.clone());
        let engine =
            engine::Settings { shape, delay, watermark_step, max_future, dedupe_for, rules, limits, memory };
        (ProcessedList { name, is_named, title: list.service.title.clone(), engine }, selection)
    }
}

/// A layout given by hand must say where the page and the time are.
fn check_layout(input: &decode::Settings, problems: &mut Problems) {
    let (flag, (page, time)) = match (&input.template, &input.columns) {
        (None, None) => return,
        (None, Some(_)) => ("columns", input.finds_page_and_time(input.column_names())),
        (Some(template), None) => ("nginx-log-format", input.finds_page_and_time(template.variables())),
        (Some(_), Some(_)) => return problems.add("columns", "cannot be combined with --nginx-log-format"),
    };
    if !page {
        problems.add(flag, "names no URL; include request_uri or request, or set --url-field");
    }
    if !time {
        problems.add(flag, "names no time; include time_local, time_iso8601 or msec, or set --time-field");
    }
    if input.template.is_some() && !input.format.admits(Layout::Json) {
        problems.add("format", "cannot be combined with --nginx-log-format");
    }
}
