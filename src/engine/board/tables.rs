//! The series that the settings call for, read together as standings.

use serde::{Deserialize, Serialize};

use super::pages::PageId;
use super::series::Series;
use super::standings::{Order, Standing};
use super::visitors::Visitors;
use crate::engine::windows::{Run, WindowId};

#[derive(Debug, Serialize, Deserialize)]
pub struct Tables {
    pub views: Series,
    pub visitors: Option<Visitors>,
    /// The views again, one window length later, for ranking by growth.
    pub previous: Option<Series>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Totals {
    pub views: u64,
    pub pages: u64,
    pub visitors: u64,
}

impl Totals {
    /// One page's views changed by `change`, to `views`.
    pub fn apply(&mut self, change: i64, views: u64) {
        self.views = self.views.wrapping_add_signed(change);
        self.pages += u64::from(views as i64 == change);
        self.pages -= u64::from(views == 0);
    }
}

impl Tables {
    /// In the newest fired window.
    #[inline]
    pub fn standing(&self, page: PageId) -> Standing {
        let [views, visitors, previous_views] = self.read(|series| series.get(page));
        Standing { page, views, visitors, previous_views }
    }

    /// In each of a run of fired windows.
    pub fn standings(&self, page: PageId, run: Run) -> impl Iterator<Item = (WindowId, Standing)> + use<> {
        let counts = self.read(|series| series.page_counts(page, run));
        run.windows().enumerate().map(move |(index, window)| (window, standing_at(page, index, &counts)))
    }

    /// Any window's totals and top pages, from a look at every page.
    pub fn survey(&self, window: WindowId, order: Order<'_>) -> (Totals, Vec<Standing>) {
        let counts = self.read(|series| series.window_counts(window));
        let totals = Totals {
            views: counts[0].iter().sum(),
            pages: counts[0].iter().filter(|&&views| views > 0).count() as u64,
            visitors: standing_at(PageId::ANY, PageId::ANY.index(), &counts).visitors,
        };
        (
            totals,
            order.best(
                order.pages.ids().map(|page| standing_at(page, page.index(), &counts)),
                order.rules.top,
            ),
        )
    }

    pub fn all(&self) -> impl Iterator<Item = &Series> {
        self.read(Some).into_iter().flatten()
    }

    pub fn all_mut(&mut self) -> impl Iterator<Item = &mut Series> {
        let visitors = self.visitors.as_mut().map(|visitors| &mut visitors.series);
        [Some(&mut self.views), visitors, self.previous.as_mut()].into_iter().flatten()
    }

    /// Views, visitors and previous views. A series that is not kept reads as the default.
    #[inline]
    fn read<'a, T: Default>(&'a self, read: impl Fn(&'a Series) -> T) -> [T; 3] {
        let visitors = self.visitors.as_ref().map(|visitors| read(&visitors.series));
        [
            read(&self.views),
            visitors.unwrap_or_default(),
            self.previous.as_ref().map(read).unwrap_or_default(),
        ]
    }
}

#[inline]
fn standing_at(page: PageId, index: usize, counts: &[impl AsRef<[u64]>; 3]) -> Standing {
    let count = |series: usize| counts[series].as_ref().get(index).copied().unwrap_or(0);
    Standing { page, views: count(0), visitors: count(1), previous_views: count(2) }
}
