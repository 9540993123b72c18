//! Runs the files in `tests/scenarios`, whose README explains them.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use super::{Source, View, apply_sorted, settings};
use crate::engine::*;
use crate::stored::snapshot;

struct Scenario {
    flags: String,
    settings: Settings,
    counters: Vec<Source>,
    has_backlog: Vec<bool>,
    stage: RankerStage,
    /// `None` as in a replay, until the first command that needs it.
    clock: Option<Timestamp>,
    restarted: bool,
    offset: i64,
}

impl Scenario {
    fn new(flags: &str, partitions: usize) -> Self {
        let settings = settings(flags);
        Self {
            flags: flags.into(),
            counters: (0..partitions).map(|_| Source::new(&settings, CounterState::default())).collect(),
            has_backlog: vec![false; partitions],
            stage: RankerStage::new(&settings),
            settings,
            clock: None,
            restarted: false,
            offset: 0,
        }
    }

    fn execute(&mut self, command: &str, out: &mut Vec<String>) {
        let words: Vec<&str> = command.split_whitespace().collect();
        let option = |name: &str| words.iter().find_map(|word| word.strip_prefix(name)?.strip_prefix('='));
        let partition = option("partition").map_or(0, |partition| partition.parse().unwrap());
        match words[..] {
            ["start", ref flags @ ..] => {
                let flags: Vec<_> =
                    flags.iter().copied().filter(|word| !word.starts_with("partitions=")).collect();
                *self = Self::new(
                    &flags.join(" "),
                    option("partitions").map_or(1, |count| count.parse().unwrap()),
                );
            }
            ["restart", ref flags @ ..] => self.restart(&flags.join(" ")),
            ["view", time, url, ..] => {
                let visitor = option("visitor").map_or(0, |visitor| visitor.parse().unwrap());
                let sum = option("sum").map_or(0, |sum| instant(sum).0 as u64);
                let labels: Vec<_> =
                    self.settings.rules.labels.iter().map(|name| option(name).unwrap_or("")).collect();
                let view = View {
                    time: instant(time).0,
                    url,
                    group: option("group").unwrap_or_default(),
                    visitor,
                    sum,
                    labels: &labels,
                    ..View::default()
                };
                let verdict = self.counters[partition]
                    .count(view, option("arrival").map_or(Timestamp::LATEST, instant));
                match verdict {
                    Verdict::Late { watermark } => out.push(format!("late, watermark {}", spell(watermark))),
                    Verdict::Future => out.push("future".into()),
                    Verdict::OnTime | Verdict::Correction => {}
                }
                self.offset += 1;
                self.report(partition, out);
            }
            ["pass", time] => {
                let view = View { time: instant(time).0, ..View::default() };
                self.counters[partition].offer(view, Timestamp::LATEST, false);
                self.report(partition, out);
            }
            ["repeat", times, ref command @ ..] => {
                (0..times.parse().unwrap()).for_each(|_: u32| self.execute(&command.join(" "), out));
            }
            ["wait", seconds, ..] => {
                let silent = option("silent").map(|partition| partition.parse().unwrap());
                for _ in 0..seconds.parse().unwrap() {
                    self.clock = Some(self.clock.unwrap_or(Timestamp(0)) + Span::seconds(1));
                    (0..self.counters.len())
                        .filter(|&index| Some(index) != silent)
                        .for_each(|index| self.report(index, out));
                }
            }
            ["clock", time] => self.clock = Some(instant(time)),
            ["backlog", state, ..] => self.has_backlog[partition] = state == "on",
            ["start-from", time] => self.counters[partition].counter.start_at(instant(time)),
            ["gap"] => self.counters[partition].counter.note_gap(),
            ["end"] => (0..self.counters.len()).for_each(|index| {
                self.counters[index].counter.finish();
                self.report(index, out);
            }),
            _ => panic!("unknown command {command:?}"),
        }
    }

    fn restart(&mut self, flags: &str) {
        self.flags = format!("{} {flags}", self.flags);
        self.settings = settings(&self.flags);
        for source in &mut self.counters {
            *source = Source::new(&self.settings, source.counter.state());
        }
        let bytes = snapshot::to_bytes(&mut self.stage.ranker);
        let mut ranker = snapshot::from_bytes(&self.settings.shape, &bytes).unwrap();
        ranker.change_rules(&self.settings.rules);
        self.stage = RankerStage::of(ranker, &self.settings);
        self.restarted = true;
    }

