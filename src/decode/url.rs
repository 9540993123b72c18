//! Makes the URL whole, however the record splits it.

use memchr::memchr;

use super::escape::each_byte;
use super::fault::Fault;
use super::fields::Fields;
use super::role::{Role, Roles};
use super::site::is_url;
use super::text::Text;

/// A record without these has its URL in one field, and needs nothing done.
const PARTS: Roles = Roles::of(&[Role::Query, Role::Fragment, Role::Edge]);

type Url<'a> = Result<&'a [u8], Fault>;

#[inline(always)]
pub fn whole<'a>(fields: &Fields<'a>, buffer: &'a mut Vec<u8>) -> Url<'a> {
    let role = fields.page_role().ok_or(Fault::NoUrl)?;
    let page = fields.get(role).ok_or(Fault::NoUrl)?;
    let has_more = |url: &Text<'_>| role == Role::Path && memchr::memchr2(b'?', b'#', url.raw).is_some();
    match fields.get(Role::Location).filter(has_more) {
        None if !fields.has_any(PARTS) => page.bytes(buffer),
        full => assemble(fields, role, full, buffer),
    }
}

/// A query or fragment that the page lacks comes from a field of its own, or else from the `full` URL.
fn assemble<'a>(fields: &Fields<'_>, role: Role, full: Option<Text<'_>>, url: &'a mut Vec<u8>) -> Url<'a> {
    let (page, is_chosen) = (fields.get(role).ok_or(Fault::NoUrl)?, fields.is_chosen(role));
    let ([path, query, fragment], full) = (split(page), full.filter(|full| is_url(full.raw)).map(split));
    url.clear();
    path.append_to(url)?;
    for (own, mark, role, index) in [(query, b'?', Role::Query, 1), (fragment, b'#', Role::Fragment, 2)] {
        own.append_to(url)?;
        if !is_chosen
            && memchr(mark, page.raw).is_none()
            && let Some(other) = fields.get(role).or(full.map(|parts| parts[index]))
            && let rest @ [_, ..] = other.raw.strip_prefix(&[mark]).unwrap_or(other.raw)
        {
            url.push(mark);
            other.part(rest).append_to(url)?;
        }
    }
    // CloudFront percent-encodes a URL once more for its log, so that `%2C` is logged as `%252C`. A client
    // cannot have sent a space or a control character, so their escapes are the client's own.
    if fields.has(Role::Edge) && url.contains(&b'%') {
        each_byte(&std::mem::take(url), |byte, spelling| {
            if b"%<>\"{}|\\^~[]`'".contains(&byte) { url.push(byte) } else { url.extend(spelling) }
        });
    }
    Ok(url)
}

/// What comes before the query, the query and the fragment, each with its mark.
fn split(url: Text<'_>) -> [Text<'_>; 3] {
    let (rest, fragment) = url.raw.split_at(memchr(b'#', url.raw).unwrap_or(url.raw.len()));
    let (path, query) = rest.split_at(memchr(b'?', rest).unwrap_or(rest.len()));
    [path, query, fragment].map(|part| url.part(part))
}
