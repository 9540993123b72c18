//! Rules of versions 1 and 2, which are read and never written.

use serde::Deserialize;

use super::decision::are_sound;
use crate::engine::hidden::check_pattern;
use crate::engine::{Hidden, RankBy, Rankings, Rules, Span, Updates};

// A choice was stored as its place in one of these.
const UPDATES: [Updates; 4] = [Updates::All, Updates::Changed, Updates::Corrections, Updates::Off];
const MEASURES: [RankBy; 4] = [RankBy::Views, RankBy::Visitors, RankBy::Growth, RankBy::Sum];
/// A pattern with wildcards was stored as a regular expression between these.
const FRAME: [&str; 2] = ["(?s)^(?:[A-Za-z0-9]+://[^/]*)?", "(?:[?#].*)?$"];

/// Earlier versions had limits among their rules, and worked their evictions out again in a replay. Today's
/// replay of their partials makes none, so it counts exactly what they may have evicted since their snapshot.
#[derive(Deserialize)]
pub struct RulesV1 {
    lateness: Span,
    top: u32,
    updates: u8,
    rankings: Rankings,
    rank_by: u8,
    hide: Vec<String>,
    early_every: Option<Span>,
    idle_after: Span,
    _limits: [u64; 3],
}

/// With an edition and a limit, the labels and the topics.
#[derive(Deserialize)]
pub struct RulesV2(pub RulesV1, pub ((u8, u64), Vec<String>, Vec<String>));

impl RulesV2 {
    /// `None` for damage.
    pub fn read(self) -> Option<Rules> {
        let Self(first, (_, labels, topics)) = self;
        let rules = Rules {
            lateness: first.lateness,
            top: first.top as usize,
            updates: *UPDATES.get(usize::from(first.updates))?,
            rankings: first.rankings,
            skips_replaced: false,
            history: None,
            rank_by: *MEASURES.get(usize::from(first.rank_by))?,
            hide: Hidden::new(&Vec::from_iter(first.hide.iter().map(|it| pattern_of(it)))).ok()?,
            early_every: first.early_every,
            idle_after: first.idle_after,
            labels,
            topics,
        };
        Some(rules).filter(are_sound)
    }
}

fn pattern_of(expression: &str) -> String {
    let inner = expression.strip_prefix(FRAME[0]).and_then(|it| it.strip_suffix(FRAME[1]));
    let unescape = |piece: &str| piece.replace(".*", "*").replace('\\', "");
    let pattern = inner.map(|inner| Vec::from_iter(inner.split(r"\\").map(unescape)).join("\\"));
    let escape = |pattern: &str| Vec::from_iter(pattern.split('*').map(regex::escape)).join(".*");
    let is_right =
        |it: &String| inner == Some(&escape(it)) && !it.starts_with('~') && check_pattern(it).is_ok();
    pattern.filter(is_right).unwrap_or_else(|| format!("~{expression}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_regular_expressions_hide_at_least_what_they_match() {
        assert_eq!(pattern_of(&FRAME.join(r"/é\..*\\b\(c\)\?d")), r"/é.*\b(c)?d");
        let hidden = Hidden::new(&[&FRAME.join("/a/.*"), "^/[^a-z]$", r"/\./"].map(pattern_of)).unwrap();
        let pages = ["http://h/a/b?c", "/A/b", "/B", "/c/./d", "/b"];
        assert_eq!(pages.map(|it| hidden.covers(it)), [true, true, true, true, false]);
    }
}
