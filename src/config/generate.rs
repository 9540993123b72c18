//! What traffic to generate.

use super::values::moment;
use crate::clock::now;
use crate::engine::{Span, Timestamp};
use crate::flags::{number, one_of};
use crate::generate::Style;

const DEFAULT_COUNT: u64 = 100_000;
/// 2025-01-01, so that the same seed gives the same file.
const DEFAULT_START: Timestamp = Timestamp(1_735_689_600_000);

#[derive(clap::Args)]
#[command(next_help_heading = "Traffic")]
pub struct TrafficArgs {
    /// Send each view when the clock reaches it, instead of at once
    #[arg(long)]
    pub live: bool,

    /// Views in all [default: 100000, or no end with --live]
    #[arg(long, value_name = "N", value_parser = number::<u64>(0..=1_000_000_000_000))]
    count: Option<u64>,

    /// Time of the first view, or a duration ago [default: 2025-01-01; now with --live; for a topic, so as to end now]
    #[arg(long, value_name = "TIME", value_parser = moment)]
    start: Option<Timestamp>,

    #[command(flatten)]
    generation: Generation,
}

#[derive(Clone, Debug, clap::Args)]
pub struct Generation {
    #[arg(skip)]
    pub start: Timestamp,

    /// Views per second of event time
    #[arg(long, value_name = "N", default_value = "100", value_parser = number::<u64>(1..=1_000_000_000))]
    pub rate: u64,

    /// The same seed and start give the same views
    #[arg(long, value_name = "N", default_value = "1", value_parser = number::<u64>(0..=u64::MAX))]
    pub seed: u64,

    /// How a view is written: json, or combined for an access log line
    #[arg(long, value_name = "STYLE", default_value = "json")]
    #[arg(value_parser = one_of([("json", Style::Json), ("combined", Style::Combined)]))]
    pub style: Style,

    /// Distinct pages, at most 20000000
    #[arg(long, value_name = "N", default_value = "1000", value_parser = number::<u32>(1..=20_000_000))]
    pub pages: u32,

    /// Zipf exponent of the pages' popularity, from 0 (all alike) to 5
    #[arg(long, value_name = "EXPONENT", default_value = "1", value_parser = exponent)]
    pub zipf: f64,

    /// How often another page takes the lead; 0s for never
    #[arg(long, value_name = "DURATION", default_value = "30s")]
    pub drift: Span,

    /// Distinct sites, in the field `host`
    #[arg(long, value_name = "N", default_value = "1", value_parser = number::<u32>(1..=1_000_000))]
    pub sites: u32,

    /// Distinct visitors, in the field `visitor` or as client addresses
    #[arg(long, value_name = "N", default_value = "10000", value_parser = number::<u32>(1..=16_000_000))]
    pub visitors: u32,

    /// Longest delay of an ordinary view; 0s with --late-share 0 gives ordered views
    #[arg(long, value_name = "DURATION", default_value = "500ms")]
    pub jitter: Span,

    /// Share of views delayed by up to --late-by, such as 2% or 0.02
    #[arg(long, value_name = "SHARE", default_value = "2%", value_parser = share)]
    pub late_share: f64,

    /// Longest delay of those views
    #[arg(long, value_name = "DURATION", default_value = "1m")]
    pub late_by: Span,
}

impl TrafficArgs {
    /// With the number of views. For a topic they end now by default, since a service may have closed the windows
    /// of a fixed date.
    pub fn resolve(&self, for_topic: bool) -> (Generation, u64) {
        let count = self.count.unwrap_or(if self.live { u64::MAX } else { DEFAULT_COUNT });
        let start = match self.start {
            Some(start) => start,
            None if self.live => now(),
            None if for_topic => now() - Span((count * 1000 / self.generation.rate) as i64),
            None => DEFAULT_START,
        };
        (Generation { start, ..self.generation }, count)
    }
}

fn exponent(text: &str) -> Result<f64, String> {
    let exponent = text.trim().parse().ok().filter(|exponent| (0.0..=5.0).contains(exponent));
    exponent.ok_or_else(|| format!("{text:?} is not a number from 0 to 5"))
}

fn share(text: &str) -> Result<f64, String> {
    let share = match text.trim().strip_suffix('%') {
        Some(percent) => percent.parse().map(|percent: f64| percent / 100.0),
        None => text.trim().parse(),
    };
    let share = share.ok().filter(|share| (0.0..=1.0).contains(share));
    share.ok_or_else(|| format!("{text:?} is not a share from 0 to 1, or from 0% to 100%"))
}
