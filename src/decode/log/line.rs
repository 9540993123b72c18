//! Cuts a log line at its request and at its time.

use super::request;
use crate::decode::block::{find, find_by, find_last};
use crate::decode::fault::Fault;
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
    pub fn at_quoted_request(line: &'a [u8]) -> Result<Option<Self>, Fault> {
        let mut rest = line;
        while let Some(quote) = find(rest, b'"') {
            let head = &line[..line.len() - rest.len() + quote];
            let (request, tail) = request::until_quote(&rest[quote + 1..]);
            if let Some((method, target)) = request::split(request) {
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
            let (method, rest) = line[start..].split_at(request::method_length(&line[start..])?);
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

/// What is before the time, the time, and what is after it.
pub type AroundTime<'a> = (&'a [u8], &'a [u8], &'a [u8]);

/// The last time in brackets. Any before it is a shipper's.
#[inline]
pub fn bracketed_time(head: &[u8]) -> Option<AroundTime<'_>> {
    let mut end = head.len();
    while let Some(close) = find_last(&head[..end], b']') {
        let open = find_last(&head[..close], b'[')?;
        let inside = &head[open + 1..close];
        if starts_like(inside, b"00/aaa/") || has_clock(inside) || starts_like(inside, b"0000000000") {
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

fn has_clock(text: &[u8]) -> bool {
    text.len() <= 64 && text.windows(8).any(|window| starts_like(window, b"00:00:00"))
}
