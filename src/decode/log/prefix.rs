//! What syslog and container runtimes put before a line.

use crate::decode::text::{split_at_first, starts_like};

/// The line without its prefixes. A relay may have added a second.
#[inline]
pub fn strip(mut line: &[u8]) -> &[u8] {
    while let Some(rest) = strip_one(line) {
        line = rest;
    }
    line
}

fn strip_one(line: &[u8]) -> Option<&[u8]> {
    let after_priority = line.strip_prefix(b"<").and_then(|rest| {
        rest[rest.iter().take_while(|byte| byte.is_ascii_digit()).count()..].strip_prefix(b">")
    });
    if let Some(header) = after_priority.and_then(|rest| rest.strip_prefix(b"1 ")) {
        return rfc5424_message(header);
    }
    let line = after_priority.unwrap_or(line);
    let after_time = if starts_like(line, b"aaa ") && starts_like(line.get(5..)?, b"0 00:00:00") {
        next_word(&line[7..]).1
    } else if starts_like(line, b"0000-00-00T") {
        next_word(line).1
    } else {
        return after_priority;
    };
    // `[HOST] TAG:` for syslog, and `stdout F` for a whole line of a Kubernetes container.
    let (first, after_first) = next_word(after_time);
    let (second, after_second) = next_word(after_first);
    match (first, second) {
        ([.., b':'], _) => Some(after_first),
        (_, [.., b':']) | (b"stdout" | b"stderr", b"F") => Some(after_second),
        _ => None,
    }
}

/// After `TIME HOST APP PROCESS ID` comes a dash or structured data in brackets. Heroku writes neither.
fn rfc5424_message(header: &[u8]) -> Option<&[u8]> {
    let data = (0..5).fold(header, |rest, _| next_word(rest).1);
    let message = match data.strip_prefix(b"- ") {
        Some(message) => message,
        None if !data.starts_with(b"[") => data,
        None => {
            let ends = |three: &[u8]| three[0] != b'\\' && three[1..] == *b"] ";
            &data[data.windows(3).position(ends)? + 3..]
        }
    };
    Some(message.strip_prefix("\u{feff}".as_bytes()).unwrap_or(message).trim_ascii_start())
}

fn next_word(text: &[u8]) -> (&[u8], &[u8]) {
    let (word, rest) = split_at_first(text, b' ');
    (word, rest.trim_ascii_start())
}

/// The time with which a prefix starts, for a record that has none of its own.
pub fn time(prefix: &[u8]) -> Option<&[u8]> {
    let prefix = match prefix {
        [b'<', ..] => next_word(prefix).1,
        // Fluent Bit writes `TAG: [TIME, RECORD]`.
        [.., b',', b' '] | [.., b','] | [b'[', ..] => split_at_first(prefix, b'[').1,
        _ => prefix,
    };
    let date = if starts_like(prefix.get(10..)?, b" 00:00:00") { 11 } else { 0 };
    let length = prefix[date..].iter().position(|byte| matches!(byte, b' ' | b'\t' | b',' | b']'))?;
    (starts_like(prefix, b"0000") && date + length >= 10).then(|| &prefix[..date + length])
}
