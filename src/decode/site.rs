//! Hosts, credentials and client addresses.

use std::borrow::Cow;
use std::net::IpAddr;

use super::block::{Block, any, find_by};
use super::text::{split_at_first, starts_like};

/// Splits `https://example.com/path` before the path. A relative URL has an empty origin.
pub fn split_origin(url: &[u8]) -> (&[u8], &[u8]) {
    let scheme = scheme_length(url);
    let Some(rest) = url[scheme..].strip_prefix(b"://").filter(|_| scheme > 0) else { return (&[], url) };
    let authority = rest.iter().position(|byte| matches!(byte, b'/' | b'?' | b'#')).unwrap_or(rest.len());
    url.split_at(scheme + 3 + authority)
}

/// The origin, the path, and the query with the fragment.
#[inline]
pub fn parts(url: &str) -> [&str; 3] {
    let (origin, rest) = url.split_at(split_origin(url.as_bytes()).0.len());
    let (path, tail) = rest.split_at(tail_start(rest.as_bytes()).unwrap_or(rest.len()));
    [origin, path, tail]
}

/// Where the query begins, or else the fragment.
#[inline(always)]
pub fn tail_start(url: &[u8]) -> Option<usize> {
    find_by(url, 0, |block| block.equal_to(b'?') | block.equal_to(b'#'))
}

fn scheme_length(url: &[u8]) -> usize {
    if url.starts_with(b"https:") {
        return "https".len();
    }
    url.iter().take_while(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'+')).count()
}

/// The host alone, from a host with a port or from an absolute URL.
pub fn host(text: &[u8]) -> &[u8] {
    let marks = |block: Block| block.equal_to(b':') | block.equal_to(b'/') | block.equal_to(b'@');
    if !any(text, |block| marks(block) | block.equal_to(b'[')) {
        return text.strip_suffix(b".").unwrap_or(text);
    }
    let origin = Some(split_origin(text).0).filter(|origin| !origin.is_empty()).unwrap_or(text);
    let start = origin.iter().rposition(|byte| matches!(byte, b'/' | b'@')).map_or(0, |at| at + 1);
    let host = without_port(&origin[start..]);
    host.strip_suffix(b".").unwrap_or(host)
}

/// The host of a referrer, which trackers may write without its scheme, as in `example.com/a`.
pub fn referring_host(referrer: &[u8]) -> &[u8] {
    if let (origin @ [_, ..], _) = split_origin(referrer) {
        return host(&origin[scheme_length(origin) + "://".len()..]);
    }
    let referrer = referrer.strip_prefix(b"//").unwrap_or(referrer);
    host(referrer.split(|byte| matches!(byte, b'/' | b'?' | b'#')).next().unwrap_or_default())
}

#[inline]
pub fn is_absolute(url: &[u8]) -> bool {
    // JSON may escape its slashes.
    let scheme = scheme_length(url);
    scheme > 0 && matches!(url[scheme..], [b':', b'/', b'/', ..] | [b':', b'\\', b'/', ..])
}

/// An absolute URL or a path.
pub fn is_url(text: &[u8]) -> bool {
    matches!(text, [b'/', ..] | [b'\\', b'/', ..]) || is_absolute(text)
}

/// A URL with a host, whether or not it has a scheme.
pub fn is_link(text: &[u8]) -> bool {
    let host = referring_host(text);
    is_absolute(text) || is_host(host.strip_suffix(b"\\").unwrap_or(host))
}

/// The text without the user name and password of any URL in it. It may be a whole record.
pub fn without_credentials(text: &[u8]) -> Cow<'_, [u8]> {
    let (mut kept, mut from) = (Vec::new(), 0);
    for mark in [0].into_iter().chain(memchr::memchr_iter(b':', text).map(|colon| colon + 1)) {
        // JSON may escape its slashes, and do so again in each string that holds it.
        let length = text[mark..].iter().take_while(|byte| matches!(byte, b'/' | b'\\')).count();
        let (slashes, rest) = text[mark..].split_at(length);
        if slashes.iter().filter(|&&byte| byte == b'/').count() != 2 {
            continue;
        }
        let end = rest.iter().position(|byte| matches!(byte, 0..=b' ' | b'/' | b'?' | b'#' | b'"'));
        let Some(at) = memchr::memrchr(b'@', &rest[..end.unwrap_or(rest.len())]) else { continue };
        // After a separator, the `@` is the next cell's or parameter's. Without a scheme it may be a path's.
        let (user, password) = split_at_first(&rest[..at], b':');
        if !user.iter().any(|byte| b",;&|".contains(byte)) && (mark > 0 || !password.is_empty()) {
            kept.extend_from_slice(&text[from..mark + length]);
            from = mark + length + at + 1;
        }
    }
    if from == 0 { text.into() } else { [&kept, &text[from..]].concat().into() }
}

/// Whether a peer is on the same machine or in a private network.
pub fn is_private(peer: &[u8]) -> bool {
    let address = str::from_utf8(client(peer)).ok().and_then(|address| address.parse::<IpAddr>().ok());
    match address.map(|address| address.to_canonical()) {
        // This range is shared, and clouds number their balancers from it.
        Some(IpAddr::V4(ip)) if matches!(ip.octets(), [100, 64..128, ..]) => true,
        Some(IpAddr::V4(ip)) => ip.is_private() || ip.is_loopback() || ip.is_link_local(),
        Some(IpAddr::V6(ip)) => ip.is_unique_local() || ip.is_loopback() || ip.is_unicast_link_local(),
        None => peer == b"localhost" || peer.starts_with(b"unix:"),
    }
}

/// The client alone, from an address with a port or from a list that goes on with proxies.
#[inline]
pub fn client(addresses: &[u8]) -> &[u8] {
    if !any(addresses, |block| !block.within(b'.', b'9')) {
        return addresses;
    }
    without_port(split_at_first(addresses, b',').0.trim_ascii())
}

fn without_port(text: &[u8]) -> &[u8] {
    match (text.strip_prefix(b"["), split_at_first(text, b':')) {
        (Some(bracketed), _) => split_at_first(bracketed, b']').0,
        (None, (host, port)) if port.iter().all(u8::is_ascii_digit) => host,
        _ => text,
    }
}

/// Whether a text is an IP address, with a port or with more addresses after it.
pub fn is_address(text: &[u8]) -> bool {
    // The first byte rules out nearly all URLs, user agents and host names.
    let [b'0'..=b'9' | b'a'..=b'f' | b'A'..=b'F' | b':' | b'[', ..] = text else { return false };
    let (address, mut dots, mut colons, mut has_letters) = (client(text), 0, 0, false);
    for byte in address {
        match byte {
            b'0'..=b'9' => {}
            b'.' => dots += 1,
            b':' => colons += 1,
            b'a'..=b'f' | b'A'..=b'F' => has_letters = true,
            _ => return false,
        }
    }
    match colons {
        0 => dots == 3 && !has_letters,
        _ => colons == 7 || address.windows(2).any(|pair| pair == b"::"),
    }
}

/// Whether a word looks like a host name: it has a dot or a port, and its last label starts with a letter.
pub fn is_host(word: &[u8]) -> bool {
    let name = without_port(word);
    !word.starts_with(b"[")
        && name.iter().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-' | b'_'))
        && name.rsplit(|&byte| byte == b'.').next().is_some_and(|label| starts_like(label, b"a"))
        && (name.contains(&b'.') || word.len() > name.len() + 1 || name == b"localhost")
}
