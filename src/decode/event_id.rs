//! The ID that an event shares with its copies.
//!
//! Taking another field for it would lose views, so a name alone is never enough: `event_id` may be a concert.

use super::entry::Entry;
use super::fields::Fields;
use super::role::{Role, Roles};
use super::slots::Field;
use super::value::is_placeholder;
use super::vocabulary::{Producer, Tracker};

const IDS: Roles = Roles::TRACKER_IDS.with(Role::Id).with(Role::OuterId);
/// The values of `type` in Segment's specification.
const SEGMENT_CALLS: [&[u8]; 6] = [b"page", b"screen", b"track", b"identify", b"group", b"alias"];

impl<'a> Entry<'a> {
    /// As `Settings::id_field` asks. Entries that share the ID of the record around them differ by their place
    /// in it, so that a batch's copy repeats each of them, and none repeats another.
    #[inline]
    pub fn id(&self, buffer: &'a mut Vec<u8>) -> Option<&'a [u8]> {
        if !self.fields.has_any(IDS) {
            return None;
        }
        if let Some(own) = self.fields.own_id() {
            return own.text.bytes(buffer).ok();
        }
        buffer.clear();
        self.fields.get(Role::OuterId)?.append_to(buffer).ok()?;
        if self.position > 0 {
            buffer.push(0);
            buffer.extend(self.position.to_le_bytes());
        }
        Some(buffer)
    }
}

impl<'a> Fields<'a> {
    /// Its own, or else that of the record around it.
    pub(super) fn id(&self) -> Option<Field<'a>> {
        self.has_any(IDS).then(|| self.own_id().or(self.field(Role::OuterId)))?
    }

    /// A lone 0 may be the first of a numbering.
    fn own_id(&self) -> Option<Field<'a>> {
        let id = self.field(Role::Id).or_else(|| self.tracker_id());
        id.filter(|id| id.text.raw == b"0" || !is_placeholder(id.text.raw))
    }

    fn tracker_id(&self) -> Option<Field<'a>> {
        let is_call = || self.get(Role::Kind).is_none_or(|kind| SEGMENT_CALLS.contains(&kind.raw));
        let is_built_in = || self.get(Role::Event).is_some_and(|event| event.raw.starts_with(b"$"));
        match self.tracker()? {
            Tracker::Snowplow => self.field(Role::EventId),
            Tracker::Segment if is_call() => self.field(Role::MessageId),
            // Mixpanel's events look like PostHog's where they do not name their library.
            Tracker::PostHog if is_built_in() || self.is_from(Producer::PostHogLibrary) => {
                self.field(Role::Uuid).or(self.field(Role::InsertId))
            }
            Tracker::Mixpanel | Tracker::Amplitude => self.field(Role::InsertId),
            _ => None,
        }
    }
}
