//! Which rankings are `latest`, also while the clock stands in for event time.

use serde::{Deserialize, Serialize};

use crate::engine::{Span, Timestamp, WindowId};

/// What a reader who follows one group's `latest` rankings has been sent.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Latest {
    /// The newest window that was ranked as event time reached it.
    pub reached: Option<WindowId>,
    /// The window that was last ranked on the clock's word alone.
    pub projected: Option<WindowId>,
    /// The clock at the last ranking.
    pub ranked_at: Option<Timestamp>,
    /// Nothing has been counted since the last early ranking.
    pub early_is_current: bool,
    /// The last `latest` ranking had no views.
    pub is_empty: bool,
}

impl Latest {
    /// Notes a ranking of a window that event time has reached, and returns whether it is `latest`.
    pub fn reach(&mut self, window: WindowId) -> bool {
        self.reached = self.reached.max(Some(window));
        Some(window) >= self.newest()
    }

    pub fn newest(&self) -> Option<WindowId> {
        self.reached.max(self.projected)
    }
}

/// A time in which the clock has taken rankings past event time.
///
/// A view with an old time may then be a straggler, or the start of a backlog. Until there are enough to
/// tell, the clock keeps its pace and `latest` stays where the clock has put it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct QuietSpell {
    /// How far the projected watermark is ahead of the clock; usually less than zero.
    pub pace: Span,
    /// Since the clock last stood in.
    pub views: u64,
}
