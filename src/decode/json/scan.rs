//! Validates JSON in one pass and points at its values, copying nothing.
//!
//! It accepts what `serde_json` accepts when that skips a value. So text need not be UTF-8 here.

use crate::decode::block::find_by;
use crate::decode::escape::{Escape, code_unit};
use crate::decode::fault::{Fault, MAX_JSON_DEPTH, Result};
use crate::decode::text::Text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueType {
    String,
    Number,
    Boolean,
    Null,
    Array,
    Object,
}

pub trait Handler<'a> {
    /// Where in the document a value is.
    type Place: Copy;

    fn member(&mut self, object: Self::Place, key: Text<'a>) -> Self::Place;
    fn element(&mut self, array: Self::Place, index: usize) -> Self::Place;
    /// A string comes without its quotes, and an array or object after its contents.
    fn value(&mut self, place: Self::Place, value_type: ValueType, text: Text<'a>);

    /// Scans one value, which only white space may follow.
    fn scan(&mut self, json: &'a [u8], place: Self::Place) -> Result<()> {
        let end = self.scan_value(json, 0, place, 0)?;
        if token(json, end).is_ok() { Err(Fault::InvalidJson) } else { Ok(()) }
    }

    // Each function from here on returns the position after what it read. Those for strings, objects and arrays
    // start after the opening character.

    fn members(&mut self, json: &'a [u8], mut at: usize, place: Self::Place, depth: usize) -> Result<usize> {
        if let (b'}', end) = token(json, at)? {
            return Ok(end + 1);
        }
        loop {
            let (b'"', quote) = token(json, at)? else { return Err(Fault::InvalidJson) };
            let (key, after_key) = string(json, quote + 1)?;
            let (b':', colon) = token(json, after_key)? else { return Err(Fault::InvalidJson) };
            let member = self.member(place, key);
            match token(json, self.scan_value(json, colon + 1, member, depth)?)? {
                (b',', comma) => at = comma + 1,
                (b'}', end) => return Ok(end + 1),
                _ => return Err(Fault::InvalidJson),
            }
        }
    }

    fn items(&mut self, json: &'a [u8], mut at: usize, place: Self::Place, depth: usize) -> Result<usize> {
        if let (b']', end) = token(json, at)? {
            return Ok(end + 1);
        }
        let mut index = 0;
        loop {
            let element = self.element(place, index);
            match token(json, self.scan_value(json, at, element, depth)?)? {
                (b',', comma) => at = comma + 1,
                (b']', end) => return Ok(end + 1),
                _ => return Err(Fault::InvalidJson),
            }
            index += 1;
        }
    }

    /// `depth` counts the objects and arrays around it.
    #[inline(always)]
    fn scan_value(&mut self, json: &'a [u8], at: usize, place: Self::Place, depth: usize) -> Result<usize> {
        let (first, start) = token(json, at)?;
        if first == b'"' {
            let (text, end) = string(json, start + 1)?;
            self.value(place, ValueType::String, text);
            return Ok(end);
        }
        let literal = |word: &[u8]| json[start..].starts_with(word).then_some(start + word.len());
        let (value_type, end) = match first {
            b'-' | b'0'..=b'9' => (ValueType::Number, number(json, start)),
            b'{' | b'[' if depth == MAX_JSON_DEPTH => return Err(Fault::DeepJson),
            b'{' => (ValueType::Object, Some(self.members(json, start + 1, place, depth + 1)?)),
            b'[' => (ValueType::Array, Some(self.items(json, start + 1, place, depth + 1)?)),
            b't' => (ValueType::Boolean, literal(b"true")),
            b'f' => (ValueType::Boolean, literal(b"false")),
            _ => (ValueType::Null, literal(b"null")),
        };
        let end = end.ok_or(Fault::InvalidJson)?;
        self.value(place, value_type, Text::plain(&json[start..end]));
        Ok(end)
    }
}

/// The next byte that is not white space, and where it is.
#[inline(always)]
fn token(json: &[u8], mut at: usize) -> Result<(u8, usize)> {
    loop {
        match json.get(at) {
            Some(&byte) if byte > b' ' => return Ok((byte, at)),
            Some(b' ' | b'\t' | b'\n' | b'\r') => at += 1,
            Some(&byte) => return Ok((byte, at)),
            None => return Err(Fault::InvalidJson),
        }
    }
}

#[inline(always)]
pub fn string(json: &[u8], start: usize) -> Result<(Text<'_>, usize)> {
    let special = next_special(json, start).ok_or(Fault::InvalidJson)?;
    if json[special] == b'"' {
        return Ok((Text::plain(&json[start..special]), special + 1));
    }
    let end = escaped_string_end(json, special).ok_or(Fault::InvalidJson)?;
    Ok((Text { raw: &json[start..end], escape: Escape::Json }, end + 1))
}

fn escaped_string_end(json: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += match json[at..] {
            [b'"', ..] => return Some(at),
            [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
            _ => code_unit(&json[at..]).map(|_| 6)?,
        };
        at = next_special(json, at)?;
    }
}

/// The next quote, backslash or control character.
#[inline(always)]
fn next_special(json: &[u8], at: usize) -> Option<usize> {
    find_by(json, at, |block| block.equal_to(b'"') | block.equal_to(b'\\') | block.within(0, 0x1f))
}

#[inline(always)]
pub fn number(json: &[u8], start: usize) -> Option<usize> {
    match digits(json, start) {
        Some(end) if json[start] != b'0' && matches!(json.get(end), Some(b',' | b'}')) => Some(end),
        _ => any_number(json, start),
    }
}

fn any_number(json: &[u8], mut at: usize) -> Option<usize> {
    at += usize::from(*json.get(at)? == b'-');
    at = if json.get(at) == Some(&b'0') { at + 1 } else { digits(json, at)? };
    if json.get(at) == Some(&b'.') {
        at = digits(json, at + 1)?;
    }
    if let Some(b'e' | b'E') = json.get(at) {
        at = digits(json, at + 1 + usize::from(matches!(json.get(at + 1), Some(b'+' | b'-'))))?;
    }
    Some(at)
}

/// At least one digit.
#[inline(always)]
fn digits(json: &[u8], start: usize) -> Option<usize> {
    let end = find_by(json, start, |block| !block.within(b'0', b'9')).unwrap_or(json.len());
    (end > start).then_some(end)
}
