//! The logs of HAProxy and of AWS load balancers.
//!
//! Both may write an absolute URL where the client asked for a path, so the host is split off.

use memchr::memchr;

use super::{Line, request};
use crate::decode::fields::{Fields, Rank, Role};
use crate::decode::settings::Layout;
use crate::decode::site::{is_host, split_origin};
use crate::decode::text::{Text, split_at_first, starts_like, words};

/// `CLIENT:PORT [TIME] FRONTEND BACKEND/SERVER TIMERS STATUS ... {CAPTURED|HEADERS} "REQUEST"`
#[inline]
pub fn read_haproxy<'a>(line: &Line<'a>, before: &'a [u8], after: &'a [u8], fields: &mut Fields<'a>) -> bool {
    let mut columns = words(after).skip(2);
    let is_timers = |word: &[u8]| word.iter().filter(|&&byte| byte == b'/').count() >= 4;
    if after.len() < 20 || !columns.next().is_some_and(is_timers) {
        return false;
    }
    fields.layout = Layout::Haproxy;
    fields.found(Role::Status, columns.next().unwrap_or_default());
    fields.found(Role::Address, without_port(words(before).next_back().unwrap_or_default()));
    if let Some(open) = memchr(b'{', after) {
        // Captured headers have no names, so they are told apart by their looks.
        let mut headers = split_at_first(&after[open + 1..], b'}').0.split(|&byte| byte == b'|');
        let is_agent = |text: &&[u8]| text.contains(&b'/') && split_origin(text).0.is_empty();
        fields.found(Role::Host, headers.clone().find(|text| is_host(text)).unwrap_or_default());
        fields.found(Role::Agent, headers.find(is_agent).unwrap_or_default());
    }
    read_request(line, fields);
    true
}

/// `[TYPE] TIME BALANCER CLIENT:PORT TARGET 3*DURATION STATUS TARGET_STATUS 2*BYTES "REQUEST" "AGENT" ...`
pub fn read_aws<'a>(line: &Line<'a>, fields: &mut Fields<'a>) -> bool {
    let mut backwards = words(line.head).rev();
    let (Some(status), Some(client), Some(time)) = (backwards.nth(3), backwards.nth(4), backwards.nth(1))
    else {
        return false;
    };
    if !starts_like(time, b"0000-00-00T") {
        return false;
    }
    fields.layout = Layout::AwsLb;
    fields.found(Role::Time, time);
    fields.found(Role::Status, status);
    fields.found(Role::Address, without_port(client));
    let agent = request::quoted_strings(line.tail).next().unwrap_or_default();
    fields.offer(Role::Agent, Rank::POSITIONAL, Text::logged(agent));
    read_request(line, fields);
    true
}

fn read_request<'a>(line: &Line<'a>, fields: &mut Fields<'a>) {
    let (origin, path) = split_origin(line.target);
    fields.found(Role::Method, line.method);
    fields.found(Role::Host, origin);
    fields.offer(Role::Url, Rank::POSITIONAL, Text::logged(if path.is_empty() { b"/" } else { path }));
}

/// These logs always add the port, and put no brackets around an IPv6 address.
fn without_port(client: &[u8]) -> &[u8] {
    &client[..client.iter().rposition(|&byte| byte == b':').unwrap_or(client.len())]
}
