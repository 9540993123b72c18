//! Seeded, realistic, out-of-order page views.

mod producer;
mod spelling;
mod zipf;

use fastrand::Rng;

pub use self::producer::Producer;
pub use self::spelling::Style;
use self::spelling::Visit;
use self::zipf::Zipf;
use crate::config::Generation;
use crate::engine::{Span, Timestamp};

/// Only this many leading pages trade places as popularity drifts.
const CONTENDERS: u32 = 40;
const SITE_EXPONENT: f64 = 0.7;

/// An endless series of views that depends on its settings alone.
pub struct Traffic {
    settings: Generation,
    rng: Rng,
    pages: Zipf,
    sites: Zipf,
    /// The page at each of the leading ranks.
    leaders: Vec<u32>,
    next_drift: Timestamp,
    written: u64,
}

impl Traffic {
    pub fn new(settings: &Generation) -> Self {
        Self {
            rng: Rng::with_seed(settings.seed),
            pages: Zipf::new(settings.pages, settings.zipf),
            sites: Zipf::new(settings.sites, SITE_EXPONENT),
            leaders: (0..settings.pages.min(CONTENDERS)).collect(),
            next_drift: settings.start + settings.drift,
            written: 0,
            settings: settings.clone(),
        }
    }

    /// When the next view arrives. Its event time is earlier by its delay.
    pub fn due(&self) -> Timestamp {
        self.settings.start + Span((self.written * 1000 / self.settings.rate) as i64)
    }

    /// Appends the next view, without a newline, and returns its visitor's number.
    pub fn write_next(&mut self, out: &mut Vec<u8>) -> u32 {
        let due = self.due();
        let Self { settings, rng, .. } = self;
        // A story breaks: one of the contenders takes the lead, and those it passed slip by one rank.
        if settings.drift > Span::ZERO && due >= self.next_drift {
            let rank = rng.u32(..self.leaders.len() as u32);
            self.leaders[..=rank as usize].rotate_right(1);
            self.next_drift = due + settings.drift;
        }
        let longest_delay = if rng.f64() < settings.late_share { settings.late_by } else { settings.jitter };
        let time = due - Span(rng.i64(0..=longest_delay.0));
        let rank = self.pages.draw(rng);
        let visit = Visit {
            time: time.clamp(Timestamp::EARLIEST, Timestamp::LATEST),
            page: self.leaders.get(rank as usize).copied().unwrap_or(rank),
            site: (settings.sites > 1).then(|| self.sites.draw(rng)),
            visitor: rng.u32(..settings.visitors),
        };
        visit.write(settings.style, out).expect("memory takes every write");
        self.written += 1;
        visit.visitor
    }
}
