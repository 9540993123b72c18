//! The order of a group's pages, and keeping the best of them without looking at the rest.

use std::cmp::Ordering;
use std::sync::Arc;

use super::groups::GroupId;
use super::pages::{PageId, Pages};
use super::tables::{Counts, Measure};
use crate::engine::settings::{RankBy, Rules};

/// Of one group in one window.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    pub views: u64,
    pub pages: u64,
    pub visitors: u64,
    pub sum: u64,
}

impl Totals {
    /// One page's views changed by `change`, to `views`.
    pub fn apply(&mut self, change: i64, views: u64) {
        self.views = self.views.wrapping_add_signed(change);
        self.pages =
            self.pages.wrapping_add_signed(i64::from(views as i64 == change) - i64::from(views == 0));
    }

    /// From a look at each of the group's pages.
    pub fn of(group: GroupId, members: &[PageId], counts: Counts<'_>) -> Self {
        let mut totals =
            Self { visitors: counts.get(Measure::GroupVisitors, group.0 as usize), ..Self::default() };
        for page in members {
            let get = |measure| counts.get(measure, page.0 as usize);
            totals.apply(get(Measure::Views) as i64, get(Measure::Views));
            totals.views = totals.views.wrapping_sub(get(Measure::RepeatedViews));
            totals.sum = totals.sum.wrapping_add(get(Measure::Sum)).wrapping_sub(get(Measure::RepeatedSum));
        }
        totals
    }
}

/// A page's counts in one window.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Standing {
    pub page: PageId,
    pub views: u64,
    pub visitors: u64,
    pub previous_views: u64,
    pub previous_visitors: u64,
    pub sum: u64,
}

impl Standing {
    pub fn at(index: usize, page: PageId, counts: Counts<'_>) -> Self {
        let get = |measure| counts.get(measure, index);
        let (views, previous_views) = (get(Measure::Views), get(Measure::PreviousViews));
        // Only an estimate can be higher.
        let (visitors, previous_visitors) =
            (get(Measure::Visitors).min(views), get(Measure::PreviousVisitors).min(previous_views));
        Self { page, views, visitors, previous_views, previous_visitors, sum: get(Measure::Sum) }
    }

    pub fn of(page: PageId, counts: Counts<'_>) -> Self {
        Self::at(page.0 as usize, page, counts)
    }

    /// The change in standard deviations of counting noise: 1 to 3 scores 1, 1,000 to 2,500 scores 25.
    pub fn growth(&self, rank_by: RankBy) -> f64 {
        let (now, before) = match rank_by {
            RankBy::VisitorGrowth => (self.visitors as f64, self.previous_visitors as f64),
            _ => (self.views as f64, self.previous_views as f64),
        };
        (now - before) / (now + before).max(1.0).sqrt()
    }

    /// An integer, since a float could not tell two large sums apart.
    pub fn score(&self, rank_by: RankBy) -> u64 {
        match rank_by {
            RankBy::Views => self.views,
            RankBy::Visitors => self.visitors,
            RankBy::Sum => self.sum,
            // A float's bits are in the order of its size, apart from the sign.
            RankBy::Growth | RankBy::VisitorGrowth => match self.growth(rank_by) {
                growth if growth < 0.0 => !growth.to_bits(),
                growth => growth.to_bits() | 1 << 63,
            },
        }
    }
}

/// A page and its score.
type Scored = (u64, PageId);

/// Highest score first, ties by the URL's bytes.
fn compare(a: &Scored, b: &Scored, pages: &Pages) -> Ordering {
    b.0.cmp(&a.0).then_with(|| pages.url(a.1).cmp(pages.url(b.1)))
}

/// `None` for a page that is not ranked.
fn scored(page: PageId, counts: Counts<'_>, pages: &Pages, rules: &Rules) -> Option<Scored> {
    let standing = Standing::of(page, counts);
    (standing.views > 0 && !pages[page].is_hidden).then(|| (standing.score(rules.rank_by), page))
}

/// The best `count`, in order.
fn best(all: impl Iterator<Item = Scored>, count: usize, pages: &Pages) -> Vec<Scored> {
    let room = 4 * count + 32;
    let (mut best, mut bar) = (Vec::with_capacity(all.size_hint().1.unwrap_or(0).min(room)), None);
    for page in all {
        if bar.is_none_or(|(score, _)| page.0 >= score) {
            best.push(page);
        }
        // Ties wait until here, so that the cache misses for their URLs overlap.
        if best.len() >= room {
            best.iter().for_each(|&(_, page)| pages.prefetch_url(page));
            best.retain(|page| bar.is_none_or(|bar| compare(page, &bar, pages).is_lt()));
            if best.len() > room / 2 {
                bar = Some(*best.select_nth_unstable_by(count, |a, b| compare(a, b, pages)).1);
                best.truncate(count);
            }
        }
    }
    // Scores alone are far cheaper to sort by, and only ties within the best need their URLs.
    best.sort_unstable_by_key(|&(score, _)| std::cmp::Reverse(score));
    let mut ordered = 0;
    for tie in best.chunk_by_mut(|a, b| a.0 == b.0) {
        if ordered < count && tie.len() > 1 {
            tie.iter().for_each(|&(_, page)| pages.prefetch_url(page));
            tie.sort_unstable_by_key(|&(_, page)| pages.url(page));
        }
        ordered += tie.len();
    }
    best.truncate(count);
    best
}

