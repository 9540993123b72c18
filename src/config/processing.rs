//! Everything between a record's bytes and the results, which all commands that read records share.

use super::engine::{EngineArgs, WatermarkArgs};
use super::fields;
use super::input::InputArgs;
use super::lists::{Definition, Lists};
use super::memory::{self, Overhead, REPLAY_OVERHEAD};
use super::pages::PageArgs;
use super::problems::Problems;
use super::schema::SchemaArgs;
use super::selection::SelectionArgs;
use super::service::ServiceKeys;
use super::size::Size;
use crate::{decode, engine, view};

#[derive(Clone, Debug, clap::Args)]
pub struct ProcessingArgs {
    #[command(flatten)]
    engine: EngineArgs,

    /// Memory of one instance, such as 2GiB. All lists share it [default: the container's limit, or half of the machine's]
    #[arg(long, value_name = "SIZE")]
    max_memory: Option<Size>,

    #[command(flatten)]
    selection: SelectionArgs,

    /// New fields that every setting can name, each with its rules, such as '{topics: [{from: keywords, split: ","}]}'
    #[arg(long, value_name = "YAML", value_parser = fields::parse)]
    fields: Option<view::Definitions>,

    /// Several lists from one pass, each with settings of its own, such as '{default: {}, hour: {window: 1h}}'
    #[arg(long, value_name = "YAML")]
    lists: Option<Lists>,

    #[command(flatten)]
    watermark: WatermarkArgs,
    #[command(flatten)]
    input: InputArgs,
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
    /// With these lists, unless `lists` is set.
    pub fn or_lists(mut self, yaml: &str) -> Self {
        self.lists.get_or_insert_with(|| yaml.parse().expect("the built-in lists are valid"));
        self
    }

    /// For one process, which has one ranker for each list.
    pub fn resolve(&self, problems: &mut Problems) -> Option<Processing> {
        let lists = self.definitions(ServiceKeys::default(), problems);
        self.resolve_lists(&lists, &vec![1; lists.len()], REPLAY_OVERHEAD, problems)
    }

    /// Never empty, so that the top-level settings are checked even if `lists` cannot be read.
    pub(super) fn definitions(&self, service: ServiceKeys, problems: &mut Problems) -> Vec<Definition> {
        let mut top = Definition {
            scope: None,
            engine: self.engine.clone(),
            selection: self.selection.clone(),
            service,
        };
        // The top-level conditions come before the watermark, and so are no list's own.
        top.selection.conditions.clear();
        top.expand(self.lists.as_ref(), problems)
    }

    pub(super) fn resolve_lists(
        &self,
        lists: &[Definition],
        rankers: &[u32],
        overhead: Overhead,
        problems: &mut Problems,
    ) -> Option<Processing> {
        let memory = memory::budget(self.max_memory, overhead, rankers.iter().sum(), problems);
        let pages = self.pages.resolve(problems);
        let resolved = lists.iter().map(|list| {
            problems.within(list.scope.as_ref(), |problems| {
                let (name, is_named) = (list.name().to_owned(), list.scope.is_some());
                let selection = list.selection.resolve(is_named.then(|| name.clone()), problems);
                let engine = list.engine.resolve(
                    &self.watermark,
                    &list.selection,
                    pages.as_ref(),
                    memory.clone(),
                    problems,
                )?;
                Some((ProcessedList { name, is_named, title: list.service.title.clone(), engine }, selection))
            })
        });
        let resolved: Vec<_> = resolved.collect();
        let input = self.input.resolve(lists.iter().all(|list| list.selection.key.is_none()), problems);
        let schemas = self.schema.resolve(problems);

        let (lists, selections) = resolved.into_iter().collect::<Option<Vec<_>>>()?.into_iter().unzip();
        let input = decode::Settings { schemas: schemas?, ..input };
        let fields = self.fields.clone().unwrap_or_default();
        let view = view::Settings::new(input, pages?, &fields, &self.selection.conditions, selections);
        let view = view.map_err(|problem| problems.add_at("the settings", problem)).ok()?;
        Some(Processing { view, lists })
    }
}
