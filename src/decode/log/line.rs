//! Cuts a log line at its request, its quoted strings and its time.

use crate::decode::block::{find, find_by, find_last};
use crate::decode::fault::{Fault, Result};
use crate::decode::form::is_standard_method;
use crate::decode::site::is_absolute;
use crate::decode::text::starts_like;

pub struct Line<'a> {
    pub head: &'a [u8],
    /// From the method to the protocol.
    pub request: &'a [u8],
    pub method: &'a [u8],
    pub target: &'a [u8],
    pub tail: &'a [u8],
}

impl<'a> Line<'a> {
    #[inline]
    pub fn at_quoted_request(line: &'a [u8]) -> Result<Option<Self>> {
        let mut rest = line;
        while let Some(quote) = find(rest, b'"') {
            let head = &line[..line.len() - rest.len() + quote];
            let (request, tail) = until_quote(&rest[quote + 1..]);
            if let Some((method, target)) = split_request(request) {
                return Ok(Some(Self { head, request, method, target, tail }));
            }
            // This is the request's place. What follows is up to the client, and must not pass for one.
            if (head.ends_with(b"] ") && starts_like(tail, b" 000")) || request == b"<BADREQ>" {
                return Err(Fault::NoRequest);
            }
            rest = tail;
        }
        Ok(None)
    }

    /// The protocol, if any, starts the tail.
    pub fn at_bare_request(line: &'a [u8]) -> Option<Self> {
        let request_at = |start: usize| {
            let (method, rest) = line[start..].split_at(method_length(&line[start..])?);
            let rest = rest.trim_ascii_start();
            let (target, tail) = rest.split_at(find(rest, b' ').unwrap_or(rest.len()));
            let fits = matches!(target, [b'/', ..] | b"*") || is_absolute(target);
            let (head, request) = line[..line.len() - tail.len()].split_at(start);
            (fits && is_standard_method(method)).then_some(Self { head, request, method, target, tail })
        };
        let next_capital = |from| find_by(line, from, |block| block.within(b'A', b'Z'));
        let capitals = std::iter::successors(next_capital(1), |at| next_capital(at + 1));
        capitals.filter(|at| line[at - 1] == b' ').find_map(request_at)
    }
}

/// The method and target of `GET /path HTTP/1.1`. The protocol is optional, and the target may hold spaces.
pub fn split_request(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let (method, rest) = line.split_at(method_length(line)?);
    let rest = rest.trim_ascii();
    let tail = rest.len().saturating_sub(" HTTP/1.1".len());
    let target = match rest[tail..].iter().rposition(|&byte| byte == b' ') {
        Some(space) if rest[tail + space..].starts_with(b" HTTP/") => rest[..tail + space].trim_ascii_end(),
        _ => rest,
    };
    (!target.is_empty() && !target.starts_with(b"HTTP/")).then_some((method, target))
}

/// The length of a leading word in capitals that a space follows.
fn method_length(line: &[u8]) -> Option<usize> {
    let length = line.iter().position(|byte| !matches!(byte, b'A'..=b'Z' | b'-' | b'_'))?;
    (length >= 3 && line[length] == b' ').then_some(length)
}

/// Splits at the closing quote. A line that was cut short has none.
#[inline]
pub fn until_quote(text: &[u8]) -> (&[u8], &[u8]) {
    let mut from = 0;
    while let Some(quote) = find(&text[from..], b'"').map(|found| from + found) {
        if !is_escaped(text, quote) {
            return (&text[..quote], &text[quote + 1..]);
        }
        from = quote + 1;
    }
    (text, &[])
}

pub fn is_escaped(text: &[u8], at: usize) -> bool {
    text[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
}

pub fn quoted_strings(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (string, rest) = until_quote(&text[find(text, b'"')? + 1..]);
        text = rest;
        Some(string)
    })
}

/// What is before the time, the time, and what is after it.
pub type AroundTime<'a> = (&'a [u8], &'a [u8], &'a [u8]);

/// The last time in brackets. Any before it is a shipper's.
#[inline]
pub fn bracketed_time(head: &[u8]) -> Option<AroundTime<'_>> {
    let mut end = head.len();
    while let Some(close) = find_last(&head[..end], b']') {
        let open = find_last(&head[..close], b'[')?;
        let inside = &head[open + 1..close];
        let has_clock = || inside.len() <= 64 && inside.windows(8).any(|it| starts_like(it, b"00:00:00"));
        if starts_like(inside, b"00/aaa/") || has_clock() || starts_like(inside, b"0000000000") {
            return Some((&head[..open], inside, &head[close + 1..]));
        }
        end = open;
    }
    None
}

/// A time of one to three words that ends the head or starts it.
pub fn bare_time(head: &[u8]) -> Option<AroundTime<'_>> {
    let head = head.trim_ascii_end();
    let is_zone = |word: &[u8]| matches!(word, [b'+' | b'-', b'0'..=b'9', ..] | b"UTC" | b"GMT");
    let is_date = |word: &[u8]| starts_like(word, b"0000-00-00") || starts_like(word, b"0000/00/00");
    let is_day_first = |word: &[u8]| starts_like(word, b"00/00/0000") || starts_like(word, b"00/aaa/0000");
    let word_start = |end: usize| find_last(&head[..end], b' ').map_or(0, |at| at + 1);

    let mut start = word_start(head.len());
    if start > 0 && is_zone(&head[start..]) {
        start = word_start(start - 1);
    }
    if start > 0 && starts_like(&head[start..], b"00:00:00") {
        start = word_start(start - 1);
    }
    if is_day_first(&head[start..]) || is_date(&head[start..]) {
        return Some((&head[..start], &head[start..], &[]));
    }

    let mut parts = head.split(|&byte| byte == b' ');
    let mut end = parts.next().filter(|word| is_date(word) || is_day_first(word))?.len();
    for word in parts.take_while(|word| starts_like(word, b"00:00:00") || is_zone(word)) {
        end += 1 + word.len();
    }
    Some((&[], &head[..end], &head[end..]))
}
