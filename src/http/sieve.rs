//! What a reader may see of a list. Whatever an answer says of pages and groups passes through here.
//!
//! Rankers leave hidden pages out too, but only from their next ranking on, which may be a day away.

use axum::body::Bytes;
use serde_json::Value;

use super::public::PublicRules;
use super::ranking::{Ranking, entry_name, fields, texts};
use super::refusal::Answer;
use crate::engine::Hidden;
use crate::question::Declined;

pub struct Sieve<'a> {
    pub hidden: Hidden,
    /// The list's `--group-by`, or empty.
    pub group_by: &'a str,
    /// `None` for a reader who may see all.
    pub public: Option<&'a PublicRules>,
}

impl Sieve<'_> {
    pub fn shows_counts(&self) -> bool {
        self.public.is_none_or(|public| public.counts)
    }

    /// A group's name may give a page away. To the reader, such a group does not exist.
    pub fn check_group(&self, group: Option<&str>) -> Result<(), Declined> {
        let is_hidden = |group| self.hidden.covers_group(group, self.group_by);
        let is_shown = |group| !is_hidden(group) && self.public.is_none_or(|it| it.shows_group(group));
        group.is_none_or(is_shown).then_some(()).ok_or(Declined::UnknownGroup)
    }

    pub fn shows_entry(&self, entry: &Value) -> bool {
        entry_name(entry).is_some()
            && self.public.is_none_or(|public| public.shows_entry(entry))
            && !texts(entry).any(|text| self.hidden.covers(text))
    }

    /// With at most `top` of the entries that may be seen, ranked anew, and whether that may have changed it.
    pub fn shown(&self, ranking: &Ranking, top: usize) -> Answer<(Value, bool)> {
        self.check_group(ranking.group.as_deref())?;
        let (mut fields, mut has_changed) = (fields(&ranking.json), self.public.is_some());
        if let Some(entries) = fields.get_mut("top").and_then(Value::as_array_mut) {
            let before = entries.len();
            *entries = entries.drain(..).filter(|entry| self.shows_entry(entry)).take(top).collect();
            (1..).zip(entries.iter_mut()).for_each(|(rank, entry)| entry["rank"] = rank.into());
            has_changed |= entries.len() < before;
        }
        self.public.inspect(|public| public.redact(&mut fields));
        Ok((fields, has_changed))
    }

    /// As `shown`, but a ranking that needs no change stays as it came.
    pub fn apply(&self, ranking: &Ranking, top: usize) -> Answer<Bytes> {
        if self.public.is_none() && self.hidden.is_empty() && top == usize::MAX {
            return Ok(ranking.json.clone());
        }
        let (fields, has_changed) = self.shown(ranking, top)?;
        Ok(if has_changed { fields.to_string().into() } else { ranking.json.clone() })
    }
}
