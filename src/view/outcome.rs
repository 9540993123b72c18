//! The rules that drop or change a record.

use crate::named_enum::named_enum;

named_enum! {
    /// The rule by which a record is not a view.
    pub enum Filter {
        /// A Kafka record without a value.
        Tombstone = "tombstone",
        /// A blank record or a W3C directive on Kafka. Files skip such lines.
        Comment = "comment",
        /// A change event that updates or deletes a row.
        Change = "change",
        Event = "event",
        Method = "method",
        Status = "status",
        StaticFile = "static_file",
        Bot = "bot",
        Include = "include",
        Exclude = "exclude",
        /// A condition of `--where` does not hold.
        Where = "where",
        /// It lacks the field of `--key`.
        NoKey = "no_key",
    }
}

impl Filter {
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

named_enum! {
    /// A rule that changes a view's URL.
    pub enum Rewrite {
        Origin = "origin",
        Query = "query",
        Fragment = "fragment",
        PercentEncoding = "percent_encoding",
        LetterCase = "letter_case",
        TrailingSlash = "trailing_slash",
        Replace = "rewrite",
        Collapse = "collapse",
    }
}
