//! The rankings that are kept of one list, by group.

use std::cmp::Reverse;
use std::collections::HashMap;

use percent_encoding::percent_decode_str;

use super::history::{History, Ranking};
use crate::engine::hidden::spellings;

const MAX_GROUPS: usize = 20_000;

#[derive(Debug, Default)]
pub struct Groups {
    /// Whether the newest ranking had a group. Without grouping there is one history, named "".
    is_grouped: bool,
    histories: HashMap<String, History>,
    bytes: usize,
    /// A group that seems new may be one that was forgotten.
    has_forgotten: bool,
}

/// Why there is nothing to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Missing {
    /// The instance cannot tell yet which ranking is the newest.
    Starting,
    /// The list is behind the others, so its rankings are old.
    Behind,
    NoRankingYet,
    UnknownGroup,
    GroupRequired,
    NotGrouped,
}

impl Groups {
    /// Takes the newest ranking.
    pub fn add(&mut self, group: Option<&str>, ranking: Ranking) {
        if self.is_grouped != group.is_some() {
            *self = Self { is_grouped: group.is_some(), ..Self::default() };
        }
        let name = group.unwrap_or_default();
        let history = self.histories.entry(name.into()).or_insert_with(|| {
            self.bytes += name.len();
            History::default()
        });
        history.has_forgotten |= self.has_forgotten && history.windows().next().is_none();
        self.bytes -= history.bytes();
        history.add(ranking);
        self.bytes += history.bytes();
        if self.histories.len() > MAX_GROUPS {
            self.keep_newest(MAX_GROUPS / 4 * 3, usize::MAX);
        }
    }

    /// Whether a `latest` ranking from earlier in the topic is the newest one known of its group.
    pub fn lacks(&self, group: Option<&str>, sequence: i64) -> bool {
        match self.get(group) {
            Ok(history) => history.latest().is_none_or(|latest| latest.sequence < sequence),
            Err(missing) => matches!(missing, Missing::NoRankingYet | Missing::UnknownGroup),
        }
    }

    pub fn get(&self, group: Option<&str>) -> Result<&History, Missing> {
        match (self.is_grouped, group) {
            _ if self.histories.is_empty() => Err(Missing::NoRankingYet),
            (true, None) => Err(Missing::GroupRequired),
            (false, Some(_)) => Err(Missing::NotGrouped),
            _ => self.histories.get(group.unwrap_or_default()).ok_or(Missing::UnknownGroup),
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

    /// The groups whose names have this text in lower case, each with its latest ranking; none without grouping.
    pub fn search(&self, text: &str) -> Vec<(String, Ranking)> {
        let has_text = |name: &str| name.to_lowercase().contains(text);
        let is_found = |name: &str| {
            text.is_empty() || has_text(name) || has_text(&percent_decode_str(name).decode_utf8_lossy())
        };
        let found = self.histories.iter().filter(|(name, _)| self.is_grouped && is_found(name));
        found.filter_map(|(name, history)| Some((name.clone(), history.latest()?.clone()))).collect()
    }

    /// Each group's name, and the newest ranking of each of its windows.
    pub fn rankings(&self) -> impl Iterator<Item = (&str, &Ranking)> {
        self.histories.iter().flat_map(|(name, history)| history.windows().map(move |it| (name.as_str(), it)))
    }

    pub fn is_grouped(&self) -> bool {
        self.is_grouped
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Frees a quarter at least, so that it runs seldom. Old windows go first, then the groups that were
    /// ranked longest ago.
    pub fn make_room(&mut self) {
        let share = self.bytes / 2 / self.histories.len().max(1);
        self.histories.values_mut().for_each(|history| history.shrink_to(share));
        self.keep_newest(MAX_GROUPS, self.bytes / 4 * 3);
    }

    fn keep_newest(&mut self, max_groups: usize, max_bytes: usize) {
        let mut histories: Vec<_> = self.histories.drain().collect();
        histories.sort_by_cached_key(|(_, history)| Reverse(history.last_sequence()));
        let count = histories.len();
        self.bytes = 0;
        for (name, history) in histories.into_iter().take(max_groups) {
            let bytes = name.len() + history.bytes();
            if self.bytes + bytes <= max_bytes {
                self.bytes += bytes;
                self.histories.insert(name, history);
            }
        }
        self.has_forgotten |= self.histories.len() < count;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Timestamp;

    fn add(groups: &mut Groups, group: Option<&str>, sequence: i64, bytes: usize) {
        let (window_end, json) = (Timestamp(sequence), vec![b' '; bytes].into());
        groups.add(
            group,
            Ranking { sequence, sent: None, window_end, on_time: true, latest: true, views: 1, json },
        );
    }

    #[test]
    fn old_windows_give_way_first_and_then_the_groups_ranked_longest_ago() {
        let mut groups = Groups::default();
        add(&mut groups, Some("quiet"), 1, 1000);
        (2..50).for_each(|sequence| add(&mut groups, Some("busy"), sequence, 1000));
        let windows = |groups: &Groups| {
            ["quiet", "busy"].map(|name| groups.get(Some(name)).map(|it| it.windows().count()))
        };
        groups.make_room();
        assert_eq!(windows(&groups), [Ok(1), Ok(12)]);
        (0..3).for_each(|_| groups.make_room());
        assert_eq!(windows(&groups), [Err(Missing::UnknownGroup), Ok(1)]);
        add(&mut groups, Some("quiet"), 50, 1000);
        assert_eq!(["quiet", "busy"].map(|name| groups.get(Some(name)).unwrap().has_forgotten), [true; 2]);
    }

    #[test]
    fn the_number_of_groups_is_limited() {
        let mut groups = Groups::default();
        (1..=MAX_GROUPS).for_each(|group| add(&mut groups, Some(&group.to_string()), group as i64, 1));
        assert_eq!(groups.search("").len(), MAX_GROUPS);
        add(&mut groups, Some("one more"), i64::MAX, 1);
        assert_eq!(["1", "one more"].map(|name| groups.get(Some(name)).is_ok()), [false, true]);
    }

    #[test]
    fn a_change_of_grouping_forgets_what_came_before() {
        let mut groups = Groups::default();
        add(&mut groups, None, 1, 1);
        add(&mut groups, Some("a"), 2, 1);
        assert_eq!(groups.get(None).err(), Some(Missing::GroupRequired));
        assert_eq!(groups.get(Some("")).err(), Some(Missing::UnknownGroup));
        assert!(!groups.lacks(None, -1), "nor is it fetched again");
    }
}
