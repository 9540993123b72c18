//! What a ranker was told besides its partials: new rules, and cuts.

use serde::{Deserialize, Serialize};

use super::earlier_rules::RulesV2;
use super::envelope::{Format, Unreadable};
use crate::engine::{Cut, Rules, Span};

const V2: Format = Format { kind: b'R', version: 2 };
const V3: Format = Format { kind: b'R', version: 3 };

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Decision {
    /// They apply before their partial.
    Rules(Rules),
    /// It follows this step of its partial.
    Cut(u32, Cut),
}

impl Decision {
    pub fn to_bytes(&self) -> Vec<u8> {
        V3.to_bytes(self)
    }

    pub fn read(bytes: &[u8]) -> Result<Self, Unreadable> {
        if V2.starts(bytes) {
            return V2.read::<RulesV2>(bytes)?.read().map(Self::Rules).ok_or(Unreadable::Damaged);
        }
        match V3.read(bytes)? {
            Self::Rules(rules) if !are_sound(&rules) => Err(Unreadable::Damaged),
            decision => Ok(decision),
        }
    }
}

/// Whether a release could have written them.
pub(super) fn are_sound(rules: &Rules) -> bool {
    let fits = |span: Span, least| (least..=Span::LONGEST.0).contains(&span.0);
    rules.top > 0
        && fits(rules.lateness, 0)
        && fits(rules.idle_after, 0)
        && rules.early_every.is_none_or(|it| fits(it, 1))
}
