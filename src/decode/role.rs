//! What a field can be to an entry, in the same terms for every format.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The URL as the client asked for it, before any rewrites.
    Url,
    /// A URL that is often absolute, and then gives the site.
    Location,
    /// A URL's path.
    Path,
    Query,
    Fragment,
    /// The name of an app's screen, which is the page where there is no URL.
    Screen,
    Time,
    /// The date for a time of day, or else the time.
    Date,
    Method,
    Status,
    /// Of the response, in bytes.
    Size,
    Agent,
    Address,
    Host,
    User,
    Referrer,
    /// A tracker's kind of call, such as `page` or `track`.
    Kind,
    /// A tracker's name for the event.
    Event,
    /// A tracker's name or number for the type of the event.
    EventType,
    /// An event's name for some trackers, and a screen's for others.
    BareName,
    /// Says that a CDN made this request itself.
    Subrequest,
    /// What a change event did to its row.
    Operation,
    /// CloudFront's edge location. A record that has it has CloudFront's escapes.
    Edge,
    /// The event's ID, in the field that a setting names.
    Id,
    /// The ID of the record around it.
    OuterId,

    // Each of these is the event's ID for some trackers, and may be anything elsewhere.
    MessageId,
    EventId,
    Uuid,
    InsertId,

    // What these mean depends on the rest of the record, and `ambiguous` decides it.
    /// As in `GET / HTTP/1.1`, or a URL alone.
    Request,
    /// nginx's query, which is that of the URL after rewrites.
    Arguments,
    /// A URL's query, or a search term.
    Search,
    /// A URL's path, or the file that a shipper read.
    PathOrFile,
    /// The site, the client or the machine that logged.
    Machine,
    /// The addresses of `X-Forwarded-For`.
    Forwarded,

    // These hold other fields.
    /// Text in which a shipper may have put the real record.
    Message,
    /// A JSON object that may be the real record.
    Envelope,
    /// A JSON array that may hold several records.
    Entries,
    /// A JSON array of `{"key":…,"value":…}` that stands for members of the record.
    Attributes,
}

impl Role {
    pub const COUNT: usize = Self::Attributes as usize + 1;
}

/// A set of roles, with a bit for each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Roles(pub u64);

impl Roles {
    pub const NONE: Self = Self(0);
    pub const PAGE: Self = Self::of(&[Role::Url, Role::Location, Role::Path]);
    /// Those that are, or may turn out to be, the page.
    pub const MAYBE_PAGE: Self = Self::PAGE.and(Self::of(&[Role::Request, Role::PathOrFile]));
    pub const TIME: Self = Self::of(&[Role::Time, Role::Date]);
    pub const CONTAINERS: Self = Self::of(&[Role::Message, Role::Envelope, Role::Entries]);
    pub const TRACKER_IDS: Self = Self::of(&[Role::MessageId, Role::EventId, Role::Uuid, Role::InsertId]);
    /// Those that show an object to be a record.
    pub const SUBSTANCE: Self = Self::MAYBE_PAGE.and(Self::TIME).and(Self::CONTAINERS);

    pub const fn of(roles: &[Role]) -> Self {
        match roles {
            [] => Self::NONE,
            [first, rest @ ..] => Self::of(rest).with(*first),
        }
    }

    pub const fn with(self, role: Role) -> Self {
        Self(self.0 | 1 << role as u32)
    }

    pub const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub const fn has(self, role: Role) -> bool {
        self.0 & 1 << role as u32 != 0
    }

    pub const fn has_any(self, of: Self) -> bool {
        self.0 & of.0 != 0
    }
}

/// Among several fields for one role, the one with the lowest number counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Priority(pub u16);

impl Priority {
    /// Found by its place in a log line. Only fields that a setting names come before it.
    pub const POSITIONAL: Self = Self(0x4000);
    /// That of the first of the usual names.
    pub const FIRST_USUAL: Self = Self(0x4001);
    /// For a value that does not look like its name.
    pub const LAST: Self = Self(u16::MAX);

    /// For a field that a setting names. Earlier alternatives win, and then paths of fewer steps: a key
    /// that really is `a.b` wins over `b` in `a`.
    pub fn chosen(alternative: u8, steps: u8) -> Self {
        Self(u16::from(alternative) << 6 | u16::from(steps.min(63)))
    }

    pub fn is_chosen(self) -> bool {
        self < Self::POSITIONAL
    }
}
