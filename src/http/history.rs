//! The rankings that are kept of one group.

use std::collections::VecDeque;

use axum::body::Bytes;

use crate::engine::Timestamp;

const MAX_WINDOWS: usize = 120;
/// What a ranking costs beside its text, at most.
const OVERHEAD_BYTES: usize = 256;

/// A record of the rankings topic.
#[derive(Clone, Debug)]
pub struct Ranking {
    /// Ascends in topic order.
    pub sequence: i64,
    pub sent: Option<Timestamp>,
    pub window_end: Timestamp,
    pub on_time: bool,
    pub latest: bool,
    pub views: u64,
    /// On one line. Every reader shares these bytes.
    pub json: Bytes,
}

/// Of each recent window the newest ranking, and the `on_time` one, which shows what corrections added.
#[derive(Debug, Default)]
pub struct History {
    /// By window, then by sequence.
    rankings: VecDeque<Ranking>,
    latest_sequence: i64,
    /// There may have been older windows.
    pub has_forgotten: bool,
}

impl History {
    pub fn add(&mut self, new: Ranking) {
        if new.latest {
            self.latest_sequence = new.sequence;
            // Any window beyond the latest was provisional, or was counted before a reset.
            self.rankings.retain(|old| old.window_end <= new.window_end);
        }
        self.rankings.retain(|old| {
            old.window_end != new.window_end
                || (old.on_time && !new.on_time)
                || old.sequence == self.latest_sequence
        });
        let place = self.rankings.partition_point(|old| old.window_end <= new.window_end);
        self.rankings.insert(place, new);
        while self.windows().count() > MAX_WINDOWS && self.drop_oldest_window() {}
    }

    pub fn latest(&self) -> Option<&Ranking> {
        self.rankings.iter().rfind(|ranking| ranking.sequence == self.latest_sequence)
    }

    /// The newest ranking of each window, newest window first.
    pub fn windows(&self) -> impl Iterator<Item = &Ranking> {
        let mut previous = None;
        let newest_first = self.rankings.iter().rev();
        newest_first.filter(move |ranking| previous.replace(ranking.window_end) != Some(ranking.window_end))
    }

    /// The window's ranking before any correction.
    pub fn on_time(&self, window_end: Timestamp) -> Option<&Ranking> {
        let first = self.rankings.partition_point(|ranking| ranking.window_end < window_end);
        self.rankings.get(first).filter(|ranking| ranking.on_time && ranking.window_end == window_end)
    }

    /// The first ranking after `sequence` in topic order.
    pub fn after(&self, sequence: i64) -> Option<&Ranking> {
        self.rankings.iter().filter(|ranking| ranking.sequence > sequence).min_by_key(|next| next.sequence)
    }

    pub fn last_sequence(&self) -> i64 {
        self.rankings.iter().map(|ranking| ranking.sequence).max().unwrap_or(i64::MIN)
    }

    pub fn bytes(&self) -> usize {
        self.rankings.iter().map(|ranking| ranking.json.len() + OVERHEAD_BYTES).sum()
    }

    /// Drops old windows, but never the latest ranking.
    pub fn shrink_to(&mut self, bytes: usize) {
        while self.bytes() > bytes && self.drop_oldest_window() {}
        self.rankings.shrink_to_fit();
    }

    fn drop_oldest_window(&mut self) -> bool {
        let latest = self.latest_sequence;
        let oldest = self.rankings.iter().find(|ranking| ranking.sequence != latest);
        let Some(end) = oldest.map(|ranking| ranking.window_end) else { return false };
        self.rankings.retain(|ranking| ranking.window_end != end || ranking.sequence == latest);
        self.has_forgotten = true;
        true
    }
}

#[cfg(test)]
mod tests {
    use std::iter::successors;

    use super::*;

    const ON_TIME: (bool, bool) = (true, true);
    const NEWER_LATEST: (bool, bool) = (false, true);
    const OLD_CORRECTION: (bool, bool) = (false, false);

    fn history(rankings: impl IntoIterator<Item = (i64, (bool, bool))>) -> History {
        let mut history = History::default();
        for (sequence, (window_end, (on_time, latest))) in (1..).zip(rankings) {
            history.add(Ranking {
                sequence,
                sent: None,
                window_end: Timestamp(window_end),
                on_time,
                latest,
                views: 0,
                json: "{}".into(),
            });
        }
        history
    }

    fn in_topic_order(history: &History) -> Vec<i64> {
        let rankings = successors(history.after(0), |ranking| history.after(ranking.sequence));
        rankings.map(|ranking| ranking.sequence).collect()
    }

    #[test]
    fn a_correction_replaces_earlier_corrections_but_not_the_latest_ranking() {
        let history = history([(5, ON_TIME), (5, NEWER_LATEST), (10, ON_TIME), (5, OLD_CORRECTION)]);
        assert_eq!(history.latest().unwrap().sequence, 3);
        assert_eq!(history.windows().map(|ranking| ranking.sequence).collect::<Vec<_>>(), [3, 4]);
        assert_eq!(in_topic_order(&history), [1, 3, 4]);
    }

    #[test]
    fn counting_afresh_forgets_the_windows_beyond_the_latest() {
        let history = history([(5, ON_TIME), (10, ON_TIME), (15, ON_TIME), (10, ON_TIME)]);
        assert_eq!(in_topic_order(&history), [1, 4]);
    }

    #[test]
    fn a_correction_to_a_forgotten_window_displaces_nothing() {
        let windows = (1..=200).map(|end| (end, ON_TIME));
        let history = history(windows.chain([(3, OLD_CORRECTION)]));
        assert_eq!(in_topic_order(&history), (81..=200).collect::<Vec<_>>());
    }

    #[test]
    fn shrinking_spares_the_latest_ranking() {
        let mut history = history([(5, ON_TIME), (10, ON_TIME), (10, NEWER_LATEST), (5, OLD_CORRECTION)]);
        history.shrink_to(0);
        assert_eq!(in_topic_order(&history), [3]);
    }
}
