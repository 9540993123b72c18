//! JSON objects.

#[cfg(any(test, fuzzing))]
pub mod oracle;
mod scan;
mod strings;

pub use scan::MAX_DEPTH;
use scan::{Kind, Visitor};
pub use strings::unescape;

use super::fault::Fault;
use super::fields::{Fields, Role};
use super::mapping::{Mapping, Name};
use super::settings::Layout;
use super::text::{Escape, Text};

#[inline]
pub fn read<'a>(json: &'a [u8], mapping: &Mapping, fields: &mut Fields<'a>) -> Result<(), Fault> {
    fields.layout = Layout::Json;
    scan::scan(json, mapping.root(), &mut Collector { mapping, fields })
}

struct Collector<'r, 'a> {
    mapping: &'r Mapping,
    fields: &'r mut Fields<'a>,
}

impl<'a> Visitor<'a> for Collector<'_, 'a> {
    type Place = Name;

    #[inline(always)]
    fn member(&mut self, object: Name, key: Text<'a>) -> Name {
        if key.escape == Escape::None {
            return self.mapping.child(object, key.raw);
        }
        key.bytes(&mut Vec::new()).map_or(Name::NONE, |key| self.mapping.child(object, key))
    }

    /// Servers log a header as a list of its values. Any other list is not one view's field.
    fn element(&mut self, array: Name, index: usize) -> Name {
        let role = self.mapping.usual_role(array).map(|(role, _)| role);
        if index == 0 && matches!(role, Some(Role::Agent | Role::Address)) { array } else { Name::NONE }
    }

    #[inline(always)]
    fn value(&mut self, name: Name, kind: Kind, text: Text<'a>) {
        if name.is_none() {
            return;
        }
        match kind {
            Kind::String => self.mapping.offer(name, text, self.fields),
            Kind::Number => {
                // `"page": 2` is not a URL.
                if let Some((role @ (Role::Time | Role::Date | Role::Status), rank)) =
                    self.mapping.usual_role(name)
                {
                    self.fields.offer(role, rank, text);
                }
                self.mapping.offer_chosen(name, text, self.fields);
            }
            Kind::Boolean => self.mapping.offer_chosen(name, text, self.fields),
            Kind::Object => {
                if let Some(rank) = self.mapping.envelope(name) {
                    self.fields.offer(Role::Envelope, rank, text);
                }
            }
            Kind::Null | Kind::Array => {}
        }
    }
}
