//! The rules that look at what kind of request or event an entry is.

use super::bots::{Bots, Sender};
use super::rules::{OtherEvents, PageRules};
use crate::decode::site::parts;
use crate::decode::{Entry, Fields, Role, Tracker};
use crate::view::{Filter, Notes};

pub struct RequestFilter {
    rules: PageRules,
    has_rules: bool,
    bots: Bots,
    agent: Vec<u8>,
}

impl RequestFilter {
    pub fn new(rules: PageRules) -> Self {
        Self { has_rules: rules.checks_request(), rules, bots: Bots::default(), agent: Vec::new() }
    }

    /// Gives the first rule that drops the entry, or else whether it is only for the lists that ask for it.
    #[inline]
    pub fn check(&mut self, entry: &Entry<'_>, notes: &mut Notes) -> Result<bool, Filter> {
        let fields = entry.fields;
        let checked = if self.has_rules { self.check_request(entry, notes)? } else { None };
        Ok(match self.rules.other_events {
            OtherEvents::WhereAsked => fields.tracker().is_some() && is_page_view(fields) == Some(false),
            OtherEvents::WhereNamed => checked == Some(false),
            OtherEvents::Everywhere => false,
        })
    }

    /// Gives the rule, or else whether the entry is a tracker's page view, if it is a tracker's.
    fn check_request(&mut self, entry: &Entry<'_>, notes: &mut Notes) -> Result<Option<bool>, Filter> {
        let (Self { rules, bots, agent, .. }, fields) = (self, entry.fields);
        let (method, status, is_page_view) =
            (fields.get(Role::Method), fields.status(), is_page_view(fields));
        match is_page_view {
            Some(true) => notes.page_views += 1,
            Some(false) => notes.other_events += 1,
            None => {
                notes.requests += 1;
                let lacks = [status.is_none(), method.is_none(), !fields.has(Role::Agent)];
                notes.lacking.iter_mut().zip(lacks).for_each(|(count, lacks)| *count += u64::from(lacks));
            }
        }
        let is_allowed =
            |method: &[u8]| rules.methods.iter().any(|m| m.as_bytes().eq_ignore_ascii_case(method));
        let is_counted = |status| rules.statuses.iter().any(|range| range.contains(&status));
        // An app sends its events through a library, on a person's behalf.
        let is_bot = |sender| sender == Sender::Bot || (sender == Sender::Library && is_page_view.is_none());
        if rules.other_events == OtherEvents::WhereNamed && fields.has(Role::Subrequest) {
            Err(Filter::Event)
        } else if !rules.methods.is_empty() && method.is_some_and(|method| !is_allowed(method.raw)) {
            Err(Filter::Method)
        } else if !rules.statuses.is_empty() && status.is_some_and(|status| !is_counted(status)) {
            Err(Filter::Status)
        } else if rules.drop_bots && fields.agent(agent).is_some_and(|it| is_bot(bots.sender(it, rules))) {
            Err(Filter::Bot)
        } else if rules.drop_static_files && is_page_view != Some(true) && entry.url.is_ok_and(is_static_file)
        {
            Err(Filter::StaticFile)
        } else {
            Ok(is_page_view)
        }
    }
}

/// In lower case and without punctuation. An app's screen is its page.
#[rustfmt::skip]
const PAGE_VIEWS: &[&str] = &[
    "page", "pageview", "pageviewed", "viewedpage", "viewpage", "pageload", "pagehit", "pagevisit", "visit",
    "view", "viewed", "pv", "loadedapage", "screen", "screenview", "screenviewed", "viewedscreen",
    "mppageview", "mpwebpageview", "amplitudepageviewed", "amplitudescreenviewed", "webwebpagedetailspageviews",
];

