//! Finds the entries of a record: in its lines, in a tracker's batch, in a shipper's message, or in the
//! envelope of a change event. An entry takes from the records around it what it lacks itself.

use super::detector::{Contents, Detector};
use super::fault::{Fault, MAX_ENTRIES, MAX_WRAPPERS};
use super::fields::Fields;
use super::json::{self, ValueType};
use super::record::is_comment;
use super::role::{Priority, Role, Roles};
use super::table::Table;
use super::text::{Text, without_hole};
use super::vocabulary::Producer;

/// Envelopes and batches deeper than this are not opened. Each level scans its text again.
const MAX_LEVELS: usize = 8;

/// What a record is to those inside it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Relation {
    /// It holds several, and may describe the client that sent them.
    Batch,
    /// It describes the same request.
    SameRequest,
    /// It only carries one. It may name the event, but its host, type and status are its own.
    Carrier,
}

/// Why a part of a record is no entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoEntry {
    /// Nothing but comments and white space, or an empty array.
    Blank,
    /// A change event that is not an insert.
    Change,
    Fault(Fault),
}

/// Takes an entry, and its part of the record if that has several.
pub type Take<'t> = dyn FnMut(Option<&[u8]>, Result<&Fields<'_>, NoEntry>) + 't;

/// Whether these fields are an entry as they stand. Most are, and need no unpacking.
#[inline(always)]
pub fn is_entry(fields: &Fields<'_>) -> bool {
    let has_own_page = || fields.has_page() && !fields.is_chosen(Role::Url) && !fields.has(Role::Operation);
    !fields.has_any(Roles::CONTAINERS.with(Role::Operation))
        || (has_own_page() && fields.get(Role::Message).is_none_or(|message| !may_hold_url(message)))
}

/// A quick test that spares the parsers most of what loggers put in `msg`.
fn may_hold_url(message: Text<'_>) -> bool {
    message.raw.contains(&b'/')
}

/// Where in its record a text is.
#[derive(Clone, Copy)]
pub struct Unpacker<'u> {
    detector: &'u Detector,
    /// The record around it.
    outer: Option<(&'u Fields<'u>, Relation)>,
    part: Option<&'u [u8]>,
    level: usize,
    /// How many messages are around it.
    wrappers: usize,
}

impl<'u> Unpacker<'u> {
    pub fn new(detector: &'u Detector) -> Self {
        Self { detector, outer: None, part: None, level: 0, wrappers: 0 }
    }

    /// Whether a record has too many entries. That must be known before the first is counted.
    pub fn is_over_limit(self, text: &[u8], table: Option<&Table>) -> bool {
        // Between two entries there is a comma, a line end, or the escape of one.
        let separators = || memchr::memchr3_iter(b',', b'\n', b'\\', text).nth(MAX_ENTRIES - 1);
        let mut entries = 0;
        if text.len() > MAX_ENTRIES && separators().is_some() {
            self.read(text, table, &mut |_, _| entries += 1);
        }
        entries > MAX_ENTRIES
    }

    fn read(self, text: &[u8], table: Option<&Table>, take: &mut Take<'_>) {
        let mut fields = self.detector.fields();
        let contents = self.detector.read(text, table, false, &mut fields);
        self.unpack(text, contents, fields, take);
    }

    /// Goes on from what the detector made of `text`. It calls `take` at least once.
    pub fn unpack(
        self,
        text: &[u8],
        contents: Result<Contents, Fault>,
        fields: Fields<'_>,
        take: &mut Take<'_>,
    ) {
        match contents {
            Ok(Contents::Fields) => self.open(fields, take),
            Ok(Contents::Lines) => self.lines(text, take),
            Ok(Contents::JsonArray) => match json::children(text) {
                Ok(items) if items.is_empty() => take(self.part, Err(NoEntry::Blank)),
                Ok(items) => self.items(&items, take),
                Err(fault) => take(self.part, Err(NoEntry::Fault(fault))),
            },
            Err(_) if without_hole(text).trim_ascii().is_empty() || is_comment(text) => {
                take(self.part, Err(NoEntry::Blank))
            }
            Err(Fault::UnknownFormat | Fault::InvalidJson) if text.contains(&0) => self.torn(text, take),
            Err(fault) => take(self.part, Err(NoEntry::Fault(fault))),
        }
    }

    /// A crash cuts a line short, and leaves a run of zeros between it and the next.
    fn torn(self, text: &[u8], take: &mut Take<'_>) {
        let (cut, line) = text.split_at(memchr::memrchr(0, text).map_or(0, |last| last + 1));
        let has_line = cut.ends_with(&[0; 8]) && self.is_readable(line, true);
        take(if has_line { Some(cut) } else { self.part }, Err(NoEntry::Fault(Fault::NulBytes)));
        if has_line {
            Unpacker { part: Some(line), ..self }.read(line, None, take);
        }
    }

