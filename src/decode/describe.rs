//! Tells people how a record was read.

use super::entry::{Decoded, Entry};
use super::json;
use super::names::Names;
use super::role::{Priority, Role};
use super::settings::Settings;

pub struct Description {
    /// Such as `JSON` or `access log inside JSON`.
    pub format: String,
    /// What was found and under which name, such as `("url", "request.uri")`.
    pub fields: Vec<(&'static str, String)>,
}

impl Description {
    pub(super) fn of(entry: &Entry<'_>, settings: &Settings) -> Self {
        let (fields, has_time) = (entry.fields, entry.time.is_ok());
        let first_of = |roles: &[Role]| roles.iter().find_map(|&role| fields.field(role));
        let event = first_of(&[Role::Event, Role::EventType, Role::Kind]);
        let times = [Role::Time, Role::Date].into_iter().filter_map(|role| fields.field(role));
        // Each with the setting that may have chosen it.
        let found = [
            ("url", first_of(fields.page_role().as_slice()), settings.url_field.as_ref()),
            ("time", times.min_by_key(|time| time.priority), settings.time_name()),
            ("event ID", fields.id(), settings.id_name()),
            ("method", fields.field(Role::Method), None),
            ("status", fields.field(Role::Status), None),
            ("host", fields.field(Role::Host), None),
            ("address", fields.field(Role::Address), None),
            ("user agent", fields.field(Role::Agent), None),
            ("referrer", fields.field(Role::Referrer), None),
            ("event", event.or(fields.tracker().and(fields.field(Role::BareName))), None),
        ];
        let named = found.into_iter().filter_map(|(label, field, setting)| {
            let is_kafka = settings.takes_kafka_time() || (field.is_none() && has_time);
            let name = match field {
                _ if label == "time" && is_kafka => "@kafka".to_owned(),
                None => return None,
                Some(it) if it.priority == Priority::POSITIONAL => "by position".to_owned(),
                Some(it) if it.priority.is_chosen() && setting.is_some() => setting?.clone(),
                Some(it) if let Some(path) = json::path_of(entry.record, it.text) => path,
                Some(it) => Names::spelling(it.priority)?.to_owned(),
            };
            Some((label, name))
        });
        let inside = fields.wrapper.map_or(String::new(), |wrapper| format!(" inside {}", wrapper.name()));
        Self { format: format!("{}{inside}", fields.layout.name()), fields: named.collect() }
    }
}

impl Decoded<'_> {
    /// An entry's site as people name it, without `www.`.
    pub fn site(&self) -> Option<String> {
        let (Self::Entry(entry), buffer) = (self, &mut Vec::new()) else { return None };
        let site = entry.fields.site(buffer).ok().filter(|site| !site.is_empty())?;
        Some(String::from_utf8_lossy(site.strip_prefix(b"www.").unwrap_or(site)).into_owned())
    }
}
