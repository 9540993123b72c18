//! The formats that a user can ask for, and the layouts that records turn out to have.

use crate::named_enum::named_enum;

/// A value of `--format`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub name: &'static str,
    /// Those that it admits. None stands for all.
    layouts: &'static [Layout],
}

impl Format {
    pub const ALL: [Self; 11] = [
        Self { name: "auto", layouts: &[] },
        Self { name: "json", layouts: &[Layout::Json] },
        Self { name: "logfmt", layouts: &[Layout::Logfmt, Layout::Ltsv] },
        Self { name: "common", layouts: &[Layout::AccessLog, Layout::Envoy] },
        Self { name: "combined", layouts: &[Layout::AccessLog, Layout::Envoy] },
        Self { name: "plain", layouts: &[Layout::Plain] },
        Self { name: "haproxy", layouts: &[Layout::Haproxy] },
        Self { name: "aws-lb", layouts: &[Layout::AwsLb] },
        Self { name: "w3c", layouts: &[Layout::W3c, Layout::LocalW3c, Layout::CloudFront] },
        Self { name: "csv", layouts: &[Layout::Csv, Layout::SemicolonCsv] },
        Self { name: "tsv", layouts: &[Layout::Tsv, Layout::Snowplow] },
    ];

    pub fn admits(self, layout: Layout) -> bool {
        self.layouts.is_empty() || self.layouts.contains(&layout)
    }

    pub fn is_delimited(self) -> bool {
        self.layouts.iter().any(|layout| layout.is_delimited())
    }
}

named_enum! {
    /// What a record turned out to be.
    pub enum Layout {
        Json = "JSON",
        Logfmt = "logfmt",
        Ltsv = "LTSV",
        AccessLog = "common or combined access log",
        Envoy = "Envoy log",
        Plain = "plain access log",
        Haproxy = "HAProxy log",
        AwsLb = "AWS load balancer log",
        Template = "nginx log_format",
        W3c = "W3C log",
        /// With `date-local` and `time-local` in place of the date and time in UTC.
        LocalW3c = "W3C log",
        CloudFront = "CloudFront log",
        Snowplow = "Snowplow enriched TSV",
        Csv = "CSV",
        /// As spreadsheets save it where the comma is the decimal mark.
        SemicolonCsv = "CSV",
        Tsv = "TSV",
    }
}

impl Layout {
    /// Whether its fields are known by their place in the line, and have no names.
    pub fn is_positional(self) -> bool {
        matches!(self, Self::AccessLog | Self::Envoy | Self::Plain | Self::Haproxy | Self::AwsLb)
    }

    /// Whether a spreadsheet may have saved it.
    pub fn is_delimited(self) -> bool {
        matches!(self, Self::Csv | Self::SemicolonCsv | Self::Tsv)
    }

    pub fn is_w3c(self) -> bool {
        matches!(self, Self::W3c | Self::LocalW3c | Self::CloudFront)
    }

    /// Whether its specification says that times are UTC.
    pub fn is_utc(self) -> bool {
        matches!(self, Self::W3c | Self::CloudFront | Self::Snowplow)
    }
}
