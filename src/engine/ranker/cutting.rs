//! At a limit, the oldest events' IDs are forgotten, visitors become estimates, or the coldest pages or groups
//! make room.
//!
//! Choosing a cut depends on memory and on this release's policy. Applying one depends on neither, so a ranker
//! that replays its partials is told the cuts that were made, and does not choose again.

use std::hash::Hasher;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use siphasher::sip::SipHasher13;

use super::groups::GroupId;
use super::pages::PageId;
use super::results::{Cause, Lost};
use super::standings::Standing;
use super::tables::Measure;
use super::visitors::{Sampling, VISITOR_BYTES};
use super::{Ranker, Task};
use crate::engine::{Allowance, DropReason, RankBy, Run, Status, Updates, WindowId};

/// Finding the coldest reads every one, so one in so many go at once.
const BATCH: usize = 32;
/// Or one in so many, if too few have only one view. A flood then has room to turn over in, and a page
/// that is about to be hot has time for its second view, after which no flood can evict it.
const WIDE_BATCH: usize = 8;
/// A ranker that is over its room aims at one part in so many below it.
const PARTS_OF_ROOM: usize = 16;
/// A page with so many views gets a record of its own. A flood of pages must be no flood of late records.
const NAMED_FROM_VIEWS: u64 = 100;

/// As a fact, a cut names pages and groups by a hash of their names.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Cut<Name = u64> {
    Pages(DropReason, Vec<Name>),
    Groups(DropReason, Vec<Name>),
    Visitors(Sampling),
    /// Those that end before this period.
    EventIds(WindowId),
}

/// A cut in this ranker's ids, to be applied at once.
pub type Choice = Cut<u32>;

impl<Name> Cut<Name> {
    fn renamed<New>(
        &self,
        pages: impl Fn(&[Name]) -> Vec<New>,
        groups: impl Fn(&[Name]) -> Vec<New>,
    ) -> Cut<New> {
        match *self {
            Self::Pages(reason, ref names) => Cut::Pages(reason, pages(names)),
            Self::Groups(reason, ref names) => Cut::Groups(reason, groups(names)),
            Self::Visitors(sampling) => Cut::Visitors(sampling),
            Self::EventIds(period) => Cut::EventIds(period),
        }
    }
}

pub struct Eviction {
    reason: DropReason,
    /// With all those of the groups.
    pages: Vec<PageId>,
    groups: Vec<GroupId>,
}

/// Ordered coldest first: by the list's measure, then by views, and among equals oldest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Contender {
    heat: u64,
    views: u64,
    serial: u64,
    id: u32,
}

impl Ranker {
    /// The next cut that the ranker needs, if any. `is_first_step` makes it ask after the other rankers.
    pub fn choose_cut(&mut self, allowance: &mut Allowance, is_first_step: bool) -> Option<Choice> {
        let (limits, room) = (allowance.limits, allowance.room(self.bytes_held(), is_first_step));
        if is_first_step {
            self.event_ids.note_room(room.saturating_sub(self.bytes_held()));
        }
        let (groups, pages) = (self.groups.ids.len(), self.pages.len());
        if groups > limits.groups {
            return Some(Cut::Groups(DropReason::GroupLimit, self.coldest_groups(groups - limits.groups)));
        }
        if pages > limits.pages {
            return Some(Cut::Pages(DropReason::PageLimit, self.coldest_pages(pages - limits.pages)));
        }
        if self.visitors.len <= limits.visitors && self.bytes_held() <= room {
            return None;
        }
        if self.swept_at <= self.marks.settled {
            self.sweep_visitors();
        }
        // A copy that counts is the least harm, and most copies come within seconds.
        if let Some(period) = self.event_ids.after_older_half().filter(|_| self.bytes_held() > room) {
            return Some(Cut::EventIds(period));
        }
        if self.bytes_held() > room && self.pages.unused_bytes() > self.bytes_held() / PARTS_OF_ROOM {
            self.renumber(self.pages.live().collect());
        }
        let (held, visitors) = (self.bytes_held(), self.visitors.len);
        let excess = if held > room { held - room + room / PARTS_OF_ROOM } else { 0 };
        let share_of = |count: usize| (count as f64 * excess as f64 / held as f64) as usize + 1;
        // Estimates lose no view, so visitors give way first where they are much of the state.
        if visitors > limits.visitors || (excess > 0 && VISITOR_BYTES * visitors > held / 2) {
            let kept = (limits.visitors.min(visitors) / 8 * 7)
                .min(visitors.saturating_sub(excess / VISITOR_BYTES).max(visitors / 2));
            let sampling = self.visitors.sampling_for(kept);
            (self.visitors.samplings.last() != Some(&sampling)).then_some(Cut::Visitors(sampling))
        } else if excess > 0 && groups > 1 && (self.group_bytes() > held / 2 || pages == 0) {
            Some(Cut::Groups(DropReason::MemoryLimit, self.coldest_groups(share_of(groups))))
        } else if excess > 0 && pages > 0 {
            Some(Cut::Pages(DropReason::MemoryLimit, self.coldest_pages(share_of(pages))))
        } else {
            None
        }
    }

