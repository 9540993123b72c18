//! What to tell people about a fault: its cause, and only the settings that can mend it.

use super::fault::{Fault, MAX_ENTRIES, MAX_JSON_DEPTH, MAX_WRAPPERS};
use super::rejection::Rejection;
use super::settings::{Settings, TimeField};

/// For times with `is_order_guessed`.
pub const DATE_ORDER_WARNING: &str = "dates such as 25/03/2024 do not say whether the day or the month comes \
    first, and will be rejected on the 1st to the 12th of a month; set --time-format, as in '%d/%m/%Y %H:%M:%S'";

/// For times with `is_shifted`.
pub const LOCAL_TIME_WARNING: &str = "times without a zone are read as UTC, but are steadily hours away from their \
    Kafka timestamps, so they look like local time; set --input-time-zone";

pub const THOUSANDS_WARNING: &str = "--sum-field has numbers such as 1,500 or 1.500 that do not say whether the \
    mark is a decimal one; export them without separators of thousands";

const OTHER_TIME: &str =
    "Name another field with --time-field. On a topic, @kafka takes the record's timestamp.";

impl Fault {
    #[cold]
    pub fn rejection(self, settings: &Settings) -> Rejection {
        let malformed = |detail: &str, advice| Rejection::malformed(detail).advising(advice);
        let too_large = |detail: String, advice| Rejection::too_large(detail).advising(advice);
        match self {
            Self::OtherFormat => malformed(
                &format!("does not fit --format {}", settings.format.name),
                "It is in another format. Leave out --format to detect the format.",
            ),
            Self::UnknownFormat if settings.format.is_delimited() => malformed(
                &format!("does not fit --format {}", settings.format.name),
                "Tried it as a row, but no header names a URL and a time. For a header with unusual names set \
                 --url-field and --time-field; without a header, set --columns.",
            ),
            Self::UnknownFormat => malformed(
                "not JSON, a known access log or a row under a header",
                "Tried JSON; logfmt; Apache, nginx, Envoy, HAProxy, AWS load balancer, W3C and CloudFront logs; \
                 and CSV or TSV with a header. For another log layout set --nginx-log-format. For a header \
                 with unusual names set --url-field and --time-field; without a header, set --columns.",
            ),
            Self::UnknownLayout => malformed(
                "a request in a log layout that is not known; set --nginx-log-format",
                "Tried the layouts of common servers. Describe this one with --nginx-log-format, whichever \
                 server wrote it, as in '$time_iso8601 $remote_addr $status \"$request\"'.",
            ),
            Self::UnknownMessage => malformed(
                &format!(
                    "no field {:?}, and its message is not a known access log",
                    settings.url_field.as_deref().unwrap_or("url")
                ),
                "Tried the record's fields, and its message as a log line. Describe that line with \
                 --nginx-log-format, or name the URL's field with --url-field.",
            ),
            Self::ErrorLogLine => malformed(
                "a line of an error log, not of an access log",
                "An error log holds no views. Read the server's access log.",
            ),
            Self::NulBytes => malformed(
                "not text in a known format: it holds NUL bytes",
                "UTF-16 needs a byte order mark. On a topic, Avro and Protobuf need --schema-registry or \
                 --schema-file.",
            ),
            Self::NoRequest => malformed(
                "an access log line without an HTTP request",
                "Servers log timeouts and failed handshakes so. They are not views.",
            ),
            Self::InvalidJson => malformed(
                "invalid JSON",
                "Tried JSON. If nginx wrote it, add escape=json to its log_format, or give that directive as \
                 --nginx-log-format.",
            ),
            Self::LoneSurrogate => malformed(
                "invalid JSON: a \\u escape is half a surrogate pair",
                "Its producer cut a text in the middle of a character.",
            ),
            Self::TemplateMismatch => malformed(
                "does not fit --nginx-log-format",
                "Tried --nginx-log-format. Copy it from the log_format directive that wrote this log, in \
                 single quotes so that the shell leaves each $ alone.",
            ),
            Self::ColumnsMismatch => malformed(
                "the row does not have one cell for each of --columns",
                "Give --columns one name for each cell; a name may be empty. Quote cells that hold the separator.",
            ),
            Self::TooManyCells => malformed(
                "the row has more cells than the header",
                "Its producer must quote cells that hold the separator.",
            ),
            Self::TooFewCells => malformed(
                "the row has fewer cells than the header",
                "Its producer must write a dash for a missing value.",
            ),
            Self::NoUrl => match &settings.url_field {
                Some(name) => malformed(
                    &format!("no field {name:?}"),
                    "Check the spelling of --url-field, or leave it out to try the usual names.",
                ),
                None => malformed(
                    "no field \"url\"",
                    "Tried the usual names, such as url, path and request_uri. Name the URL's field with \
                     --url-field, as in page.address, or rank another field with --key.",
                ),
            },
            Self::NoTime => match &settings.time_field {
                TimeField::Named(name) => malformed(
                    &format!("no field {name:?}"),
                    "Check the spelling of --time-field, or leave it out to try the usual names.",
                ),
                _ => malformed(
                    "no field \"timestamp\"",
                    "Tried the usual names, such as timestamp, time and ts. Name the time's field with \
                     --time-field. On a topic, @kafka takes the record's timestamp.",
                ),
            },
            Self::NoKafkaTime => malformed(
                "no Kafka timestamp for --time-field @kafka",
                "Only a topic's records have one. Leave out --time-field, or name a field with it.",
            ),
            Self::UnknownTime if settings.time_format.is_set() => malformed(
                "the time does not fit --time-format",
                "Correct --time-format, or leave it out to try the usual spellings.",
            ),
            Self::UnknownTime => malformed(
                "the time is not valid, or needs --time-format",
                "Tried epoch numbers, RFC 3339 and the usual log spellings. Give the spelling, as in \
                 --time-format '%d/%m/%y %H:%M:%S'. %Z skips a zone's abbreviation; --input-time-zone then \
                 names the zone.",
            ),
            Self::PartialTime => {
                malformed("the time lacks its year, its date or its time of day", OTHER_TIME)
            }
            Self::AmbiguousDate => malformed(
                "the date is ambiguous (day or month first?); set --time-format",
                "Give the order, as in --time-format '%d/%m/%Y %H:%M:%S' or '%m/%d/%Y %H:%M:%S'.",
            ),
            Self::SpreadsheetDate => malformed(
                "the time looks like a spreadsheet's day number, or was rounded by one; export it as text",
                "Format the column as yyyy-mm-dd hh:mm:ss before you export it.",
            ),
            Self::TimeOutOfRange => malformed("the time is before 1970 or after 9999", OTHER_TIME),
            Self::LongRecord => too_large(
                format!("the record is over --max-record-bytes ({})", settings.max_record_bytes),
                "Raise --max-record-bytes if records are meant to be this long.",
            ),
            Self::DeepJson => too_large(format!("JSON nesting is over {MAX_JSON_DEPTH} levels"), ""),
            Self::DeepWrappers => too_large(
                format!("the record is in over {MAX_WRAPPERS} wrappers"),
                "Have a shipper parse the line that it carries.",
            ),
            Self::ManyEntries => too_large(
                format!("the record holds over {MAX_ENTRIES} events"),
                "Have its producer send smaller batches.",
            ),
        }
    }
}
