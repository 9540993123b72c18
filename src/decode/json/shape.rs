//! A shortcut for JSON that differs from an earlier record only in its strings and numbers.
//!
//! One producer writes the same keys in the same order. The text between the values was valid and has been
//! interpreted once, so it only needs comparing. A record that differs in any other way takes the long way.

use super::scan::{self, Kind, Visitor};
use super::{member, scalar_role};
use crate::decode::fields::{Fields, Rank, Role};
use crate::decode::mapping::{Mapping, Name};
use crate::decode::text::Text;

const MAX_SHAPES: usize = 4;
const MAX_SHAPE_BYTES: usize = 16 << 10;
/// Learning costs a second scan, which records that never repeat a shape should seldom pay for.
const MISSES_PER_LESSON: u32 = 32;

#[derive(Default)]
pub struct Shapes {
    /// The newest first.
    known: Vec<Shape>,
    misses: u32,
}

impl Shapes {
    /// Whether a known shape fits. If none does, `fields` stays empty.
    #[inline]
    pub fn read<'a>(&self, json: &'a [u8], mapping: &Mapping, fields: &mut Fields<'a>) -> bool {
        for shape in &self.known {
            if shape.read(json, mapping, fields).is_some() {
                return true;
            }
            *fields = Fields::default();
        }
        false
    }

    pub fn missed(&mut self, json: &[u8], mapping: &Mapping) {
        if self.misses.is_multiple_of(MISSES_PER_LESSON)
            && let Some(shape) = Shape::of(json, mapping)
        {
            self.known.truncate(MAX_SHAPES - 1);
            self.known.insert(0, shape);
        }
        self.misses = self.misses.wrapping_add(1);
    }
}

struct Shape {
    steps: Vec<Step>,
    end: Literal,
}

struct Step {
    /// From the end of the value before. It includes the quote that opens a string.
    before: Literal,
    is_string: bool,
    name: Name,
    role: Option<(Role, Rank)>,
}

impl Shape {
    #[cold]
    fn of(json: &[u8], mapping: &Mapping) -> Option<Self> {
        let mut learner = Learner { json, mapping, steps: Vec::new(), at: 0, is_simple: true };
        (json.len() <= MAX_SHAPE_BYTES).then_some(())?;
        scan::scan(json, mapping.root(), &mut learner).ok()?;
        learner.is_simple.then(|| Self { steps: learner.steps, end: Literal::new(&json[learner.at..]) })
    }

    #[inline]
    fn read<'a>(&self, json: &'a [u8], mapping: &Mapping, fields: &mut Fields<'a>) -> Option<()> {
        let mut at = 0;
        for step in &self.steps {
            let start = step.before.skip(json, at)?;
            let text;
            if step.is_string {
                (text, at) = scan::string(json, start).ok()?;
            } else {
                at = scan::number(json, start)?;
                text = Text::plain(&json[start..at]);
            }
            if let Some((role, rank)) = step.role {
                fields.offer(role, rank, text);
            }
            mapping.offer_chosen(step.name, text, fields);
        }
        (self.end.skip(json, at)? == json.len()).then_some(())
    }
}

struct Literal {
    bytes: Box<[u8]>,
    /// Up to 16 of the last bytes, in the high end of a word, and the bits that they fill.
    tail: u128,
    mask: u128,
}

impl Literal {
    fn new(bytes: &[u8]) -> Self {
        let last = &bytes[bytes.len().saturating_sub(16)..];
        let (tail, mask) = last.iter().fold((0, 0), |(tail, mask): (u128, u128), &byte| {
            (tail >> 8 | u128::from(byte) << 120, mask >> 8 | 0xff << 120)
        });
        Self { bytes: bytes.into(), tail, mask }
    }

    /// The position after this text, if it is at `at`.
    #[inline(always)]
    fn skip(&self, json: &[u8], at: usize) -> Option<usize> {
        let end = at + self.bytes.len();
        let through = json.get(..end)?;
        let is_there = match through.last_chunk() {
            Some(&last) if self.bytes.len() <= 16 => u128::from_le_bytes(last) & self.mask == self.tail,
            _ => through.ends_with(&self.bytes),
        };
        is_there.then_some(end)
    }
}

struct Learner<'r> {
    json: &'r [u8],
    mapping: &'r Mapping,
    steps: Vec<Step>,
    /// The end of the last string or number.
    at: usize,
    /// Whether strings and numbers are all that fields are taken from.
    is_simple: bool,
}

impl<'r> Visitor<'r> for Learner<'r> {
    type Place = Name;

    fn member(&mut self, object: Name, key: Text<'r>) -> Name {
        member(self.mapping, object, key)
    }

    fn element(&mut self, array: Name, index: usize) -> Name {
        super::element(self.mapping, array, index)
    }

    fn value(&mut self, name: Name, kind: Kind, text: Text<'r>) {
        match kind {
            Kind::String | Kind::Number => {
                let start = text.raw.as_ptr().addr() - self.json.as_ptr().addr();
                let (before, is_string) = (Literal::new(&self.json[self.at..start]), kind == Kind::String);
                self.steps.push(Step {
                    before,
                    is_string,
                    name,
                    role: scalar_role(self.mapping, name, kind),
                });
                self.at = start + text.raw.len() + usize::from(is_string);
            }
            Kind::Boolean => self.is_simple &= !name.may_be_chosen(),
            Kind::Object => self.is_simple &= self.mapping.envelope(name).is_none(),
            Kind::Null | Kind::Array => {}
        }
    }
}
