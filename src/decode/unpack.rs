//! Finds the entries of a record: in its lines, in a tracker's batch, in a shipper's message, or in the
//! envelope of a change event. An entry takes from the records around it what it lacks itself.

use std::cell::Cell;

use super::detector::{Contents, Detector, Read};
use super::entry::Decoded;
use super::fault::{Fault, MAX_ENTRIES, MAX_WRAPPERS, Result};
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

/// Takes a part of the record, and the fields of its entry or what it is instead.
pub type Take<'t> = dyn for<'a> Fn(&'a [u8], Result<&'a Fields<'a>, Decoded<'a>>) + 't;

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
    take: &'u Take<'u>,
    /// The record, or one of its lines or items.
    part: &'u [u8],
    /// The record around it.
    outer: Option<(&'u Fields<'u>, Relation)>,
    level: usize,
    /// How many messages are around it.
    wrappers: usize,
}

impl<'u> Unpacker<'u> {
    pub fn new(detector: &'u Detector, record: &'u [u8], take: &'u Take<'u>) -> Self {
        Self { detector, take, part: record, outer: None, level: 0, wrappers: 0 }
    }

    /// Goes on from what the detector made of the record's text. It calls `take` at least once.
    pub fn unpack_record(self, text: &'u [u8], table: Option<&Table>, read: Read, fields: &mut Fields<'u>) {
        // That there are too many entries must be known before the first is counted. Between two of them there is
        // a comma, a line end, or the escape of one.
        let (entries, mut separators) = (Cell::new(0), memchr::memchr3_iter(b',', b'\n', b'\\', text));
        if text.len() > MAX_ENTRIES && separators.nth(MAX_ENTRIES - 1).is_some() {
            Unpacker { take: &|_, _| entries.update(|count| count + 1), ..self }.read(text, table);
        }
        match entries.get() {
            _ if self.part.is_empty() => self.give(Err(Decoded::Tombstone)),
            0..=MAX_ENTRIES => self.unpack(text, read, fields),
            _ => self.reject(Fault::ManyEntries),
        }
    }

    fn give(self, found: Result<&Fields<'_>, Decoded<'_>>) {
        (self.take)(self.part, found);
    }

    fn reject(self, fault: Fault) {
        self.give(Err(Decoded::Rejected(fault.rejection(&self.detector.settings), self.part)));
    }

    fn read(self, text: &'u [u8], table: Option<&Table>) {
        let mut fields = self.detector.fields();
        self.unpack(text, self.detector.read(text, table, false, &mut fields), &mut fields);
    }

    fn unpack(self, text: &'u [u8], read: Read, fields: &mut Fields<'u>) {
        let is_blank = || without_hole(text).trim_ascii().is_empty();
        match read {
            Ok(Contents::Fields) => self.open(fields),
            Ok(Contents::Lines) => self.lines(text),
            Ok(Contents::JsonArray) => match json::children(text) {
                Ok(items) if items.is_empty() => self.give(Err(Decoded::Comment)),
                Ok(items) => self.items(&items),
                Err(fault) => self.reject(fault),
            },
            Err(_) if is_blank() || is_comment(text) => self.give(Err(Decoded::Comment)),
            Err(Fault::UnknownFormat | Fault::InvalidJson) if text.contains(&0) => self.torn(text),
            Err(fault) => self.reject(fault),
        }
    }

    /// A crash cuts a line short, and leaves a run of zeros between it and the next.
    fn torn(self, text: &'u [u8]) {
        let (cut, line) = text.split_at(memchr::memrchr(0, text).map_or(0, |last| last + 1));
        if !cut.ends_with(&[0; 8]) || !self.is_readable(line, true) {
            return self.reject(Fault::NulBytes);
        }
        Self { part: cut, ..self }.reject(Fault::NulBytes);
        Self { part: line, ..self }.read(line, None);
    }

    fn lines(self, text: &'u [u8]) {
        let (mut table, mut is_blank) = (None, true);
        for line in lines(text) {
            let may_be_header = (is_blank && table.is_none()) || line.starts_with(b"#Fields:");
            if may_be_header && let Some(header) = self.detector.header(line) {
                table = Some(header);
            } else if !is_comment(line) {
                is_blank = false;
                Self { part: line, ..self }.read(line, table.as_ref());
            }
        }
        if is_blank {
            self.give(Err(Decoded::Comment));
        }
    }

