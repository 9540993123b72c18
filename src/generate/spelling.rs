//! Writes a generated view the way a tracker or a web server would.

use std::fmt;
use std::io::{self, Write};
use std::net::Ipv4Addr;

use chrono::DateTime;

use crate::engine::Timestamp;

const SECTIONS: [&str; 8] = ["news", "sport", "science", "travel", "food", "culture", "money", "tech"];
const ADJECTIVES: [&str; 16] = [
    "quiet", "urban", "hidden", "frozen", "tiny", "lost", "solar", "wild", "ancient", "rival", "local",
    "giant", "rare", "young", "coastal", "famous",
];
const NOUNS: [&str; 16] = [
    "rivers", "robots", "markets", "bakers", "comets", "trains", "islands", "whales", "museums", "cyclists",
    "forests", "bridges", "poets", "farms", "teams", "cities",
];
const VERBS: [&str; 8] = ["return", "adapt", "vanish", "rally", "unite", "thrive", "clash", "reopen"];
const AGENTS: [&str; 3] = [
    "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0",
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 Chrome/130.0 Safari/537.36",
    "Mozilla/5.0 (iPhone; CPU iPhone OS 18_0 like Mac OS X) AppleWebKit/605.1.15 Mobile/15E148",
];
const ENDINGS: [&str; 12] = [
    "after a decade of silence",
    "as the council changes course",
    "ahead of the long winter",
    "despite the doubters",
    "in the far north",
    "and nobody saw it coming",
    "for the first time since 1974",
    "while the capital sleeps",
    "against all odds",
    "as prices fall",
    "in a night of surprises",
    "at last",
];
const PUBLICATIONS: [&str; 3] = ["daily.example.com", "herald.example.org", "courier.example.net"];
const REFERRERS: [&str; 6] = [
    "https://www.search.example/",
    "",
    "https://social.example/",
    "https://newsletter.example/",
    "https://forum.example/",
    "https://aggregator.example/",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Json,
    /// The combined log format, led by the virtual host if there are several sites.
    Combined,
    /// JSON with whole URLs, headlines and referrers. Each page belongs to one of a few publications.
    Newsroom,
}

#[derive(Clone, Copy, Debug)]
pub struct Visit {
    pub time: Timestamp,
    pub page: u32,
    /// `None` when there is only one.
    pub site: Option<u32>,
    /// Below 2^24, so that each has an address of its own in 10.0.0.0/8.
    pub visitor: u32,
}

impl Visit {
    pub fn write(self, style: Style, out: &mut impl Write) -> io::Result<()> {
        let Self { time: Timestamp(millis), page, site, visitor } = self;
        let [section, adjective, noun, verb] = scatter(page).to_le_bytes().map(usize::from);
        let (adjective, noun, verb) = (pick(&ADJECTIVES, adjective), pick(&NOUNS, noun), pick(&VERBS, verb));
        let path = format_args!("/{}/{adjective}-{noun}-{verb}-{}", pick(&SECTIONS, section), page + 1000);
        let host = fmt::from_fn(|f| match site {
            Some(site) => write!(f, "site{}.example.com", site + 1),
            None => f.write_str("www.example.com"),
        });
        let id = scatter(visitor);
        match style {
            Style::Json => {
                write!(out, r#"{{"timestamp":{millis},"url":"{path}","#)?;
                write!(out, r#""host":"{host}","visitor":"{id:08x}","status":200}}"#)
            }
            Style::Combined => {
                if site.is_some() {
                    write!(out, "{host}:443 ")?;
                }
                let address = Ipv4Addr::from(10 << 24 | visitor);
                let time = DateTime::from_timestamp_millis(millis).unwrap_or_default().format("%d/%b/%Y:%T");
                let (size, agent) = (2000 + scatter(page) % 60_000, pick(&AGENTS, visitor as usize));
                write!(out, r#"{address} - - [{time} +0000] "GET {path} HTTP/1.1" 200 {size} "-" "{agent}""#)
            }
            Style::Newsroom => {
                let (host, ending) = (pick(&PUBLICATIONS, page as usize), pick(&ENDINGS, page as usize * 5));
                let title =
                    format!("{}{} {noun} {verb} {ending}", adjective[..1].to_uppercase(), &adjective[1..]);
                // Half of a page's readers come from one source, a quarter from the next, and so on.
                let referrer = pick(&REFERRERS, (page + id.trailing_zeros()) as usize);
                write!(out, r#"{{"timestamp":{millis},"url":"https://{host}{path}","title":"{title}","#)?;
                write!(out, r#""referrer":"{referrer}","host":"{host}","visitor":"{id:08x}"}}"#)
            }
        }
    }
}

fn pick(choices: &[&'static str], number: usize) -> &'static str {
    choices[number % choices.len()]
}

/// One to one, and neighbours come out unlike.
fn scatter(id: u32) -> u32 {
    let mixed = id.wrapping_add(1).wrapping_mul(0x9e37_79b1);
    let mixed = (mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b);
    mixed ^ mixed >> 13
}