    /// A page's heat is its highest count in a window that is not settled. By growth, that is its views or the
    /// earlier views that they are compared with.
    fn page_contenders(&self) -> impl Iterator<Item = Contender> {
        let peaks = |it: Measure| self.tables[it].peaks_from(self.marks.settled + 1, self.tables.cursor);
        let (views, previous) = (peaks(Measure::Views), peaks(Measure::PreviousViews));
        let heats = match self.rules.rank_by {
            RankBy::Visitors => vec![peaks(Measure::Visitors)],
            RankBy::VisitorGrowth => vec![peaks(Measure::Visitors), peaks(Measure::PreviousVisitors)],
            RankBy::Sum => vec![peaks(Measure::Sum)],
            RankBy::Views | RankBy::Growth => Vec::new(),
        };
        self.pages.live().map(move |page @ PageId(id)| {
            let of = |peaks: &Vec<u64>| peaks.get(id as usize).copied().unwrap_or(0);
            let (views, serial) = (of(&views).max(of(&previous)), self.pages.get(page).serial);
            Contender { heat: heats.iter().map(of).max().unwrap_or(views), views, serial, id }
        })
    }

    fn coldest_pages(&self, at_least: usize) -> Vec<u32> {
        coldest(self.page_contenders().collect(), at_least)
    }

    /// A group's heat is that of its pages together.
    fn coldest_groups(&self, at_least: usize) -> Vec<u32> {
        let mut heats =
            vec![(0_u64, 0); self.groups.ids.iter().map(|id| id.0 as usize + 1).max().unwrap_or(0)];
        for page in self.page_contenders() {
            let (heat, views) = &mut heats[self.pages[PageId(page.id)].group.0 as usize];
            (*heat, *views) = (heat.saturating_add(page.heat), *views + page.views);
        }
        let contender = |&id: &GroupId| {
            let (heat, views) = heats[id.0 as usize];
            Contender { heat, views, serial: self.groups[id].state.serial, id: id.0 }
        };
        coldest(self.groups.ids.iter().map(contender).collect(), at_least)
    }

    /// The choice in terms that outlast this ranker.
    pub fn fact_of(&self, choice: &Choice) -> Cut {
        self.spell(choice, |group, url| self.hash(group, url))
    }

    pub(super) fn spell<Name>(&self, choice: &Choice, name: impl Fn(GroupId, &str) -> Name) -> Cut<Name> {
        let page = |&id: &u32| name(self.pages[PageId(id)].group, self.pages.url(PageId(id)));
        let group = |&id: &u32| name(GroupId(id), "");
        choice.renamed(|ids| ids.iter().map(page).collect(), |ids| ids.iter().map(group).collect())
    }

    pub fn choice_of(&self, fact: &Cut) -> Choice {
        let page = |page: PageId| (page.0, self.hash(self.pages[page].group, self.pages.url(page)));
        let group = |&group: &GroupId| (group.0, self.hash(group, ""));
        fact.renamed(
            |hashes| ids_with(hashes, self.pages.live().map(page)),
            |hashes| ids_with(hashes, self.groups.ids.iter().map(group)),
        )
    }

    /// Stored facts hold these, so this must never change.
    fn hash(&self, group: GroupId, url: &str) -> u64 {
        let mut hasher = SipHasher13::new();
        let parts = [self.groups[group].state.name.as_bytes(), &[0xff], url.as_bytes()];
        parts.iter().for_each(|part| hasher.write(part));
        hasher.finish()
    }

    /// Starts on the cut as on a step, which `poll` finishes.
    pub fn cut(&mut self, cut: Choice) {
        let (reason, pages, groups) = match cut {
            Cut::Visitors(sampling) => {
                self.visitors.samplings.retain(|earlier| earlier.one_in > sampling.one_in);
                self.visitors.samplings.push(sampling);
                return self.sweep_visitors();
            }
            Cut::EventIds(period) => {
                self.event_ids.note_room(0);
                return self.notes.forgotten_ids += self.event_ids.forget_before(period) as u64;
            }
            Cut::Pages(reason, ids) => (reason, ids.into_iter().map(PageId).collect(), Vec::new()),
            Cut::Groups(reason, ids) => {
                let mut groups: Vec<_> = ids.into_iter().map(GroupId).collect();
                self.groups.sort(&mut groups);
                let pages = groups.iter().flat_map(|&group| &self.groups[group].members);
                (reason, pages.copied().collect(), groups)
            }
        };
        self.task = Task::Reporting(Eviction { reason, pages, groups });
    }

