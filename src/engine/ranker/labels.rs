//! Labels, such as a title: for each page, the value that most of its recent views carry.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::engine::same::same;
use crate::engine::{Vote, Voter};

/// How many of a page's votes are recent.
const RECENT_VOTES: u32 = 100;
const RECENT: u128 = (1 << RECENT_VOTES) - 1;
/// What an allocation costs beside its content.
const ALLOCATION_BYTES: usize = 24;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Candidate {
    #[serde(serialize_with = "str::serialize", deserialize_with = "super::state::shared_text")]
    pub value: Arc<str>,
    /// A bit for each recent vote for the value, the newest lowest.
    pub votes: u128,
}

/// One label of one page.
///
/// Only two values are followed, so forged ones cost no memory. The second place goes by the majority
/// vote of Boyer and Moore: each third value cancels one of its votes, and takes the place if none is left.
///
/// A view is no vote if the last one on its side, for the leader or against, was the same person's. So one
/// person alone never has the two votes that it takes to change a label.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Poll {
    pub leader: Option<Candidate>,
    pub challenger: Option<Box<Candidate>>,
    /// Who last voted for the leader, and who against.
    pub voters: [Voter; 2],
}

impl Poll {
    /// Whether more votes for this value would change nothing.
    pub fn is_unanimous_for(&self, value: &str) -> bool {
        let is_it =
            |leader: &Candidate| leader.votes == RECENT && same(leader.value.as_bytes(), value.as_bytes());
        self.leader.as_ref().is_some_and(is_it)
    }

    /// Returns whether the label has another value now.
    pub fn vote(&mut self, value: &str, vote: &Vote) -> bool {
        let mut has_changed = self.leader.is_none();
        let leader = self.leader.get_or_insert_with(|| Candidate { value: value.into(), votes: 0 });
        let mut is_against = !same(leader.value.as_bytes(), value.as_bytes());
        let voter = std::mem::replace(&mut self.voters[usize::from(is_against)], vote.last_voter);
        let mut votes = vote.votes.saturating_sub(u32::from(voter != 0 && voter == vote.first_voter));
        while votes > 0 && is_against {
            votes -= 1;
            leader.age(1);
            self.challenger.iter_mut().for_each(|challenger| challenger.age(1));
            self.challenger.take_if(|challenger| challenger.votes == 0);
            let challenger =
                self.challenger.get_or_insert_with(|| Candidate { value: value.into(), votes: 0 }.into());
            if *challenger.value != *value {
                challenger.votes ^= 1 << challenger.votes.ilog2();
                continue;
            }
            challenger.votes |= 1;
            if challenger.votes.count_ones() > leader.votes.count_ones().max(1) {
                std::mem::swap(leader, challenger);
                self.voters.reverse();
                (is_against, has_changed) = (false, true);
            }
        }
        leader.age(votes);
        leader.votes |= RECENT >> RECENT_VOTES.saturating_sub(votes);
        if leader.votes == RECENT {
            // Its votes are no longer looked at, so it is not known who cast the last.
            self.voters[0] = 0;
        }
        self.challenger.iter_mut().for_each(|challenger| challenger.age(votes));
        self.challenger.take_if(|challenger| challenger.votes == 0);
        has_changed
    }

    pub fn value(&self) -> Option<&str> {
        self.leader.as_ref().map(|leader| &*leader.value)
    }

    pub fn bytes(&self) -> usize {
        let candidates = self.leader.iter().chain(self.challenger.as_deref());
        size_of::<Self>()
            + self.challenger.as_deref().map_or(0, size_of_val)
            + candidates.map(|candidate| ALLOCATION_BYTES + candidate.value.len()).sum::<usize>()
    }
}

impl Candidate {
    fn age(&mut self, votes: u32) {
        self.votes = self.votes.unbounded_shl(votes) & RECENT;
    }
}

/// The labels of one ranked page.
#[derive(Clone, Copy, Debug)]
pub struct Labels<'a> {
    pub(super) names: &'a [String],
    pub(super) polls: &'a [Poll],
}

impl<'a> Labels<'a> {
    /// Names and values, of those that the page has.
    pub fn iter(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.names.iter().zip(self.polls).filter_map(|(name, poll)| Some((name.as_str(), poll.value()?)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn vote(votes: u32, voter: Voter) -> Vote {
        Vote { page: 0, label: 0, value: 0, votes, first_voter: voter, last_voter: voter }
    }

    /// After how many of the later views, which cycle through `later`, the label is no longer "old".
    fn change(old_views: u32, later: &[(&str, Voter)]) -> Option<(usize, String)> {
        let mut poll = Poll::default();
        poll.vote("old", &vote(old_views, 0));
        (1..=1000).zip(later.iter().cycle()).find_map(|(views, &(value, voter))| {
            poll.vote(value, &vote(1, voter)).then(|| (views, poll.value().unwrap().to_owned()))
        })
    }

    #[test]
    fn a_label_follows_the_majority_of_the_last_hundred_views() {
        let by_many =
            |old_views, values: &[&str]| change(old_views, &Vec::from_iter(values.iter().map(|&it| (it, 0))));
        assert_eq!(by_many(1, &["new"]), Some((2, "new".into())));
        assert_eq!(by_many(1_000_000, &["new"]), Some((51, "new".into())));
        assert_eq!(by_many(1000, &["new", "old", "new", "old", "new"]), Some((85, "new".into())));
        assert_eq!(by_many(1000, &["new", "x", "new", "y", "new"]).unwrap().1, "new");
        assert_eq!(by_many(1000, &["odd", "old", "odd", "old", "old"]), None);
        assert_eq!(by_many(1, &["x", "y", "z"]), None);
    }

    #[test]
    fn one_person_changes_no_label_and_two_can() {
        assert_eq!(change(1, &[("rude", 7)]), None);
        assert_eq!(change(1, &[("rude", 7), ("rude", 7), ("old", 8), ("junk", 7), ("rude", 7)]), None);
        assert_eq!(change(1000, &[("new", 7), ("new", 8)]), Some((51, "new".into())));
    }
}