    fn lines(self, text: &[u8], take: &mut Take<'_>) {
        let (mut table, mut is_blank) = (None, true);
        for line in lines(text) {
            let may_be_header = (is_blank && table.is_none()) || line.starts_with(b"#Fields:");
            if may_be_header && let Some(header) = self.detector.header(line) {
                table = Some(header);
            } else if !is_comment(line) {
                is_blank = false;
                Unpacker { part: Some(line), ..self }.read(line, table.as_ref(), take);
            }
        }
        if is_blank {
            take(self.part, Err(NoEntry::Blank));
        }
    }

    /// Each item of an array is a record, or a string with a line in it.
    fn items(self, items: &[json::Child<'_>], take: &mut Take<'_>) {
        for item in items {
            let unpacker = Unpacker { part: Some(item.text.raw), level: self.level + 1, ..self };
            let mut fields = self.detector.fields();
            let read = match item.value_type {
                ValueType::Object => self.detector.read_object(item.text.raw, &mut fields),
                ValueType::String => {
                    fields.offer(Role::Message, Priority::POSITIONAL, item.text);
                    Ok(())
                }
                _ => Err(Fault::UnknownFormat),
            };
            match read {
                Ok(()) => unpacker.open(fields, take),
                Err(fault) => take(unpacker.part, Err(NoEntry::Fault(fault))),
            }
        }
    }

    fn inside<'i>(self, outer: &'i Fields<'i>, relation: Relation) -> Unpacker<'i>
    where
        'u: 'i,
    {
        Unpacker { outer: Some((outer, relation)), level: self.level + 1, ..self }
    }

    /// Gives the entry that these fields are, or the entries that they hold.
    fn open<'f>(self, mut fields: Fields<'f>, take: &mut Take<'_>)
    where
        'u: 'f,
    {
        if let Some((outer, relation)) = self.outer {
            inherit(&mut fields, outer, relation);
        }
        if is_other_change(&mut fields) {
            return take(self.part, Err(NoEntry::Change));
        }
        if self.level < MAX_LEVELS {
            if let Some(mut inner) = self.envelope(&fields) {
                if is_the_record(&inner, &fields) {
                    inner.fill_in(&fields, &[Role::Message]);
                    return self.inside(&fields, Relation::SameRequest).open(inner, take);
                } else if !self.detector.settings.needs_url {
                    complete(&mut fields, &inner);
                }
            }
            if let Some(items) = self.batch(&fields) {
                return self.inside(&fields, Relation::Batch).items(&items, take);
            }
        }
        match fields.get(Role::Message).filter(|_| !fields.is_chosen(Role::Url)) {
            Some(message) => self.message(message, &fields, take),
            None => take(self.part, Ok(&fields)),
        }
    }

    /// The items of a record that is only a batch. An event may have an array too, such as an order's products.
    fn batch<'f>(self, fields: &Fields<'f>) -> Option<json::Children<'f>> {
        let array = fields.field(Role::Entries).filter(|_| !fields.has_page() && !fields.has(Role::Event))?;
        let has_usual_name = array.priority != Priority::LAST;
        let has_time = fields.has_any(Roles::TIME);
        if (has_time && !has_usual_name)
            || fields.all_named().any(|(_, named)| array.text.encloses(named.text))
        {
            return None;
        }
        let items = json::children(array.text.raw).ok()?;
        let (first, mut inner) = (items.first()?, self.detector.fields());
        let is_batch = if first.value_type == ValueType::Object {
            self.detector.read_object(first.text.raw, &mut inner).ok()?;
            let is_timed = inner.has_any(Roles::TIME);
            let holds_page = inner.has_any(Roles::PAGE.and(Roles::CONTAINERS));
            if has_usual_name {
                is_timed || holds_page || inner.event_names().next().is_some() || fields.has(Role::Operation)
            } else {
                is_timed && (holds_page || inner.all_named().next().is_some())
            }
        } else {
            has_usual_name && !has_time
        };
        is_batch.then_some(items)
    }

    fn envelope<'f>(self, fields: &Fields<'f>) -> Option<Fields<'f>> {
        let envelope = fields.get(Role::Envelope)?;
        // A change event's time and details are those of the row in which a setting found the URL.
        let is_row =
            fields.has(Role::Operation) && fields.get(Role::Url).is_some_and(|url| envelope.encloses(url));
        if fields.has_page() && !is_row {
            return None;
        }
        let mut inner = Fields::new(fields.arena);
        self.detector.read_object(envelope.raw, &mut inner).ok()?;
        Some(inner)
    }

    /// A message that reads as a view replaces the record around it. Any other is just a remark.
    fn message(self, message: Text<'_>, outer: &Fields<'_>, take: &mut Take<'_>) {
        let stands_alone = outer.has_page() || !self.detector.settings.needs_url;
        let give_up = |fault, take: &mut Take<'_>| {
            take(self.part, if stands_alone { Ok(outer) } else { Err(NoEntry::Fault(fault)) });
        };
        if outer.has_page() && !may_hold_url(message) {
            return take(self.part, Ok(outer));
        }
        if self.wrappers == MAX_WRAPPERS {
            return give_up(Fault::DeepWrappers, take);
        }
        let text = match outer.arena.unescape(message) {
            Ok(text) => text,
            Err(fault) => return give_up(fault, take),
        };
        let relation = if outer.has_page() { Relation::SameRequest } else { Relation::Carrier };
        let unpacker = Unpacker { wrappers: self.wrappers + 1, ..self.inside(outer, relation) };
        let mut inner = self.detector.fields();
        match self.detector.read(text, None, false, &mut inner) {
            Ok(Contents::Fields) if outer.has_page() && !inner.has_page() => take(self.part, Ok(outer)),
            Ok(Contents::JsonArray) if stands_alone => take(self.part, Ok(outer)),
            Ok(Contents::Lines) if !lines(text).any(|line| self.is_readable(line, outer.has_page())) => {
                give_up(Fault::UnknownMessage, take);
            }
            Err(Fault::UnknownFormat) => give_up(Fault::UnknownMessage, take),
            // A shipper may have taken a URL out of such a line.
            Err(fault @ (Fault::ErrorLogLine | Fault::NoRequest)) => {
                take(self.part, Err(NoEntry::Fault(fault)))
            }
            Err(fault) => give_up(fault, take),
            contents => unpacker.unpack(text, contents, inner, take),
        }
    }

    fn is_readable(self, line: &[u8], needs_page: bool) -> bool {
        let mut fields = self.detector.fields();
        self.detector.read(line, None, true, &mut fields).is_ok() && (fields.has_page() || !needs_page)
    }
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = text.split(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line));
    lines.filter(|line| !line.trim_ascii().is_empty())
}

