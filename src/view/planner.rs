//! Makes the plan from the settings.

use super::condition::Condition;
use super::definitions::{Rule, Value};
use super::derive::{Function, Raw};
use super::field::{Derived, Field, Grouping, Source};
use super::pages::{Affix, OtherEvents};
use super::plan::*;
use super::selection::Selection;
use super::settings::Settings;
use crate::decode::names_event;

/// A host name has at most 253 bytes.
const MAX_GROUP_BYTES: usize = 256;
/// For a group that holds `@page`. Percent-encoding takes nine bytes for a Chinese letter.
const MAX_PAGE_GROUP_BYTES: usize = 2048;

pub struct Planner<'s> {
    plan: Plan,
    settings: &'s Settings,
}

impl Planner<'_> {
    pub fn plan(settings: &Settings) -> Plan {
        let Settings { pages, lists, conditions, definitions, .. } = settings;
        let mut planner =
            Planner { plan: Plan { columns: vec![Column::Blank], ..Plan::default() }, settings };
        planner.plan.page = planner.read(Raw::Url);
        if pages.checks_url() {
            let host = if pages.adds_origin() { planner.site_of(&[URL]) } else { BLANK };
            planner.plan.page = planner.column(Column::Page(host));
        }
        conditions.iter().for_each(|condition| planner.test(0, condition));
        planner.plan.common_texts = planner.plan.texts.len();
        planner.plan.common_fields = planner.plan.fields.len();
        planner.plan.lists = (0..).zip(lists).map(|(index, list)| planner.list(index, list)).collect();
        planner.plan.id = planner.event_id();
        // `explain` shows them all.
        definitions.0.iter().for_each(|(name, _)| _ = planner.source(&Source::new(name)));
        let tests_url = |column: &Column| matches!(column, Column::Map(Function::Test(_), _, URL));
        let ignores_query = pages.ignores_query() && !planner.plan.columns.iter().any(tests_url);
        Plan { ignores_query, ..planner.plan }
    }

    fn list(&mut self, index: usize, list: &Selection) -> Slots {
        list.conditions.iter().for_each(|condition| self.test(1 << index, condition));
        let Settings { input, pages, definitions, .. } = self.settings;
        let mut measured = list.key.iter().chain(&list.sum).flat_map(|field| definitions.names_behind(field));
        let asks = measured.any(|name| self.is_of_record(&Source::new(name)));
        if asks && pages.other_events == OtherEvents::WhereAsked {
            self.plan.asking |= 1 << index;
        }
        let mut group_parts = list.group_by.iter().flat_map(|grouping| &grouping.parts);
        let is_by_page = group_parts.any(|part| definitions.names_behind(part).contains(&"@page"));
        let label = |label| {
            let value = self.field(label);
            self.map(Function::Label, value)
        };
        Slots {
            labels: list.label_fields().map(label).collect(),
            key: list.key.as_ref().map(|key| self.field(key)),
            group: list.group_by.as_ref().map(|grouping| self.group(grouping)),
            visitor: list.visitor.as_ref().map(|visitor| self.number(NumberKind::Visitor, visitor)),
            sum: list.sum.as_ref().map(|sum| self.number(NumberKind::Sum, sum)),
            max_key_bytes: input.max_url_bytes,
            max_group_bytes: if is_by_page { MAX_PAGE_GROUP_BYTES } else { MAX_GROUP_BYTES },
        }
    }

    fn test(&mut self, lists: u64, condition: &Condition) {
        let value = self.field(&condition.field);
        let column = self.condition(condition, value);
        let is_event_name =
            self.settings.definitions.names_behind(&condition.field).into_iter().any(names_event);
        match self.plan.tests.iter_mut().find(|known| known.column == column) {
            Some(known) if known.lists == 0 => {}
            Some(known) => known.lists |= lists,
            None => self.plan.tests.push(Test { column, event_name: is_event_name.then_some(value), lists }),
        }
    }

    fn condition(&mut self, condition: &Condition, value: usize) -> usize {
        match condition.for_pages(&self.settings.pages) {
            Some(condition) => self.column(Column::Map(Function::Test(Box::new(condition)), value, URL)),
            None => self.map(Function::Test(Box::new(condition.clone())), value),
        }
    }

    fn group(&mut self, grouping: &Grouping) -> usize {
        let parts: Vec<_> = grouping.parts.iter().map(|part| self.field(part)).collect();
        let joined =
            parts.into_iter().reduce(|left, right| self.column(Column::Map(Function::Join, left, right)));
        let namesake = (grouping.parts.len() > 1).then(|| self.value(&grouping.whole));
        self.first_of(namesake.into_iter().chain(joined).collect())
    }

    /// For a field that users are told of if no record has it.
    fn field(&mut self, field: &Field) -> usize {
        let found = self.sources(field);
        self.name(field, Evidence::Column(found));
        self.value(field)
    }

    fn value(&mut self, field: &Field) -> usize {
        let column = self.sources(field);
        if field.derives(&Derived::Referrer) { self.map(Function::OrDirect, column) } else { column }
    }

    fn number(&mut self, kind: NumberKind, field: &Field) -> usize {
        let source =
            self.raws(field).map_or_else(|| NumberSource::Column(self.field(field)), NumberSource::Read);
        let number = place_of(Number { kind, source }, &mut self.plan.numbers);
        self.name(field, Evidence::Number(number));
        number
    }

    /// The decoder finds it, unless it is made from other values.
    fn event_id(&mut self) -> usize {
        let field = self.settings.input.id_name().and_then(|name| Field::parse(name).ok());
        let is_made = |field: &&Field| !field.sources.iter().all(|source| self.is_of_record(source));
        if let Some(made) = field.as_ref().filter(is_made) {
            return self.number(NumberKind::EventId, made);
        }
        let read = Number { kind: NumberKind::EventId, source: NumberSource::Read(vec![Raw::EventId]) };
        let number = place_of(read, &mut self.plan.numbers);
        field.inspect(|field| self.name(field, Evidence::Number(number)));
        number
    }

    /// Whether it is neither derived nor one of `fields`.
    fn is_of_record(&self, source: &Source) -> bool {
        source.derived.is_none() && self.settings.definitions.get(&source.name).is_none()
    }

    fn name(&mut self, field: &Field, found_in: Evidence) {
        if !self.plan.fields.iter().any(|(known, _)| known == field) {
            self.plan.fields.push((field.clone(), found_in));
        }
    }

    fn sources(&mut self, field: &Field) -> usize {
        let columns = field.sources.iter().map(|source| self.source(source)).collect();
        self.first_of(columns)
    }

    fn source(&mut self, Source { name, is_path, derived }: &Source) -> usize {
        if let Some(defined) = self.plan.defined.iter().find(|defined| defined.name == *name) {
            return defined.column;
        }
        if let Some(rules) = self.settings.definitions.get(name) {
            let rules: Vec<_> = rules.iter().map(|rule| self.rule(rule)).collect();
            let first = self.first_of(rules.clone());
            let column = self.column(Column::Settled(first));
            self.plan.defined.push(Defined { name: name.clone(), column, rules });
            return column;
        }
        let path = is_path.then(|| self.path(name)).map(|path| self.read(path));
        let derived = derived.as_ref().map(|derived| match derived {
            Derived::Page => self.plan.page,
            Derived::Site => self.site(),
            Derived::Section => self.map(Function::Section, self.plan.page),
            Derived::Referrer => self.referrer(),
            Derived::Channel => self.channel(),
            Derived::Query(name) => self.query(name),
            Derived::Topic => self.read(Raw::Topic),
            Derived::Client => self.read(Raw::Client),
        });
        self.first_of(path.into_iter().chain(derived).collect())
    }

    /// `None` unless a reader can take all that the field may be.
    fn raws(&mut self, field: &Field) -> Option<Vec<Raw>> {
        let mut raws = Vec::new();
        for Source { name, is_path, derived } in &field.sources {
            self.settings.definitions.get(name).is_none().then_some(())?;
            raws.extend(is_path.then(|| self.path(name)));
            match derived {
                None => {}
                Some(Derived::Client) => raws.push(Raw::Client),
                Some(_) => return None,
            }
        }
        Some(raws)
    }

    fn rule(&mut self, rule: &Rule) -> usize {
        let from = rule.from.as_ref().map(|from| self.value(from));
        let mut column = match (&rule.value, from) {
            (Value::Captured(template), Some(from)) => self.map(Function::Capture(template.clone()), from),
            (Value::Text(text), _) => {
                let text = self.map(Function::Text(text.clone()), BLANK);
                from.map_or(text, |from| self.column(Column::If(from, text)))
            }
            (_, from) => from.unwrap_or(BLANK),
        };
        if let Some(separator) = &rule.split {
            column = self.map(Function::Split(separator.clone()), column);
        }
        rule.when.iter().fold(column, |column, condition| {
            let value = self.value(&condition.field);
            let holds = self.condition(condition, value);
            self.column(Column::If(holds, column))
        })
    }

    /// Of `canonical_url|url` it is the later one that the reader came by, so that comes first.
    fn addresses(&mut self) -> Vec<usize> {
        let field = self.settings.input.url_field.as_deref().and_then(|name| Field::parse(name).ok());
        let names =
            field.iter().filter(|field| field.sources.len() > 1).flat_map(|field| field.names().rev());
        names.map(|name| place_of(name.to_owned(), &mut self.plan.paths)).collect()
    }

    fn query(&mut self, name: &str) -> usize {
        let query = Raw::Query(name.into(), self.addresses());
        let value = self.read(query);
        self.map(Function::Term, value)
    }

    fn referrer(&mut self) -> usize {
        let referrer = self.read(Raw::Referrer);
        self.map(Function::Host, referrer)
    }

    fn channel(&mut self) -> usize {
        let (medium, referrer, mut sites) = (self.query("utm_medium"), self.referrer(), vec![self.site()]);
        let paths = self.addresses().into_iter();
        let addresses = Vec::from_iter(paths.map(|path| self.read(Raw::Path(path))).chain([URL]));
        if addresses.len() > 1 || !self.settings.pages.rewrites.is_empty() {
            sites.push(self.site_of(&addresses));
        }
        let mut columns = vec![self.map(Function::Email, medium)];
        columns
            .extend(sites.iter().map(|&site| self.column(Column::Map(Function::Internal, referrer, site))));
        columns.push(self.map(Function::Channel, referrer));
        self.first_of(columns)
    }

    /// There are fewer pages than URLs, so it is taken from the page where that keeps its origin.
    fn site(&mut self) -> usize {
        match self.settings.pages.origin {
            Affix::Keep => self.site_of(&[self.plan.page]),
            _ if self.settings.pages.rewrites.is_empty() => self.site_of(&[URL]),
            _ => self.site_of(&[self.plan.page, URL]),
        }
    }

    fn site_of(&mut self, urls: &[usize]) -> usize {
        let mut columns: Vec<_> = urls.iter().map(|&url| self.map(Function::Site, url)).collect();
        columns.push(self.read(Raw::Host));
        self.first_of(columns)
    }

    fn first_of(&mut self, columns: Vec<usize>) -> usize {
        let either = |first, second| self.column(Column::Either(first, second));
        columns.into_iter().reduce(either).unwrap_or(BLANK)
    }

    fn path(&mut self, name: &str) -> Raw {
        Raw::Path(place_of(name.to_owned(), &mut self.plan.paths))
    }

    fn read(&mut self, raw: Raw) -> usize {
        let text = place_of(raw, &mut self.plan.texts);
        self.column(Column::Read(text))
    }

    fn map(&mut self, function: Function, column: usize) -> usize {
        self.column(Column::Map(function, column, BLANK))
    }

    fn column(&mut self, column: Column) -> usize {
        place_of(column, &mut self.plan.columns)
    }
}

/// Adds the item if it is new.
fn place_of<T: PartialEq>(item: T, items: &mut Vec<T>) -> usize {
    items.iter().position(|known| *known == item).unwrap_or_else(|| {
        items.push(item);
        items.len() - 1
    })
}
