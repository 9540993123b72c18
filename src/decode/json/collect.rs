//! Offers the values of a JSON object to `Fields`, by their names.

use super::children::{Child, Children, children, is_valid};
use super::scan::{Handler, ValueType};
use crate::decode::escape::Escape;
use crate::decode::fault::MAX_WRAPPERS;
use crate::decode::fields::Fields;
use crate::decode::form::Form;
use crate::decode::mapping::{Mapping, Name, offer_usual};
use crate::decode::names::Usual;
use crate::decode::paths::Selector;
use crate::decode::role::{Priority, Role, Roles};
use crate::decode::text::Text;

/// Few roles take a number: `"page": 2` is not a URL.
const NUMERIC: Roles =
    Roles::of(&[Role::Time, Role::Date, Role::Status, Role::EventType, Role::BareName, Role::Subrequest]);
/// Servers log a header as a list of its values. Any other list is not one entry's field.
const HEADERS: Roles = Roles::of(&[Role::Agent, Role::Address, Role::Forwarded, Role::Referrer, Role::Host]);

#[inline(always)]
pub fn member(mapping: &Mapping, object: Name, key: Text<'_>) -> Name {
    if key.escape == Escape::None {
        return mapping.child(object, key.raw);
    }
    key.bytes(&mut Vec::new()).map_or(Name::NONE, |key| mapping.child(object, key))
}

/// What a string or a number with this name usually is.
#[inline(always)]
pub fn usual(mapping: &Mapping, name: Name, value_type: ValueType) -> Option<Usual> {
    mapping.usual(name).filter(|usual| value_type == ValueType::String || NUMERIC.has(usual.role))
}

pub struct Collector<'r, 'a> {
    mapping: &'r Mapping,
    fields: &'r mut Fields<'a>,
    /// How many strings are around the JSON. Each costs a copy.
    wrappers: usize,
}

impl<'a> Handler<'a> for Collector<'_, 'a> {
    type Place = Name;

    #[inline(always)]
    fn member(&mut self, object: Name, key: Text<'a>) -> Name {
        member(self.mapping, object, key)
    }

    fn element(&mut self, array: Name, index: usize) -> Name {
        let is_header = self.mapping.meaning(array).scalar.is_some_and(|usual| HEADERS.has(usual.role));
        if index == 0 && is_header { array.as_usual() } else { Name::NONE }
    }

    #[inline(always)]
    fn value(&mut self, name: Name, value_type: ValueType, text: Text<'a>) {
        self.fields.signs |= self.mapping.meaning(name).sign;
        let usual = match value_type {
            ValueType::String | ValueType::Number => usual(self.mapping, name, value_type),
            ValueType::Object => self.mapping.envelope(name),
            ValueType::Boolean => {
                self.mapping.usual(name).filter(|usual| matches!(usual.form, Form::Yes | Form::No))
            }
            ValueType::Null => return,
            ValueType::Array => return self.array(name, text),
        };
        if let Some(usual) = usual {
            offer_usual(usual, text, self.fields);
        }
        if value_type != ValueType::Object {
            self.text(name, text);
        }
    }
}

impl<'r, 'a> Collector<'r, 'a> {
    #[inline(always)]
    pub fn new(mapping: &'r Mapping, fields: &'r mut Fields<'a>) -> Self {
        Self { mapping, fields, wrappers: 0 }
    }

    /// Offers a string or a cell to the settings that name it, or else the JSON that it holds, as if that stood in
    /// the record itself.
    #[inline(always)]
    pub fn text(&mut self, name: Name, text: Text<'a>) {
        if !(matches!(text.raw, [b'{' | b'[', ..]) && self.open(name, text)) {
            self.mapping.offer_named(name, text, self.fields);
        }
    }

    /// Scans the JSON in a text. Returns whether that is a list, whose items then stand for the text.
    #[inline(never)]
    fn open(&mut self, name: Name, text: Text<'a>) -> bool {
        let is_list = text.raw.starts_with(b"[");
        let name = self.mapping.inside(name).or(self.mapping.items(name).filter(|_| is_list));
        let Some(name) = name.filter(|_| self.wrappers < MAX_WRAPPERS) else { return false };
        let json = text.kept_in(self.fields.arena).ok().filter(|json| !is_list || is_valid(json));
        let mut inner = Collector { fields: self.fields, wrappers: self.wrappers + 1, ..*self };
        json.is_some_and(|json| inner.scan(json, name).is_ok()) && is_list
    }

