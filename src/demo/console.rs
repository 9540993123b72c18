//! Shows what a reader of the rankings and late topics gets: redrawn on a terminal, appended elsewhere.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Write};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::Value;

use crate::kafka::{Job, Stop, Stretch, Tail};
use crate::output::text::{Printable, grouped};

const REDRAW: Duration = Duration::from_millis(500);
const NOTES_SHOWN: usize = 6;
const BAR_WIDTH: u64 = 10;
const NAME_WIDTH: usize = 54;

#[derive(Default)]
struct Console {
    /// Each group's latest ranking, and the pages of the window before.
    rankings: BTreeMap<String, (Value, Value)>,
    notes: Vec<String>,
    /// Beside a headline too, for which a terminal is too narrow.
    shows_every_url: bool,
}

/// Shows the first list until `stop`, or until nobody reads standard output any more.
pub fn show_results(job: &Job, hints: &str, stop: &Stop) -> Result<()> {
    let list = &job.plan.lists[0];
    let reader = Tail::reader(&job.connection, &job.plan.group)?;
    let topics = [&list.topics.rankings].into_iter().chain(&job.plan.late_topic);
    let stretches = topics.map(|topic| Stretch::all(&reader, topic)).collect::<Result<Vec<_>>>()?;
    let mut tail = Tail::open(&reader, stretches.concat())?;
    let is_terminal = io::stdout().is_terminal();
    let mut console = Console { shows_every_url: !is_terminal, ..Console::default() };
    while !stop.is_requested() {
        let (redraw_at, mut has_new_window) = (Instant::now() + REDRAW, false);
        while let Some(patience) = redraw_at.checked_duration_since(Instant::now()) {
            tail.poll(patience, |_, record| {
                let record: Value = serde_json::from_slice(record.value).unwrap_or_default();
                has_new_window |=
                    record["list"].as_str().is_none_or(|it| it == list.name) && console.take(record);
            })?;
        }
        let screen = match (is_terminal, has_new_window) {
            (true, _) if !console.rankings.is_empty() => format!("\x1b[H\x1b[2J{}\n{hints}", console.draw()),
            (false, true) => format!("\n{}", console.draw()),
            _ => continue,
        };
        console.notes.retain(|_| is_terminal);
        if io::stdout().write_all(screen.as_bytes()).is_err() {
            break;
        }
    }
    Ok(())
}

impl Console {
    /// Returns whether the record brings a newer window.
    fn take(&mut self, record: Value) -> bool {
        self.notes.extend(match text(&record["type"]) {
            "late" => Some(format!("late       {} {}", clock(&record["event_time"]), shorten(name(&record)))),
            "rejected" => Some(format!("rejected   {}", Printable(text(&record["detail"])))),
            _ => (record["status"] == "corrected").then(|| {
                let (end, views) = (clock(&record["window_end"]), grouped(views(&record)));
                format!("corrected  {end} window, now {views} views")
            }),
        });
        self.notes.drain(..self.notes.len().saturating_sub(NOTES_SHOWN));
        if record["latest"] != true {
            return false;
        }
        let (shown, before) = self.rankings.entry(text(&record["group"]).into()).or_default();
        let is_newer = shown["window_end"] != record["window_end"];
        if is_newer {
            *before = shown["top"].take();
        }
        *shown = record;
        is_newer
    }

    fn draw(&self) -> String {
        let mut screen = String::new();
        for (group, (ranking, before)) in &self.rankings {
            let (start, end) = (clock(&ranking["window_start"]), clock(&ranking["window_end"]));
            let group = if group.is_empty() { String::new() } else { format!(" of {}", Printable(group)) };
            let totals = format!("{} views of {} pages", grouped(views(ranking)), ranking["pages"]);
            screen +=
                &format!("Hot pages{group}, {start} to {end} UTC: {totals} ({})\n", text(&ranking["status"]));
            let [top, before] =
                [&ranking["top"], before].map(|it| it.as_array().map_or(&[][..], Vec::as_slice));
            let most = top.iter().map(views).fold(1, u64::max);
            for (index, page) in top.iter().enumerate() {
                let movement = match before.iter().position(|earlier| name(earlier) == name(page)) {
                    Some(earlier) if earlier == index => ' ',
                    Some(earlier) if earlier < index => '▼',
                    _ => '▲',
                };
                let bar = "█".repeat((views(page) * BAR_WIDTH).div_ceil(most) as usize);
                let (rank, views, width) = (index + 1, grouped(views(page)), BAR_WIDTH as usize);
                let (title, url) = (page["labels"]["title"].as_str(), Printable(name(page)));
                let name = match title {
                    Some(title) if self.shows_every_url => format!("{}  {url}", Printable(title)),
                    None if self.shows_every_url => url.to_string(),
                    _ => shorten(title.unwrap_or(name(page))),
                };
                screen += &format!("{rank:>3} {movement} {views:>7} {bar:width$} {name}\n");
            }
            screen.push('\n');
        }
        self.notes.iter().fold(screen, |screen, note| screen + note + "\n")
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn name(page: &Value) -> &str {
    text(page.get("url").unwrap_or(&page["key"]))
}

fn views(record: &Value) -> u64 {
    record["views"].as_u64().unwrap_or_default()
}

/// The time of day in an RFC 3339 time.
fn clock(time: &Value) -> Printable<'_> {
    Printable(text(time).get(11..19).unwrap_or_default())
}

fn shorten(name: &str) -> String {
    let kept = &name[..name.floor_char_boundary(NAME_WIDTH)];
    format!("{}{}", Printable(kept), if kept.len() < name.len() { "…" } else { "" })
}
