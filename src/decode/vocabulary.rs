//! The usual names of fields, as JSON keys, column headers and log variables.
//!
//! Letter case and punctuation are ignored, and so is where one nested key ends and the next starts:
//! `request_uri`, `RequestURI` and `{"request":{"uri":…}}` are one name.

use super::form::Form;
use super::role::Role;

/// Stands for `__deleted`, which only its punctuation tells from a site's own `deleted`.
pub const DEBEZIUM_DELETED: &str = "debezium_deleted";

/// Earlier names win. Where a tracker gives both an absolute URL and a path, the path comes first, so
/// that its pages are spelled as a server's log spells them.
#[rustfmt::skip]
pub const USUAL: &[(Role, Form, &[&str])] = &[
    (Role::Location, Form::Any, &["url"]),
    (Role::Url, Form::Any, &["request_uri", "ClientRequestURI", "url.original", "x-envoy-origin-path"]),
    (Role::Location, Form::Any, &["cs-uri"]),
    (Role::Request, Form::Any, &["request", "request_line", "http_request", "req"]),
    (Role::Path, Form::Any, &[
        "cs-uri-stem", "uri_stem", "url.path", "RequestPath", "ClientRequestPath", "page_urlpath",
        "properties.path", "context.page.path", "properties.$pathname", "page_path", "http.path",
        "http.url_details.path", "req.path", "proxy.path", "uri_path", "event_properties.[Amplitude] Page Path",
    ]),
    (Role::Location, Form::Any, &[
        "page_url", "properties.url", "context.page.url", "properties.$current_url", "page_location",
        "url.full", "request_url", "httpRequest.requestUrl", "http.url", "http.target", "http.request.uri",
        "http.request.url", "req.originalUrl", "req.url", "req.uri", "nginx.access.url", "full_url",
        "current_url", "page_uri", "params.page_location", "event_properties.[Amplitude] Page Location",
        "web.webPageDetails.URL",
    ]),
    (Role::Path, Form::Any, &["uri"]),
    (Role::PathOrFile, Form::Any, &["path"]),
    (Role::Path, Form::Any, &["pathname", "document_uri"]),
    (Role::Location, Form::Any, &["page", "href"]),
    (Role::Location, Form::AbsoluteUrl, &["u"]),
    (Role::Query, Form::Any, &[
        "cs-uri-query", "uri_query", "url.query", "ClientRequestQuery", "page_urlquery", "properties.search",
        "context.page.search", "request_query",
    ]),
    (Role::Arguments, Form::Any, &["query_string", "args", "request_args"]),
    (Role::Search, Form::Any, &["query", "search", "qs", "queryStr", "page_query"]),
    (Role::Fragment, Form::Any, &["url.fragment", "page_urlfragment", "uri_fragment", "page_fragment"]),
    (Role::Fragment, Form::Fragment, &[
        "properties.hash", "context.page.hash", "url.hash", "page_hash", "hash", "fragment",
    ]),
    (Role::Screen, Form::Any, &[
        "properties.$screen_name", "event_properties.[Amplitude] Screen Name", "firebase_screen",
    ]),
    // Names that only a server or tracker uses come before those that a shipper adds.
    (Role::Time, Form::Instant, &[
        "msec", "time_iso8601", "time_local", "StartUTC", "StartLocal", "EdgeStartTimestamp",
        "derived_tstamp", "collector_tstamp", "dvce_created_tstamp", "dtm", "event_time", "event_timestamp",
        "ts", "timestamp", "timestamp_ms", "timestamp_millis", "timestamp_micros", "timestamp_utc",
        "originalTimestamp", "date_time", "time", "time_utc", "time_ms", "start_time", "event_ts",
        "occurred_at", "viewed_at", "view_time", "visit_time", "access_time", "@timestamp", "created_at",
        "sentAt", "receivedAt", "EdgeEndTimestamp", "epoch", "unix_time", "__REALTIME_TIMESTAMP",
        "timeUnixNano", "observedTimeUnixNano", "properties.time", "reqTimeSec", "cdt", "now",
    ]),
    (Role::Date, Form::Any, &["date", "event_date", "date-local", "dt", "day"]),
    (Role::Method, Form::Method, &[
        "request_method", "ClientRequestMethod", "cs-method", "http.request.method", "http_method", "method",
        "verb", "httpRequest.requestMethod", "req.method", "proxy.method",
    ]),
    (Role::Status, Form::Status, &[
        "DownstreamStatus", "EdgeResponseStatus", "sc-status", "http.response.status_code", "status_code",
        "elb_status_code", "http.status_code", "http_status", "httpRequest.status", "response_status",
        "response_code", "response.status_code", "res.statusCode", "proxy.statusCode", "status", "code",
        "response", "res.status", "http_code", "resp_status", "http.response.status",
    ]),
    (Role::Size, Form::Any, &["body_bytes_sent", "bytes_sent", "bytes", "size"]),
    (Role::Agent, Form::Any, &[
        "http_user_agent", "user_agent", "user_agent.original", "request.headers.User-Agent",
        "request_User-Agent", "ClientRequestUserAgent", "cs(User-Agent)", "context.userAgent",
        "properties.$raw_user_agent", "httpRequest.userAgent", "req.headers.user-agent",
        "headers.user-agent", "proxy.userAgent", "ua", "agent", "http.request.headers.user-agent",
        "properties.userAgent", "user_agent_string",
    ]),
    (Role::Address, Form::Any, &[
        "client_ip", "request.client_ip", "ClientHost", "remote_addr", "remote_ip", "request.remote_ip",
        "request.remote_addr", "c-ip", "source.ip", "source.address", "client.address", "context.ip",
        "user_ipaddress", "properties.$ip", "httpRequest.remoteIp", "req.remoteAddress", "proxy.clientIp",
        "ip", "ip_address", "ClientAddr", "remote_address", "remote_host",
    ]),
    (Role::Address, Form::Peer, &["remote", "client", "cliIP", "network.client.ip", "http.client_ip"]),
    (Role::Forwarded, Form::Any, &[
        "http_x_forwarded_for", "x-forwarded-for", "forwarded_for", "xff", "fwd", "cs(X-Forwarded-For)",
        "request.headers.X-Forwarded-For", "request_X-Forwarded-For", "req.headers.x-forwarded-for",
        "headers.x-forwarded-for", "http.request.header.x-forwarded-for", "http.request.headers.x-forwarded-for",
        "network.forwarded_ip", "http_cf_connecting_ip", "cf-connecting-ip", "true-client-ip", "http_x_real_ip",
        "x-real-ip", "real_ip", "request.headers.X-Real-Ip", "request_X-Real-Ip",
    ]),
    (Role::Address, Form::Peer, &["downstream_remote_address"]),
    (Role::Host, Form::Site, &["site", "x-host-header", "cs-host"]),
    (Role::Host, Form::Any, &[
        "RequestHost", "ClientRequestHost", "url.domain", "page_urlhost", "properties.$host", "http_host",
        "vhost", "domain", "domain_name", "req.headers.host", "proxy.host", "authority", "uri_host", "url.host",
        "req.host", "host_header", "headers.host", "request.headers.host",
    ]),
    (Role::Machine, Form::Any, &["host"]),
    (Role::Host, Form::HostName, &["server_name", "hostname", "server.address"]),
    (Role::User, Form::Any, &["remote_user", "user"]),
    (Role::Referrer, Form::Referrer, &[
        "http_referer", "referer", "referrer", "http_referrer", "cs(Referer)", "cs-referrer", "page_referrer",
        "request.headers.Referer", "request_Referer", "ClientRequestReferer", "http.request.referrer",
        "httpRequest.referer", "req.headers.referer", "headers.referer", "proxy.referer", "properties.referrer",
        "context.page.referrer", "params.page_referrer", "event_properties.referrer", "web.webReferrer.URL",
        "referrer_url", "referer_url", "document_referrer", "refr", "urlref", "referrer_domain",
    ]),
    (Role::Referrer, Form::Link, &["ref", "r"]),
    (Role::Kind, Form::Any, &["type"]),
    (Role::Event, Form::Any, &["event", "event_name", "event.action", "e"]),
    (Role::EventType, Form::Any, &["event_type", "hit_type", "action"]),
    // All but the first two are Matomo's, whose page views are the hits that have none of them.
    (Role::BareName, Form::Any, &[
        "name", "n", "e_a", "e_c", "link", "download", "idgoal", "ec_id", "ec_items", "c_n", "c_i", "ma_id",
        "fa_id", "hsr_vid", "cra",
    ]),
    (Role::BareName, Form::Yes, &["ping", "ca"]),
    (Role::Subrequest, Form::Yes, &["ParentRayID", "WorkerSubrequest"]),
    (Role::Subrequest, Form::Internal, &["ClientRequestSource"]),
    (Role::Subrequest, Form::No, &["fastly_is_edge"]),
    (Role::Operation, Form::Any, &[
        "op", "payload.op", "op_type", "operationType", "metadata.operation", "source_metadata.change_type",
        DEBEZIUM_DELETED,
    ]),
    (Role::Edge, Form::Any, &["x-edge-location"]),
    (Role::MessageId, Form::Any, &["messageId"]),
    (Role::EventId, Form::Any, &["event_id", "eid"]),
    (Role::Uuid, Form::Any, &["uuid"]),
    (Role::InsertId, Form::Any, &["insert_id", "properties.$insert_id"]),
    (Role::Message, Form::Any, &[
        "message", "@message", "log", "event.original", "textPayload", "line", "msg", "body", "_raw",
        "body.stringValue", "short_message", "after", "payload",
    ]),
    (Role::Envelope, Form::Any, &[
        "after", "fullDocument", "json", "jsonPayload", "log_processed", "payload", "data", "_source", "record",
        "parsed", "@fields", "fields", "attributes", "nginx", "properties", "message", "body", "event", "log",
        "xdm",
    ]),
    (Role::Entries, Form::Any, &[
        "batch", "events", "resourceLogs", "scopeLogs", "logRecords", "logEvents", "records", "entries", "logs",
        "lines", "messages", "hits.hits", "data",
    ]),
    (Role::Attributes, Form::Any, &["attributes", "event_params", "body.kvlistValue.values"]),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tracker {
    /// Also RudderStack and others that follow its specification.
    Segment,
    Snowplow,
    PostHog,
    Mixpanel,
    Amplitude,
    GoogleAnalytics,
    Plausible,
    Umami,
    Matomo,
}

/// What wrote a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Producer {
    Tracker(Tracker),
    /// One of PostHog's own, and not a program that only names its fields alike.
    PostHogLibrary,
    /// A shipper, or a logger that writes as one does.
    MaybeShipper,
    /// A shipper, which adds where it read the record.
    Shipper,
    /// A tool that captures a database's changes, and says in `type` what happened to the row.
    ChangeCapture,
}

