//! The one form in which pages and patterns are compared.

use std::borrow::Cow;
use std::sync::LazyLock;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode_byte, utf8_percent_encode};
use regex::Regex;
use unicode_normalization::UnicodeNormalization;
use url::{Position, Url};

/// A URL as a browser resolves it, without scheme, credentials, session IDs and needless escapes.
#[derive(Clone, Debug)]
pub struct Address {
    /// With its port. Empty for a path.
    pub host: String,
    pub path: String,
    /// From its `?` on, or empty.
    pub query: String,
    /// From its `#` on, or empty.
    pub fragment: String,
}

impl Address {
    /// Takes `/a`, `https://host/a`, `//host.example/a` and `host.example/a`. Other text is no page.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let schemeless = text.strip_prefix("//").unwrap_or(text);
        let (url, has_host) = match split_scheme(text) {
            Some((scheme, _)) if scheme.eq_ignore_ascii_case("http") => (Url::parse(text), true),
            Some((_, rest)) => (Url::parse(&["https://", rest].concat()), true),
            None if starts_with_host(schemeless) => (Url::parse(&["https://", schemeless].concat()), true),
            None if text.starts_with('/') => (Url::parse(&["https://-", text].concat()), false),
            None => return None,
        };
        let url = url.ok()?;
        let host = url.host_str().filter(|_| has_host).unwrap_or_default().trim_end_matches('.');
        Some(Self {
            host: [host, &url[Position::AfterHost..Position::BeforePath]].concat(),
            path: unescaped(&without_session_ids(url.path()), b"/?#%").into(),
            query: unescaped(&url[Position::AfterPath..Position::AfterQuery].replace('+', " "), b"&=#%")
                .into(),
            fragment: unescaped(&url[Position::AfterQuery..], b"%").into(),
        })
    }

    /// `#comments` is a place in a page, and `#/news/a` is a page of an app.
    pub fn route(&self) -> Option<&str> {
        Some(&*self.fragment).filter(|it| it.starts_with("#/") || it.starts_with("#!"))
    }

    /// Names and values, but for those that only say how a reader came.
    pub fn parameters(&self) -> impl Iterator<Item = (&str, &str)> {
        let pairs = self.query.get(1..).unwrap_or_default().split('&').filter(|pair| !pair.is_empty());
        pairs.map(|pair| pair.split_once('=').unwrap_or((pair, ""))).filter(|(name, _)| !is_tracking(name))
    }
}

pub fn split_scheme(text: &str) -> Option<(&str, &str)> {
    let (scheme, rest) = text.split_once(':')?;
    let is_scheme = scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte));
    Some((scheme, rest.strip_prefix("//")?)).filter(|_| is_scheme && !scheme.is_empty())
}

fn starts_with_host(text: &str) -> bool {
    let is_of_host = |letter: char| letter.is_alphanumeric() || ".-:*".contains(letter);
    text.split_once('/').is_some_and(|(host, _)| {
        let ending = host.rsplit_once('.').map(|(_, ending)| ending);
        ending.is_some_and(|ending| ending.starts_with(char::is_alphabetic)) && host.chars().all(is_of_host)
    })
}

fn is_tracking(parameter: &str) -> bool {
    let parameter = parameter.to_ascii_lowercase();
    ["utm_", "mtm_", "pk_", "mc_", "at_", "_g"].iter().any(|prefix| parameter.starts_with(prefix))
        || parameter.ends_with("clid")
        || ["gbraid", "wbraid", "igshid", "phpsessid", "jsessionid"].contains(&&*parameter)
}

/// For readers without cookies, servers put these in links: `;jsessionid=…` and its kin, and ASP.NET's `/(S(…))/`.
pub fn without_session_ids(path: &str) -> Cow<'_, str> {
    static SESSION_ID: LazyLock<Regex> = LazyLock::new(|| {
        let expression = r"(?xi-u)
            (?: ;|%3b|& ) (?: [a-z._]*sess(?:ion)?[_-]?id\w* | sid | cfid | cftoken ) (?: =|%3d ) [\w.!:+%,=~*@$-]*
            | / (?: phpsessid | jsessionid ) (?: =|/ ) [\w.,-]{16,}
            | / (?: \(|%28 ) (?: (?: [afsx] (?: \(|%28 ) [\w-]+ (?: \)|%29 ) )+ | [a-z0-5]{24} ) (?: \)|%29 )";
        Regex::new(expression).expect("a regular expression")
    });
    let may_have_one = path.bytes().any(|byte| matches!(byte, b';' | b'(' | b'%' | b'=' | b'S'));
    match may_have_one.then(|| SESSION_ID.replace_all(path, "")) {
        Some(Cow::Owned(rest)) if rest.is_empty() => "/".into(),
        rest => rest.unwrap_or(path.into()),
    }
}

/// Letters in place of their escapes, and composed. Escapes of `reserved` and of what is not UTF-8 stay.
pub fn unescaped<'a>(text: &'a str, reserved: &[u8]) -> Cow<'a, str> {
    if text.is_ascii() && !text.contains('%') {
        return text.into();
    }
    let mut bytes = Vec::new();
    for (index, piece) in text.split('%').enumerate() {
        let escape = piece.get(..2).filter(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()));
        let (byte, rest) = match escape.and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            _ if index == 0 => (None, piece),
            Some(byte) => (Some(byte), &piece[2..]),
            None => (Some(b'%'), piece),
        };
        match byte {
            Some(byte) if reserved.contains(&byte) => bytes.extend(percent_encode_byte(byte).bytes()),
            other => bytes.extend(other),
        }
        bytes.extend(rest.bytes());
    }
    let mut letters = String::new();
    for chunk in bytes.utf8_chunks() {
        letters.extend(chunk.valid().nfc());
        letters.extend(chunk.invalid().iter().map(|&byte| percent_encode_byte(byte)));
    }
    letters.into()
}

/// As a browser sends a path.
pub fn escaped(text: &str) -> Cow<'_, str> {
    const ESCAPED: &AsciiSet =
        &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`').add(b'{').add(b'}');
    utf8_percent_encode(text, ESCAPED).into()
}

/// A part of a URL, such as a section's name: as given, in letters, and escaped in capitals and without.
pub fn spellings(name: &str) -> [String; 4] {
    let letters = percent_decode_str(name).decode_utf8().unwrap_or(name.into());
    let in_small = letters.split_inclusive(|_| true).map(|letter| match escaped(letter) {
        changed if changed != letter => changed.to_lowercase(),
        same => same.into(),
    });
    [name.into(), letters.to_string(), escaped(&letters).into(), in_small.collect()]
}
