//! How records are to be read. `config` validates these.

use chrono_tz::Tz;

use super::binary::Schemas;
use super::layout::Format;
use super::log::Template;
use super::mapping::Mapping;
use super::time::TimeFormat;
use crate::engine::Span;

#[derive(Clone, Debug)]
pub struct Settings {
    pub format: Format,
    pub schemas: Schemas,
    pub template: Option<Template>,
    /// Names for rows that have no header.
    pub columns: Vec<String>,
    /// A path, or alternatives separated by `|`.
    pub url_field: Option<String>,
    pub time_field: TimeField,
    pub time_format: TimeFormat,
    /// For times without a zone.
    pub time_zone: Option<Tz>,
    pub max_skew: Option<Span>,
    pub id_field: IdField,
    /// Further fields to find, for `Fields::named`.
    pub wanted: Vec<String>,
    /// Whether anything looks at a role other than the URL and the time.
    pub needs_details: bool,
    /// False if a record without a URL may count too.
    pub needs_url: bool,
    pub max_record_bytes: usize,
    pub max_url_bytes: usize,
}

impl Settings {
    pub const DEFAULT_MAX_RECORD_BYTES: usize = 1 << 20;
    pub const DEFAULT_MAX_URL_BYTES: usize = 8192;

    /// Whether these names of columns or variables give the page, and whether they give the time. What is
    /// not needed counts as given.
    pub fn finds_page_and_time<'a>(&self, names: impl Iterator<Item = &'a str>) -> (bool, bool) {
        let mapping = Mapping::new(self);
        let (page, time) = mapping.finds_page_and_time(&mapping.columns(names));
        (page || !self.needs_url, time || self.time_field == TimeField::Kafka)
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            format: Format::AUTO,
            schemas: Schemas::None,
            template: None,
            columns: Vec::new(),
            url_field: None,
            time_field: TimeField::Detected,
            time_format: TimeFormat::Detected,
            time_zone: None,
            max_skew: None,
            id_field: IdField::Detected,
            wanted: Vec::new(),
            needs_details: false,
            needs_url: true,
            max_record_bytes: Self::DEFAULT_MAX_RECORD_BYTES,
            max_url_bytes: Self::DEFAULT_MAX_URL_BYTES,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TimeField {
    Detected,
    Named(String),
    /// The Kafka record's timestamp.
    Kafka,
}

impl TimeField {
    pub fn name(&self) -> Option<&String> {
        if let Self::Named(name) = self { Some(name) } else { None }
    }
}

/// Where an event's ID is, which its copies share.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum IdField {
    /// Where its tracker puts it.
    Detected,
    Named(String),
    Off,
}

impl IdField {
    pub fn name(&self) -> Option<&String> {
        if let Self::Named(name) = self { Some(name) } else { None }
    }
}
