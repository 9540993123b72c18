//! JSON objects.

#[cfg(any(test, fuzzing))]
pub mod oracle;
mod path;
mod scan;
mod shape;
mod strings;

pub use path::path_of;
pub use scan::MAX_DEPTH;
use scan::{Kind, Visitor};
pub use shape::Shapes;
pub use strings::unescape;

use super::fault::Fault;
use super::fields::{Fields, Rank, Role};
use super::mapping::{Mapping, Name};
use super::text::{Escape, Text};

/// Fills in `fields`, which must be empty. `shapes` only saves time.
#[inline]
pub fn read<'a>(
    json: &'a [u8],
    mapping: &Mapping,
    shapes: &mut Shapes,
    fields: &mut Fields<'a>,
) -> Result<(), Fault> {
    if !shapes.read(json, mapping, fields) {
        scan::scan(json, mapping.root(), &mut Collector { mapping, fields })?;
        shapes.missed(json, mapping);
    }
    Ok(())
}

#[inline(always)]
fn member(mapping: &Mapping, object: Name, key: Text<'_>) -> Name {
    if key.escape == Escape::None {
        return mapping.child(object, key.raw);
    }
    key.bytes(&mut Vec::new()).map_or(Name::NONE, |key| mapping.child(object, key))
}

/// Servers log a header as a list of its values. Any other list is not one view's field.
fn element(mapping: &Mapping, array: Name, index: usize) -> Name {
    let role = mapping.usual_role(array).map(|(role, _)| role);
    if index == 0 && matches!(role, Some(Role::Agent | Role::Address)) { array } else { Name::NONE }
}

/// Few roles take a number: `"page": 2` is not a URL.
#[inline(always)]
fn scalar_role(mapping: &Mapping, name: Name, kind: Kind) -> Option<(Role, Rank)> {
    let takes_number = |role| matches!(role, Role::Time | Role::Date | Role::Status);
    mapping.usual_role(name).filter(|&(role, _)| kind == Kind::String || takes_number(role))
}

struct Collector<'r, 'a> {
    mapping: &'r Mapping,
    fields: &'r mut Fields<'a>,
}

impl<'a> Visitor<'a> for Collector<'_, 'a> {
    type Place = Name;

    #[inline(always)]
    fn member(&mut self, object: Name, key: Text<'a>) -> Name {
        member(self.mapping, object, key)
    }

    fn element(&mut self, array: Name, index: usize) -> Name {
        element(self.mapping, array, index)
    }

    #[inline(always)]
    fn value(&mut self, name: Name, kind: Kind, text: Text<'a>) {
        match kind {
            Kind::String | Kind::Number => {
                if let Some((role, rank)) = scalar_role(self.mapping, name, kind) {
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
