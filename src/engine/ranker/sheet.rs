//! One group's current window, copied so that another thread can find any page in it while the ranker goes on.
//!
//! The copy shares the pages and the packed slices with the ranker. All that takes a look at every page is
//! left to its reader.

use std::cmp::Reverse;
use std::ops::Range;

use super::Ranker;
use super::labels::Poll;
use super::pages::{Page, PageId};
use super::results::Heading;
use super::segments::Segments;
use super::series::Edge;
use super::slice::Slice;
use super::standings::{Standing, Totals};
use super::tables::{Counts, Measure};
use crate::engine::{RankBy, Ranking, Rules, Shape, Status, Timestamp, Window, WindowId, Windows};

/// Beyond this, each point of a series has several slides.
const MAX_POINTS: i64 = 100_000;

pub struct Sheet {
    shape: Shape,
    rules: Rules,
    /// `None` without grouping.
    group: Option<String>,
    heading: Heading,
    /// Unless they have to be added up.
    totals: Option<Totals>,
    pages: Segments<Option<Page>>,
    pub paper: Paper,
    hidden: Vec<PageId>,
    /// Those that have one of the names asked for.
    named: Vec<PageId>,
    /// By measure: what to add to the paper's counts, or take away, to get this window's.
    unapplied: [Vec<(Slice, i64)>; Measure::ALL.len()],
    /// The views of each slide, by the last window that holds them.
    slides: Vec<(WindowId, Slice)>,
}

/// The group's pages, and the counts at the cursor. It serves sheet after sheet, since getting as much memory
/// from the system would take longer than the answer.
#[derive(Default)]
pub struct Paper {
    members: Vec<PageId>,
    tables: [Vec<u64>; Measure::ALL.len()],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoSheet {
    NoWindowYet,
    UnknownGroup,
    HiddenPage,
}

/// Some pages of a window.
pub struct Excerpt<'a> {
    pub ranking: Ranking<'a>,
    /// Of the entries of its `top`, among all pages.
    pub ranks: Vec<usize>,
    /// How many pages were wanted.
    pub total: usize,
}

impl Ranker {
    /// Between two partials. `groups` are spellings of one group, and `names` of one page, the best first.
    pub fn sheet(&self, groups: &[String], names: &[String], mut paper: Paper) -> Result<Sheet, NoSheet> {
        let id =
            groups.iter().find_map(|name| self.groups.find(name)).filter(|&id| !self.groups[id].is_hidden);
        let has_begun = self.watermark() > Timestamp::BEFORE_ALL;
        let id = id.ok_or(if has_begun { NoSheet::UnknownGroup } else { NoSheet::NoWindowYet })?;
        let (group, frontier, windows) = (&self.groups[id], &self.marks.frontier, &self.shape.windows);
        let is_unfinished = self.rules.early_every.is_some() || matches!(windows, Windows::Calendar { .. });
        let reached = has_begun.then(|| frontier.passed + i64::from(is_unfinished));
        let window =
            reached.max(group.state.latest.newest()).ok_or(NoSheet::NoWindowYet)?.max(self.kept_from);
        let revision = self.boards.get(window, id).map_or(0, |board| board.next_revision.saturating_sub(1));
        let named = Vec::from_iter(names.iter().filter_map(|name| self.pages.find(id, name)));
        if named.iter().any(|&page| self.pages[page].is_hidden) {
            return Err(NoSheet::HiddenPage);
        }
        let may_be_hidden = if self.rules.hide.is_empty() { &[][..] } else { &group.members };
        let slides =
            self.tables[Measure::Views].slices(Edge::Last).range(window..window + windows.per_record());
        let slides = slides.filter(|_| !names.is_empty()).map(|(&last, slice)| (last, slice.clone()));
        paper.members.clone_from(&group.members);
        for (copy, measure) in paper.tables.iter_mut().zip(Measure::ALL) {
            self.tables[measure].table.clone_into(copy);
        }
        let (status, revision) = match revision {
            _ if window > frontier.fired => (Status::Early, None),
            0 => (Status::OnTime, Some(0)),
            _ => (Status::Corrected, Some(revision)),
        };
        Ok(Sheet {
            shape: self.shape.clone(),
            rules: self.rules.clone(),
            group: self.shape.group_by.is_some().then(|| group.state.name.to_string()),
            heading: Heading { revision, ..self.heading(window, id, status) },
            totals: self.boards.get(window, id).map(|board| board.totals),
            pages: self.pages.share(),
            paper,
            hidden: may_be_hidden.iter().copied().filter(|&page| self.pages[page].is_hidden).collect(),
            named,
            unapplied: Measure::ALL.map(|measure| {
                let slices = self.tables[measure].slices_between(self.tables.cursor, window);
                slices.map(|(slice, sign)| (slice.clone(), sign)).collect()
            }),
            slides: slides.collect(),
        })
    }
}

