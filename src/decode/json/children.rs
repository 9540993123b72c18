//! Looks at one level of a JSON text: the members of an object, or the items of an array.

use smallvec::SmallVec;

use super::scan::{self, Handler, ValueType};
use crate::decode::fault::{MAX_ENTRIES, Result};
use crate::decode::text::Text;

#[derive(Clone, Copy, Debug)]
pub struct Child<'a> {
    /// Empty for an item.
    pub key: Text<'a>,
    pub value_type: ValueType,
    pub text: Text<'a>,
}

pub type Children<'a> = SmallVec<[Child<'a>; 4]>;

/// It stops listing at one more than a record may hold, so that many tiny items cannot take much memory.
pub fn children(json: &[u8]) -> Result<Children<'_>> {
    let mut lister = Lister { key: Text::plain(b""), children: Children::new() };
    lister.scan(json, 0).map(|()| lister.children)
}

pub fn is_valid(json: &[u8]) -> bool {
    children(json).is_ok()
}

/// The keys under which `part` stands in an object, joined by dots and spelled as there.
pub fn path_of(object: &[u8], part: Text<'_>) -> Option<String> {
    let member = children(object).ok()?.into_iter().find(|member| member.text.encloses(part))?;
    let inner = (member.value_type == ValueType::Object).then(|| path_of(member.text.raw, part)).flatten();
    let key = String::from_utf8_lossy(member.key.raw);
    Some(inner.map_or_else(|| key.to_string(), |inner| format!("{key}.{inner}")))
}

/// By its start. Log lines start with a bracket too, but go on with a time.
pub fn is_array_of_records(text: &[u8]) -> bool {
    let rest = text.trim_ascii_start().strip_prefix(b"[");
    rest.is_some_and(|rest| matches!(rest.trim_ascii(), [b'{' | b'"', ..] | [b']']))
}

/// The inside of a text that is one JSON string, as Kafka Connect writes a log line.
pub fn whole_string(text: &[u8]) -> Option<Text<'_>> {
    let (inside, end) = text.starts_with(b"\"").then(|| scan::string(text, 1).ok())??;
    (end == text.len()).then_some(inside)
}

struct Lister<'a> {
    key: Text<'a>,
    children: Children<'a>,
}

impl<'a> Handler<'a> for Lister<'a> {
    /// The depth.
    type Place = u8;

    fn member(&mut self, depth: u8, key: Text<'a>) -> u8 {
        if depth == 0 {
            self.key = key;
        }
        depth + 1
    }

    fn element(&mut self, depth: u8, _index: usize) -> u8 {
        depth + 1
    }

    fn value(&mut self, depth: u8, value_type: ValueType, text: Text<'a>) {
        if depth == 1 && self.children.len() <= MAX_ENTRIES {
            self.children.push(Child { key: self.key, value_type, text });
        }
    }
}
