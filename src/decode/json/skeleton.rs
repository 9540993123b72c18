//! A shortcut for JSON that differs from an earlier record only in its values.
//!
//! One producer writes the same keys in the same order. The text between the values, its skeleton, was valid
//! and has been interpreted once, so it only needs comparing. Any other record is scanned in full.

use std::ops::Range;

use super::collect::{self, Collector};
use super::scan::{self, Handler, ValueType};
use crate::decode::block::Block;
use crate::decode::fault::Result;
use crate::decode::fields::Fields;
use crate::decode::mapping::{Mapping, Name, offer_usual};
use crate::decode::names::{Signs, Usual};
use crate::decode::text::Text;

const MAX_SKELETONS: usize = 8;
const MAX_SKELETON_BYTES: usize = 16 << 10;
/// Learning costs a second scan, which records that never repeat a skeleton should seldom pay for.
const MISSES_PER_LESSON: u32 = 32;

#[derive(Default)]
pub struct Skeletons {
    /// The newest first.
    known: Vec<Skeleton>,
    misses: u32,
}

impl Skeletons {
    /// Reads an object into `fields`, which must be empty. The result does not depend on which skeletons are known.
    #[inline(always)]
    pub fn read<'a>(&mut self, json: &'a [u8], mapping: &Mapping, fields: &mut Fields<'a>) -> Result<()> {
        for skeleton in &self.known {
            if skeleton.read(json, mapping, fields).is_some() {
                return Ok(());
            }
            fields.clear();
        }
        self.scan(json, mapping, fields)
    }

    /// Now and then it learns the skeleton too.
    #[inline(never)]
    fn scan<'a>(&mut self, json: &'a [u8], mapping: &Mapping, fields: &mut Fields<'a>) -> Result<()> {
        Collector::new(mapping, fields).scan(json, mapping.root)?;
        if self.misses.is_multiple_of(MISSES_PER_LESSON) && json.len() <= MAX_SKELETON_BYTES {
            self.known.truncate(MAX_SKELETONS - 1);
            self.known.insert(0, Skeleton::of(json, mapping)?);
        }
        self.misses = self.misses.wrapping_add(1);
        Ok(())
    }
}

struct Skeleton {
    /// Each with the text from the end of the step before, which includes the quote that opens a string.
    steps: Vec<(Literal, Step)>,
    end: Literal,
    signs: Signs,
}

struct Step {
    action: Action,
    usual: Option<Usual>,
    /// Whether a setting names the value.
    is_named: bool,
    name: Name,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    String,
    Number,
    /// Scans an array, a boolean, null or a string that may hold JSON, at this depth. The next record may have any value there.
    Any(u8),
    OpenEnvelope,
    CloseEnvelope,
}

impl Skeleton {
    #[cold]
    fn of(json: &[u8], mapping: &Mapping) -> Result<Self> {
        let mut learner = Learner { json, mapping, steps: Vec::new(), signs: 0 };
        learner.scan(json, Some((mapping.root, 0)))?;
        // An object is reported after its contents.
        learner.steps.sort_by_key(|(place, _)| place.start);
        let (mut at, mut preceding) = (0, 0);
        let step = |(place, step): (Range<usize>, Step)| {
            let before = Literal::new(&json[std::mem::replace(&mut at, place.end)..place.start], preceding);
            preceding += before.length + usize::from(!place.is_empty());
            (before, step)
        };
        let steps = learner.steps.into_iter().map(step).collect();
        Ok(Self { steps, end: Literal::new(&json[at..], preceding), signs: learner.signs })
    }

    /// Apart from its callers, this loop has the registers to itself.
    #[inline(never)]
    fn read<'a>(&self, json: &'a [u8], mapping: &Mapping, fields: &mut Fields<'a>) -> Option<()> {
        let (mut at, mut envelope) = (0, 0);
        for (before, step) in &self.steps {
            let start = before.skip(json, at)?;
            let text;
            if step.action == Action::String {
                (text, at) = scan::string(json, start).ok()?;
            } else if step.action == Action::Number {
                at = scan::number(json, start)?;
                text = Text::plain(&json[start..at]);
            } else {
                at = step.read_rare(json, start, &mut envelope, mapping, fields)?;
                continue;
            }
            if let Some(usual) = step.usual {
                offer_usual(usual, text, fields);
            }
            if step.is_named {
                Collector::new(mapping, fields).text(step.name, text);
            }
        }
        fields.signs |= self.signs;
        (self.end.skip(json, at)? == json.len()).then_some(())
    }
}

