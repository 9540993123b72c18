//! Exact distinct visitors in overlapping windows.
//!
//! For each visitor of a page, this remembers the windows that already count them. A visit adds one to
//! the others, so visitors slide and are corrected just as views are, in whatever order visits come.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::Usage;
use super::pages::PageId;
use super::series::Series;
use crate::engine::window_set::WindowSet;
use crate::engine::windows::{Run, WindowId};

#[derive(Debug, Serialize, Deserialize)]
pub struct Visitors {
    pub series: Series,
    /// An entry may outlive its page. It then lists closed windows only, so a reused id is not misled.
    counted_in: HashMap<(PageId, u64), WindowSet>,
    swept_at: WindowId,
}

impl Default for Visitors {
    fn default() -> Self {
        Self { series: Series::default(), counted_in: HashMap::default(), swept_at: WindowId::BEFORE_ALL }
    }
}

impl Visitors {
    /// Counts the visitor for the page and for the window. `false` if there is no room to.
    pub fn add(
        &mut self,
        page: PageId,
        visitor: u64,
        run: Run,
        cursor: WindowId,
        usage: &mut Usage,
        limit: usize,
    ) -> bool {
        let keys = [(page, visitor), (PageId::ANY, visitor)];
        if usage.visitors + keys.len() > limit {
            let new = keys.iter().filter(|key| !self.counted_in.contains_key(key)).count();
            if new > 0 && usage.visitors + new > limit {
                return false;
            }
        }
        for key in keys {
            let windows = self.counted_in.entry(key).or_default();
            usage.visitors += usize::from(windows.is_empty());
            for uncounted in windows.insert(run) {
                self.series.add(key.0, uncounted, 1, cursor);
            }
        }
        true
    }

    /// Frees the visitors of windows before `window`, if the last sweep was `interval` windows ago.
    pub fn sweep(&mut self, window: WindowId, interval: i64, usage: &mut Usage) {
        if window < self.swept_at + interval {
            return;
        }
        self.swept_at = window;
        usage.visitors -= self.counted_in.len();
        self.counted_in.retain(|_, windows| {
            windows.forget_before(window);
            !windows.is_empty()
        });
        usage.visitors += self.counted_in.len();
    }

    pub fn len(&self) -> usize {
        self.counted_in.len()
    }
}
