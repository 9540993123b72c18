//! The parts of a record that matter. They point into its text.

use std::cmp::Ordering;

use bumpalo::Bump;
use percent_encoding::percent_decode;
use smallvec::SmallVec;

use super::escape::Escape;
use super::fault::Result;
use super::layout::Layout;
use super::names::{Names, Signs};
use super::role::{Priority, Role, Roles};
use super::slots::{Field, Slots};
use super::text::Text;
use super::vocabulary::{Producer, Tracker};
use super::{form, site};
use crate::engine::MAX_VALUES;

/// More wanted fields than these cost an allocation for each record.
const INLINE_NAMED: usize = 24;

pub struct Fields<'a> {
    roles: Slots<'a, { Role::COUNT }>,
    /// By their place in `Settings::wanted`.
    named: Slots<'a, INLINE_NAMED>,
    /// With their places: the fields that have no slot, and the values that follow a field's first.
    more_named: Vec<(usize, Field<'a>)>,
    pub(super) signs: Signs,
    /// For texts that the record holds escaped, and that are read as records or JSON in their turn.
    pub(super) arena: &'a Bump,
    pub layout: Layout,
    /// The layout of the outermost record, if it only carried this one.
    pub wrapper: Option<Layout>,
}

/// What the rest of the program asks of an entry.
impl<'a> Fields<'a> {
    pub fn get(&self, role: Role) -> Option<Text<'a>> {
        self.field(role).map(|field| field.text)
    }

    pub fn has(&self, role: Role) -> bool {
        Roles(self.roles.filled()).has(role)
    }

    /// The field at this place in `Settings::wanted`. Of several values it is the first.
    pub fn named(&self, index: usize) -> Option<Text<'a>> {
        self.named_field(index).map(|field| field.text)
    }

    /// A quick test. If it fails, no field has more than one value.
    pub fn may_have_several(&self) -> bool {
        !self.more_named.is_empty()
    }

    /// All values of the field at this place in `Settings::wanted`, in order and with any repeats.
    pub fn values(&self, index: usize) -> impl Iterator<Item = Text<'a>> {
        self.named.get(index).into_iter().chain(self.more_of(index)).map(|field| field.text)
    }

    pub fn status(&self) -> Option<u16> {
        form::status(self.get(Role::Status)?.raw)
    }

    /// Each of the ways in which it says what happened.
    pub fn event_names(&self) -> impl Iterator<Item = Text<'a>> {
        [Role::Kind, Role::Event, Role::EventType].into_iter().filter_map(|role| self.get(role))
    }

    pub fn tracker(&self) -> Option<Tracker> {
        let tracker = |producer| if let Producer::Tracker(tracker) = producer { Some(tracker) } else { None };
        Names::usual().producers(self.signs).find_map(tracker)
    }

    /// The host of an absolute URL, or else the host field, in lower case. It is empty if there is neither.
    pub fn site<'b>(&self, buffer: &'b mut Vec<u8>) -> Result<&'b [u8]> {
        let mut urls = [Role::Url, Role::Location].into_iter().filter_map(|role| self.get(role));
        let text = urls.find(|url| site::is_absolute(url.raw)).or(self.get(Role::Host));
        buffer.clear();
        text.map_or(Ok(()), |text| text.append_to(buffer))?;
        buffer.make_ascii_lowercase();
        Ok(site::host(buffer))
    }

    /// The user agent with its spaces, which W3C logs write as `+` and CloudFront as `%20` or `%2520`.
    pub fn agent(&self, buffer: &'a mut Vec<u8>) -> Option<&'a [u8]> {
        let agent = self.get(Role::Agent)?;
        if self.has(Role::Edge) {
            buffer.clear();
            buffer.extend(percent_decode(&Vec::from_iter(percent_decode(agent.raw))));
        } else if self.layout.is_w3c() && !agent.raw.contains(&b' ') {
            buffer.clear();
            buffer.extend(agent.raw.iter().map(|&byte| if byte == b'+' { b' ' } else { byte }));
        } else {
            return Some(agent.bytes(buffer).unwrap_or(agent.raw));
        }
        Some(buffer)
    }
}

/// What the parsers do with them.
impl<'a> Fields<'a> {
    pub(super) fn new(arena: &'a Bump) -> Self {
        let (more_named, layout) = (Vec::new(), Layout::Json);
        Self { roles: Slots::new(), named: Slots::new(), more_named, signs: 0, arena, layout, wrapper: None }
    }

    /// Forgets what a parser found before it gave up.
    pub(super) fn clear(&mut self) {
        (self.signs, self.layout) = (0, Layout::Json);
        self.roles.clear(u64::MAX);
        self.named.clear(u64::MAX);
        self.more_named.clear();
    }

    #[inline(always)]
    pub(super) fn offer(&mut self, role: Role, priority: Priority, text: Text<'a>) {
        if !text.is_missing() {
            self.roles.offer(role as usize, Field { text, priority });
        }
    }

