//! What the engine is asked to compute.

use chrono_tz::Tz;

use super::problems::Problems;
use super::values::positive_span;
use crate::engine::{CalendarUnit, Limits, RankBy, Rankings, Shape, Span, Updates, Windows};
use crate::flags::{number, one_of, time_zone};

const DEFAULT_SLIDE: Span = Span::seconds(5);
const MAX_DEDUPE_FOR: Span = Span::seconds(30 * 86_400);
const MAX_TOP: usize = 1000;
const MAX_WINDOWS_PER_RECORD: i64 = 1_000_000;
const MAX_FIRED_WINDOWS_OPEN: i64 = 100_000;
const MEASURES: [RankBy; 4] = [RankBy::Views, RankBy::Visitors, RankBy::Growth, RankBy::Sum];
const UPDATES: [(&str, Updates); 5] = [
    ("all", Updates::All),
    ("changed", Updates::Changed),
    ("corrections", Updates::Corrections),
    ("final", Updates::Final),
    ("off", Updates::Off),
];
pub const RANKINGS: [(&str, Rankings); 5] = [
    ("all", Rankings::All),
    ("latest", Rankings::Latest),
    ("final", Rankings::Final),
    ("all,final", Rankings::AllAndFinal),
    ("latest,final", Rankings::LatestAndFinal),
];
pub const CALENDAR_UNITS: [(&str, CalendarUnit); 3] =
    [("day", CalendarUnit::Day), ("week", CalendarUnit::Week), ("month", CalendarUnit::Month)];

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Windows and time")]
pub struct TimeArgs {
    /// Window length, such as 30s, 10m or 1d; or day, week or month for calendar windows
    #[arg(long, value_name = "LENGTH", default_value = "10m", value_parser = length)]
    pub window: Length,

    /// Distance between window starts, at most the window [default: 5s, or the window if shorter]
    #[arg(long, value_name = "DURATION", value_parser = positive_span)]
    pub slide: Option<Span>,

    /// Time zone of calendar windows, such as Europe/Berlin [default: UTC]
    #[arg(long, value_name = "ZONE", value_parser = time_zone)]
    pub time_zone: Option<Tz>,

    /// How long a fired window still takes records
    #[arg(long, value_name = "DURATION", default_value = "1m")]
    pub lateness: Span,
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "The watermark")]
pub struct WatermarkArgs {
    /// How far the watermark trails the newest event time
    #[arg(long, value_name = "DURATION", default_value = "1s")]
    pub delay: Span,

    /// The watermark moves in multiples of this
    #[arg(long, value_name = "DURATION", default_value = "100ms", value_parser = positive_span)]
    pub watermark_step: Span,

    /// Reject a record whose time is further than this ahead of its arrival
    #[arg(long, value_name = "DURATION", default_value = "10m")]
    pub max_future: Span,

    /// How far apart in time the copies of an event may be, and still count once
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = dedupe_span)]
    pub dedupe_for: Span,

    /// How long a partition may be silent before it stops holding the watermark back
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = positive_span)]
    pub idle_after: Span,
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Results")]
pub struct ResultArgs {
    /// Pages in a ranking, at most 1000
    #[arg(long, value_name = "N", default_value = "10", value_parser = number(1..=MAX_TOP))]
    pub top: usize,

    /// What orders a ranking: views, visitors, growth or sum
    #[arg(long, value_name = "MEASURE", default_value = "views")]
    #[arg(value_parser = one_of(MEASURES.map(|measure| (measure.name(), measure))))]
    rank_by: RankBy,

    /// What --rank-by growth compares: views, or visitors, so that nobody's reloads make a page rise
    #[arg(long, value_name = "views|visitors", default_value = "views")]
    #[arg(value_parser = one_of([("views", RankBy::Growth), ("visitors", RankBy::VisitorGrowth)]))]
    growth_of: RankBy,

    /// Which rankings are sent: all, latest (those that replace the one on screen), final (one per window), or both as in latest,final
    #[arg(long, value_name = "WHICH,...", default_value = "all", value_parser = rankings)]
    pub rankings: Rankings,

    /// Which counts per page are sent: all, changed, corrections, final (once, as the window closes) or off
    #[arg(long, value_name = "WHICH|off", default_value = "all", value_parser = one_of(UPDATES))]
    pub updates: Updates,

    /// Keep the rankings of closed windows for this long, such as 30d, for /api/v1/rankings
    #[arg(long, value_name = "DURATION", value_parser = positive_span)]
    pub history: Option<Span>,

    /// Also rank the unfinished window this often
    #[arg(long, value_name = "DURATION", value_parser = positive_span)]
    pub early_every: Option<Span>,

