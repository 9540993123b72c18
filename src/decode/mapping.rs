//! Which field plays which role: the one that a setting names, or else one with a usual name.

use super::fields::Fields;
use super::form::Form;
use super::json::Collector;
use super::names::{Meaning, Names, Stem, Usual};
use super::paths::{self, Node, Paths, Selector, Target};
use super::role::Role::{Address, Agent, Forwarded, Host, Machine, Referrer, Status, Subrequest};
use super::role::{Priority, Role, Roles};
use super::settings::Settings;
use super::slots::Field;
use super::text::Text;

/// Roles that only page rules and lists look at.
const DETAILS: Roles = Roles::of(&[Status, Agent, Address, Forwarded, Host, Machine, Referrer, Subrequest]);
/// Roles that only exist so that a log's unnamed fields can be named.
const POSITIONAL_ONLY: Roles = Roles::of(&[Role::Size, Role::User]);

pub struct Mapping {
    names: &'static Names,
    paths: Paths,
    /// What each named path usually means, for logs whose fields have no names.
    aliases: Vec<(Role, Target)>,
    /// Roles whose usual names do not apply.
    ignored: Roles,
    /// The name of the record itself.
    pub root: Name,
}

/// The keys that lead to a value, reduced to what they can still match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Name {
    usual: Stem,
    path: Node,
    steps: u8,
    /// Whether the value is in a list, and so may be one of several.
    is_item: bool,
}

impl Name {
    pub const NONE: Self = Self { usual: Stem::NONE, path: Node::NONE, steps: 0, is_item: false };

    /// The same name without its usual meaning, if a setting's path goes this way.
    pub fn as_path(self) -> Option<Self> {
        (self.path != Node::NONE).then_some(Self { usual: Stem::NONE, ..self })
    }

    /// The same name with only its usual meaning.
    pub fn as_usual(self) -> Self {
        Self { path: Node::NONE, ..self }
    }

    /// The name of this list's items.
    pub fn item(self) -> Self {
        Self { is_item: true, ..self }
    }

    /// The same name, for a value that loses to one that really has it.
    pub fn deepened(self) -> Self {
        Self { steps: self.steps.saturating_add(1), ..self }
    }
}

impl Mapping {
    pub fn new(settings: &Settings) -> Self {
        let mut named = Vec::new();
        let mut ignored = POSITIONAL_ONLY.and(if settings.needs_details { Roles::NONE } else { DETAILS });
        if settings.id_field.is_some() {
            ignored = ignored.and(Roles::TRACKER_IDS);
        }
        for (spelling, role, replaced) in [
            (settings.url_field.as_ref(), Role::Url, Roles::MAYBE_PAGE),
            (settings.time_name(), Role::Time, Roles::of(&[Role::Time])),
            (settings.id_name(), Role::Id, Roles::NONE),
        ] {
            let Some(spelling) = spelling else { continue };
            let alternatives = paths::alternatives(spelling).zip(0..=u8::MAX);
            named.extend(alternatives.map(|(path, number)| (path, Target::Role(role, number))));
            ignored = ignored.and(replaced);
        }
        named.extend(settings.wanted.iter().map(String::as_str).zip((0..).map(Target::Wanted)));

        let (names, paths) = (Names::usual(), Paths::new(&named));
        let aliases = named.iter().filter_map(|&(path, target)| Some((names.role(path)?, target))).collect();
        let path = if named.is_empty() { Node::NONE } else { Node::ROOT };
        Self { names, paths, aliases, ignored, root: Name { usual: Stem::EMPTY, path, ..Name::NONE } }
    }

    pub fn child(&self, parent: Name, key: &[u8]) -> Name {
        let path = if parent.path == Node::NONE { Node::NONE } else { self.paths.member(parent.path, key) };
        Name { usual: self.names.extend(parent.usual, key), path, ..parent.deepened() }
    }

    /// The name of a column or variable.
    pub fn flat(&self, name: &[u8]) -> Name {
        self.child(self.root, name)
    }

