//! What holds of a ranker between any two partials, and what must not matter to it.

use super::Ranker;
use super::cutting::{Choice, Cut};
use super::pages::PageId;
use super::series::Edge;
use super::tables::Measure;
use crate::engine::windows::Run;

impl Ranker {
    /// Works out afresh all that the ranker keeps up to date step by step, and panics at a difference.
    pub fn check_invariants(&self) {
        let Self { tables, pages, groups, boards, .. } = self;
        assert!(self.watermark() <= self.progress.highest() && tables.cursor <= self.marks.frontier.fired);
        let members: usize = groups.ids.iter().map(|&group| groups[group].members.len()).sum();
        assert_eq!((members, pages.live().count()), (pages.len(), pages.len()));
        for page in pages.live() {
            let slot = &pages[page];
            assert_eq!(pages.find(slot.group, pages.url(page)), Some(page));
            assert_eq!(groups[slot.group].members[slot.member as usize], page);
            assert!((self.kept_from..=groups[slot.group].state.last_window).contains(&slot.last_window));
        }
        for &measure in Measure::OF_PAGES {
            for (&window, slice) in tables[measure].slices(Edge::Last) {
                assert!(slice.iter().all(|count| pages[PageId(count.id)].last_window >= window));
            }
        }
        for (&window, boards_of_window) in boards.within(Run::ALL).filter(|_| !self.is_stale) {
            tables.with_window(window, |counts| {
                for &id in &groups.ids {
                    let afresh = self.board_of(id, counts);
                    let Some(board) = boards_of_window.get(&id) else {
                        assert_eq!(afresh.totals.pages, 0, "{window:?} lacks a board");
                        continue;
                    };
                    assert_eq!((board.totals, &board.top), (afresh.totals, &afresh.top), "in {window:?}");
                    assert!(!board.is_due || window > self.marks.settled);
                }
            });
        }
    }

    /// The cut with each page's group and URL, or with each group and an empty URL.
    pub fn names_of(&self, choice: &Choice) -> Cut<(String, String)> {
        self.spell(choice, |group, url| (self.groups[group].state.name.to_string(), url.to_owned()))
    }

    pub fn group_names(&self) -> Vec<String> {
        self.groups.ids.iter().map(|&group| self.groups[group].state.name.to_string()).collect()
    }

    /// Makes it like another release's ranker: its pages have other ids, and memory has another price.
    pub fn disguise(&mut self, rng: &mut fastrand::Rng) {
        let mut live: Vec<_> = self.pages.live().collect();
        rng.shuffle(&mut live);
        self.renumber(live);
        for _ in 0..rng.usize(..8) {
            let id = self.pages.add_id();
            self.pages.vacate(id);
        }
        self.price = rng.usize(1..4);
    }
}
