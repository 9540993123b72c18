//! The usual names of fields, as JSON keys, column headers and nginx variables.
//!
//! Letter case and punctuation are ignored, and so is where one nested key ends and the next starts:
//! `request_uri`, `RequestURI` and `{"request":{"uri":…}}` are one name.

use std::sync::LazyLock;

use super::fields::{Rank, Role};

/// Earlier names win. Where a tracker gives both an absolute URL and a path, the path comes first, so
/// that its pages are spelled as a server's log spells them.
#[rustfmt::skip]
const USUAL: &[(Role, &[&str])] = &[
    (Role::Url, &["url", "request_uri", "ClientRequestURI", "url.original", "cs-uri"]),
    (Role::Request, &["request", "request_line", "http_request"]),
    (Role::Path, &[
        "cs-uri-stem", "uri_stem", "url.path", "RequestPath", "ClientRequestPath", "page_urlpath",
        "properties.path", "context.page.path", "properties.$pathname", "page_path", "http.path",
        "http.url_details.path", "req.path", "proxy.path", "uri_path",
    ]),
    (Role::Url, &[
        "page_url", "properties.url", "context.page.url", "properties.$current_url", "page_location",
        "url.full", "request_url", "httpRequest.requestUrl", "http.url", "http.target", "http.request.uri",
        "http.request.url", "req.originalUrl", "req.url", "req.uri", "nginx.access.url", "full_url",
        "current_url", "page_uri",
    ]),
    (Role::Path, &["uri", "path", "pathname", "document_uri"]),
    (Role::Url, &["page", "href"]),
    (Role::Query, &[
        "cs-uri-query", "uri_query", "url.query", "ClientRequestQuery", "page_urlquery", "properties.search",
        "context.page.search", "query_string", "args", "request_query",
    ]),
    // Names that only a server or tracker uses come before those that a shipper adds.
    (Role::Time, &[
        "msec", "time_iso8601", "time_local", "StartUTC", "StartLocal", "EdgeStartTimestamp",
        "derived_tstamp", "collector_tstamp", "dvce_created_tstamp", "dtm", "event_time", "event_timestamp",
        "ts", "timestamp", "timestamp_ms", "timestamp_millis", "timestamp_micros", "timestamp_utc",
        "originalTimestamp", "date_time", "time", "time_utc", "time_ms", "start_time", "event_ts",
        "occurred_at", "viewed_at", "view_time", "visit_time", "access_time", "@timestamp", "created_at",
        "sentAt", "receivedAt", "EdgeEndTimestamp", "epoch", "unix_time", "__REALTIME_TIMESTAMP",
    ]),
    (Role::Date, &["date", "event_date", "day"]),
    (Role::Method, &[
        "request_method", "ClientRequestMethod", "cs-method", "http.request.method", "http_method", "method",
        "verb", "httpRequest.requestMethod", "req.method", "proxy.method",
    ]),
    (Role::Status, &[
        "DownstreamStatus", "EdgeResponseStatus", "sc-status", "http.response.status_code", "status_code",
        "elb_status_code", "http.status_code", "http_status", "httpRequest.status", "response_status",
        "response_code", "response.status_code", "res.statusCode", "proxy.statusCode", "status", "code",
        "response",
    ]),
    (Role::Agent, &[
        "http_user_agent", "user_agent", "user_agent.original", "request.headers.User-Agent",
        "request_User-Agent", "ClientRequestUserAgent", "cs(User-Agent)", "context.userAgent",
        "properties.$raw_user_agent", "httpRequest.userAgent", "req.headers.user-agent",
        "headers.user-agent", "proxy.userAgent", "ua", "agent",
    ]),
    (Role::Address, &[
        "client_ip", "request.client_ip", "ClientHost", "remote_addr", "remote_ip", "request.remote_ip",
        "request.remote_addr", "c-ip", "source.ip", "source.address", "client.address", "context.ip",
        "user_ipaddress", "properties.$ip", "httpRequest.remoteIp", "req.remoteAddress", "proxy.clientIp",
        "ip", "ip_address", "ClientAddr", "remote_address", "remote_host", "remote", "client",
        "http_x_forwarded_for", "x-forwarded-for",
    ]),
    (Role::Host, &[
        "site", "x-host-header", "cs-host", "RequestHost", "ClientRequestHost", "url.domain", "page_urlhost",
        "properties.$host", "http_host", "vhost", "domain", "domain_name", "req.headers.host", "proxy.host",
        "authority", "host", "server_name", "hostname",
    ]),
    (Role::User, &["remote_user", "user"]),
    (Role::Referrer, &["http_referer", "referer", "referrer"]),
    (Role::Kind, &["type"]),
    (Role::Event, &["event", "event_name", "event_type", "event.action", "e"]),
    (Role::Message, &[
        "message", "@message", "log", "event.original", "textPayload", "line", "msg", "body", "_raw",
    ]),
    (Role::Envelope, &[
        "json", "jsonPayload", "log_processed", "_source", "payload", "after", "data", "record", "parsed",
        "@fields", "fields", "attributes", "nginx", "properties", "message", "body", "event", "log",
    ]),
];

