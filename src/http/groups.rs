//! The rankings that are kept of one list, by group.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::history::History;
use super::ranking::Ranking;
use super::refusal::Refusal;
use crate::engine::hidden::spellings;
use crate::question::Declined;

const MAX_GROUPS: usize = 20_000;

#[derive(Debug, Default)]
pub struct Groups {
    /// Whether the newest ranking had a group. Without grouping there is one history, named "".
    pub is_grouped: bool,
    pub histories: HashMap<String, History>,
    pub bytes: usize,
    /// A group that seems new may be one that was forgotten.
    has_forgotten: bool,
}

impl Groups {
    /// Takes the newest ranking.
    pub fn add(&mut self, ranking: Ranking) {
        if self.is_grouped != ranking.group.is_some() {
            *self = Self { is_grouped: ranking.group.is_some(), ..Self::default() };
        }
        let name = ranking.group.clone().unwrap_or_default();
        self.bytes += if self.histories.contains_key(&name) { 0 } else { name.len() };
        let history = self.histories.entry(name).or_default();
        history.has_forgotten |= self.has_forgotten && history.windows().next().is_none();
        self.bytes -= history.bytes();
        history.add(ranking);
        self.bytes += history.bytes();
        if self.histories.len() > MAX_GROUPS {
            self.keep_newest(MAX_GROUPS / 4 * 3, usize::MAX);
        }
    }

    /// Whether a `latest` ranking from earlier in the topic is the newest one known of its group.
    pub fn lacks(&self, ranking: &Ranking) -> bool {
        match self.get(ranking.group.as_deref()) {
            Ok(history) => history.latest().is_none_or(|latest| latest.sequence < ranking.sequence),
            Err(refusal) => refusal.lacks_ranking(),
        }
    }

    pub fn get(&self, group: Option<&str>) -> Result<&History, Refusal> {
        match (self.is_grouped, group) {
            _ if self.histories.is_empty() => Err(Declined::NoWindowYet.into()),
            (true, None) => Err(Refusal::GroupRequired),
            (false, Some(_)) => Err(Refusal::NotGrouped),
            _ => self.histories.get(group.unwrap_or_default()).ok_or(Declined::UnknownGroup.into()),
        }
    }

    /// The spelling of `name` that has rankings: `name` itself if it does, unless another is busier and preferred.
    pub fn spelling_of(&self, name: &str, prefers_busiest: bool) -> String {
        if name.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'%') {
            return name.into();
        }
        let views = |name: &String| Some(self.histories.get(name)?.latest().map_or(0, |latest| latest.views));
        let worth = |name: &String| Reverse(views(name).map(|views| if prefers_busiest { views } else { 0 }));
        spellings(name).into_iter().min_by_key(worth).unwrap_or_default()
    }

    /// Frees a quarter at least, so that it runs seldom. Old windows go first, then the groups that were
    /// ranked longest ago.
    pub fn make_room(&mut self) {
        let share = self.bytes / 2 / self.histories.len().max(1);
        self.histories.values_mut().for_each(|history| history.shrink_to(share));
        self.keep_newest(MAX_GROUPS, self.bytes / 4 * 3);
    }

    fn keep_newest(&mut self, max_groups: usize, max_bytes: usize) {
        let mut histories = Vec::from_iter(self.histories.drain());
        histories.sort_by_cached_key(|(_, history)| Reverse(history.last_sequence()));
        self.bytes = 0;
        for (name, history) in histories {
            let bytes = self.bytes + name.len() + history.bytes();
            if bytes <= max_bytes && self.histories.len() < max_groups {
                self.bytes = bytes;
                self.histories.insert(name, history);
            } else {
                self.has_forgotten = true;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Timestamp;

    fn ranking(group: Option<&str>, end: i64) -> Ranking {
        let (group, json) = (group.map(String::from), vec![b' '; 1000].into());
        let (sequence, window_end) = ((0, end as u64), Timestamp(end));
        Ranking { group, sequence, window_end, latest: true, json, ..Ranking::default() }
    }

    #[test]
    fn old_windows_give_way_first_and_then_the_groups_ranked_longest_ago() {
        let mut groups = Groups::default();
        (1..50).for_each(|end| groups.add(ranking(Some(if end == 1 { "quiet" } else { "busy" }), end)));
        let windows =
            |all: &Groups| ["quiet", "busy"].map(|it| Some(all.histories.get(it)?.windows().count()));
        groups.make_room();
        assert_eq!(windows(&groups), [Some(1), Some(12)]);
        (0..3).for_each(|_| groups.make_room());
        assert_eq!(windows(&groups), [None, Some(1)]);
        groups.add(ranking(Some("quiet"), 50));
        assert_eq!(["quiet", "busy"].map(|name| groups.histories[name].has_forgotten), [true; 2]);
    }

    #[test]
    fn the_number_of_groups_is_limited_and_a_change_of_grouping_forgets_them() {
        let mut groups = Groups::default();
        (1..=MAX_GROUPS).for_each(|group| groups.add(ranking(Some(&group.to_string()), group as i64)));
        assert_eq!(groups.histories.len(), MAX_GROUPS);
        groups.add(ranking(Some("one more"), i64::MAX));
        assert_eq!(["1", "one more"].map(|name| groups.get(Some(name)).is_ok()), [false, true]);

        groups.add(ranking(None, 2));
        assert_eq!((groups.histories.len(), groups.get(Some("1")).err()), (1, Some(Refusal::NotGrouped)));
        assert!(!groups.lacks(&ranking(Some("1"), 1)), "nor is it fetched again");
    }
}
