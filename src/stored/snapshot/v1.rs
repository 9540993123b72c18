//! Version 1, which is read and never written: one `postcard` value.
//!
//! ```text
//! rules, frontier, incomplete, history from, partitions, clock, highest, [group], lost by groups
//! group:  name, [page], vacant ids, expiries, series, visitors?, series?, cursor, totals, [fired], due,
//!         incomplete, latest
//! series: table, entering, leaving, history
//! visitors: series, [page, visitor, runs], swept at
//! ```

use super::earlier::{Assembly, Changes, Counts, Fields};
use crate::engine::state::{Frontier, Marks, visitor_key};
use crate::engine::{ProgressState, Ranker, Run, Shape, TopicProgress, WindowId};
use crate::stored::earlier_rules::RulesV2;

/// Above every page's id, which stands for its serial.
const NEXT_SERIAL: u64 = 1 << 32;

/// Each page's count, and how many of them were summed.
type Slice = (Vec<(u32, u32)>, u64);
/// Views, pages and visitors.
type Totals = [u64; 3];
/// A window, its totals, its top with each page's id and counts, and its next revision.
type Fired = (WindowId, Totals, Option<Vec<(u32, [u64; 3])>>, u32);

/// `None` if it is damaged.
pub fn read(body: &[u8], topic: &str, shape: &Shape) -> Option<Ranker> {
    let (fields, mut marks) = (&mut Fields(body), Marks { next_serial: NEXT_SERIAL, ..Marks::default() });
    let rules = RulesV2(fields.next()?, Default::default());
    (marks.frontier, marks.incomplete, marks.history_from) = fields.next()?;
    let (partitions, clock, highest) = fields.next()?;
    let topic = TopicProgress { name: topic.into(), heard_at: clock, partitions };
    let topics = Vec::from_iter((!topic.partitions.is_empty()).then_some(topic));
    let mut assembly = Assembly::new(shape, rules, ProgressState { topics, clock, highest }, marks)?;
    (0..fields.next::<u64>()?).try_for_each(|_| group(fields, &mut assembly))?;
    assembly.ranker.marks().lost_by_groups = fields.next()?;
    assembly.finish()
}

fn group(fields: &mut Fields<'_>, assembly: &mut Assembly) -> Option<()> {
    let (name, pages): (_, Vec<(&str, i64, bool)>) = fields.next()?;
    let _vacant_and_expiring: (Vec<u32>, Vec<(i64, Vec<u32>)>) = fields.next()?;
    series(0, fields, assembly)?;
    let mut visitors = Vec::new();
    if fields.next()? {
        series(1, fields, assembly)?;
        let (entries, swept_at): (Vec<(u32, u64, Vec<Run>)>, WindowId) = fields.next()?;
        for (page, visitor, runs) in entries {
            for Run { first, last } in runs.into_iter().filter(|run| run.last >= swept_at) {
                let earlier = (last.0 - first.max(swept_at).0).try_into().ok()?;
                visitors.push((visitor_key(visitor, page.into()).to_le_bytes(), last, earlier));
            }
        }
    }
    if fields.next()? {
        series(2, fields, assembly)?;
    }
    let (cursor, _, fired, due): (i64, Totals, Vec<Fired>, Vec<WindowId>) = fields.next()?;
    let fired = fired.into_iter().map(|(window, _, _, revision)| (window, revision, due.contains(&window)));
    let Frontier { passed, closed, .. } = assembly.ranker.marks().frontier;
    let before_due = due.first().map_or(closed, |&first| (first - 1).max(WindowId::BEFORE_ALL));
    let settled = before_due.min(closed).min(passed);
    assembly.begin_group(name, (WindowId::BEFORE_ALL, cursor, settled), fired, fields)?;
    let page = |((url, last, _), id)| (last != WindowId::BEFORE_ALL.0).then(|| (url, id, Box::default()));
    assembly.add_pages(pages.into_iter().zip(0..).skip(1).map(page))?;
    assembly.add_visitors(visitors)?;
    assembly.end_group()
}

fn series(series: u8, fields: &mut Fields<'_>, assembly: &mut Assembly) -> Option<()> {
    let counts = |first, last, (counts, _): Slice| {
        let loose = counts.into_iter().map(|(page, count)| (page, count.into())).collect();
        Counts { series, first, last, loose, packed: Vec::new() }
    };
    let (_table, entering): (Vec<u64>, Vec<(Run, Slice)>) = fields.next()?;
    assembly.counts.extend(entering.into_iter().map(|(run, it)| counts(Some(run.first), run.last.0, it)));
    // These were listed under the first window that lacks them.
    let leaving = fields.next::<Vec<(i64, Slice)>>()?.into_iter();
    assembly.counts.extend(leaving.map(|(window, slice)| counts(None, window.saturating_sub(1), slice)));
    for (window, changes) in fields.next::<Vec<(i64, [Changes; 2])>>()? {
        assembly.add_difference(series, window, &changes.concat());
    }
    Some(())
}