    fn array(&mut self, name: Name, array: Text<'a>) {
        let mapping = self.mapping;
        if let Some(name) = mapping.items(name) {
            // Lists of lists would be scanned again at each level.
            let items = children(array.raw).unwrap_or_default().into_iter();
            items.filter(|item| item.value_type != ValueType::Array).for_each(|item| self.child(name, item));
        }
        for (selector, name) in mapping.selected(name) {
            if let Some(item) = select(array, selector) {
                self.child(name, item);
            }
        }
        let is_longest = self.fields.get(Role::Entries).is_none_or(|held| held.raw.len() < array.raw.len());
        match (mapping.meaning(name).array, array.raw[1..].trim_ascii_start().first()) {
            (Some(Usual { role: Role::Attributes, .. }), _) => self.attributes(array),
            (Some(usual), Some(b'{' | b'"')) => offer_usual(usual, array, self.fields),
            // Under any other name, the longest array of objects is the likeliest to be a batch.
            (None, Some(b'{')) if name != Name::NONE && is_longest => {
                self.fields.offer(Role::Entries, Priority::LAST, array);
            }
            _ => {}
        }
    }

    fn child(&mut self, name: Name, child: Child<'a>) {
        match child.value_type {
            ValueType::Object | ValueType::Array => _ = self.scan(child.text.raw, name),
            scalar => self.value(name, scalar, child.text),
        }
    }

    /// OpenTelemetry and Google Analytics write `{"key":"url.path","value":{"stringValue":"/"}}`.
    fn attributes(&mut self, array: Text<'a>) {
        for item in children(array.raw).unwrap_or_default() {
            let members = members(item);
            let member = |name: &[u8]| members.iter().find(|member| member.key.raw == name);
            let Some((key, &value)) = member(b"key").zip(member(b"value")) else { continue };
            let name = self::member(self.mapping, self.mapping.root, key.text).deepened();
            // The deepest is `{"arrayValue":{"values":[{"stringValue":…}]}}`.
            self.typed(name, value, 4);
        }
    }

    /// Offers the strings or numbers inside at most so many objects and lists that say their type.
    fn typed(&mut self, name: Name, value: Child<'a>, levels: u8) {
        let is_value =
            |inner: &Child<'_>| inner.value_type != ValueType::Null && inner.key.raw != b"kvlistValue";
        let inner = || children(value.text.raw).unwrap_or_default().into_iter().filter(is_value);
        match value.value_type {
            ValueType::String | ValueType::Number => self.child(name, value),
            _ if levels == 0 => {}
            ValueType::Object => inner().take(1).for_each(|inner| self.typed(name, inner, levels - 1)),
            ValueType::Array => {
                // Only the first has the name's usual meaning.
                let names = std::iter::successors(Some(name.item()), |name| name.as_path());
                names.zip(inner()).for_each(|(name, item)| self.typed(name, item, levels - 1));
            }
            _ => {}
        }
    }
}

fn members(object: Child<'_>) -> Children<'_> {
    children(if object.value_type == ValueType::Object { object.text.raw } else { b"" }).unwrap_or_default()
}

fn select<'a>(array: Text<'a>, selector: &Selector) -> Option<Child<'a>> {
    let mut items = children(array.raw).ok()?.into_iter();
    let is = |text: Text<'_>, same: &dyn Fn(&[u8]) -> bool| text.bytes(&mut Vec::new()).is_ok_and(same);
    match selector {
        Selector::Index(index) => items.nth(*index),
        Selector::Member(key, value) => items.find(|&item| {
            members(item).iter().any(|member| {
                is(member.key, &|text| text.eq_ignore_ascii_case(key.as_bytes()))
                    && is(member.text, &|text| text == value.as_bytes())
            })
        }),
    }
}