/// Tells a tracker's page views from its other events. `None` if the event has no name.
fn is_page_view(fields: &Fields<'_>) -> Option<bool> {
    let name = |role| fields.get(role).map(|name| name.raw);
    // In a server's log, `type` and `event` name the log and not what the visitor did.
    if fields.has(Role::Method) || fields.has(Role::Status) {
        return None;
    }
    // These let sites name their own events, so a name like `view` means nothing there.
    match (fields.tracker(), name(Role::EventType), name(Role::Event).or(name(Role::BareName))) {
        (Some(Tracker::Umami), Some(kind), _) => Some(kind == b"1"),
        (Some(Tracker::Umami), None, event) => {
            Some(event.is_none() && matches!(name(Role::Kind), None | Some(b"event" | b"pageview")))
        }
        (Some(Tracker::Matomo), _, event) => Some(event.is_none() && !fields.has(Role::Search)),
        (Some(Tracker::Plausible), _, Some(event)) => Some(event == b"pageview"),
        (Some(Tracker::GoogleAnalytics), _, Some(event)) => Some(is_named_like_page_view(event)),
        _ => fields.event_names().map(|name| is_named_like_page_view(name.raw)).reduce(|a, b| a || b),
    }
}

fn is_named_like_page_view(name: &[u8]) -> bool {
    if matches!(name, b"page" | b"page_view" | b"pageview" | b"$pageview") {
        return true;
    }
    // One longer than this is none of them.
    let (mut letters, mut len) = ([0; 32], 0);
    for (letter, byte) in letters.iter_mut().zip(name.iter().filter(|byte| byte.is_ascii_alphanumeric())) {
        (*letter, len) = (byte.to_ascii_lowercase(), len + 1);
    }
    PAGE_VIEWS.iter().any(|known| known.as_bytes() == &letters[..len])
}

/// By the extension of the path's last segment.
fn is_static_file(url: &str) -> bool {
    // A servlet container may add `;jsessionid=...`.
    let name = parts(url)[1].rsplit('/').next().and_then(|name| name.split(';').next()).unwrap_or_default();
    let Some((_, extension)) = name.rsplit_once('.') else { return false };
    let lowercase = extension.bytes().map(|byte| byte.to_ascii_lowercase());
    STATIC_EXTENSIONS.binary_search_by(|known| known.bytes().cmp(lowercase.clone())).is_ok()
}

/// Sorted.
#[rustfmt::skip]
const STATIC_EXTENSIONS: &[&str] = &[
    "3gp", "7z", "aac", "aiff", "apk", "apng", "atom", "avi", "avif", "bin", "bmp", "br", "bz2", "cjs",
    "css", "csv", "cur", "deb", "dmg", "doc", "docx", "eot", "eps", "epub", "exe", "flac", "flv", "gem",
    "geojson", "gif", "glb", "gltf", "gz", "heic", "heif", "ico", "ics", "iso", "jar", "jfif", "jpeg",
    "jpg", "js", "json", "jxl", "log", "m3u", "m3u8", "m4a", "m4s", "m4v", "map", "mjs", "mkv", "mobi",
    "mov", "mp3", "mp4", "mpd", "mpeg", "mpg", "msi", "odp", "ods", "odt", "oga", "ogg", "ogv", "opus",
    "otf", "pdf", "pkg", "png", "ppt", "pptx", "psd", "rar", "rpm", "rss", "rtf", "scss", "srt", "svg",
    "swf", "tar", "tgz", "tif", "tiff", "torrent", "ts", "tsv", "ttf", "txt", "vtt", "wasm", "wav",
    "webapp", "webm", "webmanifest", "webp", "wma", "wmv", "woff", "woff2", "xls", "xlsx", "xml", "xsl",
    "xz", "zip", "zst",
];

#[test]
fn every_listed_extension_is_found() {
    for extension in STATIC_EXTENSIONS {
        assert!(is_static_file(&format!("/a/b.{}", extension.to_uppercase())), "{extension}");
    }
    for page in ["/", "/css", "/a.css/", "/a.html", "/v1.2", "/a.php", "/a.averyverylongextension"] {
        assert!(!is_static_file(page), "{page}");
    }
}
