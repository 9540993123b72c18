//! Gives a role to fields whose name alone does not say what they are.

use super::fields::Fields;
use super::form::is_standard_method;
use super::layout::Layout;
use super::log::split_request;
use super::role::{Priority, Role, Roles};
use super::site::{is_address, is_private, is_url};
use super::text::starts_like;
use super::vocabulary::Producer;

#[inline]
pub fn resolve(fields: &mut Fields<'_>) {
    use Role::{Arguments, Forwarded, Machine, PathOrFile, Request, Search};
    const AMBIGUOUS: Roles = Roles::of(&[Request, Arguments, Search, PathOrFile, Machine, Forwarded]);
    if fields.has_any(AMBIGUOUS) || fields.is_chosen(Role::Url) {
        resolve_each(fields);
    }
}

fn resolve_each(fields: &mut Fields<'_>) {
    request(fields);
    if let Some(arguments) = fields.take(Role::Arguments).filter(|_| !fields.has(Role::Url)) {
        fields.offer(Role::Query, arguments.priority, arguments.text);
    }
    if let Some(search) = fields.field(Role::Search)
        && (search.text.raw.starts_with(b"?") || search.text.raw.contains(&b'='))
    {
        fields.offer(Role::Query, search.priority, search.text);
    }
    path_or_file(fields);
    machine(fields);
    forwarded(fields);
}

/// A peer in a private network is the site's own proxy. Any other could have made up what it forwards.
fn forwarded(fields: &mut Fields<'_>) {
    let Some(forwarded) = fields.field(Role::Forwarded) else { return };
    let is_proxy = |peer| is_private(peer) && is_address(forwarded.text.raw);
    let peer = fields.field(Role::Address);
    if peer.is_none_or(|peer| forwarded.priority < peer.priority || is_proxy(peer.text.raw)) {
        fields.take(Role::Address);
        fields.offer(Role::Address, forwarded.priority, forwarded.text);
    }
}

/// Turns a request line into a method and a URL. Some parsers put the URL alone in that field.
fn request(fields: &mut Fields<'_>) {
    let is_request = |text| split_request(text).is_some_and(|(method, _)| is_standard_method(method));
    let chosen = fields.field(Role::Url).filter(|url| url.priority.is_chosen() && is_request(url.text.raw));
    let Some(field) = chosen.or(fields.take(Role::Request)) else { return };
    match split_request(field.text.raw) {
        Some((method, target)) if chosen.is_none() || is_url(target) => {
            // Escaped JSON may spell the protocol `HTTP\/1.1`.
            let protocol = target.len().saturating_sub(r" HTTP\/1.1".len());
            let escaped = fields.layout == Layout::Json && starts_like(&target[protocol..], br" HTTP\/0.0");
            let target = if escaped { &target[..protocol] } else { target };
            fields.offer(Role::Method, field.priority, field.text.part(method));
            fields.offer(Role::Url, field.priority, field.text.part(target));
        }
        None if is_url(field.text.raw) => fields.offer(Role::Url, field.priority, field.text),
        _ => {}
    }
}

/// A shipper says in `path` which file it read, and then in `host` on which machine.
fn path_or_file(fields: &mut Fields<'_>) {
    let Some(path) = fields.take(Role::PathOrFile) else { return };
    let is_shipped = fields.has(Role::Message) || fields.is_from(Producer::MaybeShipper);
    let (has_method, has_page) = (fields.has(Role::Method), fields.has_page());
    let may_be_file = if has_method { is_shipped && has_page } else { is_shipped || has_page };
    let is_file = (may_be_file && is_log_file(path.text.raw))
        || (fields.has(Role::Message) && !has_method && fields.is_from(Producer::Shipper));
    if is_file {
        fields.take(Role::Machine);
    } else {
        fields.offer(Role::Path, path.priority, path.text);
    }
}

fn is_log_file(path: &[u8]) -> bool {
    // Rotation adds a number or a date.
    let rotation = path.iter().rev().take_while(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'-')).count();
    let name = &path[..path.len() - rotation];
    [&b".log"[..], b"_log", b".json", b".jsonl", b".csv"].iter().any(|end| name.ends_with(end))
        || path.split(|&byte| byte == b'/').rev().skip(1).any(|folder| matches!(folder, b"log" | b"logs"))
        || starts_like(path, b"a:")
}

/// An address must never be published as a site. A name without a domain is a site's only if nothing else
/// is, and if it is not a shipper's or a cache's own.
fn machine(fields: &mut Fields<'_>) {
    let Some(machine) = fields.take(Role::Machine) else { return };
    let name = machine.text.raw;
    if is_address(name) {
        fields.offer(Role::Address, machine.priority, machine.text);
    } else if name.iter().any(|byte| matches!(byte, b'.' | b':')) || name == b"localhost" {
        fields.offer(Role::Host, machine.priority, machine.text);
    } else if !(fields.has(Role::Message) || fields.is_from(Producer::Shipper) || name.starts_with(b"cache-"))
    {
        fields.offer(Role::Host, Priority::LAST, machine.text);
    }
}
