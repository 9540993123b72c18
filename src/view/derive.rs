//! Values that are derived from an entry or from other values, and are not a field of it.

use percent_encoding::percent_decode;

use super::channel;
use super::condition::Condition;
use super::pages::other_spellings;
use super::template::Template;
use crate::decode::block::find;
use crate::decode::site::{client, host, is_absolute, parts, referring_host, tail_start};
use crate::decode::text::split_at_first;
use crate::decode::{Entry, Fields, Result, Role};
use crate::engine::{Dictionary, MAX_LABEL_BYTES, MAX_VALUES, Names, TextId};

/// The value of `@referrer` for a record that has none.
pub const DIRECT: &str = "(direct)";

/// A value that is read from each entry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Raw {
    /// As received.
    Url,
    /// By its place among the paths that the decoder looks for.
    Path(usize),
    /// The site, where the URL does not tell it.
    Host,
    /// As received.
    Referrer,
    /// A parameter of the first of these paths that has it, or else of the URL.
    Query(String, Vec<usize>),
    Topic,
    EventId,
    /// The address and the user agent.
    Client,
}

impl Raw {
    /// Empty if the entry has no such value.
    #[inline(always)]
    pub fn read<'a>(&self, entry: &Entry<'a>, topic: &'a str, buffer: &'a mut Vec<u8>) -> Result<&'a [u8]> {
        let (fields, url) = (entry.fields, entry.url.unwrap_or_default());
        Ok(match self {
            Self::Url => url.as_bytes(),
            Self::Path(path) => fields.named(*path).map_or(Ok(&[][..]), |text| text.bytes(buffer))?,
            Self::Host if is_absolute(url.as_bytes()) => &[],
            Self::Host => fields.site(buffer)?,
            Self::Referrer => fields.get(Role::Referrer).map_or(Ok(&[][..]), |text| text.bytes(buffer))?,
            Self::Query(name, paths) => {
                let mut addresses = paths.iter().filter_map(|&path| fields.named(path));
                let address =
                    addresses.find(|it| it.bytes(buffer).is_ok_and(|url| parameter(url, name).is_some()));
                parameter(address.map_or(Ok(url.as_bytes()), |it| it.bytes(buffer))?, name)
                    .unwrap_or_default()
            }
            Self::EventId => entry.id(buffer).unwrap_or_default(),
            Self::Topic => topic.as_bytes(),
            Self::Client => address_and_agent(fields, buffer)?,
        })
    }
}

/// A value that follows from one or two others, and so is worked out once for each of those.
#[derive(Clone, Debug, PartialEq)]
pub enum Function {
    /// Of an absolute URL.
    Site,
    Section,
    /// Of a referrer.
    Host,
    /// Of a parameter's value as received.
    Term,
    OrDirect,
    /// The channels that follow from `utm_medium`, from a referrer with the site, and from a referrer alone.
    Email,
    Internal,
    Channel,
    Text(String),
    Capture(Template),
    Split(String),
    Join,
    Label,
    /// `TextId::PRESENT` if it holds. A condition on a page also gets the URL.
    Test(Box<Condition>),
}

/// Room for a function's results.
#[derive(Default)]
pub struct Scratch {
    text: String,
    texts: Names,
    ids: Vec<TextId>,
}

impl Function {
    /// Too many values stay too many, so that the lists can refuse them.
    pub fn apply(&self, ids: [TextId; 2], dictionary: &mut Dictionary, scratch: &mut Scratch) -> TextId {
        if let Some(many) = ids.into_iter().find(|id| dictionary.values(id).len() > MAX_VALUES) {
            return many;
        }
        let ([first, second], Scratch { text, texts, ids }) = (ids, scratch);
        let values = |id| dictionary.texts(id);
        texts.clear();
        match self {
            Self::Test(condition) if condition.holds(values(&first), dictionary.get(second)) => {
                return TextId::PRESENT;
            }
            Self::Test(_) => {}
            Self::Label => {
                text.clear();
                text.extend(values(&first).flat_map(|value| [", ", value.trim()]).skip(1));
                texts.push(&text[..text.floor_char_boundary(MAX_LABEL_BYTES)]);
            }
            _ => values(&first).for_each(|a| values(&second).for_each(|b| self.of_texts(a, b, text, texts))),
        }
        ids.clear();
        ids.extend(texts.iter().take(MAX_VALUES + 1).map(|text| dictionary.add_unless_it_is(first, text)));
        // A rule that gives an empty text has applied.
        let has_applied = texts.len() > 0 && matches!(self, Self::Text(_) | Self::Capture(_));
        let id = dictionary.add_set(ids);
        if id == TextId::EMPTY && has_applied { TextId::PRESENT } else { id }
    }