    /// A list's item follows the values of its priority. Any other value replaces them.
    #[inline(always)]
    pub(super) fn offer_named(&mut self, index: usize, field: Field<'a>, is_item: bool) {
        if field.text.is_missing() {
            return;
        }
        if index < INLINE_NAMED && !is_item && self.more_named.is_empty() {
            return self.named.offer(index, field);
        }
        // In parts, or the usual path would copy it through memory too.
        self.offer_among_more(index, field.text.raw, (field.text.escape, field.priority), is_item);
    }

    #[inline(never)]
    fn offer_among_more(
        &mut self,
        index: usize,
        raw: &'a [u8],
        (escape, priority): (Escape, Priority),
        is_item: bool,
    ) {
        let field = Field { text: Text { raw, escape }, priority };
        match self.named_field(index).map(|held| field.priority.cmp(&held.priority)) {
            Some(Ordering::Greater) => return,
            // One more shows that there are too many.
            Some(Ordering::Equal) if is_item && self.values(index).count() > MAX_VALUES => return,
            Some(Ordering::Equal) if is_item => return self.more_named.push((index, field)),
            _ => self.more_named.retain(|&(other, _)| other != index),
        }
        if index < INLINE_NAMED {
            self.named.offer(index, field)
        } else {
            self.more_named.push((index, field))
        }
    }

    fn named_field(&self, index: usize) -> Option<&Field<'a>> {
        if index < INLINE_NAMED { self.named.get(index) } else { self.more_of(index).next() }
    }

    fn more_of(&self, index: usize) -> impl Iterator<Item = &Field<'a>> {
        self.more_named.iter().filter(move |&&(other, _)| other == index).map(|(_, field)| field)
    }

    /// Each value of the wanted fields, with its field's place.
    pub(super) fn all_named(&self) -> impl Iterator<Item = (usize, Field<'a>)> {
        let end = (u64::BITS - self.named.filled().leading_zeros()) as usize;
        let inline = (0..end).filter_map(|index| Some((index, *self.named.get(index)?)));
        inline.chain(self.more_named.iter().copied())
    }

    /// Offers what was found by its place in a log line.
    pub(super) fn found(&mut self, role: Role, raw: &'a [u8]) {
        self.offer(role, Priority::POSITIONAL, Text::plain(raw));
    }

    #[inline(always)]
    pub(super) fn field(&self, role: Role) -> Option<Field<'a>> {
        self.roles.get(role as usize).copied()
    }

    pub(super) fn take(&mut self, role: Role) -> Option<Field<'a>> {
        self.field(role).inspect(|_| self.roles.clear(1 << role as u32))
    }

    pub(super) fn has_any(&self, roles: Roles) -> bool {
        Roles(self.roles.filled()).has_any(roles)
    }

    pub(super) fn has_page(&self) -> bool {
        self.has_any(Roles::PAGE)
    }

    pub(super) fn is_chosen(&self, role: Role) -> bool {
        self.field(role).is_some_and(|field| field.priority.is_chosen())
    }

    pub(super) fn is_from(&self, producer: Producer) -> bool {
        self.signs != 0 && Names::usual().producers(self.signs).any(|other| other == producer)
    }

    /// The role that gives the page: the one with the better name. A relative `url` loses to the request,
    /// since nginx's `$uri` is often logged under that name, and that is the URL after rewrites.
    #[inline(always)]
    pub(super) fn page_role(&self) -> Option<Role> {
        let priority = |role| self.field(role).map(|field| field.priority);
        match (self.has(Role::Url), self.has(Role::Location), self.has(Role::Path)) {
            (false, false, false) => self.screen_role(),
            (true, false, false) => Some(Role::Url),
            (false, true, false) => Some(Role::Location),
            (has_url, ..) => {
                let is_absolute = || self.get(Role::Location).is_some_and(|url| site::is_absolute(url.raw));
                let location = Some(Role::Location).filter(|_| !has_url || is_absolute());
                let roles = [Role::Url, Role::Path].into_iter().chain(location);
                roles.filter(|&role| self.has(role)).min_by_key(|&role| priority(role))
            }
        }
    }

    /// A tracker's `screen` call has the screen's name where other calls have the event's.
    #[cold]
    fn screen_role(&self) -> Option<Role> {
        let is_screen = self.get(Role::Kind).is_some_and(|kind| kind.raw == b"screen");
        let roles: &[_] =
            if is_screen { &[Role::BareName, Role::Event, Role::Screen] } else { &[Role::Screen] };
        roles.iter().copied().find(|&role| self.has(role)).filter(|_| self.tracker().is_some())
    }

    /// Takes these roles and the wanted fields from `other`, where it lacks them.
    pub(super) fn fill_in(&mut self, other: &Self, roles: &[Role]) {
        for &role in roles {
            if let Some(field) = other.field(role).filter(|_| !self.has(role)) {
                self.offer(role, field.priority, field.text);
            }
        }
        let lacking = other.all_named().filter(|&(index, _)| self.named(index).is_none());
        for (index, field) in lacking.collect::<SmallVec<[_; 8]>>() {
            self.offer_named(index, field, true);
        }
    }

    /// Replaces the date and the time together.
    pub(super) fn take_time_of(&mut self, other: &Self) {
        self.take(Role::Time);
        self.take(Role::Date);
        self.fill_in(other, &[Role::Time, Role::Date]);
    }
}
