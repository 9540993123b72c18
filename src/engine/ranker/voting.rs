//! How a ranker takes a partial's votes on labels.

use std::ops::Range;

use super::Ranker;
use super::labels::Poll;
use crate::engine::partial::{Partial, Vote};
use crate::engine::prefetch::{LOOK_AHEAD, prefetch};

impl Ranker {
    /// Votes for a page that is not held, or for a label that is not asked for, are ignored.
    pub(super) fn vote(&mut self, partial: &Partial, votes: Range<usize>) {
        let place = |name| self.rules.labels.iter().position(|label| label == name);
        let (places, labels) = (Vec::from_iter(partial.labels.iter().map(place)), self.rules.labels.len());
        for (index, vote) in votes.clone().zip(&partial.votes[votes.clone()]) {
            if (index - votes.start).is_multiple_of(LOOK_AHEAD) {
                let next = &partial.votes[index..votes.end.min(index + LOOK_AHEAD)];
                self.look_ahead(partial, next.iter().map(|vote| vote.page));
                self.prefetch_polls(partial, next);
            }
            let page = self.known_page(partial, vote.page);
            let Some((label, page)) = places[usize::from(vote.label)].zip(page) else { continue };
            let value = partial.names.get(vote.value);
            if self.pages.get(page).polls.get(label).is_some_and(|poll| poll.is_unanimous_for(value)) {
                continue;
            }
            let has_changed = self.pages.change_polls(page, |polls| {
                if polls.len() != labels {
                    *polls = vec![Poll::default(); labels].into();
                }
                polls[label].vote(value, vote)
            });
            self.is_stale |= has_changed && self.review_page(page);
        }
    }

    /// Each of the three waits for the one before, but not for another page's.
    fn prefetch_polls(&self, partial: &Partial, votes: &[Vote]) {
        votes.iter().for_each(|vote| partial.names.prefetch(vote.value));
        let pages = votes.iter().filter_map(|vote| self.resolved_page(vote.page));
        pages.clone().for_each(|page| self.pages.prefetch(page));
        let pages = pages.map(|page| self.pages.get(page));
        pages.clone().for_each(|page| page.polls.iter().for_each(|poll| prefetch(&poll.leader)));
        pages.flat_map(|page| &page.polls).filter_map(Poll::value).for_each(|value| prefetch(value));
    }
}
