//! What `inspect` prints.

use std::fmt::{self, Display, Formatter};

use super::choices::Choice;
use super::disorder::Disorder;
use super::{Inspection, Period};
use crate::config::{Layers, ProcessedList};
use crate::engine::{Span, Verdicts};
use crate::output::text::{Plural, Printable, grouped};
use crate::scan::{Origin, Partition, percent};

const BAR_WIDTH: u64 = 40;
/// Of more partitions, those with the worst disorder are shown.
const PARTITIONS_SHOWN: usize = 32;
/// From here on, what corrections cost is worth a sentence.
const MANY_MORE_RANKINGS: f64 = 2.0;
/// They say what to look at this once.
const NOT_KEPT: [&str; 2] = ["start-from", "until"];
/// The histogram's bands, each with its upper bound.
const BANDS: [(&str, Span); 8] = [
    ("in order", Span::ZERO),
    ("to 100ms", Span(100)),
    ("to 1s", Span::seconds(1)),
    ("to 10s", Span::seconds(10)),
    ("to 1m", Span::seconds(60)),
    ("to 10m", Span::seconds(600)),
    ("to 1h", Span::seconds(3600)),
    ("over 1h", Span(i64::MAX)),
];
const PERCENTILES: [(&str, u64); 5] =
    [("p50", 500), ("p90", 900), ("p99", 990), ("p99.9", 999), ("max", 1000)];

impl Display for Inspection<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.write_format(f)?;
        let summary = &self.counters.summary;
        write!(f, "{}, with the settings given\n{summary}", Plural(summary.records(), "record"))?;
        if let Some(sites) = self.merged_sites() {
            writeln!(
                f,
                "warning: the views are of {sites}, and a path such as / is added up across them; \
                 --origin add keeps their pages apart, and --group-by site ranks each site by itself"
            )?;
        }
        self.copies.fmt(f)?;
        self.write_lists(f)?;
        let Some(Period { first, last, views }) = self.period else {
            return writeln!(f, "\nThere are no views, so there is no disorder to measure.");
        };
        write!(f, "\nRate\n  {first} to {last}")?;
        if last > first {
            let rate = views as f64 / (last - first).as_duration().as_secs_f64();
            let decimals = (2.0 - rate.log10().floor()).max(0.0) as usize;
            write!(f, ", {rate:.decimals$} views a second over {}", rough(last - first))?;
        }
        self.write_disorder(f)?;
        self.choices.recommended().map_or(Ok(()), |recommended| self.write_choices(f, recommended))
    }
}

