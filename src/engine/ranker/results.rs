//! The results of one cause, for the caller to read before the ranker goes on.

use std::cell::Cell;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Ranker;
use super::boards::Board;
use super::groups::GroupId;
use super::labels::Labels;
use super::pages::{Page, PageId};
use super::standings::{Standing, Totals};
use crate::engine::{
    DropReason, Dropped, Growth, Header, Output, RankBy, RankedPage, Ranking, Rules, Shape, Status,
    Timestamp, Update, Window, WindowId,
};

/// Most updates are in order of id, which is not that of their URLs in memory.
const URLS_AHEAD: usize = 16;

/// Why a step has some results. Which causes there are, and which results each has, follows from the partials and
/// the cuts alone. So a stored position can name one, whatever a ranker is like inside.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Cause {
    /// The partial's count with this index corrected windows, or was dropped. Its identified views follow its counts.
    Count(u32),
    Window(WindowId, Phase),
    Cut,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Phase {
    Firing,
    Ranking,
    Final,
    Early,
}

/// In this order.
#[derive(Debug, Default)]
pub struct Pending {
    /// Pages whose counts at the cursor are updates.
    pub fired: Vec<PageId>,
    pub updates: Vec<(WindowId, Standing, Status)>,
    /// By window and group, each with its part of `tops`.
    rankings: Vec<(Heading, Totals, Range<usize>)>,
    tops: Vec<Standing>,
    /// In order of name.
    pub lost: Vec<Lost>,
    /// Of the window that was read last. A calendar is slow to ask.
    bounds: Cell<Option<(WindowId, Timestamp, Timestamp)>>,
}

/// The fields of a ranking that say where it stands among the others.
#[derive(Clone, Copy, Debug)]
pub struct Heading {
    pub window: WindowId,
    pub group: GroupId,
    pub status: Status,
    pub revision: Option<u32>,
    pub latest: bool,
    pub incomplete: bool,
    pub estimated: bool,
    pub is_history: bool,
}

impl Heading {
    pub fn ranking<'a>(
        &self,
        window: Window<'a>,
        totals: Totals,
        top: impl Iterator<Item = (&'a Page, Standing)>,
        (shape, rules): (&Shape, &'a Rules),
    ) -> Ranking<'a> {
        let (has_visitors, has_sums) = (shape.visitor_field.is_some(), shape.sum_field.is_some());
        let ranked = |(page, standing): (&'a Page, Standing)| RankedPage {
            url: &page.url,
            views: standing.views,
            visitors: has_visitors.then_some(standing.visitors),
            sum: has_sums.then_some(standing.sum),
            growth: rules.rank_by.is_growth().then(|| Growth {
                previous_views: standing.previous_views,
                previous_visitors: (rules.rank_by == RankBy::VisitorGrowth)
                    .then_some(standing.previous_visitors),
                score: standing.growth(rules.rank_by),
            }),
            labels: (!rules.labels.is_empty()).then(|| Labels { names: &rules.labels, polls: &page.polls }),
        };
        Ranking {
            window,
            status: self.status,
            revision: self.revision,
            latest: self.latest,
            incomplete: self.incomplete,
            estimated: self.estimated,
            ranked_by: rules.rank_by,
            views: totals.views,
            pages: totals.pages,
            visitors: has_visitors.then_some(totals.visitors),
            sum: has_sums.then_some(totals.sum),
            top: top.map(ranked).collect(),
        }
    }
}

/// Views of one page, or of several.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lost {
    /// `None` and empty for several.
    group: Option<String>,
    url: String,
    reason: DropReason,
    pages: u64,
    views: u64,
    last_window: WindowId,
}

impl Lost {
    pub fn of_page(reason: DropReason, group: &str, url: &str, views: u64, last_window: WindowId) -> Self {
        Self { group: Some(group.into()), url: url.into(), reason, pages: 1, views, last_window }
    }

    pub fn add(&mut self, group: &str, views: u64, last_window: WindowId) {
        self.group.take_if(|first| first != group);
        self.url.clear();
        (self.pages, self.views) = (self.pages + 1, self.views + views);
        self.last_window = self.last_window.max(last_window);
    }
}

