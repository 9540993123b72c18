//! The common and combined logs, and their many variants.
//!
//! A line is understood from its request outwards, so that extra fields at either end, which most sites add,
//! do no harm. The middle must be whole: a time, the request, and then the status. A line that only mentions
//! a request, or has its status elsewhere, is refused.

use memchr::memmem;

use super::balancers;
use super::line::{Line, bare_time, bracketed_time, quoted_strings};
use crate::decode::fault::{Fault, Result};
use crate::decode::fields::Fields;
use crate::decode::form::{self, is_standard_method};
use crate::decode::layout::Layout;
use crate::decode::role::{Priority, Role};
use crate::decode::site::{is_absolute, is_address, is_host, is_private};
use crate::decode::text::{Text, is_digits, starts_like, unquote, words};

/// S3 has five words between the time and the request. Many more are a sentence.
const MAX_WORDS_BEFORE_REQUEST: usize = 6;

/// Whether the line is an access log's with a quoted request. Only with `details` does it look for more than
/// the time and the URL.
pub fn read_quoted<'a>(line: &'a [u8], details: bool, fields: &mut Fields<'a>) -> Result<bool> {
    let Some(line) = Line::at_quoted_request(line)? else { return Ok(false) };
    let bracketed = bracketed_time(line.head);
    if bracketed.is_none() && balancers::read_aws(&line, fields) {
        return Ok(true);
    }
    let Some((before, time, after)) = bracketed.or_else(|| bare_time(line.head)) else { return Ok(false) };
    if balancers::read_haproxy(&line, before, after, fields) {
        fields.found(Role::Time, time);
        return Ok(true);
    }
    let has_status =
        (after == b" " && starts_like(line.tail, b" 000 0")) || status_follows(&line, before, after);
    let is_whole = match bracketed {
        Some(_) => has_status || has_no_status(&line, before, after),
        None => has_status && !is_sentence(after),
    };
    if !is_whole || (!line.target.starts_with(b"/") && line.target.contains(&b' ')) {
        return Ok(false);
    }
    fields.layout = Layout::AccessLog;
    fields.found(Role::Time, time);
    fields.offer(Role::Url, Priority::POSITIONAL, Text::logged(line.target));
    if details {
        fields.found(Role::Method, line.method);
        fields.offer(Role::Request, Priority::POSITIONAL, Text::logged(line.request));
        if has_status {
            read_response(line.tail, fields);
        }
        let may_be_envoy = starts_like(time, b"0000-") && words(before).count() < 2;
        if !(may_be_envoy && balancers::read_envoy(&line, fields)) {
            read_headers(line.tail, fields);
            read_client(before, after, fields);
        }
    }
    Ok(true)
}

/// Whether the line is like `192.0.2.1 - - 17/05/2015:10:25:49 +0000 GET /path`.
pub fn read_plain<'a>(line: &'a [u8], details: bool, fields: &mut Fields<'a>) -> bool {
    let Some(line) = Line::at_bare_request(line) else { return false };
    let around = bracketed_time(line.head).or_else(|| bare_time(line.head));
    let Some((before, time, after)) = around else { return false };
    let tail = line.tail.trim_ascii_start();
    let response =
        &tail[words(tail).next().filter(|word| word.starts_with(b"HTTP/")).map_or(0, <[u8]>::len)..];
    // With nothing to mark the request, every other word must be one that an access log has.
    let mut columns = words(response);
    let is_whole = words(after).map(unquote).all(is_party)
        && columns.next().is_none_or(is_status)
        && columns.take_while(|word| !word.starts_with(b"\"")).all(is_amount);
    if is_whole {
        fields.layout = Layout::Plain;
        fields.found(Role::Time, time);
        fields.found(Role::Url, line.target);
    }
    if is_whole && details {
        fields.found(Role::Method, line.method);
        fields.found(Role::Request, line.request);
        read_response(response, fields);
        read_headers(response, fields);
        read_client(before, after, fields);
    }
    is_whole
}

/// nginx and Apache write the level in brackets after the time.
pub fn is_error_line(line: &[u8]) -> bool {
    let is_apache = starts_like(line, b"[aaa aaa ") && memmem::find(line, b"] [").is_some();
    is_apache || starts_like(line, b"0000/00/00 00:00:00 [aaaa")
}

/// Says what a line is that no parser took.
#[cold]
pub fn diagnose(line: &[u8]) -> Fault {
    if is_error_line(line) {
        return Fault::ErrorLogLine;
    }
    let has_request = !line.contains(&b'\t') && words(line).map(unquote).any(is_standard_method);
    if has_request { Fault::UnknownLayout } else { Fault::UnknownFormat }
}

fn is_status(word: &[u8]) -> bool {
    let word = unquote(word);
    word.len() <= 3 && form::status(word).is_some()
}

/// A size or a duration, or a dash for none.
fn is_amount(word: &[u8]) -> bool {
    let number = word.strip_suffix(b"ms").unwrap_or(word);
    word == b"-" || number.splitn(2, |&byte| byte == b'.').all(is_digits)
}

fn is_party(word: &[u8]) -> bool {
    word == b"-" || is_address(word) || is_host(word)
}

