//! A record of a rankings or history topic.

use axum::body::Bytes;
use chrono::DateTime;
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

use crate::engine::Timestamp;

/// The fields that the server reads, beside the record as it came, which is what readers get.
#[derive(Debug, Default, Deserialize)]
pub struct Ranking {
    pub list: Option<String>,
    pub group: Option<String>,
    #[serde(deserialize_with = "rfc3339")]
    pub window_end: Timestamp,
    pub status: String,
    pub latest: bool,
    pub views: u64,
    pub visitors: Option<u64>,
    #[serde(skip)]
    pub sequence: Sequence,
    #[serde(skip)]
    pub sent: Option<Timestamp>,
    /// On one line. Every reader shares these bytes.
    #[serde(skip)]
    pub json: Bytes,
}

/// Ascends in topic order: the stretch of the topic, from 0 down, and a number that no other ranking gets.
pub type Sequence = (i64, u64);
pub const BEFORE_ALL: Sequence = (i64::MIN, 0);

impl Ranking {
    pub fn parse(record: &[u8]) -> anyhow::Result<Self> {
        // A line break would end a server-sent event. In valid JSON it can only be white space.
        let text = str::from_utf8(record)?.replace(['\r', '\n'], " ");
        anyhow::ensure!(text.trim_start().starts_with('{'), "not a JSON object");
        let fields = serde_json::from_str(&text)?;
        Ok(Self { json: text.into_bytes().into_boxed_slice().into(), ..fields })
    }

    pub fn is_on_time(&self) -> bool {
        self.status == "on_time"
    }
}

fn rfc3339<'de, D: Deserializer<'de>>(text: D) -> Result<Timestamp, D::Error> {
    let time = DateTime::parse_from_rfc3339(Deserialize::deserialize(text)?).map_err(de::Error::custom)?;
    Ok(Timestamp(time.timestamp_millis()))
}

pub fn fields(json: &[u8]) -> Value {
    serde_json::from_slice(json).unwrap_or_default()
}

pub fn entries(ranking: &Value) -> impl Iterator<Item = &Value> {
    ranking["top"].as_array().into_iter().flatten()
}

/// Its URL, or its key.
pub fn entry_name(entry: &Value) -> Option<&str> {
    entry.get("url").or(entry.get("key"))?.as_str()
}

/// Its name and its labels' values, any of which may be a page.
pub fn texts(entry: &Value) -> impl Iterator<Item = &str> {
    let labels = entry["labels"].as_object().into_iter().flat_map(|labels| labels.values());
    entry_name(entry).into_iter().chain(labels.filter_map(Value::as_str))
}
