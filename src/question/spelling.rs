//! Finds a text however a page spells it. The text becomes an expression for all its spellings, which is far
//! quicker than to bring a million pages into one.

use percent_encoding::percent_encode_byte;
use regex::{Regex, RegexBuilder, escape};
use unicode_normalization::UnicodeNormalization;

use crate::decode::site::split_origin;
use crate::engine::hidden::{Address, unescaped};

/// Any of some texts, anywhere and in any case.
pub fn search(texts: &[String]) -> Regex {
    let spellings = texts.iter().flat_map(|text| [escape(text), spelled(&unescaped(text, b""), true)]);
    let expression = Vec::from_iter(spellings).join("|");
    // The API limits the text.
    RegexBuilder::new(&expression).size_limit(usize::MAX).build().expect("all is escaped")
}

/// One page, with or without its host, and without what a browser adds to it.
pub struct SamePage {
    /// Empty for any.
    host: String,
    /// For all after the host. It is anchored only at the end, which is where URLs differ soonest.
    rest: Option<Regex>,
}

impl SamePage {
    pub fn new(name: &str) -> Self {
        let (host, rest) =
            Address::parse(name).map_or((String::new(), unescaped(name, b"").into()), |address| {
                let pair = |(name, value): (&str, &str)| {
                    [name, if value.is_empty() { "" } else { "=" }, value].concat()
                };
                let query = Vec::from_iter(address.parameters().map(pair)).join("&");
                let mark = if query.is_empty() { "" } else { "?" };
                let rest = [&address.path, mark, &query, address.route().unwrap_or_default()].concat();
                (address.host, rest)
            });
        Self { host, rest: Regex::new(&(spelled(&rest, false) + "$")).ok() }
    }

    pub fn is(&self, url: &str) -> bool {
        let Some(found) = self.rest.as_ref().and_then(|rest| rest.find(url)) else { return false };
        let origin = split_origin(url.as_bytes()).0.len();
        let has_host = || Address::parse(url).is_some_and(|address| address.host == self.host);
        found.start() == origin && (origin == 0 || self.host.is_empty() || has_host())
    }
}

/// Each letter composed or not, and escaped or not.
fn spelled(text: &str, any_case: bool) -> String {
    let spell = |letter: char| {
        let mut cases = vec![letter.to_string()];
        if any_case {
            let capital = String::from_iter(letter.to_uppercase());
            // Sigma has two small forms.
            cases.extend((capital == "Σ").then(|| "ς".to_owned()));
            cases.extend([letter.to_lowercase().collect(), capital.to_lowercase(), capital]);
        }
        let forms = cases.iter().flat_map(|case| [case.clone(), case.nfd().collect()]);
        let mut forms = Vec::from_iter(forms.map(|form| String::from_iter(form.chars().map(escaped_or_not))));
        forms.sort();
        forms.dedup();
        format!("(?:{})", forms.join("|"))
    };
    text.chars().map(spell).collect()
}

fn escaped_or_not(letter: char) -> String {
    let plain = letter.to_string();
    if letter.is_ascii_alphanumeric() {
        return plain;
    }
    let escaped = String::from_iter(plain.bytes().map(percent_encode_byte));
    format!("(?:{}|(?i-u:{escaped}){})", escape(&plain), if letter == ' ' { r"|\+" } else { "" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_finds_any_case_and_spelling_and_takes_no_sign_for_a_pattern() {
        for (asked, text, is_found) in [
            ("привет", "/%D0%9F%d1%80%D0%B8%D0%B2%D0%B5%D1%82/", true),
            ("%d0%9f%d1%80", "ПРИВЕТ", true),
            ("ΟΔΟΣ", "/%CE%BF%CE%B4%CE%BF%CF%82", true),
            ("CAFÉ", "/cafe%CC%81", true),
            ("東京", "/a/%E6%9D%B1%E4%BA%AC", true),
            ("new york", "/New%20York", true),
            ("100%", "Up 100%!", true),
            ("", "/a", true),
            ("a.c", "/abc", false),
            ("(", "/a", false),
            ("東京", "/%E4%BA%AC", false),
        ] {
            assert_eq!(search(&[asked.into()]).is_match(text), is_found, "{asked} in {text}");
        }
        let longest = "뷁ǅ".repeat(500);
        assert!(search(&[longest.clone(), longest.clone()]).is_match(&longest));
    }

    #[test]
    fn a_pasted_url_is_the_same_page_and_no_other() {
        for (asked, url, is_same) in [
            ("https://Example.com/caf%c3%a9?utm_source=x#top", "/café", true),
            ("example.com/café", "http://example.com/caf%C3%A9", true),
            ("/a?id=7&fbclid=x", "https://example.com/a?id=7", true),
            ("https://example.com", "https://example.com/", true),
            ("new york", "new%20york", true),
            ("https://example.com/a", "https://other.example/a", false),
            ("/a", "/b/a", false),
            ("/a", "/A", false),
            ("/a?id=7", "/a", false),
            ("/a", "/a?id=7", false),
            ("/#/news", "/", false),
        ] {
            assert_eq!(SamePage::new(asked).is(url), is_same, "{asked} and {url}");
        }
    }
}
