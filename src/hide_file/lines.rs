//! The lines of a hide file, as people type and paste them.

use crate::engine::hidden::{Address, check_pattern};
use crate::view::PageRules;

/// The patterns are stored as part of a ranker's rules, which must fit one Kafka record.
const MAX_BYTES: usize = 128 << 10;
pub const MAX_LINES: usize = 1000;

#[derive(Clone, PartialEq)]
pub struct Line {
    /// From 1.
    pub number: usize,
    pub text: String,
    pub patterns: Result<Vec<String>, String>,
}

/// Those that are neither blank nor comments, up to the first that is past the limits.
pub fn read(content: &str, rules: &PageRules) -> Vec<Line> {
    let content = content.replace("\r\n", "\n").replace(['\u{feff}', '\u{200b}', '\u{200e}', '\u{200f}'], "");
    let texts =
        (1..).zip(content.split(['\n', '\r']).map(without_comment)).filter(|(_, text)| !text.is_empty());
    let (mut lines, mut bytes) = (Vec::new(), 0);
    for (number, text) in texts {
        let mut patterns = patterns(text).map(|patterns| rules.and_rewritten(&patterns));
        // A rewritten page may look like a broken pattern, which must not void the whole file.
        patterns.iter_mut().for_each(|patterns| patterns.retain(|it| check_pattern(it).is_ok()));
        bytes += patterns.iter().flatten().map(String::len).sum::<usize>();
        if lines.len() == MAX_LINES || bytes > MAX_BYTES {
            let limit = format!("{MAX_LINES} patterns and {} KiB", MAX_BYTES >> 10);
            let patterns = Err(format!("it and all after it are past the limit of {limit}"));
            lines.push(Line { number, text: text.into(), patterns });
            break;
        }
        lines.push(Line { number, text: text.into(), patterns });
    }
    lines
}

/// In a URL, a `#` never follows a space.
fn without_comment(line: &str) -> &str {
    let mut marks = line.match_indices('#').map(|(at, _)| &line[..at]);
    marks.find(|before| !before.ends_with(|last: char| !last.is_whitespace())).unwrap_or(line).trim()
}

/// The whole line, since a path or a key may have spaces, and each address among quotes, bullets and remarks.
fn patterns(line: &str) -> Result<Vec<String>, String> {
    if line.contains(char::REPLACEMENT_CHARACTER) {
        return Err("it is not UTF-8; save the file as that".into());
    }
    let whole = check_pattern(line).map(|()| line.to_owned());
    if line.starts_with('~') {
        return whole.map(|line| vec![line]);
    }
    let is_quote = |mark: char| "\"'`“”„‘’«»<>".contains(mark);
    let spaced = line.replace(",/", " /").replace(";/", " /").replace(",http", " http").replace("](", " ");
    let words = spaced.split(|mark: char| mark.is_whitespace() || (is_quote(mark) && !"'’".contains(mark)));
    let words = words.map(|word| word.trim_matches(|mark| is_quote(mark) || "()[],;.:".contains(mark)));
    // Without a letter, the `/*` that opens a comment would hide everything.
    let is_address = |word: &&str| word.contains(char::is_alphanumeric) && Address::parse(word).is_some();
    let found = words.filter(is_address).chain([line.trim_matches(is_quote)]);
    let found = found.filter(|it| !it.is_empty() && check_pattern(it).is_ok()).map(String::from);
    let mut patterns: Vec<_> = found.chain(whole.clone()).collect();
    patterns.dedup();
    if patterns.is_empty() { whole.map(|_| patterns) } else { Ok(patterns) }
}

#[test]
fn a_line_is_read_as_it_was_meant() {
    let patterns = |content| {
        Vec::from_iter(read(content, &PageRules::default()).into_iter().flat_map(|it| it.patterns.unwrap()))
    };
    for content in [
        "\u{feff}/news/a\r\n",
        "# /news/b\r\r/news/a\r",
        "\t/news/a\u{a0}\u{200b}",
        "/news/a # lawyers, not /news/b",
        "news/a\t#lawyers",
        "/news/a#comments",
        "/news/a (withdrawn 31 Dec)",
        "(withdrawn) /news/a.",
        "/* withdrawn */ /news/a",
        "- /news/a",
        "* https://host/news/a",
        "1. www.host.example/news/a",
        "\"/news/a\",\"lawyers\"",
        "'news/a'",
        "“/news/a”",
        "<https://host/news/a>",
        "[The story](https://host/news/a)",
        "/news/c,/news/a;;",
        "'~^/news/a'",
    ] {
        let hidden = crate::engine::Hidden::new(&patterns(content)).unwrap();
        let covered = ["/news/a", "/news/b", "/"].map(|it| hidden.covers(it));
        assert_eq!(covered, [true, false, false], "{content}");
    }
    for whole in ["/wiki/Mercury_(planet)", "/wiki/New York", "/7,114,a.html", "/l'eau", "rude words", "/"] {
        assert!(patterns(whole).contains(&whole.into()), "{whole}");
    }
}
