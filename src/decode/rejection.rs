//! Why a record gives no entry, for people: the cause, and only the settings that can mend it.

use super::fault::{Fault, MAX_ENTRIES, MAX_JSON_DEPTH, MAX_WRAPPERS};
use super::settings::Settings;
use super::time::TimeFormat;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rejection {
    pub reason: RejectReason,
    /// Names the cause. It never quotes the record, so records can be grouped by it.
    pub detail: String,
    /// What would make such records readable. It is empty if no setting can.
    pub advice: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RejectReason {
    Malformed,
    TooLarge,
}

/// The schema registry cannot be reached, for this reason. Try the same record again later.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unavailable(pub String);

impl Rejection {
    #[cold]
    pub fn malformed(detail: impl Into<String>) -> Self {
        Self { reason: RejectReason::Malformed, detail: detail.into(), advice: "" }
    }

    #[cold]
    pub fn too_large(detail: impl Into<String>) -> Self {
        Self { reason: RejectReason::TooLarge, detail: detail.into(), advice: "" }
    }

    pub fn advising(self, advice: &'static str) -> Self {
        Self { advice, ..self }
    }
}

const OTHER_TIME: &str =
    "Name another field with --time-field. On a topic, @kafka takes the record's timestamp.";

impl Fault {
    #[cold]
    pub fn rejection(self, settings: &Settings) -> Rejection {
        let url = settings.url_field.as_deref().unwrap_or("url");
        let other_format = || format!("does not fit --format {}", settings.format.name);
        let (detail, advice): (&str, _) = match self {
            Self::OtherFormat => {
                (&other_format(), "It is in another format. Leave out --format to detect the format.")
            }
            Self::UnknownFormat if settings.format.is_delimited() => (
                &other_format(),
                "Tried it as a row, but no header names a URL and a time. For a header with unusual names set \
                 --url-field and --time-field; without a header, set --columns.",
            ),
            Self::UnknownFormat => (
                "not JSON, a known access log or a row under a header",
                "Tried JSON; logfmt; Apache, nginx, Envoy, HAProxy, AWS load balancer, W3C and CloudFront logs; \
                 and CSV or TSV with a header. For another log layout set --nginx-log-format. For a header \
                 with unusual names set --url-field and --time-field; without a header, set --columns.",
            ),
            Self::UnknownLayout => (
                "a request in a log layout that is not known; set --nginx-log-format",
                "Tried the layouts of common servers. Describe this one with --nginx-log-format, whichever \
                 server wrote it, as in '$time_iso8601 $remote_addr $status \"$request\"'.",
            ),
            Self::UnknownMessage => (
                &format!("no field {url:?}, and its message is not a known access log"),
                "Tried the record's fields, and its message as a log line. Describe that line with \
                 --nginx-log-format, or name the URL's field with --url-field.",
            ),
            Self::ErrorLogLine => (
                "a line of an error log, not of an access log",
                "An error log holds no views. Read the server's access log.",
            ),
            Self::NulBytes => (
                "not text in a known format: it holds NUL bytes",
                "UTF-16 needs a byte order mark. On a topic, Avro and Protobuf need --schema-registry or \
                 --schema-file.",
            ),
            Self::NoRequest => (
                "an access log line without an HTTP request",
                "Servers log timeouts and failed handshakes so. They are not views.",
            ),
            Self::InvalidJson => (
                "invalid JSON",
                "Tried JSON. If nginx wrote it, add escape=json to its log_format, or give that directive as \
                 --nginx-log-format.",
            ),
            Self::LoneSurrogate => (
                "invalid JSON: a \\u escape is half a surrogate pair",
                "Its producer cut a text in the middle of a character.",
            ),
            Self::TemplateMismatch => (
                "does not fit --nginx-log-format",
                "Tried --nginx-log-format. Copy it from the log_format directive that wrote this log, in \
                 single quotes so that the shell leaves each $ alone.",
            ),
            Self::ColumnsMismatch => (
                "the row does not have one cell for each of --columns",
                "Give --columns one name for each cell; a name may be empty. Quote cells that hold the separator.",
            ),
            Self::TooManyCells => (
                "the row has more cells than the header",
                "Its producer must quote cells that hold the separator.",
            ),
            Self::TooFewCells => (
                "the row has fewer cells than the header",
                "Its producer must write a dash for a missing value.",
            ),
            Self::NoUrl if settings.url_field.is_some() => (
                &format!("no field {url:?}"),
                "Check the spelling of --url-field, or leave it out to try the usual names.",
            ),
            Self::NoUrl => (
                "no field \"url\"",
                "Tried the usual names, such as url, path and request_uri. Name the URL's field with \
                 --url-field, as in page.address, or rank another field with --key.",
            ),
            Self::NoTime if let Some(name) = settings.time_name() => (
                &format!("no field {name:?}"),
                "Check the spelling of --time-field, or leave it out to try the usual names.",
            ),
            Self::NoTime => (
                "no field \"timestamp\"",
                "Tried the usual names, such as timestamp, time and ts. Name the time's field with \
                 --time-field. On a topic, @kafka takes the record's timestamp.",
            ),
            Self::NoKafkaTime => (
                "no Kafka timestamp for --time-field @kafka",
                "Only a topic's records have one. Leave out --time-field, or name a field with it.",
            ),
            Self::UnknownTime if !matches!(settings.time_format, TimeFormat::Detected) => (
                "the time does not fit --time-format",
                "Correct --time-format, or leave it out to try the usual spellings.",
            ),
            Self::UnknownTime => (
                "the time is not valid, or needs --time-format",
                "Tried epoch numbers, RFC 3339 and the usual log spellings. Give the spelling, as in \
                 --time-format '%d/%m/%y %H:%M:%S'. %Z skips a zone's abbreviation; --input-time-zone then \
                 names the zone.",
            ),
            Self::PartialTime => ("the time lacks its year, its date or its time of day", OTHER_TIME),
            Self::AmbiguousDate => (
                "the date is ambiguous (day or month first?); set --time-format",
                "Give the order, as in --time-format '%d/%m/%Y %H:%M:%S' or '%m/%d/%Y %H:%M:%S'.",
            ),
            Self::SpreadsheetDate => (
                "the time looks like a spreadsheet's day number, or was rounded by one; export it as text",
                "Format the column as yyyy-mm-dd hh:mm:ss before you export it.",
            ),
            Self::TimeOutOfRange => ("the time is before 1970 or after 9999", OTHER_TIME),
            Self::LongRecord => (
                &format!("the record is over --max-record-bytes ({})", settings.max_record_bytes),
                "Raise --max-record-bytes if records are meant to be this long.",
            ),
            Self::DeepJson => (&format!("JSON nesting is over {MAX_JSON_DEPTH} levels"), ""),
            Self::DeepWrappers => (
                &format!("the record is in over {MAX_WRAPPERS} wrappers"),
                "Have a shipper parse the line that it carries.",
            ),
            Self::ManyEntries => (
                &format!("the record holds over {MAX_ENTRIES} events"),
                "Have its producer send smaller batches.",
            ),
        };
        let is_limit =
            matches!(self, Self::LongRecord | Self::DeepJson | Self::DeepWrappers | Self::ManyEntries);
        if is_limit { Rejection::too_large(detail) } else { Rejection::malformed(detail) }.advising(advice)
    }
}
