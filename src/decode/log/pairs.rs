//! Lines of named values: logfmt's `key=value key="a value"`, and LTSV's `key:value` between tabs.

use memchr::{memchr, memmem};

use super::line::until_quote;
use crate::decode::escape::Escape;
use crate::decode::fields::Fields;
use crate::decode::layout::Layout;
use crate::decode::mapping::Mapping;
use crate::decode::text::{Text, split_at_first, starts_like};

/// Whether the whole line is two or more pairs. If not, `fields` stays empty.
pub fn read_pairs<'a>(mut line: &'a [u8], mapping: &Mapping, fields: &mut Fields<'a>) -> bool {
    // Most access logs start with a digit.
    let has_key = line.first().is_some_and(|byte| !byte.is_ascii_digit());
    let (layout, mark) = match line.get(if has_key { key_length(line) } else { 0 }) {
        Some(b'=') => (Layout::Logfmt, b'='),
        Some(b':') if memchr(b'\t', line).is_some() => (Layout::Ltsv, b':'),
        _ => return false,
    };
    let mut pairs = 0;
    while let (key @ [_, ..], [first, rest @ ..]) = line.split_at(key_length(line))
        && *first == mark
    {
        let (value, after) = if layout == Layout::Logfmt {
            logfmt_value(rest)
        } else {
            let (value, after) = split_at_first(rest, b'\t');
            (Text::logged(value), after)
        };
        mapping.offer(mapping.flat(key), value, fields);
        (line, pairs) = (after.trim_ascii_start(), pairs + 1);
    }
    if !line.is_empty() || pairs < 2 {
        fields.clear();
        return false;
    }
    fields.layout = layout;
    true
}

fn key_length(text: &[u8]) -> usize {
    let is_of_key = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-.@#/".contains(byte) || !byte.is_ascii();
    text.iter().take_while(is_of_key).count()
}

/// The value with which `text` starts, and the rest.
fn logfmt_value(text: &[u8]) -> (Text<'_>, &[u8]) {
    if let Some(inside) = text.strip_prefix(b"\"") {
        let (raw, after) = until_quote(inside);
        // Loggers escape as JSON does, and web servers as in their access logs.
        let escape = match memchr(b'\\', raw) {
            None => Escape::None,
            Some(_) if memmem::find(raw, br"\x").is_some() => Escape::Log,
            Some(_) => Escape::Json,
        };
        return (Text { raw, escape }, after.strip_prefix(b",").unwrap_or(after));
    }
    // nginx's `$time_local` holds a space.
    let time = text.strip_prefix(b"[").unwrap_or(text);
    let from = if starts_like(time, b"00/aaa/0000:00:00:00 ") { "05/Mar/2024:10:00:01 +".len() } else { 0 };
    let end = (from..text.len()).find(|&at| matches!(text[at], b' ' | b'\t')).unwrap_or(text.len());
    (Text::plain(&text[..end]), &text[end..])
}
