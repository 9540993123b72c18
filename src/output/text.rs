//! Results for people to read: a small table per ranking, and a marked line for everything else.

use std::fmt::{self, Display, Write as _};
use std::io::{IsTerminal, Write};

use chrono::DateTime;
use chrono_tz::Tz;

use super::subject::{Decimals, List, Source, late_page};
use crate::counting::{ListSet, SetAside};
use crate::decode::site::without_credentials;
use crate::engine::{DropReason, Dropped, Labels, RankedPage, Ranking, Status, Timestamp, Update, Window};

const EXCERPT_BYTES: usize = 160;
const BOLD: &str = "1";
const RED: &str = "31";
const YELLOW: &str = "33";
const CYAN: &str = "36";

/// Appends whole lines.
pub struct TextWriter {
    lists: Vec<List>,
    colour: bool,
    correction: Option<Correction>,
}

/// One view corrects a run of windows, and gets one line for them all.
struct Correction {
    list: usize,
    url: String,
    group: Option<String>,
    windows: u64,
    last_end: Timestamp,
    views: u64,
}

impl TextWriter {
    /// For standard output. The other methods take an index into `lists`.
    pub fn new(lists: Vec<List>) -> Self {
        let colour = std::io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none();
        Self { lists, colour, correction: None }
    }

    pub fn ranking(&mut self, out: &mut Vec<u8>, list: usize, ranking: &Ranking<'_>) {
        self.flush(out);
        let shape = &self.lists[list].shape;
        let heading = self.names(ListSet::only(list)) + &window(&ranking.window, shape.windows.zone());
        let status = match (ranking.status, ranking.revision) {
            (Status::OnTime, _) => None,
            (Status::Corrected, Some(revision)) => Some((YELLOW, format!("corrected (revision {revision})"))),
            (status, _) => Some((CYAN, status.name().to_owned())),
        };
        let incomplete = ranking.incomplete.then(|| (RED, "incomplete".to_owned()));
        let estimated = ranking.estimated.then(|| (YELLOW, "estimated".to_owned()));
        for (colour, words) in [Some((BOLD, heading)), status, incomplete, estimated].into_iter().flatten() {
            let _ = write!(out, "{}  ", self.paint(colour, words));
        }
        let noun = if shape.key.is_some() { "key" } else { "page" };
        let mut totals = format!("{}, {}", Plural(ranking.views, "view"), Plural(ranking.pages, noun));
        totals.extend(ranking.visitors.map(|visitors| format!(", {}", Plural(visitors, "visitor"))));
        totals.extend(ranking.sum.map(|sum| format!(", sum {}", decimal(sum))));
        let _ = writeln!(out, "{totals}");
        table(out, noun, &ranking.top);
        out.push(b'\n');
    }

    /// Shows corrections only, since a ranking stands for its window's other updates.
    /// The line may wait for the next call or `flush`.
    pub fn update(&mut self, out: &mut Vec<u8>, list: usize, update: &Update<'_>) {
        if update.status != Status::Corrected {
            return;
        }
        let Update { window, url, views, .. } = *update;
        match &mut self.correction {
            Some(run)
                if (run.list, &*run.url, run.group.as_deref()) == (list, url, window.group)
                    && run.last_end < window.end =>
            {
                (run.windows, run.last_end, run.views) = (run.windows + 1, window.end, views);
            }
            _ => {
                self.flush(out);
                let (url, group) = (url.to_owned(), window.group.map(str::to_owned));
                self.correction =
                    Some(Correction { list, url, group, windows: 1, last_end: window.end, views });
            }
        }
    }

    /// `first` is where its offsets start.
    pub fn dropped(&mut self, out: &mut Vec<u8>, list: usize, dropped: &Dropped<'_>, first: Source<'_>) {
        self.flush(out);
        self.mark(out, RED, "dropped", ListSet::only(list));
        let cause = match dropped.reason {
            DropReason::WindowClosed => "its windows were closed",
            DropReason::PageLimit => "--max-pages was reached",
            DropReason::GroupLimit => "--max-groups was reached",
            DropReason::MemoryLimit => "--max-memory was reached",
        };
        let pages = match dropped.pages {
            1 => page(dropped.url, dropped.group),
            pages => Plural(pages, "page").to_string(),
        };
        let (views, last) =
            (Plural(dropped.views, "view"), dropped.offsets.start.max(dropped.offsets.end - 1));
        let _ = writeln!(out, "{} to {last}: {views} of {pages}; {cause}", place_among(first, "s"));
    }

    /// Leaves a waiting correction as it is, so the caller decides which comes first.
    pub fn set_aside(&self, out: &mut Vec<u8>, set_aside: &SetAside<'_>, source: Source<'_>) {
        let place = place(source);
        let _ = match set_aside {
            SetAside::Late(late) => {
                self.mark(out, RED, "late", late.lists);
                let (list, url, group) = late_page(late, &self.lists);
                let (page, zone) = (page(url, group), list.shape.windows.zone());
                let [time, watermark] =
                    [late.event.time, late.watermark].map(|at| time(at, zone, "%F %T%.f"));
                writeln!(out, "{place}: {page} at {time}, when the watermark was at {watermark}")
            }
            SetAside::Rejected(rejected) => {
                self.mark(out, RED, "rejected", rejected.lists);
                let (reason, detail) = (rejected.reason.name(), Printable(rejected.detail));
                writeln!(out, "{place}: {reason}, {detail}: {}", excerpt(rejected.record))
            }
        };
    }

