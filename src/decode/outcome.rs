//! What can become of a record.

use std::ops::AddAssign;

use crate::engine::View;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Decoded<'a> {
    View(View<'a>),
    Filtered(Filter),
    Rejected(Rejection),
    /// The schema registry cannot be reached. Try the same record again later.
    Unavailable(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rejection {
    pub reason: RejectReason,
    /// Names the cause. It never quotes the record, so records can be grouped by it.
    pub detail: String,
}

impl Rejection {
    #[cold]
    pub fn malformed(detail: impl Into<String>) -> Self {
        Self { reason: RejectReason::Malformed, detail: detail.into() }
    }

    #[cold]
    pub fn too_large(detail: impl Into<String>) -> Self {
        Self { reason: RejectReason::TooLarge, detail: detail.into() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RejectReason {
    Malformed,
    TooLarge,
}

impl RejectReason {
    pub fn name(self) -> &'static str {
        match self {
            Self::Malformed => "malformed",
            Self::TooLarge => "too_large",
        }
    }
}

/// The rule by which a record is not a view. `filter as usize` is its place in `ALL`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Filter {
    /// A Kafka record without a value.
    Tombstone,
    /// A blank record or a W3C directive on Kafka. Files skip such lines.
    Comment,
    Event,
    Method,
    Status,
    StaticFile,
    Bot,
    Include,
    Exclude,
}

impl Filter {
    pub const ALL: [Self; 9] = [
        Self::Tombstone,
        Self::Comment,
        Self::Event,
        Self::Method,
        Self::Status,
        Self::StaticFile,
        Self::Bot,
        Self::Include,
        Self::Exclude,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Tombstone => "tombstone",
            Self::Comment => "comment",
            Self::Event => "event",
            Self::Method => "method",
            Self::Status => "status",
            Self::StaticFile => "static_file",
            Self::Bot => "bot",
            Self::Include => "include",
            Self::Exclude => "exclude",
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
    Collapse,
}

impl Rewrite {
    pub const ALL: [Self; 7] = [
        Self::Origin,
        Self::Query,
        Self::Fragment,
        Self::PercentEncoding,
        Self::LetterCase,
        Self::TrailingSlash,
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
            Self::Collapse => "collapse",
        }
    }
}

/// Counts of views that were read with a caveat.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Notes {
    /// The Kafka timestamp stood in for a time beyond `--max-skew`.
    pub skewed: u64,
    /// The time had no zone and none was set, so it was taken as UTC.
    pub zoneless: u64,
    /// The URL was changed, by rule.
    pub rewritten: [u64; Rewrite::ALL.len()],
}

impl Notes {
    pub fn rewrites(&self) -> impl Iterator<Item = (Rewrite, u64)> + use<> {
        Rewrite::ALL.into_iter().zip(self.rewritten)
    }
}

impl AddAssign for Notes {
    fn add_assign(&mut self, other: Self) {
        self.skewed += other.skewed;
        self.zoneless += other.zoneless;
        for (sum, count) in self.rewritten.iter_mut().zip(other.rewritten) {
            *sum += count;
        }
    }
}

/// How one record was read, for people.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Description {
    /// Such as `JSON` or `access log inside JSON`.
    pub format: String,
    /// What was found and under which name, such as `("url", "request.uri")`.
    pub fields: Vec<(&'static str, String)>,
}