/// An entry's own time wins, unless a setting names a field of the record that wraps it.
fn inherit<'f>(fields: &mut Fields<'f>, outer: &Fields<'f>, relation: Relation) {
    use Role::{Address, Agent, Event, EventType, Host, Kind, Method, Referrer, Status, Subrequest};
    let roles: &[Role] = match relation {
        Relation::Batch => &[Agent, Address, Host],
        Relation::SameRequest => {
            &[Agent, Address, Host, Referrer, Method, Status, Kind, Event, EventType, Subrequest]
        }
        Relation::Carrier => &[Event, EventType],
    };
    fields.fill_in(outer, roles);
    if let Some(id) = outer.id() {
        fields.offer(Role::OuterId, id.priority, id.text);
    }
    if outer.is_chosen(Role::Url) {
        fields.fill_in(outer, &[Role::Url]);
    }
    if (outer.is_chosen(Role::Time) && relation != Relation::Batch) || !fields.has_any(Roles::TIME) {
        fields.take_time_of(outer);
    }
    fields.wrapper = outer.wrapper.or(Some(outer.layout)).filter(|&layout| layout != fields.layout);
}

/// Whether an envelope holds the real record, and not just some details of the one around it.
fn is_the_record(inner: &Fields<'_>, outer: &Fields<'_>) -> bool {
    let may_hold_more = Roles::of(&[Role::Envelope, Role::Message, Role::Operation]);
    inner.has_any(Roles::PAGE.and(may_hold_more))
        || outer.has(Role::Operation)
        || (!outer.has_any(Roles::TIME) && inner.has_any(Roles::TIME.with(Role::Entries)))
}

/// Adds an envelope's details to an event without a page. Of two times, the one with the better name counts.
fn complete<'f>(fields: &mut Fields<'f>, details: &Fields<'f>) {
    fields.fill_in(details, &[]);
    let priority =
        |fields: &Fields<'_>| fields.field(Role::Time).map_or(Priority::LAST, |time| time.priority);
    if priority(details) < priority(fields) {
        fields.take_time_of(details);
    }
}

/// Whether a change event updates or deletes a row. The view was counted when the row was inserted.
fn is_other_change(fields: &mut Fields<'_>) -> bool {
    // The last is the value of `__deleted`, which Debezium adds to a row without its envelope.
    const OTHERS: [&str; 10] =
        ["u", "d", "t", "m", "update", "delete", "truncate", "replace", "update-insert", "true"];
    if fields.has(Role::Kind)
        && fields.is_from(Producer::ChangeCapture)
        && let Some(kind) = fields.take(Role::Kind)
    {
        fields.offer(Role::Operation, kind.priority, kind.text);
    }
    let is_other =
        |operation: Text<'_>| OTHERS.iter().any(|other| operation.raw.eq_ignore_ascii_case(other.as_bytes()));
    fields.get(Role::Operation).is_some_and(is_other)
}