/// A record that has all names of a row, with any values, comes from its producer. Earlier trackers win.
/// The rarest name comes first.
pub const SIGNATURES: &[(Producer, &[&str])] = &[
    (Producer::Tracker(Tracker::Segment), &["anonymousId", "type"]),
    (Producer::Tracker(Tracker::Segment), &["messageId", "userId", "type"]),
    (Producer::Tracker(Tracker::Segment), &["context.library.name"]),
    (Producer::Tracker(Tracker::Snowplow), &["collector_tstamp"]),
    (Producer::Tracker(Tracker::Snowplow), &["derived_tstamp"]),
    (Producer::Tracker(Tracker::Snowplow), &["tv", "e"]),
    (Producer::Tracker(Tracker::Mixpanel), &["properties.mp_lib"]),
    (Producer::Tracker(Tracker::PostHog), &["distinct_id", "event"]),
    (Producer::Tracker(Tracker::PostHog), &["properties.$current_url"]),
    (Producer::Tracker(Tracker::Mixpanel), &["properties.$insert_id", "event"]),
    (Producer::Tracker(Tracker::Amplitude), &["event_properties", "event_type"]),
    (Producer::Tracker(Tracker::GoogleAnalytics), &["user_pseudo_id"]),
    (Producer::Tracker(Tracker::GoogleAnalytics), &["params.page_location", "name"]),
    (Producer::Tracker(Tracker::Umami), &["website_id", "url_path"]),
    (Producer::Tracker(Tracker::Umami), &["website", "url"]),
    (Producer::Tracker(Tracker::Plausible), &["pathname", "hostname", "name"]),
    (Producer::Tracker(Tracker::Plausible), &["pathname", "site_id", "name"]),
    (Producer::Tracker(Tracker::Plausible), &["domain", "name", "url"]),
    (Producer::Tracker(Tracker::Plausible), &["n", "d", "u"]),
    (Producer::Tracker(Tracker::Matomo), &["idsite", "url"]),
    (Producer::PostHogLibrary, &["properties.$current_url"]),
    (Producer::PostHogLibrary, &["properties.$lib"]),
    (Producer::MaybeShipper, &["@version"]),
    (Producer::Shipper, &["@version", "host"]),
    (Producer::Shipper, &["source_type"]),
    (Producer::ChangeCapture, &["database", "table"]),
];
