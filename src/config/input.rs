//! How records are read, and what a page is.

use super::Problems;
use crate::decode;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Input")]
pub struct InputArgs {
    /// Rank each group apart: `site` for the host, or a field
    #[arg(long, value_name = "site|FIELD")]
    pub group_by: Option<String>,

    /// Count unique visitors: `client` for address plus user agent, or a field
    #[arg(long, value_name = "client|FIELD")]
    pub visitor_field: Option<String>,

    /// Reject longer records and lines
    #[arg(long, value_name = "BYTES", default_value = "1048576")]
    pub max_record_bytes: String,
}

impl InputArgs {
    pub fn resolve(&self, problems: &mut Problems) -> Option<decode::Settings> {
        Some(decode::Settings {
            group_by: self.group_by.clone(),
            visitor_field: self.visitor_field.clone(),
            max_record_bytes: problems.number("max-record-bytes", &self.max_record_bytes, 64..=1 << 28)?,
        })
    }
}
