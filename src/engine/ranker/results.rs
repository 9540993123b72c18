//! The results of one cause, for the caller to read before the ranker goes on.

use std::cell::Cell;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Ranker;
use super::groups::GroupId;
use super::labels::Labels;
use super::pages::{Page, PageId};
use super::standings::{Standing, Totals};
use crate::engine::partial::Header;
use crate::engine::records::{
    DropReason, Dropped, Growth, Output, RankedPage, Ranking, Status, Update, Window,
};
use crate::engine::settings::{RankBy, Rules, Shape};
use crate::engine::time::Timestamp;
use crate::engine::windows::WindowId;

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
    /// By window and group, each with its part of `tops` and whether it is for history.
    rankings: Vec<(Heading, Totals, Range<usize>, bool)>,
    tops: Vec<Standing>,
    /// In order of name.
    pub lost: Vec<Lost>,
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
    pub fn add_ranking(&mut self, heading: Heading, totals: Totals, top: &[Standing]) {
        self.add(heading, totals, top, false);
    }

    pub fn add_history(&mut self, heading: Heading, totals: Totals, top: &[Standing]) {
        self.add(heading, totals, top, true);
    }

    fn add(&mut self, heading: Heading, totals: Totals, top: &[Standing], is_history: bool) {
        self.rankings.push((heading, totals, self.tops.len()..self.tops.len() + top.len(), is_history));
        self.tops.extend_from_slice(top);
    }

    pub fn len(&self) -> usize {
        self.fired.len() + self.updates.len() + self.rankings.len() + self.lost.len()
    }

    pub fn clear(&mut self) {
        let Self { fired, updates, rankings, tops, lost } = self;
        fired.clear();
        updates.clear();
        rankings.clear();
        tops.clear();
        lost.clear();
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

    /// Shows `read` each result from the one at `first` on, for as long as it returns `Ok`.
    pub fn try_each<E>(
        &self,
        first: usize,
        mut read: impl FnMut(Output<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let Ranker { pending, pages, tables, .. } = &*self.ranker;
        let (reader, mut first) = (Reader { ranker: self.ranker, bounds: Cell::new(None) }, first);
        let mut rest = |len: usize| {
            let skipped = first.min(len);
            first -= skipped;
            skipped..len
        };
        let counts = tables.at_cursor();
        for index in rest(pending.fired.len()) {
            pending.fired.get(index + URLS_AHEAD).into_iter().for_each(|&page| pages.prefetch_url(page));
            read(reader.update(tables.cursor, Standing::of(pending.fired[index], counts), Status::OnTime))?;
        }
        for &(window, standing, status) in &pending.updates[rest(pending.updates.len())] {
            read(reader.update(window, standing, status))?;
        }
        for (heading, totals, top, is_history) in &pending.rankings[rest(pending.rankings.len())] {
            let ranking = reader.ranking(*heading, *totals, &pending.tops[top.clone()]);
            read(if *is_history { Output::History(ranking) } else { Output::Ranking(ranking) })?;
        }
        pending.lost[rest(pending.lost.len())]
            .iter()
            .try_for_each(|lost| read(reader.dropped(lost, self.header)))
    }

    pub fn each(&self, mut read: impl FnMut(Output<'_>)) {
        let Ok(()) = self.try_each::<std::convert::Infallible>(0, |output| {
            read(output);
            Ok(())
        });
    }
}

struct Reader<'a> {
    ranker: &'a Ranker,
    /// Of the last window. A calendar is slow to ask.
    bounds: Cell<Option<(WindowId, Timestamp, Timestamp)>>,
}

impl<'a> Reader<'a> {
    #[inline]
    fn window(&self, window: WindowId, group: GroupId) -> Window<'a> {
        let Ranker { shape, groups, .. } = self.ranker;
        let known = self.bounds.get().filter(|&(last, ..)| last == window);
        let bounds @ (_, start, end) =
            known.unwrap_or_else(|| (window, shape.windows.start(window), shape.windows.end(window)));
        self.bounds.set(Some(bounds));
        Window { start, end, group: shape.group_by.is_some().then(|| &*groups[group].state.name) }
    }

    #[inline]
    fn update(&self, window: WindowId, standing: Standing, status: Status) -> Output<'a> {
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

    fn ranking(&self, heading: Heading, totals: Totals, top: &[Standing]) -> Ranking<'a> {
        let Ranker { shape, rules, pages, visitors, .. } = self.ranker;
        let (has_visitors, has_sums) = (shape.visitor_field.is_some(), shape.sum_field.is_some());
        let ranked = |standing: &Standing| ranked_page(pages.get(standing.page), standing, shape, rules);
        Ranking {
            window: self.window(heading.window, heading.group),
            status: heading.status,
            revision: heading.revision,
            latest: heading.latest,
            incomplete: heading.incomplete,
            estimated: visitors.is_estimated(heading.window - self.ranker.visitor_distance()),
            ranked_by: rules.rank_by,
            views: totals.views,
            pages: totals.pages,
            visitors: has_visitors.then_some(totals.visitors),
            sum: has_sums.then_some(totals.sum),
            top: top.iter().map(ranked).collect(),
        }
    }

    fn dropped(&self, lost: &'a Lost, header: &'a Header) -> Output<'a> {
        let shape = &self.ranker.shape;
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

pub fn ranked_page<'a>(
    page: &'a Page,
    standing: &Standing,
    shape: &Shape,
    rules: &'a Rules,
) -> RankedPage<'a> {
    RankedPage {
        url: &page.url,
        views: standing.views,
        visitors: shape.visitor_field.is_some().then_some(standing.visitors),
        sum: shape.sum_field.is_some().then_some(standing.sum),
        growth: rules.rank_by.is_growth().then(|| Growth {
            previous_views: standing.previous_views,
            previous_visitors: (rules.rank_by == RankBy::VisitorGrowth).then_some(standing.previous_visitors),
            score: standing.growth(rules.rank_by),
        }),
        labels: (!rules.labels.is_empty()).then(|| Labels { names: &rules.labels, polls: &page.polls }),
    }
}
