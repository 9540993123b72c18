//! What the engine is asked to compute.

use chrono_tz::Tz;

use super::problems::Problems;
use super::selection::SelectionArgs;
use super::values::{number, one_of, positive_span, time_zone};
use crate::engine::{
    self, Budget, CalendarUnit, Hidden, Limits, RankBy, Rankings, Rules, Span, Updates, Windows,
};
use crate::view::PageRules;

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

#[derive(Clone, Debug, clap::Args)]
pub struct EngineArgs {
    #[command(flatten)]
    time: TimeArgs,
    #[command(flatten)]
    results: ResultArgs,
    #[command(flatten)]
    limits: LimitArgs,
}

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Windows and time")]
struct TimeArgs {
    /// Window length, such as 30s, 10m or 1d; or day, week or month for calendar windows
    #[arg(long, value_name = "LENGTH", default_value = "10m", value_parser = length)]
    window: Length,

    /// Distance between window starts, at most the window [default: 5s, or the window if shorter]
    #[arg(long, value_name = "DURATION", value_parser = positive_span)]
    slide: Option<Span>,

    /// Time zone of calendar windows, such as Europe/Berlin [default: UTC]
    #[arg(long, value_name = "ZONE", value_parser = time_zone)]
    time_zone: Option<Tz>,

    /// How long a fired window still takes records
    #[arg(long, value_name = "DURATION", default_value = "1m")]
    lateness: Span,
}

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "The watermark")]
pub struct WatermarkArgs {
    /// How far the watermark trails the newest event time
    #[arg(long, value_name = "DURATION", default_value = "1s")]
    delay: Span,

    /// The watermark moves in multiples of this
    #[arg(long, value_name = "DURATION", default_value = "100ms", value_parser = positive_span)]
    watermark_step: Span,

    /// Reject a record whose time is further than this ahead of its arrival
    #[arg(long, value_name = "DURATION", default_value = "10m")]
    max_future: Span,

    /// How far apart in time the copies of an event may be, and still count once
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = dedupe_span)]
    dedupe_for: Span,

    /// How long a partition may be silent before it stops holding the watermark back
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = positive_span)]
    idle_after: Span,
}

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Results")]
struct ResultArgs {
    /// Pages in a ranking, at most 1000
    #[arg(long, value_name = "N", default_value = "10", value_parser = number(1..=MAX_TOP))]
    top: usize,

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
    rankings: Rankings,

    /// Which counts per page are sent: all, changed, corrections, final (once, as the window closes) or off
    #[arg(long, value_name = "WHICH|off", default_value = "all", value_parser = one_of(UPDATES))]
    updates: Updates,

    /// Keep the rankings of closed windows for this long, such as 30d, for /api/v1/rankings
    #[arg(long, value_name = "DURATION", value_parser = positive_span)]
    history: Option<Span>,

    /// Also rank the unfinished window this often
    #[arg(long, value_name = "DURATION", value_parser = positive_span)]
    early_every: Option<Span>,

    /// Keep matching pages out of rankings, views already counted included; repeatable
    #[arg(long, value_name = "PATTERN")]
    hide: Vec<String>,
}

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Limits")]
struct LimitArgs {
    /// Most pages that a ranker holds; past it the coldest make room
    #[arg(long, value_name = "N", value_parser = number(1..=Limits::MOST))]
    max_pages: Option<usize>,

    /// Most groups that a ranker holds; past it the coldest make room
    #[arg(long, value_name = "N", value_parser = number(1..=Limits::MOST))]
    max_groups: Option<usize>,

    /// Most pairs of a visitor and a page or group in a ranker; past it visitors are estimated
    #[arg(long, value_name = "N", value_parser = number(1..=Limits::MOST))]
    max_visitors: Option<usize>,
}

#[derive(Clone, Copy, Debug)]
enum Length {
    Fixed(Span),
    Calendar(CalendarUnit),
}

fn length(text: &str) -> Result<Length, String> {
    let units = [("day", CalendarUnit::Day), ("week", CalendarUnit::Week), ("month", CalendarUnit::Month)];
    one_of(units)(text).map(Length::Calendar).or_else(|_| positive_span(text).map(Length::Fixed))
}

fn dedupe_span(text: &str) -> Result<Span, String> {
    let span =
        positive_span(text).map_err(|problem| format!("{problem}; --dedupe-field off counts all copies"))?;
    if span > MAX_DEDUPE_FOR {
        Err(format!("{span} is over the limit of {MAX_DEDUPE_FOR}"))
    } else {
        Ok(span)
    }
}

fn rankings(text: &str) -> Result<Rankings, String> {
    let mut kinds: Vec<_> = text.split(',').map(str::trim).collect();
    kinds.sort_by_key(|kind| kind.eq_ignore_ascii_case("final"));
    one_of([
        ("all", Rankings::All),
        ("latest", Rankings::Latest),
        ("final", Rankings::Final),
        ("all,final", Rankings::AllAndFinal),
        ("latest,final", Rankings::LatestAndFinal),
    ])(&kinds.join(","))
}