    fn report(&mut self, partition: usize, out: &mut Vec<String>) {
        let header = Header {
            identity: 0,
            partition: partition as u32,
            partitions: self.counters.len() as u32,
            offsets: self.offset - 1..self.offset,
            clock: self.clock,
            at_end: !self.has_backlog[partition],
            restarted: std::mem::take(&mut self.restarted),
            ..Header::default()
        };
        let (partial, RankerStage { ranker, allowance, .. }) =
            (self.counters[partition].seal(&header), &mut self.stage);
        let cut =
            |ranker: &mut Ranker, _| ranker.choose_cut(allowance, true).map(|cut| ranker.cut(cut)).is_some();
        apply_sorted(ranker, &partial, cut, |output| out.push(spell_output(output)));
        ranker.check_invariants();
    }
}

fn instant(text: &str) -> Timestamp {
    match text.parse::<f64>() {
        Ok(seconds) => Timestamp((seconds * 1000.0).round() as i64),
        Err(_) => Timestamp(chrono::DateTime::parse_from_rfc3339(text).unwrap().timestamp_millis()),
    }
}

fn spell(time: Timestamp) -> String {
    if time.0 < 100_000_000 { time.as_seconds().to_string() } else { time.to_string().replace(".000", "") }
}

fn spell_window(Window { start, end, group }: Window<'_>) -> String {
    format!(
        "{}[{}, {})",
        group.map(|group| format!("{group:?} ")).unwrap_or_default(),
        spell(start),
        spell(end)
    )
}

fn measures(visitors: Option<u64>, sum: Option<u64>) -> String {
    let sum = sum.map(|sum| format!(" sum {}", sum as f64 / 1000.0));
    visitors.map(|visitors| format!(" by {visitors}")).into_iter().chain(sum).collect()
}

/// As a scenario spells it.
pub fn spell_output(output: Output<'_>) -> String {
    match output {
        Output::Ranking(ranking) => spell_ranking(&ranking),
        Output::History(ranking) => format!("history of {}", spell_ranking(&ranking)),
        Output::Update(Update { window, url, views, visitors, sum, status }) => {
            // The recordings of version 1 have no visitors in their updates, and no sums at all.
            let measures = measures(visitors.filter(|_| sum.is_some()), sum);
            format!("update {} {}: {url} {views}{measures}", spell_window(window), status.name())
        }
        Output::Dropped(Dropped { reason, url, pages, views, .. }) => {
            let pages = if pages == 1 { url.into() } else { format!("{pages} pages") };
            format!("dropped, {}: {pages} {views}", reason.name())
        }
    }
}

fn spell_ranking(ranking: &Ranking<'_>) -> String {
    let mut line = format!("ranking {} {}", spell_window(ranking.window), ranking.status.name());
    line.extend(ranking.revision.map(|revision| format!(" #{revision}")));
    line.extend((!ranking.latest).then_some(" old"));
    line.extend(ranking.incomplete.then_some(" incomplete"));
    line.extend(ranking.estimated.then_some(" estimated"));
    write!(line, ", {} of {}{}:", ranking.views, ranking.pages, measures(ranking.visitors, ranking.sum))
        .unwrap();
    for page in &ranking.top {
        write!(line, " {} {}{}", page.url, page.views, measures(page.visitors, page.sum)).unwrap();
        line.extend(
            page.labels.into_iter().flat_map(Labels::iter).map(|(name, value)| format!(" {name}={value}")),
        );
        line.extend(
            page.growth.map(|growth| format!(" from {} = {:.2}", growth.previous_views, growth.score)),
        );
    }
    line
}

#[test]
fn every_scenario_gives_its_results() {
    let files = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/scenarios")).unwrap();
    let paths =
        files.map(|file| file.unwrap().path()).filter(|path| path.extension() == Some("txt".as_ref()));
    let (mut commands, mut failures) = (0, Vec::new());
    for path in paths {
        let (text, mut scenario) = (fs::read_to_string(&path).unwrap(), Scenario::new("", 1));
        let mut lines =
            (1..).zip(text.lines()).filter(|(_, line)| !line.is_empty() && !line.starts_with('#')).peekable();
        while let Some((number, command)) = lines.next() {
            let mut actual = Vec::new();
            scenario.execute(command, &mut actual);
            let expected = std::iter::from_fn(|| lines.next_if(|(_, line)| line.starts_with(' ')));
            if !expected.map(|(_, line)| line.trim()).collect::<Vec<_>>().iter().eq(&actual) {
                failures.push(format!(
                    "{}:{number}: {command} gives\n    {}",
                    path.display(),
                    actual.join("\n    ")
                ));
            }
            commands += 1;
        }
    }
    assert!(commands > 0, "no scenario was found");
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
