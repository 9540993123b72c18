//! The rules that drop or change a record.

/// The rule by which a record is not a view. `filter as usize` is its place in `ALL`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Filter {
    /// A Kafka record without a value.
    Tombstone,
    /// A blank record or a W3C directive on Kafka. Files skip such lines.
    Comment,
    /// A change event that updates or deletes a row.
    Change,
    Event,
    Method,
    Status,
    StaticFile,
    Bot,
    Include,
    Exclude,
    /// A condition of `--where` does not hold.
    Where,
    /// It lacks the field of `--key`.
    NoKey,
}

impl Filter {
    pub const ALL: [Self; 12] = [
        Self::Tombstone,
        Self::Comment,
        Self::Change,
        Self::Event,
        Self::Method,
        Self::Status,
        Self::StaticFile,
        Self::Bot,
        Self::Include,
        Self::Exclude,
        Self::Where,
        Self::NoKey,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Tombstone => "tombstone",
            Self::Comment => "comment",
            Self::Change => "change",
            Self::Event => "event",
            Self::Method => "method",
            Self::Status => "status",
            Self::StaticFile => "static_file",
            Self::Bot => "bot",
            Self::Include => "include",
            Self::Exclude => "exclude",
            Self::Where => "where",
            Self::NoKey => "no_key",
        }
    }

    /// What the rule drops, and the setting that changes it.
    pub fn remedy(self) -> &'static str {
        match self {
            Self::Tombstone | Self::Comment => "such records hold nothing to count",
            Self::Change => "of a table's changes, only inserted rows are views",
            Self::Event => {
                "only events that are named like a page view count; ask for others by name, such as \
                 --where event=article_read, or for all with --other-events keep"
            }
            Self::Method => "--methods says which methods count",
            Self::Status => "--statuses says which statuses count",
            Self::StaticFile => "it goes by the path's extension; --static-files keep counts such pages",
            Self::Bot => "it goes by the user agent; see --not-bot-pattern and --bots keep",
            Self::Include => "the page matches no pattern of --include",
            Self::Exclude => "the page matches a pattern of --exclude",
            Self::Where => "a condition of --where does not hold; letter case matters there",
            Self::NoKey => "the field of --key is missing",
        }
    }
}

/// A rule that changes a view's URL. `rewrite as usize` is its place in `ALL`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Rewrite {
    Origin,
    Query,
    Fragment,
    PercentEncoding,
    LetterCase,
    TrailingSlash,
    Replace,
    Collapse,
}

impl Rewrite {
    pub const ALL: [Self; 8] = [
        Self::Origin,
        Self::Query,
        Self::Fragment,
        Self::PercentEncoding,
        Self::LetterCase,
        Self::TrailingSlash,
        Self::Replace,
        Self::Collapse,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Origin => "origin",
            Self::Query => "query",
            Self::Fragment => "fragment",
            Self::PercentEncoding => "percent_encoding",
            Self::LetterCase => "letter_case",
            Self::TrailingSlash => "trailing_slash",
            Self::Replace => "rewrite",
            Self::Collapse => "collapse",
        }
    }
}
