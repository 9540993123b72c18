//! How a ranker takes back the views that are copies of earlier ones.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::ops::Range;

use super::Ranker;
use super::counting::Counted;
use crate::engine::partial::{Count, Identified, Partial};
use crate::engine::windows::Run;

impl Ranker {
    /// `places` are those of the identified views among `counted`.
    /// Returns the copies that count after all, in the windows that their originals came too late for.
    pub(super) fn take_back_copies(
        &mut self,
        partial: &Partial,
        counted: &mut Counted<'_>,
        first_visit: usize,
        (periods, places): (Run, Range<usize>),
    ) -> VecDeque<Counted<'static>> {
        let (views, mut completions) = (&partial.identified[places.clone()], VecDeque::new());
        for (index, lacking) in
            self.event_ids.meet(views, counted.run, self.shape.windows.per_record(), periods)
        {
            let (Identified { count, visit, .. }, place) = (views[index], places.start + index);
            let (at, sum) =
                (count as usize - counted.first, partial.identified_sums.get(place).copied().unwrap_or(0));
            let visit = visit.map(|visit| visit.get() as usize - 1);
            self.notes.copies += u64::from(!counted.is_repeat);
            counted.counts.to_mut()[at].views = counted.counts[at].views.saturating_sub(1);
            counted.sums.to_mut().get_mut(at).into_iter().for_each(|all| *all = all.saturating_sub(sum));
            if let Some(at) = visit.map(|visit| visit - first_visit) {
                counted.visits.to_mut()[at].visitor = 0;
            }
            if !lacking.from(self.marks.frontier.closed + 1).is_empty() {
                completions.push_back(Counted {
                    run: lacking,
                    is_repeat: counted.is_repeat,
                    first: partial.counts.len() + place,
                    counts: vec![Count { views: 1, ..counted.counts[at] }].into(),
                    sums: vec![sum].into(),
                    visits: visit.map(|visit| partial.visits[visit]).into_iter().collect(),
                });
            }
        }
        if let Cow::Owned(visits) = &mut counted.visits {
            visits.retain(|visit| visit.visitor != 0);
        }
        completions
    }
}