/// Whether an application says something about a request, such as one that it sent itself. A level and a
/// logger's name are not enough for that.
fn is_sentence(text: &[u8]) -> bool {
    let others = words(text).map(unquote).filter(|word| !is_party(word) && !is_amount(word));
    others.clone().count() > 2 || others.clone().any(is_absolute)
}

fn holds_status(text: &[u8]) -> bool {
    words(text).any(|word| unquote(word).len() == 3 && is_status(word))
}

/// A size of three digits looks like a status, so no other number may claim to be that.
fn status_follows(line: &Line<'_>, before: &[u8], after: &[u8]) -> bool {
    let mut columns = words(line.tail);
    matches!(line.tail, [b' ' | b'\t', ..])
        && columns.next().is_some_and(is_status)
        && (columns.next().is_some_and(|size| is_amount(size) || is_digits(unquote(size)))
            || !(holds_status(before) || is_tls(after)))
        && !holds_status(after)
        && words(after).count() <= MAX_WORDS_BEFORE_REQUEST
}

/// Whether the line is whole up to its request, in a layout that leaves out the status.
fn has_no_status(line: &Line<'_>, before: &[u8], after: &[u8]) -> bool {
    let is_common = after == b" " && words(before).count() >= 3 && !holds_status(before);
    (is_common || (is_tls(after) && words(after).count() == 3))
        && matches!(line.tail, [] | [b' ', ..])
        && !line.target.contains(&b' ')
}

/// Apache's `ssl_request_log` has `CLIENT PROTOCOL CIPHER` after the time, and only a size after the request.
fn is_tls(after: &[u8]) -> bool {
    words(after).any(|word| word.starts_with(b"TLSv"))
}

fn read_response<'a>(tail: &'a [u8], fields: &mut Fields<'a>) {
    let mut columns = words(tail).map(unquote);
    fields.found(Role::Status, columns.next().unwrap_or_default());
    fields.found(Role::Size, columns.next().filter(|word| is_digits(word)).unwrap_or_default());
}

/// The combined format has `"REFERRER" "AGENT"`. Its variants put a host or a list of addresses among them.
/// So a bare host is the referrer only in that very place.
fn read_headers<'a>(tail: &'a [u8], fields: &mut Fields<'a>) {
    let is_other = |text| text == b"-" || is_absolute(text) || is_host(text) || is_address(text);
    let strings = quoted_strings(tail).filter(|text| !is_digits(text));
    for (index, text) in strings.take(4).enumerate() {
        let role = if is_address(text) {
            // With a port, a private address is the server that the request was passed on to.
            if text.contains(&b'.') && text.contains(&b':') && !text.contains(&b',') && is_private(text) {
                continue;
            }
            Role::Forwarded
        } else if fields.has(Role::Agent) || index == 3 {
            continue;
        } else if text.starts_with(b"Mozilla/") || (index == 1 && !is_other(text)) {
            if index > 1 && fields.get(Role::Referrer).is_some_and(|referrer| is_host(referrer.raw)) {
                fields.take(Role::Referrer);
            }
            Role::Agent
        } else if is_absolute(text) || index == 0 {
            Role::Referrer
        } else {
            continue;
        };
        if !fields.has(role) || role == Role::Referrer {
            fields.offer(role, Priority::POSITIONAL, Text::logged(text));
        }
    }
}

/// Reads `[VHOST] CLIENT[, PROXY...] IDENT USER` before the time. The host may instead follow the time.
fn read_client<'a>(before: &'a [u8], after: &'a [u8], fields: &mut Fields<'a>) {
    // The usual line has a client and two dashes.
    if let Some(client) = before.strip_suffix(b" - - ").filter(|it| after.len() <= 1 && !it.contains(&b' ')) {
        return fields.found(Role::Address, unquote(client));
    }
    let unquoted = |text| words(text).map(unquote);
    let backwards = unquoted(before).rev();
    // Without an address the client is a host name, which the ident field's dash follows.
    let by_ident = || backwards.clone().skip(1).position(|word| word == b"-").map_or(2, |ident| ident + 2);
    let mut skipped = backwards.clone().position(is_address).unwrap_or_else(by_ident);
    if skipped >= 2 {
        fields.found(Role::User, backwards.clone().next().unwrap_or_default());
    }
    skipped += backwards.clone().skip(skipped + 1).take_while(|word| word.ends_with(b",")).count();
    let mut from_client = backwards.clone().skip(skipped);
    let client = from_client.next();
    // After a syslog time, the name before the client is the machine's that logged.
    let first =
        from_client.next().filter(|_| !from_client.next().is_some_and(|word| starts_like(word, b"00:00:00")));
    // lighttpd has the host in the ident's place. Past three words, S3 has an operation and a file name.
    let ident = backwards.clone().nth(1).filter(|_| skipped == 2 && client.is_some_and(is_address));
    let host = first.into_iter().chain(ident).chain(unquoted(after).take(3)).find(|word| is_host(word));
    let client = client.or_else(|| unquoted(after).find(|word| is_address(word)));
    fields.found(Role::Address, client.unwrap_or_default());
    fields.found(Role::Host, host.unwrap_or_default());
}
