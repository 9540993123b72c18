//! Runs the files in `tests/scenarios`, whose README explains them.

use std::fs;

use super::rig::Rig;
use super::{Source, View, apply_sorted, settings};
use crate::engine::*;
use crate::stored::snapshot;

struct Scenario {
    flags: String,
    /// It has no clock, as in a replay, until the first command that needs one.
    rig: Rig,
    has_backlog: Vec<bool>,
}

impl Scenario {
    fn new(flags: String, partitions: usize) -> Self {
        Self { rig: Rig::new(&settings(&flags), partitions), flags, has_backlog: vec![false; partitions] }
    }

    fn execute(&mut self, command: &str, out: &mut Vec<String>) {
        let words: Vec<&str> = command.split_whitespace().collect();
        let option = |name: &str| words.iter().find_map(|word| word.strip_prefix(name)?.strip_prefix('='));
        let number = |name, default: usize| option(name).map_or(default, |number| number.parse().unwrap());
        let (partition, partitions) = (number("partition", 0), 0..self.has_backlog.len());
        let Rig { settings, sources, header, .. } = &mut self.rig;
        match words[..] {
            ["start", ref flags @ ..] => {
                let flags = Vec::from_iter(flags.iter().copied().filter(|it| !it.starts_with("partitions=")));
                *self = Self::new(flags.join(" "), number("partitions", 1));
            }
            ["restart", ref flags @ ..] => self.restart(&flags.join(" ")),
            [verb @ ("view" | "pass"), time, ref rest @ ..] => {
                let labels = Vec::from_iter(settings.rules.labels.iter().map(|it| option(it).unwrap_or("")));
                let view = View {
                    time: instant(time).0,
                    url: rest.first().unwrap_or(&""),
                    group: option("group").unwrap_or_default(),
                    visitor: number("visitor", 0) as u64,
                    sum: option("sum").map_or(0, |sum| instant(sum).0 as u64),
                    labels: &labels,
                    arrival: option("arrival").map(instant),
                    is_passed: verb == "pass",
                    ..View::default()
                };
                match sources[partition].count(view) {
                    Verdict::Late { watermark } => out.push(format!("late, watermark {}", spell(watermark))),
                    Verdict::Future => out.push("future".into()),
                    Verdict::OnTime | Verdict::Correction => {}
                }
                self.report(partition, out);
            }
            ["repeat", times, ref command @ ..] => {
                (0..times.parse().unwrap()).for_each(|_: u32| self.execute(&command.join(" "), out));
            }
            ["wait", seconds, ..] => {
                let reporting = partitions.filter(|&partition| partition != number("silent", usize::MAX));
                for _ in 0..seconds.parse().unwrap() {
                    self.rig.header.clock =
                        Some(self.rig.header.clock.unwrap_or_default() + Span::seconds(1));
                    reporting.clone().for_each(|partition| self.report(partition, out));
                }
            }
            ["clock", time] => header.clock = Some(instant(time)),
            ["backlog", state, ..] => self.has_backlog[partition] = state == "on",
            ["start-from", time] => sources[partition].counter.start_at(instant(time)),
            ["gap"] => sources[partition].counter.note_gap(),
            ["end"] => {
                sources.iter_mut().for_each(|source| source.counter.finish());
                partitions.for_each(|partition| self.report(partition, out));
            }
            _ => panic!("unknown command {command:?}"),
        }
    }

    fn restart(&mut self, flags: &str) {
        self.flags = format!("{} {flags}", self.flags);
        let (settings, rig) = (settings(&self.flags), &mut self.rig);
        rig.sources.iter_mut().for_each(|source| *source = Source::new(&settings, source.counter.state()));
        let bytes = snapshot::to_bytes(&mut rig.stage.ranker);
        rig.stage = RankerStage::of(snapshot::from_bytes(&settings.shape, &bytes).unwrap(), &settings);
        rig.stage.ranker.change_rules(&settings.rules);
        (rig.settings, rig.header.restarted) = (settings, true);
    }

    fn report(&mut self, partition: usize, out: &mut Vec<String>) {
        self.rig.header.at_end = !self.has_backlog[partition];
        let (partial, RankerStage { ranker, allowance, .. }) =
            (self.rig.seal(partition), &mut self.rig.stage);
        self.rig.header.restarted = false;
        let cut =
            |ranker: &mut Ranker, _| ranker.choose_cut(allowance, true).map(|cut| ranker.cut(cut)).is_some();
        apply_sorted(ranker, &partial, cut, |output| out.push(spell_output(output)));
        ranker.check_invariants();
    }
}

fn instant(text: &str) -> Timestamp {
    let of_date = |_| chrono::DateTime::parse_from_rfc3339(text).unwrap().timestamp_millis();
    Timestamp(text.parse().map_or_else(of_date, |seconds: f64| (seconds * 1000.0).round() as i64))
}

fn spell(time: Timestamp) -> String {
    if time.0 < 100_000_000 { time.as_seconds().to_string() } else { time.to_string().replace(".000", "") }
}

fn spell_window(Window { start, end, group }: Window<'_>) -> String {
    let group = group.map(|group| format!("{group:?} ")).unwrap_or_default();
    format!("{group}[{}, {})", spell(start), spell(end))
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
    line += &format!(", {} of {}{}:", ranking.views, ranking.pages, measures(ranking.visitors, ranking.sum));
    for &RankedPage { url, views, visitors, sum, growth, labels } in &ranking.top {
        line += &format!(" {url} {views}{}", measures(visitors, sum));
        let labels = labels.into_iter().flat_map(Labels::iter);
        line.extend(labels.map(|(name, value)| format!(" {name}={value}")));
        line.extend(growth.map(|growth| format!(" from {} = {:.2}", growth.previous_views, growth.score)));
    }
    line
}

#[test]
fn every_scenario_gives_its_results() {
    let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/scenarios")).unwrap();
    let paths =
        files.map(|file| file.unwrap().path()).filter(|path| path.extension() == Some("txt".as_ref()));
    let (mut commands, mut failures) = (0, Vec::new());
    for path in paths {
        let (text, mut scenario) = (fs::read_to_string(&path).unwrap(), Scenario::new(String::new(), 1));
        let mut lines =
            (1..).zip(text.lines()).filter(|(_, line)| !line.is_empty() && !line.starts_with('#')).peekable();
        while let Some((number, command)) = lines.next() {
            let mut actual = Vec::new();
            scenario.execute(command, &mut actual);
            let expected = std::iter::from_fn(|| lines.next_if(|(_, line)| line.starts_with(' ')));
            if !expected.map(|(_, line)| line.trim()).collect::<Vec<_>>().iter().eq(&actual) {
                let actual = actual.join("\n    ");
                failures.push(format!("{}:{number}: {command} gives\n    {actual}", path.display()));
            }
            commands += 1;
        }
    }
    assert!(commands > 0, "no scenario was found");
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