impl EngineArgs {
    pub fn has_history(&self) -> bool {
        self.results.history.is_some()
    }

    /// A list does not inherit a setting that means nothing for its kind of window or of rankings.
    pub fn drop_unfitting(&mut self, is_own: impl Fn(&str) -> bool) {
        let is_calendar = matches!(self.time.window, Length::Calendar(_));
        let is_final = self.results.rankings == Rankings::Final;
        self.time.slide.take_if(|_| is_calendar && !is_own("slide"));
        self.time.time_zone.take_if(|_| !is_calendar && !is_own("time-zone"));
        self.results.early_every.take_if(|_| is_final && !is_own("early-every"));
    }

    /// Without topics. `pages` and `memory` are `None` if they were wrong.
    pub fn resolve(
        &self,
        watermark: &WatermarkArgs,
        selection: &SelectionArgs,
        pages: Option<&PageRules>,
        memory: Option<Budget>,
        problems: &mut Problems,
    ) -> Option<engine::Settings> {
        let WatermarkArgs { delay, watermark_step, max_future, dedupe_for, idle_after } = *watermark;
        let ResultArgs { top, rankings, updates, history, early_every, ref hide, .. } = self.results;
        let hide = pages.map_or_else(|| hide.clone(), |pages| pages.and_rewritten(hide));
        let windows = self.time.windows(problems);
        self.results.check(windows, selection, problems);
        let rules = Rules {
            skips_replaced: true,
            lateness: self.time.lateness,
            top,
            updates,
            rankings,
            history,
            rank_by: self.results.rank_by(),
            hide: problems.check("hide", Hidden::new(&hide))?,
            early_every,
            idle_after,
            labels: selection.label_names(),
            topics: Vec::new(),
        };
        let LimitArgs { max_pages, max_groups, max_visitors } = self.limits;
        let [pages, groups, visitors] =
            [max_pages, max_groups, max_visitors].map(|cap| cap.unwrap_or(Limits::MOST));
        let (shape, limits) = (selection.shape(windows?), Limits { pages, groups, visitors });
        Some(engine::Settings {
            shape,
            delay,
            watermark_step,
            max_future,
            dedupe_for,
            rules,
            limits,
            memory: memory?,
        })
    }
}

impl TimeArgs {
    fn windows(&self, problems: &mut Problems) -> Option<Windows> {
        match self.window {
            Length::Fixed(length) => self.sliding(length, problems),
            Length::Calendar(unit) => {
                if self.slide.is_some() {
                    let problem = "--window day, week and month follow one another and do not slide; \
                                   leave it out, and use --early-every to see the unfinished window";
                    problems.add("slide", problem);
                }
                Some(Windows::Calendar { unit, zone: self.time_zone.unwrap_or(Tz::UTC) })
            }
        }
    }

    fn sliding(&self, length: Span, problems: &mut Problems) -> Option<Windows> {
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
        let problem = if slide > length {
            format!("{slide} is longer than --window {length}, so some views would be in no window")
        } else if windows.per_record() > MAX_WINDOWS_PER_RECORD {
            format!(
                "--slide {slide} with --window {length} puts a record in {} windows, and the limit is \
                 {MAX_WINDOWS_PER_RECORD}; use a longer slide",
                windows.per_record()
            )
        } else {
            return Some(windows);
        };
        problems.check("slide", Err(problem))
    }
}

/// The longest `--lateness` that is accepted with this slide.
pub fn longest_lateness(slide: Span) -> Span {
    Span(slide.0.saturating_mul(MAX_FIRED_WINDOWS_OPEN))
}

impl ResultArgs {
    fn rank_by(&self) -> RankBy {
        if self.rank_by == RankBy::Growth { self.growth_of } else { self.rank_by }
    }

    fn check(&self, windows: Option<Windows>, selection: &SelectionArgs, problems: &mut Problems) {
        match (self.rank_by(), windows) {
            (RankBy::VisitorGrowth, _) if selection.visitor_field.is_none() => {
                problems.add("growth-of", "visitors needs --visitor-field, which says who a visitor is");
            }
            (RankBy::Visitors, _) if selection.visitor_field.is_none() => {
                problems.add("rank-by", "visitors needs --visitor-field, which says who a visitor is");
            }
            (RankBy::Sum, _) if selection.sum_field.is_none() => {
                problems.add("rank-by", "sum needs --sum-field, which says what to add up");
            }
            (RankBy::Growth | RankBy::VisitorGrowth, Some(Windows::Sliding { length, slide }))
                if length.0 % slide.0 != 0 =>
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
            problems.add(
                "early-every",
                "--rankings final sends one ranking per window, so no early ones; latest,final sends both",
            );
        }
    }
}
