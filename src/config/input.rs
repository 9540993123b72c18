//! How records are read.

use chrono_tz::Tz;

use super::problems::Problems;
use super::values::{number, one_of, time_zone};
use crate::decode::{Format, IdField, Layout, Settings, Template, TimeField, TimeFormat};
use crate::engine::Span;
use crate::view::Field;

const MAX_RECORD_BYTES: usize = 64 << 20;
const MAX_URL_BYTES: usize = 64 << 10;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Input")]
pub struct InputArgs {
    /// Accept one format only: json, common, combined, plain, haproxy, aws-lb, w3c, csv, tsv or logfmt
    #[arg(long, value_name = "FORMAT", default_value = "auto")]
    #[arg(value_parser = one_of(Format::ALL.map(|format| (format.name, format))))]
    format: Format,

    /// Read lines by this nginx log_format string
    #[arg(long, value_name = "STRING")]
    nginx_log_format: Option<Template>,

    /// Names for the cells of rows without a header, such as timestamp,url
    #[arg(long, value_name = "NAME,...")]
    columns: Option<String>,

    /// Field that holds the URL, such as page.address [default: detected]
    #[arg(long, value_name = "FIELD", value_parser = path)]
    url_field: Option<String>,

    /// Field that holds the time, or @kafka for the record's timestamp [default: detected]
    #[arg(long, value_name = "FIELD", value_parser = path)]
    time_field: Option<String>,

    /// How times are written: a strftime pattern, epoch-s, epoch-ms, epoch-us or epoch-ns
    #[arg(long, value_name = "FORMAT", default_value = "auto")]
    time_format: TimeFormat,

    /// Time zone of times that name none, such as Europe/Berlin [default: UTC]
    #[arg(long, value_name = "ZONE", value_parser = time_zone)]
    input_time_zone: Option<Tz>,

    /// Use the Kafka timestamp where a record's own time differs from it by more than this
    #[arg(long, value_name = "DURATION")]
    max_skew: Option<Span>,

    /// Field that holds an event's ID, so that its copies count once; off counts all [default: a known tracker's]
    #[arg(long, value_name = "FIELD|off", value_parser = path)]
    dedupe_field: Option<String>,

    /// Reject a longer record or line
    #[arg(long, value_name = "BYTES", default_value_t = Settings::DEFAULT_MAX_RECORD_BYTES)]
    #[arg(value_parser = number(16..=MAX_RECORD_BYTES))]
    max_record_bytes: usize,

    /// Reject a view with a longer URL
    #[arg(long, value_name = "BYTES", default_value_t = Settings::DEFAULT_MAX_URL_BYTES)]
    #[arg(value_parser = number(1..=MAX_URL_BYTES))]
    max_url_bytes: usize,
}

impl InputArgs {
    pub fn resolve(&self, needs_url: bool, problems: &mut Problems) -> Settings {
        let args = self.clone();
        let columns = self.columns.iter().flat_map(|names| names.split(','));
        let settings = Settings {
            format: args.format,
            template: args.nginx_log_format,
            columns: columns.map(|name| name.trim().to_owned()).collect(),
            url_field: args.url_field,
            time_field: match args.time_field {
                None => TimeField::Detected,
                Some(name) if name == "@kafka" => TimeField::Kafka,
                Some(name) => TimeField::Named(name),
            },
            time_format: args.time_format,
            time_zone: args.input_time_zone,
            max_skew: args.max_skew,
            id_field: match args.dedupe_field {
                None => IdField::Detected,
                Some(name) if name == "off" => IdField::Off,
                Some(name) => IdField::Named(name),
            },
            max_record_bytes: args.max_record_bytes,
            max_url_bytes: args.max_url_bytes,
            needs_url,
            ..Settings::default()
        };
        check_layout(&settings, problems);
        settings
    }
}

/// A layout given by hand must say where the page and the time are.
fn check_layout(settings: &Settings, problems: &mut Problems) {
    let (flag, (page, time)) = match (&settings.template, settings.columns.as_slice()) {
        (None, []) => return,
        (None, columns) => ("columns", settings.finds_page_and_time(columns.iter().map(String::as_str))),
        (Some(template), []) => ("nginx-log-format", settings.finds_page_and_time(template.variables())),
        (Some(_), _) => return problems.add("columns", "cannot be combined with --nginx-log-format"),
    };
    if !page && settings.needs_url {
        problems.add(flag, "names no URL; include request_uri or request, or set --url-field");
    }
    if !time {
        problems.add(flag, "names no time; include time_local, time_iso8601 or msec, or set --time-field");
    }
    if settings.template.is_some() && !settings.format.admits(Layout::Json) {
        problems.add("format", "cannot be combined with --nginx-log-format");
    }
}

/// It may have alternatives, but nothing derived: the URL and the time are what the rest is derived from.
fn path(text: &str) -> Result<String, String> {
    Field::parse(text).map(|field| field.as_str().to_owned())
}
