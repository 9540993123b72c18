//! Tells people how a record was read.

use super::entry::Entry;
use super::json;
use super::layout::Layout;
use super::names::Names;
use super::role::{Priority, Role};
use super::settings::{Settings, TimeField};
use super::slots::Field;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Description {
    /// Such as `JSON` or `access log inside JSON`.
    pub format: String,
    /// What was found and under which name, such as `("url", "request.uri")`.
    pub fields: Vec<(&'static str, String)>,
}

impl Description {
    pub(super) fn of(entry: &Entry<'_>, settings: &Settings) -> Self {
        let (Entry { fields, record, .. }, is_timed) = (*entry, entry.time.is_ok());
        let first_of = |roles: &[Role]| roles.iter().find_map(|&role| fields.field(role));
        let name = |Field { priority, text }| match priority {
            Priority::POSITIONAL => Some("by position".to_owned()),
            _ => json::path_of(record, text).or_else(|| Names::spelling(priority).map(String::from)),
        };
        let chosen = |field: Option<Field<'_>>, setting: Option<&String>| {
            setting.filter(|_| field.is_some_and(|field| field.priority.is_chosen())).cloned()
        };
        let (page, time) =
            (fields.page_role().and_then(|role| fields.field(role)), first_of(&[Role::Time, Role::Date]));
        let time_setting = match &settings.time_field {
            TimeField::Detected if time.is_some() || !is_timed => None,
            TimeField::Named(name) => chosen(time, Some(name)),
            TimeField::Detected | TimeField::Kafka => Some("@kafka".to_owned()),
        };
        let details = [
            ("method", first_of(&[Role::Method])),
            ("status", first_of(&[Role::Status])),
            ("host", first_of(&[Role::Host])),
            ("address", first_of(&[Role::Address])),
            ("user agent", first_of(&[Role::Agent])),
            ("referrer", first_of(&[Role::Referrer])),
            (
                "event",
                first_of(&[Role::Event, Role::EventType, Role::Kind])
                    .or(fields.tracker().and(fields.field(Role::BareName))),
            ),
        ];
        let named = [
            ("url", chosen(page, settings.url_field.as_ref()).or(page.and_then(name))),
            ("time", time_setting.or(time.and_then(name))),
            ("event ID", chosen(fields.id(), settings.id_field.name()).or(fields.id().and_then(name))),
        ];
        let named = named.into_iter().chain(details.map(|(label, field)| (label, field.and_then(name))));
        let format = match fields.wrapper {
            Some(wrapper) => format!("{} inside {}", fields.layout.name(), wrapper.name()),
            None => fields.layout.name().to_owned(),
        };
        Self { format, fields: named.filter_map(|(label, name)| Some((label, name?))).collect() }
    }

    /// A binary record was read as the JSON that it was turned into.
    pub(super) fn encoded_as(mut self, encoding: Option<&str>) -> Self {
        if let Some((start, encoding)) = self.format.strip_suffix(Layout::Json.name()).zip(encoding) {
            self.format = format!("{start}{encoding}");
        }
        self
    }
}
