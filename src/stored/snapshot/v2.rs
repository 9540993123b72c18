//! Version 2, which is read and never written.
//!
//! The ranker's record comes first. Each group has one that begins it, those of its parts, and one that ends it.
//! A record has a length, so its last fields are left unread where nothing needs them.

use serde::Deserialize;

use super::earlier::{Assembly, Changes, Counts, Fields};
use crate::engine::state::{Candidate, Marks, Poll};
use crate::engine::{Run, Shape, WindowId};

type Totals = [u64; 4];
/// A URL, a serial, a last window, and each label's leader and challenger.
type Page<'a> = (&'a str, u64, i64, Vec<(Option<Candidate>, Option<Box<Candidate>>)>);

/// What a record starts with.
#[derive(Deserialize)]
enum Kind {
    Ranker,
    Group,
    Pages,
    Vacant,
    Expiring,
    /// Counts of a series whose run starts after the cursor.
    Entering(u8, Run),
    /// All its other counts, by their last window.
    Entered(u8, i64),
    /// How a fired window differs from the one before it: at its firing, and since.
    Difference(u8, i64, [Changes; 2]),
    Visitors,
    EndOfGroup,
}

/// `None` for damage.
pub fn add(assembly: &mut Option<Assembly>, record: &[u8], shape: &Shape) -> Option<()> {
    let mut fields = Fields(record);
    let kind = fields.next()?;
    let Some(assembly) = assembly else {
        let (Kind::Ranker, rules, mut marks) = (kind, fields.next()?, Marks::default()) else { return None };
        (marks.frontier, marks.incomplete, marks.history_from, marks.quiet_spell) = fields.next()?;
        let progress = fields.next()?;
        (marks.lost_by_groups, marks.ranked_by_evicted, marks.next_serial, marks.ticked_at) =
            fields.next()?;
        return Assembly::new(shape, rules, progress, marks).map(|begun| *assembly = Some(begun));
    };
    let mut counts = |series, first, last| {
        let (packed, loose): (_, Option<_>) = fields.next()?;
        Some(Counts { series, first, last, loose: loose.unwrap_or_default(), packed })
    };
    match kind {
        Kind::Ranker => return None,
        Kind::Group => {
            let (name, _viewed, _wakes_at): (_, u64, Option<i64>) = fields.next()?;
            let (cursor, first_window, _): (_, _, Totals) = fields.next()?;
            let (fired, settled): (Vec<(WindowId, Totals, u32, bool)>, _) = fields.next()?;
            let fired = fired.into_iter().map(|(window, _, revision, is_due)| (window, revision, is_due));
            assembly.begin_group(name, (first_window, cursor, settled), fired, &mut fields)?;
        }
        Kind::Pages => {
            let poll = |(leader, challenger)| Poll { leader, challenger, voters: [0; 2] };
            let page = |(url, serial, _, labels): (_, _, _, Vec<_>)| {
                (url, serial, labels.into_iter().map(poll).collect())
            };
            assembly.add_pages(fields.next::<Vec<Option<Page<'_>>>>()?.into_iter().map(|it| it.map(page)))?;
        }
        Kind::Vacant | Kind::Expiring => {}
        Kind::Entering(series, run) => assembly.counts.push(counts(series, Some(run.first), run.last.0)?),
        Kind::Entered(series, last) => assembly.counts.push(counts(series, None, last)?),
        Kind::Difference(series, window, changes) => {
            assembly.add_difference(series, window, &changes.concat())
        }
        Kind::Visitors => assembly.add_visitors(fields.next()?)?,
        Kind::EndOfGroup => assembly.end_group()?,
    }
    Some(())
}
