//! Tells programs from people by the user agent. A bot that poses as a browser passes.
//!
//! Known bots come from the list that the `iscrawl` crate maintains. Its heuristic `is_crawler` is not used:
//! it caches by a string's address and ends, which a reused buffer would fool.

use std::sync::LazyLock;

use foldhash::HashMap;
use regex::bytes::Regex;

use super::rules::PageRules;

/// A site sees the same few user agents again and again.
const MAX_REMEMBERED: usize = 4096;
/// No more of a user agent is looked at.
const MAX_AGENT_BYTES: usize = 512;

/// Bots that no list knows yet say what they are, or where to complain.
const ANNOUNCES_BOT: &[&str] = &[
    r"bots?([^a-z ]|$| [^a-z])|\bbot\b",
    r"crawl|spider|scrap(er|ing)|archiver|indexer|fetcher|transcoder|headless",
    r"checker|validator|inspector|analyzer|observatory|synthetic|uptime",
    r"\b(monitor(ing)?|feed|rss|preview|favicon|probe|scanner)\b",
    r"https?://|\bwww\.|[a-z0-9]@[a-z][a-z0-9-]*\.[a-z]|like gecko; (compatible|google)",
];
/// A make of phones.
const ENDS_IN_BOT: &[&str] = &[r"\bcubot"];
const NAMES_BROWSER: &[&str] = &[
    r"gecko|webkit|msie|trident|opera|konqueror|netfront|\be?links\b|lynx|w3m|dillo|netsurf|browser|midp",
    r"mosaic|navigator|netpositive",
];
/// The list has some apps for the link previews that they fetch. These are the browsers inside them.
const INSIDE_APP: &[&str] = &[r"; wv\)|\bfb(an|av|_iab)/|\belectron/"];
/// Apps name no browser, but a device that a person holds.
const NAMES_DEVICE: &[&str] = &[
    r"android|iphone|ipad|\bios\b|watchos|darwin|cfnetwork|windows phone|blackberry|symbian|nokia",
    r"samsung|nintendo|playstation|xbox|amiga|morphos|roku|sonos|tv\b",
    // Logs that save space or protect privacy keep no more of a browser's agent than this.
    r"^mozilla/5\.0( \((x11|linux|windows|macintosh)[^()]*\))?( (firefox|chrome|safari|edg)/[0-9.]+)*$",
];

static SIGNS: LazyLock<[Regex; 5]> = LazyLock::new(|| {
    let any_of =
        |signs: &[&str]| Regex::new(&format!("(?i-u){}", signs.join("|"))).expect("a valid expression");
    [ANNOUNCES_BOT, ENDS_IN_BOT, NAMES_BROWSER, INSIDE_APP, NAMES_DEVICE].map(any_of)
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sender {
    Person,
    /// An HTTP library or an unknown program: a script if it fetches pages, an app if it reports events.
    Library,
    Bot,
}

#[derive(Default)]
pub struct Bots {
    remembered: HashMap<Box<[u8]>, Sender>,
}

impl Bots {
    pub fn sender(&mut self, agent: &[u8], rules: &PageRules) -> Sender {
        let agent = &agent[..agent.len().min(MAX_AGENT_BYTES)];
        if let Some(&sender) = self.remembered.get(agent) {
            return sender;
        }
        let sender = match (rules.not_bots.is_match(agent), rules.bots.is_match(agent)) {
            (true, _) => Sender::Person,
            (false, true) => Sender::Bot,
            (false, false) => classify(agent),
        };
        if self.remembered.len() == MAX_REMEMBERED {
            self.remembered.clear();
        }
        self.remembered.insert(agent.into(), sender);
        sender
    }
}

fn classify(agent: &[u8]) -> Sender {
    let [announces_bot, ends_in_bot, names_browser, inside_app, names_device] = &*SIGNS;
    let (text, is_browser) = (String::from_utf8_lossy(agent), names_browser.is_match(agent));
    let is_mistaken = |name| is_browser && (is_inside_word(name, &text) || inside_app.is_match(agent));
    let listed = iscrawl::crawler_info(&text).filter(|bot| !is_mistaken(&bot.pattern));
    match listed.map(|bot| bot.tags.iter().any(|tag| tag == "http-library")) {
        Some(false) => Sender::Bot,
        _ if announces_bot.is_match(&ends_in_bot.replace_all(agent, b"")) => Sender::Bot,
        _ if is_browser => Sender::Person,
        None if names_device.is_match(agent) => Sender::Person,
        _ => Sender::Library,
    }
}

/// As `Sogou` is in `SogouMobileBrowser`.
fn is_inside_word(name: &str, agent: &str) -> bool {
    let is_letter = |character: char| character.is_ascii_alphabetic();
    agent.split_once(name).is_some_and(|(before, after)| {
        before.ends_with(is_letter) || (name.ends_with(is_letter) && after.starts_with(is_letter))
    })
}

#[test]
fn people_libraries_and_bots() {
    let browser = "Mozilla/5.0 (Linux; Android 14; K) AppleWebKit/537.36 Chrome/124.0 ";
    for (sender, start, ends) in [
        (Sender::Person, browser, &["(Ecosia android@124.0.1.2)", "CUBOT_X30", "BuzzFeed/3"][..]),
        (Sender::Person, browser, &["SogouMobileBrowser/5", "[FB_IAB/FB4A;FBPN/com.facebook.katana]"]),
        (Sender::Person, "", &["Lynx/2.9.1 libwww-FM/2.14", "News/7.1 CFNetwork/1490 Darwin/23"]),
        (Sender::Person, "Mozilla/5.0", &["", " (X11; Linux) Firefox/128.0"]),
        (Sender::Library, "", &["okhttp/4.12.0", "curl/8.5.0", "Mozilla/5.0 homemade/1"]),
        (Sender::Bot, browser, &["NewRelicSynthetics/1.0", "Google Favicon"]),
        (Sender::Bot, browser, &["NewBot/1", "(+https://a.example)"]),
    ] {
        ends.iter().for_each(|end| assert_eq!(classify([start, end].concat().as_bytes()), sender, "{end}"));
    }
}
