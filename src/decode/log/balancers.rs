//! The logs of HAProxy, Envoy and AWS load balancers.
//!
//! HAProxy and AWS may write an absolute URL where the client asked for a path, so the host is split off.

use memchr::memchr;

use super::line::{Line, quoted_strings};
use crate::decode::fields::Fields;
use crate::decode::layout::Layout;
use crate::decode::role::{Priority, Role};
use crate::decode::site::{is_address, is_host, is_link, split_origin};
use crate::decode::text::{Text, is_digits, split_at_first, starts_like, words};

/// `CLIENT:PORT [TIME] FRONTEND BACKEND/SERVER TIMERS STATUS ... {CAPTURED|HEADERS} "REQUEST"`
pub fn read_haproxy<'a>(line: &Line<'a>, before: &'a [u8], after: &'a [u8], fields: &mut Fields<'a>) -> bool {
    let mut columns = words(after).skip(2);
    let is_timers = |word: &[u8]| word.iter().filter(|&&byte| byte == b'/').count() >= 4;
    if after.len() < 20 || !columns.next().is_some_and(is_timers) {
        return false;
    }
    fields.layout = Layout::Haproxy;
    fields.found(Role::Status, columns.next().unwrap_or_default());
    fields.found(Role::Size, columns.next().unwrap_or_default());
    fields.found(Role::Address, without_port(words(before).next_back().unwrap_or_default()));
    if let Some(open) = memchr(b'{', after) {
        // Captured headers have no names, so they are told apart by their looks.
        let mut headers = split_at_first(&after[open + 1..], b'}').0.split(|&byte| byte == b'|');
        let mut with_slash = headers.clone().filter(|text| text.contains(&b'/'));
        fields.found(Role::Host, headers.clone().find(|text| is_host(text)).unwrap_or_default());
        fields.found(Role::Referrer, with_slash.clone().find(|text| is_link(text)).unwrap_or_default());
        fields.found(Role::Forwarded, headers.find(|text| is_address(text)).unwrap_or_default());
        fields.found(Role::Agent, with_slash.find(|text| !is_link(text)).unwrap_or_default());
    }
    read_request(line, fields);
    true
}

/// `[TYPE] TIME BALANCER CLIENT:PORT TARGET 3*DURATION STATUS TARGET_STATUS 2*BYTES "REQUEST" "AGENT" ...`
pub fn read_aws<'a>(line: &Line<'a>, fields: &mut Fields<'a>) -> bool {
    let mut backwards = words(line.head).rev();
    let [size, status, client, time] = [0, 2, 4, 1].map(|skipped| backwards.nth(skipped).unwrap_or_default());
    if !starts_like(time, b"0000-00-00T") {
        return false;
    }
    fields.layout = Layout::AwsLb;
    fields.found(Role::Time, time);
    fields.found(Role::Status, status);
    fields.found(Role::Size, size);
    fields.found(Role::Address, without_port(client));
    let agent = quoted_strings(line.tail).next().unwrap_or_default();
    fields.offer(Role::Agent, Priority::POSITIONAL, Text::logged(agent));
    read_request(line, fields);
    true
}

/// `[TIME] "REQUEST" STATUS FLAGS [DETAILS...] 2*BYTES 2*DURATION "FORWARDED" "AGENT" "ID" "HOST" "UPSTREAM" ...`
///
/// Istio adds the details, some of which are quoted. This only reads what follows the status.
pub fn read_envoy<'a>(line: &Line<'a>, fields: &mut Fields<'a>) -> bool {
    let mut columns = words(line.tail).skip(1);
    let is_flags = |word: &[u8]| word.iter().all(|byte| matches!(byte, b'A'..=b'Z' | b',' | b'-'));
    let sent = columns.next().is_some_and(is_flags).then(|| columns.filter(|word| is_digits(word)).nth(1));
    let Some(Some(sent)) = sent else { return false };
    let mut strings = quoted_strings(&line.tail[sent.as_ptr().addr() - line.tail.as_ptr().addr()..]);
    let strings = std::array::from_fn(|_| strings.next());
    let [Some(forwarded), Some(agent), _, Some(host), Some(_)] = strings else { return false };
    fields.layout = Layout::Envoy;
    fields.found(Role::Size, sent);
    fields.found(Role::Forwarded, forwarded);
    fields.found(Role::Address, forwarded);
    fields.found(Role::Host, host);
    fields.offer(Role::Agent, Priority::POSITIONAL, Text::logged(agent));
    true
}

fn read_request<'a>(line: &Line<'a>, fields: &mut Fields<'a>) {
    let (origin, path) = split_origin(line.target);
    fields.found(Role::Method, line.method);
    fields.found(Role::Host, origin);
    fields.offer(Role::Url, Priority::POSITIONAL, Text::logged(if path.is_empty() { b"/" } else { path }));
}

/// These logs always add the port, and put no brackets around an IPv6 address.
fn without_port(client: &[u8]) -> &[u8] {
    &client[..client.iter().rposition(|&byte| byte == b':').unwrap_or(client.len())]
}