impl Inspection<'_> {
    /// A configuration file: what the inspection suggests, and the settings that were given besides.
    pub fn starting_configuration(&self, origin: &Origin, layers: &Layers) -> String {
        let mut suggested = Vec::new();
        if let Origin::Topics(stretch) = origin {
            suggested.push(("input-topic", format!("{:?}", stretch.topics), "what was read"));
        }
        if let Some(choice) = self.choices.recommended().filter(|_| self.period.is_some()) {
            suggested.push(("delay", choice.delay.to_string(), "recommended"));
            suggested.push(("lateness", choice.lateness.to_string(), "recommended"));
        }
        let mut roles = self.sample.formats.values().flatten().map(|&(role, _)| role);
        if !self.processing.view.pages.checks_request()
            && roles.any(|it| it == "status" || it == "user agent")
        {
            suggested.push(("pages-only", "true".into(), "leaves out files, errors, bots and other events"));
        }
        if self.merged_sites().is_some() {
            suggested.push(("origin", "add".into(), "keeps the sites' pages apart"));
        }
        let is_kept = |name: &str| !NOT_KEPT.contains(&name) && suggested.iter().all(|it| it.0 != name);
        let lines = suggested.iter().map(|(key, value, reason)| format!("{key}: {value}  # {reason}\n"));
        let (given, lines) = (layers.given_as_yaml(is_kept), String::from_iter(lines));
        format!("# A configuration to start from, for --config\n{given}{lines}")
    }

    /// In words, if equal paths of several sites count as one page in some list.
    fn merged_sites(&self) -> Option<String> {
        let is_by_page =
            |list: &ProcessedList| list.engine.shape.group_by.is_none() && list.engine.shape.key.is_none();
        let sites = &self.sample.merged_sites;
        let (first, second) = (Printable(sites.first()?), Printable(sites.iter().nth(1)?));
        let words = format!("{} sites, such as {first} and {second}", sites.len());
        self.processing.lists.iter().any(is_by_page).then_some(words)
    }

    fn write_format(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (format, fields) in &self.sample.formats {
            writeln!(f, "Format: {}", Printable(format))?;
            fields.iter().try_for_each(|(role, field)| writeln!(f, "  {role:<12}  {}", Printable(field)))?;
            writeln!(f)?;
        }
        match &self.first_views[..] {
            [] => Ok(()),
            views => writeln!(f, "First views\n  {}\n", views.join("\n  ")),
        }
    }

    fn write_lists(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if !self.strictest.is_named {
            return Ok(());
        }
        writeln!(f, "\nLists")?;
        write_row(f, ["views", "on time", "corrected", "late", "list"])?;
        self.processing.lists.iter().zip(&self.counters.lists).try_for_each(|(list, counter)| {
            let (views, shares) = (grouped(counter.verdicts().timed()), shares(&counter.verdicts()));
            write_row(f, [&views].into_iter().chain(&shares).chain([&list.name]))
        })
    }

    fn write_disorder(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let all = &self.disorder;
        writeln!(f, "\n\nDisorder: how far a view trails the newest time before it in its partition")?;
        let bands = BANDS.iter().take_while(|(_, bound)| *bound < all.worst).count() + 1;
        for ((name, _), views) in BANDS.iter().zip(histogram(all)).take(bands) {
            let bar = "#".repeat((views * BAR_WIDTH).div_ceil(all.views) as usize);
            writeln!(f, "{}", format!("  {name:<9} {:>7}  {bar}", percent(views, all.views)).trim_end())?;
        }

        let bands = if self.partitions.len() > 1 { bands } else { 0 };
        let titles =
            PERCENTILES.map(|(name, _)| name).into_iter().chain(BANDS[..bands].iter().map(|it| it.0));
        writeln!(f)?;
        write_row(f, ["partition", "views"].into_iter().chain(titles))?;
        let rows = (0..).zip(&self.partitions).map(|(at, (partition, disorder))| match partition {
            Partition::Lines { file } => (at, at, file.as_ref(), disorder),
            Partition::Kafka { topic, partition } => (at, *partition, Some(topic), disorder),
        });
        let mut rows = Vec::from_iter(rows);
        let has_names = rows.iter().any(|&(_, _, name, _)| name != rows[0].2);
        rows.sort_by_key(|(.., disorder)| std::cmp::Reverse(disorder.worst));
        rows.truncate(PARTITIONS_SHOWN);
        rows.sort_by_key(|&(at, ..)| at);
        for (_, number, name, disorder) in rows {
            let mut cells = vec![number.to_string(), grouped(disorder.views)];
            if disorder.views > 0 {
                cells.extend(PERCENTILES.map(|(_, per_mille)| rough(disorder.percentile(per_mille))));
                cells.extend(histogram(disorder).take(bands).map(|views| percent(views, disorder.views)));
            }
            cells.extend(name.filter(|_| has_names).map(|name| Printable(name).to_string()));
            write_row(f, cells)?;
        }
        match self.partitions.len().saturating_sub(PARTITIONS_SHOWN) {
            0 => Ok(()),
            others => writeln!(f, "  and {} with less disorder", Plural(others as u64, "partition")),
        }
    }

    fn write_choices(&self, f: &mut Formatter<'_>, recommended: &Choice) -> fmt::Result {
        let list = if self.strictest.is_named { &format!(", for list {}", self.strictest.name) } else { "" };
        let missed = |it: &Choice| percent(it.after_closing, it.verdicts.timed());
        writeln!(f, "\nChoices{list}: a view is late if all its windows had closed, and missed if any had")?;
        write_row(f, ["delay", "lateness", "on time", "corrected", "late", "missed", "rankings"])?;
        for choice in self.choices.around(recommended) {
            let mut cells = vec![choice.delay.to_string(), choice.lateness.to_string()];
            cells.extend(shares(&choice.verdicts));
            cells.extend([missed(choice), format!("{:.1}x", self.choices.ranking_factor(choice))]);
            cells.extend(choice.is_configured.then(|| "as given".to_owned()));
            cells.extend(std::ptr::eq(choice, recommended).then(|| "recommended".to_owned()));
            write_row(f, cells)?;
        }
        writeln!(f, "\nRecommended: --delay {} --lateness {}", recommended.delay, recommended.lateness)?;
        let factor = self.choices.ranking_factor(recommended);
        if factor >= MANY_MORE_RANKINGS {
            let advice = "If nobody needs those of past windows, --rankings latest or final sends few.";
            writeln!(f, "Corrections then make about {factor:.0} times as many rankings. {advice}")?;
        }
        if !recommended.is_complete() {
            let advice = "Look for a wrong clock, or logs joined out of order.";
            writeln!(f, "Even so {} of views are missed. {advice}", missed(recommended))?;
        }
        Ok(())
    }
}

fn shares(verdicts: &Verdicts) -> [String; 3] {
    [verdicts.on_time, verdicts.corrected, verdicts.late].map(|views| percent(views, verdicts.timed()))
}

/// The views in each of `BANDS`.
fn histogram(disorder: &Disorder) -> impl Iterator<Item = u64> {
    let within = BANDS.map(|(_, bound)| disorder.views_within(bound));
    within.into_iter().zip([0].into_iter().chain(within)).map(|(within, below)| within - below)
}

fn write_row(f: &mut Formatter<'_>, cells: impl IntoIterator<Item = impl Display>) -> fmt::Result {
    cells.into_iter().try_for_each(|cell| write!(f, "  {cell:>9}"))?;
    writeln!(f)
}

/// To a tenth of the largest unit that fits.
fn rough(span: Span) -> String {
    let units = [(86_400_000, "d"), (3_600_000, "h"), (60_000, "m"), (1000, "s")];
    match units.iter().find(|(millis, _)| span.0 >= *millis) {
        Some((millis, unit)) => format!("{}{unit}", (span.0 as f64 * 10.0 / *millis as f64).round() / 10.0),
        None => span.to_string(),
    }
}