    /// Writes the correction that is waiting, if any.
    pub fn flush(&mut self, out: &mut Vec<u8>) {
        let Some(Correction { list, url, group, windows, last_end, views }) = self.correction.take() else {
            return;
        };
        self.mark(out, YELLOW, "correction", ListSet::only(list));
        let end = time(last_end, self.lists[list].shape.windows.zone(), "%F %T%.f");
        let (page, views) = (page(&url, group.as_deref()), Plural(views, "view"));
        let _ = write!(out, "{page} now has {views} in the window ending {end}");
        if windows > 1 {
            let _ = write!(out, " (and {})", Plural(windows - 1, "earlier window"));
        }
        out.push(b'\n');
    }

    fn mark(&self, out: &mut Vec<u8>, colour: &str, mark: &str, lists: ListSet) {
        let _ = write!(out, "{} {}", self.paint(colour, format_args!("{mark:<10}")), self.names(lists));
    }

    /// Such as `hour, today: `, or nothing where lists have no names.
    fn names(&self, lists: ListSet) -> String {
        let names: Vec<_> = lists.iter().filter_map(|list| self.lists[list].name.as_deref()).collect();
        if names.is_empty() { String::new() } else { names.join(", ") + ": " }
    }

    fn paint(&self, colour: &str, text: impl Display) -> String {
        if self.colour { format!("\x1b[{colour}m{text}\x1b[0m") } else { text.to_string() }
    }
}

fn window(window: &Window<'_>, zone: Tz) -> String {
    let same_day = time(window.start, zone, "%F") == time(window.end, zone, "%F");
    let end = time(window.end, zone, if same_day { "%T%.f %Z" } else { "%F %T%.f %Z" });
    let group = window.group.map(|group| format!("  [{}]", Printable(group))).unwrap_or_default();
    format!("{} to {end}{group}", time(window.start, zone, "%F %T%.f"))
}

fn time(time: Timestamp, zone: Tz, format: &str) -> String {
    DateTime::from_timestamp_millis(time.0)
        .map_or_else(|| time.to_string(), |time| time.with_timezone(&zone).format(format).to_string())
}

fn decimal(thousandths: u64) -> String {
    format!("{}{}", grouped(thousandths / 1000), Decimals(thousandths))
}

fn table(out: &mut Vec<u8>, noun: &str, top: &[RankedPage<'_>]) {
    type Cell = fn(&RankedPage<'_>) -> Option<String>;
    let columns: [(&str, Cell); 5] = [
        ("views", |page| Some(grouped(page.views))),
        ("visitors", |page| page.visitors.map(grouped)),
        ("sum", |page| page.sum.map(decimal)),
        ("before", |page| {
            page.growth.map(|growth| grouped(growth.previous_visitors.unwrap_or(growth.previous_views)))
        }),
        ("score", |page| page.growth.map(|growth| format!("{:+.1}", growth.score))),
    ];
    if top.is_empty() {
        return;
    }
    let mut rows: Vec<_> = (0..=top.len()).map(|rank| format!("{rank:>4}")).collect();
    rows[0] = "   #".to_owned();
    for (title, cell) in columns {
        let Some(cells) = top.iter().map(cell).collect::<Option<Vec<_>>>() else { continue };
        let width = cells.iter().map(String::len).fold(title.len(), usize::max);
        for (row, cell) in rows.iter_mut().zip([title].into_iter().chain(cells.iter().map(String::as_str))) {
            let _ = write!(row, "  {cell:>width$}");
        }
    }
    let _ = writeln!(out, "{}  {noun}", rows[0]);
    for (row, page) in rows[1..].iter().zip(top) {
        let _ = write!(out, "{row}  {}", Printable(page.url));
        for (name, value) in page.labels.into_iter().flat_map(Labels::iter) {
            let _ = write!(out, "  {}: {}", Printable(name), Printable(value));
        }
        out.push(b'\n');
    }
}

pub fn page(url: &str, group: Option<&str>) -> String {
    let group = group.map(|group| format!(" [{}]", Printable(group))).unwrap_or_default();
    format!("{}{group}", Printable(url))
}

pub fn place(source: Source<'_>) -> String {
    place_among(source, "")
}

fn place_among(source: Source<'_>, plural: &str) -> String {
    match source {
        Source::Line { file: None, line } => format!("line{plural} {line}"),
        Source::Line { file: Some(file), line } => format!("{} line{plural} {line}", Printable(file)),
        Source::Kafka { topic, partition, offset } => {
            format!("{topic} partition {partition} offset{plural} {offset}")
        }
    }
}

/// The start of a record, safe for a terminal.
pub fn excerpt(record: &[u8]) -> String {
    let (mut text, record) = (String::new(), without_credentials(record));
    for chunk in record[..record.len().min(EXCERPT_BYTES)].utf8_chunks() {
        let _ = write!(text, "{}{}", Printable(chunk.valid()), chunk.invalid().escape_ascii());
    }
    if record.len() > EXCERPT_BYTES { text + "..." } else { text }
}

/// `1234567` as `1,234,567`.
pub fn grouped(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

/// A count and its noun.
#[derive(Clone, Copy, Debug)]
pub struct Plural(pub u64, pub &'static str);

impl Display for Plural {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}{}", grouped(self.0), self.1, if self.0 == 1 { "" } else { "s" })
    }
}

/// Users' text, with whatever could steer a terminal written as an escape.
#[derive(Clone, Copy, Debug)]
pub struct Printable<'a>(pub &'a str);

impl Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| {
            let reorders = matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
            if character.is_control() || reorders {
                write!(f, "{}", character.escape_default())
            } else {
                f.write_char(character)
            }
        })
    }
}
