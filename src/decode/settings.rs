//! How records are to be read.

use chrono_tz::Tz;

use super::binary::Schemas;
use super::layout::Format;
use super::log::Template;
use super::mapping::Mapping;
use super::paths::{checked_name, split_outside_brackets, without_root};
use super::time::TimeFormat;
use crate::engine::Span;
use crate::flags::{from_flags, number, one_of, time_zone};

const MAX_RECORD_BYTES: usize = 64 << 20;
const MAX_URL_BYTES: usize = 64 << 10;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Input")]
pub struct Settings {
    /// Accept one format only: json, common, combined, plain, haproxy, aws-lb, w3c, csv, tsv or logfmt
    #[arg(long, value_name = "FORMAT", default_value = "auto")]
    #[arg(value_parser = one_of(Format::ALL.map(|format| (format.name, format))))]
    pub format: Format,

    /// Read lines by this nginx log_format string
    #[arg(long = "nginx-log-format", value_name = "STRING")]
    pub template: Option<Template>,

    /// Names for the cells of rows without a header, such as timestamp,url
    #[arg(long, value_name = "NAME,...")]
    pub columns: Option<String>,

    /// Field that holds the URL, such as page.address [default: detected]
    #[arg(long, value_name = "FIELD", value_parser = field_path)]
    pub url_field: Option<String>,

    /// Field that holds the time, or @kafka for the record's timestamp [default: detected]
    #[arg(long, value_name = "FIELD", value_parser = field_or("@kafka"))]
    pub time_field: Option<Chosen>,

    /// How times are written: a strftime pattern, epoch-s, epoch-ms, epoch-us or epoch-ns
    #[arg(long, value_name = "FORMAT", default_value = "auto")]
    pub time_format: TimeFormat,

    /// Time zone of times that name none, such as Europe/Berlin [default: UTC]
    #[arg(long, value_name = "ZONE", value_parser = time_zone)]
    pub input_time_zone: Option<Tz>,

    /// Use the Kafka timestamp where a record's own time differs from it by more than this
    #[arg(long, value_name = "DURATION")]
    pub max_skew: Option<Span>,

    /// Field that holds an event's ID, so that its copies count once; off counts all [default: a known tracker's]
    #[arg(long = "dedupe-field", value_name = "FIELD|off", value_parser = field_or("off"))]
    pub id_field: Option<Chosen>,

    /// Reject a longer record or line
    #[arg(long, value_name = "BYTES", default_value = "1048576", value_parser = number(16..=MAX_RECORD_BYTES))]
    pub max_record_bytes: usize,

    /// Reject a view with a longer URL
    #[arg(long, value_name = "BYTES", default_value = "8192", value_parser = number(1..=MAX_URL_BYTES))]
    pub max_url_bytes: usize,

    #[arg(skip = Schemas::None)]
    pub schemas: Schemas,
    /// Further fields to find, for `Fields::named`.
    #[arg(skip)]
    pub wanted: Vec<String>,
    /// Whether anything looks at a role other than the URL and the time.
    #[arg(skip)]
    pub needs_details: bool,
    /// False if a record without a URL may count too.
    #[arg(skip = true)]
    pub needs_url: bool,
}

/// What a setting puts in the place of the field that would be detected.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Chosen {
    /// A path, or alternatives separated by `|`.
    Field(String),
    NoField,
}

impl Settings {
    pub fn time_name(&self) -> Option<&String> {
        if let Some(Chosen::Field(name)) = &self.time_field { Some(name) } else { None }
    }

    pub fn id_name(&self) -> Option<&String> {
        if let Some(Chosen::Field(name)) = &self.id_field { Some(name) } else { None }
    }

    pub fn takes_kafka_time(&self) -> bool {
        matches!(self.time_field, Some(Chosen::NoField))
    }

    pub fn column_names(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().flat_map(|names| names.split(',')).map(str::trim)
    }

    /// Whether these names of columns or variables give the page, and whether they give the time. What is
    /// not needed counts as given.
    pub fn finds_page_and_time<'a>(&self, names: impl Iterator<Item = &'a str>) -> (bool, bool) {
        let mapping = Mapping::new(self);
        let (page, time) = mapping.finds_page_and_time(&mapping.columns(names));
        (page || !self.needs_url, time || self.takes_kafka_time())
    }
}

impl Default for Settings {
    fn default() -> Self {
        from_flags(&[])
    }
}

/// It may have alternatives, but nothing derived: the URL and the time are what the rest is derived from.
fn field_path(text: &str) -> Result<String, String> {
    split_outside_brackets(text, "|").try_for_each(|name| checked_name(name).map(drop))?;
    Ok(without_root(text).to_owned())
}

/// Such a field, or the setting's word for none.
fn field_or(none: &'static str) -> impl Fn(&str) -> Result<Chosen, String> + Clone {
    move |text| field_path(text).map(|name| if name == none { Chosen::NoField } else { Chosen::Field(name) })
}
