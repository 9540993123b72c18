//! The rankings that are kept of one group.

use std::sync::Arc;

use super::ranking::{BEFORE_ALL, Ranking, Sequence};
use crate::engine::Timestamp;

const MAX_WINDOWS: usize = 120;
/// What a ranking costs beside its text and its group's name, at most.
const OVERHEAD_BYTES: usize = 320;

/// Of each recent window the newest ranking, and the `on_time` one, which shows what corrections added.
#[derive(Clone, Debug, Default)]
pub struct History {
    /// By window, then by sequence.
    rankings: Vec<Arc<Ranking>>,
    latest: Option<Sequence>,
    /// There may have been older windows.
    pub has_forgotten: bool,
}

impl History {
    pub fn add(&mut self, new: Ranking) {
        if new.latest {
            self.latest = Some(new.sequence);
            // Any window beyond the latest was provisional, or was counted before a reset.
            self.rankings.retain(|old| old.window_end <= new.window_end);
        }
        let stays =
            |old: &Ranking| (old.is_on_time() && !new.is_on_time()) || Some(old.sequence) == self.latest;
        self.rankings.retain(|old| old.window_end != new.window_end || stays(old));
        let place = self.rankings.partition_point(|old| old.window_end <= new.window_end);
        self.rankings.insert(place, Arc::new(new));
        while self.windows().count() > MAX_WINDOWS && self.drop_oldest_window() {}
    }

    pub fn latest(&self) -> Option<Arc<Ranking>> {
        self.rankings.iter().rfind(|ranking| Some(ranking.sequence) == self.latest).cloned()
    }

    /// The newest ranking of each window, newest window first.
    pub fn windows(&self) -> impl Iterator<Item = &Arc<Ranking>> {
        self.rankings.chunk_by(|a, b| a.window_end == b.window_end).rev().filter_map(<[_]>::last)
    }

    /// The window's ranking before any correction.
    pub fn on_time(&self, window_end: Timestamp) -> Option<&Arc<Ranking>> {
        self.rankings.iter().find(|ranking| ranking.window_end == window_end && ranking.is_on_time())
    }

    /// The first ranking after `sequence` in topic order.
    pub fn after(&self, sequence: Sequence) -> Option<Arc<Ranking>> {
        self.rankings.iter().filter(|it| it.sequence > sequence).min_by_key(|it| it.sequence).cloned()
    }

    pub fn last_sequence(&self) -> Sequence {
        self.rankings.iter().map(|ranking| ranking.sequence).max().unwrap_or(BEFORE_ALL)
    }

    pub fn bytes(&self) -> usize {
        let cost =
            |it: &Arc<Ranking>| it.json.len() + it.group.as_ref().map_or(0, String::len) + OVERHEAD_BYTES;
        self.rankings.iter().map(cost).sum()
    }

    /// Drops old windows, but never the latest ranking.
    pub fn shrink_to(&mut self, bytes: usize) {
        while self.bytes() > bytes && self.drop_oldest_window() {}
        self.rankings.shrink_to_fit();
    }

    fn drop_oldest_window(&mut self) -> bool {
        let oldest = self.rankings.iter().find(|ranking| Some(ranking.sequence) != self.latest);
        let Some(end) = oldest.map(|ranking| ranking.window_end) else { return false };
        self.rankings.retain(|ranking| ranking.window_end != end || Some(ranking.sequence) == self.latest);
        self.has_forgotten = true;
        true
    }
}

#[test]
fn what_is_kept_is_the_latest_ranking_and_each_windows_first_and_last() {
    let (on_time, newer_latest, old_correction) =
        (("on_time", true), ("corrected", true), ("corrected", false));
    // The places among `rankings` of those that are kept, in topic order.
    let kept = |rankings: &[(i64, (&str, bool))], bytes| {
        let mut history = History::default();
        for (place, &(end, (status, latest))) in (1..).zip(rankings) {
            let (sequence, window_end, status) = ((0, place), Timestamp(end), status.into());
            history.add(Ranking { sequence, window_end, status, latest, ..Ranking::default() });
        }
        history.shrink_to(bytes);
        let kept = std::iter::successors(history.after(BEFORE_ALL), |it| history.after(it.sequence));
        Vec::from_iter(kept.map(|ranking| ranking.sequence.1))
    };
    let corrected = [(5, on_time), (5, newer_latest), (10, on_time), (5, old_correction)];
    assert_eq!(kept(&corrected, usize::MAX), [1, 3, 4], "a correction replaces earlier corrections");
    let corrected = [(5, on_time), (10, on_time), (10, newer_latest), (5, old_correction)];
    assert_eq!(kept(&corrected, 0), [3], "shrinking spares the latest");
    let afresh = [5, 10, 15, 10].map(|end| (end, on_time));
    assert_eq!(kept(&afresh, usize::MAX), [1, 4], "the windows beyond the latest are forgotten");
    let many = Vec::from_iter((1..=200).map(|end| (end, on_time)).chain([(3, old_correction)]));
    assert_eq!(kept(&many, usize::MAX), Vec::from_iter(81..=200), "a forgotten window displaces nothing");
}