    pub(super) fn evict(&mut self, Eviction { reason, pages, groups }: Eviction) -> Option<Cause> {
        // By growth, a page that comes back with a correction would seem to have grown from nothing.
        let first = if self.comparison_distance() > 0 { self.marks.settled } else { self.tables.cursor } + 1;
        self.groups.iter_mut().for_each(|group| group.shortlist.clear(&mut self.pages));
        for page in pages {
            let slot = self.pages[page];
            let group = &mut self.groups[slot.group].state;
            group.incomplete.insert(Run { first, last: slot.last_window });
            group.latest.early_is_current = false;
            self.remove_page(page);
        }
        if !groups.is_empty() {
            self.groups.remove(&groups);
            let is_kept = |id| self.groups.get(id).is_some();
            self.boards.retain_groups(is_kept);
            self.tables.rewrite(&[Measure::GroupVisitors], |id| is_kept(GroupId(id)).then_some(id));
        }
        self.recount(|window, group| {
            group.incomplete.insert(Run { first: window, last: window });
            true
        });
        if reason == DropReason::MemoryLimit {
            self.renumber(self.pages.live().collect())
        } else {
            self.compact_if_sparse()
        }
        None
    }

    /// An evicted group's rankings stand. Returns the first window that misses one.
    fn dissolve(&mut self, groups: &[GroupId]) -> WindowId {
        self.refresh();
        let (settled, rankings, distance) =
            (self.marks.settled, self.rules.rankings, self.comparison_distance());
        let last = if rankings.has_interim() { self.marks.frontier.passed } else { settled };
        let ranked = Run { first: settled + 1, last };
        let mut boards = Vec::new();
        for &id in groups {
            boards.extend(self.boards.windows_of(id, ranked).into_iter().map(|window| (window, id)));
            // They will take no more corrections, which their last rankings must say.
            let group = &mut self.groups[id].state;
            group.incomplete.insert(ranked);
            group.incomplete.insert(Run { last: group.last_window, ..ranked }.later_by(-distance));
            group.incomplete.runs().iter().for_each(|&run| _ = self.marks.lost_by_groups.insert(run));
        }
        if !boards.is_empty() {
            self.marks.ranked_by_evicted = ranked.last;
        }
        boards.sort_by_key(|&(window, _)| window);
        let status = if rankings.has_final() { Status::Final } else { Status::Corrected };
        boards.into_iter().for_each(|(window, group)| self.rank(window, group, status, false));
        ranked.last.max(settled) + 1
    }

    pub(super) fn report(&mut self, eviction: Eviction) -> Option<Cause> {
        let Eviction { reason, ref pages, ref groups } = eviction;
        let first_window = if groups.is_empty() { self.marks.settled + 1 } else { self.dissolve(groups) };
        let (cursor, distance) = (self.tables.cursor, self.comparison_distance());
        let (views, mut summed) =
            (self.tables[Measure::Views].totals_from(first_window, cursor), None::<Lost>);
        for &page in pages {
            // The next window will not know that the page has left it.
            let has_views = || Standing::of(page, self.tables.at_cursor()).views > 0;
            if self.rules.updates == Updates::Changed && has_views() {
                let gone = Standing { page, ..Standing::default() };
                self.pending.updates.push((cursor + 1, gone, Status::OnTime));
            }
            let Some(&views @ 1..) = views.get(page.0 as usize) else { continue };
            let slot = &self.pages[page];
            let (group, last_window) = (&self.groups[slot.group].state.name, slot.last_window - distance);
            let lost = || Lost::of_page(reason, group, self.pages.url(page), views, last_window);
            match &mut summed {
                _ if views >= NAMED_FROM_VIEWS => self.pending.lost.push(lost()),
                None => summed = Some(lost()),
                Some(summed) => summed.add(group, views, last_window),
            }
        }
        self.pending.lost.sort();
        self.pending.lost.extend(summed);
        self.task = Task::Evicting(eviction);
        Some(Cause::Cut)
    }
}

/// `all` has each id with its hash.
fn ids_with(hashes: &[u64], all: impl Iterator<Item = (u32, u64)>) -> Vec<u32> {
    let hashes: HashSet<_> = hashes.iter().collect();
    all.filter(|(_, hash)| hashes.contains(hash)).map(|(id, _)| id).collect()
}

/// One batch. All that have no views are in it, since they lose nothing.
fn coldest(mut contenders: Vec<Contender>, at_least: usize) -> Vec<u32> {
    let (len, viewless) =
        (contenders.len(), contenders.iter().filter(|contender| contender.views == 0).count());
    let mut batch = |one_in: usize| {
        let size = (at_least - 1 + (len / one_in).max(1)).max(viewless).min(len);
        (size, contenders.select_nth_unstable(size - 1).1.views)
    };
    let (size, _) = match batch(BATCH) {
        (_, 2..) => batch(WIDE_BATCH),
        narrow => narrow,
    };
    contenders[..size].iter().map(|contender| contender.id).collect()
}
