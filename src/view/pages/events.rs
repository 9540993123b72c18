//! Tells a tracker's page views from its other events.

use crate::decode::{Fields, Role, Tracker};

/// In lower case and without punctuation. An app's screen is its page.
#[rustfmt::skip]
const PAGE_VIEWS: &[&str] = &[
    "page", "pageview", "pageviewed", "viewedpage", "viewpage", "pageload", "pagehit", "pagevisit", "visit",
    "view", "viewed", "pv", "loadedapage", "screen", "screenview", "screenviewed", "viewedscreen",
    "mppageview", "mpwebpageview", "amplitudepageviewed", "amplitudescreenviewed", "webwebpagedetailspageviews",
];

/// `None` if the event has no name.
pub fn is_page_view(fields: &Fields<'_>) -> Option<bool> {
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
