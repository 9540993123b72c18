//! What a replay says on standard error when it is done.

use std::fmt::{self, Display};
use std::time::Duration;

use super::formatter::Printed;
use crate::engine::DropReason;
use crate::output::text::{Plural, grouped};
use crate::scan::{Summary, percent};

/// With so many late views, and a tenth of all, the rankings are not to be trusted.
const MANY_LATE: u64 = 100;

pub struct Report<'a> {
    pub summary: &'a Summary,
    pub lists: Vec<ListReport<'a>>,
    /// Names the jump in time that explains the late records, if there is one.
    pub jump: Option<String>,
    pub took: Duration,
}

pub struct ListReport<'a> {
    pub name: Option<&'a str>,
    pub views: u64,
    pub late: u64,
    pub printed: &'a Printed,
}

impl Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let records = Plural(self.summary.records(), "record");
        let rankings = Plural(self.lists.iter().map(|list| list.printed.rankings).sum(), "ranking");
        writeln!(f, "Read {records} in {:.2} s and wrote {rankings}.", self.took.as_secs_f64())?;
        write!(f, "{}", self.summary)?;
        self.lists.iter().try_for_each(|list| write!(f, "{list}"))?;
        let verdicts = self.summary.verdicts();
        match &self.jump {
            Some(jump) => writeln!(f, "{jump}")?,
            None if verdicts.late >= MANY_LATE && verdicts.late * 10 >= verdicts.timed() => writeln!(
                f,
                "warning: {} of the views were late. If several logs were joined, give them as separate files; \
                 otherwise hotpages inspect advises a --lateness",
                percent(verdicts.late, verdicts.timed())
            )?,
            None => {}
        }
        Ok(())
    }
}

impl Display for ListReport<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Printed { rankings, incomplete, estimated, notes, dropped, .. } = *self.printed;
        let late = self.late;
        let indent = if self.name.is_some() { "  " } else { "" };
        if let Some(name) = self.name {
            let (views, rankings) = (Plural(self.views, "view"), Plural(rankings, "ranking"));
            writeln!(f, "List {name}: {views} counted, {} late, {rankings}.", grouped(late))?;
        }
        for (reason, views) in DropReason::ALL.into_iter().zip(dropped).filter(|&(_, views)| views > 0) {
            let cause = match reason {
                DropReason::WindowClosed => "their windows were closed",
                DropReason::PageLimit => "raise --max-pages to count them",
                DropReason::GroupLimit => "raise --max-groups to count them",
                DropReason::MemoryLimit => "use a longer --slide, or raise --max-memory, to count them",
            };
            writeln!(f, "{indent}Dropped {} as {}; {cause}.", Plural(views, "view"), reason.name())?;
        }
        if notes.copies > 0 {
            let views = Plural(notes.copies, "view");
            writeln!(f, "{indent}Dropped {views} as duplicate; --dedupe-field off counts copies too.")?;
        }
        if notes.forgotten_ids > 0 {
            writeln!(
                f,
                "warning: some copies may have counted, as events' IDs did not fit; raise --max-memory"
            )?;
        }
        if estimated > 0 {
            let rankings = Plural(estimated, "ranking");
            writeln!(
                f,
                "{indent}Visitors are estimates in {rankings}, through --max-visitors or --max-memory."
            )?;
        }
        if incomplete > 0 {
            let rankings = Plural(incomplete, "ranking");
            writeln!(f, "{indent}Incomplete, through a limit or records that were not read: {rankings}.")?;
        }
        Ok(())
    }
}
