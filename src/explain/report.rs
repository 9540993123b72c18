//! What `explain` prints.

use std::fmt::{self, Display, Formatter};

use super::explanation::{DEEPEST_RANK, Explanation};
use super::standing::{Name, Place, Standing};
use crate::config::ProcessedList;
use crate::output::text::{Plural, Printable, grouped, page};

const NAMES_SHOWN: usize = 10;

impl Display for Explanation<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (url, read) = (Printable(&self.target.url), Plural(self.summary.records(), "record"));
        if self.records == 0 {
            writeln!(f, "{url} is in none of {read}, with any query, letter case or trailing slash.")?;
            return writeln!(
                f,
                "`hotpages inspect` shows which field is taken for the URL, and how pages are spelled."
            );
        }
        write!(f, "{url} is in {} of {read}", grouped(self.records))?;
        if let Some((first, last)) = self.period {
            write!(f, ", from {first} to {last}")?;
        }
        writeln!(f, ".")?;
        write!(f, "{}{}{}", self.drops, self.rewrites, self.fields)?;
        let mut lists = self.lists.iter().zip(&self.standings);
        lists.try_for_each(|(list, standing)| write_list(f, list, standing))
    }
}

fn write_list(f: &mut Formatter<'_>, list: &ProcessedList, standing: &Standing) -> fmt::Result {
    let Some(end) = standing.last_end.filter(|_| standing.names.total + standing.misses.total > 0) else {
        return Ok(());
    };
    let name = if list.is_named { format!("List {}: ", list.name) } else { String::new() };
    writeln!(f, "\n{name}{} counted, {} late.", Plural(standing.counted, "view"), grouped(standing.late))?;
    standing.misses.fmt(f)?;
    if standing.evicted > 0 {
        writeln!(f, "  {} gave way at a limit; see --max-pages and --max-memory", grouped(standing.evicted))?;
    }
    let names = standing.names.sorted();
    if !names.is_empty() {
        let windows = list.engine.shape.windows;
        writeln!(f, "  In the last window, {} to {end}:", windows.start(windows.last_ended(end)))?;
    }
    for &(name @ (group, url), finding) in names.iter().take(NAMES_SHOWN) {
        let (page, records) = (page(url, group.as_deref()), Plural(finding.records, "record"));
        writeln!(f, "    {page} ({records} in all): {}", standing_of(list, name, standing.places.get(name)))?;
    }
    if names.len() > NAMES_SHOWN {
        writeln!(f, "    and others")?;
    }
    if names.iter().any(|((_, url), _)| *url != names[0].0.1) {
        writeln!(
            f,
            "  Each spelling ranks apart. --query, --origin, --trailing-slash and --letter-case join them."
        )?;
    }
    Ok(())
}

fn standing_of(list: &ProcessedList, (_, url): &Name, place: Option<&Place>) -> String {
    let Some(&Place { views, rank, pages, is_incomplete }) = place else { return "no views".to_owned() };
    let (rules, pages) = (&list.engine.rules, grouped(pages));
    let rank = match rank {
        Some(rank) if rank <= rules.top => format!("rank {rank} of {pages}"),
        Some(rank) => format!("rank {rank} of {pages}, which is below --top {}", rules.top),
        None if rules.hide.covers(url) => "kept out of rankings by --hide".to_owned(),
        None => format!("below rank {DEEPEST_RANK} of {pages}"),
    };
    let caveat = if is_incomplete { ", in an incomplete ranking" } else { "" };
    format!("{}, {rank}{caveat}", Plural(views, "view"))
}
