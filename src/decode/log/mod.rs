//! Access logs. A line is understood from its request outwards, so that extra fields at either end, which
//! most sites add, do no harm.

mod balancers;
pub mod prefix;
pub mod request;
mod template;

use memchr::{memchr, memrchr};
pub use template::{BoundTemplate, Template};

use super::fault::Fault;
use super::fields::{Fields, Rank, Role};
use super::settings::Layout;
use super::site::{is_address, is_host, split_origin};
use super::text::{Text, starts_like, words};

/// A line, cut at its quoted request.
struct Line<'a> {
    head: &'a [u8],
    method: &'a [u8],
    target: &'a [u8],
    tail: &'a [u8],
}

/// Reads a line with a quoted request. Only with `details` does it look for more than the time and the URL.
pub fn read_quoted<'a>(line: &'a [u8], details: bool, fields: &mut Fields<'a>) -> Result<(), Fault> {
    let line = find_request(line)?;
    let (before, time, after) = match bracketed_time(line.head) {
        Some(parts) => parts,
        None if balancers::read_aws(&line, fields) => return Ok(()),
        None => bare_time(line.head).ok_or(Fault::UnknownFormat)?,
    };
    fields.found(Role::Time, time);
    if balancers::read_haproxy(&line, before, after, fields) {
        return Ok(());
    }
    fields.layout = Layout::AccessLog;
    fields.offer(Role::Url, Rank::POSITIONAL, Text::logged(line.target));
    if details {
        fields.found(Role::Method, line.method);
        // In Apache's ssl_request_log the number after the request is a size.
        if !words(after).any(|word| word.starts_with(b"TLSv")) || words(line.tail).count() > 1 {
            fields.found(Role::Status, words(line.tail).next().unwrap_or_default());
        }
        read_headers(line.tail, fields);
        read_client(before, after, fields);
    }
    Ok(())
}

/// Reads a line like `192.0.2.1 - - 17/05/2015:10:25:49 +0000 GET /path`.
pub fn read_plain<'a>(line: &'a [u8], details: bool, fields: &mut Fields<'a>) -> Result<(), Fault> {
    let request_at = |start: usize| {
        let (method, rest) = line[start..].split_at(request::method_length(&line[start..])?);
        let rest = rest.trim_ascii_start();
        let (target, tail) = rest.split_at(memchr(b' ', rest).unwrap_or(rest.len()));
        let fits = matches!(target, [b'/', ..] | b"*") || target.starts_with(b"http");
        (fits && is_standard_method(method)).then(|| Line { head: &line[..start], method, target, tail })
    };
    let line = (1..line.len())
        .filter(|&at| line[at].is_ascii_uppercase() && line[at - 1] == b' ')
        .find_map(request_at)
        .ok_or(Fault::UnknownFormat)?;
    let (before, time, after) =
        bracketed_time(line.head).or_else(|| bare_time(line.head)).ok_or(Fault::UnknownFormat)?;
    fields.layout = Layout::Plain;
    fields.found(Role::Time, time);
    fields.found(Role::Url, line.target);
    if details {
        fields.found(Role::Method, line.method);
        let status = words(line.tail).find(|word| !word.starts_with(b"HTTP/"));
        fields.found(Role::Status, status.unwrap_or_default());
        read_client(before, after, fields);
    }
    Ok(())
}

fn is_standard_method(method: &[u8]) -> bool {
    matches!(
        method,
        b"GET" | b"POST" | b"HEAD" | b"PUT" | b"DELETE" | b"OPTIONS" | b"PATCH" | b"TRACE" | b"PROPFIND"
    )
}

#[inline]
fn find_request(line: &[u8]) -> Result<Line<'_>, Fault> {
    let mut rest = line;
    while let Some(quote) = memchr(b'"', rest) {
        let head = &line[..line.len() - rest.len() + quote];
        let (string, tail) = request::until_quote(&rest[quote + 1..]);
        if let Some((method, target)) = request::split(string) {
            return Ok(Line { head, method, target, tail });
        }
        // This is the request's place. What follows is up to the client, and must not pass for one.
        if (head.ends_with(b"] ") && starts_like(tail, b" 000")) || string == b"<BADREQ>" {
            return Err(Fault::NoRequest);
        }
        rest = tail;
    }
    Err(Fault::UnknownFormat)
}