impl Step {
    /// `envelope` is where the last envelope opened.
    #[inline(never)]
    fn read_rare<'a>(
        &self,
        json: &'a [u8],
        start: usize,
        envelope: &mut usize,
        mapping: &Mapping,
        fields: &mut Fields<'a>,
    ) -> Option<usize> {
        match self.action {
            Action::Any(depth) => {
                return Collector::new(mapping, fields).scan_value(json, start, self.name, depth.into()).ok();
            }
            Action::CloseEnvelope => offer_usual(self.usual?, Text::plain(&json[*envelope..start]), fields),
            _ => *envelope = start,
        }
        Some(start)
    }
}

/// Text that must be there exactly.
struct Literal {
    length: usize,
    /// Most need only the first.
    probe: Probe,
    more: Box<[Probe]>,
}

/// Compares up to 16 of a literal's bytes.
struct Probe {
    /// Of the block, from the literal's start.
    offset: isize,
    expected: Block,
    /// A bit for each of the block's bytes that is outside the literal.
    ignored: u16,
}

impl Literal {
    /// At least `preceding` bytes come before it in any record.
    fn new(bytes: &[u8], preceding: usize) -> Self {
        // Reaching back, where there is room to, keeps a block from running past the record's end.
        let last = if preceding + bytes.len() >= 16 { bytes.len() as isize - 16 } else { 0 };
        let more = (0..last).step_by(16).map(|offset| Probe::new(bytes, offset)).collect();
        Self { length: bytes.len(), probe: Probe::new(bytes, last), more }
    }

    /// The position after this text, if it is at `at`. It may be missed in a very short record.
    #[inline(always)]
    fn skip(&self, json: &[u8], at: usize) -> Option<usize> {
        self.probe.check(json, at)?;
        for probe in &self.more {
            probe.check(json, at)?;
        }
        Some(at + self.length)
    }
}

impl Probe {
    fn new(literal: &[u8], offset: isize) -> Self {
        let bytes: [_; 16] = std::array::from_fn(|at| literal.get(at.wrapping_add_signed(offset)));
        let ignored = (0..16).filter(|&at| bytes[at].is_none()).map(|at| 1 << at).sum();
        Self { offset, expected: Block::new(&bytes.map(|byte| byte.copied().unwrap_or(0))), ignored }
    }

    #[inline(always)]
    fn check(&self, json: &[u8], at: usize) -> Option<()> {
        let block = Block::new(json.get(at.wrapping_add_signed(self.offset)..)?.first_chunk()?);
        (block.same_as(self.expected) | self.ignored == u16::MAX).then_some(())
    }
}

struct Learner<'r> {
    json: &'r [u8],
    mapping: &'r Mapping,
    /// With the bytes that each covers.
    steps: Vec<(Range<usize>, Step)>,
    signs: Signs,
}

impl<'r> Handler<'r> for Learner<'r> {
    /// A name and its depth. Nothing inside an array has one, since an array is a single step.
    type Place = Option<(Name, u8)>;

    fn member(&mut self, object: Self::Place, key: Text<'r>) -> Self::Place {
        object.map(|(name, depth)| (collect::member(self.mapping, name, key), depth + 1))
    }

    fn element(&mut self, _array: Self::Place, _index: usize) -> Self::Place {
        None
    }

    fn value(&mut self, place: Self::Place, value_type: ValueType, text: Text<'r>) {
        let Some((name, depth)) = place else { return };
        self.signs |= self.mapping.meaning(name).sign;
        let start = text.raw.as_ptr().addr() - self.json.as_ptr().addr();
        let end = start + text.raw.len();
        let is_named = self.mapping.is_named(name);
        let mut add = |place, action, usual| self.steps.push((place, Step { action, usual, is_named, name }));
        let (scalar, any) = (collect::usual(self.mapping, name, value_type), Action::Any(depth));
        match value_type {
            ValueType::String if self.mapping.inside(name).is_some() => add(start - 1..end + 1, any, None),
            ValueType::String => add(start..end + 1, Action::String, scalar),
            ValueType::Number => add(start..end, Action::Number, scalar),
            ValueType::Array | ValueType::Boolean | ValueType::Null => add(start..end, any, None),
            ValueType::Object if let envelope @ Some(_) = self.mapping.envelope(name) => {
                add(start..start, Action::OpenEnvelope, None);
                add(end..end, Action::CloseEnvelope, envelope);
            }
            ValueType::Object => {}
        }
    }
}
