//! Why a record cannot be read, and the limits that it may be over.

/// As in `serde_json`.
pub const MAX_JSON_DEPTH: usize = 127;
/// How many messages deep an entry may be, as in a shipper's event around a container's.
pub const MAX_WRAPPERS: usize = 3;
/// How many entries one record may hold.
pub const MAX_ENTRIES: usize = 10_000;

pub type Result<T, E = Fault> = std::result::Result<T, E>;

/// It fills a word. As one byte it would share a word with the value in a `Result`, and reading that word
/// back after writing its parts stalls the processor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(usize)]
pub enum Fault {
    UnknownFormat,
    /// A line that mentions a request, but not where a known log has it.
    UnknownLayout,
    /// A shipper's event without a URL, whose message is in no known format.
    UnknownMessage,
    OtherFormat,
    ErrorLogLine,
    /// In a text that no parser took.
    NulBytes,
    InvalidJson,
    LoneSurrogate,
    NoRequest,
    TemplateMismatch,
    ColumnsMismatch,
    TooManyCells,
    TooFewCells,
    NoUrl,
    NoTime,
    NoKafkaTime,
    UnknownTime,
    /// It lacks the year, the date or the time of day.
    PartialTime,
    AmbiguousDate,
    SpreadsheetDate,
    TimeOutOfRange,
    LongRecord,
    DeepJson,
    DeepWrappers,
    ManyEntries,
}