/// What is before the time, the time, and what is after it.
type AroundTime<'a> = (&'a [u8], &'a [u8], &'a [u8]);

/// The last time in brackets. Any before it is a shipper's.
#[inline]
fn bracketed_time(head: &[u8]) -> Option<AroundTime<'_>> {
    let mut end = head.len();
    while let Some(close) = memrchr(b']', &head[..end]) {
        let open = memrchr(b'[', &head[..close])?;
        let inside = &head[open + 1..close];
        if starts_like(inside, b"00/aaa/") || has_clock(inside) || starts_like(inside, b"0000000000") {
            return Some((&head[..open], inside, &head[close + 1..]));
        }
        end = open;
    }
    None
}

/// A time of one to three words that ends the head or starts it.
fn bare_time(head: &[u8]) -> Option<AroundTime<'_>> {
    let head = head.trim_ascii_end();
    let is_zone = |word: &[u8]| matches!(word, [b'+' | b'-', b'0'..=b'9', ..] | b"UTC" | b"GMT");
    let is_date = |word: &[u8]| starts_like(word, b"0000-00-00") || starts_like(word, b"0000/00/00");
    let is_day_first = |word: &[u8]| starts_like(word, b"00/00/0000") || starts_like(word, b"00/aaa/0000");
    let word_start = |end: usize| head[..end].iter().rposition(|&byte| byte == b' ').map_or(0, |at| at + 1);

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
    Some((&head[end..], &head[..end], &[]))
}

fn has_clock(text: &[u8]) -> bool {
    text.len() <= 64 && text.windows(8).any(|window| starts_like(window, b"00:00:00"))
}

/// The combined format has `"REFERRER" "AGENT"`. Its variants put a host or a list of addresses among them.
fn read_headers<'a>(tail: &'a [u8], fields: &mut Fields<'a>) {
    let is_other =
        |text| text == b"-" || !split_origin(text).0.is_empty() || is_host(text) || is_address(text);
    for (index, text) in request::quoted_strings(tail).take(3).enumerate() {
        if text.starts_with(b"Mozilla/") || (index == 1 && !is_other(text)) {
            return fields.offer(Role::Agent, Rank::POSITIONAL, Text::logged(text));
        } else if index == 0 {
            fields.offer(Role::Referrer, Rank::POSITIONAL, Text::logged(text));
        }
    }
}

/// Reads `[VHOST] CLIENT[, PROXY...] IDENT USER` before the time. The host may instead follow the time.
fn read_client<'a>(before: &'a [u8], after: &'a [u8], fields: &mut Fields<'a>) {
    let unquoted = |text| words(text).map(unquote);
    let backwards = unquoted(before).rev();
    // Without an address the client is a host name, which the ident field's dash follows.
    let mut skipped = backwards.clone().position(is_address).unwrap_or_else(|| {
        backwards.clone().skip(1).position(|word| word == b"-").map_or(2, |ident| ident + 2)
    });
    if skipped >= 2 {
        fields.found(Role::User, backwards.clone().next().unwrap_or_default());
    }
    skipped += backwards.clone().skip(skipped + 1).take_while(|word| word.ends_with(b",")).count();
    let mut from_client = backwards.skip(skipped);
    fields.found(Role::Address, from_client.next().or_else(|| unquoted(after).next()).unwrap_or_default());
    let host = from_client.next().into_iter().chain(unquoted(after)).find(|word| is_host(word));
    fields.found(Role::Host, host.unwrap_or_default());
}

fn unquote(word: &[u8]) -> &[u8] {
    let word = word.strip_prefix(b"\"").unwrap_or(word);
    word.strip_suffix(b"\"").unwrap_or(word)
}