/// A prefix of one of the usual names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Prefix(u16);

impl Prefix {
    /// No usual name starts so.
    pub const NONE: Self = Self(0);
    pub const EMPTY: Self = Self(1);
}

/// A trie, since most keys of a record are none of ours and leave it after a letter or two.
pub struct Names {
    next: Vec<[Prefix; 64]>,
    meanings: Vec<Meaning>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Meaning {
    /// If the value is text or a number.
    pub role: Option<(Role, Rank)>,
    /// If the value is an object.
    pub envelope: Option<Rank>,
}

const IGNORED: u8 = 0;
const FOREIGN: u8 = 1;

/// Each byte's column in the trie.
static COLUMNS: [u8; 256] = {
    let mut columns = [FOREIGN; 256];
    let mut byte = 0u8;
    while byte < 128 {
        columns[byte as usize] = match byte.to_ascii_lowercase() {
            b'@' => 2,
            letter @ b'a'..=b'z' => 3 + letter - b'a',
            digit @ b'0'..=b'9' => 29 + digit - b'0',
            _ => IGNORED,
        };
        byte += 1;
    }
    columns
};

fn ranked() -> impl Iterator<Item = (Rank, Role, &'static str)> {
    let names = USUAL.iter().flat_map(|&(role, names)| names.iter().map(move |&name| (role, name)));
    (Rank::FIRST_USUAL.0..).zip(names).map(|(rank, (role, name))| (Rank(rank), role, name))
}

impl Names {
    pub fn usual() -> &'static Self {
        static NAMES: LazyLock<Names> = LazyLock::new(Names::build);
        &NAMES
    }

    pub fn spelling(rank: Rank) -> Option<&'static str> {
        ranked().find(|&(other, ..)| other == rank).map(|(.., name)| name)
    }

    #[inline]
    pub fn extend(&self, mut prefix: Prefix, key: &[u8]) -> Prefix {
        for &byte in key {
            if prefix == Prefix::NONE {
                break;
            }
            prefix = self.next[usize::from(prefix.0)][usize::from(COLUMNS[usize::from(byte)] & 63)];
        }
        prefix
    }

    #[inline]
    pub fn meaning(&self, prefix: Prefix) -> Meaning {
        self.meanings[usize::from(prefix.0)]
    }

    pub fn role(&self, name: &str) -> Option<Role> {
        self.meaning(self.extend(Prefix::EMPTY, name.as_bytes())).role.map(|(role, _)| role)
    }

    fn build() -> Self {
        let mut names = Self { next: Vec::new(), meanings: Vec::new() };
        assert_eq!([names.add_prefix(), names.add_prefix()], [Prefix::NONE, Prefix::EMPTY]);
        for (rank, role, name) in ranked() {
            let mut prefix = Prefix::EMPTY;
            for byte in name.bytes() {
                let (row, column) = (usize::from(prefix.0), usize::from(COLUMNS[usize::from(byte)]));
                if names.next[row][column] == Prefix::NONE {
                    names.next[row][column] = names.add_prefix();
                }
                prefix = names.next[row][column];
            }
            let meaning = &mut names.meanings[usize::from(prefix.0)];
            match role {
                Role::Envelope => meaning.envelope = Some(rank),
                _ => meaning.role = Some((role, rank)),
            }
        }
        names
    }

    fn add_prefix(&mut self) -> Prefix {
        let prefix = Prefix(self.next.len() as u16);
        let mut row = [Prefix::NONE; 64];
        row[usize::from(IGNORED)] = prefix;
        self.next.push(row);
        self.meanings.push(Meaning::default());
        prefix
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_hides_another() {
        let names = Names::usual();
        for (rank, role, name) in ranked() {
            let meaning = names.meaning(names.extend(Prefix::EMPTY, name.as_bytes()));
            assert!(meaning.role == Some((role, rank)) || meaning.envelope == Some(rank), "{name}");
        }
    }
}