    /// Keep matching pages out of rankings, views already counted included; repeatable
    #[arg(long, value_name = "PATTERN")]
    pub hide: Vec<String>,
}

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct LimitArgs {
    /// Most pages that a ranker holds; past it the coldest make room
    #[arg(long, value_name = "N", value_parser = number(1..=Limits::MOST))]
    pub max_pages: Option<usize>,

    /// Most groups that a ranker holds; past it the coldest make room
    #[arg(long, value_name = "N", value_parser = number(1..=Limits::MOST))]
    pub max_groups: Option<usize>,

    /// Most pairs of a visitor and a page or group in a ranker; past it visitors are estimated
    #[arg(long, value_name = "N", value_parser = number(1..=Limits::MOST))]
    pub max_visitors: Option<usize>,
}

#[derive(Clone, Copy)]
pub enum Length {
    Fixed(Span),
    Calendar(CalendarUnit),
}

fn length(text: &str) -> Result<Length, String> {
    one_of(CALENDAR_UNITS)(text).map(Length::Calendar).or_else(|_| positive_span(text).map(Length::Fixed))
}

fn dedupe_span(text: &str) -> Result<Span, String> {
    match positive_span(text) {
        Err(problem) => Err(format!("{problem}; --dedupe-field off counts all copies")),
        Ok(span) if span > MAX_DEDUPE_FOR => Err(format!("{span} is over the limit of {MAX_DEDUPE_FOR}")),
        within => within,
    }
}

fn rankings(text: &str) -> Result<Rankings, String> {
    let mut kinds: Vec<_> = text.split(',').map(str::trim).collect();
    kinds.sort_by_key(|kind| kind.eq_ignore_ascii_case("final"));
    one_of(RANKINGS)(&kinds.join(","))
}

impl TimeArgs {
    pub fn windows(&self, problems: &mut Problems) -> Windows {
        let unit = match self.window {
            Length::Fixed(length) => return self.sliding(length, problems),
            Length::Calendar(unit) => unit,
        };
        if self.slide.is_some() {
            let problem = "--window day, week and month follow one another and do not slide; \
                           leave it out, and use --early-every to see the unfinished window";
            problems.add("slide", problem);
        }
        Windows::Calendar { unit, zone: self.time_zone.unwrap_or(Tz::UTC) }
    }

    fn sliding(&self, length: Span, problems: &mut Problems) -> Windows {
        if self.time_zone.is_some() {
            let problem = "only --window day, week and month have a time zone; \
                           for input whose times lack one, use --input-time-zone";
            problems.add("time-zone", problem);
        }
        let (slide, lateness) = (self.slide.unwrap_or(length.min(DEFAULT_SLIDE)), self.lateness);
        let windows = Windows::Sliding { length, slide };
        if lateness > longest_lateness(slide) {
            let problem = format!(
                "{lateness} with --slide {slide} keeps more than {MAX_FIRED_WINDOWS_OPEN} fired windows open, \
                 which is the limit; use a shorter lateness or a longer slide"
            );
            problems.add("lateness", problem);
        }
        let count = windows.per_record();
        if slide > length {
            let problem =
                format!("{slide} is longer than --window {length}, so some views would be in no window");
            problems.add("slide", problem);
        } else if count > MAX_WINDOWS_PER_RECORD {
            let problem = format!(
                "--slide {slide} with --window {length} puts a record in {count} windows, and the limit is \
                 {MAX_WINDOWS_PER_RECORD}; use a longer slide"
            );
            problems.add("slide", problem);
        }
        windows
    }
}

/// The longest `--lateness` that is accepted with this slide.
pub fn longest_lateness(slide: Span) -> Span {
    Span(slide.0.saturating_mul(MAX_FIRED_WINDOWS_OPEN))
}

impl ResultArgs {
    /// Also checks that the results can be had.
    pub fn measure(&self, shape: &Shape, problems: &mut Problems) -> RankBy {
        let measure = if self.rank_by == RankBy::Growth { self.growth_of } else { self.rank_by };
        match (measure, shape.windows) {
            (RankBy::Visitors | RankBy::VisitorGrowth, _) if shape.visitor_field.is_none() => {
                let flag = if measure.is_growth() { "growth-of" } else { "rank-by" };
                problems.add(flag, "visitors needs --visitor-field, which says who a visitor is");
            }
            (RankBy::Sum, _) if shape.sum_field.is_none() => {
                problems.add("rank-by", "sum needs --sum-field, which says what to add up");
            }
            (_, Windows::Sliding { length, slide })
                if measure.is_growth() && slide < length && length.0 % slide.0 != 0 =>
            {
                let problem = format!(
                    "growth compares with the window one full length earlier, and there is none \
                     because --slide {slide} does not divide --window {length}"
                );
                problems.add("rank-by", problem);
            }
            _ => {}
        }
        if self.rankings == Rankings::Final && self.early_every.is_some() {
            let problem =
                "--rankings final sends one ranking per window, so no early ones; latest,final sends both";
            problems.add("early-every", problem);
        }
        measure
    }
}
