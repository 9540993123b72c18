//! A public answer tells no more than a "Most read" box does.

use serde_json::Value;
use url::Url;

use crate::engine::hidden::{split_scheme, without_session_ids};
use crate::flags::number;

/// What is named here is public, so that a new field is not.
const OF_A_RANKING: &[&str] = &[
    "type",
    "list",
    "window_start",
    "window_end",
    "group",
    "status",
    "revision",
    "latest",
    "incomplete",
    "estimated",
    "ranked_by",
    "top",
];
const OF_AN_ENTRY: &[&str] = &["rank", "url", "key", "labels"];
const IMAGE_ENDINGS: [&str; 7] = [".jpg", ".jpeg", ".png", ".webp", ".avif", ".gif", ".svg"];

#[derive(Clone, Default, clap::Args)]
pub struct PublicRules {
    /// The visitors, or else views, that an entry needs to be shown in public
    #[arg(long = "public-min", value_name = "N", default_value = "5", value_parser = number::<u64>(0..=1_000_000_000))]
    min: u64,

    /// A host whose URLs may be shown in public, such as www.example.com or *.example.com; repeatable [default: any]
    #[arg(long = "public-host", value_name = "HOST", value_delimiter = ',', value_parser = PublicHost::parse)]
    hosts: Vec<PublicHost>,

    /// Show counts and totals in public too
    #[arg(long = "public-counts")]
    pub counts: bool,

    /// Whether queries, and fragments, may be shown.
    #[arg(skip)]
    pub tails: (bool, bool),
}

#[derive(Clone)]
pub struct PublicHost {
    /// It may start with `*.`.
    name: String,
    /// `None` for any.
    port: Option<u16>,
}

impl PublicRules {
    pub(super) fn shows_entry(&self, entry: &Value) -> bool {
        let readers = entry.get("visitors").unwrap_or(&entry["views"]).as_u64().unwrap_or_default();
        // A ranking by growth is filled up with what falls least, and only its score tells.
        let is_filler = !self.counts && entry["score"].as_f64().is_some_and(|score| score <= 0.0);
        let has_good_name = match entry["url"].as_str() {
            Some(url) => self.shows_url(url),
            None => entry["key"].as_str().is_some_and(|key| self.shows_text(key)),
        };
        readers >= self.min && !is_filler && has_good_name
    }

    /// Any of a joined group's values may be a URL.
    pub(super) fn shows_group(&self, group: &str) -> bool {
        let after_slashes = group.match_indices('/').map(|(at, _)| &group[at + 1..]);
        self.shows_text(group)
            && after_slashes.filter(|rest| !rest.starts_with('/')).all(|it| self.shows_text(it))
            && group.find("//").is_none_or(|at| self.shows_tail(&group[at..]))
    }

    pub(super) fn redact(&self, ranking: &mut Value) {
        let keep_only = |object: &mut Value, names: &[&str]| {
            if let Some(fields) = object.as_object_mut().filter(|_| !self.counts) {
                fields.retain(|name, _| names.contains(&name.as_str()));
            }
        };
        keep_only(ranking, OF_A_RANKING);
        for entry in ranking.get_mut("top").and_then(Value::as_array_mut).into_iter().flatten() {
            keep_only(entry, OF_AN_ENTRY);
            if let Some(labels) = entry.get_mut("labels").and_then(Value::as_object_mut) {
                labels.retain(|name, value| {
                    name == "image" || value.as_str().is_some_and(|it| self.shows_label(it))
                });
            }
        }
    }

    /// A headline may start with a slash, and pictures come from other hosts, with their size in the query.
    fn shows_label(&self, value: &str) -> bool {
        let path = value.split('?').next().unwrap_or(value);
        value.contains(' ') || IMAGE_ENDINGS.iter().any(|it| path.ends_with(it)) || self.shows_text(value)
    }

    fn shows_text(&self, text: &str) -> bool {
        !(text.starts_with('/') || split_scheme(text).is_some()) || self.shows_url(text)
    }

    fn shows_url(&self, text: &str) -> bool {
        let is_on_a_good_host = |url: Url| {
            matches!(url.scheme(), "http" | "https")
                && (url.username(), url.password()) == ("", None)
                && (self.hosts.is_empty() || self.hosts.iter().any(|host| host.has(&url)))
        };
        // A browser skips tabs and line breaks, and takes `//` and `/\` for the start of a host.
        let mut start = text.chars().filter(|letter| !letter.is_ascii_control());
        let is_path = start.next() == Some('/') && !matches!(start.next(), Some('/' | '\\'));
        (is_path || (split_scheme(text).is_some() && Url::parse(text).is_ok_and(is_on_a_good_host)))
            && self.shows_tail(text)
    }

    /// That is where tokens and sessions are.
    fn shows_tail(&self, url: &str) -> bool {
        let (rest, fragment) = url.split_at(url.find('#').unwrap_or(url.len()));
        let (path, query) = rest.split_at(rest.find('?').unwrap_or(rest.len()));
        let (queries, fragments) = self.tails;
        (queries || query.is_empty())
            && (fragments || fragment.is_empty())
            && without_session_ids(path) == path
    }
}

impl PublicHost {
    fn has(&self, url: &Url) -> bool {
        let host = url.host_str().unwrap_or_default();
        self.name.strip_prefix('*').map_or(host == self.name, |ending| host.ends_with(ending))
            && self.port.is_none_or(|port| url.port_or_known_default() == Some(port))
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let url = Url::parse(&["https://", split_scheme(text).map_or(text, |(_, rest)| rest)].concat()).ok();
        let host = url.filter(|url| url.path() == "/" && !text.starts_with('/')).and_then(|url| {
            let name = url.host_str().filter(|name| !name.trim_start_matches("*.").contains('*'))?;
            Some(Self { name: name.into(), port: url.port() })
        });
        host.ok_or_else(|| format!("{text:?} is not a host like www.example.com or *.example.com"))
    }
}
