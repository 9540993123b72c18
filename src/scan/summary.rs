//! Accounts for every record of a scan, with an example of each way that one went uncounted.

use std::fmt::{self, Display};

use super::consumer::Found;
use crate::counting::{Counts, FUTURE, LOCAL_TIME, Miss, Outcome, SetAside};
use crate::engine::Verdicts;
use crate::output::text::{Plural, Printable, grouped};
use crate::view::{self, Filter, Notes};

const LATE: &str = "all its windows were closed";
/// Causes beyond these many are counted without an example.
const MAX_CAUSES: usize = 12;

/// Never rounds a few to 0% or most to 100%.
pub fn percent(part: u64, whole: u64) -> String {
    match part as f64 * 100.0 / whole.max(1) as f64 {
        share if part > 0 && share < 0.01 => "<0.01%".to_owned(),
        share if part < whole && share > 99.99 => ">99.99%".to_owned(),
        share => format!("{share:.2}%"),
    }
}

pub struct Summary {
    settings: view::Settings,
    pub(super) counts: Counts,
    /// The first record that each rule dropped.
    filter_examples: [Option<String>; Filter::ALL.len()],
    causes: Vec<Cause>,
    pub(super) notes: Notes,
    pub(super) skipped_lines: u64,
    /// For the first record that was rejected.
    advice: Option<&'static str>,
}

struct Cause {
    outcome: Outcome,
    detail: String,
    records: u64,
    example: String,
}

impl Summary {
    pub fn new(settings: &view::Settings) -> Self {
        let (counts, filter_examples, causes, notes, skipped_lines, advice) = Default::default();
        Self { settings: settings.clone(), counts, filter_examples, causes, notes, skipped_lines, advice }
    }

    pub fn records(&self) -> u64 {
        self.counts.outcomes.iter().sum()
    }

    pub fn verdicts(&self) -> Verdicts {
        let (corrected, late) = (self.counts.corrections, self.total(Outcome::WindowClosed));
        Verdicts { on_time: self.total(Outcome::Counted) - corrected, corrected, late }
    }

    /// Fails if there was input and none of it could be read.
    pub fn check_readable(&self, origin: impl Display) -> anyhow::Result<()> {
        let empty = [Filter::Tombstone, Filter::Comment].map(|filter| self.counts.filtered[filter as usize]);
        let unread =
            self.total(Outcome::Malformed) + self.total(Outcome::TooLarge) + empty.iter().sum::<u64>();
        match self.causes.first() {
            Some(Cause { detail, example, .. }) if unread == self.records() => {
                let advice = self.advice.iter().map(|advice| format!("\n{advice}")).collect::<String>();
                anyhow::bail!("no record of {origin} could be read: {}\n{example}{advice}", Printable(detail))
            }
            _ => Ok(()),
        }
    }

    fn total(&self, outcome: Outcome) -> u64 {
        self.counts.outcomes[outcome as usize]
    }

    /// Keeps the record as an example, if it is the first of its kind.
    pub(super) fn explain(&mut self, found: &Found<'_>, outcome: Outcome, miss: &Miss<'_>) {
        let detail = match miss {
            Miss::Filtered(filter) => {
                self.filter_examples[*filter as usize].get_or_insert_with(|| found.example());
                return;
            }
            Miss::SetAside(aside) if aside.reason() != outcome => return,
            Miss::SetAside(SetAside::Late(_)) => LATE,
            Miss::SetAside(SetAside::Rejected(rejected)) => {
                self.advice.get_or_insert(rejected.advice);
                if outcome == Outcome::Future { &format!("{FUTURE}; {LOCAL_TIME}") } else { rejected.detail }
            }
        };
        let causes = &mut self.causes;
        if let Some(cause) = causes.iter_mut().find(|it| it.outcome == outcome && it.detail == detail) {
            cause.records += 1;
        } else if causes.iter().filter(|cause| cause.outcome == outcome).count() < MAX_CAUSES {
            causes.push(Cause { outcome, detail: detail.to_owned(), records: 1, example: found.example() });
        }
    }

    fn write_causes(&self, f: &mut fmt::Formatter<'_>, outcome: Outcome) -> fmt::Result {
        let mut others = self.total(outcome);
        for cause in self.causes.iter().filter(|cause| cause.outcome == outcome) {
            writeln!(f, "{:16}{}: {}", "", Printable(&cause.detail), grouped(cause.records))?;
            writeln!(f, "{:18}first at {}", "", cause.example)?;
            others -= cause.records;
        }
        if others > 0 { writeln!(f, "{:16}other causes: {}", "", grouped(others)) } else { Ok(()) }
    }

    fn write_notes(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut remark = |is_due, line: String| if is_due { writeln!(f, "{line}") } else { Ok(()) };
        let rewrites = counts(self.notes.rewrites().map(|(rule, views)| (rule.name(), views)));
        remark(!rewrites.is_empty(), format!("URLs rewritten: {rewrites}."))?;
        let lines = Plural(self.skipped_lines, "line");
        remark(lines.0 > 0, format!("Skipped as title, header or comment: {lines}."))?;
        let (times, advice) = (Plural(self.notes.zoneless, "time"), "--input-time-zone sets another zone");
        remark(times.0 > 0, format!("Took {times} without a zone as UTC; {advice}."))?;
        let times = Plural(self.notes.skewed, "time");
        remark(times.0 > 0, format!("Used the Kafka timestamp for {times} beyond --max-skew."))?;
        let mut warnings = self.settings.warnings(&self.notes).into_iter();
        warnings.try_for_each(|warning| writeln!(f, "warning: {}", Printable(&warning)))
    }
}

/// One row per outcome; the rows add up to the records.
impl Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdicts @ Verdicts { on_time, corrected, late } = self.verdicts();
        let width = grouped(self.records()).len();
        let row = |name: &str, records| format!("  {name:<12}  {:>width$}", grouped(records));
        for (name, views) in [("on time", on_time), ("corrected", corrected), ("late", late)] {
            writeln!(f, "{}  {:>7}", row(name, views), percent(views, verdicts.timed()))?;
        }
        self.write_causes(f, Outcome::WindowClosed)?;
        if self.total(Outcome::Filtered) > 0 {
            let rules = counts(Filter::ALL.into_iter().map(Filter::name).zip(self.counts.filtered));
            writeln!(f, "{}  {rules}", row("filtered", self.total(Outcome::Filtered)))?;
        }
        for (filter, example) in Filter::ALL.into_iter().zip(&self.filter_examples) {
            let Some(example) = example else { continue };
            writeln!(f, "{:16}{} first at {example}", "", filter.name())?;
        }
        let rejected = [Outcome::Malformed, Outcome::TooLarge, Outcome::Future];
        for outcome in rejected.into_iter().filter(|&outcome| self.total(outcome) > 0) {
            writeln!(f, "{}", row(outcome.name(), self.total(outcome)))?;
            self.write_causes(f, outcome)?;
        }
        self.write_notes(f)
    }
}

fn counts(counts: impl Iterator<Item = (&'static str, u64)>) -> String {
    let counts =
        counts.filter(|&(_, count)| count > 0).map(|(name, count)| format!("{name} {}", grouped(count)));
    counts.collect::<Vec<_>>().join(", ")
}