impl Pending {
    pub fn add_ranking(&mut self, heading: Heading, Board { totals, top, .. }: &Board) {
        self.rankings.push((heading, *totals, self.tops.len()..self.tops.len() + top.len()));
        self.tops.extend_from_slice(top);
    }

    pub fn len(&self) -> usize {
        self.fired.len() + self.updates.len() + self.rankings.len() + self.lost.len()
    }

    pub fn clear(&mut self) {
        self.fired.clear();
        self.updates.clear();
        self.rankings.clear();
        self.tops.clear();
        self.lost.clear();
    }
}

pub struct Results<'a> {
    pub cause: Cause,
    pub(super) ranker: &'a mut Ranker,
    pub(super) header: &'a Header,
}

impl Results<'_> {
    pub fn len(&self) -> usize {
        self.ranker.pending.len()
    }

    /// Puts the updates in the order of their windows and names, as the rest is already. Only then does a
    /// place among the results mean the same to another ranker.
    pub fn sort(&mut self) {
        let Ranker { pending, pages, groups, .. } = &mut *self.ranker;
        let name = |page: PageId| (&*groups[pages[page].group].state.name, pages.url(page));
        pending.fired.sort_unstable_by_key(|&page| name(page));
        pending.updates.sort_unstable_by_key(|&(window, standing, _)| (window, name(standing.page)));
    }

    pub fn iter(&self) -> impl Iterator<Item = Output<'_>> {
        let Ranker { pending, pages, tables, .. } = &*self.ranker;
        let counts = tables.at_cursor();
        let fired = pending.fired.iter().enumerate().map(move |(index, &page)| {
            pending.fired.get(index + URLS_AHEAD).inspect(|&&later| pages.prefetch_url(later));
            self.update(&(tables.cursor, Standing::of(page, counts), Status::OnTime))
        });
        let updates = fired.chain(pending.updates.iter().map(|update| self.update(update)));
        let rankings = pending.rankings.iter().map(|ranking| self.ranking(ranking));
        updates.chain(rankings).chain(pending.lost.iter().map(|lost| self.dropped(lost)))
    }

    fn window(&self, window: WindowId, group: GroupId) -> Window<'_> {
        let Ranker { shape, groups, pending, .. } = &*self.ranker;
        let known = pending.bounds.get().filter(|&(last, ..)| last == window);
        let bounds @ (_, start, end) =
            known.unwrap_or_else(|| (window, shape.windows.start(window), shape.windows.end(window)));
        pending.bounds.set(Some(bounds));
        Window { start, end, group: shape.group_by.is_some().then(|| &*groups[group].state.name) }
    }

    fn update(&self, &(window, standing, status): &(WindowId, Standing, Status)) -> Output<'_> {
        let (shape, page) = (&self.ranker.shape, self.ranker.pages.get(standing.page));
        Output::Update(Update {
            window: self.window(window, page.group),
            url: &page.url,
            views: standing.views,
            visitors: shape.visitor_field.is_some().then_some(standing.visitors),
            sum: shape.sum_field.is_some().then_some(standing.sum),
            status,
        })
    }

    fn ranking(&self, (heading, totals, top): &(Heading, Totals, Range<usize>)) -> Output<'_> {
        let Ranker { shape, rules, pages, pending, .. } = &*self.ranker;
        let top = pending.tops[top.clone()].iter().map(|&standing| (pages.get(standing.page), standing));
        let ranking =
            heading.ranking(self.window(heading.window, heading.group), *totals, top, (shape, rules));
        if heading.is_history { Output::History(ranking) } else { Output::Ranking(ranking) }
    }

    fn dropped<'a>(&'a self, lost: &'a Lost) -> Output<'a> {
        let (shape, header) = (&self.ranker.shape, self.header);
        Output::Dropped(Dropped {
            reason: lost.reason,
            group: lost.group.as_deref().filter(|_| shape.group_by.is_some()),
            url: &lost.url,
            pages: lost.pages,
            views: lost.views,
            event_time: shape.windows.start(lost.last_window),
            watermark: self.ranker.watermark(),
            topic: &header.topic,
            partition: header.partition,
            offsets: header.offsets.clone(),
        })
    }
}