/// The top of these pages, from a look at each.
pub fn top_of(members: &[PageId], counts: Counts<'_>, pages: &Pages, rules: &Rules) -> Vec<Standing> {
    let best = best(members.iter().filter_map(|&page| scored(page, counts, pages, rules)), rules.top, pages);
    best.into_iter().map(|(_, page)| Standing::of(page, counts)).collect()
}

/// Brings a top up to date with one page's new counts. Returns `false` if that takes a look at all pages:
/// when a listed page sinks, one that is not listed may now be ahead of it.
pub fn amend(top: &mut Vec<Standing>, standing: Standing, pages: &Pages, rules: &Rules) -> bool {
    let scored = |standing: &Standing| (standing.score(rules.rank_by), standing.page);
    let is_ahead = |listed: &Standing| compare(&scored(listed), &scored(&standing), pages).is_lt();
    let is_full = top.len() >= rules.top;
    let stays_out = is_full && top.last().is_some_and(is_ahead) && !rules.rank_by.is_growth();
    if stays_out || pages[standing.page].is_hidden {
        return true;
    }
    let before = top.iter().position(|listed| listed.page == standing.page).map(|index| top.remove(index));
    top.insert(top.partition_point(is_ahead), standing);
    top.truncate(rules.top);
    !is_full || before.is_none_or(|before| scored(&before).0 <= scored(&standing).0)
}

/// The contenders of a large group in one window after another.
///
/// Invariant: every page that is ahead of the bar is on the list. A slide only has to offer the pages
/// that changed; all are looked at only when too few contenders are left. No result depends on where
/// the bar stands, so snapshots leave it out.
#[derive(Debug, Default)]
pub struct Shortlist {
    contenders: Vec<PageId>,
    /// A score and a URL. Without one the list is empty, and the next top looks at every page.
    bar: Option<(u64, Arc<str>)>,
}

impl Shortlist {
    /// To be called for each page whose score may have risen.
    pub fn offer(&mut self, standing: Standing, pages: &mut Pages, rules: &Rules) {
        let page = standing.page;
        let contends = standing.views > 0 && self.clears_bar((standing.score(rules.rank_by), page), pages);
        if contends && !pages[page].is_contender {
            pages[page].is_contender = true;
            self.contenders.push(page);
        }
    }

    pub fn top(
        &mut self,
        members: &[PageId],
        counts: Counts<'_>,
        pages: &mut Pages,
        rules: &Rules,
    ) -> Vec<Standing> {
        let room = 2 * rules.top + 16;
        if members.len() <= room {
            self.clear(pages);
            return top_of(members, counts, pages, rules);
        }
        let scored = |&page: &PageId| scored(page, counts, pages, rules);
        let contenders =
            self.contenders.iter().filter_map(scored).filter(|&page| self.clears_bar(page, pages));
        let mut ranked = best(contenders, room + 1, pages);
        let mut bar = self.bar.clone();
        if ranked.len() < rules.top && bar.as_ref().is_none_or(|(_, url)| &**url != BELOW_ALL) {
            ranked = best(members.iter().filter_map(scored), room + 1, pages);
            bar = Some((0, BELOW_ALL.into()));
        }
        self.clear(pages);
        self.bar = ranked.get(room).map(|&(score, page)| (score, pages.get(page).url.clone())).or(bar);
        self.contenders.extend(ranked.iter().map(|&(_, page)| page));
        self.contenders.iter().for_each(|&page| pages[page].is_contender = true);
        ranked.iter().take(rules.top).map(|&(_, page)| Standing::of(page, counts)).collect()
    }

    pub fn clear(&mut self, pages: &mut Pages) {
        std::mem::take(self).contenders.into_iter().for_each(|page| pages[page].is_contender = false);
    }

    fn clears_bar(&self, (score, page): Scored, pages: &Pages) -> bool {
        self.bar.as_ref().is_some_and(|(bar, url)| {
            score > *bar || (score == *bar && (&**url == BELOW_ALL || pages.url(page) < &**url))
        })
    }
}

/// The URL of a bar that every page clears. No page has it.
const BELOW_ALL: &str = "";