    /// Each item of an array is a record, or a string with a line in it.
    fn items(self, items: &[json::Child<'u>]) {
        for &json::Child { value_type, text, .. } in items {
            let item = Self { part: text.raw, level: self.level + 1, ..self };
            let mut fields = self.detector.fields();
            let read = match value_type {
                ValueType::Object => self.detector.read_object(text.raw, &mut fields),
                ValueType::String => {
                    fields.offer(Role::Message, Priority::POSITIONAL, text);
                    Ok(())
                }
                _ => Err(Fault::UnknownFormat),
            };
            if let Err(fault) = read { item.reject(fault) } else { item.open(&mut fields) }
        }
    }

    fn inside(self, outer: &'u Fields<'u>, relation: Relation) -> Self {
        Self { outer: Some((outer, relation)), level: self.level + 1, ..self }
    }

    /// Gives the entry that these fields are, or the entries that they hold.
    fn open(self, fields: &mut Fields<'u>) {
        if let Some((outer, relation)) = self.outer {
            inherit(fields, outer, relation);
        }
        if is_other_change(fields) {
            return self.give(Err(Decoded::Change));
        }
        let may_open = self.level < MAX_LEVELS;
        if may_open && let Some(inner) = self.envelope(fields) {
            if is_the_record(&inner, fields) {
                let mut record = inner;
                record.fill_in(fields, &[Role::Message]);
                return self.inside(fields, Relation::SameRequest).open(&mut record);
            } else if !self.detector.settings.needs_url {
                // It has the details of an event without a page. Of two times, the better name counts.
                fields.fill_in(&inner, &[]);
                let priority =
                    |of: &Fields<'_>| of.field(Role::Time).map_or(Priority::LAST, |it| it.priority);
                if priority(&inner) < priority(fields) {
                    fields.take_time_of(&inner);
                }
            }
        }
        if may_open && let Some(items) = self.batch(fields) {
            return self.inside(fields, Relation::Batch).items(&items);
        }
        let message = fields.get(Role::Message).filter(|_| !fields.is_chosen(Role::Url));
        let message = message.filter(|&message| !fields.has_page() || may_hold_url(message));
        // A message that reads as a view replaces the record around it. Any other is just a remark.
        match message.map(|message| self.message(message, fields)) {
            Some(Ok(())) => {}
            // A shipper may have taken a URL out of such a line.
            Some(Err(fault @ (Fault::ErrorLogLine | Fault::NoRequest))) => self.reject(fault),
            Some(Err(fault)) if !self.stands_alone(fields) => self.reject(fault),
            _ => self.give(Ok(fields)),
        }
    }

    fn stands_alone(self, fields: &Fields<'_>) -> bool {
        fields.has_page() || !self.detector.settings.needs_url
    }

    /// The items of a record that is only a batch. An event may have an array too, such as an order's products.
    fn batch(self, fields: &Fields<'u>) -> Option<json::Children<'u>> {
        let array = fields.field(Role::Entries).filter(|_| !fields.has_page() && !fields.has(Role::Event))?;
        let (has_usual_name, has_time) = (array.priority != Priority::LAST, fields.has_any(Roles::TIME));
        if (has_time && !has_usual_name) || fields.all_named().any(|(_, it)| array.text.encloses(it.text)) {
            return None;
        }
        let items = json::children(array.text.raw).ok()?;
        if items.first()?.value_type != ValueType::Object {
            return (has_usual_name && !has_time).then_some(items);
        }
        let mut first = self.detector.fields();
        self.detector.read_object(items[0].text.raw, &mut first).ok()?;
        let is_timed = first.has_any(Roles::TIME);
        let holds_page = first.has_any(Roles::PAGE.and(Roles::CONTAINERS));
        let is_batch = if has_usual_name {
            is_timed || holds_page || first.event_names().next().is_some() || fields.has(Role::Operation)
        } else {
            is_timed && (holds_page || first.all_named().next().is_some())
        };
        is_batch.then_some(items)
    }

    fn envelope(self, fields: &Fields<'u>) -> Option<Fields<'u>> {
        let envelope = fields.get(Role::Envelope)?;
        // A change event's time and details are those of the row in which a setting found the URL.
        let is_row =
            fields.has(Role::Operation) && fields.get(Role::Url).is_some_and(|url| envelope.encloses(url));
        if fields.has_page() && !is_row {
            return None;
        }
        let mut inner = self.detector.fields();
        self.detector.read_object(envelope.raw, &mut inner).ok().map(|()| inner)
    }

    /// Gives the message's entries, or else nothing and the reason.
    fn message(self, message: Text<'_>, outer: &'u Fields<'u>) -> Result<()> {
        if self.wrappers == MAX_WRAPPERS {
            return Err(Fault::DeepWrappers);
        }
        let (text, mut inner) = (message.kept_in(outer.arena)?, self.detector.fields());
        let read = self.detector.read(text, None, false, &mut inner);
        let is_record = match read {
            Ok(Contents::Fields) => inner.has_page() || !outer.has_page(),
            Ok(Contents::JsonArray) => !self.stands_alone(outer),
            Ok(Contents::Lines) => lines(text).any(|line| self.is_readable(line, outer.has_page())),
            Err(Fault::UnknownFormat) => false,
            Err(fault) => return Err(fault),
        };
        let relation = if outer.has_page() { Relation::SameRequest } else { Relation::Carrier };
        let unpacker = Self { wrappers: self.wrappers + 1, ..self.inside(outer, relation) };
        is_record.then(|| unpacker.unpack(text, read, &mut inner)).ok_or(Fault::UnknownMessage)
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
    let is_other = |it: Text<'_>| OTHERS.iter().any(|other| it.raw.eq_ignore_ascii_case(other.as_bytes()));
    fields.get(Role::Operation).is_some_and(is_other)
}