    fn of_texts(&self, first: &str, second: &str, text: &mut String, out: &mut Names) {
        text.clear();
        match self {
            Self::Site => {
                text.push_str(&String::from_utf8_lossy(host(parts(first)[0].as_bytes())));
                text.make_ascii_lowercase();
            }
            Self::Section => text.extend(section(first)),
            Self::Host => {
                let host = String::from_utf8_lossy(referring_host(first.as_bytes())).to_ascii_lowercase();
                text.push_str(host.strip_prefix("www.").unwrap_or(&host));
            }
            // In another encoding, a byte that looks like a capital may be half of a character.
            Self::Term => match percent_decode(first.replace('+', " ").as_bytes()).decode_utf8() {
                Ok(term) => text.push_str(&term.trim().to_lowercase()),
                Err(_) => text.push_str(first),
            },
            Self::OrDirect => text.push_str(if first.is_empty() { DIRECT } else { first }),
            Self::Email => text.extend(channel::is_email(first).then_some("email")),
            Self::Internal => text.extend(channel::is_same_site(first, second).then_some("internal")),
            Self::Channel => text.push_str(channel::of_referrer(first)),
            Self::Text(constant) => text.push_str(constant),
            Self::Capture(_) if first.is_empty() => return,
            Self::Capture(Template { regex, text: template }) => {
                let others = Vec::from_iter(other_spellings(first));
                let mut spelled = [first].into_iter().chain(others.iter().map(String::as_str));
                let Some(captures) = spelled.find_map(|value| regex.captures(value)) else { return };
                captures.expand(template, text);
            }
            Self::Split(separator) => {
                let parts = first.split(separator).map(str::trim).filter(|part| !part.is_empty());
                return parts.take(MAX_VALUES + 1).for_each(|part| _ = out.push(part));
            }
            Self::Join => text.extend([first, "/", second]),
            Self::Label | Self::Test(_) => unreachable!("it takes all values at once"),
        }
        out.push(text);
    }
}

fn section(page: &str) -> Option<&str> {
    Some(parts(page)[1].split_once('/')?.1.split_once('/')?.0)
}

#[inline(always)]
fn parameter<'a>(url: &'a [u8], name: &str) -> Option<&'a [u8]> {
    let query = url[tail_start(url)?..].strip_prefix(b"?")?;
    let mut rest = split_at_first(query, b'#').0;
    let has_escapes = find(rest, b'%').is_some();
    let is_wanted =
        |key: &[u8]| key == name.as_bytes() || (has_escapes && percent_decode(key).eq(name.bytes()));
    while !rest.is_empty() {
        let pair;
        (pair, rest) = split_at_first(rest, b'&');
        let (key, value) = split_at_first(pair, b'=');
        if !value.is_empty() && is_wanted(key) {
            return Some(value);
        }
    }
    None
}

/// Stored state holds hashes of these bytes, so they must never change.
fn address_and_agent<'a>(fields: &Fields<'_>, out: &'a mut Vec<u8>) -> Result<&'a [u8]> {
    out.clear();
    let Some(address) = fields.get(Role::Address) else { return Ok(out) };
    out.extend_from_slice(client(address.bytes(&mut Vec::new())?));
    if let Some(agent) = fields.get(Role::Agent) {
        out.push(0);
        agent.append_to(out)?;
    }
    Ok(out)
}
