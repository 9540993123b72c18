//! What a replay says on standard error when it is done.

use std::fmt::{self, Display};

use super::Replay;
use super::formatter::Printed;
use crate::engine::{DropReason, Verdicts};
use crate::output::text::{Plural, grouped};
use crate::scan::percent;

/// With so many late views, and a tenth of all, the rankings are not to be trusted.
const MANY_LATE: u64 = 100;

impl Display for Replay<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (summary, seconds) = (&self.counters.summary, self.started.elapsed().as_secs_f64());
        let records = Plural(summary.records(), "record");
        let rankings = Plural(self.printed.iter().map(|printed| printed.rankings).sum(), "ranking");
        write!(f, "Read {records} in {seconds:.2} s and wrote {rankings}.\n{summary}")?;
        self.printed.iter().try_for_each(|printed| self.write_list(f, printed))?;
        let (verdicts, mut jumps) = (summary.verdicts(), self.jumps.iter().zip(&self.partitions));
        match jumps.find_map(|(jumps, partition)| jumps.finding(partition, verdicts.late)) {
            Some(jump) => writeln!(f, "{jump}"),
            None if verdicts.late >= MANY_LATE && verdicts.late * 10 >= verdicts.timed() => writeln!(
                f,
                "warning: {} of the views were late. If several logs were joined, give them as separate files; \
                 otherwise hotpages inspect advises a --lateness",
                percent(verdicts.late, verdicts.timed())
            ),
            None => Ok(()),
        }
    }
}

impl Replay<'_> {
    fn write_list(&self, f: &mut fmt::Formatter<'_>, printed: &Printed) -> fmt::Result {
        let Printed { list, rankings, incomplete, estimated, notes, dropped } = *printed;
        let (Verdicts { on_time, corrected, late }, list) =
            (self.counters.lists[list].verdicts(), &self.lists[list]);
        let indent = if list.is_named { "  " } else { "" };
        if list.is_named {
            let (views, rankings) = (Plural(on_time + corrected, "view"), Plural(rankings, "ranking"));
            writeln!(f, "List {}: {views} counted, {} late, {rankings}.", list.name, grouped(late))?;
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
        let mut remark = |count, line: String| if count > 0 { writeln!(f, "{line}") } else { Ok(()) };
        let (copies, advice) = (Plural(notes.copies, "view"), "--dedupe-field off counts copies too");
        remark(notes.copies, format!("{indent}Dropped {copies} as duplicate; {advice}."))?;
        let warning = "some copies may have counted, as events' IDs did not fit; raise --max-memory";
        remark(notes.forgotten_ids, format!("warning: {warning}"))?;
        let (rankings, cause) = (Plural(estimated, "ranking"), "--max-visitors or --max-memory");
        remark(estimated, format!("{indent}Visitors are estimates in {rankings}, through {cause}."))?;
        let (rankings, cause) = (Plural(incomplete, "ranking"), "a limit or records that were not read");
        remark(incomplete, format!("{indent}Incomplete, through {cause}: {rankings}."))
    }
}