    pub fn columns<'n>(&self, names: impl Iterator<Item = &'n str>) -> Vec<Name> {
        names.map(|name| self.flat(name.as_bytes())).collect()
    }

    /// The items of this array that settings name.
    pub fn selected(&self, array: Name) -> impl Iterator<Item = (&Selector, Name)> {
        let item = move |path| Name { usual: Stem::NONE, path, ..array.deepened() };
        self.paths.at(array.path).selectors.iter().map(move |(selector, path)| (selector, item(*path)))
    }

    /// The name of this array's items, if settings want them all or a member of each.
    pub fn items(&self, array: Name) -> Option<Name> {
        let is_wanted = |name: &Name| self.is_named(*name) || !self.paths.at(name.path).members.is_empty();
        array.as_path().filter(is_wanted).map(Name::item)
    }

    pub fn meaning(&self, name: Name) -> &Meaning {
        self.names.meaning(name.usual)
    }

    pub fn usual(&self, name: Name) -> Option<Usual> {
        self.meaning(name).scalar.filter(|usual| !self.ignored.has(usual.role))
    }

    /// Only an object at the top level may be one.
    #[inline(always)]
    pub fn envelope(&self, name: Name) -> Option<Usual> {
        self.meaning(name).object.filter(|_| name.steps == 1)
    }

    pub fn is_named(&self, name: Name) -> bool {
        name.path != Node::NONE && !self.paths.at(name.path).targets.is_empty()
    }

    /// The name for the JSON that a string or cell may hold, if anything is looked for inside it. Text that has
    /// a usual meaning keeps that.
    pub fn inside(&self, name: Name) -> Option<Name> {
        let meaning = self.meaning(name);
        let usual = Some(name).filter(|_| meaning.is_parent && meaning.scalar.is_none());
        let named = name.as_path().filter(|_| self.paths.at(name.path).leads_on());
        usual.or(named)
    }

    /// Offers a cell or a variable.
    pub fn offer<'a>(&self, name: Name, text: Text<'a>, fields: &mut Fields<'a>) {
        fields.signs |= self.meaning(name).sign;
        if let Some(usual) = self.usual(name) {
            offer_usual(usual, text, fields);
        }
        Collector::new(self, fields).text(name, text);
    }

    #[inline(always)]
    pub fn offer_named<'a>(&self, name: Name, text: Text<'a>, fields: &mut Fields<'a>) {
        if name.path != Node::NONE {
            for target in &self.paths.at(name.path).targets {
                target.offer(name, text, fields);
            }
        }
    }

    /// Lets settings name a log's unnamed fields by their usual names, such as `remote_user`.
    pub fn apply_aliases(&self, fields: &mut Fields<'_>) {
        // Wanted fields come first, since a chosen URL or time replaces the line's own.
        for &(alias, target) in self.aliases.iter().rev() {
            let text = match alias {
                Role::Request => fields.get(alias).or(fields.get(Role::Url)),
                Role::Machine => fields.get(Role::Host),
                _ if Roles::MAYBE_PAGE.has(alias) => fields.get(Role::Url),
                _ => fields.get(alias),
            };
            text.into_iter().for_each(|text| target.offer(Name::NONE, text, fields));
        }
        for role in self.aliases.iter().filter_map(|(_, target)| target.role()) {
            if !fields.is_chosen(role) {
                fields.take(role);
            }
        }
        fields.take(Role::Request);
    }

    /// Whether these names include one for the page, and whether they include one for the time.
    pub fn finds_page_and_time(&self, names: &[Name]) -> (bool, bool) {
        let usual = names.iter().filter_map(|&name| self.usual(name));
        let usual = usual.filter(|usual| usual.form != Form::AbsoluteUrl).map(|usual| usual.role);
        let targets = names.iter().flat_map(|name| &self.paths.at(name.path).targets);
        let roles = usual.chain(targets.filter_map(|target| target.role())).fold(Roles::NONE, Roles::with);
        // A cell may hold JSON.
        let is_led_into = names.iter().any(|name| self.paths.at(name.path).leads_on());
        let may_hold_page = is_led_into || names.iter().any(|&name| self.inside(name).is_some());
        let has_page = may_hold_page || roles.has_any(Roles::MAYBE_PAGE.with(Role::Message));
        (has_page, is_led_into || roles.has_any(Roles::TIME))
    }
}

#[inline(always)]
pub fn offer_usual<'a>(usual: Usual, text: Text<'a>, fields: &mut Fields<'a>) {
    if let Some(priority) = usual.form.weigh(text.raw, usual.priority) {
        fields.offer(usual.role, priority, text);
    }
}

impl Target {
    fn role(self) -> Option<Role> {
        if let Self::Role(role, _) = self { Some(role) } else { None }
    }

    #[inline(always)]
    fn offer<'a>(self, Name { steps, is_item, .. }: Name, text: Text<'a>, fields: &mut Fields<'a>) {
        match self {
            Self::Role(role, alternative) => {
                let priority = Priority::chosen(alternative, steps);
                // A role has one value, the first of a list.
                if !is_item || fields.field(role).is_none_or(|held| priority < held.priority) {
                    fields.offer(role, priority, text);
                }
            }
            Self::Wanted(index) => {
                fields.offer_named(index, Field { text, priority: Priority::chosen(0, steps) }, is_item);
            }
        }
    }
}
