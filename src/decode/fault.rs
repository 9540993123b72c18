//! Why a record cannot be read, and what would help.

use super::json::MAX_DEPTH;
use super::reader::MAX_WRAPPERS;
use super::site::MAX_GROUP_BYTES;
use super::{Format, Rejection, Settings, TimeField};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    UnknownFormat,
    OtherFormat,
    InvalidJson,
    LoneSurrogate,
    JsonArray,
    NoRequest,
    TemplateMismatch,
    ColumnsMismatch,
    TooManyCells,
    TooFewCells,
    NoUrl,
    NoTime,
    NoKafkaTime,
    UnknownTime,
    AmbiguousDate,
    SpreadsheetDate,
    TimeOutOfRange,
    LongRecord,
    LongUrl,
    LongGroup,
    DeepJson,
    DeepWrappers,
}

impl Fault {
    #[cold]
    pub fn rejection(self, settings: &Settings) -> Rejection {
        let detail = match self {
            Self::LongRecord => {
                let limit = settings.max_record_bytes;
                return Rejection::too_large(format!("the record is over --max-record-bytes ({limit})"));
            }
            Self::LongUrl => {
                let limit = settings.max_url_bytes;
                return Rejection::too_large(format!("the URL is over --max-url-bytes ({limit})"));
            }
            Self::LongGroup => {
                return Rejection::too_large(format!("the --group-by value is over {MAX_GROUP_BYTES} bytes"));
            }
            Self::DeepWrappers => {
                return Rejection::too_large(format!("the record is in over {MAX_WRAPPERS} wrappers"));
            }
            Self::DeepJson => {
                return Rejection::too_large(format!("JSON nesting is over {MAX_DEPTH} levels"));
            }
            Self::UnknownFormat | Self::OtherFormat if settings.format != Format::Auto => {
                &format!("does not fit --format {}", settings.format.name())
            }
            Self::UnknownFormat | Self::OtherFormat => "not JSON, a known access log or a row under a header",
            Self::InvalidJson => "invalid JSON",
            Self::LoneSurrogate => "invalid JSON: a \\u escape is half a surrogate pair",
            Self::JsonArray => "a JSON array, where one record must be one view",
            Self::NoRequest => "an access log line without an HTTP request",
            Self::TemplateMismatch => "does not fit --nginx-log-format",
            Self::ColumnsMismatch => "the row does not have one cell for each of --columns",
            Self::TooManyCells => "the row has more cells than the header",
            Self::TooFewCells => "the row has fewer cells than the header",
            Self::NoUrl => &format!("no field {:?}", settings.url_field.as_deref().unwrap_or("url")),
            Self::NoTime => match &settings.time_field {
                TimeField::Named(name) => &format!("no field {name:?}"),
                _ => "no field \"timestamp\"",
            },
            Self::NoKafkaTime => "no Kafka timestamp for --time-field @kafka",
            Self::UnknownTime if settings.time_format.is_set() => "the time does not fit --time-format",
            Self::UnknownTime => "the time is not valid, or needs --time-format",
            Self::AmbiguousDate => "the date is ambiguous (day or month first?); set --time-format",
            Self::SpreadsheetDate => "the time looks like a spreadsheet's day number; export it as text",
            Self::TimeOutOfRange => "the time is before 1970 or after 9999",
        };
        Rejection::malformed(detail)
    }

    pub fn advice(self, settings: &Settings) -> &'static str {
        match self {
            Self::UnknownFormat | Self::OtherFormat if settings.format != Format::Auto => {
                "Only the format named by --format was tried. Leave it out to detect the format. For a \
                 header with unusual names, set --url-field and --time-field."
            }
            Self::UnknownFormat | Self::OtherFormat | Self::NoRequest => {
                "Tried JSON; Apache, nginx, HAProxy, AWS load balancer, W3C and CloudFront logs; and CSV or \
                 TSV with a header. For another log layout set --nginx-log-format. For a header with \
                 unusual names set --url-field and --time-field; without a header, set --columns."
            }
            Self::InvalidJson | Self::LoneSurrogate | Self::JsonArray | Self::DeepJson => {
                "Tried JSON, which must be one valid object a record. For a log that only resembles JSON, \
                 set --nginx-log-format."
            }
            Self::TemplateMismatch => {
                "Tried --nginx-log-format. Copy it from the log_format directive that wrote this log, in \
                 single quotes so that the shell leaves each $ alone."
            }
            Self::ColumnsMismatch | Self::TooManyCells | Self::TooFewCells => {
                "Tried it as a row. Quote cells that hold the separator, or name the cells with --columns."
            }
            Self::NoUrl => {
                "Tried the usual names, such as url, path and request_uri, unless --url-field is set. Name \
                 the URL's field with --url-field (as in page.address), and the time's with --time-field."
            }
            Self::NoTime | Self::NoKafkaTime => {
                "Tried the usual names, such as timestamp, time and ts, unless --time-field is set. Name \
                 the time's field with --time-field. On a topic, @kafka takes the record's timestamp."
            }
            Self::UnknownTime | Self::AmbiguousDate | Self::SpreadsheetDate | Self::TimeOutOfRange => {
                "Tried epoch numbers, RFC 3339 and the usual log spellings, unless --time-format is set. \
                 Give the spelling, as in --time-format '%d/%m/%Y %H:%M:%S', or another --time-field."
            }
            Self::LongRecord => "Raise --max-record-bytes if records are meant to be this long.",
            Self::LongUrl => "Raise --max-url-bytes, or shorten URLs with --query drop.",
            Self::DeepWrappers => "Have a shipper parse the line that it carries.",
            Self::LongGroup => "Choose a field with short values for --group-by.",
        }
    }
}