/// Less is better: the highest score first, and ties by the URL's bytes.
type Key<'a> = (Reverse<u64>, &'a str, PageId);
type Scored = (Reverse<u64>, PageId);

impl Sheet {
    /// A stretch of all pages, or of those that have a wanted name or label.
    pub fn stretch(
        &mut self,
        is_wanted: Option<impl Fn(&str) -> bool>,
        stretch: Range<usize>,
    ) -> Excerpt<'_> {
        let totals = self.settle();
        let has_text = |page: PageId| {
            is_wanted.as_ref().is_none_or(|is_wanted| {
                let Page { url, polls, .. } = self.get(page);
                is_wanted(url) || polls.iter().filter_map(Poll::value).any(is_wanted)
            })
        };
        let wanted = Vec::from_iter(self.ranked(&self.paper.members).filter(|&(_, page)| has_text(page)));
        let (total, chosen) = (wanted.len(), self.cut_out(wanted, stretch.clone()));
        let ranks = match is_wanted {
            Some(_) => self.ranks_of(&chosen),
            None => stretch.take(chosen.len()).map(|place| place + 1).collect(),
        };
        Excerpt { ranking: self.ranking(totals, &chosen), ranks, total }
    }

    /// The first named page that has views, or else the best for which `is_it`. With its views slide by slide.
    pub fn page(&mut self, is_it: impl Fn(&str) -> bool) -> (Excerpt<'_>, Vec<(Timestamp, u64)>) {
        let totals = self.settle();
        let keys = |pages| self.ranked(pages).map(|page| self.key(page));
        let alike = || keys(&self.paper.members).filter(|(_, url, _)| is_it(url)).min();
        let found = keys(&self.named).next().or_else(alike);
        let (ranking, ranks) = (self.ranking(totals, found.as_slice()), self.ranks_of(found.as_slice()));
        (Excerpt { ranking, total: ranks.len(), ranks }, self.series(found.map(|(.., page)| page)))
    }

    /// Brings the tables to the window. Hidden pages count in its totals, and then lose their views.
    fn settle(&mut self) -> Totals {
        for (table, slices) in self.paper.tables.iter_mut().zip(std::mem::take(&mut self.unapplied)) {
            for (slice, sign) in slices {
                slice.iter().for_each(|count| count.times(sign).apply(table));
            }
        }
        let totals =
            self.totals.unwrap_or_else(|| Totals::of(self.heading.group, &self.paper.members, self.counts()));
        let views = &mut self.paper.tables[Measure::Views as usize];
        for page in &self.hidden {
            views.get_mut(page.0 as usize).into_iter().for_each(|views| *views = 0);
        }
        totals
    }

    /// Sorts only the stretch, and looks at no URL of a page whose score is too low for it.
    fn cut_out(&self, mut pages: Vec<Scored>, Range { start, end }: Range<usize>) -> Vec<Key<'_>> {
        let Some(last) = end.min(pages.len()).checked_sub(1).filter(|&last| start <= last) else {
            return Vec::new();
        };
        let lowest = pages.select_nth_unstable_by_key(last, |&(score, _)| score).1.0;
        let mut keys = Vec::from_iter(pages.into_iter().filter(|it| it.0 <= lowest).map(|it| self.key(it)));
        keys.select_nth_unstable(last);
        keys[..=last].select_nth_unstable(start);
        keys[start..=last].sort_unstable();
        keys[start..=last].to_vec()
    }

    /// `chosen` are in order. Most pages are before or after them all, which their scores alone may tell.
    fn ranks_of(&self, chosen: &[Key<'_>]) -> Vec<usize> {
        let Some((first, last)) = chosen.first().zip(chosen.last()) else { return Vec::new() };
        if let &[(score, url, _)] = chosen {
            // Without a branch on the order of URLs, the next ones load while one is compared.
            let is_ahead =
                |(other, page)| if other == score { &*self.get(page).url < url } else { other < score };
            let ahead: usize = self.ranked(&self.paper.members).map(|page| usize::from(is_ahead(page))).sum();
            return vec![ahead + 1];
        }
        // First, for each: the pages after the one before it, up to itself.
        let mut ranks = vec![0; chosen.len()];
        let not_after = self.ranked(&self.paper.members).filter(|&(score, _)| score <= last.0);
        not_after.for_each(|page @ (score, _)| {
            if score < first.0 {
                ranks[0] += 1;
            } else if let Some(key) = Some(self.key(page)).filter(|key| key <= last) {
                ranks[chosen[..chosen.len() - 1].partition_point(|it| *it < key)] += 1;
            }
        });
        (1..ranks.len()).for_each(|place| ranks[place] += ranks[place - 1]);
        ranks
    }

    fn ranking(&self, totals: Totals, chosen: &[Key<'_>]) -> Ranking<'_> {
        let Self { shape, rules, heading, group, .. } = self;
        let (start, end) = (shape.windows.start(heading.window), shape.windows.end(heading.window));
        let top = chosen.iter().map(|&(.., page)| (self.get(page), Standing::of(page, self.counts())));
        heading.ranking(Window { start, end, group: group.as_deref() }, totals, top, (shape, rules))
    }

    fn series(&self, page: Option<PageId>) -> Vec<(Timestamp, u64)> {
        let (windows, window) = (&self.shape.windows, self.heading.window);
        let step = (windows.per_record() - 1) / MAX_POINTS + 1;
        let starts =
            (0..windows.per_record()).step_by(step as usize).map(|slide| windows.start(window + slide));
        let mut series = Vec::from_iter(starts.map(|start| (start, 0)));
        let Some(page) = page else { return series };
        // The slides also have views that only later windows hold: past the end of this one, where the slide does
        // not divide it, or too late for it. The newest slides go without as many.
        let mut left = self.counts().get(Measure::Views, page.0 as usize);
        for (last, slice) in &self.slides {
            let counts = slice.iter().filter(|count| count.id == page.0);
            let views = counts.map(|count| count.by as u64).sum::<u64>().min(left);
            series[((last.0 - window.0) / step) as usize].1 += views;
            left -= views;
        }
        series
    }

    /// Those that have views, with their scores.
    fn ranked(&self, pages: &[PageId]) -> impl Iterator<Item = Scored> {
        let (counts, rank_by) = (self.counts(), self.rules.rank_by);
        pages.iter().filter_map(move |&page| {
            let views = counts.get(Measure::Views, page.0 as usize);
            let score =
                if rank_by == RankBy::Views { views } else { Standing::of(page, counts).score(rank_by) };
            (views > 0).then_some((Reverse(score), page))
        })
    }

    fn key(&self, (score, page): Scored) -> Key<'_> {
        (score, &self.get(page).url, page)
    }

    fn get(&self, page: PageId) -> &Page {
        self.pages.get(page.0 as usize).as_ref().expect("a member is live")
    }

    fn counts(&self) -> Counts<'_> {
        Counts(self.paper.tables.each_ref().map(Vec::as_slice))
    }
}
